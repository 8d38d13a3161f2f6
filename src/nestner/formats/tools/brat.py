"""brat standoff: a text in `x.txt`, and its annotations in `x.ann`."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, cast

from msgspec import structs

from nestner.document import Document, Entity, Link, LinkKind
from nestner.errors import NestnerError
from nestner.formats.io import folders
from nestner.formats.io.source import Source
from nestner.formats.notes import shown
from nestner.formats.spans.annotators import Item, Task, Version
from nestner.formats.spans.details import move_links_to_concepts
from nestner.formats.spans.offsets import RawSpan, place
from nestner.formats.tools.brat_conf import NO_VOCABULARY, escaped, names_in, unescaped

# By the first character of an id.
KINDS: dict[str, LinkKind] = {
    "T": "trigger",
    "E": "event",
    "R": "relation",
    "*": "equivalence",
    "A": "attribute",
    "M": "attribute",
    "N": "normalisation",
    "#": "note",
}
_LEFT_OUT = "left out {n} line{s} naming nothing, or an id that is missing"
_SPAN_LINE = re.compile(
    r"(T\S*+)[\t ]++([^\t]*?[^\t ]) ++"
    r"(-?\d{1,12}) +(-?\d{1,12})((?: *; *\d{1,12} +\d{1,12})*+)(?: *\t(.*)| (.*))?",
    re.DOTALL,
)
_OTHER_LINE = re.compile(r"([REAMN#]\S*+|\*)[\t ]++([^\t]*+)\t?(.*)", re.DOTALL)


def looks_like_brat(source: Source) -> bool:
    """Annotations under another ending, or on a pipe. The reader explains what is missing."""
    if source.suffix == ".txt" or source.reading.for_tagging:
        return False
    return source.opening.startswith("T1\t") and _SPAN_LINE.fullmatch(source.opening) is not None


def read(source: Source) -> Iterator[Item]:
    with source.record():
        text_file = source.neighbour(source.suffix or ".ann", ".txt")
        if text_file is None:
            raise NestnerError(
                "brat annotations need their text beside them, under the same name with .txt. "
                "Give the folder that holds both."
            )
        text = text_file.text()
        spans, links = _annotations(source, text)
        source.line = None
        name = source.relative.with_suffix("")
        entities = place(text, spans, source, had_bom=text_file.had_bom)
        entities, links = _linked(entities, links, source)
        document = Document(text, entities, id=str(name), links=links)
        if loose := len(links) - len(attached := document.attached_links()):
            source.note(_LEFT_OUT, loose)
            document = replace(document, links=attached)
        if not source.sample.strip():
            source.note_ignored("read {n} text{s} with an empty .ann file as having no entity")
        if str(name.parent) == ".":
            yield document
        else:  # teams keep each annotator's copy of the same files in a folder of their own
            version = Version(document, str(name.parent))
            yield Task(document.with_entities(()), [version], key=(name.name, text))


def _annotations(source: Source, text: str) -> tuple[list[RawSpan], list[Link]]:
    """The spans, and the other lines, whose arguments are still ids."""
    spans: list[RawSpan] = []
    links = []
    cut: RawSpan | None = None
    for number, line in enumerate(source.lines(), 1):
        source.line = number
        if cut and _goes_on(cut, line, text):
            spans[-1] = cut = structs.replace(cut, surface=f"{cut.surface}\n{line}")
        elif match := _SPAN_LINE.fullmatch(line):
            id, label, start, end, more, surface, spaced = match.groups()
            parts = [(int(start), int(end))]
            if more:
                parts += [(int(a), int(b)) for a, b in map(str.split, more.split(";")[1:])]
            surface = surface or (spaced or "").strip() or None
            mention = RawSpan(parts, unescaped(label), surface, line=number, id=id)
            spans.append(mention)
            cut = mention if surface and len(surface) < parts[-1][1] - parts[0][0] else None
        elif match := _OTHER_LINE.fullmatch(line):
            links.append(_link(f"*{number}" if match[1] == "*" else match[1], match[2], match[3]))
            cut = None
        elif line.strip():
            raise NestnerError(
                f"{shown(line)} is no brat annotation. "
                "An entity is written as T1, a tab, LABEL START END, a tab, and its text."
            )
    return spans, links


def _goes_on(mention: RawSpan, line: str, text: str) -> bool:
    """Some tools copy a span's line break into the .ann file. The offsets show that."""
    longer = f"{mention.surface}\n{line}"
    room = sum(end - start + 1 for start, end in mention.parts)
    return len(longer) < room and f"\n{line}" in text.replace("\r", "\n")


def _link(id: str, body: str, text: str) -> Link:
    kind = KINDS[id[0]]
    if kind in ("note", "normalisation") and not text:  # typed with spaces for tabs
        size = 2 if kind == "note" else 3
        words = body.split(maxsplit=size)
        body, text = " ".join(words[:size]), "".join(words[size:])
    elif kind not in ("note", "normalisation"):
        body, text = f"{body} {text}", ""
    label, *words = body.split() or [""]
    value = ""
    if kind == "event":
        label, _, trigger = label.rpartition(":")
        words.insert(0, trigger)
    elif kind not in ("relation", "equivalence"):
        words, value = words[:1], " ".join(words[1:])
    if kind == "normalisation":
        value = value.removeprefix(NO_VOCABULARY)
    pairs = (word.rpartition(":") for word in words)
    arguments = tuple((unescaped(role), target) for role, _, target in pairs)
    return Link(id, kind, unescaped(label), arguments, unescaped(value), text.strip())


def _linked(
    spans: list[Entity], given: list[Link], source: Source
) -> tuple[list[Entity], list[Link]]:
    """The entities with their attributes, and the links with entities in place of their ids."""
    named, source.entities_by_id = source.entities_by_id, {}
    if not given or source.reading.for_tagging:
        return spans, []
    source.note("gave the links of {n} repeated id{s} to the last span", len(spans) - len(named))
    triggers = _triggers(named, given, source)
    links = [Link(id, "trigger", each.label, pieces=each.pieces) for id, each in triggers.items()]
    by_id = {id: each for id, each in named.items() if id not in triggers}
    # A span that is written twice is one entity, and is a trigger only if no copy is an entity.
    only_triggers = set(triggers.values()).difference(by_id.values())
    first = {each: each for each in spans if each not in only_triggers}
    by_id = {id: first[each] for id, each in by_id.items()}
    for link in given:
        if not (link.label and link.arguments):
            source.note(_LEFT_OUT)
            continue
        if link.kind == "attribute" and (owner := by_id.get(link.arguments[0][1])):
            # A second value of one attribute has no place on the entity, so it stays a link.
            # The entity is new, so it is changed in place: copies take twice as long.
            value = link.value or True
            if cast(dict[str, Any], owner.attributes).setdefault(link.label, value) == value:
                continue
        arguments = tuple((role, by_id.get(id, id)) for role, id in link.arguments)
        links.append(link._replace(arguments=arguments))
    return list(first), move_links_to_concepts(list(first), links)


def _triggers(spans: dict[Any, Entity], links: list[Link], source: Source) -> dict[str, Entity]:
    """The spans that only mark where an event is mentioned."""
    ids = {link.arguments[0][1] for link in links if link.kind == "event"}
    if ids:
        source.found_layers(["all"])
    if not ids or source.options.layer == "all":
        return {}
    declared = names_in(_configuration(source), "entities")
    found = {id: x for id, x in spans.items() if id in ids and escaped(x.label) not in declared}
    source.note("left {n} event trigger{s} out of the entities; --layer all reads them", len(found))
    return found


def _configuration(source: Source) -> str:
    """brat takes the nearest annotation.conf above a file."""
    for folder in source.relative.parents:
        if conf := source.neighbours.get(folder / "annotation.conf"):
            return conf.text()
    if source.file and (path := source.file.with_name("annotation.conf")).is_file():
        return folders.open_file(str(path), source.reading).text()
    return ""

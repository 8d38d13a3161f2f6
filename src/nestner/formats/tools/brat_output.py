"""Writes a brat folder: a pair of files for each document, and the configuration."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

from nestner import guard
from nestner.document import Document, Entity, Link, Span
from nestner.errors import NestnerError
from nestner.formats.io.folders import open_file
from nestner.formats.io.source import Reading
from nestner.formats.notes import Notes
from nestner.formats.spans.details import REFERENCE
from nestner.formats.tools import brat_conf
from nestner.formats.tools.brat import KINDS
from nestner.formats.tools.brat_conf import Declared, escaped, unescaped

_PREFIXES = {kind: prefix for prefix, kind in reversed(KINDS.items())}
# brat ends a line of an .ann file wherever Python's `splitlines` does.
_ONE_LINE = re.compile("[^\n\r\v\f\x1c-\x1e\x85\u2028\u2029]+")
_UNSAFE_IN_NAME = re.compile(r'[\x00-\x1f\x7f<>:"/\\|?*\ud800-\udfff]|^[. ~]|[. ]$')
_DEVICE_NAME = re.compile(r"(?i)(con|prn|aux|nul|com\d|lpt\d)(\..*)?")


def files(documents: Iterable[Document], notes: Notes, folder: Path) -> Iterator[tuple[str, str]]:
    """The name and the content of each file. The configuration extends what `folder` has now."""
    pairs = {file.stem for file in folder.glob("*.ann")} if guard.is_in_place(folder) else set()
    taken = set(map(str.casefold, pairs))
    declared = brat_conf.declarations()
    for number, document in enumerate(documents, 1):
        # A pair that is there keeps its name, or converting in place would leave two copies.
        name = document.id if document.id in pairs else _file_name(document.id, number, taken)
        pairs.discard(name)
        taken.add(name.casefold())
        if document.id not in (None, name, f"{name}.txt"):
            notes.count("renamed {n} document{s} whose id is no free, safe file name", example=name)
        if "\0" in document.text:
            raise NestnerError("a brat text cannot hold the character NUL. Write JSON Lines.")
        _check_no_text_is_lost(folder / f"{name}.txt", document.text)
        # A reader takes the first U+FEFF for a byte order mark.
        yield f"{name}.txt", "\ufeff" * document.text.startswith("\ufeff") + document.text
        yield f"{name}.ann", "".join(f"{line}\n" for line in _lines(document, declared))
    conf = _existing(folder / "annotation.conf") or brat_conf.NEW_ANNOTATION_CONF
    yield "annotation.conf", brat_conf.declaring(conf, declared)
    if changed := sorted({n for names in declared.values() for n in names if n != unescaped(n)}):
        note = "escaped {n} name{s} that brat forbids; visual.conf shows the real one{s}"
        notes.count(note, len(changed), f"{unescaped(changed[0])} as {changed[0]}")
        conf = _existing(folder / "visual.conf") or brat_conf.NEW_VISUAL_CONF
        known = brat_conf.names_in(conf, "labels")
        for name in (name for name in changed if name not in known):
            shown = " ".join(unescaped(name).replace("|", "/").split())
            conf = brat_conf.with_line(conf, "labels", f"{name} | {shown}")
        yield "visual.conf", conf


def _check_no_text_is_lost(file: Path, text: str) -> None:
    if file.is_file() and not is_paired(file) and open_file(str(file), Reading()).text() != text:
        raise NestnerError("another text of this name has no .ann yet. Move it away.", file)


def belongs(file: Path) -> bool:
    """Whether brat keeps such a file in its folders."""
    return file.is_file() and (file.suffix in (".txt", ".ann", ".conf") or file.name[0] == ".")


def is_paired(file: Path) -> bool:
    partner = {".txt": ".ann", ".ann": ".txt"}.get(file.suffix)
    return partner is not None and file.with_suffix(partner).is_file()


def is_written(file: Path) -> bool:
    return is_paired(file) or file.name in ("annotation.conf", "visual.conf", ".DS_Store")


def _existing(conf: Path) -> str:
    return conf.read_text("utf-8-sig", "replace") if conf.is_file() else ""


def _file_name(document_id: str | None, number: int, taken: set[str]) -> str:
    """A name that stays inside the folder, and is unique where case is ignored."""
    name = _UNSAFE_IN_NAME.sub("_", (document_id or "").removesuffix(".txt"))
    name = name.encode()[:200].decode(errors="ignore") or f"{number:06}"
    if _DEVICE_NAME.fullmatch(name):
        name = f"_{name}"
    while name.casefold() in taken:
        name += f"-{number}"
    return name


def _lines(document: Document, declared: Declared) -> Iterator[str]:
    """Everything is numbered anew, and entered in `declared`."""
    links = [*chain.from_iterable(map(_attribute_links, document.entities)), *document.links]
    links += _concept_links(document)
    counts = Counter({"T": len(document.entities)})
    own_ids = []
    for link in links:
        counts[prefix := _PREFIXES[link.kind]] += 1
        own_ids.append(prefix if prefix == "*" else f"{prefix}{counts[prefix]}")
    # The id and the type of whatever an argument can name.
    named: dict[Entity | str, tuple[str, str]] = {
        link.id: (id, escaped(link.label)) for link, id in zip(links, own_ids, strict=True)
    }
    for number, entity in enumerate(document.entities, 1):
        id, label = named[entity] = f"T{number}", escaped(entity.label)
        declared["entities"].setdefault(label, defaultdict(set))
        yield f"{id}\t{label} {_place(entity.pieces, document.text)}"
    for link, id in zip(links, own_ids, strict=True):
        if link.kind == "trigger":
            yield f"{id}\t{escaped(link.label)} {_place(link.pieces, document.text)}"
        else:
            arguments = [(escaped(role), *named[target]) for role, target in link.arguments]
            yield f"{id}\t{_body(link, arguments, declared)}"


def _attribute_links(entity: Entity) -> Iterator[Link]:
    on_it = (("", entity),)
    for name, value in entity.attributes.items():
        yield Link("", "attribute", name, on_it, "" if value is True else str(value))
    if scores := entity.attribute_scores:  # brat has no place for them but a note
        text = ", ".join(f"{name} {score:.5g}" for name, score in scores.items())
        yield Link("", "note", "AttributeScores", on_it, text=text)


def _concept_links(document: Document) -> Iterator[Link]:
    """A link for each concept that has none yet. Runners-up would read as a person's choices."""
    linked = {(x.arguments[0][1], x.value) for x in document.links if x.kind == "normalisation"}
    for entity in document.entities:
        for id, name, score in entity.concepts:
            if score == entity.concepts[0].score and (entity, id) not in linked:
                yield Link("", "normalisation", REFERENCE, (("", entity),), id, name)


def _body(link: Link, arguments: list[tuple[str, str, str]], declared: Declared) -> str:
    """What follows the id. Each argument is a role, and its target's id and type."""
    head = label = escaped(link.label)
    value = escaped(link.value, is_value=True)
    if link.kind == "event":
        (_, trigger, label), *arguments = arguments
        head = f"{label}:{trigger}"
        takes = declared["events"][label]
        for role, _, type in arguments:  # Theme2 is a second Theme
            takes[role.rstrip("0123456789") + "*"].add(type)
    elif link.kind == "relation":
        for role, _, type in arguments:
            declared["relations"][label][role].add(type)
        if value:  # it has no direction
            declared["relations"][label]["<REL-TYPE>"].add("symmetric")
        value = ""
    elif link.kind == "equivalence":
        for role in ("Arg1", "Arg2"):
            declared["relations"][label][role].update(type for _, _, type in arguments)
        declared["relations"][label]["<REL-TYPE>"].add("symmetric-transitive")
    elif link.kind == "normalisation" and not re.fullmatch(".+:.+", value):
        value = brat_conf.NO_VOCABULARY + value
    elif link.kind == "attribute":
        declared["attributes"][label]["Arg"].add(arguments[0][2])
        if value:
            declared["attributes"][label]["Value"].add(value)
    words = [head, *(f"{role}:{id}" if role else id for role, id, _ in arguments), value]
    tail = "\t" + " ".join(link.text.splitlines()) if link.kind in ("note", "normalisation") else ""
    return " ".join(filter(None, words)) + tail


def _place(pieces: tuple[Span, ...], text: str) -> str:
    parts = [
        piece.span() for start, end in pieces for piece in _ONE_LINE.finditer(text, start, end)
    ]
    if not parts:
        raise NestnerError(f"brat cannot hold the line break at {pieces[0][0]} as a span.")
    offsets = ";".join(f"{start} {end}" for start, end in parts)
    return offsets + "\t" + " ".join(text[start:end] for start, end in parts)

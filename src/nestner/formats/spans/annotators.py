"""Texts with no annotator, or with several, and the rule that makes one document of each."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal

from nestner.document import Document
from nestner.errors import NestnerError, suggest
from nestner.formats.io.source import Reading
from nestner.formats.notes import Notes, listed, shown
from nestner.relations import Relation, joins_entities, relations_of, with_relations

_RULES = ("latest", "majority", "union")
NEVER_ANNOTATED = "left out {n} text{s} never annotated; --keep-unlabelled keeps them"


@dataclass
class Version:
    """One annotator's work on a text. A `curated` version is the team's agreed one.

    `question` is set where a person may go over a text once for each label, and names the task.
    """

    document: Document
    annotator: str
    time: float | None = None
    curated: bool = False
    finished: bool = True
    rejected: bool = False
    question: str | None = None


@dataclass
class Task:
    """A text and its versions. Tasks with the same `key` are one text, however far apart.

    `why_empty` is the note for a task that ends with no version.
    """

    blank: Document
    versions: list[Version] = field(default_factory=list)
    key: Hashable | None = None
    why_empty: str = NEVER_ANNOTATED


Item = Document | Task


def gathered(items: Iterable[Item]) -> Iterator[Item]:
    """Merge the tasks of each key. From the first key on, everything must wait for the end."""
    waiting: list[Item] = []
    by_key: dict[Hashable, Task] = {}
    for item in items:
        if isinstance(item, Task) and item.key is not None:
            first = by_key.setdefault(item.key, item)
            if first is item:
                waiting.append(item)
            else:
                first.versions += item.versions
        elif waiting:
            waiting.append(item)
        else:
            yield item
    yield from waiting


def by_annotator(task: Task, notes: Notes) -> dict[str, Version]:
    """Each annotator's last version, oldest first. Without times, the file's order counts."""
    if len(task.versions) == 1:
        return {task.versions[0].annotator: task.versions[0]}
    versions = [each for each in task.versions if each.finished] or task.versions
    note = "ignored {n} unfinished version{s} of a text that someone has finished"
    notes.count(note, len(task.versions) - len(versions))
    if all(version.time is not None for version in versions):
        versions = sorted(versions, key=lambda version: version.time or 0)
    passes: dict[str, list[Version]] = {}
    for version in versions:
        kept = []
        for earlier in passes.pop(version.annotator, ()):
            kind = _sequel(earlier, version)
            if kind == "pass":
                kept.append(earlier)
            elif kind == "unclear":  # as if another person's, so that the user is asked
                passes[f"{version.annotator}, earlier ({len(passes) + 1})"] = [earlier]
            else:
                notes.count("ignored {n} earlier version{s} by the same annotator")
        passes[version.annotator] = [*kept, version]
    for *others, last in passes.values():
        if others:
            notes.count("joined the passes for different labels over {n} text{s}")
            joined = (entity for each in (*others, last) for entity in each.document.entities)
            relations = _votes(each.document for each in (*others, last))
            last.document = _with_more(last.document.with_entities(joined), relations)
    return {name: own[-1] for name, own in passes.items()}


def _sequel(earlier: Version, later: Version) -> Literal["correction", "pass", "unclear"]:
    """What a person's second go at a text is."""
    old, new = set(earlier.document.entities), set(later.document.entities)
    if later.question is None or later.curated or old <= new:
        return "correction"
    places, labels = {(each.start, each.end) for each in old}, {each.label for each in old}
    if new and not any(each.label in labels or (each.start, each.end) in places for each in new):
        return "pass"
    return "correction" if new and earlier.question == later.question else "unclear"


def texts(items: Iterable[Item], reading: Reading) -> Iterator[Document]:
    """Every text once, as soon as it is met, without any annotations that it has."""
    seen: set[int] = set()  # a key holds its whole text, and a stream may be long
    for item in items:
        if isinstance(item, Document):
            yield item.with_entities(()) if item.entities else item
        elif item.key is not None and hash(item.key) in seen:
            reading.notes.count("left out {n} repeat{s} of a text, made by other annotators")
        else:
            seen.add(hash(item.key))
            yield item.blank


def resolved(items: Iterable[Item], reading: Reading) -> Iterator[Document]:
    """One document for each annotated text, by the user's rule."""
    rule, notes = reading.options.annotator, reading.notes
    annotators: set[str] = set()
    for item in gathered(items):
        if isinstance(item, Document):
            yield item
            continue
        versions = by_annotator(item, notes)
        annotators.update(versions)
        if not versions:
            if reading.options.keep_unlabelled and "--keep-unlabelled" in item.why_empty:
                yield item.blank
            else:
                notes.count(item.why_empty, example=_name(item.blank))
        elif rule in (None, *_RULES) and any(each.rejected for each in versions.values()):
            notes.count("left out {n} text{s} that a reviewer rejected", example=_name(item.blank))
        elif document := _chosen(versions, reading):
            yield document
    if rule not in (None, *_RULES, *annotators) and annotators:
        remedy = suggest(rule or "", {*_RULES, *annotators})
        raise NestnerError(f"there is no annotator {shown(rule)}. {remedy}")


def _chosen(versions: dict[str, Version], reading: Reading) -> Document | None:
    rule, notes = reading.options.annotator, reading.notes
    documents = [version.document for version in versions.values()]
    if not all(version.finished for version in versions.values()):
        notes.count("read {n} text{s} that no annotator has marked as finished")
    if rule not in (None, *_RULES):
        own = versions[rule] if rule in versions and not versions[rule].rejected else None
        notes.count(f"left out {{n}} text{{s}} that {rule} did not annotate", not own)
        return own.document if own else None
    if len(documents) == 1:
        return documents[0]
    if all(document.entities == documents[0].entities for document in documents):
        details = [
            ([(x.attributes, x.concepts) for x in each.entities], len(each.links), _votes([each]))
            for each in documents
        ]
        taken = max(reversed(versions.values()), key=lambda version: version.curated)
        if details.count(details[0]) == len(details):
            notes.count("read {n} text{s} once, whose annotators all agree")
        else:
            note = "took one version of {n} text{s}; they differ only in attributes, ids or links"
            notes.count(note, example=f"{taken.annotator}; --annotator names another")
        return taken.document
    if rule == "latest":
        notes.count("took the latest version of {n} text{s} whose annotators differ")
        return documents[-1]
    if rule == "union":
        notes.count("joined the versions of {n} text{s} whose annotators differ")
        joined = documents[-1].with_entities(each for one in documents for each in one.entities)
        return _with_more(joined, _votes(documents))
    if rule == "majority":
        documents = [each.document for each in versions.values() if not each.curated] or documents
        votes = Counter(entity for document in documents for entity in document.entities)
        kept = [entity for entity, count in votes.items() if count > len(documents) / 2]
        notes.count("left out {n} span{s} with no majority of annotators", len(votes) - len(kept))
        agreed = [each for each, count in _votes(documents).items() if count > len(documents) / 2]
        others = (link for link in documents[-1].links if not joins_entities(link))
        return _with_more(documents[-1].with_entities(kept).with_links(others), agreed)
    if curated := [version for version in versions.values() if version.curated]:
        notes.count("took the curated version of {n} text{s} whose annotators differ")
        return curated[-1].document
    raise NestnerError(
        f"the annotators {listed(versions)} differ on the text {_name(documents[0])}. "
        "Choose a rule with --annotator: latest, majority, union (every span), or a name."
    )


def _votes(documents: Iterable[Document]) -> Counter[Relation]:
    return Counter(each for one in documents for each in dict.fromkeys(relations_of(one)))


def _with_more(document: Document, relations: Iterable[Relation]) -> Document:
    own = set(relations_of(document))
    return with_relations(document, (each for each in relations if each not in own))


def marked_as_gold(documents: Iterable[Document]) -> Iterator[tuple[Document, bool]]:
    """Each document, and whether people made it. A model's output must not pass for their work.

    What is predicted has scores. A document with no entity is taken to be like its neighbours.
    """
    is_gold: bool | None = None
    waiting: list[Document] = []
    for document in documents:
        waiting.append(document)
        if document.entities:
            scores = [e.score for e in document.entities] + [e.score for e in document.links]
            is_gold = all(score is None for score in scores)
        if is_gold is not None:
            yield from ((each, is_gold) for each in waiting)
            waiting.clear()
    yield from ((each, False) for each in waiting)


def _name(document: Document) -> str:
    return shown(document.text if document.id is None else document.id)

"""Renames, collapses and drops labels."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from nestner.document import Document, Entity, Link
from nestner.errors import NestnerError, suggest
from nestner.formats.notes import listed
from nestner.log import log


def relabelled(
    documents: Iterable[Document],
    *,
    rename: Sequence[tuple[str, str]] = (),
    keep: Sequence[str] = (),
    drop: Sequence[str] = (),
) -> Iterator[Document]:
    """Rename first, by the first pattern that matches, then keep or drop. `*` matches anything.

    A pattern that matches no label is most likely misspelt, and is an error at the end.
    """
    renamed: dict[str, str] = {}
    wanted: dict[str, bool] = {}
    counts: Counter[str] = Counter()

    def new_name(name: str) -> str:
        if name not in renamed:
            label = renamed[name] = next((new for old, new in rename if _matches(old, name)), name)
            wanted[label] = not any(_matches(pattern, label) for pattern in drop) and (
                not keep or any(_matches(pattern, label) for pattern in keep)
            )
        return renamed[name]

    for document in documents:
        if (coverage := document.annotated) and coverage.labels:
            labels = filter(wanted.get, map(new_name, coverage.labels))
            coverage = replace(coverage, labels=tuple(labels))
        entities: dict[Entity, Entity] = {}
        for entity in document.entities:
            if wanted[label := new_name(entity.label)]:
                counts["renamed"] += label != entity.label
                entities[entity] = replace(entity, label=label)
        links = document.with_entities(entities).attached_links()
        result = replace(
            document,
            entities=tuple(entities.values()),
            links=tuple(_relinked(link, entities) for link in links),
            annotated=coverage,
        )
        counts["links"] += len(document.links) - len(links)
        counts["attributes"] += _values_lost(document, entities, result)
        counts["dropped"] += len(document.entities) - len(entities)
        counts["merged"] += len(entities) - len(result.entities)
        yield result
    _check_used([old for old, _ in rename], renamed)
    _check_used([*keep, *drop], wanted)
    log.warning(
        "%s. Labels now: %s.",
        f"Spans renamed: {counts['renamed']:,}; dropped: {counts['dropped']:,}; "
        f"merged as they became the same: {counts['merged']:,}",
        listed(sorted(label for label, kept in wanted.items() if kept), 20) or "none",
    )
    if counts["attributes"] or counts["links"]:
        log.warning(
            "Lost with the dropped or merged spans: attributes %d; relations, events and notes %d.",
            counts["attributes"],
            counts["links"],
        )


def _relinked(link: Link, renamed: dict[Entity, Entity]) -> Link:
    arguments = ((role, to if isinstance(to, str) else renamed[to]) for role, to in link.arguments)
    return link._replace(arguments=tuple(arguments))


def _values_lost(document: Document, renamed: dict[Entity, Entity], result: Document) -> int:
    kept = {(entity, *pair) for entity in result.entities for pair in entity.attributes.items()}
    return sum(
        (renamed.get(entity), *pair) not in kept
        for entity in document.entities
        for pair in entity.attributes.items()
    )


def _matches(pattern: str, label: str) -> bool:
    return re.fullmatch(".*".join(map(re.escape, pattern.split("*"))), label, re.DOTALL) is not None


def _check_used(patterns: Iterable[str], labels: Iterable[str]) -> None:
    for pattern in patterns:
        if not any(_matches(pattern, label) for label in labels):
            remedy = suggest(pattern, labels) if labels else "There are no entities."
            raise NestnerError(f"no label matches {pattern!r}. {remedy}")

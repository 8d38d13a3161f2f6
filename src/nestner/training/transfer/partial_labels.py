"""Data that grew: only its newer documents were annotated for the labels that came later."""

from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

from nestner.architectures.registry import architecture_of
from nestner.config.settings import Config
from nestner.coverage import Coverage
from nestner.document import Document
from nestner.evaluation.entity_table import labels_of
from nestner.log import log
from nestner.training.transfer.source_model import SourceModel


class Covered(NamedTuple):
    """Only some of the documents were annotated for the `partial_labels`."""

    train: list[Document]
    dev: list[Document]
    partial_labels: tuple[str, ...] = ()


def with_coverage(
    train: list[Document], dev: list[Document], config: Config, source: SourceModel
) -> Covered:
    """The documents with a new label and those without are each taken to be annotated only for the
    labels that they have. So are those with a label that was new in this way in an earlier run."""
    labels = labels_of(train)
    added = (labels.intersection(source.whole.partial_labels), labels - set(source.whole.labels))

    def group_of(document: Document) -> tuple[bool, ...] | None:
        if document.annotated and document.annotated.labels is not None:
            return None
        return tuple(any(e.label in later for e in document.entities) for later in added)

    looked_for: dict[tuple[bool, ...] | None, set[str]] = defaultdict(set)
    for document in train:
        if document.entities and (group := group_of(document)):
            looked_for[group] |= labels_of([document])
    if len(looked_for) < 2 or config.training.fully_annotated:
        return Covered(train, dev)
    later = added[0] | added[1]
    partial = tuple(sorted(later - set.intersection(*looked_for.values())))
    if not architecture_of(config).learns_soft_targets:
        log.warning(
            "Only some documents have %s, and this preset learns that the others have none. "
            "Leave out those that were not annotated for it.",
            ", ".join(partial),
        )
        return Covered(train, dev)

    def covered(document: Document) -> Document:
        if (own := looked_for.get(group_of(document))) is None:
            return document
        return replace(document, annotated=(document.annotated or Coverage()).only(own))

    marked = list(map(covered, train))
    log.warning(
        "%s of the %s training documents have only older labels, so they may never have been "
        "annotated for %s. Such documents do not teach its absence, and in dev they do not count "
        "against it. If all were annotated for every label, set training.fully_annotated = true.",
        f"{sum(not all(map((d.annotated or Coverage()).has_label, partial)) for d in marked):,}",
        f"{len(train):,}",
        ", ".join(partial),
    )
    return Covered(marked, list(map(covered, dev)), partial)

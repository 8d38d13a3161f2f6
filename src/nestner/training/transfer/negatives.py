"""The earlier model's entities as negatives for a new label, in text that nobody read for it."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby

from nestner.document import Document, Entity
from nestner.training.data.examples import Example, Unannotated

# The earlier model's mean score on a new label's entities, from which they count as a kind of its
# own. It is far surer that firms are organisations than that ships are.
_LEAST_SCORE_OF_A_KIND = 0.6
_LEAST_TARGET = 0.5


def shared_labels(
    gold: Sequence[Document], found: Sequence[Document], new: Collection[str]
) -> dict[str, set[str]]:
    """For each new label, the old ones whose entities may have it too: those that it overlaps in
    the gold, and those that it is a kind of, by what the earlier model has `found`."""
    shared: dict[str, set[str]] = {label: set() for label in new}
    counts, scores = Counter[str](), defaultdict[tuple[str, str], float](float)
    for truth, answer in zip(gold, found, strict=True):
        for entity in (each for each in truth.entities if each.label in new):
            counts[entity.label] += 1
            shared[entity.label].update(each.label for each in _overlapping(entity, truth))
            around = sorted(_overlapping(entity, answer), key=lambda each: each.score or 0)
            for old, best in {each.label: each.score or 0 for each in around}.items():
                scores[entity.label, old] += best
    for (label, old), total in scores.items():
        if total / counts[label] >= _LEAST_SCORE_OF_A_KIND:
            shared[label].add(old)
    return shared


def _overlapping(entity: Entity, document: Document) -> Iterator[Entity]:
    return (e for e in document.entities if e.start < entity.end and entity.start < e.end)


def with_negatives(example: Example, shared: Mapping[str, set[str]]) -> Example:
    """An entity's tokens count as annotated for each new label that it cannot have."""
    if not example.unannotated:
        return example
    covering: list[set[str]] = [set() for _ in example.words]
    for span in example.spans:
        if example.soft_targets.get(span, 1.0) >= _LEAST_TARGET:
            for token in range(span.start, span.end):
                covering[token].add(span.label)
    runs = []
    for start, end, known in example.unannotated:
        at = start
        for labels, tokens in groupby(covering[start:end]):
            # Outside a document's annotated stretches, nothing at all is known.
            absent = [n for n, own in shared.items() if known and labels and not labels & own]
            runs.append(Unannotated(at, at + len(list(tokens)), (*known, *absent)))
            at = runs[-1].end
    return replace(example, unannotated=runs)

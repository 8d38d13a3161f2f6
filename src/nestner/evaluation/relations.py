"""Scores and errors of relations. The label, the direction and both entities must be right."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import NamedTuple, cast

from nestner.document import Document, Entity
from nestner.evaluation.alignment import document_name
from nestner.evaluation.score import Score
from nestner.relations import Relation, relations_of

# The rows that stand before the labels'.
ALL, OVERLAPPING = "(all)", "(overlapping)"

RELATION_ERROR_KINDS = {
    "relation-unrelated": "relation between unrelated entities",
    "relation-label": "relation with a wrong label",
    "relation-direction": "relation in the wrong direction",
    "relation-entity": "relation of a wrong entity",
    "relation-missed": "missed relation",
    "relation-missed-entity": "missed relation of a missed entity",
}

_Keyed = dict[tuple[Entity, str, Entity], Relation]


@dataclass(frozen=True, slots=True)
class RelationMistake:
    """One error of a kind in `RELATION_ERROR_KINDS`, in the gold's `document` at `position`."""

    kind: str
    position: int
    document: Document = field(repr=False)
    gold: Relation | None
    predicted: Relation | None

    @property
    def place(self) -> str:
        return document_name(self.position, self.document)

    @property
    def span(self) -> tuple[int, int]:
        return cast(Relation, self.gold or self.predicted).span


class RelationScores(NamedTuple):
    end_to_end: dict[str, Score]
    on_gold: dict[str, Score]
    errors: list[RelationMistake]


def score_relations(
    gold: Sequence[Document], predicted: Sequence[Document], qualified: Sequence[Document] | None
) -> RelationScores:
    """Nothing, unless both the gold and the system have relations.

    A label has no direction if any link with it says so.
    """
    sides = [list(map(relations_of, side)) for side in (gold, predicted, qualified or ())]
    if not any(sides[0]) or not any(sides[1] + sides[2]):
        return RelationScores({}, {}, [])
    undirected = {r.label for side in sides for own in side for r in own if not r.is_directed}
    right, found, given = (
        [{r.key(r.label not in undirected): r for r in own} for own in side] for side in sides
    )
    errors = [
        RelationMistake(kind, at, gold[at], *pair)
        for at in range(len(gold))
        for kind, *pair in _errors(right[at], found[at], gold[at], predicted[at])
    ]
    errors.sort(key=lambda error: (error.position, error.span))
    return RelationScores(_scores(right, found), _scores(right, given) if given else {}, errors)


def relation_macro_f1(scores: Mapping[str, Score]) -> float | None:
    """The mean F1 of the labels that the gold has."""
    own = (score.f1 for name, score in scores.items() if name not in (ALL, OVERLAPPING))
    defined = [f1 for f1 in own if f1 is not None]
    return fmean(defined) if defined else None


def _scores(gold: Sequence[_Keyed], predicted: Sequence[_Keyed]) -> dict[str, Score]:
    counts: dict[str, Counter[tuple[bool, bool]]] = defaultdict(Counter)
    for right, found in zip(gold, predicted, strict=True):
        for key, relation in (right | found).items():
            for row in [ALL, relation.label] + [OVERLAPPING] * relation.overlaps:
                counts[row][key in right, key in found] += 1
    return {
        row: Score(counts[row][True, True], counts[row][False, True], counts[row][True, False])
        for row in sorted(counts, key=lambda row: (row not in (ALL, OVERLAPPING), row))
    }


def _errors(
    right: _Keyed, found: _Keyed, gold: Document, predicted: Document
) -> Iterator[tuple[str, Relation | None, Relation | None]]:
    """Each relation without a match is in exactly one error."""
    missed: dict[frozenset[Entity], list[Relation]] = defaultdict(list)
    for key, relation in right.items():
        if key not in found:
            missed[frozenset(key[::2])].append(relation)
    related, entities = {frozenset(key[::2]) for key in right}, set(gold.entities)
    for key, relation in found.items():
        if key in right:
            continue
        pair = frozenset(key[::2])
        if rivals := missed.get(pair):
            rivals.sort(key=lambda rival: rival.label == relation.label)
            rival = rivals.pop()
            kind = "direction" if rival.label == relation.label else "label"
            yield f"relation-{kind}", rival, relation
        else:
            kind = "label" if pair in related else "unrelated" if pair <= entities else "entity"
            yield f"relation-{kind}", None, relation
    entities = set(predicted.entities)
    for pair, relations in missed.items():
        for relation in relations:
            yield (
                "relation-missed" if pair <= entities else "relation-missed-entity",
                relation,
                None,
            )

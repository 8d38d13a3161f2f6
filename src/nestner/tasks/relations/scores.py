"""A relation's final score, and fitting its curve and its threshold to dev."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from nestner.config.spec import Curve
from nestner.decoding.scores import calibrated, fit_curve, logit
from nestner.document import Document
from nestner.relations import Relation, relations_of
from nestner.tasks.relations.kinds import Kind

# Lower scores are so many that the curve would fit them, not those that users see.
_LOWEST_FITTED = 0.05
# Nearest to one half first, which is how ties are settled.
_THRESHOLDS = sorted((step / 20 for step in range(2, 19)), key=lambda value: abs(value - 0.5))


def final_score(relation: Relation, curve: Curve) -> float:
    """From the network's own probability. An entity without a score is certain."""
    score = calibrated(relation.score or 0.0, curve)
    for entity in relation.head, relation.tail:
        if entity.score is not None:
            score *= min(max(entity.score, 0.0), 1.0)
    return round(score, 5)


class Best(NamedTuple):
    f1: float
    threshold: float


class Judged(NamedTuple):
    """The relations that were found on dev, and the number that its gold has."""

    found: list[Relation]
    is_right: list[bool]
    has_right_entities: list[bool]
    total: int

    @classmethod
    def of(
        cls, kinds: Sequence[Kind], gold: Sequence[Document], predicted: Sequence[Document]
    ) -> Self:
        """Dev cannot judge a label that it lacks."""
        directed = {kind.label: kind.is_directed for kind in kinds}
        right = [
            {r.key(directed[r.label]) for r in relations_of(each) if r.label in directed}
            for each in gold
        ]
        labels = {label for own in right for _, label, _ in own}
        judged = cls([], [], [], sum(map(len, right)))
        for truth, own, document in zip(gold, right, predicted, strict=True):
            entities = set(truth.entities)
            for each in (each for each in relations_of(document) if each.label in labels):
                judged.found.append(each)
                judged.is_right.append(each.key(each.is_directed) in own)
                judged.has_right_entities.append(each.head in entities and each.tail in entities)
        return judged

    def curve(self) -> Curve:
        """It gives the probability that a relation is right, given that its entities are."""
        scores = np.array([each.score or 0.0 for each in self.found])
        fitted = np.array(self.has_right_entities, dtype=bool) & (scores >= _LOWEST_FITTED)
        logits = np.array(list(map(logit, scores[fitted])))
        return fit_curve(logits, np.array(self.is_right, dtype=bool)[fitted])

    def best(self, curve: Curve) -> Best:
        scores = np.array([final_score(each, curve) for each in self.found])
        is_right = np.array(self.is_right, dtype=bool)

        def at(threshold: float) -> Best:
            kept = is_right[scores >= threshold]
            return Best(2 * int(kept.sum()) / max(1, len(kept) + self.total), threshold)

        return max(map(at, _THRESHOLDS), key=lambda each: each.f1)

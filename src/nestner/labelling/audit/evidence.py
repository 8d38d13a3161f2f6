"""How likely a span is to be an entity, by all that is known but its own annotation.

A logistic regression weighs the model's score, how the same string is marked in other places, and
the entities around the span. It is fitted to the audited data, so it follows that data's habits,
such as whether entities nest.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate
from math import log, log1p

import numpy as np
from numpy.typing import NDArray

from nestner.decoding.scores import logit
from nestner.document import Document, Entity
from nestner.evaluation.partial_gold import judged
from nestner.labelling.audit.folds import LOWEST_SCORE
from nestner.labelling.strings import String, Strings, string_of

# Annotators are most consistent within about so many characters.
_NEAR = 1_500
# Added to a count before a ratio is taken.
_SPARE_COUNT = 0.3


class Evidence:
    def __init__(self, gold: Sequence[Document], predicted: Sequence[Document]) -> None:
        self._gold = gold
        self._offsets = [0, *accumulate(len(each.text) for each in gold)]
        self._longest = [max((e.end - e.start for e in d.entities), default=0) for d in gold]
        self._scores = [{e: e.score or 0.0 for e in each.entities} for each in predicted]
        # Where each string has each label, lacks it, or lacks it inside a longer entity.
        self._places: dict[tuple[String, str, str], list[int]] = defaultdict(list)
        self.candidates = list(self._candidates())
        rows = [
            (self._features(number, each, None), each in marked)
            for number, marked in enumerate(set(each.entities) for each in gold)
            for each in self.candidates[number]
            # Any other is a candidate only because it is marked, which gives the answer away.
            if each in self._scores[number] or self.is_marked_elsewhere(number, each)
        ]
        self._weights = _fitted(*map(np.array, zip(*rows, strict=True))) if rows else None

    def log_odds(self, number: int, entity: Entity, without: Entity | None = None) -> float:
        """Of an entity in the document `number`, if another were not there."""
        if self._weights is None:
            return 0.0
        return float(self._weights @ self._features(number, entity, without))

    def is_marked_elsewhere(self, number: int, entity: Entity) -> bool:
        return self._counts(number, entity, "marked")[0] > 0

    def overlapping(self, number: int, entity: Entity) -> list[Entity]:
        """The other entities that are marked on any of its characters."""
        marked = self._gold[number].entities
        reach = (entity.start - self._longest[number], entity.end)
        first, last = (bisect_left(marked, at, key=lambda each: each.start) for at in reach)
        return [each for each in marked[first:last] if each.end > entity.start and each != entity]

    def _candidates(self) -> Iterator[tuple[Entity, ...]]:
        """What is marked or predicted, and every other place of a string that is marked."""
        strings, labels = Strings(), defaultdict[String, set[str]](set)
        for entity in (e for each in self._gold for e in each.entities if not e.fragments):
            strings.add(string := string_of(entity.text))
            labels[string].add(entity.label)
        for number, document in enumerate(self._gold):
            repeats = (
                Entity(*span, label)
                for span, string in strings.occurrences(document.text)
                for label in labels[string]
            )
            found = document.with_entities([*document.entities, *self._scores[number], *repeats])
            candidates = tuple(e for e in judged(document, found).entities if not e.fragments)
            marked = set(document.entities)
            for each in candidates:
                around = (e for e in self.overlapping(number, each) if _holds(e, each))
                way = "marked" if each in marked else "inside" if any(around) else "unmarked"
                place = self._offsets[number] + each.start
                self._places[string_of(each.text), each.label, way].append(place)
            yield candidates

    def _counts(self, number: int, entity: Entity, way: str) -> tuple[int, int]:
        """In all other places, and in those nearby."""
        places = self._places.get((string_of(entity.text), entity.label, way), [])
        here = self._offsets[number] + entity.start
        own = bisect_left(places, here + 1) - bisect_left(places, here)
        near = bisect_left(places, here + _NEAR) - bisect_left(places, here - _NEAR)
        return len(places) - own, near - own

    def _features(self, number: int, entity: Entity, without: Entity | None) -> list[float]:
        score = self._scores[number].get(entity, 0.0)
        odds = logit(max(score, LOWEST_SCORE / 2))
        marked, unmarked, inside = (
            self._counts(number, entity, way) for way in ("marked", "unmarked", "inside")
        )
        features = [1.0, odds, score, odds * (marked[0] + unmarked[0] == 0)]
        for yes, no, held in zip(marked, unmarked, inside, strict=True):
            features += [log((yes + _SPARE_COUNT) / (no + _SPARE_COUNT)), yes > 0, log1p(held)]
        others = [each for each in self.overlapping(number, entity) if each != without]
        relations = {(_relation(each, entity), each.label == entity.label) for each in others}
        features += [(kind, same) in relations for kind in range(4) for same in (False, True)]
        # In nested annotation, a string is often marked alone but not inside another entity.
        is_inside = any(_holds(each, entity) for each in others)
        return [*features, is_inside * log1p(inside[0]), is_inside * log1p(marked[0])]


def _holds(outer: Entity, inner: Entity) -> bool:
    is_longer = outer.end - outer.start > inner.end - inner.start
    return is_longer and outer.start <= inner.start and inner.end <= outer.end


def _relation(one: Entity, other: Entity) -> int:
    """The same span, around, inside or crossing."""
    is_same = (one.start, one.end) == (other.start, other.end)
    return [is_same, _holds(one, other), _holds(other, one), True].index(True)


def _fitted(features: NDArray[np.float64], is_marked: NDArray[np.bool_]) -> NDArray[np.float64]:
    """Logistic regression with a pull towards zero, by Newton's method in half steps."""
    weights, pull = np.zeros(features.shape[1]), np.eye(features.shape[1])
    for _ in range(30):
        probabilities = np.exp(-np.logaddexp(0, -features @ weights))
        gradient = features.T @ (probabilities - is_marked) + weights
        curvature = (features.T * probabilities * (1 - probabilities)) @ features + pull
        weights = weights - np.linalg.solve(curvature, gradient) / 2
    return weights

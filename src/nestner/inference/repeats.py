"""A string tends to keep its label through a document, so its uses vouch for each other."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from nestner.document import Entity

# A use with a lower score has no say. Fixed, so that no score depends on the threshold.
LEAST_VOTE = 0.1


def pooled(entities: Iterable[Entity], weight: float) -> list[Entity]:
    """Each score moves by the share `weight` to the mean of all with the same text and label."""
    result, uses = list(entities), defaultdict(list)
    for number, entity in enumerate(result):
        if (score := entity.score or 0) >= LEAST_VOTE and not entity.fragments:
            uses[entity.text, entity.label].append((number, score))
    for same in uses.values():
        if len(same) > 1:
            mean = sum(score for _, score in same) / len(same)
            for number, score in same:
                moved = round(score + weight * (mean - score), 5)
                result[number] = replace(result[number], score=moved)
    return result

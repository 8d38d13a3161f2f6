"""A string tends to keep its label through a document, so its uses vouch for each other."""

from collections import defaultdict
from dataclasses import replace

from nestner.document import Entity

# A use with a lower score has no say. Fixed, so that no score depends on the threshold.
LEAST_VOTE = 0.1


def pool(entities: list[Entity], weight: float) -> None:
    """Each score moves by the share `weight` to the mean of all with the same text and label.

    In place, so that a long document's entities are never held twice.
    """
    votes = defaultdict(list)
    for entity in filter(_has_a_say, entities):
        votes[entity.text, entity.label].append(entity.score or 0)
    means = {key: sum(scores) / len(scores) for key, scores in votes.items() if len(scores) > 1}
    for number, entity in enumerate(entities):
        if (mean := means.get((entity.text, entity.label))) and _has_a_say(entity):
            score = entity.score or 0
            entities[number] = replace(entity, score=round(score + weight * (mean - score), 5))


def _has_a_say(entity: Entity) -> bool:
    return (entity.score or 0) >= LEAST_VOTE and not entity.fragments

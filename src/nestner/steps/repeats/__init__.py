"""A string tends to keep its label through a document, so its uses vouch for each other."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from nestner.config.spec import ModelSpec
from nestner.document import Document, Entity
from nestner.steps.step import Options, Step


@dataclass
class Repeats(Step):
    """Each score moves by the share `weight` to the mean of all with the same text and label.

    Calibration decides on dev whether a model lists this step.
    """

    name = "repeats"
    selects_entities = True
    # A use with a lower score has no say. Fixed, so that no score depends on the threshold.
    lowest_score = 0.1

    weight: float

    def __call__(self, document: Document) -> Document:
        votes = defaultdict(list)
        for entity in filter(self._has_a_say, document.entities):
            votes[entity.text, entity.label].append(entity.score or 0)
        means = {key: sum(scores) / len(scores) for key, scores in votes.items() if len(scores) > 1}
        if not means:
            return document

        def pooled(entity: Entity) -> Entity:
            mean, score = means.get((entity.text, entity.label)), entity.score or 0
            if mean is None or not self._has_a_say(entity):
                return entity
            return replace(entity, score=round(score + self.weight * (mean - score), 5))

        return document.with_entities(map(pooled, document.entities))

    @classmethod
    def joined(cls, members: Sequence[ModelSpec]) -> Options | None:
        return None

    def limits(self) -> list[str]:
        return ["A score also depends on the other uses of the same string in its document."]

    def _has_a_say(self, entity: Entity) -> bool:
        return (entity.score or 0) >= self.lowest_score and not entity.fragments

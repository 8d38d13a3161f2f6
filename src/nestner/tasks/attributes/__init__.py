"""Attributes of entities, such as Negated, or Certainty with the value Possible."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from nestner.config.settings import Config
from nestner.config.spec import ModelSpec
from nestner.decoding.graphs import Arrays, RunGraph, ScoredSpan
from nestner.decoding.scores import calibrated, fit_curve, logit
from nestner.document import AttributeValue, Document, Entity
from nestner.errors import NestnerError
from nestner.features.batch import Tokens, batch_of
from nestner.tasks.attributes.cues import cues
from nestner.tasks.attributes.values import Attribute, attributes_to_learn, value_counts
from nestner.tasks.task import Answers, Outcomes, Task, TaskScore, target_of
from nestner.text.alignment import Mark, Placement
from nestner.text.rules import LAYOUT

_SHARE_OF_SCORE = 0.5


class Attributes(Task, frozen=True):
    """An entity gets the likeliest value of each attribute, unless its absence is likelier."""

    name = "attributes"
    head = f"{__name__}.head:AttributeHead"
    has_answers = True

    attributes: tuple[Attribute, ...]
    # Whether the answer in a field, as in "Fever: no", is a hint about the field's name.
    reads_forms: bool = False

    @property
    def names(self) -> list[str]:
        return [each.name for each in self.attributes]

    @property
    def outcomes(self) -> list[tuple[str, AttributeValue | None]]:
        """The attribute and the value of each of the head's outputs. None stands for absent."""
        return [(each.name, value) for each in self.attributes for value in (None, *each.values)]

    @classmethod
    def planned(
        cls,
        config: Config,
        train: Sequence[Document],
        dev: Sequence[Document],
        earlier: Self | None,
    ) -> Self | None:
        known = earlier.attributes if earlier else ()
        names = config.head.attributes
        if names and config.training.keep_labels:
            names = tuple(dict.fromkeys((*(each.name for each in known), *names)))
        attributes = attributes_to_learn(names, train, dev, known)
        return cls(attributes, config.encoder.text_rules >= LAYOUT) if attributes else None

    def marks(
        self, document: Document, placements: Sequence[Placement], soft: bool
    ) -> Iterator[tuple[int, Mark]]:
        for entity, paragraph, span, *_ in placements:
            assert span
            scores = entity.attribute_scores if soft else {}
            values = {each: scores.get(each[0], 1.0) for each in entity.attributes.items()}
            yield paragraph, Mark((span,), target_of(entity, soft), values)

    def score(self, gold: Sequence[Document], predicted: Sequence[Document]) -> TaskScore | None:
        if not (names := self._marked_in(gold)):
            return None
        right, found = _values(gold, names), _values(predicted, names)
        return TaskScore(2 * len(found & right) / (len(found) + len(right)), _SHARE_OF_SCORE)

    def calibrated(self, gold: Sequence[Document], predicted: Sequence[Document]) -> Self:
        names = self._marked_in(gold)
        fitted = (
            _calibrated(a, gold, predicted) if a.name in names else a for a in self.attributes
        )
        return type(self)(tuple(fitted), self.reads_forms)

    def can_learn(self, document: Document) -> bool:
        """An entity with any other value would teach that it lacks the attribute."""
        found = value_counts([document])
        return all(set(found.get(each.name, ())) <= set(each.values) for each in self.attributes)

    def settings(self) -> dict[str, Any]:
        return {"head.attributes": self.names}

    def taught_by(self, teacher: Self | None) -> Self:
        """A value that the data lacks would otherwise be learned as the attribute's absence."""
        for name in self.names:
            if not teacher or name not in teacher.names:
                raise NestnerError(f"no teacher knows the attribute {name!r}. Train one with it.")
        assert teacher
        both = self.joined([self, teacher]).attributes
        return type(self)(tuple(each for each in both if each.name in self.names), self.reads_forms)

    def missing_from(self, train: Sequence[Document]) -> Self | None:
        found = value_counts(train)
        missing = tuple(each for each in self.attributes if each.name not in found)
        return type(self)(missing) if missing else None

    def unshown_in(self, train: Sequence[Document]) -> Self | None:
        found, unshown = value_counts(train), []
        for each in self.attributes:
            if values := tuple(v for v in each.values if v not in found.get(each.name, ())):
                unshown.append(Attribute(each.name, values))
        return type(self)(tuple(unshown)) if unshown else None

    def calibrated_as(self, earlier: Self) -> Self:
        curves = {each.name: each.calibration for each in (*self.attributes, *earlier.attributes)}
        return type(self)(
            tuple(Attribute(a.name, a.values, curves[a.name]) for a in self.attributes),
            self.reads_forms,
        )

    def overriding(self, own: Outcomes, newer: Outcomes) -> Outcomes:
        """Its own values keep their probabilities, and the others share what is left."""
        merged = dict(newer)
        for attribute in self.attributes:
            kept = {(attribute.name, v): own[attribute.name, v] for v in attribute.values}
            others = [key for key in newer if key[0] == attribute.name and key not in kept]
            # The newer network may be so sure of a kept value that all the others are at zero.
            weights = {key: newer[key] + 1e-9 for key in others}
            scale = (1 - sum(kept.values())) / sum(weights.values())
            merged |= kept | {key: scale * weight for key, weight in weights.items()}
        return merged

    @classmethod
    def joined(cls, members: Sequence[Self]) -> Self:
        values: dict[str, dict[AttributeValue, None]] = defaultdict(dict)
        for attribute in (attribute for member in members for attribute in member.attributes):
            values[attribute.name].update(dict.fromkeys(attribute.values))
        return cls(tuple(Attribute(name, tuple(own)) for name, own in values.items()))

    def features(self, windows: Sequence[Tokens]) -> Arrays:
        return cues(batch_of(windows), self.reads_forms)

    def answers(
        self, run: RunGraph, given: Arrays, spec: ModelSpec, spans: Sequence[ScoredSpan]
    ) -> Answers:
        table = np.array([span[:4] for span in spans], dtype=np.int64)
        inputs = {**given, "spans": table[:, :3].copy(), "span_labels": table[:, 3].copy()}
        outcomes, rows = self.outcomes, run(self.name, inputs)[0].tolist()
        return {(number,): dict(zip(outcomes, row, strict=True)) for number, row in enumerate(rows)}

    def with_answers(
        self, document: Document, answers: Iterable[tuple[tuple[Entity, ...], Outcomes]]
    ) -> Document:
        about = {entity: outcomes for (entity,), outcomes in answers}
        return document.with_entities(
            self._with_values(entity, about[entity]) if entity in about else entity
            for entity in document.entities
        )

    def _marked_in(self, documents: Sequence[Document]) -> list[str]:
        found = value_counts(documents)
        return [name for name in self.names if name in found]

    def _with_values(self, entity: Entity, outcomes: Outcomes) -> Entity:
        values, scores = {}, {}
        for attribute in self.attributes:
            name = attribute.name
            # In an ensemble some members lack the attribute, so these need not add up to 1.
            shares = [outcomes.get((name, value), 0.0) for value in (None, *attribute.values)]
            if best := shares.index(max(shares)):
                values[name] = attribute.values[best - 1]
                scores[name] = calibrated(shares[best] / sum(shares), attribute.calibration)
        if not values:
            return entity
        return replace(
            entity,
            attributes={**entity.attributes, **values},
            attribute_scores={**entity.attribute_scores, **scores},
        )


def _values(documents: Sequence[Document], names: Sequence[str]) -> set[object]:
    return {
        (number, entity, name, value)
        for number, document in enumerate(documents)
        for entity in document.entities
        for name, value in entity.attributes.items()
        if name in names
    }


def _calibrated(
    attribute: Attribute, gold: Sequence[Document], predicted: Sequence[Document]
) -> Attribute:
    """A value's score becomes the probability that it is right, given that its entity is."""
    logits, is_right, name = [], [], attribute.name
    for truth, document in zip(gold, predicted, strict=True):
        right = {entity: entity.attributes.get(name) for entity in truth.entities}
        for entity in document.entities:
            if name in entity.attributes and entity in right:
                logits.append(logit(entity.attribute_scores[name]))
                is_right.append(entity.attributes[name] == right[entity])
    return Attribute(name, attribute.values, fit_curve(np.array(logits), np.array(is_right, bool)))

"""Relations between two entities, which may lie apart, nest or cross."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple, Self

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from nestner.config.settings import Config
from nestner.config.spec import Curve, ModelSpec
from nestner.decoding.graphs import Arrays, RunGraph, ScoredSpan, rounded
from nestner.decoding.scores import own_threshold
from nestner.document import Document, Entity
from nestner.errors import NestnerError
from nestner.relations import Relation, relations_of, with_relations
from nestner.tasks.relations import planning
from nestner.tasks.relations.kinds import Kind, merged
from nestner.tasks.relations.pairs import LABEL, candidate_pairs, in_text_order, left_out
from nestner.tasks.relations.scores import Judged, final_score
from nestner.tasks.task import Answers, Outcomes, Task, TaskScore, target_of
from nestner.text.alignment import Mark, Placement

_SHARE_OF_SCORE = 0.3
# What a task gives before dev has chosen its threshold, and so what a teacher gives.
_LOWEST_SEEN = 0.02
_PAIRS_AT_ONCE = 16_384
# In shorter examples, two sentences would mostly be together only if a relation joins them.
_LEAST_EXAMPLE_TOKENS = 60
# Relations take more steps to learn than entities, and these are the cheap ones.
_LEAST_FROZEN_EPOCHS = 20


class Marked(NamedTuple):
    """The value of a mark: an entity has one span and no label, and a relation has two spans."""

    left_out: tuple[int, ...]
    label: str | None = None


class Relations(Task, frozen=True):
    """Two entities are a candidate if they fit in `reach` tokens, and a relation joins such labels.

    A relation's score is the probability that it holds if its entities are right, times their
    scores. Until there is a `threshold`, it is only the network's own probability.
    """

    name = "relations"
    head = f"{__name__}.head:RelationHead"
    has_answers = True
    learns_slowly = True

    kinds: tuple[Kind, ...]
    reach: int
    threshold: float | None = None
    calibration: Curve = Curve()

    @property
    def labels(self) -> list[str]:
        return [kind.label for kind in self.kinds]

    @property
    def outcomes(self) -> list[tuple[str, bool]]:
        """Each of the head's outputs: a label, and whether the later entity is its head."""
        return [(kind.label, is_backward) for kind in self.kinds for is_backward in (False, True)]

    @classmethod
    def implied_settings(cls, config: Config) -> dict[str, Any]:
        training = config.training
        implied = {"training.example_tokens": max(training.example_tokens, _LEAST_EXAMPLE_TOKENS)}
        if training.frozen_epochs:
            implied["training.frozen_epochs"] = max(training.frozen_epochs, _LEAST_FROZEN_EPOCHS)
        return implied

    @classmethod
    def planned(
        cls,
        config: Config,
        train: Sequence[Document],
        dev: Sequence[Document],
        earlier: Self | None,
    ) -> Self | None:
        if (options := planning.options_in(config, cls.name)) is None:
            planning.say_what_the_data_has(train)
            return None
        kinds = planning.kinds_to_learn(options, train, earlier.kinds if earlier else ())
        least = earlier.reach if earlier else 0
        return cls(kinds, planning.chosen_reach(options, config, kinds, (train, dev), least))

    def marks(
        self, document: Document, placements: Sequence[Placement], soft: bool
    ) -> Iterator[tuple[int, Mark]]:
        places, labels = {each.entity: each for each in placements}, self.labels
        for entity, paragraph, span, _, gaps in placements:
            assert span
            yield paragraph, Mark((span,), target_of(entity, soft), Marked((left_out(gaps),)))
        for relation in relations_of(document):
            head, tail = places.get(relation.head), places.get(relation.tail)
            if head and tail and head.paragraph == tail.paragraph and relation.label in labels:
                assert head.span and tail.span  # noqa: PT018
                target = relation.score if soft and relation.score is not None else 1.0
                value = Marked((left_out(head.gaps), left_out(tail.gaps)), relation.label)
                mark = Mark((head.span, tail.span), target, value)
                if mark.extent[1] - mark.extent[0] <= self.reach:
                    yield head.paragraph, mark

    def score(self, gold: Sequence[Document], predicted: Sequence[Document]) -> TaskScore | None:
        judged = Judged.of(self.kinds, gold, predicted)
        return TaskScore(judged.best(Curve()).f1, _SHARE_OF_SCORE) if judged.total else None

    def calibrated(self, gold: Sequence[Document], predicted: Sequence[Document]) -> Self:
        judged = Judged.of(self.kinds, gold, predicted)
        curve = judged.curve()
        return replace(self, threshold=judged.best(curve).threshold, calibration=curve)

    def uncalibrated(self) -> Self:
        return replace(self, threshold=None, calibration=Curve())

    def rescored(self, document: Document) -> Document:
        return with_relations(document.with_links(()), self._returned(relations_of(document)))

    def taught_by(self, teacher: Self | None) -> Self:
        for label in self.labels:
            if not teacher or label not in teacher.labels:
                raise NestnerError(f"no teacher knows the relation {label!r}. Train one with it.")
        assert teacher
        both = {kind.label: kind for kind in merged(self.kinds + teacher.kinds)}
        kinds = (replace(both[kind.label], is_directed=kind.is_directed) for kind in self.kinds)
        return replace(self, kinds=tuple(kinds))

    def missing_from(self, train: Sequence[Document]) -> Self | None:
        found = planning.label_counts(train)
        missing = tuple(kind for kind in self.kinds if kind.label not in found)
        return replace(self, kinds=missing) if missing else None

    def calibrated_as(self, earlier: Self) -> Self:
        return replace(self, threshold=earlier.threshold, calibration=earlier.calibration)

    def overriding(self, own: Outcomes, newer: Outcomes) -> Outcomes:
        labels = self.labels
        others = {key: score for key, score in newer.items() if key[0] not in labels}
        return others | {key: score for key, score in own.items() if key[0] in labels}

    @classmethod
    def joined(cls, members: Sequence[Self]) -> Self:
        own = [kind for member in members for kind in member.kinds]
        kinds = (
            replace(
                kind, known_by=sum(k.known_by for k in own if k.label == kind.label) / len(members)
            )
            for kind in merged(own)
        )
        return cls(tuple(kinds), max(member.reach for member in members))

    def answers(
        self, run: RunGraph, given: Arrays, spec: ModelSpec, spans: Sequence[ScoredSpan]
    ) -> Answers:
        rows = [(*span[:4], left_out(span.gaps) if span.gaps else 0) for span in spans]
        arguments = np.array(rows, dtype=np.int64)
        order = in_text_order(arguments)
        arguments, possible = arguments[order], possible_outcomes(self.kinds, spec.labels)
        every_pair = candidate_pairs(arguments, possible, self.reach)
        lowest = max(_LOWEST_SEEN, own_threshold(self.threshold or 0.0, self.calibration))
        outcomes, answers = self.outcomes, dict[tuple[int, ...], Any]()
        for start in range(0, len(every_pair), _PAIRS_AT_ONCE):
            pairs = every_pair[start : start + _PAIRS_AT_ONCE]
            scores = run(self.name, {**given, "arguments": arguments, "pairs": pairs})[0]
            at, outcome = np.nonzero(scores >= lowest)
            left, right = pairs[at, 0], pairs[at, 1]
            kept = possible[arguments[left, LABEL], arguments[right, LABEL], outcome]
            columns = order[left], order[right], outcome, rounded(scores[at, outcome])
            for a, b, number, score in zip(*(each[kept].tolist() for each in columns), strict=True):
                answers.setdefault((a, b), {})[outcomes[number]] = score
        return answers

    def with_answers(
        self, document: Document, answers: Iterable[tuple[tuple[Entity, ...], Outcomes]]
    ) -> Document:
        numbers = {entity: number for number, entity in enumerate(document.entities)}
        kinds, found = {kind.label: kind for kind in self.kinds}, []
        placed = [(numbers.get(a), numbers.get(b), outcomes) for (a, b), outcomes in answers]
        present = {
            (a, b): own for a, b, own in placed if a is not None and b is not None and a != b
        }
        for (a, b), outcomes in sorted(present.items()):
            found += _of_pair(document.entities[a], document.entities[b], outcomes, kinds)
        return with_relations(document, self._returned(found))

    def _returned(self, relations: list[Relation]) -> list[Relation]:
        """These have the network's own probabilities."""
        if self.threshold is None:
            return relations
        scored = ((each, final_score(each, self.calibration)) for each in relations)
        return [
            Relation(head, label, tail, score, is_directed)
            for (head, label, tail, _, is_directed), score in scored
            if score >= self.threshold
        ]


@lru_cache(maxsize=16)
def possible_outcomes(kinds: tuple[Kind, ...], labels: tuple[str, ...]) -> NDArray[np.bool_]:
    """[Z + 1, Z + 1, O]: what the labels of an entity and of a later one allow."""
    possible = np.zeros((len(labels) + 1, len(labels) + 1, len(kinds), 2), dtype=bool)
    numbers = {label: number for number, label in enumerate(labels)}
    for at, kind in enumerate(kinds):
        for head, tail in kind.joins:
            if head in numbers and tail in numbers:
                possible[numbers[head], numbers[tail], at, 0] = True
                possible[numbers[tail], numbers[head], at, int(kind.is_directed)] = True
    return possible.reshape(*possible.shape[:2], -1)


def _of_pair(
    first: Entity, second: Entity, outcomes: Outcomes, kinds: dict[str, Kind]
) -> list[Relation]:
    """The likeliest, and those that it does not exclude."""
    scores: dict[tuple[str, bool], float] = {}
    for (label, is_backward), score in outcomes.items():
        if kind := kinds.get(label):
            key = label, is_backward and kind.is_directed
            scores[key] = scores.get(key, 0.0) + score / kind.known_by
    kept: list[Relation] = []
    for label, is_backward in sorted(scores, key=scores.__getitem__, reverse=True):
        kind = kinds[label]
        if not any(r.label in kind.excludes and label in kinds[r.label].excludes for r in kept):
            head, tail = (second, first) if is_backward else (first, second)
            score = min(1.0, scores[label, is_backward])
            kept.append(Relation(head, label, tail, score, kind.is_directed))
    return kept

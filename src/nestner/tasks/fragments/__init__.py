"""Discontinuous entities, such as "left ... lung"."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any, Self

import numpy as np

from nestner.config.settings import Config
from nestner.config.spec import ModelSpec
from nestner.decoding.graphs import Arrays, RunGraph, ScoredSpan, rounded
from nestner.document import Document, Entity
from nestner.evaluation.metrics import score_metric
from nestner.tasks.fragments.chains import PIECE_FLOOR, gaps_of, plausible_chains
from nestner.tasks.task import Task, TaskScore, target_of
from nestner.text.alignment import Mark, Placement, TokenSpan

# They are so few that the overall F1 alone would choose an epoch that has not learned them.
_SHARE_OF_SCORE = 0.1
_LEAST_TO_SCORE = 30


class Fragments(Task, frozen=True):
    name = "fragments"
    head = f"{__name__}.head:FragmentHead"
    token_outputs = ("roles",)

    @classmethod
    def planned(
        cls,
        config: Config,
        train: Sequence[Document],
        dev: Sequence[Document],
        earlier: Self | None,
    ) -> Self | None:
        return cls() if config.head.fragments else None

    def marks(
        self, document: Document, placements: Sequence[Placement], soft: bool
    ) -> Iterator[tuple[int, Mark]]:
        for entity, paragraph, span, _, gaps in placements:
            if span and gaps:
                edges = [span.start, *chain(*gaps), span.end]
                runs = zip(edges[::2], edges[1::2], strict=True)
                pieces = tuple(TokenSpan(start, end, span.label) for start, end in runs)
                yield paragraph, Mark(pieces, target_of(entity, soft))

    def score(self, gold: Sequence[Document], predicted: Sequence[Document]) -> TaskScore | None:
        if _count(gold) < _LEAST_TO_SCORE:
            return None
        return TaskScore(score_metric("discontinuous", gold, predicted).f1 or 0.0, _SHARE_OF_SCORE)

    def settings(self) -> dict[str, Any]:
        return {"head.fragments": True}

    def missing_from(self, train: Sequence[Document]) -> Self | None:
        return None if _count(train) else self

    def finds(self, entity: Entity) -> bool:
        return bool(entity.fragments)

    def spans(
        self, run: RunGraph, given: Arrays, spec: ModelSpec, threshold: float
    ) -> list[ScoredSpan]:
        chains = plausible_chains(
            given["roles"], given["lengths"], spec.longest_entity, PIECE_FLOOR
        )
        if not len(chains):
            return []
        # Stored graphs know the chains under this name.
        scores = rounded(run(self.name, {**given, "mentions": chains})[0])
        rows, labels = np.nonzero(scores >= threshold)
        columns = (chains[rows].tolist(), labels.tolist(), scores[rows, labels].tolist())
        return [
            ScoredSpan(row[0], row[1], row[-1] - 1, label, score, gaps_of(row))
            for row, label, score in zip(*columns, strict=True)
        ]


def _count(documents: Sequence[Document]) -> int:
    return sum(bool(entity.fragments) for each in documents for entity in each.entities)

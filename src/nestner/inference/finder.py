"""What the pipeline needs of a model or of an ensemble."""

from collections.abc import Sequence
from typing import Protocol

from nestner.config.spec import ModelSpec
from nestner.decoding.graphs import ScoredSpan
from nestner.features.batch import Tokens
from nestner.tasks.task import Answers

# A span with the name of its label.
Found = tuple[str, ScoredSpan]


class EncodedBatch(Protocol):
    """A batch of windows as a model has read it. The encoder runs once for all questions."""

    def spans(self, threshold: float) -> list[Found]:
        """Those that score `threshold` or more."""

    def answers(self, spans: Sequence[Found], *, to_average: bool = False) -> dict[str, Answers]:
        """What each of the model's tasks says about these spans, whoever found them.

        `to_average` asks for unlikely answers too, which the tasks' own thresholds would drop.
        """


class Finder(Protocol):
    @property
    def spec(self) -> ModelSpec: ...

    def length(self, window: Tokens) -> int:
        """Windows of about the same length are batched together."""

    def read(self, windows: Sequence[Tokens]) -> EncodedBatch: ...

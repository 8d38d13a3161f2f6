"""A task's part of a network."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from torch import Tensor, nn

from nestner.config.spec import ModelSpec
from nestner.networks.embeddings.embedding import Tensors
from nestner.networks.graph import Graph
from nestner.networks.head import Targets
from nestner.text.alignment import Mark


class SpanPass(NamedTuple):
    """What the network has computed for a training batch by the time that the tasks run."""

    features: Tensors
    states: Tensor  # [B, T, D]
    token_scores: Tensor  # [B, T, 3, Z]: the log probability of a start, an end and an inside
    spans: Tensor  # [N, 3]: the gold spans and the plausible ones
    span_logits: Tensor  # [N, Z]


class TaskHead(nn.Module, ABC):
    """A subclass is built from its task, the model's spec and the width of the encoder's states."""

    @abstractmethod
    def loss(self, given: SpanPass, marks: Sequence[tuple[int, Mark]], targets: Targets) -> Tensor:
        """Summed over the batch. Each of the task's marks comes with its row of the batch."""

    @abstractmethod
    def graph(self) -> Graph:
        """What prediction runs under the task's name."""

    def token_outputs(self, states: Tensor) -> tuple[Tensor, ...]:
        """The values of `Task.token_outputs`."""
        return ()

    def kept_rows(self, weight: str, earlier: ModelSpec) -> dict[int, int] | None:
        """For a run that starts from `earlier`: the row there of each row of this weight that has
        one, or None if the weight is taken whole."""
        return None


def moved_rows(before: Sequence[Hashable], now: Sequence[Hashable]) -> dict[int, int]:
    """For each place in `now` whose item is in `before` too, its place there."""
    return {row: before.index(item) for row, item in enumerate(now) if item in before}

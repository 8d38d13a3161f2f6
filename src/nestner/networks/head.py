"""What every head has in common.

A span or box is (window, first token, last token). A gold entity is a span and a label.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from nestner.config.spec import ModelSpec
from nestner.networks.embeddings.embedding import Tensors
from nestner.networks.graph import Graph
from nestner.text.alignment import Mark, TokenSpan

FIRST, LAST = 1, 2


class Targets(NamedTuple):
    """What a head learns from. Only the `span` head reads more than `gold`."""

    gold: Tensor  # [G, 4]
    certainty: Tensor  # [G]: 1, or what the teachers make of it
    annotated: Tensor  # [B, T, Z]: false where nobody looked for that label
    # The first token, last token and label of the flat entity around each token, or -1.
    flat_entities: Tensor  # [B, T, 3]
    # What each task learns, by its name. A mark comes with its row of the batch.
    marks: Mapping[str, Sequence[tuple[int, Mark]]]
    missed: Tensor | None = None  # [B]: the share of its entities that each row's gold lacks

    def counted(self, spans: Tensor, wanted: Tensor) -> Tensor:
        """[N, Z]: an unmarked span is a negative only if all of it was annotated for the label."""
        around = self.flat_entities[spans[:, 0], spans[:, FIRST]]
        is_shorter = (around[:, :2] != spans[:, FIRST : LAST + 1]).any(dim=1)
        is_inside = is_shorter & (around[:, 1] >= spans[:, LAST])
        is_annotated = sum_over((~self.annotated).float(), spans) == 0
        is_hidden = is_inside.unsqueeze(1) & self._is_other_label(around)
        return ((is_annotated & ~is_hidden) | (wanted > 0)).float()

    @property
    def annotated_tokens(self) -> Tensor:
        """[B, T, Z]: false where an unmarked entity with that label may lie."""
        return self.annotated & ~self._is_other_label(self.flat_entities)

    def _is_other_label(self, flat_entities: Tensor) -> Tensor:
        labels = torch.arange(self.annotated.size(2), device=flat_entities.device)
        return (flat_entities[..., 2:] >= 0) & (flat_entities[..., 2:] != labels)


class Head(nn.Module, ABC):
    """A network's first graph is its encoder and `predict`, which reads `first_inputs` too."""

    first_inputs: tuple[str, ...] = ()
    first_outputs: tuple[str, ...]

    @abstractmethod
    def loss(self, states: Tensor, features: Tensors, targets: Targets) -> Tensor:
        """Summed over the batch. `states` is [B, T, D]."""

    @abstractmethod
    def predict(self, states: Tensor, features: Tensors) -> tuple[Tensor, ...]: ...

    def later_graphs(self) -> list[Graph]:
        return []

    def kept_rows(self, weight: str, earlier: ModelSpec, spec: ModelSpec) -> dict[int, int] | None:
        """For a run that starts from `earlier`: the row there of each row of this weight that has
        one, or None if the weight is taken whole. By default, other labels get a new head."""
        return None if (earlier.labels, earlier.groups) == (spec.labels, spec.groups) else {}


def allowing_for_misses(wanted: Tensor, logits: Tensor, missed: Tensor) -> Tensor:
    """What is unmarked gets the chance that it is a missed entity, by the network's own belief.

    By Bayes' rule, the odds of that are the network's odds times the share that is `missed`.
    """
    return wanted + (1 - wanted) * torch.sigmoid(logits.detach() + missed.log())


def at_token(values: Tensor, spans: Tensor, column: int) -> Tensor:
    """[B, T, D] to [N, D], at each span's `FIRST` or `LAST` token."""
    return functional.embedding(
        spans[:, 0] * values.size(1) + spans[:, column], values.flatten(0, 1)
    )


def sum_over(values: Tensor, spans: Tensor) -> Tensor:
    """[B, T, D] to [N, D], summed over each span's tokens."""
    so_far = values.cumsum(dim=1)
    before = at_token(so_far, spans, FIRST)
    return at_token(so_far, spans, LAST) - before + at_token(values, spans, FIRST)


def mean_over(values: Tensor, spans: Tensor) -> Tensor:
    return sum_over(values, spans) / (spans[:, LAST] - spans[:, FIRST] + 1).unsqueeze(1)


def token_mask(states: Tensor, lengths: Tensor) -> Tensor:
    """[B, T]: false on the padding."""
    return torch.arange(states.size(1), device=states.device) < lengths[:, None]


def class_loss(logits: Tensor, spans: Tensor, gold: Tensor) -> Tensor:
    """The summed cross-entropy of the spans' classes. No span may have two gold labels."""
    keys, numbers = span_keys(torch.cat([spans, gold[:, :3]])).unique(return_inverse=True)
    classes = torch.zeros_like(keys)
    classes[numbers[len(spans) :]] = 1 + gold[:, 3]
    return functional.cross_entropy(logits, classes[numbers[: len(spans)]], reduction="sum")


def rows_with_targets(
    gold: Tensor, certainty: Tensor, proposed: NDArray[np.int64], labels: int
) -> tuple[Tensor, Tensor]:
    """The distinct rows among the gold and the proposed, sorted, and their targets [N, Z].

    A gold row is a proposed one and a label.
    """
    both = np.concatenate([gold[:, :-1].cpu().numpy(), proposed])
    order = np.lexsort(both.T[::-1])
    is_new = np.diff(both[order], axis=0, prepend=-1).any(axis=1)
    numbers = (is_new.cumsum() - 1)[order.argsort()[: len(gold)]]
    wanted = certainty.new_zeros(int(is_new.sum()), labels)
    wanted[torch.from_numpy(numbers).to(gold.device), gold[:, -1]] = certainty
    return torch.from_numpy(both[order[is_new]]).to(gold.device), wanted


def gold_boundaries(gold: Tensor, states: Tensor) -> Tensor:
    """[B, T, 2]: whether an entity starts there, and whether one ends."""
    boundaries = torch.zeros(*states.shape[:2], 2, dtype=torch.bool, device=gold.device)
    boundaries[gold[:, 0], gold[:, FIRST], 0] = boundaries[gold[:, 0], gold[:, LAST], 1] = True
    return boundaries


def gold_by_window(gold: Tensor, labels: Sequence[str]) -> dict[int, list[TokenSpan]]:
    spans: dict[int, list[TokenSpan]] = {}
    for window, first, last, label in gold.tolist():
        spans.setdefault(window, []).append(TokenSpan(first, last + 1, labels[label]))
    return spans


def span_keys(spans: Tensor) -> Tensor:
    return (spans[:, 0] << 40) + (spans[:, FIRST] << 20) + spans[:, LAST]

"""Attributes: a softmax for each, from a span's ends, its label and the cue words around it."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from nestner.config.spec import ModelSpec
from nestner.networks.graph import Graph, scoring_graph
from nestner.networks.head import FIRST, LAST, Targets, at_token
from nestner.networks.layers.dropout import Dropout
from nestner.tasks.attributes import Attributes
from nestner.tasks.attributes.cues import SIDE_WIDTH
from nestner.tasks.head import SpanPass, TaskHead, moved_rows
from nestner.text.alignment import Mark

# How often the label is hidden, so that spans with other labels can be asked about too.
_UNKNOWN_LABEL_RATE = 0.1
_LOSS_WEIGHT = 2.0
# So that the cues are learned before the states can memorise the examples.
_CUE_SCALE = 8.0


class AttributeHead(TaskHead):
    def __init__(self, task: Attributes, spec: ModelSpec, width: int) -> None:
        super().__init__()
        self.task, self.labels = task, spec.labels
        units = spec.settings.head.hidden_units
        self.sizes = [1 + len(attribute.values) for attribute in task.attributes]
        self.ends = nn.Linear(2 * width, units)
        self.label = nn.Embedding(len(spec.labels) + 1, units)
        self.dropout = Dropout(spec.settings.encoder.dropout)
        self.output = nn.Linear(units, sum(self.sizes))
        self.cues = nn.Linear(2 * SIDE_WIDTH, units + sum(self.sizes), bias=False)
        nn.init.normal_(self.label.weight, std=0.1)
        nn.init.zeros_(self.cues.weight)

    def forward(self, states: Tensor, cues: Tensor, spans: Tensor, labels: Tensor) -> Tensor:
        """[N, V]: the log probability of each of `Attributes.outcomes`."""
        ends = torch.cat([at_token(states, spans, FIRST), at_token(states, spans, LAST)], dim=1)
        before, after = at_token(cues, spans, FIRST), at_token(cues, spans, LAST)
        near = torch.cat([before[:, :SIDE_WIDTH], after[:, SIDE_WIDTH:]], dim=1)
        hints = self.cues(_CUE_SCALE * near).split([self.ends.out_features, sum(self.sizes)], 1)
        hidden = functional.relu(self.ends(ends) + self.label(labels) + hints[0])
        logits = (self.output(self.dropout(hidden)) + hints[1]).split(self.sizes, dim=1)
        return torch.cat([each.log_softmax(dim=1) for each in logits], dim=1)

    def graph(self) -> Graph:
        inputs = ("states", "cues", "spans", "span_labels")
        return scoring_graph(self, inputs, Tensor.exp, {"span_labels": torch.tensor([0, 0, 1, 1])})

    def kept_rows(self, weight: str, earlier: ModelSpec) -> dict[int, int] | None:
        before = Attributes.of(earlier)
        assert before
        outcomes = moved_rows(before.outcomes, self.task.outcomes)
        if weight.startswith("label."):
            return moved_rows((*earlier.labels, None), (*self.labels, None))
        if weight.startswith("cues."):
            units = self.ends.out_features
            hidden = {row: row for row in range(units)}
            return hidden | {units + now: units + then for now, then in outcomes.items()}
        return outcomes if weight.startswith("output.") else None

    def loss(self, given: SpanPass, marks: Sequence[tuple[int, Mark]], targets: Targets) -> Tensor:
        rows = [
            (row, start, end - 1, self.labels.index(label))
            for row, mark in marks
            for start, end, label in mark.spans
        ]
        gold = targets.gold.new_tensor(rows).view(-1, 4)
        weights = targets.certainty.new_tensor([mark.target for _, mark in marks])
        wanted = weights.new_tensor([list(self._targets(mark)) for _, mark in marks])
        is_hidden = torch.rand_like(weights) < _UNKNOWN_LABEL_RATE
        labels = gold[:, 3].masked_fill(is_hidden, len(self.labels))
        scores: Tensor = self(given.states, given.features["cues"], gold[:, :3], labels)
        losses = -(wanted.view_as(scores) * scores).sum(dim=1)
        return _LOSS_WEIGHT * (weights * losses).sum()

    def _targets(self, mark: Mark) -> Iterator[float]:
        for attribute in self.task.attributes:
            shares = [mark.value.get((attribute.name, value), 0.0) for value in attribute.values]
            yield from (1 - sum(shares), *shares)

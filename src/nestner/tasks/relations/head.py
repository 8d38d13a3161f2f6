"""A sigmoid for each relation and direction, from two entities and what tells them apart.

Shapes: N arguments, P pairs, Z labels, O outcomes. `pairs` says what an argument and a pair are.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from nestner.config.spec import ModelSpec
from nestner.decoding.candidates import START
from nestner.networks.graph import Graph, scoring_graph
from nestner.networks.head import Targets, at_token
from nestner.networks.layers.dropout import Dropout
from nestner.tasks.head import SpanPass, TaskHead, moved_rows
from nestner.tasks.relations import Relations, possible_outcomes
from nestner.tasks.relations.pairs import (
    FIRST,
    LABEL,
    LAST,
    LAYOUTS,
    LEFT_OUT,
    candidate_pairs,
    in_text_order,
)
from nestner.text.alignment import Mark

_LOSS_WEIGHT = 2.0
# The network's own entities from this score up are paired too, and teach what no relation is.
_LEAST_OWN_SCORE = 0.3
_CUES = 64
# Of all entities, of line breaks, and of entities with the label of each argument.
_COUNTS = 4
_DROPOUT = 0.2

_Argument = tuple[int, ...]


class RelationHead(TaskHead):
    """Each token gives sparse cues, and a stretch has a cue if any of its tokens does.

    The stretch of a pair is what lies between its entities, or, if they overlap, what only one
    of them covers. Running sums make its cost the same at any length.
    """

    def __init__(self, task: Relations, spec: ModelSpec, width: int) -> None:
        super().__init__()
        self.task, self.labels = task, spec.labels
        units = spec.settings.head.hidden_units
        self.cues = nn.Linear(width, _CUES)
        self.entity = nn.Linear(2 * width + _CUES + 1, units)
        self.label = nn.Embedding(len(spec.labels), units)
        self.earlier, self.later = nn.Linear(units, units), nn.Linear(units, units)
        self.stretch = nn.Linear(_CUES + _COUNTS, units)
        self.layout = nn.Embedding(LAYOUTS, units)
        self.dropout = Dropout(_DROPOUT)
        self.output = nn.Linear(units, len(task.outcomes))
        nn.init.normal_(self.label.weight, std=0.5)
        nn.init.normal_(self.layout.weight, std=0.3)
        nn.init.constant_(self.cues.bias, -3.0)
        nn.init.constant_(self.output.bias, -4.0)

    def forward(
        self, states: Tensor, by_token: Tensor, breaks: Tensor, arguments: Tensor, pairs: Tensor
    ) -> Tensor:
        """The logits [P, O]. No pair's depend on which other arguments there are."""
        left, right, layout = pairs.unbind(dim=1)
        starts = by_token[:, :, START].detach().exp()
        counted = [starts.sum(dim=2, keepdim=True), breaks.unsqueeze(2), starts]
        cues = torch.cat([self.cues(states).sigmoid(), *counted], dim=2)
        so_far = cues.cumsum(dim=1)
        before = at_token(so_far, arguments, FIRST) - at_token(cues, arguments, FIRST)
        after = at_token(so_far, arguments, LAST)
        within = after - before

        ends = [at_token(states, arguments, FIRST), at_token(states, arguments, LAST)]
        in_pieces = (arguments[:, LEFT_OUT:] > 0).float()
        entities = self.entity(torch.cat([*ends, within[:, :_CUES].tanh(), in_pieces], dim=1))
        # An argument with an unknown label is in no pair.
        labels = arguments[:, LABEL].clamp(max=len(self.labels) - 1)
        entities = (entities + self.label(labels)).tanh()

        overlaps = (arguments[:, FIRST][right] <= arguments[:, LAST][left]).long()
        # Apart: what is before the right one, less what is up to the left one's end.
        sums, count = torch.cat([before, within, after]), arguments.size(0)
        stretch = functional.embedding(right + overlaps * count, sums)
        stretch = (stretch - functional.embedding(left + (2 - overlaps) * count, sums)).abs()
        alike = stretch.gather(1, _CUES + 2 + torch.stack([labels[left], labels[right]], dim=1))
        stretch = torch.cat([stretch[:, : _CUES + 2], alike], dim=1).tanh()

        earlier = functional.embedding(left, self.earlier(entities))
        later = functional.embedding(right, self.later(entities))
        hidden = earlier + later + earlier * later + self.stretch(stretch) + self.layout(layout)
        logits: Tensor = self.output(self.dropout(functional.relu(hidden)))
        return logits

    def graph(self) -> Graph:
        inputs = ("states", "log_probabilities", "breaks", "arguments", "pairs")
        samples = {
            "arguments": torch.tensor([[0, 0, 2, 0, 0], [0, 1, 1, 0, 0], [0, 3, 4, 0, 0]]),
            "pairs": torch.tensor([[0, 1, 0], [0, 2, 1], [1, 2, 1], [1, 2, 2]]),
        }
        return scoring_graph(self, inputs, Tensor.sigmoid, samples)

    def kept_rows(self, weight: str, earlier: ModelSpec) -> dict[int, int] | None:
        before = Relations.of(earlier)
        assert before
        if weight.startswith("label."):
            return moved_rows(earlier.labels, self.labels)
        is_output = weight.startswith("output.")
        return moved_rows(before.outcomes, self.task.outcomes) if is_output else None

    def loss(self, given: SpanPass, marks: Sequence[tuple[int, Mark]], targets: Targets) -> Tensor:
        # A row without marks may not have been annotated for relations.
        marked = {row for row, _ in marks}
        weights = {each: 1.0 for each in self._own_entities(given, targets) if each[0] in marked}
        relations = []
        for row, mark in marks:
            own = [
                (row, start, end - 1, self.labels.index(label), left_out)
                for (start, end, label), left_out in zip(
                    mark.spans, mark.value.left_out, strict=True
                )
            ]
            if mark.value.label is None:
                weights[own[0]] = mark.target
            else:
                relations.append((own[0], own[1], mark.value.label, mark.target))
        arguments = np.array(list(weights), dtype=np.int64).reshape(-1, 5)
        order = in_text_order(arguments)
        arguments, possible = arguments[order], possible_outcomes(self.task.kinds, self.labels)
        pairs = candidate_pairs(arguments, possible, self.task.reach)
        left, right = pairs[:, 0], pairs[:, 1]
        weight = np.array(list(weights.values()), dtype=np.float32)[order]
        counts = possible[arguments[left, LABEL], arguments[right, LABEL]]
        counts = counts * (weight[left] * weight[right])[:, None]
        wanted = self._wanted(arguments.tolist(), pairs[:, :2].tolist(), relations)
        tensors = [torch.from_numpy(each).to(given.states.device) for each in (arguments, pairs)]
        logits = self(given.states, given.token_scores, given.features["breaks"], *tensors)
        return _LOSS_WEIGHT * functional.binary_cross_entropy_with_logits(
            logits, wanted.to(logits), torch.from_numpy(counts).to(logits), reduction="sum"
        )

    def _own_entities(self, given: SpanPass, targets: Targets) -> list[_Argument]:
        """Only where the gold says whether they are entities."""
        scores = given.span_logits.detach().sigmoid()
        counted = targets.counted(given.spans, torch.zeros_like(scores))
        rows, labels = (scores * counted >= _LEAST_OWN_SCORE).nonzero(as_tuple=True)
        found = zip(given.spans[rows].tolist(), labels.tolist(), strict=True)
        return [(*span, label, 0) for span, label in found]

    def _wanted(
        self,
        arguments: list[list[int]],
        pairs: list[list[int]],
        relations: Sequence[tuple[_Argument, _Argument, str, float]],
    ) -> Tensor:
        numbers = {tuple(argument): number for number, argument in enumerate(arguments)}
        rows = {(left, right): row for row, (left, right) in enumerate(pairs)}
        columns = {outcome: column for column, outcome in enumerate(self.task.outcomes)}
        directed = {kind.label for kind in self.task.kinds if kind.is_directed}
        wanted = np.zeros((len(pairs), len(columns)), dtype=np.float32)
        for head, tail, label, target in relations:
            one, other = numbers[head], numbers[tail]
            if (row := rows.get((min(one, other), max(one, other)))) is not None:
                at = row, columns[label, other < one and label in directed]
                wanted[at] = max(wanted[at], target)
        return torch.from_numpy(wanted)

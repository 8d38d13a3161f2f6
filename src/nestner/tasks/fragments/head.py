"""Tokens propose first, middle and last pieces, and an MLP links them into entities.

Shapes are those of the span head, and `chains` says what a chain is.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from nestner.config.spec import ModelSpec
from nestner.decoding.candidates import END, START
from nestner.networks.graph import Graph, scoring_graph
from nestner.networks.head import FIRST, LAST, Targets, at_token, rows_with_targets
from nestner.networks.layers.dropout import Dropout
from nestner.networks.token_scorer import TokenScorer, span_prior
from nestner.tasks.fragments import Fragments
from nestner.tasks.fragments.chains import PIECE_FLOOR, ROLES, chain_row, plausible_chains
from nestner.tasks.head import SpanPass, TaskHead, moved_rows
from nestner.text.alignment import Mark

_GAP_WIDTHS = 16
_LEAST_HINT = -8.0
# Pieces are so rare that the encoder would otherwise hardly learn them.
_PIECE_WEIGHT = 10.0
_LINK_WEIGHT = 2.0


class FragmentHead(TaskHead):
    def __init__(self, task: Fragments, spec: ModelSpec, width: int) -> None:
        super().__init__()
        self.labels = spec.labels
        config, self.longest = spec.settings.head, spec.longest_entity
        self.token_loss_weight, units = config.token_loss_weight, config.hidden_units
        self.roles = TokenScorer(width, len(ROLES), _PIECE_WEIGHT)
        self.first, self.last = nn.Linear(2 * width, units), nn.Linear(2 * width, units)
        self.between = nn.Linear(2 * width, units, bias=False)
        self.middle = nn.Linear(width, units)
        self.gap_width = nn.Embedding(_GAP_WIDTHS, units)
        self.dropout = Dropout(spec.settings.encoder.dropout)
        self.output = nn.Linear(units, len(spec.labels))
        nn.init.normal_(self.gap_width.weight, std=0.1)

    def forward(self, states: Tensor, by_token: Tensor, roles: Tensor, chains: Tensor) -> Tensor:
        """The logits [N, Z]. `by_token` has the scores of the continuous entities' tokens."""
        first, middle, last = (_piece(chains, role) for role in ROLES)
        gap = torch.stack([first[:, 0], first[:, LAST] + 1, last[:, FIRST] - 1], dim=1)
        opening, closing = self.first(_ends(states, first)), self.last(_ends(states, last))
        gap_width = self.gap_width((gap[:, LAST] - gap[:, FIRST]).clamp(max=_GAP_WIDTHS - 1))
        between = self.between(_ends(states, gap)) + gap_width
        has_middle = (middle[:, FIRST] <= middle[:, LAST]).unsqueeze(1)
        between = between + has_middle * self.middle(at_token(states, middle, LAST))
        hidden = functional.relu(opening + closing + opening * closing + between)
        prior = span_prior(roles, first)[:, :1] + span_prior(roles, last)[:, 2:]
        prior = prior + has_middle * span_prior(roles, middle)[:, 1:2]
        # A piece is mostly shared with a continuous entity, which has the same label.
        starts = at_token(by_token[:, :, START], first, FIRST)
        hint = starts.maximum(at_token(by_token[:, :, END], last, LAST)).clamp(min=_LEAST_HINT)
        logits: Tensor = self.output(self.dropout(hidden))
        return logits + 0.5 * (prior + hint.detach())

    def token_outputs(self, states: Tensor) -> tuple[Tensor, ...]:
        return (self.roles.log_probabilities(states),)

    def graph(self) -> Graph:
        inputs = ("states", "log_probabilities", "roles", "mentions")
        sample = torch.tensor([[0, 0, 1, 1, 1, 2, 4], [0, 0, 1, 2, 3, 4, 5]] * 2)
        return scoring_graph(self, inputs, Tensor.sigmoid, {"mentions": sample})

    def kept_rows(self, weight: str, earlier: ModelSpec) -> dict[int, int] | None:
        return moved_rows(earlier.labels, self.labels) if weight.startswith("output.") else None

    def loss(self, given: SpanPass, marks: Sequence[tuple[int, Mark]], targets: Targets) -> Tensor:
        states, by_token, lengths = given.states, given.token_scores, given.features["lengths"]
        rows = [
            (*chain_row(row, mark.spans), self.labels.index(mark.spans[0].label))
            for row, mark in marks
        ]
        gold = lengths.new_tensor(rows).view(-1, 8)
        certainty = targets.certainty.new_tensor([mark.target for _, mark in marks])
        pieces = torch.cat([functional.pad(_piece(gold, n), (0, 1), value=n) for n in ROLES])
        exists = pieces[:, FIRST] <= pieces[:, LAST]
        annotated = targets.annotated_tokens.all(dim=2, keepdim=True).expand(-1, -1, len(ROLES))
        token_loss, roles = self.roles.loss(
            states, lengths, pieces[exists], certainty.repeat(len(ROLES))[exists], annotated
        )
        proposed = plausible_chains(
            roles.detach().cpu().numpy(), lengths.cpu().numpy(), self.longest, PIECE_FLOOR
        )
        chains, wanted = rows_with_targets(gold, certainty, proposed, self.output.out_features)
        outer = torch.stack([chains[:, 0], chains[:, 1], chains[:, 6] - 1], dim=1)
        link_loss = functional.binary_cross_entropy_with_logits(
            self(states, by_token, roles, chains),
            wanted,
            targets.counted(outer, wanted),
            reduction="sum",
        )
        return _LINK_WEIGHT * link_loss + self.token_loss_weight * token_loss


def _piece(chains: Tensor, role: int) -> Tensor:
    """[N, 3]: as a span. An empty piece has its last token before its first."""
    start, end = chains[:, 1 + 2 * role], chains[:, 2 + 2 * role]
    return torch.stack([chains[:, 0], start, end - 1], dim=1)


def _ends(states: Tensor, spans: Tensor) -> Tensor:
    return torch.cat([at_token(states, spans, FIRST), at_token(states, spans, LAST)], dim=1)

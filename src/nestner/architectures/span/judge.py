"""A second look at each span, in the light of the scores of the spans around and inside it.

Shapes: B windows, T tokens, Z labels and N spans.
"""

import torch
from torch import Tensor, nn

from nestner.networks.head import FIRST, LAST, at_token

_VIEWS = 9
_UNITS = 64
# The weights that all labels share have the most to learn from, so they may move sooner.
_SHARED_GAIN = 3.0


def surroundings(scores: Tensor, spans: Tensor, by_token: Tensor) -> Tensor:
    """[N, Z, 9]: for each label, a span's own score, and sums of the other spans' scores.

    They are those with its first token, and with its last; the same, weighted by how much longer
    they are; those that run into it from the left, and out of it to the right; and those that start
    and that end within it. Sums by token keep the work linear. `by_token` is any [B, T, Z].
    """
    size = (spans[:, LAST] - spans[:, FIRST] + 1).float().log().unsqueeze(1)
    weighted, labels = torch.cat([scores, scores * size], dim=1), scores.size(1)
    nothing = torch.zeros_like(torch.cat([by_token, by_token], dim=2))

    def summed_at(column: int) -> Tensor:
        places = (spans[:, 0] * nothing.size(1) + spans[:, column]).unsqueeze(1)
        sums = nothing.flatten(0, 1).scatter_add(0, places.expand_as(weighted), weighted)
        return sums.view_as(nothing)

    starting, ending = summed_at(FIRST), summed_at(LAST)
    so_far = [each[:, :, :labels].cumsum(dim=1) for each in (starting, ending)]
    together = torch.cat([starting, ending, *so_far], dim=2)
    first, last = (
        at_token(together, spans, column).view(-1, 6, labels).unbind(dim=1)
        for column in (FIRST, LAST)
    )
    starts, start_sizes, ends_at_first, _, started_by_first, ended_by_first = first
    _, _, ends, end_sizes, started_by_last, ended_by_last = last
    ended_before = ended_by_first - ends_at_first
    views = [
        scores,
        starts - scores,
        ends - scores,
        start_sizes - starts * size,
        end_sizes - ends * size,
        started_by_first - starts - ended_before,
        started_by_last - ended_by_last,
        started_by_last - started_by_first,
        ended_by_last - ends - ended_before,
    ]
    return torch.stack(views, dim=2)


class Judge(nn.Module):
    """It sees only scores, and teaches the layers below it nothing. It starts with no say."""

    def __init__(self, labels: int) -> None:
        super().__init__()
        # Not a linear layer, so that each label has rows of its own, which can move with it.
        bound = (_VIEWS * labels) ** -0.5
        self.hidden = nn.Parameter(torch.empty(_VIEWS * labels, _UNITS).uniform_(-bound, bound))
        self.hidden_bias = nn.Parameter(torch.empty(_UNITS).uniform_(-bound, bound))
        self.change = nn.Linear(_UNITS, labels)
        # A weight for each view of a span's own label, whichever that is.
        self.shared = nn.Parameter(torch.zeros(_VIEWS))
        self.shared_bias = nn.Parameter(torch.zeros(1))
        nn.init.zeros_(self.change.weight)
        nn.init.zeros_(self.change.bias)

    def forward(self, logits: Tensor, spans: Tensor, by_token: Tensor) -> Tensor:
        """From the logits [N, Z] of all a window's candidates to better ones."""
        logits = logits.detach()
        views = (2 * surroundings(logits.sigmoid(), spans, by_token)).tanh()
        shared = (views * self.shared).sum(dim=2) + self.shared_bias
        change: Tensor = self.change((views.flatten(1) @ self.hidden + self.hidden_bias).relu())
        return logits + change + _SHARED_GAIN * shared

    @staticmethod
    def kept_rows(weight: str, labels: dict[int, int]) -> dict[int, int] | None:
        """As `Head.kept_rows`, given each label's number in the earlier model."""
        if weight == "hidden":
            return {
                _VIEWS * now + view: _VIEWS * then + view
                for now, then in labels.items()
                for view in range(_VIEWS)
            }
        return labels if weight.startswith("change.") else None

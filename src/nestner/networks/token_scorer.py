"""What each token says of itself: that an entity starts, ends or lies there.

Shapes: B windows, T tokens, Z labels and N spans.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from nestner.decoding.candidates import END, INSIDE, INSIDE_WEIGHT, START
from nestner.networks.head import FIRST, LAST, allowing_for_misses, at_token, sum_over, token_mask


def span_prior(log_probabilities: Tensor, spans: Tensor) -> Tensor:
    """[N, Z]: what the tokens' own scores [B, T, 3, Z] say about each span."""
    return (
        at_token(log_probabilities[:, :, START], spans, FIRST)
        + at_token(log_probabilities[:, :, END], spans, LAST)
        + INSIDE_WEIGHT * sum_over(log_probabilities[:, :, INSIDE], spans)
    )


def token_targets(gold: Tensor, certainty: Tensor, like: Tensor) -> Tensor:
    """[B, T, 3, Z]: how surely a token starts, ends or is inside an entity with that label."""
    window, first, last, label = gold.unbind(dim=1)
    counts = torch.zeros_like(like)
    starts, ends = counts[:, :, START], counts[:, :, END]
    starts.index_put_((window, first, label), certainty, accumulate=True)
    ends.index_put_((window, last, label), certainty, accumulate=True)
    counts[:, :, INSIDE] = (starts - ends).cumsum(dim=1) + ends
    return counts.clamp(0, 1)


class TokenScorer(nn.Linear):
    def __init__(self, width: int, labels: int, positive_weight: float = 1.0) -> None:
        super().__init__(width, 3 * labels)
        self.positive_weight = positive_weight
        # Few tokens are in any entity; starting there also keeps the first steps cheap.
        nn.init.constant_(self.bias, -3.0)

    def logits(self, states: Tensor) -> Tensor:
        """[B, T, 3, Z]."""
        logits: Tensor = self(states)
        return logits.view(states.size(0), states.size(1), 3, self.out_features // 3)

    def log_probabilities(self, states: Tensor) -> Tensor:
        # Exported as it is, logsigmoid becomes log(sigmoid(x)), which underflows to -inf.
        return -functional.softplus(-self.logits(states))

    def loss(
        self,
        states: Tensor,
        lengths: Tensor,
        gold: Tensor,
        certainty: Tensor,
        annotated: Tensor,
        missed: Tensor | None = None,
    ) -> tuple[Tensor, Tensor]:
        """And the log probabilities."""
        logits, is_token = self.logits(states), token_mask(states, lengths)
        wanted = token_targets(gold, certainty, logits)
        counts = (annotated.unsqueeze(2) | (wanted > 0)) * (1 + (self.positive_weight - 1) * wanted)
        if missed is not None:
            wanted = allowing_for_misses(wanted, logits, missed.view(-1, 1, 1, 1))
        loss = functional.binary_cross_entropy_with_logits(
            logits[is_token], wanted[is_token], counts[is_token], reduction="sum"
        )
        return loss, functional.logsigmoid(logits)

"""The `span` head: per-label token tagging proposes spans, and a small MLP judges them.

Shapes: B windows, T tokens, Z labels, N spans, G gold entities. A span is (window, first
token, last token), and a gold entity is a span and a label.
"""

from collections.abc import Callable

from torch import Tensor, nn
from torch.nn import functional

from nestner.architectures.span.attribute_head import AttributeHead
from nestner.architectures.span.candidates import END, INSIDE, START, plausible_spans
from nestner.architectures.span.decoder import PRIOR_FLOOR
from nestner.architectures.span.fragment_head import FragmentHead
from nestner.architectures.span.token_head import TokenScorer, span_prior
from nestner.config.spec import ModelSpec
from nestner.networks.embeddings.embedding import Tensors
from nestner.networks.graph import Graph
from nestner.networks.head import (
    FIRST,
    LAST,
    Head,
    Targets,
    at_token,
    mean_over,
    rows_with_targets,
)

_WIDTHS = 24
# Training also sees spans a little less plausible than any that prediction will score.
_TRAINING_FLOOR = PRIOR_FLOOR - 1


def label_rows(label: int, labels: int) -> dict[str, list[int]]:
    """The rows that belong to one label, in each layer that has such rows."""
    return {"tokens": [role * labels + label for role in (START, END, INSIDE)], "output": [label]}


class SpanHead(Head):
    def __init__(self, spec: ModelSpec, width: int) -> None:
        super().__init__()
        config, labels = spec.settings.head, len(spec.labels)
        self.token_loss_weight = config.token_loss_weight
        self.labels = labels
        self.longest = spec.longest_entity
        self.tokens = TokenScorer(width, labels)
        self.start = nn.Linear(width, config.hidden_units)
        self.end = nn.Linear(width, config.hidden_units)
        self.mean = nn.Linear(width, config.hidden_units, bias=False)
        self.width = nn.Embedding(_WIDTHS, config.hidden_units)
        self.output = nn.Linear(config.hidden_units, labels)
        nn.init.normal_(self.width.weight, std=0.1)
        self.fragments = FragmentHead(spec, width) if spec.fragments else None
        self.attributes = AttributeHead(spec, width) if spec.attributes else None
        self.first_outputs = ("states", "log_probabilities", *["roles"] * spec.fragments)

    def forward(self, states: Tensor, log_probabilities: Tensor, spans: Tensor) -> Tensor:
        """The logits [N, Z] of the spans."""
        extent = spans[:, 2] - spans[:, 1]
        start, end = (
            self.start(at_token(states, spans, FIRST)),
            self.end(at_token(states, spans, LAST)),
        )
        mean = self.mean(mean_over(states, spans))
        # The product lets a start choose between ends, as same-label nesting needs.
        hidden = start + end + start * end + mean + self.width(extent.clamp(max=_WIDTHS - 1))
        logits: Tensor = self.output(functional.relu(hidden))
        return logits + span_prior(log_probabilities, spans)

    def predict(self, states: Tensor, features: Tensors) -> tuple[Tensor, ...]:
        scorers = [self.tokens, *([self.fragments.roles] if self.fragments else [])]
        return states, *(scorer.log_probabilities(states) for scorer in scorers)

    def later_graphs(self) -> list[Graph]:
        heads = (
            (self.fragments, (*self.first_outputs, "mentions"), Tensor.sigmoid),
            (self.attributes, ("states", "cues", "spans", "span_labels"), Tensor.exp),
            (self, ("states", "log_probabilities", "spans"), Tensor.sigmoid),
        )
        return [_graph(head, inputs, to_scores) for head, inputs, to_scores in heads if head]

    def loss(self, states: Tensor, features: Tensors, targets: Targets) -> Tensor:
        """The gold spans are scored, and the plausible ones."""
        lengths = features["lengths"]
        gold, certainty = targets.gold, targets.certainty
        token_loss, by_token = self.tokens.loss(
            states, lengths, gold, certainty, targets.annotated_tokens
        )
        proposed = plausible_spans(
            by_token.detach().cpu().numpy(), lengths.cpu().numpy(), self.longest, _TRAINING_FLOOR
        )
        spans, wanted = rows_with_targets(gold, certainty, proposed, self.labels)
        loss = functional.binary_cross_entropy_with_logits(
            self(states, by_token, spans), wanted, targets.counted(spans, wanted), reduction="sum"
        )
        loss = loss + self.token_loss_weight * token_loss
        if self.fragments:
            loss = loss + self.fragments.loss(states, by_token, lengths, targets)
        if self.attributes:
            loss = loss + self.attributes.loss(states, features["cues"], targets)
        return loss


def _graph(
    head: nn.Module, inputs: tuple[str, ...], to_scores: Callable[[Tensor], Tensor]
) -> Graph:
    return Graph(head, lambda given: (to_scores(head(*given.values())),), inputs, ("scores",))

"""The `span` head: per-label token tagging proposes spans, and a small MLP judges them.

Shapes: B windows, T tokens, Z labels, N spans, G gold entities. A span is (window, first
token, last token), and a gold entity is a span and a label.
"""

from pkgutil import resolve_name

from torch import Tensor, nn
from torch.nn import functional

from nestner.architectures.span.decoder import PRIOR_FLOOR
from nestner.architectures.span.judge import Judge
from nestner.config.spec import ModelSpec
from nestner.decoding.candidates import END, INSIDE, START, plausible_spans
from nestner.networks.embeddings.embedding import Tensors
from nestner.networks.graph import Graph, scoring_graph
from nestner.networks.head import (
    FIRST,
    LAST,
    Head,
    Targets,
    allowing_for_misses,
    at_token,
    mean_over,
    rows_with_targets,
)
from nestner.networks.token_scorer import TokenScorer, span_prior
from nestner.tasks.head import SpanPass, TaskHead, moved_rows
from nestner.tasks.registry import tasks_of
from nestner.tasks.task import first_outputs

_WIDTHS = 24
# Training also sees spans a little less plausible than any that prediction will score.
_TRAINING_FLOOR = PRIOR_FLOOR - 1
_JUDGE_LOSS_WEIGHT = 0.3


class SpanHead(Head):
    def __init__(self, spec: ModelSpec, width: int) -> None:
        super().__init__()
        config, labels = spec.settings.head, len(spec.labels)
        self.token_loss_weight = config.token_loss_weight
        self.labels = spec.labels
        self.longest = spec.longest_entity
        self.tokens = TokenScorer(width, labels)
        self.start = nn.Linear(width, config.hidden_units)
        self.end = nn.Linear(width, config.hidden_units)
        self.mean = nn.Linear(width, config.hidden_units, bias=False)
        self.width = nn.Embedding(_WIDTHS, config.hidden_units)
        self.output = nn.Linear(config.hidden_units, labels)
        nn.init.normal_(self.width.weight, std=0.1)
        self.first_outputs = first_outputs(tasks := tasks_of(spec))
        self.tasks: dict[str, TaskHead] = {}
        for task in tasks:
            self.tasks[task.name] = resolve_name(task.head)(task, spec, width)
            self.add_module(task.name, self.tasks[task.name])
        self.judge = Judge(labels) if config.judge else None

    def forward(self, states: Tensor, log_probabilities: Tensor, spans: Tensor) -> Tensor:
        """The logits [N, Z] of the spans, which are all the candidates of their windows."""
        logits = self._scored_alone(states, log_probabilities, spans)
        return self.judge(logits, spans, log_probabilities[:, :, START]) if self.judge else logits

    def _scored_alone(self, states: Tensor, log_probabilities: Tensor, spans: Tensor) -> Tensor:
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
        of_tasks = [output for task in self.tasks.values() for output in task.token_outputs(states)]
        return states, self.tokens.log_probabilities(states), *of_tasks

    def later_graphs(self) -> list[Graph]:
        own = scoring_graph(self, ("states", "log_probabilities", "spans"), Tensor.sigmoid)
        return [*(task.graph() for task in self.tasks.values()), own]

    def kept_rows(self, weight: str, earlier: ModelSpec, spec: ModelSpec) -> dict[int, int] | None:
        layer, _, rest = weight.partition(".")
        if layer in self.tasks:
            return self.tasks[layer].kept_rows(rest, earlier) if layer in earlier.tasks else {}
        rows = moved_rows(earlier.labels, self.labels)
        if layer == "judge":
            return Judge.kept_rows(rest, rows) if earlier.settings.head.judge else {}
        if layer == "tokens":
            return {
                role * len(self.labels) + now: role * len(earlier.labels) + then
                for role in (START, END, INSIDE)
                for now, then in rows.items()
            }
        return rows if layer == "output" else None

    def loss(self, states: Tensor, features: Tensors, targets: Targets) -> Tensor:
        """The gold spans are scored, and the plausible ones."""
        lengths = features["lengths"]
        gold, certainty = targets.gold, targets.certainty
        token_loss, by_token = self.tokens.loss(
            states, lengths, gold, certainty, targets.annotated_tokens, targets.missed
        )
        proposed = plausible_spans(
            by_token.detach().cpu().numpy(), lengths.cpu().numpy(), self.longest, _TRAINING_FLOOR
        )
        spans, wanted = rows_with_targets(gold, certainty, proposed, len(self.labels))
        logits = self._scored_alone(states, by_token, spans)
        counted = targets.counted(spans, wanted)
        if targets.missed is not None:
            wanted = allowing_for_misses(wanted, logits, targets.missed[spans[:, :1]])
        loss = functional.binary_cross_entropy_with_logits(logits, wanted, counted, reduction="sum")
        loss = loss + self.token_loss_weight * token_loss
        if self.judge:
            judged = self.judge(logits, spans, by_token[:, :, START])
            loss = loss + _JUDGE_LOSS_WEIGHT * functional.binary_cross_entropy_with_logits(
                judged, wanted, counted, reduction="sum"
            )
        given = SpanPass(features, states, by_token, spans, logits)
        for name, task in self.tasks.items():
            loss = loss + task.loss(given, targets.marks[name], targets)
        return loss

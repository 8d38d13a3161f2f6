"""Boundary Regression's head: each box gets a class, and offsets that move it onto an entity.

Shapes: N boxes, G gold entities, Z labels. Class 0 is the background. Equations are those of
Chen et al. (2022).
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from nestner.architectures.boxes.decoder import LARGEST_LENGTH_OFFSET
from nestner.architectures.boxes.matching import UNMATCHED, match, training_boxes
from nestner.config.spec import ModelSpec
from nestner.networks.embeddings.embedding import Tensors
from nestner.networks.head import FIRST, LAST, Head, Targets, at_token, span_keys, token_mask

_WIDTHS = 24


def offset_targets(boxes: Tensor, gold: Tensor, *, by_gold: bool = False) -> Tensor:
    """[N, 2]: the position and length offsets that take each box to its gold."""
    length, gold_length = (each[:, LAST] + 1 - each[:, FIRST] for each in (boxes, gold))
    shift = gold[:, FIRST] - boxes[:, FIRST]
    unit = gold_length if by_gold else length
    return torch.stack([shift / unit, (gold_length / length).log()], dim=1)


def in_box_lengths(offsets: Tensor, *, by_gold: bool) -> Tensor:
    """The offsets as the decoder takes them. The predicted length stands in for the gold's."""
    if not by_gold:
        return offsets
    return torch.stack([offsets[:, 0] * _growth(offsets), offsets[:, 1]], dim=1)


def _growth(offsets: Tensor) -> Tensor:
    return offsets[:, 1].clamp(-LARGEST_LENGTH_OFFSET, LARGEST_LENGTH_OFFSET).exp()


def landed(boxes: Tensor, offsets: Tensor, lengths: Tensor) -> Tensor:
    """[N, 3]: each box after it is moved and rounded, as the decoder does it, inside its window."""
    length, last_token = boxes[:, LAST] + 1 - boxes[:, FIRST], lengths[boxes[:, 0]] - 1
    start = boxes[:, FIRST] + length * offsets[:, 0]
    end = start + length * _growth(offsets)
    first = start.round().long().clamp(min=0).minimum(last_token)
    last = (end.round().long() - 1).minimum(last_token).maximum(first)
    return torch.stack([boxes[:, 0], first, last], dim=1)


def location_loss(offsets: Tensor, targets: Tensor, owners: Tensor) -> Tensor:
    """Equation 5: smooth L1, averaged over the boxes of each gold. `owners` [N] has the golds."""
    errors = functional.smooth_l1_loss(offsets, targets, reduction="none").sum(dim=1)
    return (errors / owners.bincount()[owners]).sum()


def confidence_loss(logits: Tensor, classes: Tensor) -> Tensor:
    """Equation 6."""
    return functional.cross_entropy(logits, classes, reduction="sum")


class BoxHead(Head):
    first_inputs = ("boxes",)
    first_outputs = ("probabilities", "offsets")

    def __init__(self, spec: ModelSpec, width: int) -> None:
        super().__init__()
        self.config = spec.settings.boxes
        units = spec.settings.head.hidden_units
        # Projecting tokens, not boxes, makes the cost of a box a few additions.
        self.roles = nn.Linear(width, 5 * units)
        self.width = nn.Embedding(_WIDTHS, units)
        self.classes = nn.Linear(units, 1 + len(spec.labels))
        self.offsets = nn.Linear(units, 2)
        nn.init.normal_(self.width.weight, std=0.1)
        nn.init.zeros_(self.offsets.weight)
        nn.init.zeros_(self.offsets.bias)

    def feature_map(self, states: Tensor, lengths: Tensor) -> list[Tensor]:
        """Four times [B, T, H]: a token as a box's start, with the token before it; as its end,
        with the token after it; and the sums before it and up to it."""
        roles = self.roles(states) * token_mask(states, lengths).unsqueeze(2)
        first, before, last, after, inside = roles.split(self.width.embedding_dim, dim=2)
        edge = torch.zeros_like(first[:, :1])
        so_far = inside.cumsum(dim=1)
        return [
            first + torch.cat([edge, before[:, :-1]], dim=1),
            last + torch.cat([after[:, 1:], edge], dim=1),
            so_far - inside,
            so_far,
        ]

    def forward(self, feature_map: list[Tensor], boxes: Tensor) -> tuple[Tensor, Tensor]:
        """The class logits [N, 1 + Z] and the offsets [N, 2]."""
        start, end, sum_before, sum_to = (
            at_token(values, boxes, column)
            for values, column in zip(feature_map, (FIRST, LAST, FIRST, LAST), strict=True)
        )
        extent = boxes[:, LAST] - boxes[:, FIRST]
        mean = (sum_to - sum_before) / (extent + 1).unsqueeze(1)
        width = self.width(extent.clamp(max=_WIDTHS - 1))
        hidden = functional.relu(start + end + start * end + mean + width)
        # Without regression the offsets are never trained, and stay at zero.
        return self.classes(hidden), self.offsets(hidden) / self.config.offset_scale

    def predict(self, states: Tensor, features: Tensors) -> tuple[Tensor, ...]:
        lengths, boxes = features["lengths"], features["boxes"]
        feature_map = self.feature_map(states, lengths)
        logits, offsets = self(feature_map, boxes)
        offsets = in_box_lengths(offsets, by_gold=self.config.shift_by_gold)
        if self.config.rescore:
            logits = self(feature_map, landed(boxes, offsets, lengths))[0]
        return logits.softmax(dim=1), offsets

    def loss(self, states: Tensor, features: Tensors, targets: Targets) -> Tensor:
        """Equation 7."""
        lengths = features["lengths"]
        golds = targets.gold.cpu().numpy()
        proposed, is_added = training_boxes(lengths.cpu().numpy(), golds, self.config)
        boxes = torch.from_numpy(proposed).to(states.device)
        owners = torch.from_numpy(match(proposed, is_added, golds, self.config)).to(states.device)
        is_positive = owners != UNMATCHED
        positives, owners = boxes[is_positive], owners[is_positive]
        feature_map = self.feature_map(states, lengths)
        entities, others = positives, boxes[~is_positive]
        labels = targets.gold[owners, 3]
        if self.config.rescore:
            entities, labels = targets.gold[:, :3], targets.gold[:, 3]
            others = self._misses(feature_map, boxes, lengths, entities)
        count = self.config.negatives * len(entities) + len(lengths)
        negatives = self._hardest(feature_map, others, count)
        logits, offsets = self(feature_map, torch.cat([entities, negatives]))
        classes = torch.cat([1 + labels, lengths.new_zeros(len(negatives))])
        loss = self.config.alpha * confidence_loss(logits, classes)
        if self.config.regression:
            scale = self.config.offset_scale
            offsets = self(feature_map, positives)[1] if self.config.rescore else offsets
            wanted = offset_targets(
                positives, targets.gold[owners], by_gold=self.config.shift_by_gold
            )
            loss = loss + location_loss(scale * offsets[: len(positives)], scale * wanted, owners)
        return loss

    @torch.no_grad()
    def _misses(
        self, feature_map: list[Tensor], boxes: Tensor, lengths: Tensor, entities: Tensor
    ) -> Tensor:
        """The distinct places where boxes land, apart from the entities."""
        offsets = in_box_lengths(self(feature_map, boxes)[1], by_gold=self.config.shift_by_gold)
        places = landed(boxes, offsets, lengths)
        keys, order = span_keys(places).sort()
        is_new = keys.diff(prepend=keys[:1] - 1) > 0
        return places[order[is_new & ~torch.isin(keys, span_keys(entities))]]

    @torch.no_grad()
    def _hardest(self, feature_map: list[Tensor], boxes: Tensor, count: int) -> Tensor:
        background = self(feature_map, boxes)[0].log_softmax(dim=1)[:, 0]
        return boxes[background.topk(min(count, len(boxes)), largest=False).indices]

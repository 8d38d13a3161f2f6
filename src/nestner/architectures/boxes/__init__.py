"""Boundary Regression (Chen et al. 2022)."""

from msgspec.structs import replace

from nestner.architectures.boxes.decoder import decode
from nestner.architectures.declaration import Architecture
from nestner.architectures.limits import SECOND_LABEL, Losses, Spans
from nestner.config.settings import BoxesConfig, Config, HeadConfig
from nestner.text.alignment import TokenSpan
from nestner.text.flat_layers import longest_first

_BOXES = HeadConfig(architecture="boxes")
# A box that is classified where it lands leaves NMS few near misses, and many true nestings.
_RESCORED = BoxesConfig(rescore=True, nms_lambda=0.9)
_INTERVALS = (1, 3, 5, 7, 11, 15, 20)


def _unproposed_or_suppressed(spans: Spans, settings: Config) -> Losses:
    config = settings.boxes
    losses: Losses = {}
    kept_at: dict[int, list[TokenSpan]] = {}
    for span in longest_first(spans):
        tokens = range(span.start, span.end)
        rivals = {rival for token in tokens for rival in kept_at.get(token, ())}
        if not _is_proposed(len(tokens), config):
            losses[span] = "have a length that no proposal matches"
        elif any(rival[:2] == span[:2] for rival in rivals):
            losses[span] = SECOND_LABEL
        elif any(_suppresses(rival, span, config) for rival in rivals):
            losses[span] = "overlap another so much that NMS deletes them"
        else:
            for token in tokens:
                kept_at.setdefault(token, []).append(span)
    return losses


def _is_proposed(length: int, config: BoxesConfig) -> bool:
    if not config.regression:
        return length in config.lengths
    overlaps = (min(length, box) / max(length, box) for box in config.lengths)
    return config.match_every_gold or max(overlaps) >= config.gamma


def _suppresses(rival: TokenSpan, span: TokenSpan, config: BoxesConfig) -> bool:
    if config.nms == "soft" or (config.nms == "per-class" and rival.label != span.label):
        return False
    shared = min(rival.end, span.end) - max(rival.start, span.start)
    return shared / (max(rival.end, span.end) - min(rival.start, span.start)) > config.nms_lambda


ARCHITECTURE = Architecture(
    name="boxes",
    head=f"{__name__}.head:BoxHead",
    presets={
        "br": Config(head=_BOXES, boxes=_RESCORED),
        "br-interval": Config(
            head=_BOXES, boxes=replace(_RESCORED, lengths=_INTERVALS, add_gold=True, gamma=0.6)
        ),
        "bbc": Config(head=_BOXES, boxes=BoxesConfig(regression=False, gamma=1.0)),
    },
    decode=decode,
    graphs=lambda spec: ("boxes",),
    limits=[_unproposed_or_suppressed],
    learns_all_gold=True,
    has_boxes=True,
    own_settings=("boxes.",),
)

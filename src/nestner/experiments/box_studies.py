"""Looking inside a Boundary Regression model: its boxes, and what suppression does to them."""

from collections.abc import Sequence
from dataclasses import replace as with_fields
from typing import NamedTuple

from msgspec.structs import replace

from nestner.architectures.boxes.decoder import detect
from nestner.architectures.registry import architecture_of
from nestner.config.settings import BoxesConfig, Config
from nestner.decoding.scores import calibrated
from nestner.document import Document
from nestner.errors import NestnerError
from nestner.evaluation.metrics import score_metric
from nestner.evaluation.score import Score
from nestner.inference.model import Model
from nestner.inference.pipeline import annotate
from nestner.text.windows import Window


class Box(NamedTuple):
    """Positions count tokens, and are not rounded."""

    start: float
    end: float
    label: str
    score: float


def require_boxes(config: Config) -> None:
    if not architecture_of(config).has_boxes:
        raise NestnerError("this analysis needs a model of the preset br, br-interval or bbc.")


def boxes_in(window: Window, model: Model) -> list[Box]:
    """Every proposal, moved, before any threshold or suppression."""
    found = detect(model.run, model.featurize([window]), model.spec)
    labels = [model.spec.labels[number] for number in found.label]
    scores = [calibrated(score, model.spec.calibration) for score in found.score.tolist()]
    return list(map(Box, found.start.tolist(), found.end.tolist(), labels, scores))


def score_with(boxes: BoxesConfig, model: Model, gold: Sequence[Document], threads: int) -> Score:
    """The model's score when it decodes with other settings."""
    spec = replace(model.spec, settings=replace(model.spec.settings, boxes=boxes))
    predicted = annotate(gold, with_fields(model, spec=spec), spec.threshold, threads)
    return score_metric("overall", gold, list(predicted))

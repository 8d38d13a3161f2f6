"""A copy of a model for deployment: only what prediction reads, in int8 if that proves harmless."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from nestner.config.spec import ModelSpec
from nestner.document import Document
from nestner.errors import NestnerError
from nestner.evaluation.api import evaluate
from nestner.evaluation.report import Report
from nestner.export.calibration import judging_own_labels, predictions
from nestner.export.card import model_card, origin_in
from nestner.features.hashed import forget_hashes
from nestner.inference.model import exported_model
from nestner.log import log
from nestner.storage.destination import Destination
from nestner.storage.folder import CARD_FILE, graph_file, graph_names, read_model


class Measured(NamedTuple):
    report: Report
    words_per_second: float
    megabytes: float

    @property
    def points(self) -> float:
        return 100 * (self.report.overall.f1 or 0.0)


def write_copy(folder: Path, destination: Destination) -> None:
    destination.save(*read_model(folder), _card_in(folder))


def write_int8(
    folder: Path, dev: Sequence[Document], tolerance: float, destination: Destination, threads: int
) -> tuple[Measured, Measured]:
    """The model before and after. Nothing is written if it loses over `tolerance` points of F1."""
    from nestner.export.quantization import quantized

    spec, files = read_model(folder)
    if all(each.int8 for each in spec.single_models()):
        raise NestnerError("this model is in int8 already.", folder)
    dev = judging_own_labels(dev, spec)
    small_spec = _marked(spec)
    small = files | {name: quantized(files[name]) for name in _graphs_in_floats(spec)}
    log.info("Scoring the model on dev, as it is and in int8.")
    before = _measured(spec, files, dev, threads)
    if not before.points:
        raise NestnerError("the model gets nothing right on this dev data, so it shows no loss.")
    after = _measured(small_spec, small, dev, threads)
    change = f"dev F1 from {before.points:.2f} to {after.points:.2f}"
    if before.points - after.points > tolerance:
        raise NestnerError(
            f"int8 takes {change}, which is more than the tolerance of {tolerance} points, so "
            "nothing was written. Use the model as it is, or raise --tolerance."
        )
    card = _card_in(folder)
    if spec.settings.training.refit and (origin := origin_in(card)):
        # It may have learned this dev data, so the card keeps the scores of its first run.
        card = card.replace(origin, f"{origin} This is its int8 export.")
    else:
        origin = f"{origin_in(card)} This is its int8 export, which took {change}.".strip()
        card = model_card(small_spec, after.report, origin)
    destination.save(small_spec, small, card)
    return before, after


def _card_in(folder: Path) -> str:
    card = folder / CARD_FILE
    return card.read_text("utf-8", errors="replace") if card.exists() else ""


def _graphs_in_floats(spec: ModelSpec) -> list[str]:
    if spec.members:
        return [
            start + name for start, own in spec.member_parts() for name in _graphs_in_floats(own)
        ]
    return [] if spec.int8 else list(map(graph_file, graph_names(spec)))


def _marked(spec: ModelSpec) -> ModelSpec:
    return replace(spec, int8=True, members=tuple(map(_marked, spec.members)))


def _measured(
    spec: ModelSpec, files: dict[str, bytes], dev: Sequence[Document], threads: int
) -> Measured:
    model = exported_model(spec, files)
    # The words' hashes are cached for all models, which would favour the second.
    forget_hashes()
    started = time.perf_counter()
    predicted = predictions(dev, model, spec.threshold, threads)
    speed = sum(len(each.text.split()) for each in dev) / (time.perf_counter() - started)
    return Measured(evaluate(dev, predicted), speed, sum(map(len, files.values())) / 1e6)

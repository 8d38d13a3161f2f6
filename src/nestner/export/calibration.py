"""Choosing the threshold on dev data, and fitting the curve that makes scores probabilities."""

from collections.abc import Iterable, Sequence
from dataclasses import replace as with_fields
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from nestner.architectures.registry import architecture_of
from nestner.config.settings import Config
from nestner.config.spec import Curve, ModelSpec
from nestner.decoding.scores import calibrated, fit_curve, logit
from nestner.document import Document
from nestner.errors import NestnerError
from nestner.evaluation.entity_table import labels_of
from nestner.evaluation.metrics import score_metric
from nestner.evaluation.partial_gold import annotated_for, judged
from nestner.inference.finder import Finder
from nestner.inference.pipeline import annotate
from nestner.log import log
from nestner.steps.repeats import Repeats
from nestner.tasks.registry import stored_tasks, tasks_of
from nestner.tasks.task import Task

# Nearest to one half first, which is how ties are settled.
THRESHOLDS = sorted((step / 20 for step in range(3, 20)), key=lambda value: abs(value - 0.5))
_LOWEST_SEEN = 0.01
# Lower scores are so many that the curve would fit them, not those that users see.
_LOWEST_FITTED = 0.1
# One value is tried, because the best of many would mostly be chance.
_REPEAT_WEIGHT = 0.6
_LEAST_GAIN = 0.002


class Operating(NamedTuple):
    """A threshold, with the F1 and the predictions that it gives on dev."""

    threshold: float
    f1: float
    predicted: list[Document]


class Calibration(NamedTuple):
    """`spec` has what dev chose. `plain_f1` is the best F1 of the network's own scores."""

    spec: ModelSpec
    predicted: list[Document]
    plain_f1: float


def best_threshold(dev: Sequence[Document], model: Finder) -> Operating:
    """By the metric that the settings select by."""
    thresholds = _thresholds(model.spec.settings)
    generous = predictions(dev, model, min(thresholds), threads=1)
    return _best(dev, generous, thresholds, model.spec)


def calibrate(
    dev: Sequence[Document], model: Finder, threads: int, curve: Curve | None = None
) -> Calibration:
    """`model` has no curve yet. One is fitted, unless it is given."""
    config = model.spec.settings
    thresholds = _thresholds(config)
    floor = _LOWEST_SEEN if config.head.threshold is None else 0.0
    generous = predictions(dev, model, floor, threads)
    curve = curve or _fit_to(dev, generous)
    rescored = [
        document.with_entities(
            with_fields(entity, score=calibrated(entity.score or 0, curve))
            for entity in document.entities
        )
        for document in generous
    ]
    # A lower threshold would let through spans that were not seen here.
    usable = [each for each in thresholds if not floor or each > calibrated(floor, curve)]
    usable = usable or [max(thresholds)]
    weight = config.head.repeat_weight
    if weight is None:
        weight = _repeat_weight(dev, rescored, usable, model.spec)
    rescored = _pooled(rescored, weight)
    best = _best(dev, rescored, usable, model.spec)
    if _takes_half_the_f1(model.spec):
        steady = min(usable, key=lambda each: abs(each - best.f1 / 2))
        best = _best(dev, rescored, [steady], model.spec)
    tasks = [task.calibrated(dev, best.predicted) for task in tasks_of(model.spec)]
    steps = model.spec.steps | ({Repeats.name: {"weight": weight}} if weight else {})
    spec = replace(
        model.spec,
        threshold=best.threshold,
        calibration=curve,
        tasks=stored_tasks(tasks),
        steps=steps,
    )
    plain_f1 = _best(dev, generous, thresholds, model.spec).f1
    return Calibration(spec, rescored_by(tasks, best.predicted), plain_f1)


def rescored_by(tasks: Sequence[Task], documents: Iterable[Document]) -> list[Document]:
    """What a model with these calibrated tasks gives, from what it gave before."""
    for task in tasks:
        documents = map(task.rescored, documents)
    return list(documents)


def predictions(
    dev: Sequence[Document], model: Finder, lowest: float, threads: int
) -> list[Document]:
    texts = [Document(each.text, id=each.id, tokens=each.tokens) for each in dev]
    return list(map(judged, dev, annotate(texts, model, lowest, threads)))


def judging_own_labels(dev: Sequence[Document], spec: ModelSpec) -> list[Document]:
    """Dev cannot judge the model's labels that it lacks."""
    lacking = set(spec.labels) - labels_of(dev)
    if len(lacking) == len(spec.labels):
        raise NestnerError(f"the dev data has none of the labels {', '.join(spec.labels)}.")
    if lacking:
        log.warning("The dev data lacks %s, which is not scored.", ", ".join(sorted(lacking)))
    return annotated_for(labels_of(dev), dev)


def _takes_half_the_f1(spec: ModelSpec) -> bool:
    """That is the best threshold for calibrated scores. Dev's own best is largely chance, because
    the curve is flat there. But the rule holds only for the plain F1 of spans scored apart."""
    config = spec.settings
    if config.head.threshold is not None:
        return False
    is_plain_f1 = config.training.select_by == "overall" and not spec.tasks
    return config.training.trust_dev is False or (
        is_plain_f1 and architecture_of(config).scores_spans_apart
    )


def _repeat_weight(
    dev: Sequence[Document], scored: list[Document], thresholds: list[float], spec: ModelSpec
) -> float:
    """The papers' models decode as in their papers, and a tiny dev set cannot tell."""
    if (
        not architecture_of(spec.settings).scores_spans_apart
        or spec.settings.training.trust_dev is False
    ):
        return 0.0
    plain, with_repeats = (
        _best(dev, each, thresholds, spec).f1 for each in (scored, _pooled(scored, _REPEAT_WEIGHT))
    )
    return _REPEAT_WEIGHT if with_repeats - plain >= _LEAST_GAIN else 0.0


def _pooled(documents: list[Document], weight: float) -> list[Document]:
    return list(map(Repeats(weight), documents)) if weight else documents


def _fit_to(dev: Sequence[Document], generous: Sequence[Document]) -> Curve:
    logits, is_right = [], []
    for truth, document in zip(dev, generous, strict=True):
        gold = set(truth.entities)
        for entity in document.entities:
            if (score := entity.score or 0) >= _LOWEST_FITTED:
                logits.append(logit(score))
                is_right.append(entity in gold)
    return fit_curve(np.array(logits), np.array(is_right, dtype=bool))


def _thresholds(config: Config) -> list[float]:
    return THRESHOLDS if config.head.threshold is None else [config.head.threshold]


def _best(
    dev: Sequence[Document], generous: list[Document], thresholds: list[float], spec: ModelSpec
) -> Operating:
    """Each task has a share in the F1."""
    gold = [Document(each.text, each.entities, links=each.links) for each in dev]
    tasks = tasks_of(spec)

    def at(threshold: float) -> Operating:
        predicted = [
            each.with_entities(e for e in each.entities if (e.score or 0) >= threshold)
            for each in generous
        ]
        f1 = score_metric(spec.settings.training.select_by, gold, predicted).f1 or 0.0
        for task in tasks:
            if score := task.score(gold, predicted):
                f1 += score.share * (score.f1 - f1)
        return Operating(threshold, f1, predicted)

    return max(map(at, thresholds), key=lambda operating: operating.f1)

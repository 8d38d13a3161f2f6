"""Choosing the threshold on dev data, and fitting the curve that makes scores probabilities."""

from collections.abc import Collection, Sequence
from dataclasses import replace as with_fields
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from nestner.attributes import attributes_of
from nestner.config.settings import Config
from nestner.config.spec import Attribute, Curve, ModelSpec
from nestner.document import Document
from nestner.errors import NestnerError
from nestner.evaluation.entity_table import labels_of
from nestner.evaluation.metrics import score_metric
from nestner.evaluation.partial_gold import annotated_for, judged
from nestner.inference.finder import Finder
from nestner.inference.pipeline import annotate
from nestner.inference.repeats import pool
from nestner.inference.scores import calibrated, logit
from nestner.log import log

# Nearest to one half first, which is how ties are settled.
THRESHOLDS = sorted((step / 20 for step in range(3, 20)), key=lambda value: abs(value - 0.5))
_LOWEST_SEEN = 0.01
# Lower scores are so many that the curve would fit them, not those that users see.
_LOWEST_FITTED = 0.1
# A pull towards the identity, worth a few dozen entities, so that little data changes little.
_PULL = 5.0
_LEAST_SLOPE = 0.05
# They are so few that the overall F1 alone would choose an epoch that has not learned them.
_SHARE_OF_PIECES = 0.1
_LEAST_IN_PIECES = 30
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
    if config.training.trust_dev is False and config.head.threshold is None:
        # For calibrated scores the best threshold is half the best F1, which is less noisy.
        steady = min(usable, key=lambda each: abs(each - best.f1 / 2))
        best = _best(dev, rescored, [steady], model.spec)
    attributes = tuple(_calibrated(each, dev, best.predicted) for each in model.spec.attributes)
    spec = replace(model.spec, threshold=best.threshold, calibration=curve, attributes=attributes)
    spec = replace(spec, repeat_weight=weight)
    return Calibration(spec, best.predicted, _best(dev, generous, thresholds, model.spec).f1)


def predictions(
    dev: Sequence[Document], model: Finder, lowest: float, threads: int
) -> list[Document]:
    found = annotate(dev, model, lowest, threads)
    return list(
        map(judged, dev, (Document(each.text, each.entities, id=each.id) for each in found))
    )


def judging_own_labels(dev: Sequence[Document], spec: ModelSpec) -> list[Document]:
    """Dev cannot judge the model's labels that it lacks."""
    lacking = set(spec.labels) - labels_of(dev)
    if len(lacking) == len(spec.labels):
        raise NestnerError(f"the dev data has none of the labels {', '.join(spec.labels)}.")
    if lacking:
        log.warning("The dev data lacks %s, which is not scored.", ", ".join(sorted(lacking)))
    return annotated_for(labels_of(dev), dev)


def fit_curve(logits: NDArray[np.float64], is_right: NDArray[np.bool_]) -> Curve:
    """Platt scaling: logistic regression on the logit, by Newton's method."""
    inputs = np.stack([logits, np.ones_like(logits)], axis=1)
    identity = weights = np.array([1.0, 0.0])

    def cost(trial: NDArray[np.float64]) -> float:
        losses = np.logaddexp(0, np.where(is_right, -1, 1) * (inputs @ trial))
        return float(losses.sum() + _PULL / 2 * np.square(trial - identity).sum())

    for _ in range(30):
        chances = np.exp(-np.logaddexp(0, -inputs @ weights))
        gradient = inputs.T @ (chances - is_right) + _PULL * (weights - identity)
        curvature = (inputs.T * chances * (1 - chances)) @ inputs + _PULL * np.eye(2)
        step = np.linalg.solve(curvature, gradient)
        # A whole step overshoots when the scores are far too sure.
        weights = min((weights - step / 4**shrunk for shrunk in range(6)), key=cost)
    slope, offset = weights.round(4).tolist()
    return Curve(max(slope, _LEAST_SLOPE), offset)


def _repeat_weight(
    dev: Sequence[Document], scored: list[Document], thresholds: list[float], spec: ModelSpec
) -> float:
    """The papers' models decode as in their papers, and a tiny dev set cannot tell."""
    if spec.settings.head.architecture != "span" or spec.settings.training.trust_dev is False:
        return 0.0
    plain, with_repeats = (
        _best(dev, each, thresholds, spec).f1 for each in (scored, _pooled(scored, _REPEAT_WEIGHT))
    )
    return _REPEAT_WEIGHT if with_repeats - plain >= _LEAST_GAIN else 0.0


def _pooled(documents: list[Document], weight: float) -> list[Document]:
    if not weight:
        return documents
    found = [list(each.entities) for each in documents]
    for entities in found:
        pool(entities, weight)
    return list(map(Document.with_entities, documents, found))


def _fit_to(dev: Sequence[Document], generous: Sequence[Document]) -> Curve:
    logits, is_right = [], []
    for truth, document in zip(dev, generous, strict=True):
        gold = set(truth.entities)
        for entity in document.entities:
            if (score := entity.score or 0) >= _LOWEST_FITTED:
                logits.append(logit(score))
                is_right.append(entity in gold)
    return fit_curve(np.array(logits), np.array(is_right, dtype=bool))


def _calibrated(
    attribute: Attribute, dev: Sequence[Document], predicted: Sequence[Document]
) -> Attribute:
    """A value's score becomes the chance that it is right, given that its entity is."""
    logits, is_right, name = [], [], attribute.name
    for truth, document in zip(dev, predicted, strict=True):
        gold = {entity: attributes_of(entity).get(name) for entity in truth.entities}
        for entity in document.entities:
            if name in entity.attributes and entity in gold:
                logits.append(logit(entity.attribute_scores[name]))
                is_right.append(entity.attributes[name] == gold[entity])
    return replace(attribute, calibration=fit_curve(np.array(logits), np.array(is_right, bool)))


def _values(documents: Sequence[Document], names: Collection[str]) -> set[object]:
    return {
        (number, entity, name, value)
        for number, document in enumerate(documents)
        for entity in document.entities
        for name, value in attributes_of(entity).items()
        if name in names
    }


def _thresholds(config: Config) -> list[float]:
    return THRESHOLDS if config.head.threshold is None else [config.head.threshold]


def _best(
    dev: Sequence[Document], generous: list[Document], thresholds: list[float], spec: ModelSpec
) -> Operating:
    """Discontinuous entities get a share of the F1, and the attributes' values half of it."""
    gold = [Document(document.text, document.entities) for document in dev]
    config, split = spec.settings, sum(bool(e.fragments) for each in dev for e in each.entities)
    scores_pieces = spec.fragments and split >= _LEAST_IN_PIECES
    gold_values = _values(gold, names) if (names := config.head.attributes) else set()

    def at(threshold: float) -> Operating:
        predicted = [
            Document(doc.text, [e for e in doc.entities if (e.score or 0) >= threshold], id=doc.id)
            for doc in generous
        ]
        f1 = score_metric(config.training.select_by, gold, predicted).f1 or 0.0
        if scores_pieces:
            in_pieces = score_metric("discontinuous", gold, predicted).f1 or 0.0
            f1 += _SHARE_OF_PIECES * (in_pieces - f1)
        if gold_values:
            values = _values(predicted, names)
            f1 = f1 / 2 + len(values & gold_values) / (len(values) + len(gold_values))
        return Operating(threshold, f1, predicted)

    return max(map(at, thresholds), key=lambda operating: operating.f1)

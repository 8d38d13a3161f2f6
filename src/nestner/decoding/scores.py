"""Between a network's own scores and the calibrated ones that users see."""

from collections.abc import Sequence
from math import exp, log

import numpy as np
from numpy.typing import NDArray

from nestner.config.spec import Curve

_DIGITS = 5
_HALF_DIGIT = 0.5 * 10.0**-_DIGITS
_IDENTITY = Curve()
# A pull towards the identity, worth a few dozen entities, so that little data changes little.
_PULL = 5.0
_LEAST_SLOPE = 0.05


def logit(score: float) -> float:
    score = min(max(score, _HALF_DIGIT), 1 - _HALF_DIGIT)
    return log(score / (1 - score))


def calibrated(score: float, curve: Curve) -> float:
    if curve != _IDENTITY:
        score = _sigmoid(curve.slope * logit(score) + curve.offset)
    return round(score, _DIGITS)


def all_calibrated(scores: Sequence[float], curve: Curve) -> list[float]:
    """What `calibrated` gives, for many at once."""
    values = np.array(scores, dtype=np.float64)
    if curve != _IDENTITY:
        values = values.clip(_HALF_DIGIT, 1 - _HALF_DIGIT)
        logits = curve.slope * np.log(values / (1 - values)) + curve.offset
        values = np.exp(-np.logaddexp(0, -logits))
    result: list[float] = values.round(_DIGITS).tolist()
    return result


def own_threshold(threshold: float, curve: Curve) -> float:
    """No score below this one reaches `threshold` once it is calibrated and rounded."""
    if curve == _IDENTITY:
        return threshold
    if threshold <= 2 * _HALF_DIGIT:
        return 0.0
    own = _sigmoid((logit(threshold - _HALF_DIGIT) - curve.offset) / curve.slope)
    return own - 2 * _HALF_DIGIT


def fit_curve(logits: NDArray[np.float64], is_right: NDArray[np.bool_]) -> Curve:
    """Platt scaling: logistic regression on the logit, by Newton's method."""
    inputs = np.stack([logits, np.ones_like(logits)], axis=1)
    identity = weights = np.array([1.0, 0.0])

    def cost(trial: NDArray[np.float64]) -> float:
        losses = np.logaddexp(0, np.where(is_right, -1, 1) * (inputs @ trial))
        return float(losses.sum() + _PULL / 2 * np.square(trial - identity).sum())

    for _ in range(30):
        probabilities = np.exp(-np.logaddexp(0, -inputs @ weights))
        gradient = inputs.T @ (probabilities - is_right) + _PULL * (weights - identity)
        curvature = (inputs.T * probabilities * (1 - probabilities)) @ inputs + _PULL * np.eye(2)
        step = np.linalg.solve(curvature, gradient)
        # A whole step overshoots when the scores are far too sure.
        weights = min((weights - step / 4**shrunk for shrunk in range(6)), key=cost)
    slope, offset = weights.round(4).tolist()
    return Curve(max(slope, _LEAST_SLOPE), offset)


def _sigmoid(value: float) -> float:
    return 1 / (1 + exp(min(-value, 700.0)))

"""One-dimensional non-maximum suppression: Table II of the Boundary Regression paper."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nestner.config.settings import BoxesConfig


def overlaps(left: NDArray[Any], right: NDArray[Any]) -> NDArray[np.float64]:
    """Intersection over union. Rows are (window, first token, last token), and broadcast."""
    shared = np.minimum(left[..., 2], right[..., 2]) + 1 - np.maximum(left[..., 1], right[..., 1])
    hull = np.maximum(left[..., 2], right[..., 2]) + 1 - np.minimum(left[..., 1], right[..., 1])
    return np.where(left[..., 0] == right[..., 0], shared.clip(0, None) / hull, 0.0)


def suppress(
    boxes: NDArray[Any], scores: NDArray[np.float64], config: BoxesConfig
) -> NDArray[np.float64]:
    """The new scores, 0 for a deleted box. `boxes` [N, 4] ends with the label, and is sorted."""
    scores = scores.copy()
    decay = config.soft_decay if config.nms == "soft" else 0.0
    for start, end in pairwise(_cluster_edges(boxes)):
        if end - start == 1:
            continue
        cluster, left = boxes[start:end], scores[start:end]
        is_waiting = left > 0
        while is_waiting.any():
            best = np.where(is_waiting, left, -1).argmax()
            is_waiting[best] = False
            is_rival = is_waiting & (overlaps(cluster[best], cluster) > config.nms_lambda)
            if config.nms == "per-class":
                is_rival &= cluster[:, 3] == cluster[best, 3]
            left[is_rival] *= decay
            is_waiting &= left > 0
    return scores


def _cluster_edges(boxes: NDArray[Any]) -> list[int]:
    """Boxes compete only within a run of boxes that overlap each other."""
    if not len(boxes):
        return []
    window_start = boxes[:, 0] * (boxes[:, 2].max() + 1)
    reached = np.maximum.accumulate(window_start + boxes[:, 2])
    gaps = np.flatnonzero((window_start + boxes[:, 1])[1:] >= reached[:-1] + 1) + 1
    return [0, *gaps.tolist(), len(boxes)]

"""Boundary Regression's training samples: which box learns which gold entity."""

import numpy as np
from numpy.typing import NDArray

from nestner.architectures.boxes.suppression import overlaps
from nestner.config.settings import BoxesConfig
from nestner.decoding.classified import proposals

UNMATCHED = -1


def training_boxes(
    lengths: NDArray[np.int64], gold: NDArray[np.int64], config: BoxesConfig
) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
    """The proposals [N, 3] and any gold boxes that join them, and which ones joined."""
    proposed = proposals(lengths, config.lengths)
    # With `rescore` the classifier learns every gold anyway.
    adds_gold = config.add_gold and not config.rescore
    is_missing = ~np.isin(gold[:, 2] + 1 - gold[:, 1], config.lengths) & adds_gold
    boxes = np.concatenate([proposed, np.unique(gold[is_missing, :3], axis=0)])
    return boxes, np.arange(len(boxes)) >= len(proposed)


def match(
    boxes: NDArray[np.int64],
    is_added: NDArray[np.bool_],
    gold: NDArray[np.int64],
    config: BoxesConfig,
) -> NDArray[np.int64]:
    """[N]: each box's gold, which is the one it overlaps most if that reaches gamma."""
    owners = np.full(len(boxes), UNMATCHED)
    for window in np.unique(gold[:, 0]):
        near, golds = np.flatnonzero(boxes[:, 0] == window), np.flatnonzero(gold[:, 0] == window)
        iou = overlaps(boxes[near, None], gold[golds])
        chosen = np.where(iou.max(axis=1) >= config.gamma, iou.argmax(axis=1), UNMATCHED)
        if config.regression and config.match_every_gold:
            _match_the_rest(chosen, iou, is_added[near])
        owners[near] = np.where(chosen == UNMATCHED, UNMATCHED, golds[chosen])
    return owners


def _match_the_rest(
    chosen: NDArray[np.int64], iou: NDArray[np.float64], is_added: NDArray[np.bool_]
) -> None:
    """A gold left without a proposal could never be found, so it gets the best free one."""
    for gold in sorted(set(range(iou.shape[1])).difference(chosen[~is_added].tolist())):
        free = np.where((chosen == UNMATCHED) & ~is_added, iou[:, gold], 0)
        if free.any():
            chosen[free.argmax()] = gold

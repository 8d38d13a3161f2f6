"""Choosing the few spans that are worth scoring, from what each token says about itself."""

import numpy as np
from numpy.typing import NDArray

START, END, INSIDE = range(3)
INSIDE_WEIGHT = 0.5
# Bounds the work on text that confuses a model. A trained model proposes well under one.
_SPANS_PER_TOKEN = 8


def plausible_spans(
    log_probabilities: NDArray[np.float32],
    lengths: NDArray[np.int64],
    longest: int,
    floor: float,
) -> NDArray[np.int64]:
    """The spans whose prior for some label is above `floor`, as sorted [N, 3].

    `log_probabilities` is [B, T, 3, Z]. A span is (window, first token, last token), and its
    prior is log p(start) + log p(end) + `INSIDE_WEIGHT` * the sum of log p(inside).
    """
    width = log_probabilities.shape[1]
    by_label = log_probabilities.transpose(2, 0, 3, 1)  # [3, B, Z, T]
    labels = by_label.shape[2]
    is_token = (np.arange(width) < lengths[:, None])[:, None, :]
    inside = INSIDE_WEIGHT * by_label[INSIDE]
    starts = np.flatnonzero((by_label[START] + inside > floor) & is_token)
    ends = np.flatnonzero((by_label[END] + inside > floor) & is_token)

    # Pair each start with the ends of its own window and label that are near enough.
    limit = starts + np.minimum(longest, width - starts % width)
    first_end = np.searchsorted(ends, starts)
    counts = np.searchsorted(ends, limit) - first_end
    skipped = np.cumsum(counts) - counts
    first = np.repeat(starts, counts)
    last = ends[np.arange(counts.sum()) + np.repeat(first_end - skipped, counts)]

    inside_so_far = np.cumsum(inside, axis=-1, dtype=np.float64)
    opening = (by_label[START] + inside - inside_so_far).ravel()
    closing = (by_label[END] + inside_so_far).ravel()
    prior = opening[first] + closing[last]
    best_first = np.flatnonzero(prior > floor)
    best_first = best_first[np.argsort(-prior[best_first], kind="stable")]
    first, last = first[best_first], last[best_first]
    keys = ((first // (labels * width)) * width + first % width) * width + last % width
    keys, rank = np.unique(keys, return_index=True)
    spans = np.stack(np.unravel_index(keys, (len(lengths), width, width)), axis=1)
    return spans[_within_budget(spans[:, 0], rank, lengths)].astype(np.int64)


def _within_budget(
    window: NDArray[np.intp], rank: NDArray[np.intp], lengths: NDArray[np.int64]
) -> NDArray[np.bool_]:
    """Marks each window's best-ranked spans. `window` is sorted."""
    place = np.empty_like(rank)
    place[np.lexsort((rank, window))] = np.arange(len(rank)) - np.searchsorted(window, window)
    return place < _SPANS_PER_TOKEN * lengths[window]

"""Choosing the pairs of entities that are scored, as rows of numbers.

An argument is a window, a first token, a last token, a label, and the tokens in its gaps. A pair is
the numbers of two arguments, in the order of the text, and their layout.
"""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from nestner.document import Span

Integers = NDArray[np.int64]

WINDOW, FIRST, LAST, LABEL, LEFT_OUT = range(5)
# An entity is paired with no more of those that follow it, which keeps the work linear.
MOST_PARTNERS = 48
# Two entities that lie apart have a layout for each of these distances.
_DISTANCES = np.array([0, 1, 2, 3, 4, 5, 6, 8, 10, 13, 16, 20, 26, 34, 48])
# Two that overlap have one for each way to, and for each of these numbers of unshared tokens.
_UNSHARED = np.array([0, 1, 2, 3, 5])
_WAYS = _SAME_START, _SAME_END, _INSIDE, _CROSSING = range(4)
LAYOUTS = len(_DISTANCES) + len(_WAYS) * len(_UNSHARED)


def left_out(gaps: Iterable[Span]) -> int:
    return sum(end - start for start, end in gaps)


def in_text_order(arguments: Integers) -> NDArray[np.intp]:
    window, first, last, label, gaps = arguments.T
    return np.lexsort((gaps, label, -last, first, window))


def candidate_pairs(arguments: Integers, possible: NDArray[np.bool_], reach: int) -> Integers:
    """[P, 3]: the pairs that fit in `reach` tokens, and whose labels have a possible outcome.

    The arguments [N, 5] are in the order of the text, and `possible` is [Z, Z, outcomes].
    """
    window, first, last, label, _ = arguments.T
    may_join = np.asarray(possible.any(axis=2))
    position, numbers = (window << 32) + first, np.arange(len(arguments))
    counts = np.minimum(np.searchsorted(position, position + reach) - numbers - 1, MOST_PARTNERS)
    left = np.repeat(numbers, counts)
    right = np.arange(len(left)) + np.repeat(numbers + 1 - (np.cumsum(counts) - counts), counts)
    fits = np.maximum(last[left], last[right]) - first[left] < reach
    kept = fits & may_join[label[left], label[right]]
    left, right = left[kept], right[kept]
    layouts = _layouts(first[left], last[left], first[right], last[right])
    return np.stack([left, right, layouts], axis=1).astype(np.int64)


def _layouts(
    first: Integers, last: Integers, next_first: Integers, next_last: Integers
) -> Integers:
    layouts = np.searchsorted(_DISTANCES, next_first - last - 1, side="right") - 1
    overlap = np.flatnonzero(next_first <= last)
    before, after = (next_first - first)[overlap], (last - next_last)[overlap]
    way = np.select([before == 0, after == 0, after > 0], _WAYS[:-1], _CROSSING)
    unshared = np.searchsorted(_UNSHARED, before + np.abs(after), side="right") - 1
    layouts[overlap] = len(_DISTANCES) + way * len(_UNSHARED) + unshared
    return layouts

"""What decoders have in common: each drives a network's graphs, in PyTorch or in ONNX Runtime."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Arrays = Mapping[str, NDArray[Any]]
# Runs the graph of that name on the inputs that it needs, and returns its outputs in order.
RunGraph = Callable[[str, Arrays], list[NDArray[Any]]]


class ScoredSpan(NamedTuple):
    """A label's probability on the tokens `first` to `last` of one window of a batch.

    `gaps` are the runs of tokens that it leaves out, end exclusive.
    """

    window: int
    first: int
    last: int
    label: int
    score: float
    gaps: tuple[tuple[int, int], ...] = ()


def rounded(scores: NDArray[Any]) -> NDArray[np.float64]:
    """Digits past these are rounding noise, which varies with the batch."""
    return scores.astype(np.float64).round(5)


def scored_spans(
    spans: NDArray[np.int64], labels: NDArray[np.int64], scores: NDArray[np.float64]
) -> list[ScoredSpan]:
    """`spans` is [N, 3]: window, first token, last token."""
    return list(map(ScoredSpan, *spans.T.tolist(), labels.tolist(), scores.tolist()))

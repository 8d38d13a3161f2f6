"""Entities of up to three pieces as rows of numbers, and choosing the few worth scoring.

A chain is its window, and then the start and the exclusive end of its first, middle and last
piece. A piece that it lacks is empty, and lies at the end of the first.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from nestner.decoding.candidates import (
    END,
    INSIDE,
    INSIDE_WEIGHT,
    START,
    plausible_spans,
)
from nestner.document import Span
from nestner.text.alignment import TokenSpan

Integers = NDArray[np.int64]

MOST_GAPS = 2
ROLES = FIRST_PIECE, MIDDLE_PIECE, LAST_PIECE = range(3)
PIECE_FLOOR = -7.0
# These bound the work on a window that confuses a model.
_MOST_PIECES = 48
_CHAINS_PER_TOKEN = 4


def chain_row(window: int, pieces: Sequence[TokenSpan]) -> tuple[int, ...]:
    first, *middle, last = ((piece.start, piece.end) for piece in pieces)
    return window, *first, *(middle[0] if middle else (first[1], first[1])), *last


def gaps_of(row: Sequence[int]) -> tuple[Span, ...]:
    _, _, first_end, middle, middle_end, last, _ = row
    return tuple(gap for gap in ((first_end, middle), (middle_end, last)) if gap[0] < gap[1])


def plausible_chains(
    roles: NDArray[np.float32], lengths: Integers, longest: int, floor: float
) -> Integers:
    """[N, 7]: plausible pieces, linked. `roles` is [B, T, 3, 3], with a label for each role."""
    pieces = [_pieces(roles[:, :, :, role : role + 1], lengths, longest, floor) for role in ROLES]
    found = [np.zeros((0, 7), dtype=np.int64)]
    for window in sorted(pieces[FIRST_PIECE].keys() & pieces[LAST_PIECE].keys()):
        first, middle, last = (each.get(window, np.zeros((0, 3))) for each in pieces)
        linked = _linked(first, middle, last, longest, 1.5 * floor)
        linked = linked[: _CHAINS_PER_TOKEN * lengths[window]].astype(np.int64)
        found.append(np.column_stack([np.full(len(linked), window), linked]))
    return np.concatenate(found)


def _pieces(
    role: NDArray[np.float32], lengths: Integers, longest: int, floor: float
) -> dict[int, NDArray[np.float64]]:
    """For each window, its best pieces [P, 3]: the start, the exclusive end and the prior."""
    window, first, last = plausible_spans(role, lengths, longest, floor).T
    inside = role[:, :, INSIDE, 0]
    so_far = inside.cumsum(axis=1, dtype=np.float64)
    within = so_far[window, last] - so_far[window, first] + inside[window, first]
    prior = role[window, first, START, 0] + role[window, last, END, 0] + INSIDE_WEIGHT * within
    rows = np.column_stack([first, last + 1, prior])[np.lexsort((-prior, window))]
    windows, starts = np.unique(window, return_index=True)
    groups = np.split(rows, starts)[1:]
    return {n: each[:_MOST_PIECES] for n, each in zip(windows.tolist(), groups, strict=True)}


def _linked(
    first: NDArray[np.float64],
    middle: NDArray[np.float64],
    last: NDArray[np.float64],
    longest: int,
    floor: float,
) -> NDArray[np.float64]:
    """[N, 6], best first: pieces in order with a token or more between, whose priors add up."""
    fits = (first[:, 1:2] < last[:, 0]) & (last[:, 1] - first[:, :1] <= longest)
    left, right = np.nonzero(fits & (first[:, 2:] + last[:, 2] > floor))
    first, last = first[left], last[right]
    prior = first[:, 2] + last[:, 2]
    rows = np.column_stack([first[:, :2], first[:, 1], first[:, 1], last[:, :2], prior])
    fits = (first[:, 1:2] < middle[:, 0]) & (middle[:, 1] < last[:, :1])
    pair, between = np.nonzero(fits & (prior[:, None] + middle[:, 2] > floor))
    threes = rows[pair]
    threes[:, 2:4] = middle[between, :2]
    threes[:, 6] += middle[between, 2]
    rows = np.concatenate([rows, threes])
    return rows[np.argsort(-rows[:, 6], kind="stable"), :6]

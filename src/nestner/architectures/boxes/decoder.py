"""Boundary Regression's decoder: propose boxes, move them, round them, suppress the rest.

A box is (window, first token, last token). Class 0 is the background.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nestner.architectures.boxes.suppression import suppress
from nestner.config.spec import ModelSpec
from nestner.decoding.classified import proposals
from nestner.decoding.graphs import Arrays, RunGraph, ScoredSpan, rounded, scored_spans

# A length offset is a logarithm: no box grows or shrinks by more than about 50 times.
LARGEST_LENGTH_OFFSET = 4.0


class Detections(NamedTuple):
    """Every proposal after regression, with its likeliest label. Positions count tokens."""

    window: NDArray[np.int64]
    start: NDArray[np.float64]
    end: NDArray[np.float64]
    label: NDArray[np.int64]
    score: NDArray[np.float64]


def moved(
    boxes: NDArray[np.int64], offsets: NDArray[np.float32]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The start and the exclusive end of each box, after its position and length offsets."""
    length = boxes[:, 2] + 1 - boxes[:, 1]
    start = boxes[:, 1] + length * offsets[:, 0].astype(np.float64)
    growth = np.exp(offsets[:, 1].clip(-LARGEST_LENGTH_OFFSET, LARGEST_LENGTH_OFFSET))
    return start, start + length * growth


def detect(run: RunGraph, features: Arrays, spec: ModelSpec) -> Detections:
    boxes = proposals(features["lengths"], spec.settings.boxes.lengths)
    if len(boxes):
        probabilities, offsets = run("boxes", {**features, "boxes": boxes})
    else:
        probabilities, offsets = np.zeros((2, 0, 2), dtype=np.float32)
    of_labels = probabilities[:, 1:]
    start, end = moved(boxes, offsets)
    scores = rounded(of_labels.max(1))
    if spec.settings.boxes.background_wins:
        scores[probabilities.argmax(1) == 0] = 0
    return Detections(boxes[:, 0], start, end, of_labels.argmax(1), scores)


def decode(run: RunGraph, features: Arrays, spec: ModelSpec, threshold: float) -> list[ScoredSpan]:
    found = detect(run, features, spec)
    first = np.rint(found.start).clip(0, None).astype(np.int64)
    end = np.minimum(np.rint(found.end).astype(np.int64), features["lengths"][found.window])
    scores, config = found.score, spec.settings.boxes
    if config.rounding_penalty and not config.rescore:
        scores = rounded(scores * _sureness(found.start) * _sureness(found.end))
    is_kept = (scores >= threshold) & (first < end) & (end - first <= spec.longest_entity)
    rows = np.stack([found.window, first, end - 1, found.label], axis=1)[is_kept]
    scores = scores[is_kept]
    if config.round_before_nms:
        rows, scores = _best_of_duplicates(rows, scores)
        scores = rounded(suppress(rows, scores, config))
    else:
        exact = np.stack([found.window, found.start.clip(0), found.end - 1, found.label], axis=1)
        order = np.lexsort(exact[is_kept].T[::-1])
        scores = rounded(suppress(exact[is_kept][order], scores[order], config))
        rows, scores = _best_of_duplicates(rows[order], scores)
    survives = (scores >= threshold) & (scores > 0)
    return scored_spans(rows[survives, :3], rows[survives, 3], scores[survives])


def _sureness(positions: NDArray[np.float64]) -> NDArray[np.float64]:
    """1 on a token boundary, and a half midway between two, where regression is guessing."""
    sureness: NDArray[np.float64] = 1 - np.abs(positions - np.rint(positions))
    return sureness


def _best_of_duplicates(
    rows: NDArray[np.int64], scores: NDArray[np.float64]
) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    best_first = np.argsort(-scores, kind="stable")
    rows, chosen = np.unique(rows[best_first], axis=0, return_index=True)
    return rows, scores[best_first][chosen]

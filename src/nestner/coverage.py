"""Partial annotation: which labels, and which stretches of a text, somebody looked for."""

from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from math import inf
from operator import index

from nestner.errors import NestnerError


@dataclass(frozen=True, slots=True, init=False)
class Coverage:
    """Outside it, an unmarked span is unknown: training does not learn it, nor scoring count it.

    None stands for every label, or for the whole text. Stretches that touch are joined.
    In `flat` annotation, nobody looked for other labels inside a marked entity. Its own label does
    count there, or a model would take every part of a name for a name.
    """

    labels: tuple[str, ...] | None
    stretches: tuple[tuple[int, int], ...] | None
    flat: bool

    def __init__(
        self,
        labels: Iterable[str] | None = None,
        stretches: Iterable[tuple[int, int]] | None = None,
        flat: bool = False,
    ) -> None:
        if labels is not None:
            labels = [labels] if isinstance(labels, str) else list(labels)
            if not all(isinstance(label, str) and label.strip() for label in labels):
                raise NestnerError(f"the annotated labels must be names, not {labels!r:.80}.")
            labels = tuple(sorted({label.strip() for label in labels}))
        object.__setattr__(self, "labels", labels)
        object.__setattr__(self, "stretches", None if stretches is None else _joined(stretches))
        object.__setattr__(self, "flat", bool(flat))

    def has_label(self, label: str) -> bool:
        return self.labels is None or label in self.labels

    def has_span(self, start: int, end: int) -> bool:
        if self.stretches is None:
            return True
        after = bisect_right(self.stretches, (start, inf))
        return after > 0 and end <= self.stretches[after - 1][1]

    def only(self, labels: Iterable[str]) -> "Coverage":
        return Coverage(filter(self.has_label, labels), self.stretches, self.flat)


def _joined(stretches: Iterable[tuple[int, int]]) -> tuple[tuple[int, int], ...]:
    try:
        given = sorted((index(start), index(end)) for start, end in stretches)
    except (TypeError, ValueError):
        raise NestnerError("an annotated stretch is a start and an end, as in [0, 120].") from None
    joined: list[tuple[int, int]] = []
    for start, end in given:
        if not 0 <= start < end:
            raise NestnerError(f"the annotated stretch {start}-{end} is empty or starts before 0.")
        if joined and start <= joined[-1][1]:
            start, end = joined[-1][0], max(end, joined.pop()[1])
        joined.append((start, end))
    return tuple(joined)

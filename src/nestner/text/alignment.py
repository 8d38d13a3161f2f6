"""Placing a document's entities on its tokens."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from enum import Enum
from itertools import accumulate
from typing import Any, NamedTuple

from nestner.document import Document, Entity, Span
from nestner.text.markup import EMAIL_WORD, URL_WORD
from nestner.text.rules import LATEST_RULES
from nestner.text.windows import Window, whole_paragraphs


class Misfit(Enum):
    """Why no run of tokens has exactly an entity's offsets."""

    INSIDE_WORD = "start or end inside a word"
    ON_SPACE = "start or end with a space, markup or an invisible character"
    IN_ADDRESS = "start or end inside an e-mail address or a URL"
    NO_GAP = "have pieces with no word between them"
    ACROSS_PARAGRAPHS = "run across a blank line"


class TokenSpan(NamedTuple):
    """A labelled run of tokens, end exclusive."""

    start: int
    end: int
    label: str

    def shifted(self, by: int) -> "TokenSpan":
        return TokenSpan(self.start + by, self.end + by, self.label)


class Mark(NamedTuple):
    """Something that a task learns, on some runs of tokens. No example is cut between them.

    `target` is 1 for gold, or what a teacher makes of it. `value` is the task's own.
    """

    spans: tuple[TokenSpan, ...]
    target: float
    value: Any = None

    @property
    def extent(self) -> Span:
        return min(each.start for each in self.spans), max(each.end for each in self.spans)

    def shifted(self, by: int) -> "Mark":
        return self._replace(spans=tuple(span.shifted(by) for span in self.spans))


class Placement(NamedTuple):
    """Where an entity lies. `span` is the smallest run of tokens around it, if there is one.

    `gaps` are the runs of tokens between its pieces.
    """

    entity: Entity
    paragraph: int
    span: TokenSpan | None
    misfit: Misfit | None
    gaps: tuple[Span, ...] = ()


def align(document: Document, rules: int = LATEST_RULES) -> tuple[list[Window], list[Placement]]:
    """The document's paragraphs, and the place of each entity in them."""
    paragraphs = list(whole_paragraphs(document, rules))
    return paragraphs, list(_placements(document, paragraphs))


def _placements(document: Document, paragraphs: list[Window]) -> Iterator[Placement]:
    paragraph_starts = [paragraph.offsets[0][0] for paragraph in paragraphs]
    paragraph_ends = [paragraph.offsets[-1][1] for paragraph in paragraphs]
    for entity in document.entities:
        number = bisect_right(paragraph_ends, entity.start)
        touched = bisect_left(paragraph_starts, entity.end) - number
        if touched != 1:
            misfit = Misfit.ACROSS_PARAGRAPHS if touched > 1 else Misfit.ON_SPACE
            yield Placement(entity, number, None, misfit)
            continue
        placement = place(entity, paragraphs[number].offsets, number)
        if placement.misfit is Misfit.INSIDE_WORD and _cuts_address(placement, paragraphs[number]):
            placement = Placement(entity, number, None, Misfit.IN_ADDRESS)
        yield placement


def _cuts_address(placement: Placement, paragraph: Window) -> bool:
    entity, _, span, *_ = placement
    assert span
    first, last = span.start, span.end - 1
    cut = {first} if paragraph.offsets[first][0] < entity.start else set()
    cut |= {last} if entity.end < paragraph.offsets[last][1] else set()
    return any(paragraph.words[token] in (EMAIL_WORD, URL_WORD) for token in cut)


def place(entity: Entity, offsets: list[Span], paragraph: int = 0) -> Placement:
    """On the tokens with these offsets."""
    runs, misfit = [], None
    for piece in entity.pieces:
        start = bisect_right(offsets, piece[0], key=lambda token: token[1])
        end = bisect_left(offsets, (piece[1], 0))
        if start < end:
            runs.append((start, end))
        covered = (offsets[start][0], offsets[end - 1][1]) if start < end else None
        misfit = misfit or _misfit(piece, covered)
    if not runs:
        return Placement(entity, paragraph, None, misfit)
    ends = list(accumulate((end for _, end in runs), max))
    gaps = tuple((end, run[0]) for end, run in zip(ends, runs[1:], strict=False) if end < run[0])
    if len(gaps) < len(runs) - 1:
        misfit = misfit or Misfit.NO_GAP
    return Placement(entity, paragraph, TokenSpan(runs[0][0], ends[-1], entity.label), misfit, gaps)


def _misfit(piece: Span, covered: Span | None) -> Misfit | None:
    if covered and (covered[0] < piece[0] or covered[1] > piece[1]):
        return Misfit.INSIDE_WORD
    return None if covered == piece else Misfit.ON_SPACE

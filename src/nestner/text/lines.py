"""Which line ends mean something, and which only wrap the text."""

import re
from collections import deque
from collections.abc import Iterator
from itertools import chain

# A pattern that starts with a set of characters is searched for several times as quickly.
_REST_OF_CRLF = r"(?:(?<=\r)\n)?+"
_LINE_END = re.compile(rf"[\n\r\u2028]{_REST_OF_CRLF}")
_BLANK_LINE = re.compile(
    rf"[\n\r\u2028\f\u2029](?:(?<=[\f\u2029])|{_REST_OF_CRLF}[^\S\n\r\u2028]*+[\n\r\u2028])"
)
_FIRST_WORD = re.compile(r"\s*+\S{0,80}")

# Nobody wraps text to more columns than this.
_WIDEST_WRAP = 160
# Proportional fonts wrap by width, so full lines differ in their number of characters.
_FULL_LINE = 0.85
_NEIGHBOURS = 2


def paragraphs(text: str) -> Iterator[tuple[int, int]]:
    """The stretches of `text` between blank lines."""
    start = 0
    for gap in _BLANK_LINE.finditer(text):
        yield start, gap.start()
        start = gap.end()
    yield start, len(text)


def deliberate_breaks(text: str, start: int, end: int) -> Iterator[int]:
    """Where a writer chose to begin a new line in the paragraph `text[start:end]`.

    A line was wrapped, not ended, if the next word would have filled it up to the length of
    the lines around it.
    """
    if not _LINE_END.search(text, start, end):
        return
    nearby = deque([(0, 0)] * (2 * _NEIGHBOURS), maxlen=2 * _NEIGHBOURS + 1)
    for line in chain(_lines(text, start, end), [(0, 0)] * _NEIGHBOURS):
        nearby.append(line)
        length, next_start = nearby[_NEIGHBOURS]
        if next_start:
            width = max(length for length, _ in nearby)
            word = _FIRST_WORD.match(text, next_start, end)
            filled = length + 1 + (len(word[0]) if word else 0)
            if width > _WIDEST_WRAP or filled < _FULL_LINE * width:
                yield next_start


def _lines(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """Each line's length, and where the next one starts (0 after the last)."""
    for line_end in _LINE_END.finditer(text, start, end):
        yield line_end.start() - start, line_end.end()
        start = line_end.end()
    yield end - start, 0

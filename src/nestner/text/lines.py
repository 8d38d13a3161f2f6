"""Which line ends mean something, and which only wrap the text."""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import chain

from nestner.text.rules import LATEST_RULES, LAYOUT

# A pattern that starts with a set of characters is searched for several times as quickly.
_REST_OF_CRLF = r"(?:(?<=\r)\n)?+"
_LINE_END = re.compile(rf"[\n\r\u2028]{_REST_OF_CRLF}")
_BLANK_LINE = re.compile(
    rf"[\n\r\u2028\f\u2029](?:(?<=[\f\u2029])|{_REST_OF_CRLF}[^\S\n\r\u2028]*+[\n\r\u2028])"
)
_FIRST_WORD = re.compile(r"\s*+\S{0,80}")
_BROKEN_WORD = re.compile(r"(?:\u00ad|(?<=[a-zß-ÿ]{2})[-‐](?=\s++[a-zß-ÿ]{2}))")
# A bullet, a number, a heading or the row of a table.
_ITEM = re.compile(r"[^\S\n\r]*+(?:[•◦▪●○■□☐☑☒‣·|]|(?:[-*+]|#{1,6}|\d\d?[.)]|[a-z]\))[^\S\n\r])")
_FIELD = re.compile(r"[^\S\n\r]*+[*_]*+[^\W\d_][^\n\r:.,;]{0,40}+:[*_]*+(?!\S)")
_SENTENCE_END = re.compile(r"""[.!?؟।](?<!\d\.)(?<!\b\w\.)["'”’)]*+(?!\S)|[。！？]""")

# Wrapped lines have sentences or small words. Narrower ones may well be a list, and need both.
_NARROW_WRAP = 50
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


def deliberate_breaks(text: str, start: int, end: int, rules: int = LATEST_RULES) -> Iterator[int]:
    """Where a writer chose to begin a new line in the paragraph `text[start:end]`.

    A line was wrapped, not ended, if the next word would have filled it up to the length of
    the lines around it, and those lines are no list or form.
    """
    if not _LINE_END.search(text, start, end):
        return
    nearby = deque([(0, 0, 0)] * (2 * _NEIGHBOURS), maxlen=2 * _NEIGHBOURS + 1)
    has_sentences = cache(lambda: _SENTENCE_END.search(text, start, end) is not None)

    def reads_as_prose(width: int) -> bool:
        if width < _NARROW_WRAP:
            return has_sentences() and _are_mostly_small_words(text, nearby)
        return has_sentences() or _are_mostly_small_words(text, nearby)

    for line in chain(_lines(text, start, end), [(0, 0, 0)] * _NEIGHBOURS):
        nearby.append(line)
        length, line_start, next_start = nearby[_NEIGHBOURS]
        if not next_start:
            continue
        width = max(nearby)[0]
        word = _FIRST_WORD.match(text, next_start, end)
        filled = length + 1 + (len(word[0]) if word else 0)
        is_ended = width > _WIDEST_WRAP or filled < _FULL_LINE * width
        if rules >= LAYOUT and _BROKEN_WORD.match(text, max(line_start + length - 1, 0), end):
            is_ended = False
        elif rules >= LAYOUT and not is_ended:
            is_ended = _starts_item(text, line_start, next_start, end) or (
                text[line_start + length - 1] not in "-‐" and not reads_as_prose(width)
            )
        if is_ended:
            yield next_start


def _starts_item(text: str, line_start: int, next_start: int, end: int) -> bool:
    """A word and a colon can start a wrapped line too, but seldom two lines in a row."""
    if _ITEM.match(text, next_start, end):
        return True
    return bool(_FIELD.match(text, next_start, end) and _FIELD.match(text, line_start, end))


def _are_mostly_small_words(text: str, lines: Iterable[tuple[int, int, int]]) -> bool:
    words = [word for length, start, _ in lines for word in text[start : start + length].split()]
    return sum(word[0].isalpha() and not word[0].isupper() for word in words) > len(words) / 3


def _lines(text: str, start: int, end: int) -> Iterator[tuple[int, int, int]]:
    """Each line's length, its start, and where the next one starts (0 after the last)."""
    for line_end in _LINE_END.finditer(text, start, end):
        yield line_end.start() - start, start, line_end.end()
        start = line_end.end()
    yield end - start, start, 0

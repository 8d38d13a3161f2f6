"""Cutting a text into statements, which no cue reaches out of: sentences, list items and fields."""

import re
from collections.abc import Iterator, Sequence

from nestner.document import Entity
from nestner.text.lines import deliberate_breaks, paragraphs

_STOP = re.compile(r"[.;!?•|]")
_ABBREVIATION = re.compile(r"\b(?:vs|dra?|mrs?|ms|sra?|st|approx|aprox|e\.g|i\.e|ej)\Z", re.I)
_INITIAL = re.compile(r"\b[^\W\d]\.\s?[a-z]")
_DECIMAL_OR_QUERY = re.compile(r"\d\.\d|\(\?\)")
_LINE = re.compile(r"([^\n\r\u2028]*+)(?:\r\n|[\n\r\u2028])(?=\s*(\S*))")
_ITEM = re.compile(r"\s*(?:[-–—*+·●▪◦]|\(?(?:\d{1,2}|[a-z])[.)]\s)")
_FIELD = re.compile(r"\s*[A-ZÀ-Ý][\w /-]{0,30}:")
_UNFINISHED = re.compile(
    r"(?:[,:]|\b(?:or|and|nor|of|for|any|the|an|not|without|denies|ni|de|sin|y|o))\s*\Z"
)
# A line that would be shorter than this with the next word was not wrapped.
_NARROWEST_WRAP = 30


def statements(
    text: str, entities: Sequence[Entity]
) -> Iterator[tuple[int, int, Sequence[Entity]]]:
    """The start, end and entities of each statement that has some. None ends inside an entity."""
    start = first = last = reach = 0
    for cut in _cuts(text):
        while last < len(entities) and entities[last].start < cut:
            reach = max(reach, entities[last].end)
            last += 1
        if reach <= cut:
            if last > first:
                yield start, cut, entities[first:last]
            start, first = cut, last


def _cuts(text: str) -> Iterator[int]:
    for start, end in paragraphs(text):
        stops = (stop.end() for stop in _STOP.finditer(text, start, end) if _ends(text, stop))
        yield from sorted({*stops, *_new_lines(text, start, end), end})


def _ends(text: str, stop: re.Match[str]) -> bool:
    at = stop.start()
    if at == 0 or _DECIMAL_OR_QUERY.match(text, at - 1) or _INITIAL.match(text, at - 1):
        return False
    if stop[0] == "?":  # its answer may follow
        return len(text[at + 1 : at + 40].partition("\n")[0].partition(".")[0].split()) != 1
    return stop[0] != "." or not _ABBREVIATION.search(text, max(0, at - 6), at)


def _new_lines(text: str, start: int, end: int) -> Iterator[int]:
    """Where a line starts that does not continue the one before."""
    deliberate = set(deliberate_breaks(text, start, end))
    while line := _LINE.match(text, start, end):
        start = line.end()
        before, next_word = line.groups()
        if _ITEM.match(text, start) or _FIELD.match(text, start):
            yield start
        elif not _UNFINISHED.search(before[-12:]):
            is_short = len(before) + len(next_word) < _NARROWEST_WRAP
            if is_short or start in deliberate or next_word.istitle():
                yield start

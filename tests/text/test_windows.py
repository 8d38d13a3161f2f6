import re
import textwrap
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nestner import Document, Entity
from nestner.architectures.presets import resolve
from nestner.architectures.reach import unreachable
from nestner.text import lines
from nestner.text.alignment import align
from nestner.text.tokens import tokenize
from nestner.text.windows import whole_paragraphs, windows

PROSE = "The committee met on an ordinary Tuesday, and agreed to postpone everything again. " * 6


def words_after_breaks(text):
    return [w.words[token] for w in whole_paragraphs(Document(text)) for token in w.breaks]


@given(st.integers(1, 400), st.integers(1, 120), st.integers(1, 9))
def test_each_short_span_is_whole_in_exactly_one_window_that_owns_it(count, size, longest):
    seen = Counter(
        (window.offsets[first][0] // 2, window.offsets[last][0] // 2)
        for window in windows(Document("a " * count), size, longest)
        for first in window.owned
        for last in range(first, min(first + longest, len(window.words)))
    )
    spans = [(a, b) for a in range(count) for b in range(a, min(a + longest, count))]
    assert seen == Counter(spans)


@given(st.lists(st.integers(1, 30), min_size=1, max_size=40))
def test_windows_see_the_same_line_breaks_as_the_whole_paragraph(line_lengths):
    document = Document("\n".join("ab " * length for length in line_lengths))
    (whole,) = whole_paragraphs(document)
    after_break = {whole.offsets[token] for token in whole.breaks}
    for window in windows(document, 16, 2):
        expected = [n for n, token in enumerate(window.offsets) if n and token in after_break]
        assert window.breaks == expected


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_blank_lines_end_paragraphs_and_single_line_ends_do_not(line_end):
    text = "a b\nc\n \n\nd\n".replace("\n", line_end)
    assert [w.words for w in whole_paragraphs(Document(text))] == [["a", "b", "c"], ["d"]]


@pytest.mark.parametrize("width", [20, 40, 72, 100])
def test_wrapped_lines_are_no_breaks(width):
    assert words_after_breaks(textwrap.fill(PROSE, width)) == []


def test_short_lines_are_breaks():
    note = "Problems\nasthma\nknee pain since a fall on the stairs in March, worse at night"
    assert words_after_breaks(note) == ["asthma", "knee"]
    assert words_after_breaks(f"{PROSE}\nNext {PROSE}") == ["Next"]


@given(st.text("ab -\n", min_size=1, max_size=25), st.data())
def test_an_entity_fits_if_it_is_a_run_of_one_paragraphs_tokens(text, data):
    start = data.draw(st.integers(0, len(text) - 1))
    end = data.draw(st.integers(start + 1, len(text)))
    paragraphs, (placement,) = align(Document(text, [Entity(start, end, "X")]))
    tokens = list(tokenize(text))
    fits = (
        any(token[0] == start for token in tokens)
        and any(token[1] == end for token in tokens)
        and "\n\n" not in text[start:end].replace(" ", "")
    )
    assert (placement.misfit is None) == fits
    if fits:
        offsets, span = paragraphs[placement.paragraph].offsets, placement.span
        assert (offsets[span.start][0], offsets[span.end - 1][1]) == (start, end)


def test_unreachable_gold_is_counted_by_reason():
    spans = [(0, 6), (0, 11), (11, 13), (12, 17), (16, 20)]
    document = Document("Berlinreise a b c\n\nd", [Entity(*span, "X") for span in spans])
    config = resolve(settings={"head.max_entity_tokens": 2})
    reach = unreachable([document], {"short": config})["short"]
    assert reach.ceiling == pytest.approx(1 / 5)
    assert reach.examples == {
        "start or end inside a word": "Berlin",
        "start or end with a space, markup or an invisible character": " a",
        "are longer than 2 tokens": "a b c",
        "run across a blank line": "c\n\nd",
    }


@given(st.text("a \r\n\f\u2028\u2029", max_size=12))
@settings(max_examples=400)
def test_the_quick_patterns_find_the_line_ends_and_blank_lines_of_the_plain_ones(text):
    line_end = "\r\n|[\n\r\u2028]"
    blank = rf"(?>{line_end})[^\S\n\r\u2028]*[\n\r\u2028]|[\f\u2029]"
    for quick, plain in ((lines._LINE_END, line_end), (lines._BLANK_LINE, blank)):
        assert quick.split(text) == re.split(plain, text)

"""Cutting a document into the runs of tokens that a network reads."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice

from nestner.document import Document, Span
from nestner.text.lines import deliberate_breaks, paragraphs
from nestner.text.markup import (
    addresses,
    markup,
    may_have_markup,
    with_whole_addresses,
    without_markup,
)
from nestner.text.mending import mended, mended_word, needs_mending
from nestner.text.rules import LATEST_RULES, LAYOUT, MENDING
from nestner.text.tokens import tokenize

# Tokens that a window reads beyond either end of any span that it answers for.
CONTEXT = 12


@dataclass(slots=True)
class Window:
    """Consecutive tokens of one paragraph.

    `breaks` indexes the tokens that follow a deliberate line break. The window answers for the
    spans whose first token is in `owned`, so overlapping windows never answer twice.
    """

    offsets: list[Span]
    words: list[str]
    breaks: list[int]
    owned: range

    @property
    def glued(self) -> list[int]:
        """The tokens that follow the one before with no space between."""
        offsets = self.offsets
        return [at for at in range(1, len(offsets)) if offsets[at - 1][1] == offsets[at][0]]


def windows(
    document: Document, size: int, longest_entity: int, rules: int = LATEST_RULES
) -> Iterator[Window]:
    """Windows of about `size` tokens, lazily. A paragraph that fits is not cut.

    Every span of up to `longest_entity` tokens lies whole in the window that owns it.
    """
    overlap = longest_entity - 1 + 2 * CONTEXT
    size = max(size, 3 * overlap)
    text = document.text
    for start, end in paragraphs(text):
        given = _given_tokens(document, start, end)
        tokens = tokenize(text, given, start, end)
        if is_mended := rules >= MENDING and needs_mending(text, start, end):
            tokens = mended(text, tokens, {first for first, _ in given})
        whole: dict[Span, str] = {}
        if rules >= LAYOUT and may_have_markup(text, start, end):
            whole = addresses(text, start, end)
            tokens = with_whole_addresses(without_markup(tokens, markup(text, start, end)), whole)
        coming_breaks = chain(deliberate_breaks(text, start, end, rules), [end])
        breaks: list[int] = []
        offsets = list(islice(tokens, size + 1))
        first_owned = 0
        while offsets:
            is_last = len(offsets) <= size
            shown = offsets[:size]
            while not breaks or breaks[-1] <= shown[-1][0]:
                breaks.append(next(coming_breaks))
            breaks = breaks[bisect_left(breaks, shown[0][0] + 1) :]
            after_break = {bisect_left(shown, (position, 0)) for position in breaks[:-1]}
            words = [text[left:right] for left, right in shown]
            if is_mended:
                words = list(map(mended_word, words))
                # A break inside a word is none.
                after_break = {
                    token
                    for position in breaks[:-1]
                    if shown[(token := bisect_left(shown, (position, 0))) - 1][1] <= position
                }
            if whole:
                words = list(map(whole.get, shown, words))
            yield Window(
                shown,
                words,
                sorted(after_break),
                range(first_owned, len(shown) if is_last else size - overlap + CONTEXT),
            )
            if is_last:
                break
            offsets = offsets[size - overlap :] + list(islice(tokens, size - overlap))
            first_owned = CONTEXT


def whole_paragraphs(document: Document, rules: int = LATEST_RULES) -> Iterator[Window]:
    """Each paragraph as one window, however long it is."""
    return windows(document, len(document.text), 1, rules)


def _given_tokens(document: Document, start: int, end: int) -> tuple[Span, ...]:
    given = document.tokens or ()
    return given[bisect_left(given, (start, 0)) : bisect_left(given, (end, 0))]

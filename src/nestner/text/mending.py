"""The tokens of untidy text: broken words are joined, and attached prefixes set apart."""

import re
from collections.abc import Collection, Iterable, Iterator

import regex

from nestner.document import Span
from nestner.text.tokens import words_of

_LINE_END = r"[^\S\n\r]*+(?:\r\n|[\n\r\u2028])[^\S\n\r]*+"
# A capital or a digit beside a hyphen, as in `NF-κB` or `IL-2`, shows that it belongs there.
_INSIDE_WORD = regex.compile(
    rf"(?<=\p{{Ll}}\p{{Ll}})[-‐]{_LINE_END}(?=\p{{Ll}}\p{{Ll}})"
    rf"|\u00ad{_LINE_END}|[\p{{Cf}}--[\u200c\u200d]]",
    regex.VERSION1,
)
# Arabic's and Hebrew's words of one letter, such as "and" or "in". A name that begins with one is
# cut too, and so has the same tokens with a prefix and without.
_PREFIX = regex.compile(r"[وفبكلוהבכלמש]\p{M}*+(?=\p{L}\p{M}*+\p{L})")
_SIGN = regex.compile(r"[-‐][^\S\n\r]*+[\n\r\u2028]|[\p{Cf}\p{sc=Arabic}\p{sc=Hebrew}]")
_ASCII_SIGN = re.compile(r"-[ \t\f\v]*+[\n\r]")


def needs_mending(text: str, start: int, end: int) -> bool:
    sign = _ASCII_SIGN if text.isascii() else _SIGN
    return sign.search(text, start, end) is not None


def mended(text: str, tokens: Iterable[Span], kept_starts: Collection[int]) -> Iterator[Span]:
    """No word is joined across one of `kept_starts`, which are the corpus's own tokens."""
    for start, end in _joined(text, tokens, kept_starts):
        while prefix := _PREFIX.match(text, start, end):
            yield prefix.span()
            start = prefix.end()
        yield start, end


def mended_word(written: str) -> str:
    return written if written.isalnum() else _INSIDE_WORD.sub("", written) or written


def _joined(text: str, tokens: Iterable[Span], kept_starts: Collection[int]) -> Iterator[Span]:
    waiting: list[Span] = []
    for token in tokens:
        # The first half is the token before, or the one before a hyphen.
        for back in (1, 2)[: len(waiting)] if token[0] not in kept_starts else ():
            if _is_one_word(text, waiting[-back], token):
                token, waiting = (waiting[-back][0], token[1]), waiting[:-back]
                break
        waiting.append(token)
        if len(waiting) > 2:
            yield waiting.pop(0)
    yield from waiting


def _is_one_word(text: str, left: Span, right: Span) -> bool:
    """Only the seam is read, so that a word of very many parts takes no long time."""
    seam = text[max(left[0], left[1] - 2) : min(right[1], right[0] + 2)]
    # Whether letters go on after a digit depends on how the word began.
    follows_digit = left[1] == right[0] and text[left[1] - 1].isdigit()
    if (joined := _INSIDE_WORD.sub("", seam)) == seam and not follows_digit:
        return False
    joined = text[left[0]] + joined
    return words_of(joined) == [joined]

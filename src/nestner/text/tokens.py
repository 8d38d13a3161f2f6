"""Cutting text into tokens, finely enough that spacing conventions stop mattering.

`IL-2` and `IL - 2` give the same tokens, so a model trained on a tokenised corpus works on text
as people write it. Stored models depend on these rules: a change needs a new number in `rules`.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate, chain, islice, pairwise

import regex

from nestner.document import Span

# Written without spaces, or (Hangul) with particles attached to names: a token per grapheme.
_UNSPACED_SCRIPTS = "Han Hiragana Katakana Bopomofo Hangul Yi Thai Lao Khmer Myanmar Tibetan"
# A word ends where one of these scripts meets another, as in `TNFα`.
_SPACED_SCRIPTS = (
    "Latin Greek Cyrillic Arabic Hebrew Armenian Georgian Ethiopic Devanagari Bengali Gurmukhi "
    "Gujarati Oriya Tamil Telugu Kannada Malayalam Sinhala"
)


def _letters_of(scripts: str) -> str:
    return "[\\p{L}&&[" + "".join(rf"\p{{sc={name}}}" for name in scripts.split()) + "]]"


def _token_pattern() -> regex.Pattern[str]:
    marks = r"\p{M}\p{GCB=Extend}\p{GCB=SpacingMark}\u200d"
    # Soft hyphens and word joiners hide inside words.
    continuation = rf"{marks}\p{{Nd}}\u00ad\u2060"
    other_letters = (
        rf"[\p{{L}}--{_letters_of(f'{_SPACED_SCRIPTS} {_UNSPACED_SCRIPTS}')}--\p{{sc=Common}}]"
    )
    alphabets = [_letters_of(script) for script in _SPACED_SCRIPTS.split()] + [other_letters]
    words = "|".join(rf"{letter}[{letter}{continuation}]*+" for letter in alphabets)
    choices = (
        # Plain ASCII, first because it is by far the quickest to match.
        r"[A-Za-z][A-Za-z0-9]*+(?![^\x00-\x7f])",
        r"[!-/:-@\[-`{-~](?![^\x00-\x7f])",
        rf"(?![\s\p{{Cc}}\p{{Cf}}])(?:{words}|\p{{Nd}}[\p{{Nd}}{marks}]*+|\X)",
    )
    return regex.compile("|".join(choices), regex.VERSION1)


_TOKEN = _token_pattern()
_ASCII_TOKEN = re.compile(r"([A-Za-z][A-Za-z0-9]*+|[0-9]++|[!-~])")
# A longer stretch is not cut all at once, which keeps the memory flat.
_MOST_AT_ONCE = 20_000


def tokenize(
    text: str, given_tokens: Sequence[Span] | None = None, start: int = 0, end: int | None = None
) -> Iterator[Span]:
    """The offsets of each token in `text[start:end]`, lazily.

    Given tokens are cut further, and never joined. Spaces, control characters and invisible
    format characters belong to no token.
    """
    end = len(text) if end is None else end
    if not given_tokens:
        return _spans(text, start, end)
    cuts = (min(cut, end) for cut in _cuts_without_a_space(text, given_tokens))
    stretches = pairwise(chain([start], cuts, [end]))
    return chain.from_iterable(_spans(text, *stretch) for stretch in stretches)


def words_of(text: str) -> list[str]:
    """The tokens themselves, of a short text."""
    return _TOKEN.findall(text)


def _spans(text: str, start: int, end: int) -> Iterator[Span]:
    if end - start > _MOST_AT_ONCE or not (stretch := text[start:end]).isascii():
        return map(regex.Match.span, _TOKEN.finditer(text, start, end))
    # Gaps and tokens take turns, so their lengths give the offsets without any match objects.
    edges = islice(accumulate(map(len, _ASCII_TOKEN.split(stretch)), initial=start), 1, None)
    return zip(edges, edges, strict=False)


def _cuts_without_a_space(text: str, given_tokens: Sequence[Span]) -> Iterator[int]:
    for start, end in given_tokens:
        if start and text[start - 1] != " ":
            yield start
        if text[end : end + 1] not in " ":
            yield end

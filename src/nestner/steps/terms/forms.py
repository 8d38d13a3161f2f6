"""The ways in which a text may write a term: its case, its plural, and what lies between words."""

import re
from functools import lru_cache

LONGEST_ABBREVIATION = 5
# "CADASIL" is an abbreviation, and "HYPERTENSION" is a word.
LONGEST_IN_CAPITALS = 8
_ORDINARY_WORD = re.compile(r"(?:^|-)[A-Za-z]?[a-z]{3,}(?:-|$)|-[A-Z][a-z]{2,}$")
# The endings of regular English and Latin plurals, and those of their singulars.
_SINGULARS = [
    (re.compile(plural), singular)
    for plural, singular in [
        ("(.+[^s])s", ""),
        ("(.{2,}(?:[sxzo]|[cs]h))es", ""),
        ("(.{2,})ies", "y"),
        ("(.{2,}[sx])es", "is"),
        ("(.{2,})ices", "ex"),
        ("(.{2,})ices", "ix"),
        ("(.{2,}l)ves", "f"),
        ("(.{3,})i", "us"),
        ("(.{4,})a", "um"),
        ("(.{4,})ae", "a"),
    ]
]
PLURAL_ENDINGS = ("s", "i", "a", "ae")
_HYPHEN = re.compile(r"[-‐‑–]([\r\n]\s*)?")
_LINE_END = re.compile(r"[\r\n\u2028]")
_FIELD = re.compile(r"[^\r\n:.,]{1,30}:")
_NARROWEST_WRAP = 30


def is_abbreviation(term: str) -> bool:
    """`ALL` is not `all`, but a list that has `LUNG CANCER`, `Gout` or `X-ray` means any case."""
    if " " in term or _ORDINARY_WORD.search(term):
        return False
    longest = LONGEST_IN_CAPITALS if term.isupper() else LONGEST_ABBREVIATION
    rest = term[1:] if term[1:].isalpha() else term
    return rest != rest.lower() and sum(map(str.isalpha, term)) <= longest


@lru_cache(maxsize=20_000)
def singulars(word: str) -> list[str]:
    """Whatever a word in lower case could be the plural of. Most of those are no real words."""
    stems = ((plural.fullmatch(word), ending) for plural, ending in _SINGULARS)
    return [stem[1] + ending for stem, ending in stems if stem]


def is_hyphen(gap: str) -> bool:
    """Whether this joins two words, unlike a dash or a bullet."""
    return _HYPHEN.fullmatch(gap) is not None


def has_line_end(text: str, start: int, end: int) -> bool:
    return _LINE_END.search(text, start, end) is not None


def is_wrapped(text: str, end: int, start: int, *, changes_case: bool) -> bool:
    """Whether the line that ends at `end` runs on at `start`, unlike a field or a list's item.

    `changes_case` says that the next line opens with a capital that the term lacks.
    """
    line = _LINE_END.split(text[max(0, end - _NARROWEST_WRAP) : end])[-1]
    if changes_case or text[end:start].strip():
        return False
    if len(line) == _NARROWEST_WRAP:
        return not (text[start].isupper() and _FIELD.match(text, start))
    return len(line.split()) > 2 and ":" not in line and not _FIELD.match(text, start)

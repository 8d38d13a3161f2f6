"""The words of a name, in a form that is the same for its usual variants.

Models store hashes of these forms, so a change to them needs a new version in `learned.py`.
"""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from hashlib import blake2b

import regex

_GREEK = {
    code: f" {unicodedata.name(chr(code)).split()[-1].lower()} "
    for code in (*range(ord("α"), ord("ω") + 1), *range(ord("Α"), ord("Ρ") + 1))
}
_LONE_GREEK = regex.compile(r"(?<!\p{Greek})\p{Greek}(?!\p{Greek})")
_ACCENTS = re.compile("[\u0300-\u036f\u00ad\u2060]")
_POSSESSIVE = re.compile(r"(?<=\w)['’][sS]\b")
_NON = re.compile(r"\bnon[\s‐‑-]+", re.IGNORECASE)
_WORD = regex.compile(r"\p{Han}|[\p{L}\p{M}--\p{Han}]+|\d+|\+", regex.VERSION1)
_ASCII_WORD = re.compile(r"[A-Za-z]+|\d+|\+")
_FILLERS = frozenset(("of", "the", "and", "or", "to", "in", "with"))
_ROMAN_NUMERALS = {
    numeral: str(number)
    for number, numeral in enumerate(("i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix"), 1)
}
_BRITISH = (("ae", "e"), ("oe", "e"), ("our", "or"), ("sulph", "sulf"))
_LONGEST_ABBREVIATION = 4


def name_words(name: str) -> tuple[str, ...]:
    """The words without case, accents, plural endings, British spelling and fillers like "of"."""
    # "Non-Hodgkin" is one word, so that it shares nothing with "Hodgkin".
    name = _NON.sub("non", _POSSESSIVE.sub("", name))
    if name.isascii():
        words = _ASCII_WORD.findall(name)
    else:
        name = _ACCENTS.sub("", unicodedata.normalize("NFKD", name))
        words = _WORD.findall(_LONE_GREEK.sub(lambda letter: letter[0].translate(_GREEK), name))
    forms = tuple(map(_base_form, words))
    return tuple(form for form in forms if form not in _FILLERS) or forms


def hashed(text: str) -> int:
    """A signed number of 64 bits that stands for the text."""
    digest = blake2b(text.encode(errors="replace"), digest_size=8).digest()
    return int.from_bytes(digest, "little", signed=True)


def spelling_hash(words: Sequence[str]) -> int:
    """Spaces and hyphens do not count, except after a number: "1,2" is not "12"."""
    return hashed("".join([f"{word} " if word.isdigit() else word for word in words]))


def is_abbreviation(text: str) -> bool:
    """Whether it is one short word with a capital after its first letter."""
    rest = text[1:] if len(text) > 2 else text
    return len(text) <= 2 * _LONGEST_ABBREVIATION and " " not in text and rest != rest.lower()


def is_numbering(word: str) -> bool:
    """Whether it is a number or a single letter, which tell the members of a family apart."""
    return word.isdigit() or (len(word) == 1 and word.isascii())


@lru_cache(1 << 16)
def _base_form(word: str) -> str:
    form = word.casefold()
    if len(word) > 2 and word.endswith("s") and word[:-1].isupper():
        return form[:-1]
    if len(word) <= _LONGEST_ABBREVIATION and (word.isupper() or len(word) < 4):
        return _ROMAN_NUMERALS.get(form, form)
    if form.endswith("ies"):
        form = form[:-3] + "y"
    elif form.endswith(("sses", "xes", "shes")):
        form = form[:-2]
    elif form.endswith("s") and not form.endswith(("ss", "us", "is")):
        form = form[:-1]
    for british, american in _BRITISH if len(form) > 5 else ():
        form = form.replace(british, american)
    return _ROMAN_NUMERALS.get(form, form)

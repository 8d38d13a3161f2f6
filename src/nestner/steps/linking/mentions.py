"""What a mention says, once its abbreviations are spelled out and its coordinations taken apart."""

import re
from collections import defaultdict
from collections.abc import Iterator

from nestner.document import Document
from nestner.evaluation.lengths import texts_of
from nestner.steps.abbreviations.definitions import definitions
from nestner.steps.linking.words import is_abbreviation

_WORD = re.compile(r"\w+(?:-\w+)*")
_CONJUNCTION = re.compile(r",?\s+(?:and\s*/\s*or|and|or)\s+|,\s+|(?<=[a-z]{3})\s*/\s*(?=[a-z]{3})")
_COORDINATED = re.compile(r"\s(?:and|or)\b|/")
_OPENING = re.compile(r" ?[(\[] ?")
_LONGEST_NAME = 300
_MOST_COMPARED = 50
_MOST_SHARED_WORDS = 3
_MOST_CONJUNCTS = 6


def mention_texts(document: Document) -> Iterator[tuple[str, ...]]:
    """For each entity the texts that may name it, the most trusted first.

    They are its text with the abbreviations that the document defines spelled out, its text as
    written, and another entity's text that the document seems to give as a name for it.
    """
    long_forms, aliases = _long_forms(document), _aliases(document)
    for entity in document.entities:
        written = " ".join(texts_of(entity)) if entity.fragments else entity.text
        texts = [_spelled_out(written, long_forms)]
        # The text's own definition of an abbreviation overrules any in a vocabulary.
        if texts[0] != written and not is_abbreviation(written):
            texts.append(written)
        if alias := aliases.get((written, entity.label)):
            texts.append(_spelled_out(alias, long_forms))
        yield tuple(texts)


def _long_forms(document: Document) -> dict[str, str]:
    long_forms: dict[str, str] = {}
    starts = defaultdict(list)
    for entity in document.entities:
        starts[entity.end].append(entity.start)
    for short, _, (start, end) in definitions(document.text):
        # "DM" stands for the whole entity in "type 2 diabetes mellitus (DM)".
        gaps = [(abs(each - start), each) for each in starts.get(end, ())]
        long = _spelled_out(document.text[min(gaps)[1] if gaps else start : end], long_forms)
        long_forms.setdefault(
            short.removesuffix("s") if short[:-1].isupper() else short, long[:_LONGEST_NAME]
        )
    return long_forms


def _spelled_out(mention: str, long_forms: dict[str, str]) -> str:
    if not long_forms or mention.islower():
        return mention
    return _WORD.sub(lambda word: _long_form(word[0], mention, long_forms), mention)


def _long_form(word: str, mention: str, long_forms: dict[str, str]) -> str:
    if found := long_forms.get(word) or long_forms.get(word.removesuffix("s")):
        # The mention may hold the definition itself.
        return "" if found in mention else found
    if "-" in word:
        return "-".join(_long_form(part, mention, long_forms) for part in word.split("-"))
    return word


def _aliases(document: Document) -> dict[tuple[str, str], str]:
    """Names in brackets, as in "amrubicin (SM-5887)", and abbreviations that are never defined."""
    aliases: dict[tuple[str, str], str] = {}
    text, starting = document.text, {(e.start, e.label): e for e in reversed(document.entities)}
    for entity in document.entities:
        opening = _OPENING.match(text, entity.end)
        inside = starting.get((opening.end(), entity.label)) if opening else None
        if inside and text.startswith((")", "]"), inside.end):
            aliases.setdefault((inside.text, entity.label), entity.text)
            aliases.setdefault((entity.text, entity.label), inside.text)
    names = dict.fromkeys((entity.text, entity.label) for entity in document.entities)
    shorts = [name for name in names if is_abbreviation(name[0]) and name not in aliases]
    longs: dict[tuple[str, str], list[str]] = defaultdict(list)
    for name, label in names if shorts else ():
        if not is_abbreviation(name):
            longs[name[0].lower(), label].append(name)
    for short, label in shorts:
        fitting = [
            long for long in longs[short[0].lower(), label][:_MOST_COMPARED] if _fits(short, long)
        ]
        if fitting:
            aliases[short, label] = fitting[0]
    return aliases


def _fits(short: str, long: str) -> bool:
    """Whether its letters come in order in the long form. "Ca" is a symbol, and fits nothing."""
    if short[1:] == short[1:].lower():
        return False
    remaining = iter(long.lower())
    return all(
        letter in remaining for letter in short.removesuffix("s").lower() if letter.isalnum()
    )


def coordinations(mention: str) -> Iterator[list[str]]:
    """The ways to read a mention as several, which share its first or its last words.

    One reading of "breast and ovarian cancer" is "breast cancer" and "ovarian cancer".
    """
    parts = [part.split() for part in _CONJUNCTION.split(mention)]
    if not (_COORDINATED.search(mention) and 1 < len(parts) <= _MOST_CONJUNCTS and all(parts)):
        return
    first, *middle, last = parts
    for before in range(min(len(first), _MOST_SHARED_WORDS + 1)):
        for after in range(min(len(last), _MOST_SHARED_WORDS + 1)):
            start, end = first[:before], last[len(last) - after :]
            own = [first[before:], *middle, last[: len(last) - after]]
            yield [" ".join([*start, *words, *end]) for words in own]

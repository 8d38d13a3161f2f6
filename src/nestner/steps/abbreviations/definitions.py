"""The abbreviations that a text defines, as in "cystic fibrosis (CF)", and their uses in it."""

import re
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from nestner.document import Entity, Span

_SHORT_FORM = r"\w[\w-]{1,9}"
_IN_BRACKETS = re.compile(r"[(\[]\s*+([^()\[\];]{2,200})[)\];]")
_OPENS_WITH_SHORT_FORM = re.compile(rf"({_SHORT_FORM})\s*(?:,\s|$)")
_ENDS_WITH_SHORT_FORM = re.compile(rf"(?<![\w-]){_SHORT_FORM}$")
# A long form never reaches back over the end of a clause, or a blank line.
_CLAUSE_END = re.compile(r"(?s).*(?:[;:!?]\s|\w\w\.\s|\n\s*\n|\s[(\[](?![^()\[\]]*[)\]])|[)\]]\s)")
_WORD = re.compile(r"[^\W_]+")
_LONGEST_LONG_FORM = 200

_AFTER_ENTITY = re.compile(rf"\s*\(\s*({_SHORT_FORM})\s*[),;]")
# Its first letter may belong to a word just before the entity, which was taken too short.
_CHARACTERS_BEFORE = 30


class Definition(NamedTuple):
    """A short form, where it stands, and where the long form that it abbreviates stands."""

    short: str
    short_span: Span
    long_span: Span


def definitions(text: str) -> Iterator[Definition]:
    """Each definition, with either form in round or square brackets after the other."""
    for brackets in _IN_BRACKETS.finditer(text):
        start = max(0, brackets.start() - _LONGEST_LONG_FORM)
        end = start + len(text[start : brackets.start()].rstrip())
        inside = _OPENS_WITH_SHORT_FORM.match(text, *brackets.span(1))
        if inside and _is_short_form(inside[1]):
            if clause := _CLAUSE_END.match(text, start, end):
                start = clause.end()
            if long_span := _long_form(inside[1], text, start, end):
                yield Definition(inside[1], inside.span(1), long_span)
                continue
        before = _ENDS_WITH_SHORT_FORM.search(text, max(0, end - 10), end)
        # A capital that only starts the word is no sign of an abbreviation here.
        if before and _is_short_form(before[0]) and not before[0][1:].islower():
            start = brackets.start(1)
            end = start + len(brackets[1].partition(", ")[0].rstrip())
            if _long_form(before[0], text, start, end) == (start, end):
                yield Definition(before[0], before.span(), (start, end))


def uses(text: str, short_forms: Container[str]) -> Iterator[tuple[str, Span]]:
    """Each whole word that is one of the short forms, also before a hyphen, as in "CF-like"."""
    for word in re.finditer(r"\w[\w-]*", text):
        short = word[0] if word[0] in short_forms else word[0].partition("-")[0]
        if short in short_forms:
            yield short, (word.start(), word.start() + len(short))


def defined_entities(text: str, entities: Iterable[Entity]) -> dict[str, list[Entity]]:
    """For each short form, the entities that are its whole long form. The first definition counts.

    An entity may have more words in front, as "type 2 diabetes mellitus (DM)" has.
    """
    by_end: dict[int, list[Entity]] = {}
    for entity in entities:
        by_end.setdefault(entity.end, []).append(entity)
    defined: dict[str, list[Entity]] = {}
    for short, _, (start, end) in definitions(text) if by_end else ():
        if whole := [each for each in by_end.get(end, ()) if each.start <= start]:
            nearest = max(each.start for each in whole)
            defined.setdefault(short, [each for each in whole if each.start == nearest])
    return defined


def with_abbreviations(
    text: str, entities: Sequence[Entity], *, either_order: bool = False
) -> list[Entity]:
    """Gives every use of a short form the label of the entity that it was defined for.

    Each use has the score of its definition, unless it was found with a better one. Only
    "cystic fibrosis (CF)" counts, as stored models expect, unless `either_order` is set.
    """
    defined: dict[str, Entity] = {}
    for entity in sorted(entities, key=lambda each: each.score or 0):
        found = _AFTER_ENTITY.match(text, entity.end)
        start = max(0, entity.start - _CHARACTERS_BEFORE)
        if found and _abbreviates(found[1], text[start : entity.end]):
            defined[found[1]] = entity
    if either_order:
        for short, long_forms in defined_entities(text, entities).items():
            defined.setdefault(short, max(long_forms, key=lambda each: each.score or 0))
    best = {entity: entity for entity in entities}
    for short, span in uses(text, defined) if defined else ():
        use = Entity(*span, defined[short].label, defined[short].score, text=short)
        if use not in best or (best[use].score or 0) < (use.score or 0):
            best[use] = replace(best.get(use, use), score=use.score)
    return list(best.values())


def _is_short_form(word: str) -> bool:
    return sum(map(str.isalpha, word)) >= 2 and not word.islower()


def _abbreviates(short: str, long: str) -> bool:
    """Whether its letters come in order, the first at the start of a word."""
    if not _is_short_form(short):
        return False
    letters = [re.escape(letter) for letter in short if letter.isalpha()]
    pattern = r"\b" + letters[0] + "".join(f"(?>.*?{letter})" for letter in letters[1:])
    return re.search(pattern, long, re.IGNORECASE | re.DOTALL) is not None


def _long_form(short: str, text: str, start: int, end: int) -> Span | None:
    """The last words of `text[start:end]` that `short` abbreviates.

    Those that have its letters as their initials are best. Otherwise the fewest that hold its
    letters in order count, as in the rule of Schwartz and Hearst (2003).
    """
    letters = [letter for letter in short.lower() if letter.isalpha()]
    words = list(_WORD.finditer(text, start, end))[-min(len(short) + 5, 2 * len(short) + 1) :]
    initials, fewest = [word[0][0].lower() for word in words], None
    for at in reversed(range(len(words))):
        long = text[words[at].start() : end]
        if initials[at] != letters[0] or len(long) <= len(short) or short in long.split():
            continue
        if _holds_in_order(initials[at:], letters) and initials[-1] == letters[-1]:
            return words[at].start(), end
        if fewest is None and _holds_in_order(long.lower(), letters):
            fewest = words[at].start(), end
    return fewest


def _holds_in_order(characters: Iterable[str], letters: list[str]) -> bool:
    unread = iter(characters)
    return all(letter in unread for letter in letters)

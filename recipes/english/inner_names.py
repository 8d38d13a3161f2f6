"""Names inside names. Flat corpora would teach that "Oslo" is no place in "Oslo Airport".

An inner name must be a name in its own right: a known place, a person's full name, or the firm
that a longer name starts with. So "Martin Luther King High School" holds one person.
"""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from conventions import is_adjective, split_path
from templates import kinds

import nestner
from nestner import Document, Entity

_WORD = re.compile(r"\w[\w.]*\.(?!\w)(?<=\.\w\.)|[\w&]+")
_HOLD_NO_NAMES = ("PER", "DATE")
_SURE = 0.5


class Known(NamedTuple):
    """In lower case. `personal` has every word of a person's name."""

    places: set[str]
    people: set[str]
    firms: set[str]
    personal: set[str]


@cache
def _listed(*names: str) -> set[str]:
    return {entry.lower() for name in names for entry in kinds()[name].entries if "{" not in entry}


@cache
def known() -> Known:
    """A string is a place if it is marked so more often than it is anything else."""
    documents = nestner.read(split_path("few-nerd/a", "train"))
    marked = Counter(
        e.text.lower()
        for document in documents
        for e in document.entities
        if e.label == "location-GPE" and not is_adjective(e.text.title())
    )
    common = Counter(w for each in documents for w in each.text.split() if w.islower())
    people = [
        entity.text.lower()
        for document in nestner.read(split_path("re-docred", "train")) + documents
        for entity in document.entities
        if entity.label.startswith(("PER", "person"))
    ]
    personal = Counter(word for name in people for word in name.split())
    places = {name for name, count in marked.items() if count > common[name] + personal[name]}
    places = {name for name in places - _listed("first", "last") if len(name) > 2}
    places |= _listed("city", "state", "country") - {"la"}
    given = _listed("first")
    full = {name for name in people if " " in name and name.split()[0] in given}
    return Known(places, full | _listed("famous"), _listed("known"), set(personal))


def with_inner_names(document: Document) -> Document:
    marked = {(each.start, each.end) for each in document.entities}
    found = (inner for name in document.entities for inner in _inside(document.text, name))
    added = {each for each in found if (each.start, each.end) not in marked}
    return document.with_entities([*document.entities, *added])


def _inside(text: str, name: Entity) -> Iterator[Entity]:
    if name.label in _HOLD_NO_NAMES or name.text.lower() in known().places:
        return
    words = [word.span() for word in _WORD.finditer(text, name.start, name.end)]
    reached = name.start
    for first, (start, _) in enumerate(words):
        for _, end in reversed(words[first:] if start >= reached else []):
            is_whole = (start, end) == (name.start, words[-1][1])
            if not is_whole and (label := _label(text[start:end].lower(), name, first)):
                yield Entity(start, end, label, name.score)
                reached = end
                break


def _label(part: str, name: Entity, word: int) -> str | None:
    if part in known().people or _is_full_name(part):
        return "PER"
    if part in known().places:
        return "LOC"
    return "ORG" if part in known().firms and not word and name.label != "LOC" else None


def _is_full_name(part: str) -> bool:
    first, _, last = part.partition(" ")
    return first in _listed("first") and last in _surnames()


@cache
def _surnames() -> set[str]:
    return _listed("last") - {"hall", "park", "hill", "green", "wood", "mills", "ward"}


def without_guessed_parts(taught: Document, gold: Document) -> Document:
    """Of the teacher's own guesses inside a name, only places that are no one's name stay.

    The gold's inner names keep their whole target, whatever the teacher made of them.
    """
    totals = Counter[tuple[int, int]]()
    for each in taught.entities:
        totals[each.start, each.end] += each.score
    sure = [each for each in taught.entities if totals[each.start, each.end] > _SURE]
    marked, kept = set(gold.entities), []
    for entity in taught.entities:
        start, end = entity.start, entity.end
        around = [e for e in sure if e.start <= start and end <= e.end and e.text != entity.text]
        if around and entity in marked:
            kept.append(Entity(start, end, entity.label, 1.0))
        elif not around or _is_inner_place(entity, around):
            kept.append(entity)
    return taught.with_entities(kept)


def _is_inner_place(entity: Entity, around: list[Entity]) -> bool:
    return (
        entity.label == "LOC"
        and entity.score > _SURE
        and entity.text.lower() not in known().personal
        and not any(e.label == "PER" or e.text.lower() in known().places for e in around)
    )

"""The step that marks entities as negated or uncertain, with no training."""

import os
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from hashlib import sha256
from importlib.resources import files
from itertools import islice

from nestner import guard
from nestner.document import Document, Entity
from nestner.errors import NestnerError
from nestner.steps.negation.cues import WORD, Cue, CueFinder, folded, parse_cues
from nestner.steps.negation.scopes import NEGATED, UNCERTAIN, Placed, Statement
from nestner.steps.negation.statements import statements
from nestner.steps.step import Step

_NITRIC_OXIDE = re.compile(r"[Nn]itric[\s-]oxide|xido n[ií]trico")
_MOST_CUES = 10_000
# These first characters say in which language to read a statement that gives no sign of its own.
_OPENING = 300


class Negation(Step):
    """Gives `Negated` or `Uncertain` to the entities that a cue such as "no" or "possible" reaches.

    `cues` is a file of the user's own cues, which add to the English and Spanish ones.
    """

    name = "negation"

    def __init__(self, cues: str | os.PathLike[str] | None = None) -> None:
        self.attributes = {NEGATED: (True,), UNCERTAIN: (True,)}
        own = [] if cues is None else _own_cues(os.fspath(cues))
        english, spanish = _bundled("english.txt"), _bundled("spanish.txt")
        self._english = CueFinder(english + own, head_is_last=True)
        self._spanish = CueFinder(spanish + own, head_is_last=False)
        self._only_english = _vocabulary(english) - _vocabulary(spanish)
        self._only_spanish = _vocabulary(spanish) - _vocabulary(english) - {"e", "u"}  # "vitamin E"
        described = [(cue.role, [*map(sorted, cue.places)]) for cue in english + spanish + own]
        self._digest = sha256(ascii(described).encode()).digest()

    def __call__(self, document: Document) -> Document:
        if not document.entities:
            return document
        marks = dict(self._marks(document))
        if not marks and not any(entity.attributes for entity in document.entities):
            return document
        return document.with_entities(self._marked(e, marks.get(e)) for e in document.entities)

    def limits(self) -> list[str]:
        return [
            "`Negated` and `Uncertain` come from rules with model-written lists of English and "
            "Spanish cues. They have no score, and look no further than the sentence."
        ]

    def digest(self) -> bytes:
        return self._digest

    def _marked(self, entity: Entity, mark: str | None) -> Entity:
        """The rules' answer replaces any earlier one."""
        if not mark and self.attributes.keys().isdisjoint(entity.attributes):
            return entity
        attributes = {k: v for k, v in entity.attributes.items() if k not in self.attributes}
        scores = {k: v for k, v in entity.attribute_scores.items() if k in attributes}
        if mark:
            attributes[mark] = True
        return replace(entity, attributes=attributes, attribute_scores=scores)

    def _marks(self, document: Document) -> Iterator[tuple[Entity, str]]:
        text, entities = document.text, document.entities
        no_is_a_name = "NO" in text and (
            _NITRIC_OXIDE.search(text) is not None or any(each.text == "NO" for each in entities)
        )
        opening = [folded(word) for word in WORD.findall(text, 0, _OPENING)]
        usual = self._finder_for(opening, self._english)
        for start, end, own in statements(text, entities):
            written = WORD.findall(text, start, end)
            words = list(map(folded, written))
            if no_is_a_name:
                words = [each if each == "NO" else folded(each) for each in written]
            finder = self._finder_for(words, usual)
            if finder.key_words.isdisjoint(words):
                continue
            starts = [word.start() for word in WORD.finditer(text, start, end)]
            placed = [_placed(entity, starts) for entity in own]
            marks = Statement(words, placed, finder).marks()
            for entity, place in zip(own, placed, strict=True):
                if place in marks:
                    yield entity, marks[place]

    def _finder_for(self, words: list[str], otherwise: CueFinder) -> CueFinder:
        """The language is that whose lists have more of the words: "sin" may be English."""
        english = len(self._only_english.intersection(words))
        spanish = len(self._only_spanish.intersection(words))
        if english == spanish:
            return otherwise
        return self._english if english > spanish else self._spanish


def _placed(entity: Entity, word_starts: Sequence[int]) -> Placed:
    first = max(bisect_right(word_starts, entity.start) - 1, 0)
    return Placed(first, max(bisect_left(word_starts, entity.end), first + 1), entity.label)


def _vocabulary(cues: list[Cue]) -> frozenset[str]:
    return frozenset(
        word for cue in cues for place in cue.places for word in place if word.isalpha()
    )


def _own_cues(path: str) -> list[Cue]:
    from nestner.formats.io.folders import open_file
    from nestner.formats.io.source import Reading

    guard.reading(path)
    source = open_file(path, Reading())
    if source.encoding is None:
        raise NestnerError("this is a binary file. Save the cues as plain text.", path)
    cues = list(islice(parse_cues(source.lines(), path, is_own=True), _MOST_CUES + 1))
    if not 0 < len(cues) <= _MOST_CUES:
        raise NestnerError(f"a file of cues must hold from 1 to {_MOST_CUES:,} of them.", path)
    return cues


def _bundled(name: str) -> list[Cue]:
    return list(parse_cues(files(__package__).joinpath(name).read_text("utf-8").splitlines(), name))

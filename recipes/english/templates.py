"""Contracts, CVs, forms, e-mail, chat and news, from the model-written templates in `written/`.

`names.txt` has lists under `== KIND LABEL`, and each line of the other files is a passage.

    {kind}        an entry of that list, with the list's label
    {~kind}       the same without the label, and {^kind} in capitals
    {kind1}       the same entry all through a passage; `#` hands the number on to an entry's parts
    {this/that}   one of these
    [text|LABEL]  an entity
     //           a line end
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from random import Random
from typing import NamedTuple

from nestner import Document, Entity

WRITTEN = Path(__file__).parent / "written"
# How often a passage of each genre is typed without any capital.
LOWER_CASE = {"contracts": 0, "cvs": 0, "forms": 0, "mail": 0.08, "chat": 0.3, "news": 0}
# How often a name comes from the corpora, so that a model cannot just learn the lists.
_HARVESTED_SHARE = 0.3
_PART = re.compile(r"\[([^\[\]|]+)\|([A-Z]+)\]|\{([^{}]*)\}")
_SLOT = re.compile(r"([~^]?)([a-z]+)(\d?)")


class Kind(NamedTuple):
    label: str
    entries: list[str]


class Filled(NamedTuple):
    text: str
    spans: tuple[tuple[int, int, str], ...] = ()

    def then(self, other: "Filled") -> "Filled":
        at = len(self.text)
        moved = ((start + at, end + at, label) for start, end, label in other.spans)
        return Filled(self.text + other.text, (*self.spans, *moved))

    def labelled(self, label: str) -> "Filled":
        return Filled(self.text, (*self.spans, (0, len(self.text), label))) if label else self


@cache
def kinds() -> dict[str, Kind]:
    found = {}
    for section in (WRITTEN / "names.txt").read_text(encoding="utf-8").split("== ")[1:]:
        heading, *lines = section.splitlines()
        name, _, label = heading.partition(" ")
        found[name] = Kind(label, [entry for line in lines for entry in line.split("; ")])
    return found


class Writer:
    """`harvested` has more entries for some kinds."""

    def __init__(self, harvested: Mapping[str, Sequence[str]], random: Random) -> None:
        self._harvested, self._random = harvested, random

    def passages(self, rounds: int) -> Iterator[Document]:
        """Every template once in each round."""
        templates = [
            (line, lower)
            for genre, lower in LOWER_CASE.items()
            for line in (WRITTEN / f"{genre}.txt").read_text(encoding="utf-8").splitlines()
        ]
        for _ in range(rounds):
            self._random.shuffle(templates)
            for template, lower in templates:
                text, spans = self.filled(template, {})
                if self._random.random() < lower and text.isascii():
                    text = text.lower()
                yield Document(text, {Entity(*span, 1.0) for span in spans})

    def filled(self, template: str, chosen: dict[str, Filled]) -> Filled:
        result, reached, template = Filled(""), 0, template.replace(" // ", "\n")
        for part in _PART.finditer(template):
            entity, label, slot = part.groups()
            if entity:
                own = self.filled(entity, chosen).labelled(label)
            elif "/" in slot:
                own = Filled(self._random.choice(slot.split("/")))
            else:
                own = self._entry(slot, chosen)
            result = result.then(Filled(template[reached : part.start()])).then(own)
            reached = part.end()
        return result.then(Filled(template[reached:]))

    def _entry(self, slot: str, chosen: dict[str, Filled]) -> Filled:
        sign, name, number = _SLOT.fullmatch(slot).groups()
        label, entries = kinds()[name]
        if not (number and (entry := chosen.get(name + number))):
            if name in self._harvested and self._random.random() < _HARVESTED_SHARE:
                entries = self._harvested[name]
            template = self._random.choice(entries).replace("#}", number + "}")
            entry = chosen[name + number] = self.filled(template, chosen)
        if sign == "^" and entry.text.isascii():
            entry = entry._replace(text=entry.text.upper())
        return entry if sign == "~" else entry.labelled(label)

"""An abbreviation that a text defines for an entity has that entity's label, all through it."""

import re
from collections.abc import Sequence
from dataclasses import replace

from nestner.document import Entity

_DEFINITION = re.compile(r"\s*\(\s*(\w[\w-]{1,9})\s*[),;]")
# Its first letter may belong to a word just before the entity, which was taken too short.
_CHARACTERS_BEFORE = 30


def with_abbreviations(text: str, entities: Sequence[Entity]) -> list[Entity]:
    """Each use has the score of its definition, unless it was found with a better one."""
    defined: dict[str, Entity] = {}
    for entity in sorted(entities, key=lambda each: each.score or 0):
        found = _DEFINITION.match(text, entity.end)
        start = max(0, entity.start - _CHARACTERS_BEFORE)
        if found and _abbreviates(found[1], text[start : entity.end]):
            defined[found[1]] = entity
    best = {entity: entity for entity in entities}
    for word in re.finditer(r"\w[\w-]*", text) if defined else ():
        short = word[0] if word[0] in defined else word[0].partition("-")[0]
        if source := defined.get(short):
            end = word.start() + len(short)
            use = Entity(word.start(), end, source.label, source.score, text=short)
            if use not in best or (best[use].score or 0) < (use.score or 0):
                best[use] = replace(best.get(use, use), score=use.score)
    return list(best.values())


def _abbreviates(short: str, long: str) -> bool:
    """It has a capital, and its letters come in order, the first at the start of a word."""
    letters = [re.escape(letter) for letter in short if letter.isalpha()]
    if len(letters) < 2 or short.islower():
        return False
    pattern = r"\b" + letters[0] + "".join(f"(?>.*?{letter})" for letter in letters[1:])
    return re.search(pattern, long, re.IGNORECASE | re.DOTALL) is not None

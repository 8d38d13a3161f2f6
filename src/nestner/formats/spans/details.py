"""Finds an entity's identifiers and attributes wherever a file keeps them."""

import re
from functools import lru_cache
from typing import Any

from nestner.document import AttributeValue, Concept, Entity, Link

# The type that brat gives to a normalisation.
REFERENCE = "Reference"
# The keys that `take_concepts` and `take_attributes` look for.
DETAIL_KEYS = frozenset({"attributes", "kb_id", "concept", "term_id"})
_NO_ID = ("", "-", "-1", "NIL")
_CODE = re.compile(r"[\w:./#-]*\d[\w:./#-]*")


@lru_cache(maxsize=65_536)
def concepts_in(field: str) -> tuple[Concept, ...]:
    """The concepts of a field such as "D001|D002". A variant such as "c|SUB|C|93|T" is one."""
    ids = [id for part in re.split("[|+;,]", field) if (id := part.strip()) not in _NO_ID]
    if not all(map(_CODE.fullmatch, ids)):
        ids = [field.strip()]
    return tuple(map(Concept, dict.fromkeys(ids)))


def joined_ids(entity: Entity) -> str:
    """The ids that share the first place, for a format with one field. The rest are runners-up."""
    return "|".join(each.id for each in entity.concepts if each.score == entity.concepts[0].score)


def take_concepts(meta: dict[str, Any]) -> tuple[Concept, ...]:
    """Remove the key that holds a span's identifiers from `meta`, and return them."""
    if "found_by" in meta and isinstance(meta.get("term_id"), str):
        return tuple(Concept(id) for id in meta.pop("term_id").split("|") if id)
    if type(meta.get("kb_id")) in (str, int):
        return concepts_in(str(meta.pop("kb_id")))
    if isinstance(field := meta.get("concept"), str) and re.fullmatch(r"\S*\d\S*", field):
        return concepts_in(meta.pop("concept"))
    return ()


def take_attributes(meta: dict[str, Any]) -> dict[str, AttributeValue]:
    """Remove the attributes under a plain key from `meta`. What can be none, as `false`, stays."""
    given = meta.get("attributes")
    if isinstance(given, list):
        found: dict[str, AttributeValue] = {x: True for x in given if x and isinstance(x, str)}
        rest: object = [each for each in given if not (each and isinstance(each, str))]
    elif isinstance(given, dict):
        found = {
            name: value if value is True else str(value)
            for name, value in given.items()
            if name and isinstance(value, str | int | float) and value is not False and value != ""
        }
        rest = {name: value for name, value in given.items() if name not in found}
    else:
        return {}
    meta["attributes"] = rest
    if not rest:
        del meta["attributes"]
    return found


def move_links_to_concepts(entities: list[Entity], links: list[Link]) -> list[Link]:
    """Make each normalisation of an entity one of its concepts, and return the other links.

    The link stays as well if it says more: it has a type of its own, or another link hangs on it.
    """
    if not any(link.kind == "normalisation" for link in links):
        return links
    targets = {target for link in links for _, target in link.arguments if isinstance(target, str)}
    found: dict[Entity | str, dict[str, Concept]] = {entity: {} for entity in entities}
    kept = []
    for link in links:
        own = found.get(link.arguments[0][1]) if link.kind == "normalisation" else None
        if own is not None and link.value:
            own[link.value] = Concept(link.value, link.text, link.score)
            if link.label == REFERENCE and link.id not in targets:
                continue
        kept.append(link)
    for entity in entities:  # they are new, and copies would take a third of the reading time
        given = {concept.id: concept for concept in entity.concepts}
        object.__setattr__(entity, "concepts", tuple((given | found[entity] | given).values()))
    return kept

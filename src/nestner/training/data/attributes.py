"""Which attributes the data has, and which of them a run learns."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from nestner.attributes import Value, attributes_of
from nestner.config.spec import Attribute
from nestner.document import Document, Entity
from nestner.errors import NestnerError, suggest
from nestner.log import log

# More values than this are free text or identifiers, which a softmax cannot learn.
_MOST_VALUES = 100


def attributes_to_learn(
    train: Iterable[Document], dev: Iterable[Document], names: Sequence[str]
) -> tuple[Attribute, ...]:
    found = _values(train)
    if not names:
        if found:
            counts = ", ".join(f"{name} ({each.total():,})" for name, each in found.items())
            log.info("The data has attributes, which --attributes would learn: %s.", counts)
        return ()
    in_dev = _values(dev)
    for name in names:
        if name not in found:
            raise NestnerError(
                f"no training entity has the attribute {name!r}. {_hint(name, found)}"
            )
        if len(found[name]) > _MOST_VALUES:
            raise NestnerError(
                f"the attribute {name!r} has {len(found[name]):,} values, and at most "
                f"{_MOST_VALUES} can be learned. Leave it out."
            )
        if name not in in_dev:
            log.warning("No dev entity has the attribute %r, so it cannot be scored.", name)
    return tuple(Attribute(name, tuple(sorted(found[name], key=repr))) for name in names)


def with_known_values(documents: list[Document], learned: Sequence[Attribute]) -> list[Document]:
    """An entity with any other value would teach that it lacks the attribute."""

    def is_known(document: Document) -> bool:
        found = _values([document])
        return all(set(found.get(each.name, ())) <= set(each.values) for each in learned)

    known = list(filter(is_known, documents))
    if left_out := len(documents) - len(known):
        log.warning(
            "Dev documents left out, for an attribute value that train lacks: %d.", left_out
        )
    return known


def value_chances(entity: Entity, soft: bool) -> dict[tuple[str, Value], float]:
    """With `soft`, a teacher's score for a value is its target."""
    scores = entity.attribute_scores if soft else {}
    return {(name, value): scores.get(name, 1.0) for name, value in attributes_of(entity).items()}


def _values(documents: Iterable[Document]) -> dict[str, Counter[Value]]:
    found: dict[str, Counter[Value]] = defaultdict(Counter)
    for entity in (entity for document in documents for entity in document.entities):
        for name, value in attributes_of(entity).items():
            found[name][value] += 1
    return dict(sorted(found.items()))


def _hint(name: str, found: dict[str, Counter[Value]]) -> str:
    if owners := [owner for owner, values in found.items() if name in values]:
        return f"It is a value of {owners[0]!r}: name that."
    return suggest(name, found) if found else "`nestner stats FILE` shows what was read."

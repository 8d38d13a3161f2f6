"""Which attributes the data has, and which of them a run learns."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from msgspec import Struct

from nestner.config.spec import Curve
from nestner.document import AttributeValue, Document
from nestner.errors import NestnerError, suggest
from nestner.log import log

# More values than this are free text or identifiers, which a softmax cannot learn.
_MOST_VALUES = 100


class Attribute(Struct, frozen=True):
    """A network gives the probability that it is absent, and then that of each value."""

    name: str
    values: tuple[AttributeValue, ...]
    calibration: Curve = Curve()


def attributes_to_learn(
    names: Sequence[str],
    train: Iterable[Document],
    dev: Iterable[Document],
    earlier: Sequence[Attribute],
) -> tuple[Attribute, ...]:
    """The `earlier` model's attributes keep their values, whether the data has them or not."""
    found, known = value_counts(train), {each.name: each.values for each in earlier}
    if not names:
        if found:
            counts = ", ".join(f"{name} ({each.total():,})" for name, each in found.items())
            log.info("The data has attributes, which --attributes would learn: %s.", counts)
        return ()
    in_dev, attributes = value_counts(dev), []
    for name in names:
        values = {*found.get(name, ()), *known.get(name, ())}
        if not values:
            cause = f"no training entity has the attribute {name!r}."
            raise NestnerError(f"{cause} {_hint(name, found)}")
        if len(values) > _MOST_VALUES:
            raise NestnerError(
                f"the attribute {name!r} has {len(values):,} values, and at most "
                f"{_MOST_VALUES} can be learned. Leave it out."
            )
        if name in found and name not in in_dev:
            log.warning("No dev entity has the attribute %r, so it cannot be scored.", name)
        attributes.append(Attribute(name, tuple(sorted(values, key=repr))))
    return tuple(attributes)


def value_counts(documents: Iterable[Document]) -> dict[str, Counter[AttributeValue]]:
    found: dict[str, Counter[AttributeValue]] = defaultdict(Counter)
    for entity in (entity for document in documents for entity in document.entities):
        for name, value in entity.attributes.items():
            found[name][value] += 1
    return dict(sorted(found.items()))


def _hint(name: str, found: dict[str, Counter[AttributeValue]]) -> str:
    if owners := [owner for owner, values in found.items() if name in values]:
        return f"It is a value of {owners[0]!r}: name that."
    return suggest(name, found) if found else "`nestner stats FILE` shows what was read."

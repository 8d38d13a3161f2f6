"""What the data says of each label of relation: what it joins, and whether it has a direction."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from msgspec import Struct

from nestner.document import Entity
from nestner.relations import Relation

# Annotators draw a relation that has no direction from left to right, whatever it joins.
_LEAST_IN_TEXT_ORDER = 0.85
_LEAST_MIXED = 40
_LEAST_BALANCE = 0.75


class Kind(Struct, frozen=True):
    """`joins` has the labels of a head and a tail. `excludes` has the labels that no pair had
    beside it, and its own if none had it both ways. `known_by` is the share of an ensemble's
    members that know it."""

    label: str
    joins: tuple[tuple[str, str], ...]
    is_directed: bool = True
    excludes: tuple[str, ...] = ()
    known_by: float = 1.0


def kinds_in(documents: Iterable[Sequence[Relation]]) -> list[Kind]:
    """From each document's relations."""
    by_label: dict[str, list[Relation]] = defaultdict(list)
    goes_with: dict[str, set[str]] = defaultdict(set)
    both_ways = Counter[str]()
    for relations in documents:
        by_pair: dict[frozenset[Entity], set[tuple[str, Entity]]] = defaultdict(set)
        for each in relations:
            by_label[each.label].append(each)
            by_pair[frozenset((each.head, each.tail))].add((each.label, each.head))
        for own in by_pair.values():
            for label, head in own:
                others = {other for other, _ in own - {(label, head)}}
                goes_with[label] |= others
                both_ways[label] += label in others
    return [
        Kind(
            label,
            tuple(sorted({(each.head.label, each.tail.label) for each in own})),
            _has_direction(own, both_ways[label]),
            tuple(sorted(by_label.keys() - goes_with[label])),
        )
        for label, own in sorted(by_label.items())
    ]


def merged(kinds: Iterable[Kind]) -> tuple[Kind, ...]:
    """One for each label, which allows all that any of them does."""
    by_label: dict[str, list[Kind]] = defaultdict(list)
    for kind in kinds:
        by_label[kind.label].append(kind)
    return tuple(
        Kind(
            label,
            tuple(sorted({pair for each in own for pair in each.joins})),
            all(each.is_directed for each in own),
            tuple(sorted(set(own[0].excludes).intersection(*(each.excludes for each in own)))),
        )
        for label, own in sorted(by_label.items())
    )


def _has_direction(relations: Sequence[Relation], both_ways: int) -> bool:
    """In doubt it has one, because a direction that is dropped cannot be had back."""
    declared = sum(not each.is_directed for each in relations)
    if max(declared, both_ways) > len(relations) / 2:
        return False
    if sum(not each.is_backward for each in relations) < _LEAST_IN_TEXT_ORDER * len(relations):
        return True
    # Does it go from A to B about as often as from B to A?
    mixed = Counter((r.head.label, r.tail.label) for r in relations if r.head.label != r.tail.label)
    agreeing = sum(count * (count - 1) for count in mixed.values())
    opposed = sum(count * mixed[tail, head] for (head, tail), count in mixed.items())
    return mixed.total() < _LEAST_MIXED or opposed < _LEAST_BALANCE * agreeing

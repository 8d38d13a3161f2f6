"""A document's links as relations: labelled pairs of its entities."""

from collections.abc import Iterable, Iterator
from itertools import count, pairwise
from typing import NamedTuple

from nestner.document import Document, Entity, Link, Span, text_order

# The `value` of a link whose arguments could change places.
UNDIRECTED = "undirected"


class Relation(NamedTuple):
    """From the `head`, which is a link's Arg1, to the `tail`. A person's has no score."""

    head: Entity
    label: str
    tail: Entity
    score: float | None = None
    is_directed: bool = True

    @property
    def is_backward(self) -> bool:
        """Whether the tail comes first in the text."""
        return text_order(self.tail) < text_order(self.head)

    @property
    def overlaps(self) -> bool:
        return self.head.start < self.tail.end and self.tail.start < self.head.end

    @property
    def span(self) -> Span:
        """The stretch of text that the two entities cover together."""
        return min(self.head.start, self.tail.start), max(self.head.end, self.tail.end)

    def key(self, is_directed: bool) -> tuple[Entity, str, Entity]:
        """What two relations share if they are the same one."""
        if not is_directed and self.is_backward:
            return self.tail, self.label, self.head
        return self.head, self.label, self.tail

    def as_link(self, id: str) -> Link:
        arguments = ("Arg1", self.head), ("Arg2", self.tail)
        value = "" if self.is_directed else UNDIRECTED
        return Link(id, "relation", self.label, arguments, value, score=self.score)


def relations_of(document: Document) -> list[Relation]:
    """The links that join two of the document's entities.

    A set of equivalent entities, as brat has them, joins each to the next in the text.
    """
    if not document.links:
        return []
    own: dict[Entity | str, Entity] = {entity: entity for entity in document.entities}
    found = []
    for link in document.links:
        if link.kind == "equivalence":
            members = {own[target] for _, target in link.arguments if target in own}
            for head, tail in pairwise(sorted(members, key=text_order)):
                found.append(Relation(head, link.label, tail, link.score, is_directed=False))
        elif link.kind == "relation" and len(link.arguments) == 2:
            (role, first), (_, second) = link.arguments
            if role == "Arg2":
                first, second = second, first
            if (one := own.get(first)) and (other := own.get(second)):
                found.append(Relation(one, link.label, other, link.score, link.value != UNDIRECTED))
    return found


def joins_entities(link: Link) -> bool:
    """Whether `relations_of` reads all of it."""
    is_pair = link.kind == "relation" and len(link.arguments) == 2
    is_plain = all(isinstance(target, Entity) for _, target in link.arguments)
    return is_plain and (is_pair or link.kind == "equivalence")


def with_relations(document: Document, relations: Iterable[Relation]) -> Document:
    """The document with a link more for each."""
    links = map(Relation.as_link, relations, _free_ids(document))
    return document.with_links((*document.links, *links))


def with_own_entities(document: Document) -> Document:
    """After a change to its entities: links name them as they now are, or go if they are gone."""
    if not document.links:
        return document
    own: dict[Entity | str, Entity] = {entity: entity for entity in document.entities}
    return document.with_links(
        link._replace(arguments=tuple((role, own.get(x, x)) for role, x in link.arguments))
        for link in document.attached_links()
    )


def _free_ids(document: Document) -> Iterator[str]:
    taken = {link.id for link in document.links}
    return (id for number in count(1) if (id := f"R{number}") not in taken)

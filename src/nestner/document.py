"""The data model. Offsets are code points into the untouched text, end exclusive."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, fields, replace
from operator import index
from typing import Any, ClassVar, Literal, NamedTuple, Protocol

from nestner.coverage import Coverage
from nestner.errors import NestnerError

Span = tuple[int, int]
# True stands for an attribute that has no values, such as "Negated".
AttributeValue = str | bool


class Concept(NamedTuple):
    """The entry of a vocabulary that an entity stands for, such as "MESH:D006073".

    `name` is the vocabulary's preferred name. A concept that a person chose has no `score`.
    """

    id: str
    name: str = ""
    score: float | None = None


@dataclass(frozen=True, slots=True, init=False)
class Entity:
    """A labelled span. Two entities are equal when their labels and their pieces are.

    `text` is filled in by the `Document` that holds the entity. `fragments` are the pieces of a
    discontinuous entity, from `start` to `end`, and are empty for any other. `attributes` give
    each name a value, or True where it has none, as with "Negated", and `attribute_scores` a
    model's score for each. `concepts` are its identifiers, best first. `meta` carries a file's
    other keys.
    """

    start: int
    end: int
    label: str
    score: float | None = field(default=None, compare=False)
    _: KW_ONLY
    text: str = field(default="", compare=False)
    fragments: tuple[Span, ...] = field(default=(), repr=False)
    attributes: Mapping[str, AttributeValue] = field(
        default_factory=dict, compare=False, repr=False
    )
    attribute_scores: Mapping[str, float] = field(default_factory=dict, compare=False, repr=False)
    concepts: tuple[Concept, ...] = field(default=(), compare=False, repr=False)
    meta: Mapping[str, Any] = field(default_factory=dict, compare=False, repr=False)

    def __init__(
        self,
        start: int,
        end: int,
        label: str,
        score: float | None = None,
        *,
        text: str = "",
        fragments: tuple[Span, ...] = (),
        attributes: Mapping[str, AttributeValue] | None = None,
        attribute_scores: Mapping[str, float] | None = None,
        concepts: Iterable[Concept] = (),
        meta: Mapping[str, Any] | None = None,
    ) -> None:
        if type(start) is not int or type(end) is not int:
            start, end = _whole_number(start), _whole_number(end)
        if not 0 <= start < end:
            raise NestnerError(
                f"the span {start}-{end} is impossible: "
                "it must start at 0 or later, and end after its start."
            )
        if not isinstance(label, str) or not label.strip():
            raise NestnerError(f"the span {start}-{end} needs a label as text, not {label!r}.")
        if fragments != ():
            pieces = sorted({(_whole_number(a), _whole_number(b)) for a, b in fragments or ()})
            fragments = () if pieces == [(start, end)] else tuple(pieces)
        if attributes:
            _check_attributes(attributes)
        if concepts != ():
            concepts = _checked_concepts(concepts)
        _set_start(self, start)
        _set_end(self, end)
        _set_label(self, label)
        _set_score(self, score)
        _set_text(self, text)
        _set_fragments(self, fragments)
        _set_attributes(self, {} if attributes is None else attributes)
        _set_scores(self, {} if attribute_scores is None else attribute_scores)
        _set_concepts(self, concepts)
        _set_meta(self, {} if meta is None else meta)

    @property
    def pieces(self) -> tuple[Span, ...]:
        """The fragments, or else the one span."""
        return self.fragments or ((self.start, self.end),)


# A frozen dataclass's own way to set a field would be the largest cost of reading a file.
_SETTERS = [vars(Entity)[each.name].__set__ for each in fields(Entity)]
_set_start, _set_end, _set_label, _set_score, _set_text = _SETTERS[:5]
_set_fragments, _set_attributes, _set_scores, _set_concepts, _set_meta = _SETTERS[5:]

LinkKind = Literal[
    "trigger", "event", "relation", "equivalence", "attribute", "normalisation", "note"
]


class Link(NamedTuple):
    """An annotation that is no entity, such as a relation, an event or a note.

    Each argument is a role, which may be empty, and an entity or another link's `id`.
    An event's first argument is its trigger, and a trigger has `pieces` of the text instead.
    `value` is an attribute's value, a normalisation's entry, such as "MeSH:D006073", or
    "undirected" for a relation that has no direction.
    A link that a model found has a `score`.
    """

    id: str
    kind: LinkKind
    label: str
    arguments: tuple[tuple[str, Entity | str], ...] = ()
    value: str = ""
    text: str = ""
    pieces: tuple[Span, ...] = ()
    score: float | None = None


class Converters(Protocol):
    """The formats and the views depend on this module, so the package's front supplies them."""

    def to_record(self, document: "Document") -> dict[str, Any]: ...

    def from_record(self, record: Mapping[str, Any]) -> "Document": ...

    def to_html(self, document: "Document") -> str: ...


@dataclass(frozen=True, slots=True, init=False)
class Document:
    """An immutable text and its entities, which may nest, share a span or cross.

    Entities are sorted by start, longest first, then by label; a repeated one is kept once,
    with the attributes and concepts of all its copies.
    `tokens` and `sentences` are the boundaries that a file gave, if it gave any.
    `annotated` says what was looked for, if that is not every label in all of the text.
    """

    text: str
    entities: tuple[Entity, ...]
    id: str | None
    meta: Mapping[str, Any] = field(hash=False)
    tokens: tuple[Span, ...] | None = field(repr=False)
    sentences: tuple[Span, ...] | None = field(repr=False)
    links: tuple[Link, ...] = field(repr=False)
    annotated: Coverage | None = field(repr=False)
    _converters: ClassVar[Converters]

    def __init__(
        self,
        text: str,
        entities: Iterable[Entity] = (),
        *,
        id: str | None = None,
        meta: Mapping[str, Any] | None = None,
        tokens: Iterable[Sequence[int]] | None = None,
        sentences: Iterable[Sequence[int]] | None = None,
        links: Iterable[Link] = (),
        annotated: Coverage | None = None,
    ) -> None:
        if not isinstance(text, str):
            raise NestnerError(f"a document's text must be a str, not {type(text).__name__}.")
        assign = object.__setattr__
        assign(self, "text", text)
        assign(self, "entities", _placed(entities, text))
        assign(self, "id", id)
        assign(self, "meta", dict(meta) if meta else {})
        assign(self, "tokens", _boundaries(tokens, "token", text))
        assign(self, "sentences", _boundaries(sentences, "sentence", text))
        assign(self, "links", tuple(links))
        assign(self, "annotated", None if annotated is None else _fitting(annotated, text))

    def with_entities(self, entities: Iterable[Entity]) -> "Document":
        """The same document with other entities."""
        return self._with("entities", _placed(entities, self.text))

    def with_links(self, links: Iterable[Link]) -> "Document":
        """The same document with other links."""
        return self._with("links", tuple(links))

    def _with(self, changed: str, value: object) -> "Document":
        copy = object.__new__(type(self))
        # The rest is checked already, and each step of a tagger makes such a copy.
        for name in Document.__slots__:
            object.__setattr__(copy, name, getattr(self, name))
        object.__setattr__(copy, changed, value)
        object.__setattr__(copy, "meta", dict(self.meta))
        return copy

    def attached_links(self) -> tuple[Link, ...]:
        """The links, but for those that hang, however indirectly, on an entity that is gone."""
        if not self.links:
            return ()
        hanging = defaultdict(list)
        for link in self.links:
            for _, target in link.arguments:
                hanging[target].append(link.id)
        lost: set[Entity | str] = set()
        gone = hanging.keys() - {*self.entities, *(link.id for link in self.links)}
        triggers = {link.id for link in self.links if link.kind == "trigger"}
        while gone:
            lost |= gone
            gone = {id for target in gone for id in hanging[target] if id not in lost}
            # A trigger goes with its last event, or brat would take it for an entity.
            gone = gone or {id for id in triggers - lost if lost.issuperset(hanging[id])}
        return tuple(link for link in self.links if link.id not in lost)

    def to_dict(self) -> dict[str, Any]:
        """The document as a record of nestner's JSON Lines."""
        return self._converters.to_record(self)

    @classmethod
    def from_dict(cls, record: Mapping[str, Any]) -> "Document":
        """The document of one record, checked as if it came from a file."""
        return cls._converters.from_record(record)

    def _repr_html_(self) -> str:
        return self._converters.to_html(self)


def _whole_number(offset: Any) -> int:
    if isinstance(offset, bool) or not hasattr(offset, "__index__"):
        raise NestnerError(f"an offset must be a whole number, not {offset!r}.")
    return index(offset)


def _check_attributes(attributes: Mapping[str, AttributeValue]) -> None:
    if not isinstance(attributes, Mapping) or not all(
        isinstance(name, str) and name and (value is True or (isinstance(value, str) and value))
        for name, value in attributes.items()
    ):
        raise NestnerError(
            f"attributes give each name a text or True, unlike {attributes!r:.80}. "
            "Leave out an attribute that does not apply."
        )


def _checked_concepts(concepts: Iterable[Concept]) -> tuple[Concept, ...]:
    given = tuple(concepts or ())
    if not all(isinstance(c, Concept) and isinstance(c.id, str) and c.id for c in given):
        raise NestnerError(
            f"concepts are each a Concept(id, name, score), unlike {concepts!r:.80}."
        )
    return given


def _placed(entities: Iterable[Entity], text: str) -> tuple[Entity, ...]:
    placed: list[Entity] = []
    is_sorted = True
    for entity in entities:
        if not isinstance(entity, Entity):
            raise NestnerError(f"expected an Entity(start, end, label), not {entity!r}.")
        if entity.end > len(text):
            raise NestnerError(
                f"the span {entity.start}-{entity.end} ends after its text, "
                f"which has {len(text)} characters."
            )
        surface = text[entity.start : entity.end]
        if entity.text != surface:
            if entity.text:
                raise NestnerError(
                    f"the span {entity.start}-{entity.end} covers {surface[:60]!r}, "
                    f"but its text is given as {entity.text[:60]!r}."
                )
            entity = Entity(  # `replace` takes twice as long
                entity.start,
                entity.end,
                entity.label,
                entity.score,
                text=surface,
                fragments=entity.fragments,
                attributes=entity.attributes,
                attribute_scores=entity.attribute_scores,
                concepts=entity.concepts,
                meta=entity.meta,
            )
        if is_sorted and placed and placed[-1].start >= entity.start:
            is_sorted = text_order(placed[-1]) < text_order(entity)
        placed.append(entity)
    if is_sorted:  # sorting the entities of a huge document would take as much memory again
        return tuple(placed)
    kept: list[Entity] = []
    for entity in sorted(placed, key=text_order):
        if not kept or kept[-1].end != entity.end or kept[-1] != entity:
            kept.append(entity)
        elif entity.attributes or entity.concepts:
            known = {concept.id for concept in kept[-1].concepts}
            kept[-1] = replace(
                kept[-1],
                attributes={**entity.attributes, **kept[-1].attributes},
                attribute_scores={**entity.attribute_scores, **kept[-1].attribute_scores},
                concepts=(*kept[-1].concepts, *(c for c in entity.concepts if c.id not in known)),
            )
    return tuple(kept)


def _fitting(coverage: Coverage, text: str) -> Coverage | None:
    if not isinstance(coverage, Coverage):
        raise NestnerError(f"annotated takes a Coverage(labels, stretches), not {coverage!r:.60}.")
    if coverage.stretches and (end := coverage.stretches[-1][1]) > len(text):
        raise NestnerError(
            f"an annotated stretch ends at {end}, after its text of {len(text)} characters."
        )
    return None if coverage == Coverage() else coverage


def text_order(entity: Entity) -> tuple[int, int, str, tuple[Span, ...]]:
    """The key by which a document sorts its entities."""
    return entity.start, -entity.end, entity.label, entity.fragments


def _boundaries(
    spans: Iterable[Sequence[int]] | None, kind: str, text: str
) -> tuple[Span, ...] | None:
    if spans is None:
        return None
    checked = []
    position, length = 0, len(text)
    for start, end in spans:
        if not position <= start < end <= length:
            raise NestnerError(
                f"the {kind} {start}-{end} is empty, out of order or outside its text."
            )
        checked.append((start, end))
        position = end
    return tuple(checked)

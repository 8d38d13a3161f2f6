"""nestner's own format: JSON Lines, a document a line.

A user's own keys pass through as metadata. Anything that a later release adds goes under the key
"nestner", with a "version" there if an older reader would misread the record. No version means
version 1. Version 2 adds attributes, links, partial annotation, and entities that differ only in
their fragments. Version 3 adds an entity's concepts and a link's score.
"""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from msgspec import Struct, structs

from nestner.coverage import Coverage
from nestner.document import Concept, Document, Entity, Link, LinkKind, Span
from nestner.errors import NestnerError
from nestner.formats.generic.span_records import checked_fragments, with_inner_spans
from nestner.formats.io import fields, json_text
from nestner.formats.io.fields import Record
from nestner.formats.io.source import Reading, Source
from nestner.formats.notes import Notes, shown
from nestner.formats.spans.details import move_links_to_concepts
from nestner.formats.spans.offsets import ASTRAL, RawSpan, check_unit, distinct, place

VERSION = 3
_ENTITIES_AT_ONCE = 10_000
_OWN = "nestner"
_DOCUMENT_KEYS = frozenset({"id", "text", "entities", "tokens", "sentences", _OWN})
_PLAIN_KEYS = frozenset({"id", "text", "entities"})
_PLAIN_ENTITY_KEYS = frozenset({"start", "end", "label", "text", "score"})
_ENTITY_KEYS = frozenset({"start", "end", "label", "text", "score", "fragments", _OWN})


class _Target(Struct):
    start: int
    end: int
    label: str
    fragments: tuple[Span, ...] = ()


class _Link(Struct):
    id: str
    kind: LinkKind
    label: str
    arguments: tuple[tuple[str, _Target | str], ...] = ()
    value: str = ""
    text: str = ""
    pieces: tuple[Span, ...] = ()
    score: fields.Number = None


class _Concept(Struct):
    id: str
    name: str | None = None
    score: fields.Number = None


class _Coverage(Struct, forbid_unknown_fields=True):
    labels: list[str] | None = None
    stretches: list[Span] | None = None
    flat: bool = False


class _Own(Struct):
    meta: dict[Any, Any] | None = None
    attributes: dict[str, str | bool | None] | None = None
    attribute_scores: dict[str, fields.Number] | None = None
    concepts: list[_Concept] | None = None
    links: list[_Link] | None = None
    annotated: _Coverage | None = None


class _Version(Struct):
    version: int | None = None


class _Entity(Struct):
    start: int
    end: int
    label: str
    text: str | None = None
    score: fields.Number = None
    fragments: list[Span] | None = None
    nestner: Any = None


class _Document(Struct):
    text: str
    id: fields.Id = None
    entities: list[_Entity] | None = None


def to_record(document: Document, *, entities: bool = True) -> dict[str, Any]:
    """The document as a dictionary of JSON values."""
    record: dict[str, Any] = {} if document.id is None else {"id": document.id}
    record["text"] = document.text
    # Even an outline has one entity, by which `matches` knows the format.
    record["entities"] = list(map(_entity_record, document.entities[: None if entities else 1]))
    for key, spans in (("tokens", document.tokens), ("sentences", document.sentences)):
        if spans is not None:
            record[key] = [list(span) for span in spans]
    own: dict[str, Any] = {}
    if links := document.attached_links():
        own["links"] = list(map(_link_record, links))
    if document.annotated:
        own["annotated"] = _coverage_record(document.annotated)
    if (version := _version(document)) > 1:
        record[_OWN] = {"version": version, **own}
    return _with_meta(record, document.meta, _DOCUMENT_KEYS)


def from_record(record: Mapping[str, Any]) -> Document:
    """The document of one record, checked as if it came from a file."""
    if not isinstance(record, Mapping):
        raise NestnerError(f"a record must be an object, not {shown(record)}.")
    source = Source("record", "", tuple, Reading())
    document = parse(record, source)
    source.reading.notes.report(source.name)
    return document


def matches(record: Record) -> bool:
    entities = record.get("entities")
    if not isinstance(entities, list) or "text" not in record:
        return _OWN in record
    if not entities:
        # Doccano's exports have the same keys until they have a span.
        return _OWN in record or not (record.get("relations") == [] or "cats" in record)
    return isinstance(first := entities[0], dict) and "start" in first and "label" in first


def parse(record: Record, source: Source) -> Document:
    own = _own(record[_OWN]) if _OWN in record else None
    given = fields.checked(record, _Document)
    entities = _entities(given, record.get("entities") or (), source)
    if _PLAIN_KEYS.issuperset(record):
        return Document(given.text, entities, id=fields.name(given.id))
    meta = _meta(record, _DOCUMENT_KEYS, own)
    rest: dict[str, Any] = {}
    for key in ("tokens", "sentences"):
        if record.get(key) is None:
            continue
        if _is_foreign(key, record[key]):
            meta |= fields.other_keys({key: record[key]})
        else:
            rest[key] = fields.checked(record[key], list[Span], key)
    if own and own.links:
        links = [_link(each, given.text) for each in own.links]
        rest["links"] = move_links_to_concepts(entities, links)
    if own and own.annotated:
        rest["annotated"] = Coverage(**structs.asdict(own.annotated))
    return Document(given.text, entities, id=fields.name(given.id), meta=meta, **rest)


def write(documents: Iterable[Document], notes: Notes) -> Iterator[str]:
    for document in documents:
        if len(document.entities) <= _ENTITIES_AT_ONCE:
            yield json_text.dumps(to_record(document)) + "\n"
        else:
            yield from _line_in_pieces(document)


def _line_in_pieces(document: Document) -> Iterator[str]:
    """The same line, without all the entities' records in memory."""
    entities = document.entities
    outline = to_record(document, entities=False)
    for number, (key, value) in enumerate(outline.items()):
        yield f"{',' if number else '{'}{json_text.dumps(key)}:"
        if key != "entities":
            yield json_text.dumps(value)
            continue
        for start in range(0, len(entities), _ENTITIES_AT_ONCE):
            records = list(map(_entity_record, entities[start : start + _ENTITIES_AT_ONCE]))
            yield ("," if start else "[") + json_text.dumps(records)[1:-1]
        yield "]"
    yield "}\n"


def write_array(documents: Iterable[Document], notes: Notes) -> Iterator[str]:
    return json_text.as_array(map(to_record, documents))


def _entities(given: _Document, records: Iterable[Record], source: Source) -> list[Entity]:
    """The quick way, until an entity has something to convert, trim, carry or report."""
    text, spans, options = given.text, given.entities or (), source.options
    if source.reading.for_tagging:
        return []
    is_unsure = spans and spans[-1].text is None and not text.isascii() and ASTRAL.search(text)
    if all(map(_PLAIN_ENTITY_KEYS.issuperset, records)) and not (
        options.offsets or options.ends or is_unsure
    ):
        entities = []
        for each in spans:
            start, end = each.start, each.end
            covered = text[start:end].strip()
            if start < 0 or not 0 < len(covered) == end - start or each.text not in (covered, None):
                break
            entities.append(Entity(start, end, each.label.strip(), each.score, text=covered))
        else:
            return distinct(entities, source)
    mentions = with_inner_spans(list(map(_mention, spans, records)), text, source)
    if is_unsure:
        check_unit(text, mentions, "utf-16", source)
    return place(text, mentions, source)


def _mention(entity: _Entity, record: Record) -> RawSpan:
    whole = entity.start, entity.end
    parts = checked_fragments(entity.fragments, whole) if entity.fragments else [whole]
    own = _own(entity.nestner)
    meta = _meta(record, _ENTITY_KEYS, own)
    mention = RawSpan(parts, entity.label, entity.text, entity.score, meta)
    if own is None:
        return mention
    return structs.replace(
        mention,
        # A data frame fills in the attributes that other entities have.
        attributes={name: value for name, value in (own.attributes or {}).items() if value},
        attribute_scores={k: v for k, v in (own.attribute_scores or {}).items() if v is not None},
        concepts=tuple(Concept(x.id, x.name or "", x.score) for x in own.concepts or ()),
    )


def _own(value: object) -> _Own | None:
    """What is under the reserved key, which a table holds as JSON text."""
    if value is None:
        return None
    if isinstance(value, str):
        with suppress(ValueError, RecursionError):
            value = json.loads(value)
    if (fields.checked(value, _Version, _OWN).version or 1) > VERSION:
        raise NestnerError("a newer nestner wrote this record. Upgrade nestner to read it.")
    return fields.checked(value, _Own, _OWN)


def _link(given: _Link, text: str) -> Link:
    arguments = tuple([(role, _target(to)) for role, to in given.arguments])
    needed = given.pieces if given.kind == "trigger" else arguments
    if not needed or not all(0 <= start < end <= len(text) for start, end in given.pieces):
        raise NestnerError(
            f"the link {shown(given.id)} needs arguments or, as a trigger, pieces of the text."
        )
    return Link(given.id, given.kind, given.label, arguments, *structs.astuple(given)[4:])


def _target(to: _Target | str) -> Entity | str:
    if isinstance(to, str):
        return to
    return Entity(to.start, to.end, to.label.strip(), fragments=to.fragments)


def _link_record(link: Link) -> dict[str, Any]:
    record = link._asdict() | {
        "arguments": [
            [role, to if isinstance(to, str) else _span_record(to)] for role, to in link.arguments
        ],
        "pieces": list(map(list, link.pieces)),
    }
    return _filled(record)


def _filled(record: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in record.items() if value not in (None, "", [])}


def _coverage_record(coverage: Coverage) -> dict[str, Any]:
    record: dict[str, Any] = {} if coverage.labels is None else {"labels": list(coverage.labels)}
    if coverage.stretches is not None:
        record["stretches"] = list(map(list, coverage.stretches))
    return record | {"flat": True} if coverage.flat else record


def _span_record(entity: Entity) -> dict[str, Any]:
    fragments = {"fragments": list(map(list, entity.fragments))} if entity.fragments else {}
    return {"start": entity.start, "end": entity.end, "label": entity.label, **fragments}


def _version(document: Document) -> int:
    """The first version whose reader loses nothing of the document."""
    entities, links = document.entities, document.attached_links()
    special = [each for each in entities if each.attributes or each.fragments or each.concepts]
    if any(each.concepts for each in special) or any(link.score is not None for link in links):
        return 3
    if links or document.annotated or any(each.attributes for each in special):
        return 2
    has_twins = special and len({(x.start, x.end, x.label) for x in entities}) < len(entities)
    return 2 if has_twins else 1


def _is_foreign(key: str, value: object) -> bool:
    """Whether a user's "tokens" or "sentences" are something else: words, say, or a count."""
    if key not in ("tokens", "sentences") or value is None:
        return False
    if not isinstance(value, list | tuple):
        return True
    return bool(value) and not (
        isinstance(value[0], list | tuple) and value[0] and not isinstance(value[0][0], str)
    )


def _meta(record: Record, reserved: frozenset[str], own: _Own | None) -> dict[str, Any]:
    meta = {} if reserved.issuperset(record) else fields.other_keys(record, reserved)
    return meta | fields.other_keys(own.meta) if own and own.meta else meta


def _with_meta(
    record: dict[str, Any], meta: Mapping[str, Any], reserved: frozenset[str]
) -> dict[str, Any]:
    for key, value in meta.items():
        if key not in reserved or (key not in record and _is_foreign(key, value)):
            record[key] = value
        else:
            record.setdefault(_OWN, {}).setdefault("meta", {})[key] = value
    if meta and "entities" in reserved and not matches(record):
        record[_OWN] = {"version": 1}  # or its metadata would pass for another tool's keys
    return record


def _entity_record(entity: Entity) -> dict[str, Any]:
    record: dict[str, Any] = {
        "start": entity.start,
        "end": entity.end,
        "label": entity.label,
        "text": entity.text,
    }
    if entity.score is not None:
        record["score"] = float(entity.score)
    if entity.fragments:
        record["fragments"] = [list(fragment) for fragment in entity.fragments]
    if entity.attributes:
        record[_OWN] = {"attributes": dict(entity.attributes)}
        if scores := entity.attribute_scores:
            record[_OWN]["attribute_scores"] = {name: float(scores[name]) for name in scores}
    if entity.concepts:
        record.setdefault(_OWN, {})["concepts"] = [_filled(x._asdict()) for x in entity.concepts]
    return _with_meta(record, entity.meta, _ENTITY_KEYS)

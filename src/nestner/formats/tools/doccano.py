"""Doccano's JSON Lines. Its editor counts UTF-16 units, and the file has no text to check them."""

from collections.abc import Iterable, Iterator
from typing import Any

from msgspec import Struct, structs

from nestner.document import Document
from nestner.errors import NestnerError
from nestner.formats.io import fields, json_text
from nestner.formats.io.fields import Record
from nestner.formats.io.source import Source
from nestner.formats.io.spool import spooled
from nestner.formats.notes import Notes, shown
from nestner.formats.spans.annotators import Task, Version, marked_as_gold
from nestner.formats.spans.offsets import RawSpan, place, relations
from nestner.relations import relations_of
from nestner.text.offsets import Counting, OffsetMap

_SPAN_KEYS = ("entities", "label", "labels", "annotations")
# Doccano has no field for these two, but carries unknown keys through an import and an export.
_CONFIRMED, _UNIT = "confirmed", "offset_unit"
_OWN_KEYS = frozenset({"id", "text", "Comments", _CONFIRMED, _UNIT})
_MARKS = frozenset({"Comments", "cats", _CONFIRMED, _UNIT})
_SPAN_FIELDS = frozenset(
    {"id", "label", "start_offset", "end_offset", "user", "created_at", "updated_at"}
)
_NO_SPAN = (
    "left out {n} text{s} with no span, as Doccano also exports texts that nobody has read; "
    "--keep-unlabelled keeps them"
)


class _Span(Struct):
    start_offset: int
    end_offset: int
    label: str | int
    id: fields.Id = None


class _Relation(Struct):
    from_id: fields.Id
    to_id: fields.Id
    type: str


def matches(record: Record) -> bool:
    """A record with no span may be anybody's, and is judged by its neighbours."""
    key = _span_key(record)
    if key is None or not isinstance(record.get("text", record.get("data")), str):
        return False
    if isinstance(first := fields.first_item(record, key), dict):
        return _SPAN_FIELDS.issuperset(first)
    # Many programs write [start, end, label], but under other keys or without Doccano's number.
    is_own = key == "label" or (key == "labels" and type(record.get("id")) is int)
    return first is None or is_own or not _MARKS.isdisjoint(record)


def is_unmarked(record: Record) -> bool:
    """Whether a record that matches has neither a span nor a key that is Doccano's alone."""
    return not record[str(_span_key(record))] and _MARKS.isdisjoint(record)


def _span_key(record: Record) -> str | None:
    for key in _SPAN_KEYS:
        first = fields.first_item(record, key)
        is_triple = isinstance(first, list) and len(first) == 3
        is_triple = is_triple and (not isinstance(first[0], str) or first[0].isdecimal())
        if is_triple or fields.has_keys(first, "start_offset", "label"):
            return key
    return next((key for key in _SPAN_KEYS if record.get(key) == []), None)


def parse(record: Record, source: Source) -> Task:
    text_key = "data" if "data" in record and "text" not in record else "text"
    text = fields.checked(record.get(text_key), str, text_key)
    key = _span_key(record) or next((key for key in _SPAN_KEYS if key in record), "label")
    mentions = [_mention(span, key) for span in fields.checked(record.get(key) or [], list, key)]
    meta = fields.other_keys(record, {*_OWN_KEYS, key, text_key})
    related = meta.pop("relations", None) if mentions or not _MARKS.isdisjoint(record) else None
    blank = Document(text, id=fields.name(record.get("id")), meta=meta)
    # An export has a file for each user, and the same id in each.
    task = Task(blank, key=None if blank.id is None else (blank.id, text), why_empty=_NO_SPAN)
    if mentions or record.get(_CONFIRMED) is True:
        stated = record.get(_UNIT) == "utf-16"
        entities = place(text, mentions, source, usual_unit="utf-16", unit_is_stated=stated)
        given = fields.checked(related, list[_Relation], "relations") if related else ()
        links = relations(map(structs.astuple, given), source)
        document = Document(text, entities, id=blank.id, meta=meta, links=links)
        task.versions.append(Version(document, source.relative.stem))
    return task


def _mention(span: object, key: str) -> RawSpan:
    named = dict(zip(_Span.__struct_fields__, span, strict=False)) if type(span) is list else span
    given = fields.checked(named, _Span, key)
    if isinstance(label := given.label, int):
        raise NestnerError(
            f"the label {shown(label)} is a number in Doccano's database. "
            'Export the project again as "JSONL (Text label)".'
        )
    return RawSpan(((given.start_offset, given.end_offset),), label, id=given.id)


def write(documents: Iterable[Document], notes: Notes) -> Iterator[str]:
    """A project with relations takes another form of record, which all of a file must have."""
    has_relations = False

    def records() -> Iterator[tuple[dict[str, Any], list[dict[str, Any]]]]:
        nonlocal has_relations
        for document, is_gold in marked_as_gold(documents):
            related = _relations(document)
            has_relations |= bool(related)
            yield _record(document, is_gold, notes), related

    return json_text.as_lines(
        _with_relations(record, related) if has_relations else record
        for record, related in spooled(records())
    )


def _relations(document: Document) -> list[dict[str, Any]]:
    numbers = {entity: number for number, entity in enumerate(document.entities, 1)}
    return [
        {"id": id, "from_id": numbers[head], "to_id": numbers[tail], "type": label}
        for id, (head, label, tail, *_) in enumerate(relations_of(document), 1)
    ]


def _with_relations(record: dict[str, Any], related: list[dict[str, Any]]) -> dict[str, Any]:
    entities = [
        {"id": id, "label": label, "start_offset": start, "end_offset": end}
        for id, (start, end, label) in enumerate(record.pop("label"), 1)
    ]
    return record | {"entities": entities, "relations": related}


def _record(document: Document, is_gold: bool, notes: Notes) -> dict[str, Any]:
    text = document.text
    offsets = OffsetMap(text, Counting("utf-16"))
    record: dict[str, Any] = {} if document.id is None else {"id": document.id}
    record["text"] = text
    record["label"] = [
        [offsets.from_code_points(each.start), offsets.from_code_points(each.end), each.label]
        for each in document.entities
    ]
    if not document.entities:
        record |= {_CONFIRMED: True} if is_gold else {}
    elif not (offsets.is_identity and OffsetMap(text, Counting("graphemes")).is_identity):
        record[_UNIT] = "utf-16"
    taken = {*_OWN_KEYS, *_SPAN_KEYS, "relations", "nestner"}
    return record | fields.free_keys(document.meta, taken, notes)

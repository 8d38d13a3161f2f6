"""Gives each JSON record to the format whose shape it has.

The choice is made record by record, so a pipe never waits and an empty first record cannot mislead.
"""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import Any, NamedTuple

from nestner.document import Document
from nestner.errors import NestnerError
from nestner.formats.corpora import bioc, hugging_face, research_json
from nestner.formats.generic import native, span_records
from nestner.formats.io import fields, json_text
from nestner.formats.io.fields import Record
from nestner.formats.io.source import Source
from nestner.formats.notes import shown
from nestner.formats.spans.annotators import Item, Task
from nestner.formats.tools import doccano, inception, label_studio, prodigy


class Shape(NamedTuple):
    """`omits_spans` says that the tool exports a text nobody annotated with no key for spans."""

    matches: Callable[[Record], bool]
    parse: Callable[[Record, Source], Item | Iterator[Document]]
    omits_spans: bool = False


# The first match counts, so the more particular shapes come first.
SHAPES = {
    "jsonl": Shape(native.matches, native.parse),
    "label-studio": Shape(label_studio.matches, label_studio.parse),
    "label-studio-min": Shape(label_studio.matches_min, label_studio.parse_min, omits_spans=True),
    "gliner": Shape(lambda record: "tokenized_text" in record, research_json.parse_gliner),
    "spert": Shape(research_json.matches_spert, research_json.parse_spert),
    "w2ner": Shape(research_json.matches_w2ner, research_json.parse_w2ner),
    "biaffine": Shape(lambda record: "ners" in record, research_json.parse_sentences),
    "dygie": Shape(research_json.matches_dygie, research_json.parse_sentences),
    "hugging-face": Shape(hugging_face.matches, hugging_face.parse),
    "prodigy": Shape(prodigy.matches, prodigy.parse, omits_spans=True),
    "doccano": Shape(doccano.matches, doccano.parse, omits_spans=True),
    "bioc": Shape(bioc.matches, bioc.parse),
}
_NATIVE, _DOCCANO = SHAPES["jsonl"], SHAPES["doccano"]
# Tried last, since it takes any names.
_SPANS = SHAPES["spans"] = Shape(lambda record: False, span_records.parse)
# Formats that have their own use for --text-column.
_KEYED = (SHAPES["label-studio"], SHAPES["label-studio-min"], SHAPES["hugging-face"])


Numbered = tuple[int | None, int | None, Any]


def read(source: Source) -> Iterator[Item]:
    return parse_all(json_text.records(source), source)


def parse_all(records: Iterable[Numbered], source: Source) -> Iterator[Item]:
    last: Shape | None = None
    # Whether a bare text is a negative or was never annotated shows in the records around it.
    undecided: list[Item] = []
    for line, number, value in _unwrapped(records, source):
        if value is None:
            source.reading.notes.count("left out {n} record{s} with only null")
            continue
        with source.record(line, number):
            record = _as_record(value, source)
            shape = _shape(record, source)
            if source.options.text_column and _names_other_text(record, shape, source):
                record = _with_text_from(record, str(source.options.text_column))
                shape = _shape(record, source)
            if shape is None:
                undecided.append(_bare_text(record, source))
            elif shape is _DOCCANO and not source.options.format and doccano.is_unmarked(record):
                undecided.append(doccano.parse(record, source))
                shape = None
            last = shape or last
            if undecided and (last or source.reading.for_tagging):
                yield from _decided(undecided, last, source)
            if shape is not None:
                parsed = shape.parse(record, source)
                if isinstance(parsed, (Document, Task)):
                    yield parsed
                else:
                    yield from parsed
    yield from _decided(undecided, last, source)


def _unwrapped(records: Iterable[Numbered], source: Source) -> Iterator[Numbered]:
    """An export may keep its records in a list under some key, beside its settings."""
    unread = iter(records)
    first = list(islice(unread, 1))
    if first and first[0][1] is None and (inner := _inner_records(first[0][2], source)):
        first = [(None, *pair) for pair in enumerate(inner, 1)]
    return chain(first, unread)


def _inner_records(value: object, source: Source, depth: int = 0) -> list[Any] | None:
    if not isinstance(value, dict) or depth > 1 or source.options.text_column in value:
        return None
    if "text" in value or _shape(value, source):
        return None
    found = []
    for each in value.values():
        first = next(filter(None, each), None) if isinstance(each, list) else None
        if _is_pair(first) or (isinstance(first, dict) and _shape(first, source)):
            found.append(each)
            continue
        groups = each if isinstance(each, list) else [each]  # such as several projects
        if inner := [x for one in groups for x in _inner_records(one, source, depth + 1) or ()]:
            found.append(inner)
    return found[0] if len(found) == 1 else None


def _is_pair(value: Any) -> bool:
    """As in spaCy's older training scripts: a text, and an object with its entities."""
    return isinstance(value, list) and len(value) == 2 and fields.has_keys(value[1], "entities")


def _as_record(value: Any, source: Source) -> Record:
    if isinstance(value, dict):
        return value
    if isinstance(value, str) and source.reading.for_tagging:
        return {"text": value}
    if _is_pair(value):
        triples = fields.checked(value[1]["entities"], list[tuple[int, int, str]], "entities")
        entities = [{"start": start, "end": end, "label": label} for start, end, label in triples]
        return {"text": value[0], "entities": entities}
    raise NestnerError(f'a record must be an object such as {{"text": ...}}, not {shown(value)}.')


def _shape(record: Record, source: Source) -> Shape | None:
    name = source.options.format
    if name == "label-studio" and not label_studio.matches(record):
        name = "label-studio-min"
    if name in SHAPES and (name != "jsonl" or "entities" in record):
        return SHAPES[name]
    if name != "jsonl":
        # A record with no span has the keys of several formats, so its neighbours decide.
        if source.span_lists and not source.span_lists.isdisjoint(record):
            return _SPANS
        if source.options.span_keys and span_records.matches(record, source):
            return _SPANS
        for shape in SHAPES.values():
            if shape.matches(record):
                return shape
        if span_records.matches(record, source):
            return _SPANS
    if source.options.tag_columns:
        return SHAPES["hugging-face"]
    return _NATIVE if record.get("entities") is not None else None


def _names_other_text(record: Record, shape: Shape | None, source: Source) -> bool:
    key = source.options.text_column
    if key in (None, "text") or shape in _KEYED:
        return False
    # A flag meant for the gold must not stop the predictions beside it from being read.
    return str(key) in record or shape is not _NATIVE or source.reading.for_tagging


def _with_text_from(record: Record, key: str) -> Record:
    value, others = fields.take(record, key)
    text = "" if value is None else fields.checked(value, str, key)
    displaced = {"nestner": {"meta": {"text": others["text"]}}} if "text" in others else {}
    return {**others, **displaced, "text": text}


def _bare_text(record: Record, source: Source) -> Document:
    """A record with no spans that nestner knows. Spans that it does not know must not get lost."""
    if not isinstance(record.get("text"), str):
        if fields.has_keys(record.get("output"), "entities"):
            raise NestnerError(
                "GLiNER2's format names entities without their offsets, so their places are "
                'unknown. Export the data with "tokenized_text" and "ner".'
            )
        if "%FEATURE_STRUCTURES" in record or "_views" in record:
            raise NestnerError(f"this is UIMA CAS, which nestner does not read. {inception.ADVICE}")
        raise fields.no_text(record)
    is_gold = not source.reading.for_tagging and source.options.format != "jsonl"
    if is_gold and (key := span_records.unread_spans(record)):
        naming = (
            ", or name their keys with --span-keys"
            if span_records.may_name_keys(record[key])
            else ""
        )
        raise NestnerError(
            f"{shown(key)} seems to hold spans, in a shape that nestner does not know. Give each "
            f'text a list such as [{{"start": 0, "end": 4, "label": "LOC"}}]{naming}. '
            "If these are no spans, --from jsonl reads them as metadata."
        )
    return native.parse(record, source)


def _decided(texts: list[Item], neighbour: Shape | None, source: Source) -> Iterator[Item]:
    """A `Task` here has an empty list of spans, as Doccano writes for a text that nobody read."""
    for text in texts:
        if isinstance(text, Task):
            is_numbered = neighbour is None and (text.blank.id or "").isdecimal()
            yield text if neighbour is _DOCCANO or is_numbered else text.blank
        elif neighbour is not None and neighbour.omits_spans:
            yield Task(text)
        else:
            note = 'read {n} record{s} with no "entities" key as having no entity'
            source.reading.notes.count(note, not source.reading.for_tagging)
            yield text
    texts.clear()

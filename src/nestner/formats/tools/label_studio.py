"""Label Studio: the full JSON export, JSON-MIN, and the folder of a target storage."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from msgspec import Struct

from nestner.document import Document
from nestner.errors import NestnerError
from nestner.formats.io import fields
from nestner.formats.io.fields import Record
from nestner.formats.io.source import Source
from nestner.formats.notes import listed, shown
from nestner.formats.spans.annotators import NEVER_ANNOTATED, Task, Version
from nestner.formats.spans.offsets import RawSpan, place, relations

PREDICTIONS = "predictions"
_NOT_IN_TEXT = ("startOffset", "hypertextlabels", "paragraphlabels")
MIN_KEYS = frozenset(
    {"id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time", "was_cancelled"}
)
_LINK = re.compile(r"(https?://|s3://|gs://|azure-blob://|/data/)\S+")
_CANCELLED = "left out {n} task{s} skipped by the annotators"
_ONLY_PREDICTED = (
    "left out {n} task{s} with predictions but no annotation; --layer predictions reads those"
)


class _Value(Struct):
    start: int
    end: int
    labels: list[str] | None = None
    taxonomy: list[list[str]] | None = None
    text: str | None = None
    score: fields.Number = None


class _Result(Struct):
    """A control's answer. Those on one span share an id."""

    value: dict[str, Any] | None = None
    id: Any = None
    type: Any = None
    from_name: Any = None
    to_name: Any = None
    score: fields.Number = None
    attributes: Any = None
    from_id: fields.Id = None
    to_id: fields.Id = None
    direction: Any = None
    labels: list[str] | None = None


class _Annotation(Struct):
    result: list[_Result] | None = None


def matches(record: Record) -> bool:
    return "text" not in record and isinstance(_as_task(record).get("data"), dict)


def _as_task(record: Record) -> Record:
    """A target storage has a file for each annotation, with the task inside it."""
    if "result" in record and isinstance(task := record.get("task"), dict):
        return {**task, "annotations": [record]}
    return record


def parse(record: Record, source: Source) -> Task:
    record = _as_task(record)
    data = fields.checked(record.get("data"), dict, "data")
    key = "annotations" if record.get("annotations") else "completions"
    if source.options.layer == PREDICTIONS:
        source.found_layers([key := PREDICTIONS])
    annotations = fields.checked(record.get(key) or [], list[dict[str, Any]], key)
    done = [each for each in annotations if not (each.get("was_cancelled") or each.get("skipped"))]
    results = [fields.checked(each, _Annotation, key).result or [] for each in done]
    regions = [_regions(each, source) for each in results]
    targets = {str(region.to_name) for each in regions for region in each}
    if len(targets) > 1:
        raise NestnerError(
            f"the task has spans in several texts ({listed(sorted(targets))}). "
            "Name one control (its from_name) with --layer."
        )
    mentions = [_mentions(each, source) for each in regions]
    text, others = _text(data, targets, [x for each in mentions for x in each], source)
    meta = fields.checked(record.get("meta") or {}, dict, "meta") | others
    # A task's own id is Label Studio's counter. One that came in with the data is the user's.
    name = fields.name(data.get("id", record.get("id")))
    blank = Document(text, id=name, meta=fields.other_keys(meta, ("id",)))
    versions = [
        _version(_document(blank, mentions[at], results[at], source), each, "completed_by", at + 1)
        for at, each in enumerate(done)
    ]
    why_empty = _ONLY_PREDICTED if record.get(PREDICTIONS) else NEVER_ANNOTATED
    # In a storage's folder, several files may hold one task.
    task_key = (str(record["id"]), text) if "id" in record and len(source.neighbours) > 1 else None
    return Task(blank, versions, task_key, _CANCELLED if annotations else why_empty)


def matches_min(record: Record) -> bool:
    return ("annotation_id" in record and "annotator" in record) or bool(_controls(record))


def parse_min(record: Record, source: Source) -> Task:
    controls = _controls(record)
    source.found_layers(controls)
    chosen = [name for name in controls if source.options.layer in (None, name)]
    mentions = _mentions([_Result(each) for name in chosen for each in record[name]], source)
    data = {key: x for key, x in record.items() if key not in MIN_KEYS and key not in controls}
    text, others = _text(data, set(), mentions, source)
    blank = Document(text, id=fields.name(record.get("id")), meta=fields.other_keys(others))
    task = Task(blank, key=None if blank.id is None else (blank.id, blank.text))
    if record.get("was_cancelled") in (True, "True", "true"):
        task.why_empty = _CANCELLED
    elif controls or record.get("annotation_id") not in (None, ""):
        number = record.get("annotation_id", 1)
        document = _document(blank, mentions, [], source)
        task.versions.append(_version(document, record, "annotator", number))
    return task


def _controls(record: Record) -> list[str]:
    """In JSON-MIN the spans are under the name of their control, which the user chose."""
    return [
        key
        for key, value in record.items()
        if isinstance(value, list) and value and _is_span(value[0])
    ]


def _is_span(value: Any) -> bool:
    kinds = ("labels", "taxonomy", "hypertextlabels", "paragraphlabels")
    return isinstance(value, dict) and "start" in value and not value.keys().isdisjoint(kinds)


def _regions(results: list[_Result], source: Source) -> list[_Result]:
    """The results that label a span, with the choices made on that span as attributes."""
    regions: list[_Result] = []
    by_place: dict[str, _Result] = {}
    for result in sorted((each for each in results if each.from_id is None), key=_rank):
        value, rank = result.value or {}, _rank(result)
        place = f"{result.id} {value.get('start')} {value.get('end')}"
        owner = by_place.get(place) if rank else None
        if owner and (chosen := _choices(value)):
            # A binary attribute is a control with one choice, of the control's own name.
            name = str(result.from_name)
            owner.attributes[name] = chosen == name or chosen
        elif owner or "start" not in value:
            note = "ignored {n} result{s} other than labelled spans"
            source.note_ignored(note, example=shown(result.type))
        else:
            by_place[place], result.attributes = result, {}
            source.found_layers([control := str(result.from_name)])
            if source.options.layer in (None, PREDICTIONS, control):
                regions.append(result)
    return regions


def _rank(result: _Result) -> int:
    """A span takes its label from its labels, or else from its taxonomy."""
    value = result.value or ()
    return 0 if "labels" in value else 1 if "taxonomy" in value else 2


def _choices(value: Record) -> str:
    paths = fields.checked(value.get("taxonomy") or [], list[list[str]], "taxonomy")
    chosen = fields.checked(value.get("choices") or [], list[str], "choices")
    return "|".join(sorted([*chosen, *map("/".join, paths)]))


def _mentions(results: list[_Result], source: Source) -> list[RawSpan]:
    mentions = []
    for result in results:
        given = result.value
        if isinstance(given, dict) and not given.keys().isdisjoint(_NOT_IN_TEXT):
            raise NestnerError(
                "the spans are in an HTML page or a dialogue, and their offsets do not index "
                "its source. Annotate plain text, with Label Studio's <Text> tag."
            )
        value = fields.checked(given, _Value, "value")
        # What a person submitted is theirs, whatever score it kept from a prediction.
        score = result.score if value.score is None else value.score
        score = score if source.options.layer == PREDICTIONS else None
        labels = value.labels or ["/".join(path) for path in value.taxonomy or ()]
        if not labels:
            source.note_ignored("dropped {n} span{s} with no label", example=shown(result.type))
        parts, chosen, id = ((value.start, value.end),), result.attributes, str(result.id)
        mentions += [RawSpan(parts, x, value.text, score, attributes=chosen, id=id) for x in labels]
    return mentions


def _strings(data: Record, path: str = "") -> Iterator[tuple[str, str]]:
    for key, value in data.items():
        if isinstance(value, str) and key != "id":
            yield f"{path}{key}", value
        elif isinstance(value, dict):
            yield from _strings(value, f"{path}{key}.")


def _text(
    data: Record, targets: set[str], mentions: list[RawSpan], source: Source
) -> tuple[str, dict[str, Any]]:
    """The annotated text, whose key the user chose, and the rest of the task's data."""
    strings = dict(_strings(data))
    keys = (
        list(strings) if source.options.text_column is None else [str(source.options.text_column)]
    )
    if len(keys) > 1:
        surfaces = [mention.surface for mention in mentions if mention.surface]
        keys = [key for key in keys if all(each in strings[key] for each in surfaces)] or keys
        usual = (*targets, "text", source.text_key)
        keys = next(([key] for key in usual if key in keys), keys)
    if len(keys) != 1:
        raise NestnerError(
            f"the text may be under any of the keys {listed(keys)}. Name one with --text-column."
            if keys
            else f"the task has no text. Its data is {shown(dict(data))}."
        )
    source.text_key = keys[0]
    text, others = fields.take(data, keys[0])
    _refuse_link(fields.checked(text, str, keys[0]), mentions)
    return text, others


def _refuse_link(text: str, mentions: list[RawSpan]) -> None:
    if not _LINK.fullmatch(text):
        return
    if mentions:
        is_the_text = all(each.surface and each.surface in text for each in mentions)
    else:
        is_the_text = text.startswith("http") and not text.endswith(".txt")
    if not is_the_text:
        raise NestnerError(
            f"the task holds the link {shown(text)} in place of its text, and nestner fetches "
            "nothing. Put the text itself in the task's data."
        )


def _document(
    blank: Document, mentions: list[RawSpan], results: list[_Result], source: Source
) -> Document:
    related = []
    for each in (each for each in results if each.from_id is not None):
        ends = str(each.from_id), str(each.to_id)
        ways = {"left": [ends[::-1]], "bi": [ends, ends[::-1]]}.get(str(each.direction), [ends])
        related += [(head, tail, label) for head, tail in ways for label in each.labels or [""]]
    entities = place(blank.text, mentions, source)
    links = relations(related, source)
    return Document(blank.text, entities, id=blank.id, meta=blank.meta, links=links)


def _version(document: Document, annotation: Record, who: str, number: object) -> Version:
    annotator = annotation.get(who, annotation.get("model_version"))
    if isinstance(annotator, dict):
        annotator = annotator.get("email") or annotator.get("id")
    if annotator is None:  # two annotations that name nobody are not one person's revisions
        annotator = f"annotation {number}"
    return Version(
        document,
        str(annotator),
        _time(annotation.get("updated_at") or annotation.get("created_at")),
        curated=annotation.get("ground_truth") is True,
    )


def _time(value: object) -> float | None:
    if isinstance(value, int) and abs(value) < 1e18:
        return value
    try:
        moment = datetime.fromisoformat(str(value))
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        return None

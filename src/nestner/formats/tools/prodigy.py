"""Prodigy's JSON Lines, from `db-out` or for `spans.manual`."""

from collections.abc import Hashable, Iterable, Iterator
from typing import Any, Literal

from msgspec import Struct

from nestner.document import Document, Span
from nestner.errors import NestnerError
from nestner.formats.generic.span_records import checked_fragments
from nestner.formats.io import fields, json_text
from nestner.formats.io.fields import Record
from nestner.formats.io.source import Source
from nestner.formats.notes import Notes
from nestner.formats.spans.annotators import Task, Version, marked_as_gold
from nestner.formats.spans.details import joined_ids
from nestner.formats.spans.offsets import RawSpan, place, relations
from nestner.formats.spans.tokenised import Tokens
from nestner.relations import relations_of

_OWN_KEYS = frozenset(
    {"id", "text", "tokens", "spans", "answer", "meta", "relations", "versions", "sessions"}
)
_ANSWERS = ("accept", "reject", "ignore")


class _Span(Struct):
    start: int
    end: int
    label: str
    text: str | None = None
    score: fields.Number = None
    token_start: int | None = None
    token_end: int | None = None
    answer: str | None = None
    fragments: list[Span] | None = None


_SPAN_KEYS = frozenset(_Span.__struct_fields__)


class _Argument(Struct):
    """A relation may also join a bare token, which has no label."""

    start: int
    end: int
    label: str | None = None


class _Relation(Struct):
    label: str = ""
    head_span: _Argument | None = None
    child_span: _Argument | None = None


class _Task(Struct):
    text: str
    id: fields.Id = None
    meta: dict[str, Any] | None = None
    tokens: list[dict[str, Any]] | None = None
    spans: list[_Span] | None = None
    relations: list[_Relation] | None = None
    answer: Literal["accept", "reject", "ignore"] | None = None
    _timestamp: fields.Number = None


def matches(record: Record) -> bool:
    """Only Prodigy has these hashes, answers or tokens. Many programs have a list of "spans"."""
    token, span = fields.first_item(record, "tokens"), fields.first_item(record, "spans")
    return "text" in record and (
        "_input_hash" in record
        or record.get("answer") in _ANSWERS
        or fields.has_keys(span, "start", "end", "label", "token_start", "token_end")
        or (record.get("spans") == [] and fields.has_keys(token, "text", "start", "id"))
    )


def parse(record: Record, source: Source) -> Task:
    given = fields.checked(record, _Task)
    text, tokens, spans = given.text, given.tokens or [], given.spans or []
    others = {key: value for key, value in record.items() if not key.startswith("_")}
    meta = fields.other_keys(others, _OWN_KEYS) | fields.other_keys(given.meta or {})
    blank = Document(text, id=fields.name(given.id), meta=meta, tokens=_spans(text, tokens))
    # The hash marks one text under several annotators, or in several sessions.
    task = Task(blank, key=(str(record["_input_hash"]), text) if "_input_hash" in record else None)
    answer = record.get("answer", None if "_input_hash" in record else "accept")
    if answer is None:
        return task
    annotator = str(
        record.get("_annotator_id") or record.get("_session_id") or source.relative.stem
    )
    is_review = record.get("_view_id") == "review"
    view = record.get("view_id" if is_review else "_view_id")
    is_binary = view == "ner" or record.get("_is_binary") is True
    if answer != "accept":
        task.why_empty = "left out {n} rejected or ignored task{s}"
        if is_review and answer == "reject" and not is_binary:
            task.versions.append(Version(blank, annotator, given._timestamp, True, rejected=True))
        return task
    if view in ("classification", "choice", "text", "html") and given.spans is None:
        return task  # the question was not about entities
    if is_binary:
        if source.reading.for_tagging:
            return task
        raise NestnerError(
            "this is a yes-or-no answer on one span, so the text's other entities are unknown. "
            "Complete the annotation first, as with Prodigy's ner.silver-to-gold."
        )
    # Once a person has accepted a model's span, it is theirs, and its score says nothing.
    scored = "answer" not in record
    pairs = zip(spans, record.get("spans") or (), strict=True)
    mentions = [_mention(*pair, tokens, scored) for pair in pairs if pair[0].answer != "reject"]
    source.note_ignored("ignored {n} rejected span{s}", len(spans) - len(mentions))
    document = blank.with_entities(place(text, mentions, source))
    related = [(_id(x.head_span), _id(x.child_span), x.label) for x in given.relations or ()]
    if links := relations(related, source):
        document = document.with_links(links)
    question = str(record.get("_task_hash"))
    version = Version(document, annotator, given._timestamp, is_review, question=question)
    task.versions.append(version)
    return task


def _id(span: _Span | _Argument | None) -> Hashable:
    return span and (span.start, span.end, span.label)


def _spans(text: str, tokens: list[dict[str, Any]]) -> list[Span] | None:
    """The tokens' boundaries, if they are true to the text."""
    spans: list[Span] = []
    for token in tokens:
        start, end, word = token.get("start"), token.get("end"), token.get("text")
        if type(start) is not int or type(end) is not int or text[start:end] != word:
            return None
        if start < (spans[-1][1] if spans else 0) or end > len(text):
            return None
        if text[start:end].strip():
            spans.append((start, end))
    return spans or None


def _mention(span: _Span, record: Record, tokens: list[dict[str, Any]], scored: bool) -> RawSpan:
    start, end, surface = span.start, span.end, span.text
    if surface is None and span.token_start is not None and span.token_end is not None:
        covered = tokens[span.token_start : span.token_end + 1]
        # Most spans have no text of their own, but their tokens do.
        if covered and (covered[0].get("start"), covered[-1].get("end")) == (start, end):
            surface = ""
            for token, following in zip(covered, [*covered[1:], None], strict=True):
                spaced = following is not None and following.get("start") != token.get("end")
                surface += str(token.get("text")) + " " * spaced
    parts = checked_fragments(span.fragments, (start, end)) if span.fragments else [(start, end)]
    meta = None if _SPAN_KEYS.issuperset(record) else fields.other_keys(record, _SPAN_KEYS)
    return RawSpan(parts, span.label, surface, span.score if scored else None, meta, id=_id(span))


def write(documents: Iterable[Document], notes: Notes) -> Iterator[str]:
    return json_text.as_lines(_task(*pair, notes) for pair in marked_as_gold(documents))


def _task(document: Document, is_gold: bool, notes: Notes) -> dict[str, Any]:
    text, tokens = document.text, Tokens(document, notes)
    task: dict[str, Any] = {} if document.id is None else {"id": document.id}
    task["text"] = text
    task["tokens"] = [
        {"text": text[a:b], "start": a, "end": b, "id": number, "ws": text[b : b + 1].isspace()}
        for number, (a, b) in enumerate(tokens.spans)
    ]
    task["spans"], places = [], {}
    for entity in document.entities:
        first, stop = tokens.range_of_entity(entity)
        span: dict[str, Any] = {"start": tokens.spans[first][0], "end": tokens.spans[stop - 1][1]}
        span |= {"token_start": first, "token_end": stop - 1, "label": entity.label}
        places[entity] = dict(span)
        if entity.score is not None:
            span["score"] = entity.score
        if entity.concepts:
            span["kb_id"] = joined_ids(entity)
        task["spans"].append(span)
    for head, label, tail, *_ in relations_of(document):
        ends = {"head": places[head]["token_end"], "child": places[tail]["token_end"]}
        spans = {"head_span": places[head], "child_span": places[tail]}
        task.setdefault("relations", []).append({**ends, **spans, "label": label})
    if document.meta:
        task["meta"] = document.meta
    return task | ({"answer": "accept"} if is_gold else {})

"""A text and a list of spans, under whatever names an export gives them."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, cast

from nestner.document import Document, Span
from nestner.errors import NestnerError
from nestner.formats.io import fields
from nestner.formats.io.fields import Record
from nestner.formats.io.source import Source
from nestner.formats.notes import listed, shown
from nestner.formats.spans.offsets import RawSpan, check_ends, check_unit, padding, place

# For each role, patterns for its key in lower case and without separators. The earlier one counts.
_EDGE = "(char(acter)?|span|offset|pos)?(%s)(offset|idx|index|char|pos(ition)?)?"
_IN_CHARACTERS = "(?=.*(char|offset))"  # a plain "start" beside such a key counts tokens
_ROLES = {
    "start": [_IN_CHARACTERS + _EDGE % "start|begin", _EDGE % "start|begin|from", "offset"],
    "end": [_IN_CHARACTERS + _EDGE % "end", _EDGE % "end|stop|to"],
    "length": ["len(gth)?"],
    "pairs": ["(char)?(offsets?|spans?|position|range|location)"],
    "label": [
        "labels?(name)?",
        "(ent|entity|ner)(type|label|group)",
        "category",
        "type|tag|class|obj",
        "cui",
    ],
    "text": ["(span|entity|mention|covered)?text", "surface(form)?|mention|quote"],
    # Either the label, or a copy of the text that may have been normalised.
    "name": ["entity(name)?"],
    "value": ["word|value|name|span"],
    "fragments": ["fragments"],
    "score": ["score|confidence"],
}
_TEXT_KEYS = ("text", "content", "sentence", "document", "body", "raw_text", "full_text", "input")
_USUAL_LISTS = ("entities", "ents", "spans", "mentions", "annotations", "labels")
_NO_ENTITIES = ("tokens", "sentences", "sents", "passages", "relations", "nestner")
_INNER_SPANS = re.compile("(?i)children|(nested|inner|sub|child)?_?(entities|spans|mentions|)")
_PLACES = ("value", "location", "position", "span", "offsets", "points")
_REJECTED = ("deleted", "killed", "rejected", "irrelevant")
# The start of a list of spans that was written as a string.
SPANS_IN_A_STRING = re.compile(
    r"""\s{0,9}\[\s*(\{[^{}]{0,300}?["']\w{0,9}(?i:start|begin|offset)"""
    r"""|[\[(](["']+[^"']{1,99}["']+, ?)?\d+, ?\d+[,)\]])"""
)


def matches(record: Record, source: Source) -> bool:
    if any(spans for _, spans in _lists(record, source)):
        return True
    is_empty = any(record.get(key) in ([], {}, "[]") for key in _USUAL_LISTS)
    return is_empty and ("passages" in record or _text_key(record) is not None)


def parse(record: Record, source: Source) -> Document:
    lists = dict(_lists(record, source))
    source.span_lists.update(key for key, spans in lists.items() if spans)
    source.found_layers([*source.span_lists, *lists])
    key = source.options.layer
    if key is None and len(source.span_lists) > 1 and not source.reading.for_tagging:
        cause = f"the file has spans in {listed(sorted(source.span_lists))}. Choose with --layer."
        raise NestnerError(cause, source.name, source.line)
    key = key or min(source.span_lists, default="")
    spans = [] if source.reading.for_tagging else lists.get(key, [])
    if key not in lists and record.get(key) and not source.reading.for_tagging:
        raise NestnerError(f"in {shown(key)}: {shown(record[key])} is no list of labelled spans.")
    text_key, text = _text(record)
    mentions = [mention for span in spans for mention in _mentions(span, key, text, source)]
    check_ends(text, mentions, source)
    check_unit(text, mentions, "utf-16", source)
    check_unit(text, mentions, "bytes", source)
    if fields.has_words(record, "tokens") and not source.options.offsets:
        uncheckable = [each for each in mentions if each.surface is None]
        if uncheckable and all(x.parts[-1][1] <= len(record["tokens"]) for x in uncheckable):
            source.note("read the offsets of {n} record{s} as characters; for tokens, --from spert")
    used = {"id", text_key, *(name.partition(".")[0] for name in lists)}
    entities, meta = place(text, mentions, source), fields.other_keys(record, used)
    return Document(text, entities, id=fields.name(record.get("id")), meta=meta)


def unread_spans(record: Record) -> str | None:
    """The key of something like spans, which a text with no entity should not have."""
    flat = _keys(tuple(record), ())
    if {"start", "end", "label"} <= flat.keys() and str(record[flat["start"]]).isdecimal():
        return flat["start"]
    others = (key for key in record if key not in (*_NO_ENTITIES, "text"))
    return next((key for key in others if _is_like_spans(record[key])), None)


def may_name_keys(value: object) -> bool:
    """Whether --span-keys could read this: objects with two offsets and a label."""
    first = value[0] if isinstance(value, list) and value else None
    kinds = [type(each) for each in first.values()] if isinstance(first, dict) else []
    return kinds.count(int) >= 2 and str in kinds


def _is_like_spans(value: object, depth: int = 0) -> bool:
    if isinstance(value, str):
        return SPANS_IN_A_STRING.match(value) is not None
    if isinstance(value, list) and value:
        if isinstance(first := value[0], dict):
            roles = _keys(tuple(first), ()).keys()
            if "label" in roles and roles & {"text", "name"}:
                return True
        elif isinstance(first, list):
            return any(type(each) is int for each in first) or _is_like_spans(first, depth + 1)
        else:
            return "O" in value and any(str(each).startswith(("B-", "I-")) for each in value)
        value = first
    if not isinstance(value, dict) or depth > 3:
        return False
    return any(
        (re.search("(?i)start|begin|offset|entities", str(key)) and isinstance(each, int | list))
        or _is_like_spans(each, depth + 1)
        for key, each in value.items()
    )


def _lists(record: Record, source: Source, path: str = "") -> Iterator[tuple[str, list[Any]]]:
    """The lists of labelled spans, also inside objects, and the usual ones that are empty."""
    for key, value in record.items():
        name = f"{path}{key}"
        if key in _NO_ENTITIES and name != source.options.layer:
            continue
        if isinstance(value, str) and (value == "[]" or SPANS_IN_A_STRING.match(value)):
            value = fields.from_cell(value)
        if isinstance(value, dict) and path.count(".") < 3:
            columns = value.values()
            if not (_is_span(value, source) and all(isinstance(x, list) for x in columns)):
                yield from _lists(value, source, f"{name}.")
                continue
            if len(set(map(len, columns))) == 1:  # Hugging Face has a list for each key
                value = [dict(zip(value, row, strict=True)) for row in zip(*columns, strict=True)]
        if isinstance(value, list) and (
            _is_span(value[0], source)
            if value
            else key in _USUAL_LISTS or name in source.span_lists
        ):
            yield name, value


def _is_span(span: object, source: Source) -> bool:
    if isinstance(span, list):
        kinds = [type(each) for each in span]
        return kinds.count(int) == 2 and kinds.count(str) in (1, 2) and len(kinds) < 5
    keys = _keys(tuple(_flat(span)), source.options.span_keys) if isinstance(span, dict) else {}
    has_place = "pairs" in keys or ("start" in keys and ("end" in keys or "length" in keys))
    return has_place and "label" in keys


def _flat(span: dict[str, Any]) -> dict[str, Any]:
    """Some exports keep a span's offsets in an object of their own."""
    for key in filter(span.__contains__, _PLACES):
        place = span[key][0] if isinstance(span[key], list) and len(span[key]) == 1 else span[key]
        if isinstance(place, dict):
            return {name: each for name, each in span.items() if name != key} | place
    return span


@lru_cache(maxsize=256)
def _keys(names: tuple[str, ...], given: tuple[str, ...]) -> dict[str, str]:
    """The key of each role."""
    if given and set(given) <= set(names):
        return dict(zip(("start", "end", "label", "text"), given, strict=False))
    plain = {re.sub(r"[\W_]", "", str(name).lower()): name for name in names}
    keys: dict[str, str] = {}
    for role, patterns in _ROLES.items():
        found = (plain[name] for each in patterns for name in plain if re.fullmatch(each, name))
        if key := next(found, None):
            keys[role] = key
    if "label" not in keys and "name" in keys:
        keys["label"] = keys.pop("name")
    return keys


def _mentions(span: Any, where: str, text: str, source: Source) -> list[RawSpan]:
    if not _is_span(span, source):
        raise NestnerError(f"in {shown(where)}: {shown(span)} lacks a start, an end or a label.")
    if isinstance(span, list):
        start, end = (each for each in span if type(each) is int)
        words = [each for each in span if type(each) is str]
        # Of two strings, the span's text is the one that the text has nearest to its start.
        words.sort(
            key=lambda word: abs(text.find(word, start // 4) - start) if word in text else 1e9
        )
        return [RawSpan([(start, end)], words[-1], words[0] if len(words) > 1 else None)]
    span = _flat(span)
    keys = _keys(tuple(span), source.options.span_keys)
    meta = fields.other_keys(span, keys.values()) if len(span) > len(keys) else {}
    if meta and _is_rejected(meta):
        source.note_ignored("ignored {n} rejected span{s}")
        return []

    def value(role: str, shape: Any) -> Any:
        return fields.checked(span[keys[role]], shape, f"{where}.{keys[role]}")

    if "start" in keys and ("end" in keys or "length" in keys):
        start = value("start", int)
        parts = [(start, value("end", int) if "end" in keys else start + value("length", int))]
    else:
        is_one = not isinstance(fields.first_item(span, keys["pairs"]), list)
        parts = (
            [value("pairs", tuple[int, int])] if is_one else value("pairs", list[tuple[int, int]])
        )
    if "fragments" in keys and (fragments := value("fragments", list[Span] | None)):
        parts = checked_fragments(fragments, min(parts, default=(0, 0)))
    if not parts:
        raise NestnerError(f"in {shown(where)}: {shown(span)} has no offsets.")
    copies = (span[keys[role]] for role in ("name", "value") if role in keys)
    surface = next((each for each in copies if isinstance(each, str) and each in text), None)
    surface = value("text", str | list[str] | None) if "text" in keys else surface
    surface = " ".join(surface) if isinstance(surface, list) else surface
    score = value("score", fields.Number) if "score" in keys else None
    labels = value("label", str | list[str])
    source.note_ignored("dropped {n} span{s} with no label", labels == [])
    names = [labels] if isinstance(labels, str) else labels
    found = [RawSpan(parts, label, surface or None, score, meta) for label in names]
    return with_inner_spans(found, text, source)


def _is_rejected(span: Record) -> bool:
    # In MedCATtrainer, a span that is not correct may have been given the right concept instead.
    is_wrong = span.get("correct") is False and span.get("alternative") is not True
    return is_wrong or span.get("answer") == "reject" or True in map(span.get, _REJECTED)


def checked_fragments(fragments: list[Span], whole: Span) -> list[Span]:
    if (min(fragments)[0], max(end for _, end in fragments)) != whole:
        raise NestnerError(
            f"the fragments of the span {whole[0]}-{whole[1]} must start and end with it."
        )
    return sorted(fragments)


def with_inner_spans(spans: list[RawSpan], text: str, source: Source) -> list[RawSpan]:
    """The spans, and those that they hold under a key such as "children"."""
    found = list(spans)
    for outer in spans:
        for key, value in list(outer.meta.items()) if outer.meta else ():
            if not (isinstance(value, list) and _INNER_SPANS.fullmatch(str(key))):
                continue
            if all(_is_span(each, source) for each in value):
                del cast(dict[str, Any], outer.meta)[key]
                inner = [x for each in value for x in _mentions(each, key, text, source)]
                edges = [edge for each in inner for part in each.parts for edge in part]
                if not all(outer.parts[0][0] <= edge <= outer.parts[-1][1] for edge in edges):
                    raise NestnerError(
                        f"a span in {shown(key)} lies outside the span that holds it. "
                        "Count its offsets from the start of the text."
                    )
                found += inner
    return found


def _text_key(record: Record) -> str | None:
    """A usual name, or else the only string."""
    strings = [key for key, value in record.items() if isinstance(value, str) and key != "id"]
    usual = (key for each in _TEXT_KEYS for key in strings if str(key).lower() == each)
    others = [key for key in strings if not SPANS_IN_A_STRING.match(record[key])]
    return next(usual, others[0] if len(others) == 1 else None)


def _text(record: Record) -> tuple[str, str]:
    passage = fields.first_item(record, "passages")
    if "text" not in record and fields.has_keys(passage, "text", "offsets"):
        text = ""  # BigBIO gives the pieces of a text with their places
        for passage in fields.checked(record["passages"], list[dict[str, Any]], "passages"):
            places = fields.checked(passage.get("offsets"), list[tuple[int, int]], "offsets")
            pieces = fields.checked(passage.get("text"), list[str], "text")
            for (start, _), piece in zip(places, pieces, strict=False):
                text += (
                    padding(start - len(text), first=not text) if start > len(text) else ""
                ) + piece
        return "passages", text
    if (key := _text_key(record)) is None:
        raise fields.no_text(record)
    return key, record[key]

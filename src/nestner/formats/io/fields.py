"""A record's values: checked against a format's Struct, or passed through as metadata."""

import ast
from collections.abc import Container, Mapping
from contextlib import suppress
from functools import cache
from typing import Annotated, Any, TypeVar

import msgspec

from nestner.errors import NestnerError
from nestner.formats.io import limits
from nestner.formats.notes import Notes, listed, shown

Record = Mapping[str, Any]
Id = str | int | float | None
Number = Annotated[float, msgspec.Meta(gt=-1e300, lt=1e300)] | None
_Shape = TypeVar("_Shape")


def checked(value: object, shape: type[_Shape], key: str = "") -> _Shape:
    """`value`, found under `key`, as a `shape`. Data frames turn 3 into 3.0 or "3", which pass."""
    wanted: Any = shape
    try:
        found: _Shape = msgspec.convert((value,), _holder(wanted), strict=False).value
        return found
    except (ValueError, msgspec.ValidationError) as error:
        cause, _, path = str(error).partition(" - at `$[0]")
        place = (key + path.rstrip("`")).lstrip(".")
        cause = f"{cause[0].lower()}{cause[1:200]}. Correct the record."
        raise NestnerError(f"in {shown(place)}: {cause}" if place else cause) from None


@cache
def _holder(shape: Any) -> Any:
    """msgspec analyses a Struct once, but any other type on every call."""
    return msgspec.defstruct("Holder", [("value", shape)], array_like=True)


def from_cell(cell: str) -> Any:
    """The list or object in a table's cell, as JSON or as pandas prints it. Or else the cell.

    It passes through JSON, so that tuples become lists.
    """
    for parse in (msgspec.json.decode, ast.literal_eval):
        with suppress(
            msgspec.MsgspecError, ValueError, SyntaxError, TypeError, RecursionError, MemoryError
        ):
            return msgspec.json.decode(msgspec.json.encode(parse(cell.strip())))
    return cell


def take(record: Record, path: str) -> tuple[Any, dict[str, Any]]:
    """The value under a key such as "note" or "note.body", and the record without it."""
    key, _, rest = (path, "", "") if path in record else path.partition(".")
    if key not in record or (rest and not isinstance(record[key], dict)):
        raise NestnerError(f"there is no key {shown(path)}. The keys here are {listed(record)}.")
    value, inner = take(record[key], rest) if rest else (record[key], {})
    others = {name: each for name, each in record.items() if name != key}
    return value, {**others, key: inner} if inner else others


def no_text(record: Record) -> NestnerError:
    if "text" in record:
        return NestnerError(f"in 'text': expected a string, not {shown(record['text'])}.")
    remedy = "Give each record its text as one string."
    if any(isinstance(value, str | dict) and key != "id" for key, value in record.items()):
        remedy = "If a key holds the text, name it with --text-column."
    keys = listed(record) or "none"
    return NestnerError(f'the record has no "text". Its keys are {keys}. {remedy}')


def name(id: Id) -> str | None:
    return None if id is None else str(id)


def first_item(record: Record, key: str) -> Any:
    """A peek for recognising a format: never an error."""
    value = record.get(key)
    return value[0] if isinstance(value, list) and value else None


def has_keys(value: object, *keys: str) -> bool:
    return isinstance(value, dict) and all(map(value.__contains__, keys))


def has_words(record: Record, key: str) -> bool:
    return record.get(key) == [] or isinstance(first_item(record, key), str)


def free_keys(meta: Record, taken: Container[str], notes: Notes) -> dict[str, Any]:
    """The metadata that can be written beside a format's own keys."""
    for key in meta:
        note = (
            f"left out the metadata {shown(key)} of {{n}} document{{s}}: the format uses that key"
        )
        notes.count(note, key in taken)
    return {key: value for key, value in meta.items() if key not in taken}


def other_keys(record: Record, used: Container[str] = ()) -> dict[str, Any]:
    """What passes through as metadata."""
    others = {key: value for key, value in record.items() if key not in used}
    level: list[Any] = [others] if others else []
    for _ in range(limits.NESTING):
        if not level:
            return others
        values = (each.values() if isinstance(each, dict) else each for each in level)
        level = [value for each in values for value in each if isinstance(value, dict | list)]
    raise limits.too_deep()

"""JSON as text: streams the records of JSON Lines or of one large array, and writes them."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import msgspec

from nestner.errors import NestnerError
from nestner.formats.io import limits
from nestner.formats.io.source import BLOCK_BYTES, Source

_START = re.compile(r"""\s*(\[\s*)?\{\s*["'][^"'\t]*["']\s*:|\s*\[\s*\]\s*$""")
# spaCy's pair of a text and its annotations, alone or in an array.
_PAIR = re.compile(r'\s*(\[\s*)?\[\s*"(?:[^"\\]|\\.)*+"\s*,\s*\{\s*"')
_CONTENT = re.compile(r"[^\s,\ufeff]")
_CHUNKS_AT_ONCE = 32
# UTF-8 cannot hold a lone surrogate, and other programs end a line at the rest.
_ESCAPED = re.compile("[\x85\u2028\u2029\ud800-\udfff]")
_decode = msgspec.json.Decoder().decode
_raw_decode = json.JSONDecoder().raw_decode


def looks_like_json(source: Source) -> bool:
    opening = source.opening
    start = source.head if opening.replace(" ", "") in ("[", "{", "[{", "[[") else opening
    return bool(_START.match(start) or _PAIR.match(start))


def records(source: Source) -> Iterator[tuple[int | None, int | None, Any]]:
    """Each value with its line and, in an array, its number."""
    if _is_lines(source):
        return _lines(source)
    is_array = source.opening.startswith("[")
    values = enumerate(_values(source.chunks(), 1, is_array), 1)
    return ((line, number if is_array else None, value) for number, (line, value) in values)


def _is_lines(source: Source) -> bool:
    """Lines are quicker to read than other layouts, and a broken one can be skipped."""
    opening = source.opening.rstrip()
    if (pair := _PAIR.match(opening)) and not pair[1]:
        return True
    if opening.startswith("[") or opening.endswith(("[", "{")):
        return False
    if opening.endswith("}") and opening.count("{") <= opening.count("}"):
        return True
    following = [line for line in source.head_lines if line.strip()][1:2]
    if following and opening.startswith("{"):
        return following[0].startswith("{")
    return source.suffix != ".json"


def _lines(source: Source) -> Iterator[tuple[int, int | None, Any]]:
    for number, line in enumerate(source.lines(), 1):
        try:
            values = [_decode(line)]
        except (ValueError, msgspec.DecodeError, RecursionError):
            try:
                values = [value for _, value in _values(iter([line]), number)]
            except NestnerError:
                values = []
                with source.record(number):
                    raise
        for value in values:
            yield number, None, value


def _values(chunks: Iterator[str], line: int, is_array: bool = False) -> Iterator[tuple[int, Any]]:
    """The values of a stream, or the items of its array, each with its line."""
    # msgspec reads no stream, and refuses the NaN and the lone surrogates that Python writes.
    text, position, counted, is_open = "", 0, 0, False
    while True:
        content = _CONTENT.search(text, position)
        position = content.start() if content else len(text)
        line, counted = line + text.count("\n", counted, position), position
        if is_array and text.startswith("]" if is_open else "[", position):
            is_open, position = not is_open, position + 1
            continue
        try:
            value, position = _raw_decode(text, position)
        except RecursionError:
            raise limits.too_deep() from None
        except ValueError as error:
            at = getattr(error, "pos", position)
            cause = re.split(r"( starting)?( at)?:", str(error))[0].lower()
            is_cut = at > len(text) - len("-Infinity") or cause == "unterminated string"
            wanted = _CHUNKS_AT_ONCE + 4 * (len(text) - position) // BLOCK_BYTES
            if is_cut and (more := "".join(islice(chunks, wanted))):
                text, position, counted = text[position:] + more, 0, 0
                continue
            if not content and not is_open:
                return
            raise NestnerError(
                f"this is not valid JSON: {'it is cut short' if is_cut and is_open else cause}, "
                f"near {text[max(at - 20, 0) : at + 20]!r}. Correct it, or export the file again.",
                line=line + text.count("\n", counted, at),
            ) from None
        yield line, value


def dumps(value: object) -> str:
    """One line of valid JSON, whatever the strings hold."""
    try:
        try:
            line = msgspec.json.encode(value, enc_hook=_plain).decode()
        except UnicodeEncodeError:  # a lone surrogate, which only an escape can hold
            plain = json.dumps(msgspec.to_builtins(value, enc_hook=_plain))
            finite = json.loads(plain, parse_constant=lambda _: None)  # null, as in msgspec
            line = json.dumps(finite, ensure_ascii=False, separators=(",", ":"))
    except (TypeError, ValueError, OverflowError, RecursionError, msgspec.EncodeError) as error:
        raise NestnerError(f"JSON cannot hold the metadata: {error}.") from None
    return line if line.isascii() else _ESCAPED.sub(_escape, line)


def as_lines(values: Iterable[object]) -> Iterator[str]:
    return (dumps(value) + "\n" for value in values)


def as_array(values: Iterable[object]) -> Iterator[str]:
    yield "["
    for number, value in enumerate(values):
        yield (",\n" if number else "\n") + dumps(value)
    yield "\n]\n"


def _escape(match: re.Match[str]) -> str:
    return f"\\u{ord(match[0]):04x}"


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):  # NumPy's numbers and arrays
        return value.tolist()
    if hasattr(value, "items"):
        return dict(value.items())
    if hasattr(value, "isoformat"):  # pandas' times, which Parquet's nanoseconds become
        return value.isoformat()
    if isinstance(value, str):
        return str(value)
    raise TypeError(f"it has a value of type {type(value).__name__}")

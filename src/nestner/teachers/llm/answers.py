"""What a language model answered: reading it, and keeping it so that nothing is asked twice."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from threading import Lock
from typing import Any

import msgspec
from msgspec import Struct

from nestner import guard
from nestner.errors import NestnerError

_HEADER = b'{"nestner_answers":1}\n'
_TOKEN_LIMITS = ("max_tokens", "max_completion_tokens")
_FENCED = re.compile(r"```(?:json)?(.*?)```", re.DOTALL)


class Pair(Struct):
    text: str
    label: str


class Answer(Struct, omit_defaults=True):
    """With a `failure`, nothing is known about the passage. `detail` is in the server's words."""

    entities: list[Pair] = []
    failure: str = ""
    detail: str = ""


class _Listing(Struct):
    entities: list[Pair]


class _Message(Struct):
    content: str | None = None
    refusal: str | None = None


class _Choice(Struct):
    message: _Message
    finish_reason: str | None = None


class _Completion(Struct):
    choices: list[_Choice]


class _Line(Struct):
    key: str
    answer: Answer


def read_completion(body: bytes) -> Answer:
    """Some servers ignore the schema, so a model's thinking and a code fence are passed over."""
    try:
        choice = msgspec.json.decode(body, type=_Completion).choices[0]
    except (ValueError, IndexError, RecursionError):
        return Answer(failure="malformed", detail=body.decode(errors="replace"))
    content = choice.message.content or ""
    if choice.message.refusal or choice.finish_reason == "content_filter":
        return Answer(failure="refused", detail=choice.message.refusal or "")
    if choice.finish_reason in ("length", "abort", "error"):
        return Answer(failure="cut off", detail=content)
    said = content.partition("</think>")[2] or content
    fenced = [] if "<think>" in said else _FENCED.findall(said)
    for candidate in (content, said, *(fenced if len(fenced) == 1 else ())):
        with suppress(ValueError, RecursionError):
            listing = msgspec.json.decode(candidate, type=_Listing | list[Pair])
            return Answer(listing.entities if isinstance(listing, _Listing) else listing)
    return Answer(failure="malformed", detail=content)


class AnswerFile:
    """A line for each answer, under a hash of its request. With no path, it is only in memory."""

    def __init__(self, path: Path | None) -> None:
        self._path, self._lock = path, Lock()
        self._answers: dict[str, Answer] = {}
        content = path.read_bytes() if path and path.exists() else b""
        if content and not content.startswith(_HEADER):
            raise NestnerError("the answers would be kept in this file. Move it away.", path)
        if path:
            guard.check_folder(path)
        for line in content.splitlines()[1:]:
            with suppress(ValueError):  # a kill may have left half a line
                kept = msgspec.json.decode(line, type=_Line)
                self._answers[kept.key] = kept.answer
        self._opening = _HEADER if not content else b"" if content.endswith(b"\n") else b"\n"

    def get(self, request: Mapping[str, Any]) -> Answer | None:
        found = self._answers.get(_key(request, is_failure=False))
        return found or self._answers.get(_key(request, is_failure=True))

    def begin(self) -> None:
        """A place that cannot be written to is found before anything is asked."""
        if self._path:
            self._path.parent.mkdir(parents=True, exist_ok=True)
        self._append(self._opening)
        self._opening = b""

    def add(self, request: Mapping[str, Any], answer: Answer) -> None:
        key = _key(request, is_failure=bool(answer.failure))
        self._append(msgspec.json.encode(_Line(key, answer)) + b"\n")
        self._answers[key] = answer

    def _append(self, content: bytes) -> None:
        if self._path:
            with self._lock, self._path.open("ab") as file:
                file.write(content)


def _key(request: Mapping[str, Any], *, is_failure: bool) -> str:
    """A whole answer holds under any limit of tokens, but a higher limit may mend a failure."""
    fields = {k: v for k, v in request.items() if is_failure or k not in _TOKEN_LIMITS}
    return sha256(json.dumps([is_failure, fields], sort_keys=True).encode()).hexdigest()[:32]

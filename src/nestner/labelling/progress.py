"""Where a person is in a job: the passages that they have seen, and marks not yet accepted."""

from pathlib import Path

import msgspec
from msgspec import Struct

from nestner.atomic import atomic_file
from nestner.document import Entity, Span
from nestner.errors import NestnerError
from nestner.text.passages import PASSAGE_WORDS

FORMAT_VERSION = 1


class Mark(Struct, omit_defaults=True):
    """An entity in the page. `was` has its span and its label before the user changed them."""

    start: int
    end: int
    label: str
    attributes: dict[str, str | bool] = {}
    fragments: tuple[Span, ...] = ()
    suggested_by: str = ""
    was: tuple[int, int, str] | None = None

    def entity(self) -> Entity:
        return Entity(
            self.start, self.end, self.label, fragments=self.fragments, attributes=self.attributes
        )


class Unfinished(Struct):
    """`checksum` is that of the text which the marks were made on."""

    checksum: int
    marks: list[Mark]


class Setup(Struct):
    """What a project remembers of its last start."""

    labels: list[str] = []
    attributes: list[str] = []
    passage_words: int = PASSAGE_WORDS


class Progress(Struct):
    """`decided` says for each key, in order, whether it was accepted or else skipped."""

    format_version: int = FORMAT_VERSION
    setup: Setup = msgspec.field(default_factory=Setup)
    decided: dict[int, bool] = {}
    unfinished: dict[int, Unfinished] = {}
    path: str = ""

    @classmethod
    def read(cls, path: Path) -> "Progress":
        try:
            found = msgspec.json.decode(path.read_bytes() if path.exists() else b"{}", type=cls)
        except msgspec.DecodeError as error:
            raise NestnerError(
                f"this file is damaged: {error}. Delete it: no accepted passage is in it.", path
            ) from None
        if found.format_version > FORMAT_VERSION:
            raise NestnerError("a newer nestner wrote this file. Upgrade nestner.", path)
        found.path = str(path)
        return found

    def save(self) -> None:
        with atomic_file(self.path) as stream:
            stream.write(msgspec.json.encode(msgspec.structs.replace(self, path="")))

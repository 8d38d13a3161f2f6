"""What the page can ask. Every change is on disk before its answer leaves."""

from collections.abc import Sequence
from typing import Annotated, Any
from zlib import crc32

from msgspec import Meta, Struct

from nestner.document import Document
from nestner.errors import NestnerError
from nestner.evaluation.attribute_values import value_name
from nestner.inference.picking import KEY_RANGE
from nestner.labelling.drawing import WordPen
from nestner.labelling.job import Job, Seek
from nestner.labelling.progress import Mark, Unfinished
from nestner.views.escaping import page_text

Answer = dict[str, Any]
_CONFLICT = "Another tab changed this passage. The marks of both are shown: check them, and accept."


class Asked(Struct):
    """`version` is that of the marks which the page started from."""

    key: Annotated[int, Meta(ge=0, lt=KEY_RANGE)] | None = None
    marks: list[Mark] = []
    version: int = 0
    seek: Seek | None = None


class Desk:
    """Each of its `ROUTES` is a method."""

    ROUTES = (
        "start",
        "status",
        "open",
        "back",
        "edit",
        "accept",
        "skip",
        "withdraw",
        "search",
        "save",
    )

    def __init__(self, job: Job) -> None:
        self._job, self._progress, self._pen = job, job.progress, WordPen(job.labels)

    def start(self, asked: Asked) -> Answer:
        job, pen = self._job, self._pen
        return {
            "title": page_text(job.title),
            "labels": [
                {"id": x, "name": page_text(x), "number": pen.numbers[x], "colour": pen.colours[x]}
                for x in job.labels
            ],
            "values": [
                {"attribute": name, "value": value, "name": page_text(value_name(name, value))}
                for name, value in job.values
            ],
        }

    def status(self, asked: Asked) -> Answer:
        status = self._job.status()
        return {"status": status | {"lines": list(map(page_text, status["lines"]))}}

    def open(self, asked: Asked) -> Answer:
        """The passage that is named, or else the next one."""
        key = self._next(asked.seek) if asked.key is None else asked.key
        return {"passage": None if key is None else self._passage(key), **self.status(asked)}

    def back(self, asked: Asked) -> Answer:
        order = list(self._progress.decided)
        if not (earlier := order[: order.index(asked.key)] if asked.key in order else order):
            raise NestnerError("no passage came before this one.")
        return self.open(Asked(earlier[-1]))

    def edit(self, asked: Asked) -> Answer:
        key, text = self._checked(asked)
        if conflict := self._conflict(key, text, asked):
            return conflict
        self._keep(key, text, asked.marks)
        return {"html": self._pen.drawn(text, asked.marks), "version": _version(asked.marks)}

    def accept(self, asked: Asked) -> Answer:
        key, text = self._checked(asked)
        if conflict := self._conflict(key, text, asked):
            return conflict
        self._job.accept(key, asked.marks)
        self._progress.unfinished.pop(key, None)
        return self._decided(key, True, asked.seek)

    def skip(self, asked: Asked) -> Answer:
        """A passage that was accepted stays as it was accepted."""
        key, _ = self._checked(asked)
        if is_accepted := self._job.accepted(key) is not None:
            self._progress.unfinished.pop(key, None)
        return self._decided(key, is_accepted, asked.seek)

    def withdraw(self, asked: Asked) -> Answer:
        """The passage counts as skipped, and keeps its marks for a change of mind."""
        key, text = self._checked(asked)
        if (marks := self._job.accepted(key)) is not None:
            self._keep(key, text, marks)
            self._job.withdraw(key)
        return self._decided(key, False, asked.seek)

    def search(self, asked: Asked) -> Answer:
        count, found = self._job.search(asked.seek or Seek())
        return {"count": count, "found": [(key, page_text(text)) for key, text in found]}

    def save(self, asked: Asked) -> Answer:
        self._job.save_model()
        return self.status(asked)

    def _next(self, seek: Seek | None) -> int | None:
        """Marks that were left unaccepted come first, unless something else is sought."""
        for key in () if seek else self._progress.unfinished:
            if self._progress.decided.get(key, True) and self._job.has(key):
                return key
        return self._job.next(seek)

    def _decided(self, key: int, is_accepted: bool, seek: Seek | None) -> Answer:
        self._progress.decided[key] = is_accepted
        self._progress.save()
        return self.open(Asked(seek=seek))

    def _keep(self, key: int, text: str, marks: list[Mark]) -> None:
        self._progress.unfinished[key] = Unfinished(_checksum(text), marks)
        self._progress.save()

    def _stored(self, key: int, text: str) -> list[Mark] | None:
        unfinished = self._progress.unfinished.get(key)
        is_usable = (
            unfinished
            and unfinished.checksum == _checksum(text)
            and all(each.label in self._job.labels for each in unfinished.marks)
        )
        return unfinished.marks if unfinished and is_usable else self._job.accepted(key)

    def _conflict(self, key: int, text: str, asked: Asked) -> Answer | None:
        stored = self._stored(key, text)
        if stored is None or _version(stored) in (asked.version, _version(asked.marks)):
            return None
        own = {each.entity() for each in asked.marks}
        self._keep(key, text, asked.marks + [each for each in stored if each.entity() not in own])
        return {**self.open(Asked(key)), "conflict": _CONFLICT}

    def _checked(self, asked: Asked) -> tuple[int, str]:
        if asked.key is None:
            raise NestnerError("the request names no passage.")
        text = self._job.text(asked.key)
        for mark in asked.marks:
            if mark.label not in self._job.labels:
                raise NestnerError(f"{mark.label!r} is not one of the labels. Reload the page.")
            if not all(mark.start <= start < end <= mark.end for start, end in mark.fragments):
                raise NestnerError("an entity's pieces must lie inside it.")
        Document(text, (each.entity() for each in asked.marks))
        return asked.key, text

    def _passage(self, key: int) -> Answer:
        shown = self._job.show(key)
        stored = self._stored(key, shown.text)
        marks = shown.marks if stored is None else stored
        return {
            **shown._asdict(),
            **{
                name: page_text(getattr(shown, name))
                for name in ("place", "note", "before", "after")
            },
            "key": key,
            "marks": marks,
            "version": 0 if stored is None else _version(stored),
            "is_changed": key in self._progress.unfinished,
            "is_skipped": self._progress.decided.get(key) is False,
            "words": self._pen.words(shown.text),
            "html": self._pen.drawn(shown.text, marks),
        }


def _checksum(text: str) -> int:
    return crc32(text.encode(errors="surrogatepass"))


def _version(marks: Sequence[Mark]) -> int:
    """The same for the same entities, so that it holds across a restart."""
    entities = (ascii((e.start, e.end, e.label, sorted(e.attributes.items()))) for e in marks)
    return 1 + _checksum("".join(sorted(entities)))

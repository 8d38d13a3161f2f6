"""A project's folder: the accepted passages, the progress, and the models."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from nestner.atomic import atomic_file
from nestner.document import Document
from nestner.errors import NestnerError
from nestner.formats.api import read
from nestner.formats.io import json_text
from nestner.inference.picking import wording_key
from nestner.labelling.progress import Progress

_PROGRESS = "progress.json"


@contextmanager
def only_writer(lock_file: Path, of: Path) -> Iterator[None]:
    lock = FileLock(lock_file)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise NestnerError("another `nestner label` has this open. Use its page.", of) from None
    try:
        yield
    finally:
        lock.release()


class DocumentFile:
    """JSON Lines that is written whole after each change, so that no kill can leave half a line."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._stamp = self._stamp_now()
        self.documents = read(path, format="jsonl") if self._stamp and self._stamp[1] else []
        self._lines = list(map(_line, self.documents))

    def splice(self, first: int, last: int, documents: list[Document]) -> None:
        """Put these in place of `documents[first:last]`. After a failure, nothing has changed."""
        if self._stamp_now() != self._stamp:
            raise NestnerError(
                "another program has changed this file. Start `nestner label` again.", self.path
            )
        lines = [*self._lines[:first], *map(_line, documents), *self._lines[last:]]
        with atomic_file(self.path) as stream:
            stream.writelines(lines)
        self.documents[first:last], self._lines, self._stamp = documents, lines, self._stamp_now()

    def _stamp_now(self) -> tuple[int, int] | None:
        status = self.path.stat() if self.path.exists() else None
        return (status.st_mtime_ns, status.st_size) if status else None


def _line(document: Document) -> bytes:
    return f"{json_text.dumps(document.to_dict())}\n".encode()


class Passages:
    """One file of accepted passages, by their keys."""

    def __init__(self, path: Path) -> None:
        self._file = DocumentFile(path)
        self.documents = self._file.documents
        self._places = self._find_places()

    def __contains__(self, key: object) -> bool:
        return key in self._places

    def get(self, key: int) -> Document | None:
        return self.documents[self._places[key]] if key in self else None

    def put(self, key: int, passage: Document) -> None:
        place = self._places.get(key, len(self.documents))
        self._file.splice(place, place + 1, [passage])
        self._places[key] = place

    def remove(self, key: int) -> None:
        self._file.splice(self._places[key], self._places[key] + 1, [])
        self._places = self._find_places()

    def _find_places(self) -> dict[int, int]:
        return {wording_key(each.text): place for place, each in enumerate(self.documents)}


class Project:
    """`test` has the passages that were drawn at random, on which no model is trained."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.saved_model, self.latest_model = folder / "model", folder / ".latest-model"
        self.train, self.test = Passages(folder / "train.jsonl"), Passages(folder / "test.jsonl")
        self.progress = Progress.read(folder / _PROGRESS)

    def __contains__(self, key: int) -> bool:
        """Whether a passage was accepted or skipped."""
        return key in self.train or key in self.test or self.progress.decided.get(key) is False

    def get(self, key: int) -> Document | None:
        return self.train.get(key) or self.test.get(key)

    def accepted(self) -> list[Document]:
        return self.train.documents + self.test.documents


@contextmanager
def open_project(folder: Path) -> Iterator[Project]:
    lock_file = folder / ".nestner-project"
    is_project = lock_file.exists() or (folder / _PROGRESS).exists()
    if not is_project and (folder.is_file() or any(folder.glob("[!.]*"))):
        raise NestnerError("this is no project of `nestner label`. Name a new folder.", folder)
    with only_writer(lock_file, folder):
        yield Project(folder)

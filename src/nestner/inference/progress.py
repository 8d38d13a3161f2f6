"""The results of an unfinished run, kept so that the same command goes on from there."""

import hashlib
import json
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from itertools import groupby, tee
from pathlib import Path

import msgspec

from nestner.document import Document
from nestner.errors import NestnerError
from nestner.formats.generic.native import parse, to_record
from nestner.formats.io.json_text import dumps
from nestner.formats.io.source import Reading, Source
from nestner.log import log

Pipe = Callable[[Iterable[Document]], Iterable[Document]]
_SECONDS_BETWEEN_SAVES = 2
_STOPPED = "Texts tagged so far: %s. The next run goes on from there, with what %s keeps."


class Progress:
    """Each result is found by a checksum of its text and of `job`, which says how it is tagged.

    So a changed text or model is tagged anew. The texts themselves are not kept.
    """

    def __init__(self, database: sqlite3.Connection, job: str) -> None:
        database.execute("CREATE TABLE IF NOT EXISTS results (key BLOB PRIMARY KEY, found TEXT)")
        self._database, self._job = database, hashlib.sha256(job.encode(errors="replace"))
        self._has_earlier = database.execute("SELECT 1 FROM results").fetchone() is not None
        self._next_save = 0.0
        self.reused = self.added = 0

    def pipe(self, documents: Iterable[Document], tag: Pipe) -> Iterator[Document]:
        """What `tag` would give, which gets only the documents that have no result yet."""
        keyed = ((self._key(number, each), each) for number, each in enumerate(documents))
        looked_up = ((key, each, self._earlier(key)) for key, each in keyed)
        for is_new, run in groupby(looked_up, lambda item: item[2] is None):
            if is_new:
                given, waiting = tee(run)
                tagged = tag(document for _, document, _ in given)
                for document, (key, _, _) in zip(tagged, waiting, strict=True):
                    self._keep(key, document)
                    yield document
            else:
                for _, document, found in run:
                    self.reused += 1
                    yield _restored(document, str(found))

    def _key(self, number: int, document: Document) -> bytes:
        checksum = self._job.copy()
        checksum.update(document.text.encode(errors="surrogatepass"))
        # A file keeps its result when another is added or removed before it.
        name = number if document.id is None else ascii(document.id)
        checksum.update(msgspec.json.encode([name, document.tokens, document.sentences]))
        return checksum.digest()[:16]

    def _earlier(self, key: bytes) -> str | None:
        query = "SELECT found FROM results WHERE key = ?"
        row = self._database.execute(query, [key]).fetchone() if self._has_earlier else None
        return row[0] if row else None

    def _keep(self, key: bytes, document: Document) -> None:
        record = to_record(document)
        for entity in record["entities"]:
            del entity["text"]
        found = {
            "entities": record["entities"],
            "nestner": record.get("nestner", {}) | {"meta": None},
        }
        self._database.execute("REPLACE INTO results VALUES (?, ?)", [key, dumps(found)])
        self.added += 1
        if time.monotonic() >= self._next_save:
            self._database.commit()
            self._next_save = time.monotonic() + _SECONDS_BETWEEN_SAVES


def _restored(document: Document, found: str) -> Document:
    record = json.loads(found)
    for entity in record["entities"]:
        entity["text"] = document.text[entity["start"] : entity["end"]]
    result = parse(record | {"text": document.text}, Source("progress", "", tuple, Reading()))
    return replace(document, entities=result.entities, links=result.links, annotated=None)


@contextmanager
def progress_towards(output: Path, job: str) -> Iterator[Progress]:
    """It is kept in a hidden file beside `output`, until the block succeeds."""
    file = output.with_name(f".{output.name[:100]}.progress")
    file.parent.mkdir(parents=True, exist_ok=True)
    is_wanted = file.exists()
    try:
        with closing(sqlite3.connect(file, timeout=0)) as database:
            database.execute("PRAGMA locking_mode = EXCLUSIVE")
            progress = Progress(database, job)
            try:
                yield progress
                is_wanted = False
            except BaseException:
                database.commit()
                if done := progress.reused + progress.added:
                    is_wanted = True
                    log.info(_STOPPED, f"{done:,}", file)
                raise
    except sqlite3.Error as error:
        cause = f"cannot keep the progress ({error}). Check that the folder can be written to, "
        cause += "and delete this file if no other run is using it."
        raise NestnerError(cause, file) from None
    finally:
        if not is_wanted:
            with suppress(OSError):
                file.unlink()
    if progress.reused:
        log.info("Texts that an earlier run had already tagged: %s.", f"{progress.reused:,}")

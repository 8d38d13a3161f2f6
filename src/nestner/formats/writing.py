"""Writes documents to a file, a folder or standard output, and says what the format loses."""

import gzip
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePath

from nestner import guard
from nestner.atomic import atomic_file, atomic_folder
from nestner.document import Document
from nestner.errors import NestnerError
from nestner.formats.generic import entity_csv
from nestner.formats.notes import Notes, shown
from nestner.formats.registry import WRITERS, format_name
from nestner.formats.tools import brat_output, label_studio_output
from nestner.log import log
from nestner.relations import joins_entities

STANDARD_OUTPUT = "standard output"
_BY_SUFFIX = {
    ".json": "json",
    **dict.fromkeys([".conll", ".iob", ".iob2", ".bio", ".tsv"], "columns"),
    ".csv": "csv",
    ".parquet": "parquet",
    ".pubtator": "pubtator",
    ".spacy": "spacy",
}
# JSON Lines under such a name would mislead whoever opens the file.
_NOT_WRITTEN = {".ann", ".conllu", ".xlsx", ".xml", ".zip", ".html", ".docx"}
_CONTROL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]|\r(?!\n)")
_SPOKEN_OF = {
    "entity metadata": "metadata",
    "sources": "page, line or found_by",
    "links": "relations, events and notes",
    "concepts": "identifiers",
    "concept names": "concepts' names",
    "concept scores": "concepts' scores and runners-up",
    "coverage": "limits of the annotation",
}


def output_format(path: str, format: str | None) -> str:
    if format is not None:
        return format_name(format, writing=True)
    suffix = PurePath(path.lower().removesuffix(".gz")).suffix
    if (
        suffix in _NOT_WRITTEN
        or path.endswith(("/", "\\"))
        or (path != "-" and Path(path).is_dir())
    ):
        raise NestnerError(
            "this name gives no format that nestner writes. Use a file name such as out.jsonl, "
            "or name the format (--to brat writes a folder).",
            path,
        )
    return _BY_SUFFIX.get(suffix, "jsonl")


def write_documents(
    documents: Iterable[Document],
    path: str,
    name: str,
    *,
    overwrite: bool = False,
    sentences: bool = False,
    columns: Sequence[str] = (),
    live: bool = False,
    labels: Sequence[str] = (),
    place: str = "",
) -> None:
    """Write in the format `name`. Messages speak of `place`, where `path` is only a draft.

    A CSV has `columns` whatever the documents hold. If `live`, its rows are printed at once.
    Label Studio's configuration offers `labels` too, whether or not an entity has them.
    """
    notes, writer = Notes(), WRITERS[name].write
    if sentences and name not in ("csv", "relation-csv"):
        raise NestnerError("only the CSV of entities has a column for sentences. Name a .csv file.")
    if name == "csv":
        live = live and path == "-"
        writer = partial(entity_csv.write, sentences=sentences, columns=columns, live=live)
    watched = _Watched(documents, name, notes)
    checked: Iterable[Document] = watched
    if name == "label-studio" and not place and _is_file(path):
        checked = label_studio_output.with_configuration(watched, path, labels)
    place = place or (STANDARD_OUTPUT if path == "-" else path)
    try:
        if writer is None:
            _write_folder(watched, notes, path, overwrite)
        elif path == "-":
            _print(writer(watched, notes))
        else:
            _write_file(writer(checked, notes), path)
    except NestnerError as error:
        if error.path is not None or watched.current is None:
            raise
        raise NestnerError(f"document {watched.current}: {error.cause}", place) from None
    except UnicodeEncodeError as error:
        raise NestnerError(
            f"{name} cannot hold the lone surrogate {error.object[error.start]!a}. "
            "Write JSON Lines instead.",
            place,
        ) from None
    notes.report(place)
    if name == "csv" and watched.has_relations:
        log.info("For a table of the relations, write --to relation-csv.")


def _is_file(path: str) -> bool:
    return path != "-" and (Path(path).is_file() or not Path(path).exists())


class _Watched:
    """The documents, counting what the format cannot hold. `current` names the one in hand."""

    def __init__(self, documents: Iterable[Document], name: str, notes: Notes) -> None:
        self.current: str | None = None
        self.has_relations = False
        self._documents = documents
        self._name = name
        self._notes = notes

    def __iter__(self) -> Iterator[Document]:
        holds = WRITERS[self._name].holds
        for number, document in enumerate(self._documents, 1):
            if not isinstance(document, Document):
                raise NestnerError(f"expected a Document to write, not {shown(document)}.")
            if loose := len(document.links) - len(attached := document.attached_links()):
                self._notes.count("dropped {n} link{s} that hung on a missing entity", loose)
                document = replace(document, links=attached)
            self.has_relations |= any(map(joins_entities, document.links))
            for kind, unit, times in _extras(document, "relations" in holds):
                if times and kind not in holds:
                    lost = _SPOKEN_OF.get(kind, kind)
                    self._notes.count(
                        f"{self._name} cannot hold the {lost} of {{n}} {unit}{{s}}", times
                    )
            self.current = str(number) if document.id is None else shown(document.id)
            yield document
            self.current = None


def _extras(document: Document, holds_relations: bool) -> Iterator[tuple[str, str, int]]:
    yield "id", "document", document.id is not None
    yield "metadata", "document", bool(document.meta)
    if holds_relations:
        yield "events and notes", "document", not all(map(joins_entities, document.links))
    else:
        yield "links", "document", bool(document.links)
    yield "link scores", "document", any(link.score is not None for link in document.links)
    yield "coverage", "document", bool(document.annotated)
    for entity in document.entities:
        yield "score", "span", entity.score is not None
        yield "fragments", "span", bool(entity.fragments)
        yield "attributes", "span", bool(entity.attributes)
        if entity.concepts:
            yield "concepts", "span", True
            yield "concept names", "span", any(each.name for each in entity.concepts)
            yield "concept scores", "span", any(x.score is not None for x in entity.concepts)
        if entity.meta:
            is_known = all(key in entity_csv.META_COLUMNS for key in entity.meta)
            yield "sources" if is_known else "entity metadata", "span", True


def _encoded(piece: str | bytes) -> bytes:
    return piece.encode() if isinstance(piece, str) else piece


def _print(pieces: Iterable[str | bytes]) -> None:
    sys.stdout.flush()
    binary = getattr(sys.stdout, "buffer", None)
    is_terminal = sys.stdout.isatty()
    for piece in pieces:
        if is_terminal and isinstance(piece, str):  # the escape is valid inside JSON too
            piece = _CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", piece)
        if binary is not None:
            binary.write(_encoded(piece))
            binary.flush()  # the next program in a pipe gets each result at once
        elif isinstance(piece, str):
            sys.stdout.write(piece)
        else:
            raise NestnerError("this format is binary. Write it to a file.", STANDARD_OUTPUT)


def _write_file(pieces: Iterable[str | bytes], path: str) -> None:
    with ExitStack() as stack:
        stream = stack.enter_context(atomic_file(path))
        write = stream.write
        if path.lower().endswith(".gz"):
            write = stack.enter_context(gzip.GzipFile("", "wb", 6, stream, mtime=0)).write
        for piece in pieces:
            write(_encoded(piece))


def _write_folder(documents: Iterable[Document], notes: Notes, path: str, overwrite: bool) -> None:
    if path == "-":
        raise NestnerError("brat is a folder of files. Give the name of a folder.", STANDARD_OUTPUT)
    folder = Path(path)
    kept = []
    if overwrite and folder.is_dir():
        check_only_holds(folder, brat_output.belongs)
        # In place, a pair that is not written again is one that was skipped, and not a stale one.
        in_place = guard.is_in_place(folder)
        kept = [file for file in folder.iterdir() if in_place or not brat_output.is_paired(file)]
    with atomic_folder(folder, overwrite=overwrite, keep=kept) as draft:
        for name, content in brat_output.files(documents, notes, folder):
            (draft / name).write_bytes(content.encode())


def check_only_holds(folder: Path, is_output: Callable[[Path], bool]) -> None:
    """--overwrite replaces earlier output, and must take nothing else with it."""
    guard.check_folder(folder)
    for file in sorted(folder.iterdir()) if folder.is_dir() else ():
        if not is_output(file) and file.name != ".DS_Store":
            raise NestnerError(
                f"replacing this folder would delete {shown(file.name)}. Choose another.", folder
            )

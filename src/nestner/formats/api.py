"""Reading and writing, in any format. `read` and `write` are public."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

from nestner import guard
from nestner.document import Document
from nestner.errors import NestnerError
from nestner.formats import in_memory
from nestner.formats.checks import checked, identified, with_texts_checked
from nestner.formats.in_memory import Records
from nestner.formats.io.folders import STANDARD_INPUT, distinct_prefix
from nestner.formats.io.source import BadRecords, Reading
from nestner.formats.label_sets import by_corpus
from nestner.formats.options import ReadOptions
from nestner.formats.reading import items
from nestner.formats.registry import format_name
from nestner.formats.spans import annotators
from nestner.formats.spans.annotators import Item, Task
from nestner.formats.writing import output_format, write_documents
from nestner.log import log
from nestner.text.offsets import Unit

__all__ = [
    "ReadOptions",
    "read",
    "read_annotators",
    "stream",
    "stream_all_texts",
    "stream_texts",
    "write",
]

AnyPath = str | os.PathLike[str]
_Result = TypeVar("_Result")


def read(
    path: AnyPath | Records,
    *,
    format: str | None = None,
    tag_columns: Iterable[int | str] = (),
    tag_names: Iterable[str] = (),
    text_column: int | str | None = None,
    id_column: str | None = None,
    span_keys: Iterable[str] = (),
    ends: str | None = None,
    layer: str | None = None,
    offsets: Unit | None = None,
    encoding: str | None = None,
    annotator: str | None = None,
    keep_unlabelled: bool = False,
    skip_bad: bool = False,
    own_labels: bool = False,
) -> list[Document]:
    """Read annotated documents from a file, a folder, a zip, or "-" for standard input.

    In place of a path it takes records in memory: dictionaries, or a data frame.

    The format is detected from the content. Whatever had to be converted, trimmed or left out is
    counted, and logged once as a warning of the logger "nestner".

    Args:
        format: the name of a format, where detection fails or two readings are possible.
        tag_columns: the columns that hold tags, by name or by number from 1.
        tag_names: what the numbers stand for, in a dataset whose tags are numbers.
        text_column: the column or key that holds the tokens or the text.
        id_column: the column or key that holds the ids.
        span_keys: the keys of a span's start, end, label and maybe text, if they are unusual.
        ends: "exclusive" or "inclusive", where the spans have no text to show it.
        layer: the layer, span group or control to read, in a file that has several.
        offsets: the unit of the offsets: "code-points", "utf-16", "bytes" or "graphemes".
        encoding: needed only if it is not UTF-8, UTF-16 or Windows-1252.
        annotator: where annotators differ, "latest", "majority", "union", or an annotator's name.
        keep_unlabelled: read texts that nobody annotated as texts with no entity.
        skip_bad: skip and count bad records, where by default the first one is an error.
        own_labels: each file or subfolder was annotated only for the labels that it has.

    Raises:
        NestnerError: with the file, the line, the cause and the remedy.
    """
    options = ReadOptions(
        format=format,
        tag_columns=(tag_columns,) if isinstance(tag_columns, str | int) else tuple(tag_columns),
        tag_names=tuple(tag_names.split(",") if isinstance(tag_names, str) else tag_names),
        text_column=text_column,
        id_column=id_column,
        span_keys=tuple(span_keys.split(",") if isinstance(span_keys, str) else span_keys),
        ends=ends,
        layer=layer,
        offsets=offsets,
        encoding=encoding,
        annotator=annotator,
        keep_unlabelled=keep_unlabelled,
        skip_bad=skip_bad,
        own_labels=own_labels,
    )
    return list(stream(path, options))


def write(
    documents: Iterable[Document],
    path: AnyPath,
    *,
    format: str | None = None,
    overwrite: bool = False,
    sentences: bool = False,
) -> None:
    """Write documents to a file, to a brat folder, or to "-" for standard output.

    The format comes from the extension, and is JSON Lines by default. The output appears whole or
    not at all. A file is replaced; a folder with content is replaced only with `overwrite`. What
    the format cannot hold is logged as a warning, or is an error if a span or a label would change.
    `sentences` adds each entity's sentence to a CSV.
    """
    if isinstance(documents, Document | str | os.PathLike) or not isinstance(documents, Iterable):
        raise NestnerError("give a list of documents, then the path: write([document], path).")
    target = _as_text(path)
    write_documents(
        documents, target, output_format(target, format), overwrite=overwrite, sentences=sentences
    )


def stream(path: AnyPath | Records, options: ReadOptions | None = None) -> Iterator[Document]:
    """`read`, a document at a time."""

    def annotated(found: Iterable[Item], reading: Reading) -> Iterator[Document]:
        found = by_corpus(found, reading)
        documents = with_texts_checked(annotators.resolved(found, reading), reading)
        if reading.options.id_column is not None:
            documents = identified(documents, reading)
        return checked(documents, reading)

    return _run(path, options, annotated, if_none="it holds no annotated document.")


def stream_texts(
    path: AnyPath, options: ReadOptions | None = None, among: Sequence[AnyPath] = ()
) -> Iterator[Document]:
    """The documents to tag: plain text, a column of a table, or every text of an annotated file.

    `among` are all the paths of one job, whose ids get as much of their folders as differs.
    """

    def texts(found: Iterable[Item], reading: Reading) -> Iterator[Document]:
        reading.id_prefix = distinct_prefix(os.fspath(path), tuple(map(str, among)))
        return identified(with_texts_checked(annotators.texts(found, reading), reading), reading)

    return _run(path, options, texts, if_none="it holds no text.", for_tagging=True)


def stream_all_texts(paths: Sequence[AnyPath], options: ReadOptions | None) -> Iterator[Document]:
    """The texts of several paths. As in a folder, a bad file is named and stops no other."""
    failed = 0
    for path in paths:
        try:
            yield from stream_texts(path, options, paths)
        except NestnerError as error:
            if len(paths) == 1:
                raise
            log.warning("%s", error)
            failed += 1
    if failed and (failed == len(paths) or not (options and options.skip_bad)):
        remedy = " --skip-bad leaves out what is bad." if failed < len(paths) else ""
        raise NestnerError(f"{failed:,} of the {len(paths):,} inputs could not be read.{remedy}")


def read_annotators(path: AnyPath, options: ReadOptions | None = None) -> list[dict[str, Document]]:
    """For each text that several people annotated: their names and their versions.

    It reports no notes, since it goes with a `read` of the same path.
    """

    def shared(found: Iterable[Item], reading: Reading) -> Iterator[dict[str, Document]]:
        for item in annotators.gathered(found):
            versions = (
                annotators.by_annotator(item, reading.notes) if isinstance(item, Task) else {}
            )
            own = {name: each.document for name, each in versions.items() if not each.curated}
            if len(own) > 1:
                yield own

    return list(_run(path, options, shared, if_none=None))


def _run(
    path: AnyPath | Records,
    options: ReadOptions | None,
    select: Callable[[Iterable[Item], Reading], Iterator[_Result]],
    *,
    if_none: str | None,
    for_tagging: bool = False,
) -> Iterator[_Result]:
    given = _as_text(path) if isinstance(path, str | os.PathLike) else None
    name = {None: in_memory.NAME, "-": STANDARD_INPUT}.get(given, str(given))
    if given:
        guard.reading(given)
    options = options or ReadOptions()
    if options.format is not None:
        options = replace(options, format=format_name(options.format))
    bad = BadRecords()
    reading = Reading(options, for_tagging, bad=bad)
    found = False
    try:
        read = in_memory.items(path, reading) if given is None else items(given, reading)
        for result in select(read, reading):
            found = True
            if not bad.stops:
                yield result
        if bad.count:
            raise bad.error()
        reading.check_layer()
    except NestnerError as error:
        if bad.count:
            raise bad.error() from None
        if error.path is not None or not name:
            raise
        raise NestnerError(error.cause, name, error.line) from None
    except OSError as error:
        raise NestnerError(f"cannot read: {error.strerror or error}.", name) from error
    except GeneratorExit:
        reading.notes.report(name)
        raise
    if if_none is not None:
        reading.notes.report(name)
        if not found:
            raise NestnerError(f"{if_none} Check the path, and what was exported.", name)


def _as_text(path: AnyPath) -> str:
    if not isinstance(path, str | os.PathLike) or "\0" in os.fspath(path):
        raise NestnerError(f"expected the path of a file or a folder, not {path!r:.60}.")
    return os.fspath(path)

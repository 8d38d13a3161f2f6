"""`nestner index`."""

import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from nestner import guard
from nestner.atomic import atomic_file
from nestner.cli.flags.groups import with_flag_groups
from nestner.cli.flags.writing import Overwrite, each_of
from nestner.document import Document
from nestner.errors import NestnerError
from nestner.formats.api import ReadOptions, stream
from nestner.index.api import Index, index_of
from nestner.index.counting import Counting, checked_unit
from nestner.log import log
from nestner.views.index.page import index_page
from nestner.views.index.tables import entry_rows, pair_rows, rows_csv, rows_text
from nestner.views.tables import short_names, write_text

_PAGES = (".html", ".htm")


@with_flag_groups
def index(
    paths: Annotated[
        list[str], Argument(metavar="FILE...", help="Tagged or annotated files, folders, or -.")
    ],
    output: Annotated[
        str,
        Option("--output", "-o", metavar="FILE", help="A .csv table, or an .html page to search."),
    ] = "-",
    labels: Annotated[
        list[str] | None, Option("--labels", metavar="LABELS", help="List only these labels.")
    ] = None,
    pairs: Annotated[
        bool, Option("--pairs", help="Count which names occur together, instead.")
    ] = False,
    by: Annotated[
        str | None,
        Option(metavar="UNIT", help="Count pairs in a sentence (the default) or a document."),
    ] = None,
    one_work: Annotated[
        bool, Option("--one-work", help="The documents are parts of one text, such as chapters.")
    ] = False,
    descriptions: Annotated[
        bool, Option("--descriptions", help="Keep 'his wife', 'the house' and the like.")
    ] = False,
    overwrite: Overwrite = False,
    *,
    reading: ReadOptions,
) -> None:
    """List each concept or name once, with its variants and counts."""
    suffix = Path(output).suffix.lower()
    if output != "-" and suffix not in (".csv", *_PAGES):
        raise NestnerError("an index is a table or a page. Name a .csv or an .html file.", output)
    guard.reading(*paths)
    guard.will_write(output)
    unit = checked_unit(by or "sentence") if pairs or by else None
    counting = Counting(each_of(labels), unit, one_work, descriptions, suffix in _PAGES)
    counted = counting.count(_documents(paths, reading))
    if suffix in _PAGES:
        title = "Index of " + ", ".join(Path(path).name or path for path in paths[:3])
        with atomic_file(output) as page:
            page.writelines(piece.encode() for piece in index_page(title, counted, counting))
    else:
        for _ in counted:
            pass
        _write_table(index_of(counting), unit, output)
    if output != "-":
        log.info("Wrote %s, from %s names and concepts.", output, f"{len(counting):,}")


def _documents(paths: list[str], reading: ReadOptions) -> Iterator[Document]:
    """Of several inputs, each document's id also names its own."""
    if len(paths) == 1:
        yield from stream(paths[0], reading)
        return
    for name, path in zip(short_names(paths), paths, strict=True):
        for number, document in enumerate(stream(path, reading), 1):
            yield replace(document, id=f"{name}: {document.id or number}")


def _write_table(found: Index, unit: str | None, output: str) -> None:
    rows = pair_rows(found.pairs, unit) if unit else entry_rows(found.entries)
    if output != "-":
        with atomic_file(output) as table:
            table.write(rows_csv(rows).encode("utf-8-sig"))
    elif sys.stdout.isatty():
        write_text(rows_text(rows), sys.stdout)
    else:
        sys.stdout.buffer.write(rows_csv(rows).encode("utf-8-sig"))

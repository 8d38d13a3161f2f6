"""Lists of terms: a term a line, CSV, TSV, and spaCy's pattern files."""

import csv
from collections.abc import Iterator
from itertools import islice
from operator import itemgetter
from typing import Any, NamedTuple

from msgspec import Struct

from nestner import guard
from nestner.errors import NestnerError
from nestner.formats.generic.tables import separated
from nestner.formats.io import fields, folders, json_text
from nestner.formats.io.source import Reading, Source
from nestner.formats.notes import listed, shown
from nestner.formats.options import ReadOptions

_HEADINGS = (
    ("term", "terms", "text", "name", "pattern", "synonym"),
    ("label", "type", "category"),
    ("id", "identifier", "code", "cui", "concept_id"),
)
_SPELLINGS = ("LOWER", "TEXT", "ORTH")
_MOST_LABELS = 500
_HEADER_WITHIN_LINES = 10


class Term(NamedTuple):
    """`keeps_case` is None unless the list itself says whether case matters."""

    text: str
    label: str
    id: str = ""
    keeps_case: bool | None = None


class _Pattern(Struct):
    label: str
    pattern: str | list[dict[str, Any]]
    id: str | int | None = None


def read_terms(path: str, label: str | None, options: ReadOptions) -> Iterator[Term]:
    """`label` replaces the list's own. With neither, the file's name is the label."""
    guard.reading(path)
    source = folders.open_file(path, Reading(options))
    if source.encoding is None:
        raise NestnerError("this is a binary file. Save the terms as CSV, or a term a line.", path)
    labels, default = set(), label or source.relative.stem
    for term in _patterns(source) if json_text.looks_like_json(source) else _rows(source, default):
        if (label and term.label != label) or not term.label:
            term = term._replace(label=default)
        labels.add(term.label)
        if len(labels) > _MOST_LABELS:
            raise NestnerError(
                f"the list has over {_MOST_LABELS} labels, such as {shown(term.label)}. If those "
                "are identifiers, name the columns in a first row: term, label, id.",
                path,
            )
        yield term
    source.reading.notes.report(path)
    if not labels:
        raise NestnerError("it holds no term.", path)


def _patterns(source: Source) -> Iterator[Term]:
    for line, number, record in json_text.records(source):
        with source.record(line, number):
            given = fields.checked(record, _Pattern)
            text, keeps_case = given.pattern, True
            if not isinstance(text, str):
                keys, words = zip(*map(_spelling, text or [{}]), strict=True)
                text, keeps_case = " ".join(words), "LOWER" not in keys
            yield Term(text, given.label.strip(), fields.name(given.id) or "", keeps_case)


def _spelling(token: dict[str, Any]) -> tuple[str, str]:
    (key, word), *others = token.items() or [("", None)]
    if others or key.upper() not in _SPELLINGS or not isinstance(word, str):
        raise NestnerError(
            f"the token {shown(token)} is a rule, not a word. A term's tokens have only one of "
            f"{', '.join(_SPELLINGS)}. --skip-bad leaves such patterns out."
        )
    return key.upper(), word


def _rows(source: Source, default_label: str) -> Iterator[Term]:
    separator, above, columns = _layout(source)
    lines = islice(source.lines(keep_ends=True), above, None)
    reader, width = csv.reader(lines, delimiter=separator, strict=True), 0
    wanted = itemgetter(*(columns or range(3)))
    try:
        for row in reader:
            if not (joined := "".join(row)).strip():
                continue
            is_header, width = bool(columns) and not width, width or len(row)
            if "\n" in joined or (len(row) > width and "".join(row[width:]).strip()):
                with source.record(above + reader.line_num):
                    raise NestnerError(
                        f"the row {listed(row, 3)} does not fit the first. Enclose a term that "
                        "holds the separator in quotation marks, and double its own."
                    )
            elif not is_header:
                # A column that is absent, or that this row lacks, is then an empty cell.
                text, label, id = wanted(row + [""] * max(width, 3))
                if text := text.strip():
                    yield Term(text, label.strip() or default_label, id.strip())
                else:
                    source.note("left out {n} row{s} with no term")
    except csv.Error as error:
        cause = f"this is no valid table: {error}. Enclose a term with quotation marks in them, "
        line = above + reader.line_num
        raise NestnerError(cause + "and double its own.", source.name, line) from None


def _layout(source: Source) -> tuple[str, int, list[int]]:
    """The separator, the lines above the table, and the columns that its header names, if any.

    In a plain list a comma is part of its term, so only a .csv is cut there.
    """
    lines = [
        (
            number,
            separated(line, source)[0] if source.suffix == ".csv" else ("\t", line.split("\t")),
        )
        for number, line in enumerate(source.head_lines[:_HEADER_WITHIN_LINES])
        if line.strip(" \t,;") and not line.startswith("sep=")
    ]
    for titles, (number, (separator, cells)) in enumerate(lines):
        names = [cell.strip(' "').lower().replace(" ", "_") for cell in cells]
        columns = [next((names.index(n) for n in own if n in names), -1) for own in _HEADINGS]
        # Further down, one heading alone may well be a term.
        if columns[0] >= 0 and (not titles or max(columns[1:]) >= 0):
            source.note("ignored {n} line{s} above the header", titles)
            return separator, number, columns
        if not titles and len(cells) > 1 and max(columns) >= 0:
            cause = f"the header {listed(cells)} names no column of terms."
            raise NestnerError(f"{cause} Call it 'term'.", source.name)
    return (lines[0][1][0], lines[0][0], []) if lines else ("\t", 0, [])

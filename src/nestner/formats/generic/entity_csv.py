"""The table of entities, for a spreadsheet."""

import csv
import io
import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice

from nestner.document import Document, Entity, Span
from nestner.formats.io import json_text
from nestner.formats.io.spool import spooled
from nestner.formats.notes import Notes
from nestner.prose.places import EXTRACTED_FROM
from nestner.text.sentences import sentence_cuts

Row = dict[str, object]
_PIECE_COLUMNS = ("pieces", "text of pieces")
_COLUMNS = ("document", "start", "end", "label", "text", "score")
# Where a cell could start: at its own start, or where another separator would cut it.
_FORMULA = re.compile(
    r"""(?:^|(?<=[;\t\r\n]))(?=[ "\x00-\x08\xa0\ufeff]{0,99}[=+\-@＝＋－＠])|^(?=\s+[=+\-@])"""
)
_MOST_CONTEXT = 500
CONCEPT_COLUMNS = ("concept id", "concept name", "concept score")
_PLACE_COLUMNS = ("page", "line")
META_COLUMNS = (*_PLACE_COLUMNS, "found_by")
TERM_COLUMNS = ("found_by", *CONCEPT_COLUMNS)


def write(
    documents: Iterable[Document],
    notes: Notes,
    *,
    sentences: bool = False,
    columns: Sequence[str] = (),
    live: bool = False,
) -> Iterator[str]:
    """A row an entity, with `columns` and whatever others the documents fill."""

    def rows_of(name: str, document: Document) -> list[Row]:
        rows = [entity_row(name, entity, document.text) for entity in document.entities]
        if sentences:
            spans = ((entity.start, entity.end) for entity in document.entities)
            for row, sentence in zip(rows, sentences_around(document, spans), strict=True):
                row["sentence"] = sentence
        own.update(dict.fromkeys(_PLACE_COLUMNS if EXTRACTED_FROM in document.meta else ()))
        return rows

    own = dict.fromkeys([*_COLUMNS, *["sentence"] * sentences, *columns])
    return table(documents, notes, rows_of, "entity", own, live=live)


def table(
    documents: Iterable[Document],
    notes: Notes,
    rows_of: Callable[[str, Document], list[Row]],
    unit: str,
    own: dict[str, None],
    *,
    live: bool,
) -> Iterator[str]:
    """The rows of each document, then its metadata. The columns `own` grow with the rows' keys.

    The rows wait in a nameless file until all columns are known. `live` output cannot wait, so
    its header comes from the first document.
    """
    keys: dict[str, None] = {}

    def tables() -> Iterator[tuple[list[Row], Row]]:
        for number, document in enumerate(documents, 1):
            rows = rows_of(str(number) if document.id is None else document.id, document)
            notes.count(f"wrote no row for {{n}} document{{s}} with no {unit}", not rows)
            own.update((key, None) for row in rows for key in row)
            keys.update(dict.fromkeys(document.meta))
            yield rows, {key: _cell(value) for key, value in document.meta.items()}

    ready = tables() if live else spooled(tables())
    first = list(islice(ready, 1))
    header, further = list(own), list(keys)
    renamed = [_free_name(key, {*own, *keys}) if key in own else key for key in further]
    for old, new in zip(further, renamed, strict=True):
        notes.count("renamed {n} column{s} of the input", old != new, f"{old} is now {new}")
    # Without the byte order mark, Excel reads UTF-8 as Windows-1252.
    yield "\ufeff" + csv_rows([[*header, *renamed]], notes)
    for rows, meta in chain(first, ready):
        lost = bool(meta.keys() - further)
        notes.count("csv has no column for some metadata of {n} document{s}", lost)
        lost = any(row.keys() - header for row in rows) if live else False
        notes.count("csv has no column for pieces, attributes or concepts in {n} document{s}", lost)
        values = [meta.get(key) for key in further]
        yield csv_rows(([*map(row.get, header), *values] for row in rows), notes)


def _free_name(name: str, taken: set[str]) -> str:
    while name in taken:
        name = f"input {name}"
    return name


def model_columns(finds_fragments: bool, attributes: Iterable[str]) -> list[str]:
    """All that a model can fill, whatever its texts hold."""
    pieces = _PIECE_COLUMNS if finds_fragments else ()
    return [*pieces, *chain.from_iterable(map(_attribute_columns, attributes))]


def _attribute_columns(name: str) -> tuple[str, str]:
    """For its value and its score."""
    if name in (*_COLUMNS, *_PIECE_COLUMNS, *META_COLUMNS, *CONCEPT_COLUMNS, "sentence", "concept"):
        name = f"attribute {name}"
    return name, f"{name} score"


def entity_row(name: str, e: Entity, text: str) -> Row:
    row: Row = dict(zip(_COLUMNS, (name, e.start, e.end, e.label, e.text, e.score), strict=True))
    if e.fragments:
        offsets = ";".join(f"{start}-{end}" for start, end in e.fragments)
        words = " ".join(text[start:end] for start, end in e.fragments)
        row.update(zip(_PIECE_COLUMNS, (offsets, words), strict=True))
    row.update((key, e.meta[key]) for key in META_COLUMNS if key in e.meta)
    if e.concepts:
        row.update(
            zip(CONCEPT_COLUMNS, map(_between_bars, zip(*e.concepts, strict=True)), strict=True)
        )
    for attribute, value in e.attributes.items():
        column, score_column = _attribute_columns(attribute)
        row[column] = value
        if attribute in e.attribute_scores:
            row[score_column] = e.attribute_scores[attribute]
    return row


def _between_bars(values: Sequence[object]) -> object:
    """One value stays as it is, so that a score is a number."""
    if len(values) == 1 or not any(values):
        return values[0]
    return "|".join("" if value is None else str(value) for value in values)


def sentences_around(document: Document, spans: Iterable[Span]) -> Iterator[str]:
    """For each span, the sentences that it touches: the file's own, or else a guess."""
    text, cuts = document.text, sentence_cuts(document)
    for first, last in spans:
        start = max(cuts[bisect_right(cuts, first) - 1], first - _MOST_CONTEXT)
        end = min(cuts[bisect_left(cuts, last)], last + _MOST_CONTEXT)
        yield " ".join(text[start:end].split())


def csv_rows(rows: Iterable[Sequence[object]], notes: Notes) -> str:
    buffer = io.StringIO()
    writer = csv.writer(buffer, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows([_inert(cell, notes) for cell in row] for row in rows)
    return buffer.getvalue()


def _cell(value: object) -> object:
    if value is None or isinstance(value, int | float):
        return value
    return json_text.dumps(value) if isinstance(value, dict | list) else str(value)


def _inert(cell: object, notes: Notes) -> object:
    if not isinstance(text := _cell(cell), str):
        return text
    guarded = _FORMULA.sub("'", text)
    notes.count("put an apostrophe in {n} cell{s} that could run as a formula", guarded != text)
    return guarded

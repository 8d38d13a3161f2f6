"""CSV and TSV: a column of texts to tag, or texts beside their spans or their tags."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

from nestner.document import Document
from nestner.errors import NestnerError
from nestner.formats import json_records
from nestner.formats.generic.span_records import SPANS_IN_A_STRING
from nestner.formats.io import fields, rows
from nestner.formats.io.source import Pipe, Source
from nestner.formats.notes import listed, shown
from nestner.formats.spans.annotators import Item
from nestner.formats.tools import label_studio

_LIST_CELL = re.compile(r'[,;\t\n] ?"? ?(?=\[)')
_LIST_OF_TAGS = re.compile(r"""\[(['"]O['"],?\s*)*+['"][BISU]-[^'"]+['"][,\s\]]""")
# NumPy prints a list without commas, and Python would read its strings as one.
_ITEM = re.compile(r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|-?\d++""")
_NUMPY_ARRAY = re.compile(rf"\[(?:\s*+(?:{_ITEM.pattern}))++\]")


def has_texts(source: Source) -> bool:
    """Whether a header names the column of texts."""
    return _find(source.head_lines, source, source.options.text_column or "text") is not None


def holds_spans(source: Source) -> bool:
    """Whether a cell holds a list of spans or of tags, or the header is Label Studio's."""
    if re.match(r"(?i)(?=.*\bannotator\b).*\bannotation[_ ]id\b", source.opening):
        return True
    # The first spans may come late, after long texts or texts with none.
    text = rows.sample_text(source) if has_texts(source) else source.head
    has_numbered_tags = re.search(r"\btokens\b.*\bner_tags\b", source.opening) is not None
    return any(
        has_numbered_tags or kind.match(cell.string, cell.end())
        for cell in _LIST_CELL.finditer(text.replace('""', '"'))
        for kind in (SPANS_IN_A_STRING, _LIST_OF_TAGS)
    )


def read(source: Source) -> Iterator[Item]:
    """A row is a text to tag, or, with lists in its cells, a record like those of JSON."""
    if source.reading.for_tagging or not holds_spans(source):
        return _texts(source)
    return json_records.parse_all(_records(source), source)


def _texts(source: Source) -> Iterator[Document]:
    """Without ids, results are joined back by position, so a blank row is a text too."""
    blank_rows = 0
    for _, row, text_key in _rows(source):
        if not row:
            blank_rows += 1
            continue
        text = row.pop(text_key)
        named = next((name for name in row if name.casefold() == "id"), None)
        if blank_rows and not named and not source.options.id_column:
            yield from (Document("") for _ in range(blank_rows))
        blank_rows = 0
        yield Document(text, id=row.pop(named) or None if named else None, meta=row)


def _records(source: Source) -> Iterator[json_records.Numbered]:
    wanted = str(source.options.text_column or "text")
    for line, row, text_key in _rows(source, any_header=True):
        if not row:
            continue
        text: dict[str, Any] = {wanted: row.pop(text_key)} if text_key else {}
        if text and text[wanted].startswith(("['", '["')) and _LIST_OF_TAGS.search(str(row)):
            text[wanted] = _value(text[wanted])
        values = {_key(name): _value(cell.strip()) for name, cell in row.items() if cell.strip()}
        if cut := [x for x in values.values() if isinstance(x, str) and SPANS_IN_A_STRING.match(x)]:
            with source.record(line):
                raise NestnerError(
                    f"the spans {shown(cut[0])} are no valid list. A spreadsheet cuts long cells: "
                    "export the data again, as JSON if you can."
                )
        elif "" in text.values() and not any(isinstance(x, list) and x for x in values.values()):
            source.note("left out {n} row{s} with no text")
        else:
            yield line, None, values | text


def _value(cell: str) -> Any:
    if _NUMPY_ARRAY.fullmatch(cell):
        cell = f"[{','.join(_ITEM.findall(cell))}]"
    return fields.from_cell(cell) if cell[0] in "[{" else cell


@lru_cache(maxsize=256)
def _key(name: str) -> str:
    """A spreadsheet's user may have retyped the names that mean something."""
    key = name.lower().replace(" ", "_")
    return key if key in label_studio.MIN_KEYS else name


def _rows(source: Source, any_header: bool = False) -> Iterator[tuple[int, dict[str, str], str]]:
    """Each row's line and cells, and the name of the column of texts. A blank row has no cell."""
    wanted = source.options.text_column or "text"
    table = _find(lines := source.lines(keep_ends=True), source, wanted)
    if table is None and any_header and wanted == "text" and not isinstance(source, Pipe):
        table, wanted = _find(lines := source.lines(keep_ends=True), source, 1), ""
    if table is None:
        first = _find([source.opening], source, 1)
        raise NestnerError(
            f"the table has no column {shown(wanted)}. Its first row is "
            f"{listed(first.header if first else [source.opening])}. "
            "Name the column of texts with --text-column, or pass --from text."
        )
    header, width = table.header, len(table.header)
    source.note("ignored {n} line{s} above the header", table.titles)
    source.note("took the first row of {n} table{s} as its header", str(wanted).isdecimal())
    names = [x if x and x not in header[:at] else f"column {at + 1}" for at, x in enumerate(header)]
    text_key = names[rows.column_index(wanted, header, width)] if wanted else ""
    unnamed = [x for x, given in zip(names, header, strict=True) if not given and x != text_key]
    table = table._replace(dialect=rows.with_quoting(table.dialect, source, table.above - 1))
    for line, cells in rows.read(source, table, lines):
        if cells == header or not "".join(cells).strip():
            if cells or width == 1:
                yield line, {}, text_key
            continue
        with source.record(line):
            row = dict(zip(names, cells, strict=False))
            if "".join(cells[width:]).strip() or (text_key and text_key not in row):
                raise NestnerError(
                    f"the row does not fit the header, which has {width} cells. "
                    "Put quotation marks around a text that holds the separator or a line break."
                )
            for name in unnamed:
                if row.get(name) == "":
                    del row[name]
            yield line, row, text_key


def _find(lines: Iterable[str], source: Source, column: int | str) -> rows.Table | None:
    """The table whose header has this column. For a number, its first row is the header."""
    wanted = str(column).casefold()

    def is_header(cells: list[str], titles: int) -> bool:
        return wanted.isdecimal() or wanted in map(str.casefold, cells)

    return rows.find_header(lines, is_header, rows.usual_dialects(source))

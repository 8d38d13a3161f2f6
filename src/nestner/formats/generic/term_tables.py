"""Term lists as tables, of which a list with a term a line is the simplest."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from nestner.errors import NestnerError
from nestner.formats.generic import term_columns
from nestner.formats.generic.term_columns import Columns
from nestner.formats.io import rows
from nestner.formats.io.rows import Dialect, Row, Table
from nestner.formats.io.source import Source
from nestner.formats.notes import listed

# A name, its label, its id, and whether case matters, if the list says so.
Entry = tuple[str, str, str, bool | None]

_LINES = "lines"
_SAMPLE_ROWS = 500
_COMMENT = re.compile(r"#(\s|#|$)|```\w*$")
# ICD's releases have a code, spaces and a name, or also a row number and a short name.
_CODE_AND_NAME = re.compile(
    r"(?:\d{5} )?([A-Z]\d[\dA-Z.]{1,6}(?= )|\d[\dA-Z.]{2,6}(?=  )) +(?:[01] .{60} )?(\S[^\t]*)"
)
_NO_NAME = {"-", "null", "NULL", "N/A"}


def has_header(source: Source) -> bool:
    return bool(_table(source, "").header)


def read(source: Source) -> Iterator[Entry]:
    layout = _given_layout(source)
    table = _table(source, layout)
    source.note("ignored {n} line{s} above the terms", table.titles)
    lines = islice(source.lines(keep_ends=True), table.above, None)
    found = rows.read(source, table, lines)
    filled = _with_content(found, source)
    first = list(islice(filled, _SAMPLE_ROWS))
    if not first:
        return
    all_rows: Iterable[Row] = chain(first, filled)
    is_coded = all(len(row) == 1 and _CODE_AND_NAME.fullmatch(row[0]) for _, row in first)
    if is_coded and len(first) > 2 and layout != _LINES:
        all_rows, first = map(_code_and_name, all_rows), list(map(_code_and_name, first))
    sample = [[cell.strip() for cell in row] for _, row in first]
    width = len(table.header) or max(at + 1 for row in sample for at, x in enumerate(row) if x)
    columns = _columns(table, sample, width, "term=1" if layout == _LINES else layout)
    marks = {at: _mark(at, table.header, sample, columns.between) for at in columns.synonyms}
    is_open = not table.header and width > 2  # its last columns may be empty in the sample
    yield from _entries(all_rows, columns, marks, None if is_open else width, source)


def _with_content(found: Iterable[Row], source: Source) -> Iterator[Row]:
    for row in found:
        if content := "".join(row[1]).strip():
            if content[0] in "#`" and _COMMENT.match(content):
                source.note("ignored {n} comment line{s}")
            else:
                yield row


def _code_and_name(row: Row) -> Row:
    found = _CODE_AND_NAME.fullmatch(row[1][0])
    return (row[0], list(found.groups())) if found else row


def _given_layout(source: Source) -> str:
    """The last --term-columns for this file, as in icd.csv:term=2, or else for every file."""
    layouts = {}
    for given in source.options.term_columns:
        file = given.partition("=")[0].rpartition(":")[0]
        layouts[re.split(r"[\\/]", file)[-1].removesuffix(".gz")] = given.removeprefix(f"{file}:")
    return layouts.get(
        source.relative.parts[0] if source.relative.parts else "", layouts.get("", "")
    )


def _table(source: Source, layout: str) -> Table:
    if layout == _LINES:
        return Table(Dialect("\0", quoted=False), [])
    head = source.head_lines
    is_data = [bool(x.strip(' \t,;"')) and not re.match("#|sep=|```", x) for x in head]
    data = [line for line, keep in zip(head, is_data, strict=True) if keep][:_SAMPLE_ROWS]
    dialects = rows.usual_dialects(source)
    widths = {len(each.split(line)) for each in dialects for line in data[:1]}
    named = re.search(r"(?:^|,) *term *=([^,]*[^\d,\s][^,]*)", layout)

    def is_header(cells: list[str], titles: int) -> bool:
        if cells[0].startswith("#") and len(cells) not in widths:
            return False
        if named:
            return named[1].strip().casefold() in (x.lstrip("# ").casefold() for x in cells)
        return term_columns.is_header(cells, titles)

    table = rows.find_header(head, is_header, dialects)
    if table is None or len(table.header) == 1:
        # A title is set off by a blank row, and has no separator.
        dialect = _dialect(data, source, is_table=bool(layout))
        wide = (at for at, x in enumerate(head) if is_data[at] and any(dialect.split(x)[1:]))
        gaps = [at + 1 for at in range(min(next(wide, 0), 10)) if not is_data[at]]
        above = max([head[0].startswith("sep="), *gaps])
        table = Table(dialect, table.header, table.above) if table else Table(dialect, [], above)
        table = table._replace(titles=0 if table.header else sum(is_data[:above]))
    dialect = rows.with_quoting(table.dialect, source, max(table.above - 1, 0))
    return table._replace(dialect=dialect, header=[name.lstrip("# ") for name in table.header])


def _dialect(lines: list[str], source: Source, *, is_table: bool) -> Dialect:
    """In a plain list a comma is part of its term, unless every line is plainly a row."""
    is_csv = source.suffix == ".csv"
    if sum("\t" in line.strip() for line in lines) > (len(lines) / 2 if is_csv else 0):
        return Dialect("\t")

    def is_row(line: str, mark: str) -> bool:
        return re.search(rf"(?<!\d)[{mark}](?! )|[{mark}](?![\d ])", line) is not None

    usable = [
        Dialect(mark, spaced=all(f"{mark} " in line for line in lines))
        for mark in ",;|"
        if (is_table and sum(mark in line for line in lines) > len(lines) / 2)
        or (is_csv and mark != "|")
        or (len(lines) > 1 and sum(is_row(line, mark) for line in lines) > 0.9 * len(lines))
    ]
    found = rows.best_dialect(lines, lambda cells: len(cells) > 1, usable) if usable else None
    return found or Dialect("," if is_csv else "\t")


def _columns(table: Table, sample: list[list[str]], width: int, layout: str) -> Columns:
    first_row = table.header or sample[0]
    if layout := layout or term_columns.known_layout(first_row):
        return term_columns.as_given(layout, table.header, max(width, len(first_row)))
    if table.header:
        columns = term_columns.by_header(table.header, sample)
    elif table.dialect.separator != "\t" and len({len(row) > 1 for row in sample}) > 1:
        columns = None
    else:
        columns = term_columns.by_content(sample, width, table.dialect.spaced)
    if columns is None:
        row = first_row if table.header else next(row for row in sample if len(row) > 1)
        raise NestnerError(
            f"it is not clear which column is which in the row {listed(row, 12)}. "
            "Say so with --term-columns, as in term=2,id=1,label=3,synonyms=4. If that row is a "
            "header, give its names instead of numbers. If each line is one term, give "
            "--term-columns lines."
        )
    return columns


def _mark(at: int, header: list[str], sample: list[list[str]], given: str) -> str:
    """What stands between the synonyms of a column. A comma may as well be part of one."""
    heading = header[at].lower() if header else "synonyms"
    if given and not heading.endswith(("name", "symbol")):
        return given
    text = "\n".join(row[at] for row in sample if at < len(row) and heading.endswith("s"))
    if "|" not in text and ";" not in text and re.search(r"\D,|,\D", text):
        raise NestnerError(
            f"the commas in column {at + 1} may stand between synonyms, or inside them. Name the "
            f"columns, as in --term-columns term=1,id=2,synonyms={at + 1},between=commas, or with "
            "between=bars if commas are part of the names."
        )
    return ";" if ";" in text and "|" not in text else "|"


def _entries(
    found: Iterable[Row], columns: Columns, marks: dict[int, str], width: int | None, source: Source
) -> Iterator[Entry]:
    # A role with no column, or one that a short row lacks, gets an empty cell.
    term, label, id = ((each or [-1])[0] for each in (columns.term, columns.label, columns.id))
    padding = [""] * (max([term, label, id, *marks, *columns.filters]) + 2)
    filters = columns.filters.items()
    for line, cells in found:
        row = cells + padding
        if "\n" in row[term] or (width and len(cells) > width and "".join(cells[width:]).strip()):
            with source.record(line):
                raise NestnerError(
                    f"the row {listed(cells, 3)} does not fit the first. Enclose a term that "
                    "holds the separator in quotation marks, and double its own."
                )
            continue
        if filters and not all(wanted.fullmatch(row[at].strip()) for at, wanted in filters):
            source.note("left out {n} row{s} marked as not in use, or not chosen")
            continue
        name = row[term].strip()
        if not marks and name and "|" not in name and "|" not in row[id]:
            yield name, row[label].strip(), row[id].strip(), None  # the usual row, quickly
            continue
        synonyms = (x.strip() for at, mark in marks.items() for x in _split(row[at], mark))
        names = [*map(str.strip, name.split("|")), *(x for x in synonyms if x not in _NO_NAME)]
        source.note("left out {n} row{s} with no term", not any(names))
        for own_id in row[id].split("|"):
            for name in dict.fromkeys(filter(None, names)):
                yield name, row[label].strip(), own_id.strip(), None


def _split(cell: str, mark: str) -> list[str]:
    if mark == "," and '"' in cell:
        return Dialect(mark).split(cell)
    return re.split(f"[{mark}|\n]", cell) if cell else []

"""The one reader of tables: their separator, their quoting, their header and their rows.

`csv.Sniffer` goes by the look of a file alone. Here the caller says what a right reading holds,
such as a column of tags, and gets None if no reading does.
"""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from nestner.errors import NestnerError, suggest
from nestner.formats.io import limits
from nestner.formats.io.source import SAMPLE_BYTES, Pipe, Source
from nestner.formats.notes import shown

Row = tuple[int, list[str]]
_MOST_TITLES = 10


@dataclass(frozen=True)
class Dialect:
    """`spaced` says that a space follows each separator, and `of_tokens` that a row is a token."""

    separator: str
    quoted: bool = True
    spaced: bool = False
    of_tokens: bool = False

    def split(self, line: str, padding: str = " ") -> list[str]:
        """The cells of one line. A quotation mark that opens no whole cell is a character."""
        separator = self.separator
        if separator == " ":
            return list(filter(None, line.replace("\t", " ").split(" ")))
        if self.quoted and '"' in line and (separator in line or line[0] == '"'):
            try:
                skips = padding == " "
                cells = csv.reader([line], delimiter=separator, skipinitialspace=skips, strict=True)
                return [cell.strip(padding) for cell in next(cells)]
            except csv.Error:
                pass
        row = line.split(separator)
        if separator != "\t" and self.of_tokens and len(row) > 2 and row[0] == row[1] == "":
            row[:2] = [separator if any(row) else ""]  # the separator as a token
        return [cell.strip(padding) for cell in row] if " " in line else row


class Table(NamedTuple):
    """`above` counts the lines before the first row, of which `titles` were passed over."""

    dialect: Dialect
    header: list[str]
    above: int = 0
    titles: int = 0


def best_dialect(
    lines: Sequence[str], evidence: Callable[[list[str]], int], dialects: Iterable[Dialect]
) -> Dialect | None:
    """The first of the dialects whose rows give about the most evidence, if any give some."""
    scored = {each: sum(map(evidence, map(each.split, lines))) for each in dialects}
    # A stray row with another separator must be reported, and not decide for the whole file.
    enough = max(0.75 * max(scored.values()), 1)
    return next((each for each, score in scored.items() if score >= enough), None)


def usual_dialects(source: Source) -> list[Dialect]:
    return list(map(Dialect, "\t,;|" if source.suffix == ".tsv" else ",;\t|"))


def find_header(
    lines: Iterable[str], is_header: Callable[[list[str], int], bool], dialects: Sequence[Dialect]
) -> Table | None:
    """The first row that `is_header`, given its cells and the number of titles above it."""
    titles = comments = 0

    def evidence(cells: list[str]) -> int:
        return len(cells) if is_header(cells, titles) else 0

    for number, ended in enumerate(lines, 1):
        line = ended.rstrip("\r\n")
        if not line.strip(' \t,;"') or line.startswith("sep="):
            continue
        if dialect := best_dialect([line], evidence, dialects):
            spaced = f"{dialect.separator} " in line
            return Table(replace(dialect, spaced=spaced), dialect.split(line), number, titles)
        comments += line.startswith("#")
        if (titles := titles + 1) - comments == _MOST_TITLES:
            break
    return None


def with_quoting(dialect: Dialect, source: Source, above: int = 0) -> Dialect:
    """Tabs and bars have no quoting, unless a program quoted throughout. Prose has stray marks."""
    if (mark := dialect.separator) not in "\t|":
        return dialect
    text = source.head if dialect.of_tokens else sample_text(source)
    text = text.split("\n", above)[-1]
    if '"' not in text:
        return replace(dialect, quoted=False)
    is_cut = len(source.sample) >= SAMPLE_BYTES or isinstance(source, Pipe)
    inside = r'[^"\t\n]' if dialect.of_tokens else '[^"]'
    found = re.findall(rf'"(?<![^{mark}\n]")(?:{inside}|"")*+(?:"(?![^{mark}\n])|\Z)', text)
    cells = [cell for cell in found if is_cut or dialect.of_tokens or cell.endswith('"')]
    lines = [line for line in text.split("\n") if line]
    if sum(cell.count('"') for cell in cells) < text.count('"'):
        quoted = False
    elif any("\n" in cell for cell in cells):
        quoted = len({line.count(mark) for line in lines}) > 1 or mark not in text
    else:
        quoted = len(cells) >= len(lines) or any(re.search('[",;\t|]', x[1:-1]) for x in cells)
    return replace(dialect, quoted=quoted)


def sample_text(source: Source) -> str:
    text = source.sample.decode(source.encoding or "utf-8", "replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read(source: Source, table: Table, lines: Iterable[str]) -> Iterator[Row]:
    """Each row's line number and cells, from the lines below the header, with their ends."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.RECORD_BYTES))
    reader = csv.reader(
        lines,
        delimiter=table.dialect.separator,
        quoting=csv.QUOTE_MINIMAL if table.dialect.quoted else csv.QUOTE_NONE,
        skipinitialspace=table.dialect.spaced,
        strict=True,
    )
    first = table.above + 1
    while True:
        line = first + reader.line_num
        try:
            for cells in reader:
                yield line, cells
                line = first + reader.line_num
            return
        except csv.Error as error:
            with source.record(line):
                raise NestnerError(
                    f"this is not valid CSV: {error}. A cell with quotation marks must be "
                    "enclosed in them, with its own doubled.",
                    # An open quotation has swallowed the rows after it, which is too much to skip.
                    source.name if table.above + reader.line_num > line else None,
                    line,
                ) from None


def column_index(column: int | str, header: Sequence[str], width: int) -> int:
    """The index of a column that the user gave by its name, or by its number from 1."""
    names = [name.casefold() for name in header]
    if names.count(str(column).casefold()) > 1:
        raise NestnerError(f"several columns are called {shown(column)}. Give its number.")
    if str(column).casefold() in names:
        return names.index(str(column).casefold())
    if str(column).isdecimal() and len(str(column)) < 10:
        if 1 <= int(column) <= width:
            return int(column) - 1
        raise NestnerError(f"there is no column {column}. The columns go from 1 to {width}.")
    remedy = suggest(str(column), header) if header else "The file has no header: give a number."
    raise NestnerError(f"there is no column {shown(column)}. {remedy}")

"""Spreadsheets. Each sheet becomes a CSV file, and is then read like any other."""

import csv
import io
import re
from collections.abc import Iterator
from functools import partial
from pathlib import PurePosixPath
from typing import Any

from defusedxml.ElementTree import ParseError, fromstring

from nestner.errors import NestnerError
from nestner.formats.io import folders, limits
from nestner.formats.io.source import Source

_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
# calamine tells nothing of errors and formats, and fills memory up to a sheet's farthest cell.
# So these are looked up in the XML of an .xlsx file.
_FAR_CELL = re.compile(rb' r="(?:[A-Z]{2}|[A-Z][0-9]{6})')
_FILLED_CELL = re.compile(rb' r="([A-Z]{1,3})([0-9]{1,9})"[^/>]*+>')
_NO_VALUE = re.compile(
    rb'<c (?=[^>]*? ?r="(\w+)")(?:[^>]*?t="e"|(?![^>]*?t="str")[^/>]*+>\s*+'
    rb"<f\b[^<]*+(?:</f>)?\s*+(?:<v ?/>|<v></v>|</c>))"
)
_STYLED_CELL = re.compile(rb'<c (?=[^>]*? ?r="([A-Z]{1,3})([0-9]{1,9})")[^>]*?s="([0-9]{1,9})"')


def is_workbook(source: Source) -> bool:
    if folders.is_zip(source):
        may_hold_one = source.suffix in (".zip", ".docx")
        return source.suffix in _SUFFIXES or (b"xl/workbook." in source.sample and not may_hold_one)
    return source.suffix == ".xls" and source.sample.startswith(b"\xd0\xcf\x11\xe0")


def sheets(source: Source) -> list[Source]:
    """The visible sheets that have content."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    parts: dict[str, bytes] = {}
    if folders.is_zip(source):
        # This also bounds the expansion, which calamine does not.
        with folders.open_zip(source, is_office=True) as members:
            parts = {x.relative.name: b"".join(x.blocks()) for x in members if _is_needed(x)}
    found = []
    try:
        with source.seekable() as stream:
            book = CalamineWorkbook.from_filelike(stream)
        xml_of, digits = _sheet_xml(parts), _padded_styles(parts)
        for sheet in book.sheets_metadata:
            if sheet.visible != SheetVisibleEnum.Visible:
                source.note("ignored {n} hidden sheet{s}", example=sheet.name)
                continue
            _check_cells(xml := xml_of.get(sheet.name, b""), sheet.name, source)
            if rows := _shown_rows(book.get_sheet_by_name(sheet.name), xml, digits):
                name = f"{source.name}, sheet {sheet.name}"
                relative = f"{source.relative}/{sheet.name}.csv"
                found.append(Source(name, relative, partial(_as_csv, rows), source.reading))
    except (CalamineError, ParseError, ValueError) as error:
        cause = f"cannot open the workbook ({error}). Save it again."
        raise NestnerError(cause, source.name) from None
    return found


def _is_needed(member: Source) -> bool:
    is_listed = member.relative.name in ("workbook.xml", "workbook.xml.rels", "styles.xml")
    return is_listed or member.relative.match("worksheets/*.xml")


def _elements(parts: dict[str, bytes], name: str, path: str) -> list[dict[str, str]]:
    """The attributes of some elements of one part, without their namespaces."""
    found = fromstring(parts[name]).iterfind(path) if name in parts else ()
    return [{key.rpartition("}")[2]: value for key, value in each.items()} for each in found]


def _sheet_xml(parts: dict[str, bytes]) -> dict[str | None, bytes]:
    links = _elements(parts, "workbook.xml.rels", "*")
    files = {link.get("Id"): PurePosixPath(link.get("Target", "")).name for link in links}
    listed = _elements(parts, "workbook.xml", "{*}sheets/*")
    return {each.get("name"): parts.get(files.get(each.get("id"), ""), b"") for each in listed}


def _padded_styles(parts: dict[str, bytes]) -> dict[int, int]:
    """For each style that shows leading zeros, its number of digits."""
    formats = _elements(parts, "styles.xml", "{*}numFmts/*")
    codes = {each.get("numFmtId"): each.get("formatCode", "") for each in formats}
    styles = _elements(parts, "styles.xml", "{*}cellXfs/*")
    used = enumerate(codes.get(each.get("numFmtId"), "") for each in styles)
    return {style: len(code) for style, code in used if re.fullmatch("0{2,30}", code)}


def _check_cells(xml: bytes, sheet: str, source: Source) -> None:
    # Fewer than 100,000 rows of columns up to Z are within the limit, and quicker to see.
    if _FAR_CELL.search(xml) and (filled := _FILLED_CELL.findall(xml)):
        last = max({column for column, _ in filled}, key=_column_number)
        height = max(int(row) for _, row in filled)
        if _column_number(last) * height > max(limits.SHEET_CELLS, 100 * len(filled)):
            raise NestnerError(
                f"the sheet {sheet} is nearly empty, but reaches to {last.decode()}{height}. "
                "Delete the rows and columns beyond your table, and save it again.",
                source.name,
            )
    if (b"<f" in xml or b't="e"' in xml) and (lost := _NO_VALUE.findall(xml)):
        note = "read {n} cell{s} with an error, or a formula with no stored value, as empty"
        source.note(note, len(lost), f"sheet {sheet}, {b', '.join(lost[:8]).decode()}")


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**at for at, letter in enumerate(reversed(letters)))


def _shown_rows(sheet: Any, xml: bytes, digits: dict[int, int]) -> list[list[Any]]:
    """A workbook has no whole numbers, and keeps a merged cell's value only in its first row."""
    rows = [
        [int(x) if type(x) is float and x.is_integer() else x for x in row]
        for row in sheet.to_python(skip_empty_area=False)
    ]
    for letters, number, style in _STYLED_CELL.findall(xml) if digits else ():
        at, column = int(number) - 1, _column_number(letters) - 1
        is_inside = 0 <= at < len(rows) and column < len(rows[at])
        if int(style) in digits and is_inside and type(rows[at][column]) is int:
            rows[at][column] = f"{rows[at][column]:0{digits[int(style)]}}"
    for (top, column), (bottom, _) in sheet.merged_cell_ranges or ():
        for row in rows[top + 1 : bottom + 1] if rows and column < len(rows[0]) else ():
            row[column] = rows[top][column]
    return rows


def _as_csv(rows: list[list[Any]]) -> Iterator[bytes]:
    text = io.StringIO()
    # In a single column, a semicolon or a tab would otherwise pass for the separator.
    quoting: Any = csv.QUOTE_ALL if len(rows[0]) == 1 else csv.QUOTE_MINIMAL
    csv.writer(text, quoting=quoting).writerows(rows)
    yield text.getvalue().encode("utf-8-sig")

"""The suspects as a table for a spreadsheet, and back from one that was sorted or thinned there."""

from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from nestner import guard
from nestner.document import Document, Entity
from nestner.errors import NestnerError
from nestner.formats.io import rows
from nestner.formats.io.folders import open_file
from nestner.formats.io.source import Reading
from nestner.labelling.audit.suspects import Suspect
from nestner.views.captions import quoted
from nestner.views.escaping import printable
from nestner.views.tables import as_csv

_SPAN_COLUMNS = ("start", "end", "label")
_SUGGESTED_COLUMNS = ("suggested_start", "suggested_end", "suggested_label")
_NEEDED = ("document_number", "kind", "context", *_SPAN_COLUMNS, *_SUGGESTED_COLUMNS)
_HEADER = (
    *("document", "start", "end", "kind", "text", "label", "suggestion", "context", "strength"),
    *(*_SUGGESTED_COLUMNS, "document_number"),
)
_CONTEXT = 60


def suggestion_of(suspect: Suspect) -> str:
    if not (new := suspect.suggested):
        return "Remove it"
    return f"Mark “{quoted(new)}” as {new.label}" + " instead" * bool(suspect.marked)


def suspects_csv(suspects: Sequence[Suspect], gold: Sequence[Document]) -> str:
    table: list[Sequence[str | float | None]] = [_HEADER]
    for each in suspects:
        document, (start, end), new = gold[each.document], each.span, each.suggested
        text = document.text
        before, after = text[max(0, start - _CONTEXT) : start], text[end : end + _CONTEXT]
        table.append(
            [
                *(document.id or each.document + 1, start, end, each.kind, text[start:end]),
                each.marked.label if each.marked else None,
                suggestion_of(each),
                " ".join(f"{before}[{text[start:end]}]{after}".split()),
                round(each.strength, 1),
                *((new.start, new.end, new.label) if new else [None] * 3),
                each.document + 1,
            ]
        )
    # Without the byte order mark, Excel reads UTF-8 as Windows-1252.
    return "\ufeff" + as_csv(table)


def read_suspects(path: Path, gold: Sequence[Document]) -> Iterator[Suspect]:
    guard.reading(path)
    source = open_file(str(path), Reading())
    table = rows.find_header(
        source.head_lines,
        lambda cells, titles: {each.lower() for each in cells}.issuperset(_NEEDED),
        rows.usual_dialects(source),
    )
    if table is None:
        cause = f"this is no CSV of `nestner audit`, which has the columns {', '.join(_NEEDED)}."
        raise NestnerError(cause, path)
    # A spreadsheet's guard against formulas puts an apostrophe before some labels.
    labels = {printable(e.label).lstrip("'"): e.label for each in gold for e in each.entities}
    lines = islice(source.lines(keep_ends=True), table.above, None)
    for line, cells in rows.read(source, table, lines):
        if any(map(str.strip, cells)):
            row = dict(zip(map(str.lower, table.header), map(str.strip, cells), strict=False))
            try:
                yield _suspect(row, gold, labels)
            except (ValueError, LookupError, NestnerError):
                cause = "this row does not fit the data. Give the data that was audited."
                raise NestnerError(cause, path, line) from None


def _suspect(row: dict[str, str], gold: Sequence[Document], labels: dict[str, str]) -> Suspect:
    number = range(1, len(gold) + 1).index(int(row["document_number"]))

    def entity(start: str, end: str, label: str) -> Entity | None:
        if not row[label]:
            return None
        found = Entity(int(row[start]), int(row[end]), labels[row[label].lstrip("'")])
        return Document(gold[number].text, [found]).entities[0]

    marked, suggested = entity(*_SPAN_COLUMNS), entity(*_SUGGESTED_COLUMNS)
    shown = marked or suggested
    if not shown or (marked and marked not in gold[number].entities):
        raise LookupError
    if f"[{_ascii_letters(shown.text)}]" not in _ascii_letters(row["context"]):
        raise LookupError
    return Suspect(number, row["kind"], marked, suggested, 0)


def _ascii_letters(text: str) -> str:
    """What survives any encoding that a spreadsheet saves in."""
    kept = printable("".join(text.split()))
    return "".join(each for each in kept if each in "[]" or (each.isascii() and each.isalnum()))

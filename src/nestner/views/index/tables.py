"""An index for a spreadsheet or a terminal."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import TYPE_CHECKING

from nestner.formats.generic.entity_csv import csv_rows
from nestner.formats.notes import Notes
from nestner.views.escaping import printable
from nestner.views.tables import Table, as_text

if TYPE_CHECKING:
    from nestner.index.counting import Entry, Pair

_Row = Sequence[object]
# A spreadsheet's cell holds 32,767 characters.
_MOST_IN_A_CELL = 100
_ROWS_ON_A_TERMINAL = 30


def entry_rows(entries: Iterable["Entry"]) -> list[_Row]:
    header = ["name", "label", "id", "mentions", "documents", "negated"]
    rows = (
        [
            *each[:6],
            _counts(each.variants),
            _counts({label: n for label, n in each.labels.items() if label != each.label}),
            _counts(each.found_in, total=each.documents),
        ]
        for each in entries
    )
    return [[*header, "variants", "other labels", "found in"], *rows]


def pair_rows(pairs: Sequence["Pair"], unit: str) -> list[_Row]:
    header = ["name", "label", "id", "other name", "other label", "other id"]
    header += ["sentences"] * (unit == "sentence") + ["documents"]
    has_relations = any(each.relations or each.reverse_relations for each in pairs)
    header += ["relations to the other", "relations from the other"] * has_relations
    rows: list[_Row] = [header]
    for each in pairs:
        counts = [each.together] * (unit == "sentence") + [each.documents]
        related = [_counts(each.relations), _counts(each.reverse_relations)] * has_relations
        rows.append([*each.first[:3], *each.second[:3], *counts, *related])
    return rows


def rows_csv(rows: Iterable[_Row]) -> str:
    notes = Notes()
    shown = ([printable(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    text = csv_rows(shown, notes)
    notes.report("index")
    return text


def rows_text(rows: Sequence[_Row]) -> str:
    """The first rows, without the long columns at their end."""
    texts, shown = (6, None) if rows[0][3] == "other name" else (3, 6)
    header, *first = ([*map(str, row[:shown])] for row in rows[: _ROWS_ON_A_TERMINAL + 1])
    note = f"{len(first):,} of {len(rows) - 1:,} rows. -o index.csv writes all, and every column."
    return as_text(Table("Index", header, first, note, texts)) + "\n"


def _counts(counts: Mapping[str, int], total: int = 0) -> str:
    """`total` is how many there are, where `counts` holds only the first."""
    cells = [f"{text} ({count})" for text, count in islice(counts.items(), _MOST_IN_A_CELL)]
    if left_out := max(total, len(counts)) - len(cells):
        cells.append(f"{left_out} more")
    return " | ".join(cells)

"""The table of relations, for a spreadsheet."""

from collections.abc import Iterable, Iterator

from nestner.document import Document
from nestner.formats.generic.entity_csv import Row, entity_row, sentences_around, table
from nestner.formats.notes import Notes
from nestner.relations import relations_of

_SIDES = ("head", "tail")
_COLUMNS = (
    *("document", "head text", "relation", "tail text", "score", "directed", "sentence"),
    *(f"{side} {key}" for side in _SIDES for key in ("label", "start", "end", "score")),
)


def write(documents: Iterable[Document], notes: Notes) -> Iterator[str]:
    """A row a relation, with all that the table of entities says of its head and its tail."""
    return table(documents, notes, _rows, "relation", dict.fromkeys(_COLUMNS), live=False)


def _rows(name: str, document: Document) -> list[Row]:
    relations, rows = relations_of(document), []
    sentences = sentences_around(document, (each.span for each in relations))
    for each, sentence in zip(relations, sentences, strict=True):
        row: Row = {"document": name, "relation": each.label, "score": each.score}
        row |= {"directed": "yes" if each.is_directed else "no", "sentence": sentence}
        for side, entity in zip(_SIDES, (each.head, each.tail), strict=True):
            own = entity_row(name, entity, document.text)
            # The words in a gap are no part of the entity.
            own["text"] = own.pop("text of pieces", entity.text)
            row |= {f"{side} {key}": value for key, value in own.items() if key != "document"}
        rows.append(row)
    return rows

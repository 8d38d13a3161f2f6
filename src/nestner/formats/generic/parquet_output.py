"""Documents as one Parquet file, with a column for each key of the native format."""

from collections.abc import Iterable, Iterator
from datetime import date, datetime
from functools import partial
from itertools import chain, islice
from tempfile import TemporaryFile
from typing import Any

from nestner.document import Document
from nestner.extras import require
from nestner.formats.generic.native import to_record
from nestner.formats.io.json_text import dumps
from nestner.formats.io.spool import spooled
from nestner.formats.notes import Notes

_ROWS_PER_GROUP = 10_000
_ENTITY_TYPES = {
    "start": "int64",
    "end": "int64",
    "label": "string",
    "text": "string",
    "score": "float64",
}
_PLAIN = {str: "string", bool: "bool", int: "int64", float: "float64", date: "date32"}


def write(documents: Iterable[Document], notes: Notes) -> Iterator[bytes]:
    require("parquet", "writing Parquet")
    import pyarrow
    import pyarrow.parquet

    spans = pyarrow.list_(pyarrow.list_(pyarrow.int64()))
    # The types that each key's values have had. None stands for any that no column holds.
    seen: dict[str, set[Any]] = {}
    in_entities: dict[str, Any] = dict(_ENTITY_TYPES)

    def groups() -> Iterator[list[dict[str, Any]]]:
        unread = iter(documents)
        while rows := [(each, _row(each)) for each in islice(unread, _ROWS_PER_GROUP)]:
            for document, row in rows:
                for key, value in row.items():
                    types = seen.setdefault(key, set())
                    if key in ("tokens", "sentences") and getattr(document, key) is not None:
                        types.add(spans)
                    elif value is not None:
                        types.add(_plain_type(value))
                for key, kind in (("fragments", spans), ("nestner", "string")):
                    if any(key in entity for entity in row["entities"]):
                        in_entities[key] = kind
            yield [row for _, row in rows]

    ready = spooled(groups())
    first = list(islice(ready, 1))
    with TemporaryFile() as output:
        seen |= {"text": {"string"}, "entities": {pyarrow.list_(pyarrow.struct(in_entities))}}
        columns = {key: None if len(x) > 1 else next(iter(x), "string") for key, x in seen.items()}
        as_json = [key for key, kind in columns.items() if kind is None]
        schema = pyarrow.schema(columns | dict.fromkeys(as_json, "string"))
        with pyarrow.parquet.ParquetWriter(output, schema) as writer:
            for group in chain(first, ready):
                for row in group:
                    row |= {key: dumps(row[key]) for key in as_json if row.get(key) is not None}
                writer.write_table(pyarrow.Table.from_pylist(group, schema))
        output.seek(0)
        yield from iter(partial(output.read, 1 << 20), b"")
    if as_json:
        names = ", ".join(as_json)
        notes.count(f"wrote as JSON text the columns with mixed or complex values: {names}")


def _row(document: Document) -> dict[str, Any]:
    """The record, with whatever has no fixed shape as JSON text under the key "nestner"."""
    row = to_record(document)
    for entity, record in zip(document.entities, row["entities"], strict=True):
        if entity.meta:
            record["nestner"] = record.get("nestner", {}) | {"meta": entity.meta}
    for record in (row, *row["entities"]):
        if "nestner" in record:
            record["nestner"] = dumps(record["nestner"])
    return row


def _plain_type(value: object) -> Any:
    import pyarrow

    if isinstance(value, int) and not -(2**63) <= value < 2**63:
        return None
    if isinstance(value, datetime):
        # A column of nanoseconds is read as pandas' subclass of datetime.
        unit = "us" if type(value) is datetime else "ns"
        return pyarrow.timestamp(unit, None if value.tzinfo is None else "UTC")
    return _PLAIN.get(type(value))

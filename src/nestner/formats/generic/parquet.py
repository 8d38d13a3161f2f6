"""Parquet. Its rows are read like JSON records, so they may have any shape that those may."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import unquote

from nestner.errors import NestnerError
from nestner.extras import require
from nestner.formats import json_records
from nestner.formats.io import fields, limits
from nestner.formats.io.source import Source
from nestner.formats.spans.annotators import Item

MAGIC = b"PAR1\x15"
_BATCH_ROWS = 256
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def read(source: Source) -> Iterator[Item]:
    require("parquet", "reading Parquet")
    rows = enumerate(_rows(source), 1)
    return json_records.parse_all(((None, number, row) for number, row in rows), source)


def _rows(source: Source) -> Iterator[dict[str, Any]]:
    import pyarrow
    import pyarrow.parquet

    with source.seekable() as stream:
        size = stream.seek(0, 2)
        try:
            file = pyarrow.parquet.ParquetFile(stream)
            groups = [file.metadata.row_group(at) for at in range(file.num_row_groups)]
            limits.check_expansion(size, sum(each.total_byte_size for each in groups), source.name)
            names = {} if source.options.tag_names else _class_names(file.schema_arrow.metadata)
            # A value that is stored once may fill every row, which only decoding shows.
            widest_row = max([1, *map(_dictionary_bytes, groups)])
            batch_rows = min(_BATCH_ROWS, limits.most_expanded(size) // widest_row + 1)
            partition, expanded = _partition(source), 0
            for batch in file.iter_batches(batch_rows, use_threads=False):
                batch.validate(full=True)
                columns = list(map(_plain, batch.schema.names, batch.columns))
                decoded = pyarrow.RecordBatch.from_arrays(columns, batch.schema.names)
                limits.check_expansion(size, expanded := expanded + decoded.nbytes, source.name)
                yield from (_named(partition | row, names) for row in decoded.to_pylist())
        except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
            cause = str(error).partition("\n")[0][:120].rstrip(".")
            raise NestnerError(f"the Parquet file is damaged ({cause}). Get a new copy.") from None


def _dictionary_bytes(group: Any) -> int:
    """About how large the dictionaries of a group of rows are, once they are unpacked."""
    return sum(
        (chunk.data_page_offset - chunk.dictionary_page_offset)
        * chunk.total_uncompressed_size
        // max(chunk.total_compressed_size, 1)
        for chunk in map(group.column, range(group.num_columns))
        if chunk.has_dictionary_page
    )


def _plain(name: str, column: Any) -> Any:
    from pyarrow import types

    if name == "id" and types.is_decimal(column.type):
        return column.cast("string")  # as a float, it would lose digits
    return column.dictionary_decode() if types.is_dictionary(column.type) else column


def _partition(source: Source) -> dict[str, Any]:
    """The columns that folders such as site=a stand for. pyarrow's data sets cannot open a zip."""
    columns: dict[str, Any] = {}
    for name, value in re.findall("([^/=]+)=([^/]*)/", source.relative.as_posix()):
        if re.fullmatch("0|-?[1-9][0-9]{0,8}", value):
            columns[unquote(name)] = int(value)
        else:
            columns[unquote(name)] = None if value == _NULL_PARTITION else unquote(value)
    return columns


def _class_names(metadata: Any) -> dict[str, list[str]]:
    """The names behind each column's numbers, from Hugging Face's description of the features."""
    names = {}
    with suppress(KeyError, TypeError, ValueError, AttributeError, RecursionError):
        for column, feature in json.loads(metadata[b"huggingface"])["info"]["features"].items():
            # A list of classes has been written as a Sequence, as a List and as a plain list.
            inner = feature[0] if feature and isinstance(feature, list) else feature.get("feature")
            if fields.has_keys(inner, "names"):
                names[column] = list(inner["names"])
    return names


def _named(row: dict[str, Any], names: dict[str, list[str]]) -> dict[str, Any]:
    for column, classes in names.items():
        if isinstance(values := row.get(column), list):
            known = range(len(classes))
            row[column] = [classes[x] if type(x) is int and x in known else x for x in values]
    return row

"""Every format by name: how it is read and written, and what it can hold."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial

from nestner.document import Document
from nestner.errors import NestnerError, suggest
from nestner.formats import json_records
from nestner.formats.corpora import (
    ace,
    bioc,
    conllu,
    genia,
    ontonotes,
    pubtator,
    research_json,
    span_lines,
    tagged_xml,
)
from nestner.formats.generic import (
    columns,
    entity_csv,
    native,
    parquet,
    parquet_output,
    plain,
    prose_files,
    relation_csv,
    tables,
)
from nestner.formats.io import json_text
from nestner.formats.io.source import Source
from nestner.formats.notes import Notes
from nestner.formats.spans.annotators import Item
from nestner.formats.tools import brat, docbin, doccano, label_studio_output, prodigy, webanno

Reader = Callable[[Source], Iterator[Item]]


def _read_bioc(source: Source) -> Iterator[Item]:
    return json_records.read(source) if json_text.looks_like_json(source) else bioc.read_xml(source)


def _read_label_studio(source: Source) -> Iterator[Item]:
    is_table = not json_text.looks_like_json(source) and tables.holds_spans(source)
    return tables.read(source) if is_table else json_records.read(source)


READERS: dict[str, Reader] = {
    **dict.fromkeys(["json", *json_records.SHAPES], json_records.read),
    **{kind: partial(prose_files.read, kind) for kind in prose_files.KINDS},
    "ace": ace.read,
    "bioc": _read_bioc,
    "label-studio": _read_label_studio,
    "label-studio-min": _read_label_studio,
    "brat": brat.read,
    "columns": columns.read,
    "conllu": conllu.read,
    "csv": tables.read,
    "genia": genia.read,
    "ontonotes": ontonotes.read,
    "parquet": parquet.read,
    "pubtator": pubtator.read,
    "spacy": docbin.read,
    "span-lines": span_lines.read,
    "text": plain.read,
    "webanno": webanno.read,
    "xml": tagged_xml.read,
}


@dataclass(frozen=True)
class Writer:
    """`holds` names what survives besides texts, spans and labels. No `write` means a folder."""

    write: Callable[[Iterable[Document], Notes], Iterator[str] | Iterator[bytes]] | None
    suffix: str
    holds: tuple[str, ...]


_CONCEPTS = ("concepts", "concept names", "concept scores")
_IN_A_ROW = ("id", "metadata", "score", "fragments", "attributes", "sources", *_CONCEPTS)
_EVERYTHING = (*_IN_A_ROW, "entity metadata", "coverage", "links", "link scores")

WRITERS = {
    "jsonl": Writer(native.write, ".jsonl", _EVERYTHING),
    "json": Writer(native.write_array, ".json", _EVERYTHING),
    "brat": Writer(
        None, "", ("id", "fragments", "attributes", "links", "concepts", "concept names")
    ),
    "columns": Writer(columns.write, ".conll", ()),
    "csv": Writer(entity_csv.write, ".csv", _IN_A_ROW),
    "doccano": Writer(doccano.write, ".jsonl", ("id", "metadata", "relations")),
    "gliner": Writer(research_json.write_gliner, ".json", ("id",)),
    "label-studio": Writer(
        label_studio_output.write, ".json", ("id", "metadata", "score", "attributes", "relations")
    ),
    "label-studio-min": Writer(label_studio_output.write_min, ".json", ("id", "metadata")),
    "parquet": Writer(parquet_output.write, ".parquet", _EVERYTHING),
    "prodigy": Writer(
        prodigy.write, ".jsonl", ("id", "metadata", "score", "concepts", "relations")
    ),
    "pubtator": Writer(pubtator.write, ".pubtator", ("id", "entity metadata", "concepts")),
    "relation-csv": Writer(relation_csv.write, ".csv", (*_IN_A_ROW, "relations", "link scores")),
    "spacy": Writer(docbin.write, ".spacy", ("id", "metadata", "score", "attributes", "concepts")),
}

_OTHER_NAMES = {
    "native": "jsonl",
    "conll": "columns",
    "iob": "columns",
    "iob2": "columns",
    "bio": "columns",
    "txt": "text",
    "labelstudio": "label-studio",
    "docbin": "spacy",
    "huggingface": "hugging-face",
    "conll-u": "conllu",
    "inception": "webanno",
    **dict.fromkeys(["tei", "enamex", "i2b2"], "xml"),
    "tsv": "csv",
    "xlsx": "csv",
}


def format_name(name: str, *, writing: bool = False) -> str:
    """The catalogue's name for a format that a user named."""
    known = str(name).lower().replace("_", "-")
    known = _OTHER_NAMES.get(known, known)
    choices = WRITERS if writing else READERS
    if known in choices:
        return known
    if known in READERS:
        raise NestnerError(f"nestner only reads {known}. It writes: {', '.join(sorted(WRITERS))}.")
    raise NestnerError(f"there is no format {name!r}. {suggest(known, choices)}")

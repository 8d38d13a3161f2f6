"""Tells a file's format from its content. Its name counts only where the content is silent."""

import re

from nestner.formats.corpora import ace, conllu, ontonotes, pubtator, span_lines, tagged_xml
from nestner.formats.generic import column_layout, parquet, prose_files, tables
from nestner.formats.io import folders, json_text, xml_text
from nestner.formats.io.source import Pipe, Source
from nestner.formats.tools import brat, docbin

EMPTY = "empty"
BINARY = "binary"
MARKUP = "markup"
UIMA = "uima"
_MARKUP_SUFFIXES = (".xml", ".mbox")
_MARKUP = re.compile(
    r"(?is)\s*(<!doctype\s|<\?xml\s|<html\b|<([a-z][\w:-]*)[\s>].*</\2>\s*$)"
    r"|From \S+ [^\n]*\d{4}\n[\w-]+: "  # a mailbox
)

_BY_OPENING = {"webanno": r"#FORMAT=WebAnno TSV", "pubtator": pubtator.TITLE.pattern}
_BY_ROWS = {
    "conllu": conllu.looks_like_conllu,
    "span-lines": span_lines.looks_like_span_lines,
    "columns": column_layout.looks_like_columns,
}
_BY_OUTLINE = {
    "bioc": ("collection", "document"),
    "genia": ("set", "article"),
    "ace": ("source_file", "document"),
}
# A file with such a name and no known content is damaged, and its reader says how.
_BY_SUFFIX = {
    **dict.fromkeys([".json", ".jsonl", ".ndjson"], "json"),
    **dict.fromkeys([".conll", ".iob", ".iob1", ".iob2", ".bio", ".bioes", ".bilou"], "columns"),
    **dict.fromkeys([".csv", ".tsv", ".xls", ".xlsx"], "csv"),
    ".conllu": "conllu",
    ".pubtator": "pubtator",
}


def detect(source: Source) -> str:
    """The name of a format, or of why there is none. It waits for little of a pipe."""
    options = source.options
    if source.suffix == ".ann" and options.format in (None, "brat"):
        return "brat"
    if not source.sample:
        return EMPTY
    if source.sample.startswith(parquet.MAGIC) or source.suffix == ".parquet":
        return "parquet"
    if docbin.looks_like_docbin(source) or source.suffix == ".spacy":
        return "spacy"
    if kind := prose_files.binary_kind(source):
        return kind
    if kind := prose_files.kind_by_name(source):
        return options.format or kind
    if source.sample.startswith(b"{\\rtf") or folders.is_zip(source) or source.encoding is None:
        return BINARY
    if options.format:
        return options.format
    if json_text.looks_like_json(source):
        return "json"
    if options.lines and source.suffix not in _BY_SUFFIX:
        is_markup = source.suffix in _MARKUP_SUFFIXES or _MARKUP.match(source.opening)
        return MARKUP if is_markup else "text"
    if options.text_column and source.reading.for_tagging and isinstance(source, Pipe):
        return "csv"
    return _by_content(source)


def _by_content(source: Source) -> str:
    for name, opening in _BY_OPENING.items():
        if re.match(opening, source.opening):
            return name
    if ontonotes.looks_like_ontonotes(source):
        return "ontonotes"
    if brat.looks_like_brat(source):
        return "brat"
    for name, (root, record) in _BY_OUTLINE.items():
        if xml_text.has_outline(source, root, record):
            return name
    if source.relative.name.lower().endswith(ace.SUFFIX):
        return "ace"
    if source.opening.startswith("<") and "uima/cas.ecore" in source.head:
        return UIMA
    if tagged_xml.looks_like_tagged_xml(source):
        return "xml"
    if kind := prose_files.kind_by_content(source):
        return kind
    if source.suffix in _MARKUP_SUFFIXES or _MARKUP.match(source.head):
        return MARKUP
    is_table = source.suffix in (".csv", ".tsv") or not source.reading.for_tagging
    if is_table and tables.holds_spans(source):
        return "csv"
    if source.options.tag_columns or source.options.tag_names:
        return "columns"
    for name, looks_like in _BY_ROWS.items():
        if looks_like(source):
            return name
    if not source.opening and not source.reading.for_tagging:
        return EMPTY
    # The flag is for a folder's tables, not for the texts beside them.
    is_table = bool(source.options.text_column) and (
        len(source.neighbours) < 2 or tables.has_texts(source)
    )
    return _BY_SUFFIX.get(source.suffix, "csv" if is_table else "text")

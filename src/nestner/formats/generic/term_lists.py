"""Lists of terms: tables, workbooks, OBO ontologies and spaCy's pattern files."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from msgspec import Struct

from nestner import guard
from nestner.charsets import is_utf8
from nestner.errors import NestnerError
from nestner.formats.generic import term_tables
from nestner.formats.io import fields, folders, json_text, workbooks
from nestner.formats.io.source import Reading, Source
from nestner.formats.notes import listed, shown
from nestner.formats.options import ReadOptions
from nestner.log import log

_SPELLINGS = ("LOWER", "TEXT", "ORTH")
# The words that spaCy cuts in two where nestner does not.
_CUT_BY_SPACY = re.compile(r"(?i) (?=n['’]t\b)|(?<=\bcan) (?=not\b)|(?<=\bgon) (?=na\b)")
_MOST_LABELS = 500
_OWL = re.compile(r"<[?!]|<[\w:]+\s+xml|<http|@prefix |@base |PREFIX |Prefix[(:]|Ontology[(:]")
_OBO_TAGS = ("id:", "name:", "synonym:", "exact_synonym:", "is_obsolete:")
_OBO_SYNONYM = re.compile(r'"((?:[^"\\]|\\.)*+)"\s*(EXACT\b)?')


class Term(NamedTuple):
    """`keeps_case` is None unless the list itself says whether case matters.

    `name` is the preferred name for the id, which is the first that the list gives it.
    """

    text: str
    label: str
    id: str = ""
    keeps_case: bool | None = None
    name: str = ""


class _Pattern(Struct):
    label: str
    pattern: str | list[dict[str, Any]]
    id: str | int | None = None


def read_terms(path: str, label: str | None, options: ReadOptions) -> Iterator[Term]:
    """`label` replaces the list's own. With neither, the file's name is the label."""
    guard.reading(path)
    source = folders.open_file(path, Reading(options))
    if options.encoding and is_utf8(source.sample):
        source.encoding = "utf-8-sig"  # the flag was meant for the texts
    default, count = label or source.relative.stem, 0
    labels: dict[str, str] = {}
    preferred = {"": ""}
    try:
        for text, own_label, id, keeps_case in _entries(source):
            own_label = label or own_label or default
            if own_label not in labels:
                labels[own_label] = own_label  # one copy of each
                if len(labels) > _MOST_LABELS:
                    raise NestnerError(
                        f"the list has over {_MOST_LABELS} labels, such as {shown(own_label)}. "
                        "If those are identifiers, say so, as in --term-columns term=1,id=2."
                    )
            if (count := count + 1) == 1:
                example = shown(text) + (f" with the id {shown(id)}" if id else "")
            yield Term(text, labels[own_label], id, keeps_case, preferred.setdefault(id, text))
    except NestnerError as error:
        raise NestnerError(error.cause, error.path or path, error.line) from None
    source.reading.notes.report(path)
    if not count:
        raise NestnerError("it holds no term.", path)
    terms = "1 term" if count == 1 else f"{count:,} terms"
    log.info("%s: read %s, labelled %s, such as %s.", path, terms, listed(sorted(labels)), example)


def _entries(source: Source) -> Iterator[term_tables.Entry]:
    if workbooks.is_workbook(source):
        return _sheets(source)
    if source.encoding is None:
        raise NestnerError("this is a binary file. Save the terms as CSV, or a term a line.")
    if source.suffix == ".obo" or re.search(r"(?m)^\[Term\]\s*^id:", source.head):
        return _ontology(source)
    is_graph = re.match(r'\s*\{\s*"graphs"', source.head)
    if source.suffix in (".owl", ".ttl", ".rdf") or _OWL.match(source.opening) or is_graph:
        raise NestnerError(
            "this is OWL, RDF or other XML, which nestner does not read. Download the ontology as "
            "OBO, or make OBO of it with ROBOT: `robot convert --input x.owl --check false "
            "--output x.obo`."
        )
    is_json = source.suffix in (".json", ".jsonl") or json_text.looks_like_json(source)
    return _patterns(source) if is_json else term_tables.read(source)


def _sheets(source: Source) -> Iterator[term_tables.Entry]:
    """Beside sheets with a header, one without it is about the list."""
    sheets = workbooks.sheets(source)
    wanted = list(filter(term_tables.has_header, sheets)) or sheets
    for sheet in sheets:
        if sheet in wanted:
            yield from term_tables.read(sheet)
        else:
            source.note("ignored {n} sheet{s} with no column of terms", example=sheet.relative.stem)


def _ontology(source: Source) -> Iterator[term_tables.Entry]:
    """fastobo refuses a whole ontology for a slip in any line, and real ones have such slips."""
    from obonet.read import get_sections

    def needed_lines() -> Iterator[str]:
        yield "format-version: 1.2"
        for line in map(str.strip, source.lines()):
            if line.startswith("["):
                yield from ("", line)
            elif line.startswith(_OBO_TAGS):
                yield line

    for term in get_sections(needed_lines())[1]:
        if term.get("is_obsolete") == "true":
            source.note("left out {n} obsolete term{s}")
            continue
        names = [term.get("name", "")]
        for tag in ("synonym", "exact_synonym"):
            for found in filter(None, map(_OBO_SYNONYM.match, term.get(tag, ()))):
                if found[2] or tag != "synonym":
                    names.append(found[1])
                else:
                    source.note("left out {n} synonym{s} not marked as exact")
        for name in dict.fromkeys(filter(None, names)):
            unescaped = re.sub(r"\\[Wnt]|\\(.)", lambda found: found[1] or " ", name)
            yield unescaped, "", term.get("id", ""), None


def _patterns(source: Source) -> Iterator[term_tables.Entry]:
    for line, number, record in json_text.records(source):
        with source.record(line, number):
            given = fields.checked(record, _Pattern)
            text, keeps_case = given.pattern, True
            if not isinstance(text, str):
                keys, words = zip(*map(_spelling, text or [{}]), strict=True)
                text, keeps_case = " ".join(words), "LOWER" not in keys
            for form in dict.fromkeys([_CUT_BY_SPACY.sub("", text), text]):
                yield form, given.label.strip(), fields.name(given.id) or "", keeps_case


def _spelling(token: dict[str, Any]) -> tuple[str, str]:
    (key, word), *others = token.items() or [("", None)]
    if others or key.upper() not in _SPELLINGS or not isinstance(word, str):
        raise NestnerError(
            f"the token {shown(token)} is a rule, not a word. A term's tokens have only one of "
            f"{', '.join(_SPELLINGS)}. --skip-bad leaves such patterns out."
        )
    return key.upper(), word

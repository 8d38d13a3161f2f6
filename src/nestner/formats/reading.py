"""Reads a path: finds its files, detects each one's format, and runs its reader."""

import re
from collections.abc import Iterator
from pathlib import Path

from nestner.errors import NestnerError
from nestner.formats.detection import BINARY, EMPTY, MARKUP, UIMA, detect
from nestner.formats.generic import plain, prose_files, tables
from nestner.formats.io import folders, workbooks
from nestner.formats.io.source import Reading, Source
from nestner.formats.registry import READERS
from nestner.formats.spans.annotators import NEVER_ANNOTATED, Item, Task
from nestner.formats.tools import inception

# The file that holds the text of a two-file format, and the file that is read for both.
_READ_THROUGH = {".txt": (".ann", "brat"), ".sgm": (".apf.xml", "ace")}
_ABOUT_THE_DATA = re.compile(
    r"(?i)(readme|licen[cs]e|copying)(\.(txt|md|rst))?|.*\.(conf|dtd|css)|dataset_infos?\.json"
)
_IGNORED = {
    EMPTY: "ignored {n} empty file{s}",
    BINARY: "ignored {n} binary file{s}",
    MARKUP: "ignored {n} file{s} of XML or other markup; --from html tags the prose",
    UIMA: "ignored {n} file{s} in UIMA CAS; export WebAnno TSV 3",
    "index": "ignored {n} table{s} with no column of texts; --text-column names one",
}
_REFUSALS = {
    MARKUP: (
        "this is XML or other markup, in no annotation format that nestner knows. --from html tags "
        "the prose between its tags, and --from text tags all of it. If elements inside the prose "
        "mark entities, name them, as in --from xml --layer person,place."
    ),
    UIMA: f"this is UIMA CAS, which nestner does not read. {inception.ADVICE}",
    EMPTY: "there is nothing in it. Check that it was saved or exported in full.",
    BINARY: "this is a binary file, not text. Save it as text, PDF, .docx or JSON Lines.",
    "csv": (
        "this table has no column of tags such as B-LOC and O. To tag a column of texts, use "
        "`nestner predict`. If it has a token a row, name the tags with --tag-columns, "
        "and numbered tags with --tag-names."
    ),
    **dict.fromkeys(
        prose_files.KINDS,
        "this is a document with no annotations. To tag it, use `nestner predict`.",
    ),
    "entities": "this table has entities without their texts. Use `predict -o found.jsonl`.",
    "text": (
        "this is plain text, in no annotation format that nestner knows. "
        "To tag it, use `nestner predict`. If it is annotated, name its format with --from."
    ),
}


def items(path: str, reading: Reading) -> Iterator[Item]:
    if not path:
        raise NestnerError("the path is empty. Name a file or a folder.")
    if path != "-" and Path(path).is_dir():
        yield from _collection(folders.open_folder(Path(path), reading))
        return
    source = folders.open_file(path, reading)
    if workbooks.is_workbook(source):
        sheets = workbooks.sheets(source)
        if len(sheets) != 1:
            yield from _collection(sheets)
            return
        (source,) = sheets
    elif folders.is_zip(source) and not prose_files.binary_kind(source):
        with folders.open_zip(source) as members:
            yield from _collection(members)
        return
    if not (reading.for_tagging and source.suffix == ".txt"):
        source = _annotations_of(source) or source
    name = detect(source)
    if _is_unreadable(name, source):
        is_own = name == "csv" and source.opening.replace('"', "").startswith("document,start,end,")
        raise NestnerError(_REFUSALS["entities" if is_own else name], source.name)
    yield from READERS[name](source)


def _collection(sources: list[Source]) -> Iterator[Item]:
    is_brat = any(source.suffix == ".ann" for source in sources)
    has_data = any(
        each.suffix != ".txt" and each.suffix[1:] not in prose_files.KINDS for each in sources
    )
    is_of_texts = not has_data or any(
        each.suffix == ".txt" and not _ABOUT_THE_DATA.fullmatch(each.relative.name)
        for each in sources
    )
    project = inception.Project(sources)
    copies = set(project.copies)
    formats: dict[str, None] = {}
    refusal = None
    for source in _released(project.copies if project.is_whole else sources):
        reading = source.reading
        if _annotations_of(source):
            continue
        # Where a file is one text, the folder is the corpus.
        is_loose = len(source.relative.parts) == 1 and source.suffix in (".ann", ".txt") and is_brat
        reading.corpus = "." if is_loose or project.is_whole else source.relative.parts[0]
        # Among texts to tag, licence.txt may well be one of them.
        is_text = source.suffix == ".txt" and reading.for_tagging and is_of_texts and not is_brat
        if _ABOUT_THE_DATA.fullmatch(source.relative.name) and not is_text:
            source.note("ignored {n} file{s} about the data", reading.for_tagging and not is_brat)
            continue
        if source.suffix == ".ann" and reading.options.format == "text":
            continue
        if is_brat and source.suffix == ".txt" and reading.options.format in (None, "brat"):
            yield from (Task(text, why_empty=NEVER_ANNOTATED) for text in plain.read(source))
            continue
        with source.record(is_file=True):
            if workbooks.is_workbook(source):
                yield from _collection(workbooks.sheets(source))
                continue
            name = detect(source)
            if name == "csv" and reading.for_tagging and not tables.has_texts(source):
                name = "index"
            if _is_unreadable(name, source):
                note = _IGNORED.get(name, "ignored {n} file{s} in no annotation format")
                reading.notes.count(note, example=str(source.relative))
                if name in (MARKUP, UIMA):
                    refusal = refusal or NestnerError(_REFUSALS[name], source.name)
            else:
                formats["text" if name in prose_files.KINDS else name] = None
                found = READERS[name](source)
                yield from project.tasks(source, found) if source in copies else found
    if project.is_whole and not formats:
        raise NestnerError(f"the project has no annotations that nestner reads. {inception.ADVICE}")
    if refusal and not formats and not is_brat:
        raise refusal
    if len(formats) > 1:
        sources[0].reading.notes.count(
            f"the files are in several formats ({', '.join(formats)}): "
            "check that no text is there twice"
        )


def _released(sources: list[Source]) -> Iterator[Source]:
    for source in sources:
        yield source
        source.release()


def _annotations_of(source: Source) -> Source | None:
    suffix, name = _READ_THROUGH.get(source.suffix, ("", ""))
    if suffix and source.options.format in (None, name):
        return source.neighbour(source.suffix, suffix)
    return None


def _is_unreadable(name: str, source: Source) -> bool:
    if name in ("text", "csv", *prose_files.KINDS):
        is_wanted = source.reading.for_tagging or source.options.format == name
        return not (is_wanted or (name == "csv" and tables.holds_spans(source)))
    return name in _IGNORED

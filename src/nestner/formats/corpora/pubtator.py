"""PubTator: `ID|t|title`, `ID|a|abstract`, then a tab-separated row for each mention."""

import re
from collections.abc import Iterable, Iterator

from nestner.document import Document
from nestner.errors import NestnerError
from nestner.formats.io.source import Source
from nestner.formats.notes import Notes, shown
from nestner.formats.spans.details import concepts_in, joined_ids
from nestner.formats.spans.offsets import RawSpan, place

TITLE = re.compile(r"[^|\t]{1,200}\|t\|")
_PASSAGE = re.compile(r"([^|\t]+)\|([ta])\|(.*)", re.DOTALL)
_OFFSET = re.compile(r"\s*-?[0-9]{1,12}\s*")
_BREAK = re.compile("[\t\r\n]")
# The seventh column spells out the parts of a mention such as "breast and ovarian cancer".
_PARTS = "composite_parts"


def read(source: Source) -> Iterator[Document]:
    for lines in source.sections(TITLE):
        with source.record(lines[0][0]):
            title = _PASSAGE.match(lines[0][1])
            if title is None or title[2] != "t":
                raise NestnerError("a PubTator document must start with its title: ID|t|title.")
            name, text, rows = title[1], title[3], lines[1:]
            abstract = _PASSAGE.match(rows[0][1]) if rows else None
            if abstract and abstract[1] == name:
                # The offsets count one character between the title and the abstract.
                text, rows = f"{text}\n{abstract[3]}" if abstract[3] else text, rows[1:]
            mentions = [_mention(line, number, name, source) for number, line in rows]
            yield Document(text, place(text, list(filter(None, mentions)), source), id=name)


def _mention(line: str, number: int, name: str, source: Source) -> RawSpan | None:
    source.line = number
    cells = line.rstrip("\t").split("\t")
    is_own = cells[0].strip() == name.strip()
    numeric = [bool(_OFFSET.fullmatch(cell)) for cell in cells[1:3]]
    if is_own and len(cells) >= 5 and all(numeric):
        concepts = concepts_in(cells[5]) if len(cells) > 5 else ()
        meta = {_PARTS: cells[6]} if len(cells) > 6 else None
        span = int(cells[1]), int(cells[2])
        return RawSpan([span], cells[4], cells[3], meta=meta, line=number, concepts=concepts)
    if is_own and len(cells) in (4, 5) and cells[1][:1].isalpha():
        source.note_ignored("ignored {n} relation{s}")
        return None
    raise NestnerError(
        f"{shown(line)} is no mention of the document {shown(name)}. "
        "A mention is the id, start, end, text and type, with tabs between them."
    )


def write(documents: Iterable[Document], notes: Notes) -> Iterator[str]:
    for number, document in enumerate(documents, 1):
        name = document.id or str(number)
        if not re.fullmatch(r"\w[^|\t\r\n\0]{0,199}", name):
            notes.count("replaced {n} id{s} that PubTator cannot hold with a number")
            name = str(number)
        if "\0" in document.text:
            raise NestnerError("PubTator cannot hold the character NUL. Write JSON Lines.")
        # The first line is the title. Any other break becomes a space, which keeps the offsets.
        cut = document.text.find("\n", 0, len(document.text) - 1)
        text = _BREAK.sub(" ", document.text)
        title, abstract = (text[:cut], text[cut + 1 :]) if cut >= 0 else (text, "")
        notes.count(
            "turned the tabs and line breaks of {n} text{s} into spaces",
            document.text != (f"{title}\n{abstract}" if abstract else title),
        )
        rows = [f"{name}|t|{title}", f"{name}|a|{abstract}"]
        for entity in document.entities:
            if _BREAK.search(entity.label):
                raise NestnerError(f"PubTator cannot hold the label {shown(entity.label)}.")
            lost = bool(entity.meta.keys() - {_PARTS})
            notes.count("pubtator cannot hold the metadata of {n} span{s}", lost)
            cells = [name, entity.start, entity.end, entity.text, entity.label, joined_ids(entity)]
            if _PARTS in entity.meta:
                cells.append(entity.meta[_PARTS])
            rows.append("\t".join(_BREAK.sub(" ", str(cell)) for cell in cells))
        yield "\n".join(rows) + "\n\n"

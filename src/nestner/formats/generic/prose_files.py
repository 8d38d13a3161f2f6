"""PDF, Word, HTML and e-mail, as texts to tag."""

import re
from collections.abc import Iterator

from nestner.document import Document
from nestner.errors import NestnerError
from nestner.formats.generic import plain
from nestner.formats.io import folders, limits
from nestner.formats.io.source import Source
from nestner.prose import mail, pdf, web_page, word
from nestner.prose.places import EXTRACTED_FROM

KINDS = {"pdf": pdf.read, "docx": word.read, "html": web_page.read, "eml": mail.read}
_HTML = re.compile(r"(?is)\s*(<\?xml[^>]*>\s*|<!--.*?-->\s*){0,3}<(!doctype )?html\b")
# A letter has From and Subject too, but not what a mail program adds.
_MAIL = re.compile(r"(?i)(([\w-]+:|[ \t]).*\n)*?(MIME-Version|Message-ID|Return-Path):")


def binary_kind(source: Source) -> str | None:
    if source.sample.startswith(b"%PDF-") or source.suffix == ".pdf":
        return "pdf"
    is_word = folders.is_zip(source) and b"[Content_Types].xml" in source.sample
    is_word = is_word and b"word/document" in source.sample and source.suffix in ("", ".docm")
    return "docx" if is_word or source.suffix == ".docx" else None


def kind_by_name(source: Source) -> str | None:
    return {".html": "html", ".htm": "html", ".xhtml": "html", ".eml": "eml"}.get(source.suffix)


def kind_by_content(source: Source) -> str | None:
    return "html" if _HTML.match(source.head) else "eml" if _MAIL.match(source.head) else None


def read(kind: str, source: Source) -> Iterator[Document]:
    with source.record():
        if folders.is_zip(source):
            with folders.open_zip(source, is_office=True):  # which bounds the expansion
                pass
        content = bytearray()
        for block in source.blocks():
            content += block
            limits.check_record_size(len(content), source.name, None)
        prose = KINDS[kind](bytes(content), source.options.encoding)
        if not prose.text.strip():
            raise NestnerError("there is no text in it. If it is a scan, recognise its text first.")
        for part in prose.unread:
            source.note("did not read {n} scanned page{s} or attached file{s}", example=part)
        if source.options.lines:
            yield from plain.by_line(prose.text.split("\n"), source)
        else:
            yield Document(prose.text, id=source.id, meta={EXTRACTED_FROM: kind, **prose.meta})

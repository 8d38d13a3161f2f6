"""Word's .docx, through python-docx, as it reads with all tracked changes accepted."""

import io
import zlib
from collections.abc import Iterator
from typing import Any
from zipfile import BadZipFile

from nestner.errors import NestnerError
from nestner.prose.extracted import Prose, as_paragraphs

_PARTS = ("header", "body", "footnotes", "endnotes", "footer")
# Deleted and moved text, a second copy of each text box, and hints on pronunciation.
_NOT_SHOWN = ("{*}del", "{*}moveFrom", "{*}Fallback", "{*}rt")
# Word stores the α of TNF-α as an "a" in the font Symbol, if it came from Insert Symbol.
_SYMBOL_FONT = str.maketrans(
    "abcdefghiklmnopqrstuwxyzDFGLPQSWXY", "αβχδεφγηικλμνοπθρστυωξψζΔΦΓΛΠΘΣΩΞΨ"
)


def read(content: bytes, encoding: str | None) -> Prose:
    from docx.package import Package

    try:
        body = Package.open(io.BytesIO(content)).main_document_part
        parts = [("body", body)] + [
            (link.reltype.rpartition("/")[2], link.target_part)
            for link in body.rels.values()
            if not link.is_external
        ]
        texts = [
            as_paragraphs(_paragraphs(part.blob))
            for wanted in _PARTS
            for kind, part in parts
            if kind == wanted
        ]
    except (BadZipFile, zlib.error, KeyError, ValueError, SyntaxError, RuntimeError, EOFError):
        raise NestnerError(
            "the Word file is damaged or unusual. Save it again as a Word Document (.docx)."
        ) from None
    unread = ["an embedded file" for kind, _ in parts if kind in ("aFChunk", "package")]
    # The sections of a document often have the same header.
    return Prose(as_paragraphs(dict.fromkeys(texts)), unread=unread)


def _paragraphs(xml: bytes) -> Iterator[str]:
    """python-docx's own list lacks text boxes, content controls and tracked insertions."""
    from docx.oxml.ns import qn
    from docx.oxml.parser import parse_xml
    from lxml.etree import strip_elements

    root: Any = parse_xml(xml)
    strip_elements(root, *_NOT_SHOWN)
    for symbol in list(root.iter(qn("w:sym"))):
        letter = chr(int(symbol.get(qn("w:char"), "20"), 16) & 0xFF)
        is_greek = symbol.get(qn("w:font")) == "Symbol" and ord(letter) in _SYMBOL_FONT
        text = root.makeelement(qn("w:t"))
        text.text = letter.translate(_SYMBOL_FONT) if is_greek else " "
        symbol.addnext(text)
    texts: dict[Any, list[str]] = {paragraph: [] for paragraph in root.iter(qn("w:p"))}
    for run in root.iter(qn("w:r")):
        texts.get(next(run.iterancestors(qn("w:p")), None), []).append(run.text)
    return map("".join, texts.values())

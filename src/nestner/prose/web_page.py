"""HTML, through lxml: the title and the text of the body."""

import re

from nestner.charsets import decode
from nestner.errors import NestnerError
from nestner.prose.extracted import Prose, as_paragraphs

_NOT_SHOWN = ("script", "style", "template", "noscript", "svg", "select", "rt", "rp", "xml")
_BLOCKS = re.compile(
    "title|body|p|div|h[1-6]|[dou]l|li|d[dt]|table|caption|t[rdh]|blockquote|pre|hr|address|"
    "article|aside|section|main|nav|header|footer|figure|figcaption|details|summary|center|"
    "form|fieldset|legend|button|textarea"
)
_DECLARED = re.compile(rb"""(?i)<(?:meta[^<>]+charset|\?xml[^<>]+encoding)\s*=\s*["']?([\w-]+)""")
# These stand for breaks until the source's own white space is gone.
_LINE_END, _PARAGRAPH_END = "\u2028", "\u2029"


def read(content: bytes, encoding: str | None) -> Prose:
    declared = _DECLARED.search(content[:4096])
    stated = encoding or (declared[1].decode() if declared else None)
    return Prose(text_of(decode(content, stated=stated)))


def text_of(markup: str) -> str:
    from lxml import etree

    parser = etree.HTMLParser(
        encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True
    )
    # A browser shows what follows the end of the body, and lxml would drop it.
    markup = re.sub(r"(?i)</(body|html)\s*>", "", markup)
    root = etree.fromstring(markup.encode(errors="replace") or b" ", parser)
    if parser.error_log.filter_from_fatals():
        raise NestnerError("the HTML is damaged. Open it in a browser, and save it again.")
    if root is None:
        return ""
    etree.strip_elements(root, *_NOT_SHOWN, with_tail=False)
    pieces, preformatted = [], 0
    for event, element in etree.iterwalk(root, events=("start", "end")):
        if _BLOCKS.fullmatch(element.tag):
            pieces.append(_PARAGRAPH_END)
        elif element.tag == "br" and event == "start":
            pieces.append(_LINE_END)
        if element.tag == "pre":
            preformatted += 1 if event == "start" else -1
        text = (element.text if event == "start" else element.tail) or ""
        pieces.append(text.replace("\n", _LINE_END) if preformatted else text)
    text = re.sub("[ \t\r\n\f]+", " ", "".join(pieces))
    return as_paragraphs(re.sub(f" ?{_LINE_END} ?", "\n", text).split(_PARAGRAPH_END))

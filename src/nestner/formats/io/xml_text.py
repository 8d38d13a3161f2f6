"""XML, a record at a time. Nothing is fetched, and no declared entity is expanded."""

import html
import re
from collections import deque
from collections.abc import Iterable, Iterator
from xml.etree.ElementTree import Element, ParseError, TreeBuilder

from nestner.errors import NestnerError
from nestner.formats.io.source import Source

ROOT = "nestner-file"
_PROLOG = re.compile(r"(\s*(<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^\[>]*(\[.*?\])?\s*>))*", re.DOTALL)
_LOOSE = re.compile(r"(<!\[CDATA\[.*?(?:\]\]>|\Z)|&#\w+;)|&\w+;|&|<(?=[\s\d=.<-])", re.DOTALL)


def has_outline(source: Source, root: str, record: str) -> bool:
    """Whether the file starts with the element `root`, and has an element `record` in it."""
    if not source.opening.startswith("<"):
        return False
    tags = re.findall(r"<([A-Za-z_][\w.:-]*)[\s>/]", source.head)
    return tags[:1] == [root] and record in tags


def elements(source: Source, tag: str) -> Iterator[tuple[int, Element]]:
    """Each element called `tag`, with its line."""
    return _elements(source.chunks(), source, tag)


def tree(content: str, source: Source) -> Element:
    """A whole file under one `ROOT`. Like SGML, it may have several roots, or a bare & or <."""

    def escaped(found: re.Match[str]) -> str:
        character = html.unescape(found[0])
        is_unknown = len(character) > 2  # which the parser will name
        return found[0] if found[1] or is_unknown else html.escape(character)

    prolog = _PROLOG.match(content)
    cut = prolog.end() if prolog else 0
    chunks = [f"{content[:cut]}<{ROOT}>", _LOOSE.sub(escaped, content[cut:]), f"</{ROOT}>"]
    return next(_elements(chunks, source, ROOT))[1]


def _elements(chunks: Iterable[str], source: Source, tag: str) -> Iterator[tuple[int, Element]]:
    from defusedxml import DefusedXmlException
    from defusedxml.ElementTree import DefusedXMLParser

    started: deque[tuple[int, Element]] = deque()

    builder = TreeBuilder()

    def start(name: str, attributes: dict[str, str]) -> None:  # iterparse gives no lines
        made = builder.start(name.rpartition("}")[2], attributes)
        if made.tag == tag:
            started.append((expat.CurrentLineNumber, made))

    parser = DefusedXMLParser(target=builder)
    expat = parser.parser
    expat.ordered_attributes = False
    expat.StartElementHandler, expat.EndElementHandler = start, builder.end
    try:
        for number, chunk in enumerate(chunks):
            parser.feed(chunk if number else chunk.lstrip())
            while len(started) > 1:
                yield started[0]
                started.popleft()[1].clear()
        parser.close()
    except (ParseError, DefusedXmlException) as error:
        if isinstance(error, ParseError) and "undefined entity" not in str(error):
            cause = f"this is not well-formed XML ({error}). Correct it, or export it again."
        else:
            cause = "nestner neither fetches nor expands a file's own XML entities. Write them out."
        raise NestnerError(cause, source.name, expat.CurrentLineNumber) from None
    yield from started

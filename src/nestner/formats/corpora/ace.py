"""ACE 2004 and 2005: a text in `x.sgm`, and its annotations in `x.apf.xml`."""

import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from msgspec.structs import replace

from nestner.document import Document
from nestner.errors import NestnerError
from nestner.formats.io import fields, xml_text
from nestner.formats.io.source import Source
from nestner.formats.notes import shown
from nestner.formats.spans.offsets import RawSpan, place

SUFFIX = ".apf.xml"
_TAG = re.compile("<[^<>]*>")
_LAYERS = ("extent", "head")


def read(source: Source) -> Iterator[Document]:
    text_file = source.neighbour(SUFFIX, ".sgm")
    if text_file is None:
        raise NestnerError(f"ACE's x{SUFFIX} needs its text beside it, in x.sgm.")
    source.found_layers(_LAYERS)
    layer = source.options.layer if source.options.layer in _LAYERS else "extent"
    for line, element in xml_text.elements(source, "document"):
        with source.record(line):
            mentions = list(_mentions(element, str(layer)))
            text, mentions = _text_as_counted(_TAG.sub("", text_file.text()), mentions)
            yield Document(text, place(text, mentions, source), id=element.get("DOCID"))


def _mentions(document: Element, layer: str) -> Iterator[RawSpan]:
    for entity in document.findall("entity"):
        for mention in entity.findall("entity_mention"):
            span = mention.find(f"{layer}/charseq")
            if span is None:
                raise NestnerError(f"the mention {shown(mention.get('ID'))} has no {layer}.")
            first, last = (fields.checked(span.get(key), int, key) for key in ("START", "END"))
            yield RawSpan(((first, last + 1),), entity.get("TYPE", ""), span.text)


def _text_as_counted(text: str, mentions: list[RawSpan]) -> tuple[str, list[RawSpan]]:
    """Offsets count `&amp;` as five characters or as one. The mentions' own text tells which."""
    if "&amp;" not in text:
        return text, mentions

    def respelt(ampersand: str) -> list[RawSpan]:
        return [
            replace(each, surface=re.sub("&(amp;)?", ampersand, each.surface or "") or None)
            for each in mentions
        ]

    readings = [
        (text, mentions),
        (text, respelt("&amp;")),
        (text.replace("&amp;", "&"), respelt("&")),
    ]
    return max(
        readings,
        key=lambda pair: sum(pair[0][slice(*m.parts[0])] == m.surface for m in pair[1]),
    )

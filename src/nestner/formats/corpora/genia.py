"""GENIA's XML: nested `<cons sem="...">` elements in the sentences of each `<article>`."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from nestner.document import Document
from nestner.formats.io import xml_text
from nestner.formats.io.source import Source
from nestner.formats.spans.offsets import RawSpan, place


def read(source: Source) -> Iterator[Document]:
    for line, article in xml_text.elements(source, "article"):
        with source.record(line):
            pieces: list[str] = []
            mentions: list[RawSpan] = []
            sentences, position = [], 0
            for sentence in article.iter("sentence"):
                end = _walk(sentence, position, pieces, mentions, source)
                sentences += [(position, end)] if end > position else []
                pieces.append("\n")
                position = end + 1
            text = "".join(pieces[:-1])
            name = article.findtext("articleinfo/bibliomisc")
            yield Document(text, place(text, mentions, source), id=name, sentences=sentences)


def _walk(
    element: Element, start: int, pieces: list[str], mentions: list[RawSpan], source: Source
) -> int:
    """Collect the element's text and mentions, and return where it ends."""
    pieces.append(element.text or "")
    end = start + len(pieces[-1])
    for child in element:
        end = _walk(child, end, pieces, mentions, source)
        pieces.append(child.tail or "")
        end += len(pieces[-1])
    # The parts of a coordination have no `sem`. The whole has one such as "(AND G#a G#b)".
    kinds = [word for word in element.get("sem", "").split() if not word.startswith("(")]
    labels = [kind.rstrip(")").removeprefix("G#") for kind in kinds]
    if element.tag == "cons" and labels:
        note = "gave {n} coordination{s} of different types the first type"
        source.note_ignored(note, len(set(labels)) > 1)
        mentions.append(RawSpan(((start, end),), labels[0]))
    return end

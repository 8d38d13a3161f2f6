"""XML whose tags mark entities: inside the text, as in TEI and ENAMEX, or beside it, as in i2b2."""

import re
from collections.abc import Container, Iterator
from xml.etree.ElementTree import Element

from nestner.document import Concept, Document, Span
from nestner.errors import NestnerError
from nestner.formats.io import fields, xml_text
from nestner.formats.io.source import Source
from nestner.formats.notes import listed
from nestner.formats.spans.annotators import Item, Task
from nestner.formats.spans.offsets import RawSpan, place, relations


def _tags(names: str) -> frozenset[str]:
    return frozenset(names.lower().split())


# These take their label from the attribute `type`.
_TYPED = _tags("ENAMEX NUMEX TIMEX TIMEX2 TIMEX3 PHI")
_TEI_NAMES = _tags(
    "name rs persName forename surname roleName orgName placeName geogName settlement district "
    "region country bloc objectName eventName date time"
)
_RECORDS = _tags("TEI TEI.2 doc document record")
_BLOCKS = _tags(
    "p s sentence ab head l lg div item cell sp speaker stage u note opener closer dateline salute "
    "signed addrLine byline trailer titlePart text paragraph section abstract headline"
)
_NO_PROSE = _tags(
    "teiHeader facsimile standOff spanGrp listPerson listPlace listOrg figDesc fw del docno docid"
)
# Of an editor's alternatives, these are what the source itself says.
_AS_WRITTEN = _tags("orig sic abbr lem")
_EVIDENCE = re.compile(
    r"<(\w+:)?(TEI|TEI\.2|teiCorpus|persName|placeName|orgName|TAGS)[\s>/]|<TEXT>\s*<!\[CDATA\["
    r"|(?i:<(ENAMEX|NUMEX|TIMEX\d?|PHI)\s[^<>]{0,200}\btype=)"
)
_SPACE = " \t\r\n"
_SPACES = re.compile(f"[{_SPACE}]+")


def looks_like_tagged_xml(source: Source) -> bool:
    if source.opening.startswith("<"):
        return _EVIDENCE.search(source.head) is not None
    return source.suffix not in (".csv", ".tsv") and "</ENAMEX>" in source.head


def read(source: Source) -> Iterator[Item]:
    return parse(source.text(), source)


def parse(content: str, source: Source) -> Iterator[Item]:
    root = xml_text.tree(content, source)
    present = {element.tag for element in root.iter()}
    records = [each for each in root.iter() if _is_record(each)] or [root]
    file_name = str(source.relative.parent / source.relative.stem)
    for number, record in enumerate(records, 1):
        with source.record(None, number if len(records) > 1 else None):
            name = _name(record) or (file_name if len(records) == 1 else f"{file_name}:{number}")
            if record.find("TEXT") is not None and record.find("TAGS") is not None:
                yield _stand_off(record, name, source)
            else:
                yield _inline(record, name, _entity_tags(present, source), source)


def _is_record(element: Element) -> bool:
    if element.tag.lower() in _RECORDS:  # a TEI corpus may hold further ones
        return not any(child.tag == element.tag for child in element)
    return element.find("TAGS") is not None


def _name(record: Element) -> str | None:
    given = _attributes(record)
    names = (given.get(key) for key in ("docno", "id", "name"))
    return next(filter(None, names), record.findtext("DOCNO", "").strip())


def _attributes(element: Element) -> dict[str, str]:
    """The attributes that have a value, in lower case and without their namespaces."""
    return {key.rpartition("}")[2].lower(): value for key, value in element.items() if value}


def _stand_off(record: Element, name: str, source: Source) -> Document:
    text, spans, pairs = record.findtext("TEXT", ""), [], []
    for tag in record.iterfind("TAGS//*"):
        given = _attributes(tag)
        id, label, surface = (
            given.pop("id", None),
            given.pop("type", tag.tag),
            given.pop("text", ""),
        )
        # MAE writes the fragments of a span as 0~4,15~19, and gives -1 to a tag with no place.
        places = given.pop("spans", None) or f"{given.pop('start', -1)}~{given.pop('end', -1)}"
        if "fromid" in given and "toid" in given:
            pairs.append((given["fromid"], given["toid"], label))
        elif places == "-1~-1":
            source.note_ignored("ignored {n} tag{s} with no offsets", example=tag.tag)
        else:
            parts = fields.checked([x.split("~") for x in places.split(",")], list[Span], tag.tag)
            meta = {"comment": given.pop("comment")} if "comment" in given else {}
            if label != tag.tag:
                meta["element"] = tag.tag
            surface = surface.replace(" ... ", " ") if len(parts) > 1 else surface
            spans.append(RawSpan(parts, label, surface or None, meta=meta, attributes=given, id=id))
    return Document(text, place(text, spans, source), id=name, links=relations(pairs, source))


def _entity_tags(present: set[str], source: Source) -> frozenset[str]:
    known = _tags(" ".join(present))
    source.found_layers(present)
    if layer := source.options.layer:
        wanted = _tags(layer.replace(",", " "))
        source.found_layers([layer] if wanted & known else [])
        return wanted
    if known & _TYPED:
        return _TYPED
    if known & _tags("TEI TEI.2 persName placeName orgName"):
        return _TEI_NAMES
    if source.options.format == "xml" and not source.reading.for_tagging:
        raise NestnerError(
            "name the elements that are entities, as in --layer person,place. "
            f"The elements here are {listed(sorted(present - {xml_text.ROOT}), 30)}."
        )
    return frozenset()


def _inline(record: Element, name: str, tags: frozenset[str], source: Source) -> Item:
    is_tei = record.tag.startswith("TEI")
    has_paragraphs = any(each.tag.lower() in ("p", "s", "sentence") for each in record.iter())
    prose = _Prose(tags, is_tei, reflows=is_tei or has_paragraphs)
    prose.walk(record)
    for note in prose.notes:  # in their own place they would cut a sentence in two
        prose.walk(note)
    text = "".join(prose.parts)
    found = [_span(element, *_trimmed(text, *at)) for element, at in prose.entities]
    missed = sum(each.tag.lower() in tags for each in record.iterfind("text//*")) - len(found)
    if is_tei:
        source.note_ignored("left out {n} name{s} outside the running text", max(missed, 0))
        pointers = sum(bool(x.get("from") or x.get("target")) for x in record.iter("span"))
        source.note_ignored("ignored {n} <span> element{s} pointing into the text", pointers)
    sentences = [_trimmed(text, *at) for at in prose.sentences] or None
    document = Document(text, place(text, found, source), id=name, sentences=sentences)
    # Most editions mark no names at all, and such a text is no example of one without names.
    return Task(document) if is_tei and not found else document


def _trimmed(text: str, start: int, end: int) -> Span:
    return end - len(text[start:end].lstrip(_SPACE)), end


def _span(element: Element, start: int, end: int) -> RawSpan:
    given, tag = _attributes(element), element.tag.lower()
    label = element.tag if tag in _TEI_NAMES - {"name", "rs"} else given.pop("type", element.tag)
    ids = [*given.pop("ref", "").split(), *([given.pop("key")] if "key" in given else [])]
    # OntoNotes moves an edge into its token, as in "anti-Kabila".
    left, right = (fields.checked(given.pop(key, 0), int, key) for key in ("s_off", "e_off"))
    concepts = tuple(map(Concept, ids))
    return RawSpan([(start + left, end - right)], label, meta=given, concepts=concepts)


class _Prose:
    """The running text of an element, and the places of its entities and sentences.

    Where it `reflows`, the file's line breaks only lay out the XML, and elements end the lines.
    """

    def __init__(self, tags: Container[str], is_tei: bool, *, reflows: bool) -> None:
        self.parts: list[str] = []
        self.entities: list[tuple[Element, Span]] = []
        self.sentences: list[Span] = []
        self.notes: list[Element] = []
        self._tags, self._is_tei, self._reflows = tags, is_tei, reflows
        self._length = 0
        self._gap: str | None = None  # what comes before the next word, once there is one

    def walk(self, element: Element) -> None:
        tag, start = element.tag.lower(), self._length
        is_entity = tag in self._tags
        is_field = not self._is_tei and (element.tag.isupper() or tag == "title")
        is_block = not is_entity and (tag in _BLOCKS or is_field)
        if is_block:
            self._gap = "\n"
        if tag in ("lb", "pb", "cb", "br") and self._gap != "\n":
            self._gap = "" if element.get("break") == "no" else " "
        if tag in ("choice", "app") and len(element):
            self.walk(next((x for x in element if x.tag in _AS_WRITTEN), element[0]))
        else:
            self._add(element.text)
            for child in element:
                if child.tag == "note" and self._is_tei:
                    self.notes.append(child)
                elif child.tag.lower() not in _NO_PROSE:
                    self.walk(child)
                self._add(child.tail)
        if is_block:
            self._gap = "\n"
        if start < self._length and is_entity:
            self.entities.append((element, (start, self._length)))
        is_next = not self.sentences or self.sentences[-1][1] <= start
        if start < self._length and tag in ("s", "sentence") and is_next:
            self.sentences.append((start, self._length))

    def _add(self, text: str | None) -> None:
        words = (text or "").strip(_SPACE)
        before, _, after = (text or "").partition(words or "\0")
        self._add_space(before)
        if words:
            gap = self._gap if self._gap and self._length else ""
            self.parts.append(gap + (_SPACES.sub(" ", words) if self._reflows else words))
            self._length += len(self.parts[-1])
            self._gap = None
        self._add_space(after)

    def _add_space(self, space: str) -> None:
        if space and self._gap is None:
            self._gap = " " if self._reflows else space

"""BioC, as XML or as JSON. The standard counts bytes, and most files count characters."""

from bisect import bisect_right
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import accumulate
from typing import Any
from xml.etree.ElementTree import Element

from msgspec import Struct, structs

from nestner.document import Document, Entity
from nestner.errors import NestnerError
from nestner.formats.io import fields, xml_text
from nestner.formats.io.fields import Record
from nestner.formats.io.source import Source
from nestner.formats.spans.details import concepts_in
from nestner.formats.spans.offsets import RawSpan, padding, place

_COLLECTIONS = ("documents", "PubTator3")
# The standard names no key for an identifier. These are the ones that corpora and PubTator use.
_ID_KEYS = ("identifier", "mesh", "concept_id", "conceptid", "cui", "ncbi gene", "ncbi taxonomy")


class _Location(Struct):
    offset: int
    length: int


class _Annotation(Struct):
    infons: dict[str, Any] | None = None
    text: str | None = None
    locations: list[_Location] | None = None


class _Part(Struct):
    """A document, a passage or a sentence."""

    id: fields.Id = None
    infons: dict[str, Any] | None = None
    offset: int = 0
    text: str | None = None
    passages: list["_Part"] | None = None
    sentences: list["_Part"] | None = None
    annotations: list[_Annotation] | None = None
    relations: list[Any] | None = None


def matches(record: Record) -> bool:
    firsts = (record, *(fields.first_item(record, key) for key in _COLLECTIONS))
    return "entities" not in record and any(fields.has_keys(each, "passages") for each in firsts)


def parse(record: Record, source: Source) -> Iterator[Document]:
    key = next((key for key in _COLLECTIONS if key in record), None)
    documents = fields.checked(record[key], list, key) if key else [record]
    for number, document in enumerate(documents, 1):
        with source.record(source.line, number if key else None):
            yield _document(document, source)


def read_xml(source: Source) -> Iterator[Document]:
    for line, element in xml_text.elements(source, "document"):
        with source.record(line):
            yield _document(_as_record(element), source)


def _as_record(element: Element) -> dict[str, Any]:
    """The element as BioC's JSON has it."""
    record: dict[str, Any] = {"infons": {}}
    for child in element:
        if child.tag == "infon":
            record["infons"][child.get("key", "")] = child.text or ""
        elif child.tag in ("passage", "sentence", "annotation", "location", "relation"):
            inner = child.attrib if child.tag == "location" else _as_record(child)
            record.setdefault(f"{child.tag}s", []).append(inner)
        elif child.tag in ("id", "offset", "text"):
            record[child.tag] = "".join(child.itertext())
    return record


def _document(record: Record, source: Source) -> Document:
    document = fields.checked(record, _Part)
    passages = document.passages or []
    sentences = [each for passage in passages for each in passage.sentences or ()]
    # A text outside any passage is not in the standard, but converters write it.
    written = (
        x
        for each in passages or [document]
        for x in ([each] if each.text else each.sentences or ())
    )
    pieces = sorted((each.offset, each.text or "") for each in written)
    if len({offset for offset, _ in pieces}) < len(pieces):
        raise NestnerError("two passages have the same offset. Count offsets through the document.")
    annotations = (x for each in (document, *passages, *sentences) for x in each.annotations or ())
    mentions = [mention for each in annotations if (mention := _mention(each, source))]
    for each in (document, *passages, *sentences):
        if each.relations:
            source.note_ignored("ignored {n} relation{s}", len(each.relations))
    text, entities = source.reading.notes.first_sound(_attempts(pieces, mentions, source))
    meta = fields.other_keys(document.infons or {})
    return Document(text, entities, id=fields.name(document.id), meta=meta)


def _attempts(
    pieces: list[tuple[int, str]], mentions: list[RawSpan], source: Source
) -> Iterator[Callable[[], tuple[str, list[Entity]]]]:
    yield partial(_placed, pieces, mentions, source)
    # There is no rule for the text of several locations, so it is evidence only where it fits.
    loose = [x if len(x.parts) == 1 else structs.replace(x, surface=None) for x in mentions]
    yield partial(_placed, pieces, loose, source)
    if pieces and any(each.surface for each in loose):
        # Some passages' offsets count &apos; as six characters, while the annotations' are right.
        offsets = accumulate((len(text) + 1 for _, text in pieces), initial=pieces[0][0])
        source.note("recounted the offsets of the passages in {n} document{s}")
        yield partial(
            _placed, list(zip(offsets, dict(pieces).values(), strict=False)), loose, source
        )


def _placed(
    pieces: list[tuple[int, str]], given: list[RawSpan], source: Source
) -> tuple[str, list[Entity]]:
    """Each mention is checked inside its passage, so the unit of its offset is no matter."""
    offsets = [offset for offset, _ in pieces]
    mentions: list[list[RawSpan]] = [[] for _ in pieces]
    for mention in given:
        at = bisect_right(offsets, mention.parts[0][0]) - 1
        if at < 0:
            raise NestnerError("no passage has the text of an annotation. Export the passages too.")
        parts = [(start - offsets[at], end - offsets[at]) for start, end in mention.parts]
        mentions[at].append(structs.replace(mention, parts=parts))
    texts: list[str] = []
    entities: list[Entity] = []
    length = 0
    for (offset, text), found in zip(pieces, mentions, strict=True):
        texts += [padding(offset - length, first=not length), text]
        length += len(texts[-2])
        try:
            entities += [_shifted(entity, length) for entity in place(text, found, source)]
        except NestnerError as error:
            raise NestnerError(f"counted from the passage at {offset}, {error.cause}") from None
        length += len(text)
    return "".join(texts), entities


def _mention(annotation: _Annotation, source: Source) -> RawSpan | None:
    parts = [(each.offset, each.offset + each.length) for each in annotation.locations or ()]
    if all(start == end for start, end in parts) and not annotation.text:
        source.note_ignored("ignored {n} annotation{s} of a whole document")
        return None
    if not parts:
        raise NestnerError("an annotation has a text but no location. Add its offset and length.")
    infons = annotation.infons or {}
    id_keys = [key for key in infons if key.lower() in _ID_KEYS]
    concepts = concepts_in("|".join([str(infons[key] or "") for key in id_keys]))
    meta = fields.other_keys(infons, ("type", *id_keys))
    label = fields.checked(infons.get("type"), str, "infons.type")
    return RawSpan(sorted(parts), label, annotation.text or None, meta=meta, concepts=concepts)


def _shifted(entity: Entity, by: int) -> Entity:
    if not by:
        return entity
    fragments = tuple((start + by, end + by) for start, end in entity.fragments)
    return replace(entity, start=entity.start + by, end=entity.end + by, fragments=fragments)

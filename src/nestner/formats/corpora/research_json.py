"""The JSON of research code, which counts in tokens: GLiNER, SpERT, W2NER, DyGIE and others."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import repeat
from typing import Annotated, Any

from msgspec import Meta, Struct, structs

from nestner.document import Document
from nestner.errors import NestnerError
from nestner.formats.io import fields, json_text
from nestner.formats.io.fields import Record
from nestner.formats.io.source import Source
from nestner.formats.notes import Notes
from nestner.formats.spans.annotators import Item, Task
from nestner.formats.spans.offsets import RawSpan
from nestner.formats.spans.tokenised import SPACING_CHANGED, Sentence, Tokens, join

# These run parallel to the tokens or describe them, and would be stale beside a text.
_TOKEN_LEVEL = ("pos", "ltokens", "rtokens", "word", "ner_labels", "ner_negatives")
_Triples = list[tuple[int, int, str | list[str]]]


class _Spert(Struct):
    start: int
    end: int
    type: str = ""
    entity_type: str = ""


class _SpertRelation(Struct):
    head: int
    tail: int
    type: str


class _W2ner(Struct):
    index: Annotated[list[int], Meta(min_length=1)]
    type: str


class _Sentences(Struct):
    """A document of the biaffine model, with `ners`, or of DyGIE."""

    sentences: list[list[str]]
    ners: list[_Triples] | None = None
    ner: list[_Triples] | None = None
    relations: list[list[tuple[int, int, int, int, str]]] | None = None
    doc_key: fields.Id = None


def parse_gliner(record: Record, source: Source) -> Document:
    mentions = _inclusive(fields.checked(record.get("ner") or [], _Triples, "ner"))
    return _document(record, "tokenized_text", "ner", mentions, source)


def matches_spert(record: Record) -> bool:
    return fields.has_words(record, "tokens") and (
        "entities" in record or "entity_mentions" in record
    )


def parse_spert(record: Record, source: Source) -> Document:
    """SpERT's `entities`, or CNN-NER's `entity_mentions`. The end is exclusive in both."""
    key = "entities" if "entities" in record else "entity_mentions"
    if "text" in record and key == "entities" and source.options.format != "spert":
        raise NestnerError(
            'the record has both "text" and "tokens", so its offsets may count either. For tokens, '
            'pass --from spert. For characters, rename each entity\'s "type" to "label".'
        )
    spans = fields.checked(record.get(key) or [], list[_Spert], key)
    related = []
    if fields.has_keys(fields.first_item(record, "relations"), "head", "tail"):
        given = fields.checked(record["relations"], list[_SpertRelation], "relations")
        related = list(map(structs.astuple, given))
    mentions = [
        RawSpan(((x.start, x.end),), x.type or x.entity_type, id=number if related else None)
        for number, x in enumerate(spans)
    ]
    return _document(record, "tokens", key, mentions, source, related)


def matches_w2ner(record: Record) -> bool:
    first = fields.first_item(record, "ner")
    return "sentence" in record and (record.get("ner") == [] or fields.has_keys(first, "index"))


def parse_w2ner(record: Record, source: Source) -> Document:
    spans = fields.checked(record.get("ner") or [], list[_W2ner], "ner")
    # Every token is listed: [0, 3] is two tokens, not a range.
    mentions = [RawSpan([(at, at + 1) for at in each.index], each.type) for each in spans]
    return _document(record, "sentence", "ner", mentions, source)


def matches_dygie(record: Record) -> bool:
    has_sentences = isinstance(fields.first_item(record, "sentences"), list)
    return has_sentences and "text" not in record and ("ner" in record or "doc_key" in record)


def parse_sentences(record: Record, source: Source) -> Item:
    """Both list their entities by sentence, but DyGIE's count the tokens of the whole document."""
    given = fields.checked(record, _Sentences)
    is_dygie = given.ners is None
    by_sentence = given.ner if is_dygie else given.ners
    if by_sentence is not None and len(by_sentence) != len(given.sentences):
        raise NestnerError('the entities must have one list for each list in "sentences".')
    sentences, first = [], 0
    for words, triples in zip(given.sentences, by_sentence or repeat([]), strict=False):
        sentences.append(Sentence(words, _inclusive(triples, first, named=bool(given.relations))))
        first += len(words) if is_dygie else 0
    related = [(x[:2], x[2:4], x[4]) for each in given.relations or () for x in each]
    meta, name = fields.other_keys(record, _Sentences.__struct_fields__), fields.name(given.doc_key)
    document = join(sentences, source, id=name, meta=meta, mark_sentences=True, related=related)
    return Task(document) if by_sentence is None else document


def _inclusive(triples: _Triples, first: int = 0, *, named: bool = False) -> list[RawSpan]:
    return [
        RawSpan(((start - first, last + 1 - first),), label, id=(start, last) if named else None)
        for start, last, labels in triples
        for label in ([labels] if isinstance(labels, str) else labels or [""])
    ]


def _document(
    record: Record,
    words_key: str,
    spans_key: str,
    mentions: list[RawSpan],
    source: Source,
    related: Sequence[Any] = (),
) -> Document:
    if spans_key not in record and not source.reading.for_tagging:
        raise NestnerError(f'the key "{spans_key}" is missing.')
    sentence = Sentence(fields.checked(record.get(words_key), list[str], words_key), mentions)
    meta = fields.other_keys(record, {"id", words_key, spans_key, *_TOKEN_LEVEL})
    if related or not meta.get("relations"):
        meta.pop("relations", None)
    return join([sentence], source, id=fields.name(record.get("id")), meta=meta, related=related)


def write_gliner(documents: Iterable[Document], notes: Notes) -> Iterator[str]:
    return json_text.as_array(_gliner_record(document, notes) for document in documents)


def _gliner_record(document: Document, notes: Notes) -> dict[str, Any]:
    tokens = Tokens(document, notes)
    notes.count(SPACING_CHANGED, " ".join(tokens.words) != document.text)
    ranges = ((tokens.range_of_entity(entity), entity.label) for entity in document.entities)
    return {
        **({} if document.id is None else {"id": document.id}),
        "tokenized_text": tokens.words,
        "ner": [[first, stop - 1, label] for (first, stop), label in ranges],
    }

"""spaCy's DocBin (`.spacy`): a span group, or `doc.ents`."""

import json
import zlib
from collections.abc import Iterable, Iterator
from typing import Any

from nestner.document import Concept, Document, Span
from nestner.errors import NestnerError
from nestner.extras import require
from nestner.formats.io import fields, json_text, limits
from nestner.formats.io.source import BLOCK_BYTES, Source
from nestner.formats.notes import Notes, listed
from nestner.formats.spans.annotators import Item, Task
from nestner.formats.spans.details import concepts_in, joined_ids
from nestner.formats.spans.offsets import RawSpan, place
from nestner.formats.spans.tokenised import Tokens

_GROUP, _ENTS = "sc", "ents"
_USER_KEY = "nestner"
# A span extension is stored in the user data, under (this, its name, the start, the end).
_EXTENSION = "._."


def looks_like_docbin(source: Source) -> bool:
    if not source.sample.startswith(b"\x78"):
        return False
    try:
        return b"\xa7version" in zlib.decompressobj().decompress(source.sample, 16)
    except zlib.error:
        return False


def read(source: Source) -> Iterator[Item]:
    require("spacy", "reading a .spacy file")
    records = _load(source)
    layer = None if source.reading.for_tagging else _layer(records, source)
    for number, record in enumerate(records, 1):
        with source.record(None, number):
            text, own = record["text"], record["own"]
            document = Document(
                text,
                place(text, record["layers"].get(layer, []), source),
                id=fields.name(own.get("id")),
                meta=fields.other_keys(fields.checked(own.get("meta") or {}, dict, "meta")),
                tokens=record["tokens"],
            )
            # spaCy tells a doc with no entity from one that nobody annotated.
            is_annotated = layer in record["layers"] if layer else record["layers"]
            yield document if is_annotated else Task(document)


def _load(source: Source) -> list[dict[str, Any]]:
    from spacy.tokens import DocBin
    from spacy.vocab import Vocab

    content = b"".join(source.blocks())
    try:
        inflater, expanded = zlib.decompressobj(), 0
        for at in range(0, len(content), BLOCK_BYTES // 4):  # spaCy would expand without a bound
            expanded += len(inflater.decompress(content[at : at + BLOCK_BYTES // 4]))
            limits.check_expansion(len(content), expanded, source.name)
        return [_as_record(doc) for doc in DocBin().from_bytes(content).get_docs(Vocab())]
    except NestnerError:
        raise
    except Exception as error:  # spaCy raises whatever its unpacking runs into
        raise NestnerError(
            f"the .spacy file is damaged ({type(error).__name__}). Write it again."
        ) from None


def _as_record(doc: Any) -> dict[str, Any]:
    details: dict[Any, Any] = {}  # by a span's place, or by its id
    for key, value in doc.user_data.items():
        is_attribute = value is True or (isinstance(value, str) and value)
        if is_attribute and isinstance(key, tuple) and len(key) == 4 and key[0] == _EXTENSION:
            details.setdefault(key[2:], {})[key[1]] = value
        elif isinstance(key, tuple) and key[:2] == (_EXTENSION, _USER_KEY):  # `span._.nestner`
            for name, own in value.items():
                pieces = [(key[2] + start, key[2] + end) for start, end in own["fragments_in_span"]]
                details[doc.vocab.strings[name], *key[2:]] = own | {"fragments": pieces}
        elif str(key).startswith(f"{_USER_KEY}:"):  # the same, as version 0.1 stored it
            details[doc.vocab.strings[key]] = value
    layers = {_ENTS: _mentions(doc.ents, (), details)} if doc.has_annotation("ENT_IOB") else {}
    for name, group in doc.spans.items():
        layers[str(name)] = _mentions(group, group.attrs.get("scores", ()), details)
    return {
        "text": doc.text,
        "tokens": [(each.idx, each.idx + len(each)) for each in doc if each.text.strip()],
        "layers": layers,
        "own": dict(json.loads(doc.user_data.get(_USER_KEY, "{}"))),
    }


def _mentions(spans: Any, scores: Any, details: dict[Any, Any]) -> list[RawSpan]:
    given = map(float, scores) if len(scores) == len(spans) else [None] * len(spans)
    mentions = []
    for span, score in zip(spans, given, strict=True):
        at = span.start_char, span.end_char
        own = details.get((span.id, *at)) or details.get(span.id, {})
        mentions.append(
            RawSpan(
                [(int(start), int(end)) for start, end in own.get("fragments") or [at]],
                span.label_,
                score=score,
                attributes=details.get(at, {}) | own.get("attributes", {}),
                attribute_scores=own.get("attribute_scores"),
                concepts=tuple(Concept(**each) for each in own.get("concepts", ()))
                or concepts_in(span.kb_id_),
            )
        )
    return mentions


def _layer(records: list[dict[str, Any]], source: Source) -> str | None:
    filled = {name: None for each in records for name, found in each["layers"].items() if found}
    source.found_layers([*filled, *(name for each in records for name in each["layers"])])
    if source.options.layer is not None:
        return source.options.layer
    if _GROUP not in filled and len(filled) > 1:
        raise NestnerError(f"the file has spans in {listed(filled)}. Choose with --layer.")
    if len(filled) > 1:
        others = listed(name for name in filled if name != _GROUP)
        source.note(f"read the group 'sc' and not {others} in {{n}} file{{s}}; --layer chooses")
    return _GROUP if _GROUP in filled else next(iter(filled), None)


def write(documents: Iterable[Document], notes: Notes) -> Iterator[bytes]:
    require("spacy", "writing a .spacy file")
    from spacy.tokens import DocBin
    from spacy.vocab import Vocab

    vocab, docs = Vocab(), DocBin(attrs=["ORTH"], store_user_data=True)
    for document in documents:
        docs.add(_as_doc(document, vocab, notes))
    yield docs.to_bytes()


def _as_doc(document: Document, vocab: Any, notes: Notes) -> Any:
    from spacy.tokens import Doc, SpanGroup
    from spacy.tokens import Span as SpacySpan

    text, tokens = document.text, Tokens(document, notes)
    words: list[str] = []
    spaces: list[bool] = []
    numbers, position = [], 0
    for start, end in [*tokens.spans, (len(text), len(text))]:
        # spaCy keeps one space with the token before it. Other white space is a token.
        if position < start:
            words.append(text[position:start])
            spaces.append(False)
        if start < end:
            numbers.append(len(words))
            words.append(text[start:end])
            spaces.append(text[end : end + 1] == " ")
            position = end + spaces[-1]
    doc = Doc(vocab, words=words, spaces=spaces)
    spans = []
    user_data: dict[Any, Any] = doc.user_data
    at_place: dict[Span, object] = {}
    for entity in document.entities:
        first, stop = tokens.range_of_entity(entity)
        edges = numbers[first], numbers[stop - 1] + 1
        spans.append(SpacySpan(doc, *edges, label=entity.label, kb_id=joined_ids(entity)))
        place = spans[-1].start_char, spans[-1].end_char
        user_data |= {(_EXTENSION, name, *place): x for name, x in entity.attributes.items()}
        is_shared = at_place.setdefault(place, entity.attributes) != entity.attributes
        notes.count(
            "spacy shares the attributes of {n} span{s} with another on its words", is_shared
        )
    scores = [float(entity.score) for entity in document.entities if entity.score is not None]
    complete = len(scores) == len(spans)
    notes.count("spacy cannot hold the score of {n} span{s}", 0 if complete else len(scores))
    attrs = {"scores": scores} if scores and complete else {}
    doc.spans[_GROUP] = SpanGroup(doc, name=_GROUP, spans=spans, attrs=attrs)
    if document.id is not None or document.meta:
        doc.user_data[_USER_KEY] = json_text.dumps({"id": document.id, "meta": document.meta})
    return doc

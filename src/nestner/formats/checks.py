"""The signs that a file was misread, looked for after every read, whatever its format."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice, pairwise

from nestner.document import Document
from nestner.errors import NestnerError
from nestner.formats.generic.span_records import unread_spans
from nestner.formats.io.source import Reading
from nestner.formats.notes import Notes, listed, shown
from nestner.formats.spans.offsets import is_inside_word

# A misreading shows from the start, so all but the labels are judged on this many entities.
_SAMPLE = 500
_SAMPLED_TEXTS, _SAMPLED_CHARACTERS = 500, 2000
_MOST_IDS = 100_000
_WORD_PIECE = re.compile(r"(?:^| )(?:##|[▁Ġ])\w")
_GARBLED = re.compile("[ÃÂ][\xa0-\xbf]|â€|[ÐÑ][°-¿][ÐÑ]")
_SECOND_BYTES = bytes(range(0x80, 0xC0)).decode("cp1252", errors="ignore")
_GARBLED_LETTER = re.compile(f"[ÃÂ][\x80-\x9f{_SECOND_BYTES}]")
_HTML = re.compile("<(?i:/(p|div|span|td|li|a|body|html)|br ?/?)>")
_STRUCTURE = re.compile(r"""[\[{(]\s*(['"\[{]|\d+[ ,]+\d|[\]}]$|\S+,.*\]$)""")


def checked(documents: Iterable[Document], reading: Reading) -> Iterator[Document]:
    labels: dict[str, int] = {}
    sample: list[Document] = []
    size = 0
    for document in documents:
        for entity in document.entities:
            if entity.label in labels:
                labels[entity.label] += 1
            elif not _STRUCTURE.match(entity.label):
                labels[entity.label] = 1
            else:
                raise NestnerError(
                    f"the label {shown(entity.label)} is a list or an object. Give each span one "
                    'name as its label, or export JSON Lines with lists of "tokens" and "ner_tags".'
                )
        if "Ã" in document.text or "Â" in document.text or "â€" in document.text:
            _check_not_shifted(document)
        if size < _SAMPLE:
            sample.append(document)
            size += len(document.entities) or 1
        if document.meta and not document.entities and (key := unread_spans(document.meta)):
            note = "read {n} text{s} as having no entity, but metadata seems to hold spans"
            reading.notes.count(note, reading.options.format != "jsonl", shown(key))
        yield document
    _check_labels(labels, reading.notes)
    for warning in _warnings(sample):
        reading.notes.count(f"CHECK THE DATA: {warning}")


def with_texts_checked(documents: Iterable[Document], reading: Reading) -> Iterator[Document]:
    wants_prose = reading.for_tagging and reading.options.format != "text"

    def check(document: Document) -> Document:
        start = document.text[:_SAMPLED_CHARACTERS]
        if not start.isascii() and (found := _GARBLED.search(start)):
            note = "letters are garbled, as when UTF-8 is read as Windows-1252"
            reading.notes.count(f"CHECK THE DATA: {note}", example=shown(found[0]))
        if wants_prose and (found := _HTML.search(start)):
            note = "HTML was tagged as prose. Extract the prose first"
            reading.notes.count(f"CHECK THE DATA: {note}", example=shown(found[0]))
        return document

    unread = iter(documents)
    return chain(map(check, islice(unread, _SAMPLED_TEXTS)), unread)


def _check_not_shifted(document: Document) -> None:
    """A garbled letter is two or three characters, so offsets from before that no longer fit."""
    text = document.text
    mended = _GARBLED_LETTER.sub("a", text).replace("â€", "")
    as_wide = _GARBLED_LETTER.sub("aa", text).replace("â€", "  ")
    # What has a score was predicted on this very text.
    ends = [e.end for e in document.entities if e.score is None and e.end <= len(mended)]
    if sum(is_inside_word(as_wide, end) - is_inside_word(mended, end) for end in ends) > 0:
        raise NestnerError(
            f"the letters of {shown(text)} are garbled, and its entities have shifted. UTF-8 was "
            "read as Windows-1252, now or earlier. Go back to the file as it was annotated."
        )


def _check_labels(labels: dict[str, int], notes: Notes) -> None:
    tags = [label for label in labels if re.match(r"[BIESLU]-\w", label)]
    # B-cell and E-mail are labels, but not beside I-cell, nor if all the others are like them.
    if len({tag[2:] for tag in tags}) == len(tags) and not 1 < len(tags) >= len(labels) - 1:
        tags = []
    for found, problem in [
        (tags, "a tag as label. Join the B- and I- pieces, or give the tags beside their tokens"),
        (labels.keys() & {"O"}, "the label O, which means no entity. `convert --drop O` mends it"),
    ]:
        times = sum(labels[label] for label in found)
        notes.count(
            f"CHECK THE DATA: found {{n}} span{{s}} with {problem}", times, listed(found, 1)
        )


def _warnings(sample: list[Document]) -> Iterator[str]:
    entities = [(each.text, entity) for each in sample for entity in each.entities[:_SAMPLE]]
    if len(entities) > 1 and all(map(_is_covered, sample)):
        lengths = Counter[str]()
        for _, entity in entities:
            lengths[entity.label] += len(entity.text.split())
        label, words = lengths.most_common(1)[0]
        remedy = f". If {shown(label)} means no entity, `convert --drop {label}` mends it"
        if lengths.total() > 5:
            is_sound = lengths.total() > words >= lengths.total() / 2
            yield "no token is outside an entity" + (remedy if is_sound else "")
    twins = [
        (a.label, b.label)
        for each in sample
        for a, b in pairwise(each.entities[:_SAMPLE])
        if (a.start, a.end) == (b.start, b.end)
    ]
    if len(twins) > 1 and 2 * len(twins) >= 0.9 * len(entities):
        yield (
            f"nearly every span has two labels, such as {listed(twins[0])}, so two columns or "
            "layers only restate each other. Read one, with --tag-columns or --layer"
        )
    cut = [(text, each.end) for text, each in entities if is_inside_word(text, each.end)]
    if len(cut) > max(2, len(entities) / 2):
        is_sound = not any(is_inside_word(text, end + 1) for text, end in cut)
        remedy = "--ends inclusive mends it" if is_sound else "Do the offsets count characters?"
        yield f"most entities end inside a word. {remedy}".rstrip("?")
    pieces = sum(len(_WORD_PIECE.findall(each.text)) for each in sample if each.tokens)
    if pieces > max(1, sum(len(each.tokens or ()) for each in sample) / 50):
        yield "the tokens are a transformer's word pieces. Export whole words with their tags"


def _is_covered(document: Document) -> bool:
    position = 0
    for entity in document.entities:
        if entity.fragments or document.text[position : entity.start].strip():
            return False
        position = max(position, entity.end)
    return not document.text[position:].strip()


def identified(documents: Iterable[Document], reading: Reading) -> Iterator[Document]:
    """Take the ids from --id-column, and say if results could not be joined back on them."""
    wanted = reading.options.id_column
    seen: set[int] = set()
    for document in documents:
        if wanted is not None:
            document = _with_id(document, wanted)
        if document.id is not None:
            if hash(document.id) in seen:
                note = "met {n} id{s} a second time; --id-column names a column that is unique"
                reading.notes.count(note, example=shown(document.id))
            elif len(seen) < _MOST_IDS:  # memory stays flat on an endless stream
                seen.add(hash(document.id))
        yield document


def _with_id(document: Document, wanted: str) -> Document:
    meta = ({} if document.id is None else {"id": document.id}) | dict(document.meta)
    key = wanted if wanted in meta else next((k for k in meta if k.lower() == wanted.lower()), None)
    if key is None or meta[key] in (None, ""):
        raise NestnerError(
            f"the text {shown(document.text)} has no {shown(wanted)} for --id-column. "
            f"It has {listed(name for name in meta if name != key) or 'no other column'}."
        )
    return document if key == "id" else replace(document, id=str(meta[key]), meta=meta)

"""Documents from tokens, and tokens from documents, for the formats that count in tokens."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Container, Hashable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from nestner.document import Document, Entity, Span
from nestner.errors import NestnerError
from nestner.formats.io.source import Source
from nestner.formats.notes import Notes
from nestner.formats.spans.offsets import RawSpan, distinct, make_entity, relations

SPACING_CHANGED = "changed the spacing and offsets of {n} text{s}, as the format holds only tokens"
_WORD = re.compile(r"\S+")
_HAN_AND_KANA = "\u3001-\u3096\u309b-\u9fff\uff01-\uff0f\uff1a-\uff1f\U00020000-\U0003ffff"
_PUNCTUATION = re.escape('.,;:!?()[]{}"“”«»„')
# A character of a script without spaces, a mark at the edge of a word, or a word.
_RAW_WORD = re.compile(
    f"[{_HAN_AND_KANA}{_PUNCTUATION}]|[^\\s{_HAN_AND_KANA}]*[^\\s{_HAN_AND_KANA}{_PUNCTUATION}]"
)


class Sentence(NamedTuple):
    """The parts of these mentions count the sentence's tokens, end exclusive.

    `glued` has the numbers of the words that no space follows.
    """

    words: Sequence[str]
    mentions: Sequence[RawSpan]
    glued: Container[int] = ()


def join(
    sentences: Iterable[Sentence],
    source: Source,
    *,
    id: str | None = None,
    meta: Mapping[str, Any] | None = None,
    mark_sentences: bool = False,
    across: Sequence[RawSpan] = (),
    related: Sequence[tuple[Hashable, Hashable, str]] = (),
) -> Document:
    """One document, with a space between tokens and a line end between sentences.

    The mentions in `across` count the tokens of the whole document. `related` are the relations.
    """
    lines: list[str] = []
    tokens: list[Span] = []
    bounds: list[Span] = []
    placed: list[tuple[list[Span], RawSpan]] = []
    position, has_empty = 0, False
    for words, mentions, glued in sentences:
        first, line_start = len(tokens), position
        has_empty = has_empty or "" in words
        spaced = [w if at in glued else f"{w} " for at, w in enumerate(words)] if glued else None
        for word in words:
            tokens.append((position, end := position + len(word)))
            position = end if spaced and len(tokens) - first - 1 in glued else end + 1
        for mention in () if source.reading.for_tagging else mentions:
            for start, end in mention.parts:
                if not 0 <= start < end <= len(words):
                    raise NestnerError(
                        f"the {mention.label} entity from token {start} to {end - 1} (from 0) does "
                        f"not fit its sentence of {len(words)} tokens. Correct or remove it.",
                        line=mention.line,
                    )
            if mention.label == "X" and words[mention.parts[0][0]].startswith(("##", "[CLS]")):
                raise NestnerError(
                    "the tokens are a transformer's word pieces, such as ##es with the tag X. "
                    "Export whole words with their tags."
                )
            parts = [(tokens[first + a][0], tokens[first + b - 1][1]) for a, b in mention.parts]
            placed.append((parts, mention))
        if words:
            lines.append(
                "".join(spaced)[: tokens[-1][1] - line_start] if spaced else " ".join(words)
            )
            position = tokens[-1][1] + 1
            bounds.append((line_start, position - 1))
    placed += [([(tokens[a][0], tokens[b - 1][1]) for a, b in x.parts], x) for x in across]
    text = "\n".join(lines)
    if has_empty and any(start == end for parts, _ in placed for start, end in parts):
        raise NestnerError("an entity covers only an empty token. Correct or remove it.")
    entities = [make_entity(text, parts, mention, source) for parts, mention in placed]
    return Document(
        text,
        distinct(entities, source),
        id=id,
        meta=meta,
        tokens=[token for token in tokens if token[0] < token[1]] if has_empty else tokens,
        sentences=[each for each in bounds if each[0] < each[1]] if mark_sentences else None,
        links=relations(related, source),
    )


class Tokens:
    """A document's tokens, given or split into words, and cut at the edges of its entities."""

    def __init__(self, document: Document, notes: Notes) -> None:
        text = document.text
        edges = {edge for entity in document.entities for edge in (entity.start, entity.end)}
        edges.update(edge for span in document.sentences or () for edge in span)
        cuts = sorted(edges)
        self.spans: list[Span] = []
        for start, end in _covering_tokens(document):
            inside = cuts[bisect_right(cuts, start) : bisect_left(cuts, end)]
            notes.count("split {n} token{s} at the edge of an entity", bool(inside))
            for left, right in zip([start, *inside], [*inside, end], strict=True):
                piece = text[left:right]
                if kept := piece.strip():
                    left += len(piece) - len(piece.lstrip())
                    self.spans.append((left, left + len(kept)))
        loose = sum(entity.text != entity.text.strip() for entity in document.entities)
        notes.count("trimmed white space from {n} span{s}", loose)
        self.words = [text[start:end] for start, end in self.spans]
        self._starts = [start for start, _ in self.spans]

    def range_of(self, start: int, end: int) -> Span:
        """The tokens between two character offsets, end exclusive."""
        return bisect_left(self._starts, start), bisect_left(self._starts, end)

    def range_of_entity(self, entity: Entity) -> Span:
        first, stop = self.range_of(entity.start, entity.end)
        if first == stop:
            raise NestnerError(
                f"the entity {entity.start}-{entity.end} is white space only, "
                "which a format of tokens cannot hold. Write JSON Lines instead."
            )
        return first, stop


def _covering_tokens(document: Document) -> Iterable[Span]:
    """The given tokens, split at line breaks and tabs, and any words that they leave out."""
    text, position = document.text, 0
    if document.tokens is None and not re.search(r" [.,](\s|$)", text):  # not yet tokenised
        yield from (word.span() for word in _RAW_WORD.finditer(text))
        return
    for start, end in document.tokens or ():
        if start > position + 1 or text[position:start].strip():
            yield from (word.span() for word in _WORD.finditer(text, position, start))
        if re.search("[\t\r\n]", text[start:end]):
            yield from (word.span() for word in _WORD.finditer(text, start, end))
        else:
            yield start, end
        position = end
    yield from (word.span() for word in _WORD.finditer(text, position))

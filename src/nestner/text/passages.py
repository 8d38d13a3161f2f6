"""Cutting a document into passages that are short enough to label at a glance."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, islice, pairwise

from nestner.coverage import Coverage
from nestner.document import Document, Entity, Span
from nestner.text.lines import paragraphs
from nestner.text.sentences import sentence_cuts
from nestner.text.tokens import tokenize

PASSAGE_WORDS = 30
# The keys of a passage's metadata that give its document's id, and its offset there.
PASSAGE_OF, PASSAGE_START = "passage_of", "passage_start"
# A stretch with no end of a sentence is cut once it is this many passages long.
_LONGEST_SENTENCE = 5


def passages(document: Document, words: int = PASSAGE_WORDS) -> Iterator[Document]:
    """Whole sentences, gathered within a paragraph until they have about so many words.

    Punctuation counts as words. A document that needs no cut comes back as it is, and so does any
    when `words` is 0. No cut goes through an entity.
    """
    spans = passage_spans(document, words)
    if len(spans) == 1:
        yield document
    else:
        yield from (part_of(document, *span) for span in spans)


def passage_spans(document: Document, words: int = PASSAGE_WORDS) -> list[Span]:
    """Where the passages lie, without the spaces around them."""
    text = document.text
    cuts = _outside_entities(_cuts(document, words), document.entities) if words else []
    spans = []
    for start, end in pairwise([0, *cuts, len(text)]):
        if stripped := (stretch := text[start:end]).lstrip():
            start += len(stretch) - len(stripped)
            spans.append((start, start + len(stripped.rstrip())))
    return spans


def part_of(document: Document, start: int, end: int) -> Document:
    """A stretch as a document that knows its place. It keeps the entities inside, but no links."""
    entities = document.entities
    first, last = (bisect_left(entities, at, key=lambda e: e.start) for at in (start, end))
    source = document.meta.get(PASSAGE_OF, document.id)
    offset = start + (
        int(document.meta.get(PASSAGE_START, 0)) if PASSAGE_OF in document.meta else 0
    )
    coverage = document.annotated
    if coverage and coverage.stretches is not None:
        clipped = ((max(a, start) - start, min(b, end) - start) for a, b in coverage.stretches)
        coverage = Coverage(coverage.labels, [(a, b) for a, b in clipped if a < b], coverage.flat)
    return Document(
        document.text[start:end],
        (shifted(each, -start) for each in entities[first:last] if each.end <= end),
        id=None if source is None else f"{source}:{offset}-{offset + end - start}",
        meta={**document.meta, PASSAGE_OF: source, PASSAGE_START: offset},
        tokens=_inside(document.tokens, start, end),
        sentences=_inside(document.sentences, start, end),
        annotated=coverage,
    )


def shifted(entity: Entity, by: int) -> Entity:
    fragments = tuple((start + by, end + by) for start, end in entity.fragments)
    return replace(entity, start=entity.start + by, end=entity.end + by, fragments=fragments)


def _cuts(document: Document, words: int) -> list[int]:
    """A heading stays with what follows it, and a short last sentence with what comes before."""
    paragraph_ends = {start for start, _ in paragraphs(document.text)} | {len(document.text)}
    cuts: list[int] = []
    gathered, is_cut_in_paragraph = 0, False
    for end, size in _sentences(document, _LONGEST_SENTENCE * words):
        gathered += size
        ends_paragraph = end in paragraph_ends
        if ends_paragraph and is_cut_in_paragraph and gathered < words / 2:
            cuts[-1], gathered = end, 0
        elif gathered >= (words / 3 if ends_paragraph else words):
            cuts.append(end)
            gathered, is_cut_in_paragraph = 0, True
        is_cut_in_paragraph = is_cut_in_paragraph and not ends_paragraph
    return cuts


def _sentences(document: Document, longest: int) -> Iterator[tuple[int, int]]:
    """Where each sentence ends, and how many words it has."""
    text = document.text
    for start, end in pairwise(sentence_cuts(document)):
        tokens = tokenize(text, None, start, end)
        held = list(islice(tokens, longest + 1))
        while len(held) > longest:
            later_half = range(longest, longest // 2, -1)
            # After a comma or the like if there is one, or else at a space.
            cut = max(later_half, key=lambda at: _pause(text, held[at - 1], held[at]))
            yield held[cut][0], cut
            held = held[cut:] + list(islice(tokens, cut))
        yield end, len(held)


def _pause(text: str, before: Span, after: Span) -> tuple[bool, bool]:
    return before[1] < after[0], text[before[0]] in ".;:,，；、"


def _outside_entities(cuts: Sequence[int], entities: Sequence[Entity]) -> list[int]:
    starts = [entity.start for entity in entities]
    reach = [0, *accumulate((entity.end for entity in entities), max)]
    return [cut for cut in cuts if reach[bisect_left(starts, cut)] <= cut]


def _inside(spans: Sequence[Span] | None, start: int, end: int) -> list[Span] | None:
    if spans is None:
        return None
    near = spans[bisect_left(spans, start + 1, key=lambda s: s[1]) : bisect_left(spans, (end, 0))]
    return [(max(a, start) - start, min(b, end) - start) for a, b in near]

"""Drafts are passages that a language model labelled. Such a teacher misses many entities."""

import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import replace

from nestner.coverage import Coverage
from nestner.document import Document, Entity, Span
from nestner.text.tokens import tokenize

# The keys of a draft's metadata: its teacher's name, and the strings that are not in its text.
MODEL_LABELLED, UNPLACED = DRAFT_KEYS = ("model_labelled", "unplaced")
# The share of its entities that a draft is taken to lack, or to have under another label.
MISSED_SHARE = 0.4
_MOST_MISSES_PER_MARK = 3
# A label is taken for a slip if the same string has another so many times as often.
_OUTVOTING = 3
_LONGEST_STRING = 12


def is_draft(document: object) -> bool:
    """What comes back corrected from an annotation tool keeps its metadata, but no coverage."""
    return (
        isinstance(document, Document)
        and document.annotated is not None
        and bool(document.meta.get(MODEL_LABELLED))
    )


def teachers_of(documents: Iterable[Document]) -> Counter[str]:
    """How many of the documents each language model labelled."""
    return Counter(str(each.meta[MODEL_LABELLED]) for each in documents if is_draft(each))


def against_teacher(dev: Sequence[Document]) -> str:
    """What to say of a score on these documents, if some are drafts."""
    if not (count := teachers_of(dev).total()):
        return ""
    if count == len(dev):
        return "The score is only against the teacher, because the dev data is model-labelled."
    return (
        f"The score is partly against the teacher, which labelled {count:,} of the dev documents."
    )


def without_slips(documents: Sequence[Document]) -> list[Document]:
    """Where a draft disagrees with what the teacher does elsewhere, it becomes unannotated.

    That is a string which is often marked but not here, or one which mostly has another label.
    Other documents pass as they are.
    """
    drafts = list(filter(is_draft, documents))
    labels: dict[str, Counter[str]] = defaultdict(Counter)
    for entity in (entity for draft in drafts for entity in draft.entities):
        labels[entity.text][entity.label] += 1
    unmarked = {id(draft): list(_unmarked(draft, labels)) for draft in drafts}
    misses = Counter(each.text[a:b] for each in drafts for a, b in unmarked[id(each)])

    def is_missed(string: str) -> bool:
        return misses[string] <= _MOST_MISSES_PER_MARK * labels[string].total()

    def is_mislabelled(entity: Entity) -> bool:
        counts = labels[entity.text]
        return max(counts.values()) >= _OUTVOTING * counts[entity.label]

    def mended(draft: Document) -> Document:
        slips = set(filter(is_mislabelled, draft.entities))
        unknown = [(a, b) for a, b in unmarked[id(draft)] if is_missed(draft.text[a:b])]
        unknown += [(each.start, each.end) for each in slips]
        if not unknown:
            return draft
        entities = tuple(each for each in draft.entities if each not in slips)
        return replace(draft, entities=entities, annotated=_coverage_without(draft, unknown))

    return [mended(each) if is_draft(each) else each for each in documents]


def _unmarked(draft: Document, strings: Container[str]) -> Iterator[Span]:
    """Where the strings stand outside any entity."""
    assert draft.annotated
    is_inside = bytearray(len(draft.text))
    for entity in draft.entities:
        is_inside[entity.start : entity.end] = b"\1" * (entity.end - entity.start)
    tokens = list(tokenize(draft.text, draft.tokens))
    for first, (start, _) in enumerate(tokens):
        for _, end in tokens[first : first + _LONGEST_STRING]:
            if is_inside[end - 1]:
                break
            if draft.text[start:end] in strings and draft.annotated.has_span(start, end):
                yield start, end


def _coverage_without(draft: Document, unknown: list[Span]) -> Coverage:
    assert draft.annotated
    whole = draft.annotated.stretches
    is_known = bytearray(len(draft.text))
    for spans, value in (
        ([(0, len(draft.text))] if whole is None else whole, b"\1"),
        (unknown, b"\0"),
    ):
        for start, end in spans:
            is_known[start:end] = value * (end - start)
    stretches = [run.span() for run in re.finditer(b"\1+", is_known)]
    return Coverage(draft.annotated.labels, stretches, draft.annotated.flat)

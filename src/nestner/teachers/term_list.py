"""A list of terms as a teacher. What the list lacks is unknown, and not a negative."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from random import Random
from typing import Any

from nestner.coverage import Coverage
from nestner.document import Document, Entity, Span
from nestner.errors import NestnerError
from nestner.features.spelling import plain_form
from nestner.log import log
from nestner.steps.terms.lookup import Terms
from nestner.tasks.task import Task
from nestner.text.tokens import tokenize

# A word that is this many times commoner in the list than in unmatched text may be in a term.
_TERM_LIKE = 2.0
_GENERIC_SHARE, _LEAST_GENERIC_TERMS = 0.03, 50


class TermTeacher:
    tasks: Sequence[Task] = ()
    description = "a list of terms"

    def __init__(self, terms: Terms) -> None:
        self._terms, self.labels = terms, terms.labels

    def student_settings(self) -> dict[str, Any]:
        return {"head.abbreviations": True}

    def pipe(self, documents: Iterable[Document]) -> Iterator[Document]:
        """All are read first, because the whole text shows which words may belong to a term."""
        generic = _generic_words(self._terms)
        matched = [_matched(each, self._terms, generic) for each in documents]
        count = sum(len(each.entities) for each in matched)
        if not count:
            raise NestnerError("no term occurs in the text, so there is nothing to learn from.")
        log.info("The terms and their abbreviations occur %s times in the text.", f"{count:,}")
        uncertain = _uncertain_words(matched, self._terms) | generic
        return (_covered(each, uncertain) for each in matched)

    def with_other_terms(self, labelled: Sequence[Document], random: Random) -> Iterator[Document]:
        """Copies in which each match is another term, so that the whole list is seen in context."""
        by_label = defaultdict(list)
        for term, label in self._terms:
            by_label[label].append(term)
        return (_swapped(each, by_label, random) for each in labelled if each.entities)


def _generic_words(terms: Terms) -> set[str]:
    """Such as "disease": it ends so many terms that alone it names nothing."""
    endings = Counter(text.rpartition(" ")[2] for text, _ in terms)
    least = max(_LEAST_GENERIC_TERMS, _GENERIC_SHARE * endings.total())
    return {form for word, n in endings.items() if n >= least for form in (word, f"{word}s")}


def _matched(document: Document, terms: Terms, generic: set[str]) -> Document:
    """Of overlapping matches with one label, the first and longest."""
    found = document.with_entities(terms.find(document))
    kept, ends = [], dict[str, int]()
    for entity in found.entities:
        if entity.start >= ends.get(entity.label, 0) and entity.text.casefold() not in generic:
            kept.append(Entity(entity.start, entity.end, entity.label))
            ends[entity.label] = entity.end
    return Document(document.text, kept, id=document.id, tokens=document.tokens)


def _unmatched(document: Document) -> Iterator[tuple[Span, str]]:
    """Each token, with its word unless it lies in a match."""
    inside = bytearray(len(document.text))
    for entity in document.entities:
        inside[entity.start : entity.end] = b"\1" * (entity.end - entity.start)
    for start, end in tokenize(document.text, document.tokens):
        yield (start, end), "" if inside[start] else plain_form(document.text[start:end]).casefold()


def _uncertain_words(matched: Sequence[Document], terms: Terms) -> set[str]:
    in_text = Counter(word for each in matched for _, word in _unmatched(each))
    in_list = Counter(word for term, _ in terms for word in term.casefold().split())
    scale = in_text.total() / in_list.total()
    return {
        word
        for word, count in in_text.items()
        if word.isalpha() and in_list[word] * scale >= _TERM_LIKE * count
    }


def _covered(document: Document, uncertain: set[str]) -> Document:
    """A match right beside an uncertain word may be only part of its entity, and is unknown too."""
    tokens = list(_unmatched(document))
    unknown: list[Span] = []
    for is_open, group in groupby(tokens, lambda token: not token[1] or token[1] in uncertain):
        run = list(group)
        if is_open and any(word for _, word in run):
            unknown.append((run[0][0][0], run[-1][0][1]))
    edges = [0, *(edge for span in unknown for edge in span), len(document.text)]
    coverage = Coverage(
        None, [(a, b) for a, b in zip(edges[::2], edges[1::2], strict=True) if a < b]
    )
    sure = [each for each in document.entities if coverage.has_span(each.start, each.end)]
    return Document(document.text, sure, id=document.id, tokens=document.tokens, annotated=coverage)


def _swapped(document: Document, by_label: dict[str, list[str]], random: Random) -> Document:
    assert document.annotated and document.annotated.stretches  # noqa: PT018
    text, entities, stretches, position = "", [], [], 0
    waiting = list(reversed(document.entities))
    for start, end in document.annotated.stretches:
        text += document.text[position:start]
        opening, position = len(text), start
        while waiting and waiting[-1].start < end:
            if (entity := waiting.pop()).start >= position:
                text += document.text[position : entity.start]
                term, position = random.choice(by_label[entity.label]), entity.end
                entities.append(Entity(len(text), len(text) + len(term), entity.label))
                text += term
        text += document.text[position:end]
        stretches.append((opening, len(text)))
        position = end
    return Document(text + document.text[position:], entities, annotated=Coverage(None, stretches))

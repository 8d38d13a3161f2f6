"""Training data from raw text and a list of terms, where what the list lacks is unknown."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from random import Random

from msgspec.structs import replace

from nestner.config.consistency import check_consistency
from nestner.config.settings import Config
from nestner.coverage import Coverage
from nestner.document import Document, Entity, Span
from nestner.errors import NestnerError
from nestner.features.spelling import plain_form
from nestner.formats.generic.term_lists import Term
from nestner.log import log
from nestner.steps.abbreviations.definitions import with_abbreviations
from nestner.steps.terms.lookup import Terms
from nestner.text.tokens import tokenize
from nestner.training.data.corpus import split_off_dev

# A word that is this many times commoner in the list than in unmatched text may be in a term.
_TERM_LIKE = 2.0
_LONGEST_WITHOUT_PLURAL = 4
_GENERIC_SHARE, _LEAST_GENERIC_TERMS = 0.03, 50


def from_terms(
    texts: Iterable[Document], dev: Iterable[Document] | None, terms: Terms, config: Config
) -> tuple[list[Document], Iterable[Document], Config]:
    """The training data, the dev data, and the settings that suit them."""
    config = replace(config, head=replace(config.head, abbreviations=True))
    check_consistency(config)
    generic, spelled = _generic_words(terms), Terms(_spellings(terms))
    matched = [_matched(each, spelled, generic) for each in texts]
    count = sum(len(each.entities) for each in matched)
    if not count:
        raise NestnerError("no term occurs in the text, so there is nothing to learn from.")
    log.info("The terms and their abbreviations occur %s times in the text.", f"{count:,}")
    uncertain = _uncertain_words(matched, terms) | generic
    train = [_covered(each, uncertain) for each in matched]
    training, head = config.training, config.head
    if dev is None:
        train, dev = split_off_dev(train, training.dev_share, training.seed)
        # Choosing by such a score would choose the model that finds least beyond the list.
        training = replace(training, trust_dev=False)
        head = replace(head, threshold=0.5 if head.threshold is None else head.threshold)
        note = "Its dev scores are only against a list of terms, and not against annotated text."
        config = replace(
            config,
            card=replace(config.card, description=f"{config.card.description} {note}".strip()),
        )
        log.warning("With no --dev, the scores are only against the list, and will be too high.")
    swapped = _with_other_terms(train, terms, Random(training.seed))
    return [*train, *swapped], dev, replace(config, head=head, training=training)


def _spellings(terms: Terms) -> Iterator[Term]:
    """A list seldom has a term's plural, or both ways with a hyphen."""
    for text, label in terms:
        spaced = text.replace(" - ", " ")
        forms = {text, spaced, "-".join(spaced.split(" ", 1))}
        if len(text) > _LONGEST_WITHOUT_PLURAL:
            forms |= {f"{form}s" for form in forms}
        yield from (Term(form, label, keeps_case=text != text.casefold()) for form in sorted(forms))


def _generic_words(terms: Terms) -> set[str]:
    """Such as "disease": it ends so many terms that alone it names nothing."""
    endings = Counter(text.rpartition(" ")[2] for text, _ in terms)
    least = max(_LEAST_GENERIC_TERMS, _GENERIC_SHARE * endings.total())
    return {form for word, n in endings.items() if n >= least for form in (word, f"{word}s")}


def _matched(document: Document, terms: Terms, generic: set[str]) -> Document:
    """Of overlapping matches with one label, the first and longest."""
    found = document.with_entities(with_abbreviations(document.text, list(terms.find(document))))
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


def _with_other_terms(
    train: Sequence[Document], terms: Terms, random: Random
) -> Iterator[Document]:
    """Copies in which each match is another term, so that the whole list is seen in context."""
    by_label = defaultdict(list)
    for term, label in terms:
        by_label[label].append(term)
    for document in (each for each in train if each.entities):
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
        yield Document(
            text + document.text[position:], entities, annotated=Coverage(None, stretches)
        )

"""The index of a vocabulary: its concepts, and their names by spelling and by word."""

from array import array
from collections.abc import Iterable, Mapping
from math import log
from typing import NamedTuple

import numpy as np

from nestner.errors import NestnerError
from nestner.evaluation.concepts import code_of, same_id
from nestner.formats.generic.term_lists import Term
from nestner.steps.linking.arrays import Array, Groups, Texts, count_distinct
from nestner.steps.linking.variants import (
    MOST_VARIANTS,
    index_trigrams,
    spelled_alike,
    substitutes_among,
)
from nestner.steps.linking.words import hashed, is_numbering, name_words, spelling_hash

# Weights do not depend on a vocabulary's size, so that a score means the same in all of them.
_USUAL_CONCEPTS = 30_000
_SMOOTHING = 3
_NUMBERING_WEIGHT = 6
# MeSH calls every cancer a neoplasm, and an extract of it may have no synonyms that show so.
_FORMAL_WORDS = dict.fromkeys(("cancer", "tumor", "malignancy"), "neoplasm")
_FORMAL_SIMILARITY = 0.9
_UNKNOWN_WORD_WEIGHT = log(_USUAL_CONCEPTS / _SMOOTHING)


class Vocabulary(NamedTuple):
    """Concepts, labels, names and words are known by their numbers.

    Names of one concept and label that have the same words, in any order, count as one name.
    """

    # For each concept. `by_code` finds them by the hash of the id without its prefix.
    ids: Texts
    preferred_names: Texts
    by_code: Groups
    labels: Texts
    # For each name. Its weight is the sum of its words' weights, and its numberings are how many
    # of them are numbers or single letters.
    name_concepts: Array
    name_labels: Array
    name_weights: Array
    name_numberings: Array
    by_spelling: Groups
    # For each word, in the order of their hashes, which are the keys of `by_word`.
    by_word: Groups
    words: Texts
    word_weights: Array
    by_trigram: Groups
    trigram_counts: Array
    substitutes: Groups

    @classmethod
    def of(cls, terms: Iterable[Term]) -> "Vocabulary":
        """A concept's first name is its preferred one. A term without an id is its own id."""
        concepts, labels, words = dict[str, int](), dict[str, int](), dict[str, int]()
        preferred: list[str] = []
        rows, uses = array("q"), array("i")
        for term in terms:
            if own := name_words(term.text):
                concept = concepts.setdefault(term.id or term.text, len(concepts))
                if concept == len(preferred):
                    preferred.append(term.name or term.text)
                label, distinct = labels.setdefault(term.label, len(labels)), dict.fromkeys(own)
                rows.extend((concept, label, spelling_hash(own), len(distinct)))
                uses.extend([words.setdefault(word, len(words)) for word in distinct])
        if not rows:
            raise NestnerError("no name in the vocabulary has a letter or a digit.")
        term_concepts, term_labels, spellings, lengths = np.array(rows).reshape(-1, 4).T
        hashes = np.fromiter(map(hashed, words), np.int64)
        used = hashes[np.array(uses)]
        # A sum of hashes stands for a set of words.
        bags = np.add.reduceat(used, np.cumsum(lengths) - lengths)
        owners = term_concepts * len(labels) + term_labels
        _, kept, term_names = np.unique(bags + owners, return_index=True, return_inverse=True)
        use_terms = np.repeat(np.arange(len(lengths)), lengths)
        is_kept = kept[term_names[use_terms]] == use_terms
        used, use_names = used[is_kept], term_names[use_terms[is_kept]].astype(np.int32)
        by_word = Groups.of(used, use_names)
        use_words, use_concepts = by_word.keys.searchsorted(used), term_concepts[kept][use_names]
        concept_counts = count_distinct(use_words, use_concepts)
        weights = _word_weights(concept_counts).astype(np.float32)
        listed = list(words)
        in_order = [listed[number] for number in np.argsort(hashes).tolist()]
        numbering = np.fromiter(map(is_numbering, in_order), bool)
        weights[numbering] = np.maximum(weights[numbering], _NUMBERING_WEIGHT)
        codes = np.fromiter((hashed(code_of(id)) for id in concepts), np.int64)
        return cls(
            Texts.of(concepts),
            Texts.of(preferred),
            Groups.of(codes, np.arange(len(codes), dtype=np.int32)),
            Texts.of(labels),
            term_concepts[kept].astype(np.int32),
            term_labels[kept].astype(np.int16),
            np.bincount(use_names, weights[use_words]).astype(np.float32),
            np.bincount(use_names, numbering[use_words]).astype(np.int16),
            Groups.of(spellings, term_names.astype(np.int32)),
            by_word,
            Texts.of(in_order),
            weights,
            *index_trigrams(in_order),
            substitutes_among(
                use_words, use_concepts, bags[kept][use_names] - used, concept_counts
            ),
        )

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> "Vocabulary":
        return cls._make(
            kind._make(arrays[f"{name}.{part}"] for part in kind._fields)
            if kind in (Texts, Groups)
            else arrays[name]
            for name, kind in cls.__annotations__.items()
        )

    def arrays(self) -> dict[str, Array]:
        """The whole index by name, as `from_arrays` takes it."""
        arrays: dict[str, Array] = {}
        for name, value in self._asdict().items():
            if isinstance(value, Texts | Groups):
                arrays |= {f"{name}.{part}": each for part, each in value._asdict().items()}
            else:
                arrays[name] = value
        return arrays

    def weight_of(self, word_hash: int) -> float:
        place = self.by_word.place(word_hash)
        return _UNKNOWN_WORD_WEIGHT if place is None else self.word_weights.item(place)

    def variants_of(self, word: str, word_hash: int) -> list[tuple[int, float]]:
        """The numbers of the other words that may stand for this one, the most similar first."""
        variants = dict(spelled_alike(word, self.words, self.by_trigram, self.trigram_counts))
        if (place := self.by_word.place(word_hash)) is not None:
            for other, percent in self.substitutes.get(place)[:MOST_VARIANTS].tolist():
                # "Type 1" and "type 2" may be names of one family, and are no synonyms.
                if not (is_numbering(word) or is_numbering(self.words.at(other))):
                    variants[other] = max(percent / 100, variants.get(other, 0))
            variants.pop(place, None)
        formal = self.by_word.place(hashed(_FORMAL_WORDS[word])) if word in _FORMAL_WORDS else None
        if formal is not None:
            variants[formal] = _FORMAL_SIMILARITY
        return sorted(variants.items(), key=lambda pair: -pair[1])

    def concept_of(self, id: str) -> int | None:
        """The concept with this id. A prefix such as "MESH:" may be absent on either side."""
        numbers: list[int] = self.by_code.get(hashed(code_of(id))).tolist()
        numbers.sort(key=lambda each: self.ids.at(each) != id)
        return next((each for each in numbers if same_id(id, self.ids.at(each))), None)


def _word_weights(concept_counts: Array) -> Array:
    """A word says less about a name the more concepts have it, as in TF-IDF."""
    weights: Array = np.maximum(np.log(_USUAL_CONCEPTS / (concept_counts + _SMOOTHING)), 1)
    return weights

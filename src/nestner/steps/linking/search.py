"""Finds the names that are nearest to a mention, in a vocabulary and among learned synonyms."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from math import log1p
from typing import NamedTuple

import numpy as np

from nestner.log import log
from nestner.steps.linking.arrays import Array
from nestner.steps.linking.labels import counterparts
from nestner.steps.linking.learned import Synonym
from nestner.steps.linking.synonyms import Concepts, Synonyms
from nestner.steps.linking.vocabulary import Vocabulary
from nestner.steps.linking.words import hashed, is_abbreviation, name_words, spelling_hash

_MOST_WORDS = 48
_MOST_CANDIDATES = 8
_LEAST_SCORE = 0.4
_BEST_INEXACT_SCORE = 0.99
_OTHER_LABEL_SCORE = 0.9
# These were chosen on the dev sets of NCBI and BC5CDR.
_LEARNED_NAME_DISCOUNT = 0.9
_BONUS_VOTES = 0.3
_BONUS_PREFERRED_NAME = 0.05
_BONUS_FREQUENT = 0.02
_PENALTY_SEVERAL = 0.1


class Candidate(NamedTuple):
    """Concepts that a mention may stand for together.

    `score` is the likeness of the names. `rank` adds what else speaks for the concepts.
    """

    rank: float
    score: float
    concepts: Concepts


class _Matches(NamedTuple):
    """A word's weight, the names that have it or a variant, and the weight that each shares."""

    weight: float
    names: Array
    shared: Array


class Search:
    """Answers are remembered by mention and by word, since texts repeat both."""

    def __init__(
        self, vocabulary: Vocabulary, synonyms: Sequence[Synonym], model_labels: Collection[str]
    ) -> None:
        self._vocabulary, self._model_labels = vocabulary, model_labels
        self._learned = learned = Synonyms(vocabulary, synonyms)
        self._labels = np.append(vocabulary.name_labels, np.array(learned.name_labels, np.int16))
        self._weights = np.append(vocabulary.name_weights, np.array(learned.name_weights, "f4"))
        self.candidates = lru_cache(1 << 16)(self._candidates)
        self._matches = lru_cache(1 << 13)(self._matches_of)
        self._suitable = lru_cache(1 << 10)(self._suitable_labels)

    def _candidates(self, mention: str, label: str) -> Sequence[Candidate]:
        """The best first. Similar names are looked for only if none is spelled the same."""
        words = name_words(mention)
        if not 0 < len(words) <= _MOST_WORDS:
            return ()
        suitable, spelling = self._suitable(label), spelling_hash(words)
        same: list[int] = self._vocabulary.by_spelling.get(spelling).tolist()
        exact = [name for name in same if suitable[self._labels[name]]]
        if found := self._voted(spelling, suitable, is_listed=bool(exact)) + self._exact(
            mention, exact
        ):
            return sorted(found, key=lambda each: -each.rank)
        # An abbreviation that is a little different, or of another kind, is another thing.
        if is_abbreviation(mention):
            return ()
        if same:
            return self._ranked((name, _OTHER_LABEL_SCORE) for name in same)
        return self._ranked(self._similar(words, suitable)) if suitable.any() else ()

    def _voted(self, spelling: int, suitable: Array, *, is_listed: bool) -> list[Candidate]:
        """What the training data said. An id beyond the vocabulary yields to a name in it."""
        learned, votes = self._learned, Counter[Concepts]()
        for name in learned.by_spelling.get(spelling, ()):
            concepts = self._concepts(name)
            is_beyond = any(isinstance(each, str) for each in concepts)
            if suitable[self._labels[name]] and not (is_listed and is_beyond):
                votes[concepts] += learned.documents[name - learned.first]
        total = votes.total()
        return [Candidate(1 + _BONUS_VOTES * n / total, 1.0, each) for each, n in votes.items()]

    def _exact(self, mention: str, names: list[int]) -> list[Candidate]:
        found = self._ranked((name, 1.0) for name in names)
        for place, (rank, score, concepts) in enumerate(found if len(found) > 1 else ()):
            if self._vocabulary.preferred_names.at(int(concepts[0])).lower() == mention.lower():
                found[place] = Candidate(rank + _BONUS_PREFERRED_NAME, score, concepts)
        return found

    def _similar(self, words: Sequence[str], suitable: Array) -> Iterable[tuple[int, float]]:
        """A name's score is the share of its and the mention's weight that lies in shared words."""
        weights, groups, shared = zip(*map(self._matches, dict.fromkeys(words)), strict=True)
        names = np.concatenate(groups)
        totals = np.bincount(names, np.concatenate(shared))
        scores = totals.take(names) / (self._weights.take(names) + sum(weights))
        close = np.flatnonzero(scores >= _LEAST_SCORE)
        close = close[suitable[self._labels[names[close]]]]
        # A name is here once for each word that it shares.
        best = close[np.argsort(-scores[close], kind="stable")[: _MOST_CANDIDATES * len(groups)]]
        limited = np.minimum(scores[best], _BEST_INEXACT_SCORE).tolist()
        return list(dict(zip(names[best].tolist(), limited, strict=True)).items())[
            :_MOST_CANDIDATES
        ]

    def _matches_of(self, word: str) -> _Matches:
        vocabulary, key = self._vocabulary, hashed(word)
        weight = vocabulary.weight_of(key)
        forms = [(key, 1.0, weight, vocabulary.by_word.get(key))]
        for number, similarity in vocabulary.variants_of(word, key):
            other, names = vocabulary.by_word.keys.item(number), vocabulary.by_word.at(number)
            forms.append((other, similarity, vocabulary.word_weights.item(number), names))
        groups, shared = [], []
        for other, similarity, other_weight, names in forms:
            groups.append(names)
            shared.append(similarity * (weight + other_weight))
            if learned := self._learned.by_word.get(other):
                groups.append(np.array(learned, np.int32))
                shared.append(shared[-1] * _LEARNED_NAME_DISCOUNT)
        # A name counts once, for the form that is nearest to the word.
        names, first = np.unique(np.concatenate(groups), return_index=True)
        return _Matches(
            weight, names, np.repeat(np.array(shared, "f4"), [*map(len, groups)])[first]
        )

    def _ranked(self, scores: Iterable[tuple[int, float]]) -> list[Candidate]:
        """Each concept has the score of its first name here, which is its best."""
        found: dict[Concepts, Candidate] = {}
        for name, score in scores:
            if (concepts := self._concepts(name)) not in found:
                documents = self._learned.documents_of_concept.get(concepts[0], 0)
                rank = score + _BONUS_FREQUENT * log1p(documents)
                if len(concepts) > 1:
                    rank -= _PENALTY_SEVERAL
                found[concepts] = Candidate(rank, score, concepts)
        return sorted(found.values(), key=lambda each: -each.rank)

    def _concepts(self, name: int) -> Concepts:
        if name < self._learned.first:
            return (self._vocabulary.name_concepts.item(name),)
        return self._learned.concepts[name - self._learned.first]

    def _suitable_labels(self, label: str) -> Array:
        own = self._vocabulary.labels.listed()
        suitable = np.array(counterparts(label, self._model_labels, own))
        suitable[self._learned.counterparts.get(label, [])] = True
        if not suitable.any():
            log.info(
                "note: the vocabulary's labels all go with others than %r, "
                "so those entities are linked only where they are exactly a name in it.",
                label,
            )
        return suitable

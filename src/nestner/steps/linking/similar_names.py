"""Finds the names that share the most with a mention, where words may match in a variant form."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from nestner.steps.linking.arrays import Array
from nestner.steps.linking.synonyms import Synonyms
from nestner.steps.linking.vocabulary import Vocabulary
from nestner.steps.linking.words import hashed, is_numbering

MOST_NAMES = 8
LEAST_SCORE = 0.4
_BEST_INEXACT_SCORE = 0.99
# These were chosen on the dev sets of NCBI and BC5CDR.
# A name with a further word, as "febrile seizures" has beside "seizures", is a narrower concept.
# That word's weight counts this many times more, beyond the weight of a word like "disease".
EXTRA_WORD_PENALTY = 1.5
FREE_WEIGHT = 3
_TRUST_IN_WEIGHT = 3


class _Matches(NamedTuple):
    """A word's weight, and the names that have it in some form.

    For each name, `covered` is the weight of that form, and `shared` the weight of both words
    times their similarity.
    """

    weight: float
    names: Array
    shared: Array
    covered: Array


class SimilarNames:
    def __init__(self, vocabulary: Vocabulary, learned: Synonyms) -> None:
        self._vocabulary, self._learned = vocabulary, learned
        self.labels = np.append(vocabulary.name_labels, np.array(learned.name_labels, np.int16))
        self._weights = np.append(vocabulary.name_weights, np.array(learned.name_weights, "f4"))
        self._numberings = np.append(
            vocabulary.name_numberings, np.array(learned.name_numberings, np.int16)
        )
        self._matches = lru_cache(1 << 13)(self._matches_of)

    def nearest(self, words: Sequence[str], suitable: Array) -> list[tuple[int, float]]:
        """The best names among the labels that are `suitable`, each with a score.

        That is the share of the name's and the mention's weight that lies in matching words.
        """
        weights, *parts = zip(*map(self._matches, dict.fromkeys(words)), strict=True)
        names, shared, covered = map(np.concatenate, parts)
        shared = np.bincount(names, shared).take(names)
        totals = self._weights.take(names) + sum(weights)
        close = (shared >= LEAST_SCORE * totals).nonzero()[0]
        close = close[suitable.take(self.labels.take(names.take(close)))]
        found = names.take(close)
        extra = self._weights.take(found) - np.bincount(names, covered).take(found)
        penalties = EXTRA_WORD_PENALTY * np.maximum(extra - FREE_WEIGHT, 0)
        scores = shared.take(close) / (totals.take(close) + penalties)
        # A name is here once for each word that it shares.
        best = (-scores).argsort(kind="stable")[: MOST_NAMES * len(weights)]
        distinct = dict(zip(found.take(best).tolist(), scores.take(best).tolist(), strict=True))
        numbered = [self._matches(word).names for word in set(words) if is_numbering(word)]
        return [
            (name, min(score, _BEST_INEXACT_SCORE))
            for name, score in list(distinct.items())[:MOST_NAMES]
            if score >= LEAST_SCORE and not self._is_numbered_otherwise(name, numbered)
        ]

    def _is_numbered_otherwise(self, name: int, numbered: list[Array]) -> bool:
        """Whether each side has a number or a letter that the other lacks, as "IL 6" and "IL 8".

        `numbered` has, for each such word of the mention, the names with that word.
        """
        fewest = min(len(numbered), self._numberings.item(name))
        return bool(fewest) and sum(name in names for names in numbered) < fewest

    def _matches_of(self, word: str) -> _Matches:
        vocabulary, key = self._vocabulary, hashed(word)
        forms = [(key, 1.0, vocabulary.weight_of(key), vocabulary.by_word.get(key))]
        for number, similarity in vocabulary.variants_of(word, key):
            other, names = vocabulary.by_word.keys.item(number), vocabulary.by_word.at(number)
            forms.append((other, similarity, vocabulary.word_weights.item(number), names))
        weight = forms[0][2] * self._importance(key, [names for *_, names in forms])
        groups, values = [], []
        for other, similarity, covered, names in forms:
            learned = np.array(self._learned.by_word.get(other, ()), np.int32)
            groups.append(np.append(names, learned))
            values.append((similarity * (weight + covered), covered))
        names = np.concatenate(groups)
        columns = np.array(values, np.float32).repeat([*map(len, groups)], axis=0).T
        if len(forms) > 1:
            # A name counts once, for the form that is nearest to the word.
            names, first = np.unique(names, return_index=True)
            columns = columns.take(first, axis=1)
        return _Matches(weight, names, columns[0], columns[1])

    def _importance(self, word_hash: int, groups: list[Array]) -> float:
        """How often a training mention with this word has a concept with the word in a name.

        That is rare for a word like "severe", which then matters less.
        """
        learned = self._learned
        concepts = {learned.concepts_of(name)[0] for name in learned.by_word.get(word_hash, ())}
        if not concepts:
            return 1
        has_word = np.zeros(len(self._vocabulary.ids.starts), bool)
        has_word[self._vocabulary.name_concepts.take(np.concatenate(groups))] = True
        named = sum(has_word.item(int(concept)) for concept in concepts)
        return float(named + _TRUST_IN_WEIGHT) / (len(concepts) + _TRUST_IN_WEIGHT)

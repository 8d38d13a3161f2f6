"""Ranks the concepts that a mention may stand for, by the mention alone."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from math import log1p
from typing import NamedTuple

import numpy as np

from nestner.log import log
from nestner.steps.linking.arrays import Array
from nestner.steps.linking.chemicals import other_names
from nestner.steps.linking.labels import counterparts
from nestner.steps.linking.learned import Synonym
from nestner.steps.linking.similar_names import SimilarNames
from nestner.steps.linking.synonyms import Concepts, Synonyms
from nestner.steps.linking.vocabulary import Vocabulary
from nestner.steps.linking.words import is_abbreviation, name_words, spelling_hash

_MOST_WORDS = 48
# For a name that is spelled the same but has another label, and for a chemical's other name.
_INDIRECT_SCORE = 0.9
# These were chosen on the dev sets of NCBI and BC5CDR.
_BONUS_VOTES = 0.3
_BONUS_PREFERRED_NAME = 0.05
_BONUS_TRAINING_DOCUMENTS = 0.02
_BONUS_MANY_NAMES = 0.03
_USUAL_NAMES = 4
_BONUS_FURTHER_NAME = 0.025


class Candidate(NamedTuple):
    """Concepts that a mention may stand for together.

    `score` is the likeness of the names. `rank` adds what else speaks for the concepts.
    """

    rank: float
    score: float
    concepts: Concepts


def best_first(candidates: Iterable[Candidate]) -> list[Candidate]:
    return sorted(candidates, key=lambda each: -each.rank)


class Search:
    def __init__(
        self, vocabulary: Vocabulary, synonyms: Sequence[Synonym], model_labels: Collection[str]
    ) -> None:
        self._vocabulary, self._model_labels = vocabulary, model_labels
        self._learned = Synonyms(vocabulary, synonyms)
        self._names = SimilarNames(vocabulary, self._learned)
        # A concept with many names tends to be a common one.
        name_counts = np.bincount(vocabulary.name_concepts)
        self._priors = _BONUS_MANY_NAMES * np.log(name_counts / _USUAL_NAMES)
        for concept, documents in self._learned.documents_of_concept.items():
            self._priors[concept] += _BONUS_TRAINING_DOCUMENTS * log1p(documents)
        self.candidates = lru_cache(1 << 16)(self._candidates)
        self._suitable = lru_cache(1 << 10)(self._suitable_labels)

    def _candidates(self, mention: str, label: str, is_part: bool = False) -> Sequence[Candidate]:
        """The best first. Similar names are looked for only if none is spelled the same.

        A part of a coordination takes no other label: "breast" in "breast or skin cancer".
        """
        words = name_words(mention)
        if not 0 < len(words) <= _MOST_WORDS:
            return ()
        suitable, spelling = self._suitable(label), spelling_hash(words)
        same: list[int] = self._vocabulary.by_spelling.get(spelling).tolist()
        exact = [name for name in same if suitable[self._names.labels[name]]]
        voted = self._voted(spelling, suitable, is_listed=bool(exact))
        if voted or exact:
            return best_first(voted + self._exact(mention, exact))
        for other in other_names(mention):
            names = self._vocabulary.by_spelling.get(spelling_hash(name_words(other))).tolist()
            if names := [name for name in names if suitable[self._names.labels[name]]]:
                return best_first(self._ranked((name, _INDIRECT_SCORE) for name in names))
        # An abbreviation that is a little different, or of another kind, is another thing.
        if is_abbreviation(mention):
            return ()
        if same and not is_part:
            return best_first(self._ranked((name, _INDIRECT_SCORE) for name in same))
        if not suitable.any():
            return ()
        return best_first(self._ranked(self._names.nearest(words, suitable)))

    def _voted(self, spelling: int, suitable: Array, *, is_listed: bool) -> list[Candidate]:
        """What the training data said. An id beyond the vocabulary yields to a name in it."""
        learned = self._learned
        if spelling not in learned.by_spelling:
            return []
        votes: Counter[Concepts] = Counter()
        for name in learned.by_spelling[spelling]:
            concepts = learned.concepts_of(name)
            is_beyond = any(isinstance(each, str) for each in concepts)
            if suitable[self._names.labels[name]] and not (is_listed and is_beyond):
                votes[concepts] += learned.documents_of(name)
        total = votes.total()
        return [Candidate(1 + _BONUS_VOTES * n / total, 1.0, each) for each, n in votes.items()]

    def _exact(self, mention: str, names: list[int]) -> list[Candidate]:
        found = self._ranked((name, 1.0) for name in dict.fromkeys(names))
        for place, (rank, score, concepts) in enumerate(found if len(found) > 1 else ()):
            if self._vocabulary.preferred_names.at(int(concepts[0])).lower() == mention.lower():
                found[place] = Candidate(rank + _BONUS_PREFERRED_NAME, score, concepts)
        return found

    def _ranked(self, scores: Iterable[tuple[int, float]]) -> list[Candidate]:
        """Each concept has the score of its first name here, which is its best."""
        found: dict[Concepts, Candidate] = {}
        for name, score in scores:
            concepts = self._learned.concepts_of(name)
            if earlier := found.get(concepts):
                rank, score = earlier.rank + _BONUS_FURTHER_NAME * score, earlier.score
            else:
                rank = score + self._priors.item(int(concepts[0]))
            found[concepts] = Candidate(rank, score, concepts)
        return list(found.values())

    def _suitable_labels(self, label: str) -> Array:
        own = self._vocabulary.labels.listed()
        suitable = np.array(counterparts(label, self._model_labels, own))
        suitable[self._learned.counterparts.get(label, [])] = True
        if not suitable.any():
            log.info(
                "note: the vocabulary has no label for %r, "
                "so those entities are linked only where they are exactly a name in it.",
                label,
            )
        return suitable

"""A model's learned synonyms, placed among the names of the vocabulary that it links to."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache

import numpy as np

from nestner.log import log
from nestner.steps.linking.learned import Synonym
from nestner.steps.linking.vocabulary import Vocabulary
from nestner.steps.linking.words import hashed, name_words

# Concepts are known by their numbers, or by their ids where the vocabulary lacks them.
Concepts = tuple[int | str, ...]

_LEAST_SHARE_OF_LABEL = 0.1
_LEAST_AGREEMENT = 0.25


class Synonyms:
    """Each synonym that is kept has a number as a name, after those of the vocabulary's own."""

    def __init__(self, vocabulary: Vocabulary, synonyms: Sequence[Synonym]) -> None:
        self._vocabulary, self._first = vocabulary, len(vocabulary.name_concepts)
        self._kept: list[tuple[Concepts, int]] = []
        self._weight_of = cache(vocabulary.weight_of)
        self.name_labels: list[int] = []
        self.name_weights: list[float] = []
        self.name_numberings: list[int] = []
        self.by_spelling: dict[int, list[int]] = defaultdict(list)
        self.by_word: dict[int, list[int]] = defaultdict(list)
        self.documents_of_concept: Counter[int] = Counter()
        # For each label of the model, those of the vocabulary that its concepts have.
        self.counterparts: dict[str, list[int]] = {}
        self._concept_labels = np.zeros(len(vocabulary.ids.starts), np.int16)
        self._concept_labels[vocabulary.name_concepts] = vocabulary.name_labels
        for label in dict.fromkeys(synonym.label for synonym in synonyms):
            self._add_label(label, [synonym for synonym in synonyms if synonym.label == label])
        if synonyms and not self._kept:
            log.info(
                "note: the vocabulary has none of the ids that the model learned, such as %r, "
                "so only its own names are used.",
                synonyms[0].ids[0],
            )

    def concepts_of(self, name: int) -> Concepts:
        """Those of any name, learned or not."""
        if name < self._first:
            return (self._vocabulary.name_concepts.item(name),)
        return self._kept[name - self._first][0]

    def documents_of(self, name: int) -> int:
        """In how many training documents a learned name stood for its concepts."""
        return self._kept[name - self._first][1]

    def _add_label(self, label: str, synonyms: list[Synonym]) -> None:
        known = self._known_ids(synonyms)
        listed = [each for each in synonyms if all(id in known for id in each.ids)]
        labels = [self._concept_labels.item(known[each.ids[0]]) for each in listed]
        for synonym, name_label in zip(listed, labels, strict=True):
            name = self._add(synonym, name_label, known)
            for word in synonym.words:
                self.by_word[word].append(name)
            for id in synonym.ids:
                self.documents_of_concept[known[id]] += synonym.documents
        least, counts = _LEAST_SHARE_OF_LABEL * len(synonyms), Counter(labels).most_common()
        self.counterparts[label] = [each for each, count in counts if count >= least]
        # A vocabulary that has most of the label's ids is an edition of the one that the data
        # was annotated with. Only then are the other ids kept, for mentions spelled the same.
        if 2 * len(listed) > len(synonyms):
            for synonym in synonyms:
                if not all(id in known for id in synonym.ids):
                    self._add(synonym, counts[0][0], known)

    def _known_ids(self, synonyms: list[Synonym]) -> dict[str, int]:
        """The concept of each id that the vocabulary has.

        "Gene:12" may be its "12" by chance. So ids that differ in their prefix count only if
        enough of their mentions share a word with the concept's name.
        """
        vocabulary, ids = self._vocabulary, {id for each in synonyms for id in each.ids}
        known = {id: number for id in ids if (number := vocabulary.concept_of(id)) is not None}
        loose = {
            id: set(map(hashed, name_words(vocabulary.preferred_names.at(number))))
            for id, number in known.items()
            if vocabulary.ids.at(number) != id
        }
        agreements = [
            not loose[id].isdisjoint(each.words)
            for each in synonyms
            for id in each.ids
            if id in loose
        ]
        if sum(agreements) >= _LEAST_AGREEMENT * len(agreements):
            return known
        return {id: number for id, number in known.items() if id not in loose}

    def _add(self, synonym: Synonym, label: int, known: dict[str, int]) -> int:
        name = self._first + len(self._kept)
        self._kept.append((tuple(known.get(id, id) for id in synonym.ids), synonym.documents))
        self.by_spelling[synonym.spelling].append(name)
        self.name_labels.append(label)
        self.name_weights.append(sum(map(self._weight_of, synonym.words)))
        self.name_numberings.append(synonym.numberings)
        return name

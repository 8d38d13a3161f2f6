"""A model's learned synonyms, placed among the names of the vocabulary that it links to."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from nestner.log import log
from nestner.steps.linking.learned import Synonym
from nestner.steps.linking.vocabulary import Vocabulary

# Concepts are known by their numbers, or by their ids where the vocabulary lacks them.
Concepts = tuple[int | str, ...]

_LEAST_SHARE_OF_LABEL = 0.1


class Synonyms:
    """Each synonym that is kept has a number as a name, after those of the vocabulary's own.

    A vocabulary that has most of a label's ids is an edition of the one that the data was
    annotated with. Only then are the label's other ids kept, for mentions spelled the same.
    """

    def __init__(self, vocabulary: Vocabulary, synonyms: Sequence[Synonym]) -> None:
        self.first = len(vocabulary.name_concepts)
        self.concepts: list[Concepts] = []
        self.documents: list[int] = []
        self.by_spelling: dict[int, list[int]] = defaultdict(list)
        self.by_word: dict[int, list[int]] = defaultdict(list)
        self.documents_of_concept: Counter[int | str] = Counter()
        # For each label of the model, those of the vocabulary that its concepts have.
        self.counterparts: dict[str, list[int]] = {}
        self.name_labels: list[int] = []
        self.name_weights: list[float] = []
        ids = {id for synonym in synonyms for id in synonym.ids}
        known = {id: number for id in ids if (number := vocabulary.concept_of(id)) is not None}
        if ids and not known:
            log.info(
                "note: the vocabulary has none of the ids that the model learned, such as %r, "
                "so only its own names are used.",
                min(ids),
            )
        concept_labels = np.zeros(len(vocabulary.ids.starts), np.int16)
        concept_labels[vocabulary.name_concepts] = vocabulary.name_labels
        for label in dict.fromkeys(synonym.label for synonym in synonyms):
            own = [synonym for synonym in synonyms if synonym.label == label]
            labels = [
                concept_labels.item(known[each.ids[0]]) if known.keys() >= set(each.ids) else None
                for each in own
            ]
            counts = Counter(each for each in labels if each is not None)
            least = _LEAST_SHARE_OF_LABEL * len(own)
            self.counterparts[label] = [each for each, count in counts.items() if count >= least]
            for synonym, name_label in zip(own, labels, strict=True):
                if name_label is None and 2 * counts.total() < len(own):
                    continue
                name = self.first + len(self.concepts)
                self.concepts.append(tuple(known.get(id, id) for id in synonym.ids))
                self.documents.append(synonym.documents)
                self.documents_of_concept.update(
                    dict.fromkeys(self.concepts[-1], synonym.documents)
                )
                self.by_spelling[synonym.spelling].append(name)
                for word in () if name_label is None else synonym.words:
                    self.by_word[word].append(name)
                self.name_labels.append(
                    max(counts, key=counts.__getitem__) if name_label is None else name_label
                )
                self.name_weights.append(sum(map(vocabulary.weight_of, synonym.words)))

"""Which labels of a vocabulary go with each label of a model."""

import re
from collections.abc import Collection, Sequence

from nestner.steps.linking.words import name_words

_SAME_MEANING = {
    "species": "organism",
    "specy": "organism",
    "taxon": "organism",
    "drug": "chemical",
    "disorder": "disease",
    "per": "person",
    "loc": "location",
    "org": "organization",
    "organisation": "organization",
}


def counterparts(label: str, model_labels: Collection[str], own: Sequence[str]) -> list[bool]:
    """For each of a vocabulary's `own` labels, whether it suits this label of a model.

    Labels go together if they share a word, as "SpecificDisease" and "diseases" do. A label with
    no such counterpart takes all that no other label of the model has, which may be none.
    """
    same = [name.casefold() == label.casefold() for name in own]
    if any(same):
        return same
    similar = [bool(_meaning(name) & _meaning(label)) for name in own]
    if any(similar):
        return similar
    taken = {word for each in model_labels for word in _meaning(each)}
    return [taken.isdisjoint(_meaning(name)) for name in own]


def _meaning(label: str) -> set[str]:
    words = name_words(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", label))
    return {_SAME_MEANING.get(word, word) for word in words}

"""The phrases by which to seek more entities of a label, from the few that are marked."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import pairwise

from nestner.document import Document, Entity
from nestner.labelling.collection import search_words

_MOST_PHRASES = 50
# What a phrase is worth by where it stood.
_INSIDE, _BESIDE, _ELSEWHERE = 1.0, 0.5, 0.15


def telling_phrases(labelled: Iterable[Document], label: str) -> dict[str, float]:
    """A phrase counts for less with each passage that has it and lacks the label.

    It also does once it has led to many, so that the search moves on to new names.
    """
    roles: dict[str, float] = {}
    hits, misses = Counter[str](), Counter[str]()
    for passage in labelled:
        if entities := [each for each in passage.entities if each.label == label]:
            hits.update(_phrases(passage.text))
            for phrase, role in _roles(passage.text, entities):
                roles[phrase] = max(role, roles.get(phrase, 0))
        elif not passage.annotated or passage.annotated.has_label(label):
            misses.update(_phrases(passage.text))
    weights = {
        phrase: role * hits[phrase] ** 0.5 / (1 + hits[phrase] + 2 * misses[phrase])
        for phrase, role in roles.items()
    }
    return dict(sorted(weights.items(), key=lambda each: -each[1])[:_MOST_PHRASES])


def _roles(text: str, entities: Iterable[Entity]) -> Iterator[tuple[str, float]]:
    yield from ((word, _ELSEWHERE) for word in search_words(text))
    for entity in entities:
        yield from ((word, _INSIDE) for word in search_words(entity.text))
        for side in (search_words(text[: entity.start])[-2:], search_words(text[entity.end :])[:2]):
            if side:
                yield " ".join(side), _BESIDE


@lru_cache(maxsize=10_000)
def _phrases(text: str) -> tuple[str, ...]:
    words = search_words(text)
    return tuple({*words, *map(" ".join, pairwise(words))})

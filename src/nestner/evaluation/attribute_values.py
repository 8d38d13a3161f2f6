"""A score for each value of an attribute. The entity and the value must both be right."""

from collections.abc import Sequence

from nestner.document import Document, Entity
from nestner.errors import NestnerError
from nestner.evaluation.score import Score

_Marks = dict[tuple[str, str | bool], set[tuple[int, Entity]]]


def value_name(name: str, value: str | bool) -> str:
    return name if value is True else f"{name}={value}"


def score_values(
    gold: Sequence[Document], predicted: Sequence[Document], qualified: Sequence[Document] | None
) -> tuple[dict[str, Score], dict[str, Score]]:
    """End to end and on the gold's entities, for the attributes that the system gives at all."""
    found = _marks(predicted)
    given = _marks(qualified or ())
    if qualified and [each.entities for each in qualified] != [each.entities for each in gold]:
        raise NestnerError("`qualified` must hold the gold's own entities: use Tagger.qualify.")
    names = {name for name, _ in (*found, *given)}
    if not names:
        return {}, {}
    right = {key: each for key, each in _marks(gold).items() if key[0] in names}
    return _scores(right, found), {} if qualified is None else _scores(right, given)


def _marks(documents: Sequence[Document]) -> _Marks:
    """For each name and value, the entities that have it."""
    marks: _Marks = {}
    for position, document in enumerate(documents):
        for entity in document.entities:
            for key in entity.attributes.items():
                marks.setdefault(key, set()).add((position, entity))
    return marks


def _scores(gold: _Marks, predicted: _Marks) -> dict[str, Score]:
    scores = {}
    for key in sorted({*gold, *predicted}, key=lambda key: value_name(*key)):
        right, given = gold.get(key, set()), predicted.get(key, set())
        scores[value_name(*key)] = Score(len(right & given), len(given - right), len(right - given))
    return scores

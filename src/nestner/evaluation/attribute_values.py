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
    """End to end and on the gold's entities, for the attributes that both sides give at all."""
    if qualified and [each.entities for each in qualified] != [each.entities for each in gold]:
        raise NestnerError("`qualified` must hold the gold's own entities: use Tagger.qualify.")
    right, found, given = _marks(gold), _marks(predicted), _marks(qualified or ())
    names = {name for name, _ in (*found, *given)}
    found, given = _as_in_gold(found, right), _as_in_gold(given, right)
    said = {*found, *given}
    if not said:
        return {}, {}
    # Of `Assertion`, a system that only says `Negated` is not asked for the other values.
    right = {key: each for key, each in right.items() if key in said or key[0] in names}
    return _scores(right, found), {} if qualified is None else _scores(right, given)


def _as_in_gold(marks: _Marks, gold: _Marks) -> _Marks:
    """Those that the gold can judge. A binary `Negated` may be its `Assertion=Negated`."""
    names, by_value = {name for name, _ in gold}, {key[1]: key for key in sorted(gold, key=str)}
    judged = {key: each for key, each in marks.items() if key[0] in names}
    for (name, value), each in marks.items():
        if value is True and name not in names and name in by_value:
            judged.setdefault(by_value[name], each)
    return judged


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

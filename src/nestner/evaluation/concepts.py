"""Scores for linking: the concepts of each mention, and the set of concepts in each document."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence

from nestner.document import Document, Entity
from nestner.evaluation.score import Score
from nestner.log import log

_Ids = dict[Entity, frozenset[str]]


def code_of(id: str) -> str:
    """The id without its prefix: "D006073" of "MESH:D006073"."""
    return id.rpartition(":")[2]


def same_id(left: str, right: str) -> bool:
    """Whether two ids are equal, but for the case of a prefix or its absence from one of them."""
    prefixes = {id.rpartition(":")[0].casefold() for id in (left, right)}
    return code_of(left) == code_of(right) and len(prefixes - {""}) < 2


def first_ids(entity: Entity) -> list[str]:
    """The ids that the entity stands for. Those with a lower score are only runners-up."""
    concepts = entity.concepts
    return list(dict.fromkeys(each.id for each in concepts if each.score == concepts[0].score))


def score_concepts(
    gold: Sequence[Document], predicted: Sequence[Document], qualified: Sequence[Document] | None
) -> tuple[dict[str, Score], dict[str, Score]]:
    """End to end and on the gold's entities, if both the gold and the system have concepts."""
    gold_ids, system_ids = _all_ids(gold), _all_ids([*predicted, *(qualified or ())])
    if not (gold_ids and system_ids):
        return {}, {}
    by_code = defaultdict(list)
    for id in sorted(gold_ids):
        by_code[code_of(id)].append(id)
    as_in_gold = {
        id: next((each for each in by_code[code_of(id)] if same_id(id, each)), id)
        for id in gold_ids | system_ids
    }
    if not any(as_in_gold[id] in gold_ids for id in system_ids):
        log.warning(
            "warning: no predicted id is in the gold, which has %r where the prediction has %r. "
            "Do they come from the same vocabulary?",
            min(gold_ids),
            min(system_ids),
        )

    def ids_in(documents: Sequence[Document]) -> list[_Ids]:
        return [
            {e: frozenset(as_in_gold[id] for id in first_ids(e)) for e in document.entities}
            for document in documents
        ]

    right = ids_in(gold)
    on_gold = _scores(right, ids_in(qualified)) if qualified else {}
    return _scores(right, ids_in(predicted)), on_gold


def _all_ids(documents: Sequence[Document]) -> set[str]:
    return {each.id for document in documents for e in document.entities for each in e.concepts}


def _scores(gold: list[_Ids], predicted: list[_Ids]) -> dict[str, Score]:
    """What the gold does not link is not judged: its entities without ids, and whole labels."""
    labels = sorted({entity.label for own in gold for entity, ids in own.items() if ids})
    has_other_labels = not any(entity.label in labels for own in predicted for entity in own)
    judged = [
        {
            entity: ids
            for entity, ids in found.items()
            if right.get(entity, True) and (has_other_labels or entity.label in labels)
        }
        for right, found in zip(gold, predicted, strict=True)
    ]

    def score(units: Callable[[_Ids], set[Hashable]], label: str | None) -> Score:
        correct = spurious = missed = 0
        for sides in zip(gold, judged, strict=True):
            right, found = (
                units({e: ids for e, ids in side.items() if ids and label in (None, e.label)})
                for side in sides
            )
            correct += len(right & found)
            spurious += len(found - right)
            missed += len(right - found)
        return Score(correct, spurious, missed)

    scores = {}
    for name, units in ("mentions", _mentions), ("documents", _concepts):
        scores[name] = score(units, None)
        if len(labels) > 1:
            scores |= {f"{name}: {label}": score(units, label) for label in labels}
    return scores


def _mentions(linked: _Ids) -> set[Hashable]:
    return set(linked.items())


def _concepts(linked: _Ids) -> set[Hashable]:
    return {id for ids in linked.values() for id in ids}

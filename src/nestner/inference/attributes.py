"""From a span's chances to an entity's attributes, also for entities that others have found."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import TypedDict

from nestner.attributes import Value
from nestner.config.spec import ModelSpec
from nestner.decoding.graphs import ScoredSpan
from nestner.document import Document, Entity
from nestner.errors import NestnerError
from nestner.inference.finder import Finder
from nestner.inference.scores import calibrated
from nestner.text.alignment import place
from nestner.text.windows import Window

_DOCUMENTS_AT_ONCE = 64
_BATCH_WINDOWS = 16


class Chosen(TypedDict):
    attributes: dict[str, Value]
    attribute_scores: dict[str, float]


def chosen(chances: Sequence[float], spec: ModelSpec) -> Chosen:
    """The likeliest outcome of each attribute, unless that is its absence."""
    found, start = Chosen(attributes={}, attribute_scores={}), 0
    for attribute in spec.attributes:
        own = chances[start : (start := start + 1 + len(attribute.values))]
        if best := own.index(max(own)):
            found["attributes"][attribute.name] = attribute.values[best - 1]
            score = calibrated(own[best] / sum(own), attribute.calibration)
            found["attribute_scores"][attribute.name] = score
    return found


def qualified(documents: Iterable[Document], model: Finder) -> Iterator[Document]:
    """Each document with its own entities, which have the model's attributes instead of theirs."""
    if not model.spec.attributes:
        raise NestnerError("this model has learned no attributes. Train one with --attributes.")
    stream = iter(documents)
    while some := list(islice(stream, _DOCUMENTS_AT_ONCE)):
        jobs = [(n, *job) for n, each in enumerate(some) for job in _asked(each, model.spec)]
        jobs.sort(key=lambda job: model.length(job[1]))
        answers: dict[tuple[int, Entity], Sequence[float]] = {}
        for start in range(0, len(jobs), _BATCH_WINDOWS):
            batch = jobs[start : start + _BATCH_WINDOWS]
            asked = {
                (number, entity): (entity.label, ScoredSpan(row, *tokens, 0, 1.0))
                for row, (number, _, entities) in enumerate(batch)
                for entity, tokens in entities.items()
            }
            chances = model.chances([job[1] for job in batch], list(asked.values()))
            answers.update(zip(asked, chances, strict=True))
        for number, document in enumerate(some):
            yield document.with_entities(
                _with_chances(entity, answers.get((number, entity)), model.spec)
                for entity in document.entities
            )


def _asked(
    document: Document, spec: ModelSpec
) -> Iterator[tuple[Window, dict[Entity, tuple[int, int]]]]:
    """An entity is judged in the window that owns its start, as far as it lies there."""
    waiting = list(reversed(document.entities))
    for window in spec.windows(document):
        entities = {}
        while waiting and waiting[-1].start < window.offsets[window.owned[-1]][1]:
            entity, _, span, *_ = place(waiting.pop(), window.offsets)
            if span:
                entities[entity] = span.start, span.end - 1
        if entities:
            yield window, entities


def _with_chances(entity: Entity, chances: Sequence[float] | None, spec: ModelSpec) -> Entity:
    """An entity that holds no token has no chances."""
    meta = {key: value for key, value in entity.meta.items() if key != "attributes"}
    values = chosen(chances, spec) if chances else Chosen(attributes={}, attribute_scores={})
    return replace(entity, meta=meta, **values)

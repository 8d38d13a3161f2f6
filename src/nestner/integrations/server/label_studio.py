"""Label Studio's ML-backend protocol, under a prefix because it has a /predict of its own."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import chain, count
from typing import Any

from fastapi import FastAPI, HTTPException, Response

from nestner.document import Document, Entity
from nestner.errors import NestnerError
from nestner.formats.tools.label_studio_output import relation_results
from nestner.integrations.server import bodies
from nestner.integrations.server.batching import Batcher
from nestner.integrations.server.bodies import answer
from nestner.integrations.server.guards import Gate
from nestner.integrations.server.label_config import Target, find_targets
from nestner.log import log
from nestner.relations import relations_of


def add_label_studio_routes(
    app: FastAPI, labels: Sequence[str], model_version: str, gate: Gate, batcher: Batcher
) -> None:
    # Every request repeats its project's configuration, and the cache keeps the note from that.
    @lru_cache(maxsize=16)
    def targets_of(config: str) -> list[Target]:
        targets = find_targets(config, labels)
        for target in targets:
            if missing := [label for label in labels if label not in target.labels]:
                log.warning(
                    "Label Studio: the project does not offer %s, so these are left out.",
                    ", ".join(missing),
                )
        return targets

    @app.post("/label-studio/setup", response_model=bodies.SetupResponse, **gate.described())
    async def setup(body: bodies.SetupRequest) -> Response:
        """Check that a Label Studio project can show the model's entities."""
        with _refusing_aloud():
            targets_of(body.label_config)
        return answer({"model_version": model_version})

    @app.post("/label-studio/predict", response_model=bodies.TasksResponse, **gate.described())
    async def predict_tasks(body: bodies.TasksRequest) -> Response:
        """Give Label Studio's tasks their pre-annotations."""
        with _refusing_aloud():
            targets = targets_of(body.label_config)
            by_target = [target.texts_of([task.data for task in body.tasks]) for target in targets]
        for target, texts in zip(targets, by_target, strict=True):
            if empty := texts.count(None):
                note = "Label Studio: %d of %d tasks have no text in %r, and get no entity there."
                log.warning(note, empty, len(texts), target.field)

        def render(documents: list[Document]) -> Response:
            size, lost = len(body.tasks), Counter[str]()
            tasks = (documents[number::size] for number in range(size))
            predictions = [_prediction(targets, own, model_version, lost) for own in tasks]
            for what, times in lost.items():
                log.warning("Label Studio: left out %s (%d in this request).", what, times)
            return answer({"results": predictions})

        return await batcher.tag([text or "" for text in chain(*by_target)], None, render)


@contextmanager
def _refusing_aloud() -> Iterator[None]:
    """Label Studio shows only a refusal's status, so its cause, which has no text, is logged."""
    try:
        yield
    except NestnerError as error:
        log.warning("Label Studio: %s", error)
        raise HTTPException(422, str(error)) from None


def _prediction(
    targets: list[Target], documents: list[Document], model_version: str, lost: Counter[str]
) -> dict[str, Any]:
    results: list[dict[str, Any]] = []
    numbers = count(1)
    for target, document in zip(targets, documents, strict=True):
        ids = {e: f"e{next(numbers)}" for e in document.entities if e.label in target.labels}
        for entity, id in ids.items():
            region = {"id": id, "to_name": target.name}
            results += (region | each for each in _results(entity, target, lost))
        related = [each for each in relations_of(document) if each.head in ids and each.tail in ids]
        unoffered = (each.label for each in related if each.label not in target.relations)
        lost.update(f"{label!r}, which no <Relation> offers" for label in unoffered)
        results += relation_results((r for r in related if r.label in target.relations), ids)
    scores = [result["score"] for result in results if "score" in result]
    least_certain = {"score": min(scores)} if scores else {}
    return {"result": results, "model_version": model_version, **least_certain}


def _results(entity: Entity, target: Target, lost: Counter[str]) -> Iterator[dict[str, Any]]:
    """A region's label, then each of its choices."""
    place = {"start": entity.start, "end": entity.end, "text": entity.text}
    control, label = target.labels[entity.label]
    labelled = place | {"labels": [label]}
    yield {"from_name": control, "type": "labels", "value": labelled, "score": entity.score}
    if entity.fragments:
        lost["the gaps of discontinuous entities, which a region cannot have"] += 1
    for name, value in entity.attributes.items():
        choice = name if value is True else str(value)
        # Several choices of one region are read, and so learned, as "a|b".
        ticked = [choice] if (name, choice) in target.choices else choice.split("|")
        stored = [target.choices.get((name, each)) for each in ticked]
        if all(stored):
            yield {"from_name": name, "type": "choices", "value": place | {"choices": stored}}
        else:
            lost[f'{choice!r}, which no <Choices name="{name}" perRegion="true"> offers'] += 1

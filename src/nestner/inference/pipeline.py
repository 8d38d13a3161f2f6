"""A model and the steps after it. `pipe`, the server, Ray and spaCy all finish a document here."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from nestner.document import Document
from nestner.inference.chunks import Chunk, tagged_chunks
from nestner.inference.finder import Finder
from nestner.inference.given_entities import answered, with_answers
from nestner.prose.places import with_places
from nestner.relations import with_own_entities
from nestner.steps.registry import in_order, steps_of
from nestner.steps.step import Step
from nestner.tasks.registry import tasks_of


class Pipeline:
    """With no model, the steps work alone, as a list of terms does.

    `learned` has, by a step's name, the file that the model's folder keeps for it.
    """

    def __init__(
        self, model: Finder | None, steps: Iterable[Step], learned: Mapping[str, bytes | None] = {}
    ) -> None:
        ordered = in_order(steps)
        of_steps = (label for step in ordered for label in step.labels)
        self.labels = tuple(dict.fromkeys((*(model.spec.labels if model else ()), *of_steps)))
        self.model = model
        self.steps = [step.for_model(self.labels, learned.get(step.name)) for step in ordered]
        self.tasks = tasks_of(model.spec) if model else []
        self._selecting = [step for step in self.steps if step.selects_entities]
        self._describing = [step for step in self.steps if not step.selects_entities]
        self._has_answers = any(task.has_answers for task in self.tasks)

    def lowest_score(self, threshold: float) -> float:
        """What the model must return for the steps to do their work at this threshold."""
        return min([threshold, *(step.lowest_score for step in self.steps)])

    def annotate(
        self, documents: Iterable[Document], threshold: float, threads: int
    ) -> Iterator[Document]:
        """Each document with the entities that score `threshold` or more, lazily and in order."""
        for chunk in tagged_chunks(documents, self.model, self.lowest_score(threshold), threads):
            yield from self.finish(chunk, threshold)

    def finish(self, chunk: Chunk, threshold: float) -> Iterator[Document]:
        """The chunk's complete documents, once it and all the chunks before it are tagged."""
        for document, answers in chunk.take_completed():
            selected = self._selected(document, threshold)
            if self._has_answers and not set(document.entities).issuperset(selected.entities):
                # The tasks have not seen what the steps added.
                yield from self.describe([selected])
                continue
            if answers:
                selected = with_answers(selected, answers, self.tasks)
            yield self._described(selected)

    def qualify(self, documents: Iterable[Document]) -> Iterator[Document]:
        """The documents' own entities, with only what the tasks and the steps say about them."""
        return self.describe(map(_bare, documents))

    @property
    def describes(self) -> bool:
        return self._has_answers or bool(self._describing)

    def describe(self, documents: Iterable[Document]) -> Iterator[Document]:
        """The documents, with what the tasks and the steps say about their entities added."""
        if self.model and self._has_answers:
            documents = answered(documents, self.model, self.tasks)
        return map(self._described, documents)

    def _selected(self, document: Document, threshold: float) -> Document:
        for step in self._selecting:
            document = step(document)
            if step.lowest_score < threshold:
                kept = [each for each in document.entities if (each.score or 0) >= threshold]
                if len(kept) < len(document.entities):
                    document = document.with_entities(kept)
        return document

    def _described(self, document: Document) -> Document:
        for step in self._describing:
            document = step(document)
        placed = with_places(document)
        return with_own_entities(placed) if self._describing or placed is not document else placed


def _bare(document: Document) -> Document:
    entities = (
        replace(each, attributes={}, attribute_scores={}, concepts=()) for each in document.entities
    )
    return replace(document, entities=tuple(entities), links=())


def annotate(
    documents: Iterable[Document], model: Finder, threshold: float, threads: int
) -> Iterator[Document]:
    """What a model finds, as training and scoring see it: no rule describes its entities."""
    steps = [step for step in steps_of(model.spec) if step.selects_entities]
    return Pipeline(model, steps).annotate(documents, threshold, threads)

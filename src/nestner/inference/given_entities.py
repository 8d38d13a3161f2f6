"""Running a model's tasks on entities that a person, a list or another tool has found."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from nestner.config.spec import ModelSpec
from nestner.decoding.graphs import ScoredSpan
from nestner.document import Document, Entity, Span
from nestner.inference.finder import Finder
from nestner.tasks.task import Outcomes, Task
from nestner.text.alignment import place
from nestner.text.windows import Window

# A task's name, the entities that it speaks of, and what it says.
Answer = tuple[str, tuple[Entity, ...], Outcomes]

_DOCUMENTS_AT_ONCE = 64
_BATCH_WINDOWS = 16


def with_answers(document: Document, answers: Sequence[Answer], tasks: Sequence[Task]) -> Document:
    for task in tasks:
        if own := [(about, outcomes) for name, about, outcomes in answers if name == task.name]:
            document = task.with_answers(document, own)
    return document


def answered(
    documents: Iterable[Document], model: Finder, tasks: Sequence[Task]
) -> Iterator[Document]:
    """Each document with what these of the model's tasks say about its own entities."""
    stream = iter(documents)
    while some := list(islice(stream, _DOCUMENTS_AT_ONCE)):
        jobs = [(n, *job) for n, each in enumerate(some) for job in _placed(each, model.spec)]
        jobs.sort(key=lambda job: model.length(job[1]))
        answers: dict[int, list[Answer]] = defaultdict(list)
        for start in range(0, len(jobs), _BATCH_WINDOWS):
            numbers, windows, placed = zip(*jobs[start : start + _BATCH_WINDOWS], strict=True)
            entities = [entity for own in placed for entity in own]
            spans = [
                (entity.label, ScoredSpan(row, first, last, 0, 1.0, gaps))
                for row, own in enumerate(placed)
                for entity, (first, last, gaps) in own.items()
            ]
            for task, own in model.read(windows).answers(spans).items():
                for about, outcomes in own.items():
                    first = min(spans[at][1] for at in about)
                    if first.first in windows[first.window].owned:
                        answer = (task, tuple(entities[at] for at in about), outcomes)
                        answers[numbers[first.window]].append(answer)
        for number, document in enumerate(some):
            yield with_answers(document, answers[number], tasks)


def _placed(
    document: Document, spec: ModelSpec
) -> Iterator[tuple[Window, dict[Entity, tuple[int, int, tuple[Span, ...]]]]]:
    """Each window with the first token, last token and gaps of the entities that start in it, as
    far as they lie there. An entity that holds no token is left out."""
    entities, first = document.entities, 0
    for window in spec.windows(document):
        placed, at = {}, first
        while at < len(entities) and entities[at].start < window.offsets[-1][1]:
            entity, _, span, _, gaps = place(entities[at], window.offsets)
            if span:
                placed[entity] = span.start, span.end - 1, gaps
            at += 1
            # The next window answers for those that start after this one's own tokens.
            if entity.start < window.offsets[window.owned[-1]][1]:
                first = at
        if placed:
            yield window, placed

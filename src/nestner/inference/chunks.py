"""Running a model over a stream of documents, in chunks of windows, in bounded memory."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sized
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from itertools import accumulate, chain, repeat
from operator import itemgetter

from nestner.decoding.graphs import ScoredSpan
from nestner.document import Document, Entity, Span
from nestner.inference.finder import Finder
from nestner.inference.given_entities import Answer
from nestner.text.windows import Window

# Windows are sorted by length within a chunk. A stream starts small, for a quick first result.
_FIRST_CHUNK_TOKENS = 256
_CHUNK_TOKENS = 32_768
_CHUNK_CHARACTERS = 1_000_000
# A word is embedded once in a batch. Larger ones would outgrow the CPU's caches.
_BATCH_TOKENS = 2_048
_BATCH_WINDOWS = 128
# Past this many tokens of padding, another batch is cheaper.
MOST_PADDING = 128


@dataclass(slots=True)
class _Result:
    document: Document
    entities: list[Entity] = field(default_factory=list)
    answers: list[Answer] = field(default_factory=list)


_Job = tuple[_Result, Window]
_Tagged = tuple[list[tuple[_Result, Entity]], list[tuple[_Result, Answer]]]
_Mapper = Callable[[Callable[[list[_Job]], _Tagged], Iterable[list[_Job]]], Iterable[_Tagged]]


@dataclass(slots=True)
class Chunk:
    """Windows to tag, and the documents that are complete once these are."""

    jobs: list[_Job] = field(default_factory=list)
    completed: list[_Result] = field(default_factory=list)
    tokens: int = 0
    characters: int = 0

    def take_completed(self) -> Iterator[tuple[Document, list[Answer]]]:
        """Each document with the model's entities, and what its tasks said about them."""
        for result in self.completed:
            document, result.entities = result.document.with_entities(result.entities), []
            yield document, result.answers


def tagged_chunks(
    documents: Iterable[Document], model: Finder | None, threshold: float, threads: int
) -> Iterator[Chunk]:
    """Lazily and in order, with the entities that score `threshold` or more."""
    first = _CHUNK_TOKENS if isinstance(documents, Sized) else _FIRST_CHUNK_TOKENS
    budgets = accumulate(repeat(8), lambda last, by: min(last * by, _CHUNK_TOKENS), initial=first)
    chunks = cut_into_chunks(documents, model, budgets)
    if model and threads > 1:
        yield from _tagged_in_threads(chunks, model, threshold, threads)
        return
    for chunk in chunks:
        tag_chunks([chunk], model, threshold, _BATCH_TOKENS, map)
        yield chunk


def tag_chunks(
    chunks: list[Chunk], model: Finder | None, threshold: float, batch_tokens: int, mapper: _Mapper
) -> None:
    """Chunks of different streams can share batches. If a batch fails, no chunk has changed."""
    if model:
        batches = _batches([job for chunk in chunks for job in chunk.jobs], model, batch_tokens)
        _keep(list(mapper(partial(_tag_batch, model, threshold), batches)))


def _tagged_in_threads(
    chunks: Iterator[Chunk], model: Finder, threshold: float, threads: int
) -> Iterator[Chunk]:
    """This thread cuts the next chunk while the others tag the last."""
    tag = partial(_tag_batch, model, threshold)
    workers = ThreadPoolExecutor(threads, thread_name_prefix="nestner")
    running: deque[tuple[Chunk, list[Future[_Tagged]]]] = deque()

    def finish_oldest() -> Chunk:
        chunk, batches = running.popleft()
        _keep([batch.result() for batch in batches])
        return chunk

    try:
        for chunk in chunks:
            batches = _batches(chunk.jobs, model, _BATCH_TOKENS)
            running.append((chunk, [workers.submit(tag, jobs) for jobs in batches]))
            if len(running) > 1:
                yield finish_oldest()
        while running:
            yield finish_oldest()
    finally:
        workers.shutdown(cancel_futures=True)


def cut_into_chunks(
    documents: Iterable[Document], model: Finder | None, budgets: Iterator[int]
) -> Iterator[Chunk]:
    """Each of about its budget of tokens. The cuts fall between windows, and change none."""
    chunk, budget = Chunk(), next(budgets)
    for document in documents:
        result = _Result(document)
        for window in model.spec.windows(document) if model else ():
            if chunk.tokens >= budget:
                yield chunk
                chunk, budget = Chunk(), next(budgets)
            chunk.jobs.append((result, window))
            chunk.tokens += len(window.words)
        chunk.completed.append(result)
        # Texts without a token take memory too.
        chunk.tokens += 1
        chunk.characters += len(document.text)
        if chunk.tokens >= budget or chunk.characters >= _CHUNK_CHARACTERS:
            yield chunk
            chunk, budget = Chunk(), next(budgets)
    yield chunk


def _batches(jobs: list[_Job], model: Finder, most_tokens: int) -> Iterator[list[_Job]]:
    batch: list[_Job] = []
    tokens = 0
    for length, job in sorted(((model.length(job[1]), job) for job in jobs), key=itemgetter(0)):
        is_full = (len(batch) + 1) * length > most_tokens or len(batch) == _BATCH_WINDOWS
        if batch and (is_full or len(batch) * length - tokens > MOST_PADDING):
            yield batch
            batch, tokens = [], 0
        batch.append(job)
        tokens += length
    if batch:
        yield batch


def _tag_batch(model: Finder, threshold: float, jobs: list[_Job]) -> _Tagged:
    """A window answers for the spans that start in its own tokens. Of several, the first counts."""
    batch = model.read([window for _, window in jobs])
    spans, entities, found, answers = batch.spans(threshold), [], [], []
    for label, span in spans:
        result, window = jobs[span.window]
        start, end = window.offsets[span.first][0], window.offsets[span.last][1]
        text, pieces = result.document.text[start:end], _pieces(span, window) if span.gaps else ()
        entities.append(Entity(start, end, label, span.score, text=text, fragments=pieces))
        if span.first in window.owned:
            found.append((result, entities[-1]))
    for task, own in batch.answers(spans).items():
        for about, outcomes in own.items():
            first = min(spans[at][1] for at in about)
            result, window = jobs[first.window]
            if first.first in window.owned:
                answers.append((result, (task, tuple(entities[at] for at in about), outcomes)))
    return found, answers


def _pieces(span: ScoredSpan, window: Window) -> tuple[Span, ...]:
    edges, offsets = [span.first, *chain(*span.gaps), span.last + 1], window.offsets
    runs = zip(edges[::2], edges[1::2], strict=True)
    return tuple((offsets[start][0], offsets[end - 1][1]) for start, end in runs)


def _keep(batches: list[_Tagged]) -> None:
    # In a document's own order, which spares it from sorting all its entities at once.
    found = [pair for entities, _ in batches for pair in entities]
    found.sort(key=lambda pair: (pair[1].start, -pair[1].end, pair[1].label))
    for result, entity in found:
        result.entities.append(entity)
    for _, answers in batches:
        for result, answer in answers:
            result.answers.append(answer)

"""From a stream of documents to the same documents with entities, in bounded memory."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sized
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from itertools import accumulate, chain, repeat
from operator import itemgetter

from nestner.config.spec import ModelSpec
from nestner.decoding.graphs import ScoredSpan
from nestner.document import Document, Entity, Span
from nestner.inference.attributes import chosen
from nestner.inference.finder import Finder
from nestner.inference.overlap_filter import without_weaker_rivals
from nestner.inference.repeats import LEAST_VOTE, pool
from nestner.steps.abbreviations.definitions import with_abbreviations
from nestner.text.windows import Window

# Windows are sorted by length within a chunk. A stream starts small, for a quick first result.
_FIRST_CHUNK_TOKENS = 256
_CHUNK_TOKENS = 32_768
_CHUNK_CHARACTERS = 1_000_000
_BATCH_TOKENS = 4_096
_BATCH_WINDOWS = 32
# Past this many tokens of padding, another batch is cheaper.
MOST_PADDING = 64


@dataclass(slots=True)
class _Result:
    document: Document
    entities: list[Entity] = field(default_factory=list)


_Job = tuple[_Result, Window]
_Found = list[tuple[_Result, Entity]]
_Mapper = Callable[[Callable[[list[_Job]], _Found], Iterable[list[_Job]]], Iterable[_Found]]


@dataclass(slots=True)
class Chunk:
    """Windows to tag, and the documents that are complete once these are."""

    jobs: list[_Job] = field(default_factory=list)
    completed: list[_Result] = field(default_factory=list)
    tokens: int = 0
    characters: int = 0

    def documents(self, spec: ModelSpec, threshold: float) -> Iterator[Document]:
        """The complete documents, once this chunk and all before it are tagged."""
        for result in self.completed:
            found, result.entities = result.entities, []
            if spec.settings.head.abbreviations:
                found = with_abbreviations(result.document.text, found)
            if spec.disjoint_labels:
                found = without_weaker_rivals(found, spec.disjoint_labels)
            if spec.repeat_weight:
                pool(found, spec.repeat_weight)
                found = [entity for entity in found if (entity.score or 0) >= threshold]
            yield result.document.with_entities(found)


def annotate(
    documents: Iterable[Document], model: Finder, threshold: float, threads: int
) -> Iterator[Document]:
    """Each document with the entities that score `threshold` or more, lazily and in order."""
    first = _CHUNK_TOKENS if isinstance(documents, Sized) else _FIRST_CHUNK_TOKENS
    budgets = accumulate(repeat(8), lambda last, by: min(last * by, _CHUNK_TOKENS), initial=first)
    chunks = cut_into_chunks(documents, model.spec, budgets)
    if threads == 1:
        for chunk in chunks:
            tag_chunks([chunk], model, threshold, _BATCH_TOKENS, map)
            yield from chunk.documents(model.spec, threshold)
    else:
        yield from _annotate_in_threads(chunks, model, threshold, threads)


def tag_chunks(
    chunks: list[Chunk], model: Finder, threshold: float, batch_tokens: int, mapper: _Mapper
) -> None:
    """Chunks of different streams can share batches. If a batch fails, no chunk has changed."""
    batches = _batches([job for chunk in chunks for job in chunk.jobs], model, batch_tokens)
    _keep(mapper(partial(_tag_batch, model, threshold), batches))


def _annotate_in_threads(
    chunks: Iterator[Chunk], model: Finder, threshold: float, threads: int
) -> Iterator[Document]:
    """This thread cuts the next chunk while the others tag the last."""
    tag = partial(_tag_batch, model, threshold)
    workers = ThreadPoolExecutor(threads, thread_name_prefix="nestner")
    running: deque[tuple[Chunk, list[Future[_Found]]]] = deque()

    def finish_oldest() -> Iterator[Document]:
        chunk, batches = running.popleft()
        _keep(map(Future.result, batches))
        return chunk.documents(model.spec, threshold)

    try:
        for chunk in chunks:
            batches = _batches(chunk.jobs, model, _BATCH_TOKENS)
            running.append((chunk, [workers.submit(tag, jobs) for jobs in batches]))
            if len(running) > 1:
                yield from finish_oldest()
        while running:
            yield from finish_oldest()
    finally:
        workers.shutdown(cancel_futures=True)


def cut_into_chunks(
    documents: Iterable[Document], spec: ModelSpec, budgets: Iterator[int]
) -> Iterator[Chunk]:
    """Each of about its budget of tokens. The cuts fall between windows, and change none."""
    chunk, budget = Chunk(), next(budgets)
    for document in documents:
        result = _Result(document)
        for window in spec.windows(document):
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


def _tag_batch(model: Finder, threshold: float, jobs: list[_Job]) -> _Found:
    found, lowest = [], min(threshold, LEAST_VOTE) if model.spec.repeat_weight else threshold
    for label, span in model.find([window for _, window in jobs], lowest):
        result, window = jobs[span.window]
        if span.first in window.owned:
            start, end = window.offsets[span.first][0], window.offsets[span.last][1]
            text = result.document.text[start:end]
            if span.gaps or span.chances:
                pieces, values = _pieces(span, window), chosen(span.chances, model.spec)
                entity = Entity(
                    start, end, label, span.score, text=text, fragments=pieces, **values
                )
            else:
                entity = Entity(start, end, label, span.score, text=text)
            found.append((result, entity))
    return found


def _pieces(span: ScoredSpan, window: Window) -> tuple[Span, ...]:
    if not span.gaps:
        return ()
    edges, offsets = [span.first, *chain(*span.gaps), span.last + 1], window.offsets
    runs = zip(edges[::2], edges[1::2], strict=True)
    return tuple((offsets[start][0], offsets[end - 1][1]) for start, end in runs)


def _keep(batches: Iterable[_Found]) -> None:
    # In a document's own order, which spares it from sorting all its entities at once.
    found = sorted(chain(*batches), key=lambda pair: (pair[1].start, -pair[1].end, pair[1].label))
    for result, entity in found:
        result.entities.append(entity)

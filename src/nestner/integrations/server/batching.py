"""Requests take turns at the model: long ones a piece at a time, and short ones together."""

import asyncio
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import repeat
from math import ceil, inf
from typing import Any, TypeVar

from fastapi import HTTPException

from nestner.document import Document
from nestner.inference.chunks import MOST_PADDING, Chunk, cut_into_chunks, tag_chunks
from nestner.inference.pipeline import Pipeline
from nestner.integrations.server import metrics

# Enough to fill the model's batches, and little enough that nobody is kept waiting long.
PIECE_TOKENS = 2_048
_BATCH_TOKENS = 1_024
# Up to this size, handing a request to a thread would cost more than cutting it does.
_SHORT_CHARACTERS = 5_000

# Answers wait this long while the next batch gets into ONNX Runtime, which frees the interpreter.
_HEAD_START_SECONDS = 0.001

_Answer = TypeVar("_Answer")


@dataclass(frozen=True, slots=True, eq=False)
class _Piece:
    chunk: Chunk
    threshold: float
    tagged: asyncio.Future[None]


class Batcher:
    """A request has one piece in the queue at a time, so cancelling it drops the rest.

    Turns alternate between one full piece and the short pieces that have arrived meanwhile. So a
    short request waits for one full piece at most, and a stream of them starves no long one.
    """

    def __init__(self, pipeline: Pipeline, threads: int, threshold: float, max_queue: int) -> None:
        self._pipeline = pipeline
        self._threads = threads
        self._threshold = threshold
        self._max_queue = max_queue
        self._piece_tokens = max(PIECE_TOKENS, threads * _BATCH_TOKENS)
        self._most_padding = MOST_PADDING if threads == 1 else inf  # threads need a batch each
        self._map: Callable[..., Any] = map if threads == 1 else ThreadPoolExecutor(threads).map
        self._short: list[_Piece] = []
        self._full: list[_Piece] = []
        self._accepted = 0
        self._being_tagged = 1
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="nestner")
        self._lock = threading.Lock()
        self._is_draining = False

    async def tag(
        self, texts: list[str], threshold: float | None, render: Callable[[list[Document]], _Answer]
    ) -> _Answer:
        """What `render` makes of the tagged texts. A long request never holds up the event loop."""
        if self._accepted - self._being_tagged >= self._max_queue:
            raise HTTPException(
                503,
                f"the queue is full, with {self._max_queue} requests waiting. Try again shortly.",
                {"Retry-After": "1"},
            )
        threshold = self._threshold if threshold is None else threshold
        is_short = len(texts) + sum(map(len, texts)) <= _SHORT_CHARACTERS
        run: Callable[..., Any] = _here if is_short else asyncio.to_thread
        pipeline, documents = self._pipeline, list[Document]()
        chunks = cut_into_chunks(map(Document, texts), pipeline.model, repeat(self._piece_tokens))
        self._accepted += 1
        metrics.QUEUE.inc()
        try:
            chunk = await run(next, chunks)
            while chunk is not None:
                tagged = self._submit(chunk, pipeline.lowest_score(threshold))
                try:
                    following = await run(next, chunks, None)  # while the model works
                    await tagged
                finally:
                    tagged.cancel()
                await run(documents.extend, pipeline.finish(chunk, threshold))
                chunk = following
            answer: _Answer = await run(render, documents)
            return answer
        finally:
            self._accepted -= 1
            metrics.QUEUE.dec()

    def _submit(self, chunk: Chunk, threshold: float) -> asyncio.Future[None]:
        piece = _Piece(chunk, threshold, asyncio.get_running_loop().create_future())
        with self._lock:
            (self._short if chunk.tokens < self._piece_tokens else self._full).append(piece)
            if not self._is_draining:
                self._is_draining = True
                self._thread.submit(self._drain)
        return piece.tagged

    def _drain(self) -> None:
        """The thread takes each turn itself, so it never waits for the busy event loop."""
        turn: list[_Piece] = []
        while True:
            for queue in (self._short, self._full):
                with self._lock:
                    self._is_draining = bool(self._short or self._full)
                    if not self._is_draining:
                        return
                    # Whoever has waited for a full piece must not be left for after another.
                    most_padding = inf if turn else self._most_padding
                    turn = _next_turn(queue, self._piece_tokens, most_padding)
                if turn:
                    self._being_tagged = len(turn)
                    errors = self._errors(turn)
                    self._being_tagged = 1
                    loop = turn[0].tagged.get_loop()
                    delay = _HEAD_START_SECONDS if self._short else 0
                    loop.call_soon_threadsafe(loop.call_later, delay, _settle, turn, errors)

    def _errors(self, turn: list[_Piece]) -> Sequence[Exception | None]:
        chunks = [piece.chunk for piece in turn]
        share = max(_BATCH_TOKENS, ceil(sum(chunk.tokens for chunk in chunks) / self._threads))
        try:
            with metrics.TURN_SECONDS.time():
                tag_chunks(chunks, self._pipeline.model, turn[0].threshold, share, self._map)
        except Exception as error:
            # One request's fault must not fail its neighbours.
            return [error] if len(turn) == 1 else [self._errors([piece])[0] for piece in turn]
        metrics.TEXTS.inc(sum(len(chunk.completed) for chunk in chunks))
        return [None] * len(turn)


async def _here(function: Callable[..., Any], *arguments: Any) -> Any:
    return function(*arguments)


def _next_turn(queue: list[_Piece], room: int, most_padding: float) -> list[_Piece]:
    """Takes the oldest piece that is still wanted, and those nearest in length that fit with it.

    The others gather company meanwhile, which makes for fewer and fuller batches.
    """
    queue[:] = [piece for piece in queue if not piece.tagged.cancelled()]
    turn = queue[:1]
    lengths = [piece.chunk.tokens for piece in turn]
    for piece in sorted(queue[1:], key=lambda piece: abs(piece.chunk.tokens - lengths[0])):
        joined = [*lengths, piece.chunk.tokens]
        fits = sum(joined) <= room and max(joined) * len(joined) - sum(joined) <= most_padding
        if fits and piece.threshold == turn[0].threshold:
            turn.append(piece)
            lengths = joined
    queue[:] = [piece for piece in queue if piece not in turn]
    return turn


def _settle(turn: list[_Piece], errors: Sequence[Exception | None]) -> None:
    for piece, error in zip(turn, errors, strict=True):
        if piece.tagged.cancelled():
            continue
        if error is None:
            piece.tagged.set_result(None)
        else:
            piece.tagged.set_exception(error)

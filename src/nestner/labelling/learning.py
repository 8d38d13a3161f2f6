"""Training, and choosing by the new model, in a process apart, so that the page stays quick."""

import logging
import os
import signal
from collections.abc import Iterable, Sequence
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from multiprocessing import get_context
from multiprocessing.connection import Connection, wait
from pathlib import Path
from threading import Thread
from typing import NamedTuple

from nestner.architectures.presets import resolve
from nestner.document import Document
from nestner.evaluation.api import evaluate
from nestner.evaluation.score import Score
from nestner.inference.picking import most_useful, wording_key
from nestner.inference.tagger import Tagger
from nestner.log import log
from nestner.storage.destination import Destination
from nestner.training.requests import Request, train_model

# Suggestions that come soon are worth more than slightly better ones.
QUICK_EPOCHS = 10


@dataclass(frozen=True)
class Round:
    """Train the `model` anew unless `train` is empty, score it on `test`, and order the `pool`."""

    model: Path
    start_from: Path | None
    train: Sequence[Document]
    test: Sequence[Document]
    pool: Iterable[Document]
    labels: Sequence[str]
    threads: int
    epochs: int | None = QUICK_EPOCHS


class Result(NamedTuple):
    """`order` has the pool's keys, best first. `f1s` has the test's score for each label."""

    order: list[int]
    score: Score | None
    f1s: dict[str, float | None]


def run_round(given: Round) -> Result:
    if given.train:
        attributes = {name for each in given.train for e in each.entities for name in e.attributes}
        flags = {"training.epochs": given.epochs, "head.attributes": sorted(attributes) or None}
        destination = Destination(given.model, resume=False, overwrite=True)
        settings = partial(resolve, None, None, None, flags)
        request = Request(given.train, None, settings, destination, given.threads)
        train_model(request, start_from=given.start_from)
    tagger = Tagger(given.model, "", given.threads)
    known = [label for label in given.labels if label in tagger.labels]
    best = most_useful(tagger, given.pool, given.train, words=0, labels=known) if known else ()
    order = [wording_key(each.text) for each in best]
    if not (given.train and any(each.entities for each in given.test)):
        return Result(order, None, {})
    report = evaluate(given.test, tagger.pipe(given.test), intervals=True)
    return Result(order, report.overall, {name: each.f1 for name, each in report.labels.items()})


class Learner:
    """It runs one round at a time."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1)
        self._process: ProcessPoolExecutor | None = None
        self._lifeline, self._our_end = get_context("spawn").Pipe(duplex=False)

    def start(self, given: Round) -> Future[tuple[Result, Tagger]]:
        return self._thread.submit(self._run, given)

    def _run(self, given: Round) -> tuple[Result, Tagger]:
        process = self._process or ProcessPoolExecutor(
            1, get_context("spawn"), _live_while_open, (self._lifeline,)
        )
        # After a failure, such as a lack of memory, the next round gets a new process.
        self._process = None
        result = process.submit(run_round, replace(given, pool=list(given.pool))).result()
        self._process = process
        return result, Tagger(given.model, "", 1)

    def close(self) -> None:
        self._our_end.close()
        self._thread.shutdown()
        if self._process:
            self._process.shutdown()


def _live_while_open(lifeline: Connection) -> None:
    """The pipe closes when the page's process ends, even by a kill."""

    def watch() -> None:
        wait([lifeline])
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    log.setLevel(logging.ERROR)
    Thread(target=watch, daemon=True).start()

"""The training loop: epochs, dev scores, early stopping, the time limit and checkpoints."""

import math
import threading
import time
from collections.abc import Callable
from random import Random

from nestner.errors import NestnerError
from nestner.export.calibration import best_threshold
from nestner.inference.model import Model
from nestner.log import log
from nestner.storage.checkpoint import Checkpoints, Epoch, Progress
from nestner.training.data.corpus import Corpus
from nestner.training.data.epochs import epoch_batches
from nestner.training.distributed import Processes
from nestner.training.interrupts import deferred_interrupt
from nestner.training.progress import ShowProgress, clock, progress_bar
from nestner.training.schedule import annealed, rate_factor
from nestner.training.step import Blueprint, Learner

_SAVES_APART = 20

# Is shown the model before the first epoch and after each, with the number of epochs so far.
Watch = Callable[[int, Model], None]


class DivergedError(NestnerError):
    """The loss is no longer a number."""


class Loop:
    """What a step does depends only on the seed and its place in the run, so a run resumes
    exactly.

    A refit has learned its dev data. So it takes the dev scores of its `first_run` for its own,
    and with them every decision that they led to.
    """

    def __init__(
        self,
        corpus: Corpus,
        blueprint: Blueprint,
        processes: Processes,
        store: Checkpoints,
        stage: int,
        first_run: Progress | None = None,
    ) -> None:
        self._first_run = first_run
        self._corpus, self._processes, self._store, self._stage = corpus, processes, store, stage
        self._config = config = blueprint.spec.settings.training
        assert config.epochs and config.patience  # noqa: PT018
        self._epochs, self._patience = config.epochs, config.patience
        self._limit = 60 * config.max_minutes if config.max_minutes else math.inf
        self._is_blended = bool(blueprint.spec.tasks)
        self._length = blueprint.featurize.length
        self.learner = Learner(blueprint, processes)
        self.progress = Progress(trusts_dev=config.trust_dev is not False)
        if resumed := processes.leader_does(
            lambda: store.load(stage) if store.has(stage) else None
        ):
            self.progress = resumed[0]
            self.learner.restore(resumed[1])
            log.info("Resuming after %d whole epochs.", len(self.progress.history))
        self._next_save = self.progress.seconds + config.checkpoint_seconds
        self._started = time.monotonic() - self.progress.seconds

    def run(self, watch: Watch | None) -> None:
        """Train until done, and leave the best epoch's weights in the network."""
        with deferred_interrupt() as interrupted, progress_bar(self._processes.is_leader) as show:
            while True:
                if watch:
                    watch(len(self.progress.history), self.learner.model())
                if ending := self._reason_to_stop():
                    break
                self._train_epoch(interrupted, show)
                self._score_epoch()
        # Kept until the model is written, so that a failed export loses no training.
        self._checkpoint()
        log.info("%s Keeping epoch %d.", ending, self.progress.best_epoch)
        self.learner.return_to_best()

    def _reason_to_stop(self) -> str | None:
        history = self.progress.history
        if not history or self.progress.batch:
            return None
        if len(history) >= (self._first_run.best_epoch if self._first_run else self._epochs):
            return "Finished."
        if self.progress.seconds >= self._limit:
            return "The time limit is reached."
        if len(history) - self.progress.best_epoch >= self._patience:
            return f"Stopping early: no gain on dev in {self._patience} epochs."
        least = self._config.least_learning_rate / self._config.learning_rate
        if self._annealed() < min(least, 1):
            return "The learning rate has annealed away."
        return None

    def _annealed(self) -> float:
        if self._config.schedule != "plateau":
            return 1.0
        scores = [epoch.f1 for epoch in self.progress.history]
        return annealed(scores, self._config.plateau_patience)

    def _train_epoch(self, interrupted: threading.Event, show: ShowProgress) -> None:
        progress, config = self.progress, self._config
        epoch = len(progress.history)
        random = Random(f"{config.seed}/{epoch}")
        batches = epoch_batches(self._corpus.examples, config, random, self._length)
        seeds = [random.getrandbits(31) for _ in batches]
        plateau = self._annealed()
        for number in range(progress.batch, len(batches)):
            done = (epoch + (number + 0.5) / len(batches)) / self._epochs
            is_linear = config.schedule == "linear"
            factor = rate_factor(done, progress.seconds / self._limit) if is_linear else plateau
            loss = self.learner.step(batches[number], factor, seeds[number])
            own_clock = time.monotonic() - self._started if self._processes.is_leader else 0.0
            loss, progress.seconds, stop = self._processes.totals(
                loss, own_clock, interrupted.is_set()
            )
            if not math.isfinite(loss):
                raise DivergedError("training diverged. Lower training.learning_rate.")
            progress.loss += loss
            progress.batch = number + 1
            if stop or progress.seconds >= self._next_save:
                self._checkpoint()
            if stop:
                log.warning("Interrupted. Run the same command with --resume to go on.")
                raise KeyboardInterrupt
            left = self._seconds_left(done)
            share = progress.seconds / (progress.seconds + left)
            show(f"Epoch {epoch + 1}/{self._epochs}", share, left)
            progress.share_done = done if progress.seconds >= self._limit else 1.0
            if progress.seconds >= self._limit:
                break
        progress.loss /= sum(len(row.words) for batch in batches[: progress.batch] for row in batch)

    def _score_epoch(self) -> None:
        progress, corpus = self.progress, self._corpus
        if self._first_run:
            then = self._first_run.history[len(progress.history)]
            threshold, f1 = then.threshold, then.f1
        else:
            threshold, f1 = self._processes.leader_does(
                lambda: best_threshold(corpus.dev, self.learner.model())[:2]
            )
        progress.history.append(Epoch(progress.loss, f1, threshold))
        epoch = len(progress.history)
        is_best = progress.best_epoch == epoch
        if is_best:
            self.learner.remember_as_best()
        metric = f"{self._config.select_by} F1".removeprefix("overall ")
        if self._is_blended:
            metric += " (blended)"
        if self._first_run:
            metric += " of the first run"
        log.info(
            "Epoch %2d/%d  loss %.4f  dev %s %5.1f%s at threshold %.2f  %s spent, %s left",
            *(epoch, self._epochs, progress.loss, metric),
            *(
                100 * f1,
                "*" if is_best and progress.trusts_dev else " ",
                threshold,
                clock(progress.seconds),
            ),
            clock(self._seconds_left(epoch / self._epochs)),
        )
        progress.batch, progress.loss = 0, 0.0

    def _seconds_left(self, done: float) -> float:
        spent = self.progress.seconds
        return max(0.0, min(spent / done, self._limit) - spent)

    def _checkpoint(self) -> None:
        """Saving a large transformer is slow, so it is then done more seldom."""

        def save() -> float:
            started = time.monotonic()
            self._store.save(self._stage, self.progress, self.learner.state())
            return time.monotonic() - started

        took, interval = self._processes.leader_does(save), self._config.checkpoint_seconds
        self._next_save = self.progress.seconds + (interval and max(interval, _SAVES_APART * took))

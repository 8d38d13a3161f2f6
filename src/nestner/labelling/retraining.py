"""When a project's model is trained, and what the page says about it."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future
from dataclasses import replace
from pathlib import Path

from nestner.document import Document
from nestner.errors import NestnerError
from nestner.extras import require
from nestner.inference.tagger import Tagger
from nestner.labelling.learning import Learner, Result, Round
from nestner.labelling.project import Project
from nestner.training.transfer.source_model import open_source
from nestner.views.tables import percent

_LEAST_PASSAGES, _LEAST_ENTITIES = 10, 5
_LEAST_CHANGES = 10
_CHANGED_SHARE = 0.1


class Retraining:
    """`tagger` is the newest model, and `result` what it gave. An `every` of 0 means never."""

    def __init__(
        self,
        project: Project,
        labels: Sequence[str],
        first_model: Path | None,
        every: int | None,
        threads: int,
    ) -> None:
        self._project, self._every = project, every
        self._plain = Round(project.latest_model, first_model, (), (), (), labels, threads)
        self._obstacle = _obstacle(first_model)
        self._unrated = project.latest_model if project.latest_model.exists() else first_model
        self.tagger = Tagger(self._unrated, "", 1) if self._unrated else None
        self.result = Result([], None, {})
        self.changes = len(project.train.documents)
        self._learner = Learner()
        self._running: tuple[Round, Future[tuple[Result, Tagger]]] | None = None
        self._last: Round | None = None
        self._wants_saving, self._failure, self._saved = False, "", ""

    @property
    def is_busy(self) -> bool:
        return self._running is not None

    def save(self) -> None:
        if cause := self._obstacle or self._lack():
            raise NestnerError(cause)
        self._wants_saving = True

    def go_on(self, pool: Callable[[], Iterable[Document]]) -> None:
        """Take up a round that has finished, and start the next if it is due."""
        if self._running and self._running[1].done():
            self._take_up(*self._running)
            self._running = None
        if self._running:
            return
        train, test = (list(each.documents) for each in (self._project.train, self._project.test))
        if self._wants_saving:
            given = replace(self._plain, model=self._project.saved_model, train=train, epochs=None)
        elif self._is_due():
            given = replace(self._plain, train=train)
        elif self._unrated:
            given = replace(self._plain, model=self._unrated)
        else:
            return
        given = replace(given, test=test, pool=pool())
        self._running = given, self._learner.start(given)
        self._wants_saving, self._unrated = False, None
        if given.train:
            self.changes = 0

    def lines(self) -> list[str]:
        return list(filter(None, [self._state(), self._score(), self._failure, self._saved]))

    def close(self) -> None:
        self._learner.close()

    def _is_due(self) -> bool:
        usual = max(_LEAST_CHANGES, _CHANGED_SHARE * len(self._project.train.documents))
        is_off = self._obstacle or self._every == 0
        return not is_off and self.changes >= (self._every or usual) and not self._lack()

    def _lack(self) -> str:
        train = self._project.train.documents
        counts = Counter(entity.label for each in train for entity in each.entities)
        if len(train) >= _LEAST_PASSAGES and counts.total() >= _LEAST_ENTITIES:
            return ""
        return f"Training needs {_LEAST_PASSAGES} passages and {_LEAST_ENTITIES} entities."

    def _take_up(self, given: Round, finished: Future[tuple[Result, Tagger]]) -> None:
        if error := finished.exception():
            self._failure = f"The last training failed: {error}"
            return
        (self.result, self.tagger), self._failure = finished.result(), ""
        if given.train:
            self._last = given
        if given.train and given.model == self._project.saved_model:
            self._saved = f"The model of {len(given.train):,} passages is saved in {given.model}."

    def _state(self) -> str:
        running = self._running[0] if self._running else self._plain
        if self._wants_saving or (running.train and running.model == self._project.saved_model):
            return "Training the model in full, to save it. You can go on labelling."
        if running.train:
            return f"Training on {len(running.train):,} passages…"
        if self._last:
            return f"The model has learned from {len(self._last.train):,} passages."
        return self._obstacle or self._lack()

    def _score(self) -> str:
        if not self._last:
            return ""
        if not (score := self.result.score):
            return "There is no score yet: the test passages had no entity."
        interval = " to ".join(map(percent, score.interval or ()))
        return (
            f"F1 {percent(score.f1)}{f' (95% interval {interval})' if interval else ''}, on "
            f"{score.support:,} entities in {len(self._last.test):,} test passages."
        )


def _obstacle(first_model: Path | None) -> str:
    try:
        require("train", "Retraining")
        open_source(None, first_model)
    except NestnerError as error:
        return (
            error.cause if error.path is None else f"This model cannot be retrained: {error.cause}"
        )
    return ""

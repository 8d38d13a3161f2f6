"""Random search over settings, on Optuna, judged on dev."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import msgspec
import optuna
from filelock import FileLock
from msgspec.structs import replace
from optuna.distributions import BaseDistribution, FloatDistribution, IntDistribution
from optuna.storages.journal import JournalFileBackend, JournalStorage
from optuna.trial import FrozenTrial, TrialState

from nestner.architectures.presets import as_toml
from nestner.config.settings import Config
from nestner.errors import NestnerError
from nestner.experiments.space import Range, Space
from nestner.experiments.workspace import Workspace
from nestner.log import log
from nestner.storage.destination import Destination
from nestner.training.loop import DivergedError

BEST_SETTINGS = "best.toml"


class Trial(NamedTuple):
    """`f1` is None if training diverged."""

    name: str
    settings: dict[str, Any]
    f1: float | None


def search(
    workspace: Workspace, configure: Callable[[dict[str, Any]], Config], space: Space, trials: int
) -> list[Trial]:
    """The trials so far, best first. Only the best one's model is kept.

    `configure` adds a trial's settings to the user's, since what they imply depends on both.
    """
    base = workspace.pin_settings("base", configure({}))
    workspace.pin("space.json", msgspec.json.encode(space).decode(), "another search space")
    journal = workspace.folder / "optuna.journal"
    # Optuna's own lock is a symbolic link, which Windows refuses, and which outlives a kill.
    lock: Any = FileLock(journal.with_suffix(".lock"))
    with _quiet_optuna():
        storage = JournalStorage(JournalFileBackend(str(journal), lock_obj=lock))
        study = optuna.create_study(
            storage=storage, study_name="nestner", direction="maximize", load_if_exists=True
        )
        while len(_ranked(study, space)) < trials:
            trial = _next_trial(study, space, base.training.seed)
            begun = workspace.pinned(_name(trial))
            config = replace(begun, card=base.card) if begun else configure(_settings(trial, space))
            try:
                report = workspace.dev_report(_name(trial), config)
            except DivergedError:
                log.warning("Run %s diverged.", _name(trial))
                study.tell(trial.number, state=TrialState.FAIL)
            else:
                study.tell(trial.number, getattr(report, base.training.select_by).f1)
            _keep_best(workspace, _ranked(study, space))
        ranked = _ranked(study, space)
    if ranked[0].f1 is None:
        raise NestnerError("every trial diverged. Search lower learning rates.")
    _keep_best(workspace, ranked)
    return ranked


def _next_trial(study: optuna.Study, space: Space, seed: int) -> FrozenTrial:
    """An interrupted trial comes first. A seed per trial makes a resumed search the same one."""
    for trial in study.get_trials(states=[TrialState.RUNNING]):
        if trial.params.keys() == space.keys():
            return trial
    number = len(study.trials)
    study.sampler = optuna.samplers.RandomSampler((seed * 1_000_003 + number) % 2**32)
    study.ask({key: _distribution(values) for key, values in space.items()})
    return study.trials[number]


def _distribution(values: Range | list[Any]) -> BaseDistribution:
    # A choice is drawn by its place, because Optuna cannot store lists such as boxes.lengths.
    if isinstance(values, list):
        return IntDistribution(0, len(values) - 1)
    if isinstance(values.low, int) and isinstance(values.high, int):
        return IntDistribution(values.low, values.high, values.log)
    return FloatDistribution(values.low, values.high, values.log)


def _settings(trial: FrozenTrial, space: Space) -> dict[str, Any]:
    drawn = trial.params
    return {
        key: values[drawn[key]] if isinstance(values, list) else drawn[key]
        for key, values in space.items()
    }


def _name(trial: FrozenTrial) -> str:
    return f"trial-{trial.number + 1}"


def _ranked(study: optuna.Study, space: Space) -> list[Trial]:
    finished = study.get_trials(states=[TrialState.COMPLETE, TrialState.FAIL])
    trials = [Trial(_name(trial), _settings(trial, space), trial.value) for trial in finished]
    return sorted(trials, key=lambda trial: 1 if trial.f1 is None else -trial.f1)


def _keep_best(workspace: Workspace, ranked: list[Trial]) -> None:
    if ranked[0].f1 is not None and (best := workspace.pinned(ranked[0].name)):
        workspace.write(BEST_SETTINGS, as_toml(best))
    for trial in ranked[1:]:
        Destination(workspace.folder / trial.name, False, False).remove_checkpoint()
        shutil.rmtree(workspace.folder / trial.name, ignore_errors=True)


@contextmanager
def _quiet_optuna() -> Iterator[None]:
    previous = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        yield
    finally:
        optuna.logging.set_verbosity(previous)

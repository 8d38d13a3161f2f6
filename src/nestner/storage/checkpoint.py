"""The state of an unfinished run, in a folder with a safetensors file for each network."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from nestner.atomic import atomic_file
from nestner.config.keys import with_settings
from nestner.config.settings import PACING, Config
from nestner.config.whole_tuning import as_decided_before
from nestner.errors import NestnerError
from nestner.log import log
from nestner.migrate import has_comparable_data, migrate_checkpoint

FORMAT_VERSION = 2
_START_OVER = "To start over, pass --overwrite instead of --resume."
_FREE_SETTINGS = ("card.", *(f"training.{name}" for name in PACING))


class Epoch(msgspec.Struct, frozen=True):
    """The result of one epoch. `f1` is on dev, at `threshold`."""

    loss: float
    f1: float
    threshold: float


class Progress(msgspec.Struct):
    """How far a run is. `batch` and `loss` belong to the epoch after those in `history`.

    `share_done` is the share of the planned steps that it took, if a time limit stopped it.
    """

    history: list[Epoch] = []
    batch: int = 0
    loss: float = 0.0
    seconds: float = 0.0
    trusts_dev: bool = True
    share_done: float = 1.0

    @property
    def best_epoch(self) -> int:
        """Counted from 1. Of equal epochs the last is best: it has learned the most."""
        if not self.trusts_dev:
            return len(self.history)
        return max((epoch.f1, number) for number, epoch in enumerate(self.history, 1))[1]

    @property
    def best_f1(self) -> float:
        return self.history[self.best_epoch - 1].f1


class RunIdentity(msgspec.Struct, frozen=True):
    data: str
    settings: dict[str, Any]
    tasks: tuple[str, ...] = ()


class _Header(msgspec.Struct):
    identity: RunIdentity
    progress: Progress


@dataclass(frozen=True)
class Checkpoints:
    """Stages are counted from 1. A refit's files come `after` those of the first run."""

    folder: Path
    identity: RunIdentity
    after: int = 0

    def has(self, stage: int) -> bool:
        return self._file(stage).exists()

    def save(self, stage: int, progress: Progress, tensors: dict[str, Tensor]) -> None:
        metadata = {
            "format_version": str(FORMAT_VERSION),
            "run": msgspec.json.encode(_Header(self.identity, progress)).decode(),
        }
        with atomic_file(self._file(stage)) as stream:
            stream.write(save({name: tensor.cpu() for name, tensor in tensors.items()}, metadata))

    def load(self, stage: int) -> tuple[Progress, dict[str, Tensor]]:
        """Refuses a checkpoint of other data or other settings."""
        path, identity = self._file(stage), self.identity
        try:
            with safe_open(path, "pt") as file:
                metadata = file.metadata() or {}
                if (version := int(metadata["format_version"])) > FORMAT_VERSION:
                    raise NestnerError("a newer nestner wrote this. Upgrade nestner.", path)
                header = msgspec.json.decode(metadata["run"], type=_Header)
                names = file.keys()
                tensors = {name: file.get_tensor(name).clone() for name in names}
        except (OSError, KeyError, ValueError, SafetensorError, msgspec.MsgspecError) as error:
            cause = f"the checkpoint is damaged ({error})."
            raise NestnerError(f"{cause} {_START_OVER}", path) from None
        if not has_comparable_data(version, identity.tasks):
            log.warning("An earlier nestner began this run. Make sure that the data is the same.")
        elif header.identity.data != identity.data:
            cause = "this run was started on other data or embeddings."
            raise NestnerError(f"{cause} {_START_OVER}", path)
        # Through JSON, as the stored ones came, so that a tuple equals its list.
        settings = msgspec.json.decode(msgspec.json.encode(identity.settings))
        started_with, _ = migrate_checkpoint(version, header.identity.settings)
        for key, before in started_with.items():
            now = settings.get(key)
            if now != before and not key.startswith(_FREE_SETTINGS):
                cause = f"this run was started with {key} = {before!r}, not {now!r}."
                raise NestnerError(f"{cause} {_START_OVER}", path)
        return header.progress, tensors

    def _file(self, stage: int) -> Path:
        return self.folder / f"stage-{self.after + stage}.safetensors"


def as_started(folder: Path, config: Config) -> Config:
    """A run goes on as it began, even if that was before a setting existed."""
    try:
        with safe_open(folder / "stage-1.safetensors", "pt") as file:
            version, run = int(file.metadata()["format_version"]), file.metadata()["run"]
        stored = msgspec.json.decode(run, type=_Header).identity.settings
        started_with, kept = migrate_checkpoint(version, stored)
        return as_decided_before(with_settings(config, kept, None), started_with)
    except (OSError, TypeError, KeyError, ValueError, SafetensorError, msgspec.MsgspecError):
        # Loading it will name the fault.
        return config

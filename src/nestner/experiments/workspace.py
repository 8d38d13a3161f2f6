"""A folder of many runs on one corpus, which an interrupted experiment takes up again."""

import json
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from nestner import guard
from nestner.architectures.presets import as_toml, resolve
from nestner.atomic import atomic_file
from nestner.config.keys import flatten, read_toml, with_settings
from nestner.config.settings import Config, TrainingConfig
from nestner.document import Document
from nestner.errors import NestnerError
from nestner.evaluation.api import evaluate
from nestner.evaluation.report import Report
from nestner.inference.tagger import load
from nestner.log import log
from nestner.migrate import migrate_experiment
from nestner.storage.destination import Destination
from nestner.storage.folder import CONFIG_FILE
from nestner.training.data.corpus import fingerprint, split_off_dev

FORMAT_VERSION = 1
_MARKER = "experiment.json"


class Workspace:
    """The run `NAME` has its settings in `NAME.toml`, and its model in the folder `NAME`."""

    def __init__(
        self,
        folder: Path,
        kind: str,
        train: Iterable[Document],
        dev: Iterable[Document] | None,
        threads: int | None,
    ) -> None:
        self.folder, self.threads = folder, threads
        self.train = list(train)
        if dev is None:
            # Split once, so that every run is judged on the same documents.
            self.train, dev = split_off_dev(self.train, TrainingConfig().dev_share, seed=0)
        self.dev = list(dev)
        if folder.is_file() or (not (folder / _MARKER).exists() and any(folder.glob("*"))):
            raise NestnerError("this holds something else. Choose a new folder.", folder)
        guard.keeps_state_in(folder)
        data = fingerprint(self.train, self.dev)
        marker = {"format_version": FORMAT_VERSION, "kind": kind, "data": data}
        self.pin(_MARKER, json.dumps(marker) + "\n", "another experiment, or other data")

    def pin(self, name: str, content: str, what: str) -> None:
        """Write a file, or check that it still says the same."""
        path = self.folder / name
        if not path.exists():
            self.write(name, content)
        elif path.read_bytes() != content.encode():
            raise NestnerError(f"this was started with {what}. Choose a new folder.", path)

    def pinned(self, name: str) -> Config | None:
        """The settings that the run was started with."""
        if not (path := self.folder / f"{name}.toml").exists():
            return None
        settings, _ = migrate_experiment(flatten(read_toml(path)))
        return resolve(settings.pop("preset", None), settings=settings)

    def pin_settings(self, name: str, config: Config) -> Config:
        """The settings to train with. Runs whose names differ only in a number are compared or
        averaged, so all keep the ways of the release that began them."""
        series = name.rstrip("0123456789.")
        for path in self.folder.glob("*.toml"):
            if path.stem.rstrip("0123456789.") == series:
                _, kept = migrate_experiment(flatten(read_toml(path)))
                config = with_settings(config, kept, path)
        if (pinned := self.pinned(name)) is None or as_toml(pinned) != as_toml(config):
            self.pin(f"{name}.toml", as_toml(config), "other settings")
        return config

    def write(self, name: str, content: str) -> None:
        with atomic_file(self.folder / name) as stream:
            stream.write(content.encode())

    def model(self, name: str, config: Config, train: list[Document] | None = None) -> Path:
        """The folder of the run's model, which is trained first if it is not finished."""
        config = self.pin_settings(name, config)
        if not (self.folder / name / CONFIG_FILE).exists():
            from nestner.training.run import run_training

            log.info("Run %s.", name)
            fresh = Destination(self.folder / name, resume=False, overwrite=False)
            destination = replace(fresh, resume=fresh.has_checkpoint())
            run_training(train or self.train, self.dev, config, destination, self.threads)
        return self.folder / name

    def dev_report(self, name: str, config: Config, train: list[Document] | None = None) -> Report:
        tagger = load(self.model(name, config, train), threads=self.threads)
        return evaluate(self.dev, tagger.pipe(self.dev))

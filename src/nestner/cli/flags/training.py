"""The flags of the commands that train."""

import sys
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Context, Option

from nestner.architectures.presets import DEFAULT_PRESET, resolve
from nestner.architectures.registry import PRESETS
from nestner.cli.flags.writing import Overwrite
from nestner.config.keys import parse_assignment
from nestner.config.settings import Config
from nestner.document import Document
from nestner.formats.api import ReadOptions, stream
from nestner.storage.destination import Destination
from nestner.training.advice import Command, summary
from nestner.views.escaping import printable
from nestner.views.tables import write_text

if TYPE_CHECKING:
    from nestner.training.requests import Request
    from nestner.training.run import Outcome

Splits = tuple[list[Document], list[Document] | None]
Preset = Annotated[
    str | None,
    Option(help=f"The kind of model: {', '.join(PRESETS)}. By default, {DEFAULT_PRESET}."),
]
Encoder = Annotated[str | None, Option(help="A Hugging Face id or folder: the transformer to use.")]
Output = Annotated[Path, Option("--output", "-o", help="The model folder to write.")]
Refit = Annotated[bool, Option("--refit", help="Then train again, with dev too. Twice the time.")]
Threads = Annotated[int | None, Option(help="By default, the cores, up to 4.")]
TaggingThreads = Annotated[int | None, Option(help="By default, the cores, up to 8.")]


@dataclass
class Data:
    context: Context
    train: Annotated[str, Argument(metavar="TRAIN", help="Annotated text: a file or a folder.")]
    dev: Annotated[
        str | None, Option(help="Chooses the epoch and threshold. By default, a tenth of TRAIN.")
    ] = None

    def print_summary(self, outcome: "Outcome") -> None:
        if outcome.is_leader:
            lines = summary(outcome, self._command())
            write_text("".join(f"{printable(line)}\n" for line in lines), sys.stdout)

    def _command(self) -> Command:
        flags, data = {}, []
        for parameter in self.context.command.params:
            name, flag = parameter.name or "", parameter.opts[0]
            if (given := self.context.params.get(name)) is None or given is False:
                continue
            before = [flag] if flag.startswith("-") else []
            values = given if isinstance(given, list | tuple) else [given]
            words = [flag] if given is True else [w for v in values for w in (*before, str(v))]
            if words:
                flags[flag] = words
            if name in ("train", "dev") or name.startswith("read_"):
                data += words
        return Command(self.context.info_name or "", flags, data)

    def streams(self, reading: ReadOptions) -> tuple[Iterable[Document], Iterable[Document] | None]:
        return stream(self.train, reading), None if self.dev is None else stream(self.dev, reading)

    def read(self, reading: ReadOptions) -> Splits:
        train = list(stream(self.train, reading))
        return train, None if self.dev is None else list(stream(self.dev, reading))


@dataclass
class Settings:
    config: Annotated[Path | None, Option(help="A TOML file of settings.")] = None
    assignments: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="One setting; repeatable.")
    ] = None
    epochs: Annotated[int | None, Option(help="By default, set by the size of TRAIN.")] = None
    max_minutes: Annotated[float | None, Option(help="Finish a run in about this time.")] = None
    threads: Threads = None

    @property
    def assigned(self) -> dict[str, Any]:
        flags = {"training.epochs": self.epochs, "training.max_minutes": self.max_minutes}
        given = {key: value for key, value in flags.items() if value is not None}
        return dict(map(parse_assignment, self.assignments or [])) | given

    def resolve(
        self, preset: str | None, flags: dict[str, Any] | None = None, base: Config | None = None
    ) -> Config:
        return resolve(preset, self.config, self.assigned, flags, base)


@dataclass
class Run:
    output: Output
    seed: Annotated[int | None, Option(help="By default, 0.")] = None
    resume: Annotated[bool, Option("--resume", help="Go on with an interrupted run.")] = False
    overwrite: Overwrite = False

    @property
    def destination(self) -> Destination:
        return Destination(self.output, self.resume, self.overwrite)

    def request(
        self,
        train: Iterable[Document],
        dev: Iterable[Document] | None,
        settings: Settings,
        preset: str | None,
        flags: dict[str, Any],
    ) -> "Request":
        from nestner.training.requests import Request

        resolved = partial(settings.resolve, preset, flags | {"training.seed": self.seed})
        return Request(train, dev, resolved, self.destination, settings.threads)

"""The `nestner` command: finds the subcommand, and turns mistakes into short messages."""

import os
import re
import sys
from importlib import import_module
from itertools import pairwise
from typing import Annotated

import typer

from nestner import guard
from nestner.errors import NestnerError
from nestner.version import __version__
from nestner.views.notes import showing_notes

# Each is a module of this package with a function, or a group of them, of the same name.
COMMANDS = (
    "predict",
    "index",
    "train",
    "evaluate",
    "stats",
    "convert",
    "split",
    "pick",
    "draft",
    "label",
    "audit",
    "show",
    "serve",
    "distill",
    "ensemble",
    "export",
    "pretrain",
    "tune",
    "compare",
    "analyze",
)
_RAY_ADDRESS = re.compile(r"auto|local|\w+://.+|.+:\d+")


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"nestner {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    """Nested named-entity recognition: train, predict and evaluate."""


def _build_app(arguments: list[str]) -> typer.Typer:
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_root)
    # Only the named command is imported, which keeps the start quick.
    for name in arguments[:1] if arguments and arguments[0] in COMMANDS else COMMANDS:
        command = getattr(import_module(f"nestner.cli.{name}"), name)
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    return app


def _with_ray_address(arguments: list[str]) -> list[str]:
    """Typer has no optional values, so a `--ray` that no address follows gets an empty one."""
    return [
        "--ray=" if argument == "--ray" and not _RAY_ADDRESS.fullmatch(following) else argument
        for argument, following in pairwise([*arguments, ""])
    ]


def main(arguments: list[str] | None = None) -> None:
    """Run the command line, and exit with its status."""
    arguments = sys.argv[1:] if arguments is None else arguments
    with showing_notes() as notes, guard.command():
        try:
            try:
                _build_app(arguments)(_with_ray_address(arguments), prog_name="nestner")
            finally:
                sys.stdout.flush()
        except BrokenPipeError:
            _discard_output()
            sys.exit(1)
        except KeyboardInterrupt:
            sys.exit(130)
        except NestnerError as error:
            notes.error("error: %s", error)
            sys.exit(1)
        except OSError as error:
            notes.error("error: %s: %s.", error.filename or "output", error.strerror or error)
            _discard_output()
            sys.exit(1)


def _discard_output() -> None:
    """Stop Python's last flush of a broken standard output from printing a traceback."""
    if sys.stdout is sys.__stdout__:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)

"""What the commands that write share."""

from typing import Annotated

import typer

from nestner import guard
from nestner.formats.registry import WRITERS


def _allow_overwriting(overwrite: bool) -> bool:
    guard.allow(overwrite=overwrite)
    return overwrite


# The flag tells the guard by itself, so a command only needs to have it.
Overwrite = Annotated[
    bool,
    typer.Option("--overwrite", callback=_allow_overwriting, help="Replace an existing output."),
]
OutputFormat = Annotated[
    str | None,
    typer.Option("--to", metavar="FORMAT", help=f"The output's format: {', '.join(WRITERS)}."),
]
Sentences = Annotated[
    bool, typer.Option("--sentences", help="In CSV, add a column with each entity's sentence.")
]


def each_of(values: list[str] | None) -> list[str]:
    """A flag may be repeated, or hold a list with commas."""
    return [each.strip() for value in values or () for each in value.split(",") if each.strip()]

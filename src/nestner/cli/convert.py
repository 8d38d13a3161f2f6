"""`nestner convert`"""

from pathlib import Path
from typing import Annotated

import typer

from nestner import guard
from nestner.cli.flags.groups import with_flag_groups
from nestner.cli.flags.writing import OutputFormat, Overwrite, Sentences, each_of
from nestner.errors import NestnerError
from nestner.formats.api import ReadOptions, stream, write
from nestner.formats.label_sets import covering
from nestner.formats.relabelling import relabelled
from nestner.formats.writing import output_format

_Labels = list[str] | None


@with_flag_groups
def convert(
    source: Annotated[str, typer.Argument(metavar="IN", help="A file, a folder, a zip, or -.")],
    target: Annotated[
        str, typer.Argument(metavar="OUT", help="A file, a folder for brat, or - to print.")
    ],
    to: OutputFormat = None,
    rename: Annotated[
        _Labels,
        typer.Option(metavar="OLD=NEW", help="Rename or collapse labels, as in 'DNA_*=DNA'."),
    ] = None,
    keep: Annotated[
        _Labels, typer.Option(metavar="LABELS", help="Keep only these labels, after renaming.")
    ] = None,
    drop: Annotated[
        _Labels, typer.Option(metavar="LABELS", help="Drop these labels, after renaming.")
    ] = None,
    annotated: Annotated[
        _Labels, typer.Option(metavar="LABELS", help="Record that only these were looked for.")
    ] = None,
    flat: Annotated[
        bool, typer.Option("--flat", help="Record that nobody looked for nested labels.")
    ] = False,
    overwrite: Overwrite = False,
    sentences: Sentences = False,
    *,
    reading: ReadOptions,
) -> None:
    """Convert annotated data to another format, and rename or drop labels."""
    guard.allow(overwrite=overwrite, in_place=True)
    guard.reading(source)
    output_format(target, to)
    if reading.skip_bad and Path(target).is_file() and guard.is_in_place(Path(target)):
        raise NestnerError("in place, --skip-bad would lose the bad records. Choose another name.")
    guard.will_write(target)
    documents = stream(source, reading)
    if rename or keep or drop:
        pairs = [_pair(rule) for rule in each_of(rename)]
        documents = relabelled(documents, rename=pairs, keep=each_of(keep), drop=each_of(drop))
    if annotated or flat:
        documents = covering(documents, each_of(annotated), flat)
    write(documents, target, format=to, overwrite=overwrite, sentences=sentences)


def _pair(rule: str) -> tuple[str, str]:
    old, _, new = (part.strip() for part in rule.rpartition("="))
    if not old or not new or "*" in new:
        raise NestnerError(f"--rename takes OLD=NEW, as in 'DNA_*=DNA', not {rule!r}.")
    return old, new

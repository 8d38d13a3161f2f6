"""The one rule for a command's outputs.

A command replaces an existing file only with `--overwrite`, and never one that it reads or would
have read. Readers declare their paths to `reading`, and `atomic` declares every output to
`writing`, in either order. So no command compares paths itself. A command that works before it
writes calls `will_write` first, so that it is refused at once.
"""

import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from nestner.errors import NestnerError

_AN_INPUT = "the output would replace an input. Choose another name."
_IN_AN_INPUT = (
    "the output would replace an input, because it is in a folder that is read. "
    "Choose another name, outside that folder."
)

# A device and an inode, which hold through links and on standard streams, or else a full path.
_Identity = tuple[int, int] | str


@dataclass
class _Command:
    """Paths are kept, because a deleted file's identity may pass to another file."""

    inputs: set[Path] = field(default_factory=set)
    standard_input: _Identity | None = None
    standard_output: _Identity | None = None
    to_replace: set[Path] = field(default_factory=set)
    own: set[Path] = field(default_factory=set)
    overwrite: bool = False
    in_place: bool = False


# Not a context variable, since a live stream is read by a thread of its own.
_command: _Command | None = None


@contextmanager
def command() -> Iterator[None]:
    """One run of the command line. Outside it, a program may write over any file."""
    global _command
    _command = _Command(standard_output=_redirected(sys.stdout))
    try:
        yield
    finally:
        _command = None


def allow(*, overwrite: bool, in_place: bool = False) -> None:
    """Say what the user asked to replace: existing outputs, or even the input itself."""
    if _command:
        _command.overwrite, _command.in_place = overwrite, in_place


def keeps_state_in(folder: Path) -> None:
    """Declare a folder of checkpoints or runs, whose files are updated without `--overwrite`."""
    if _command:
        _command.own.add(_real(folder))


def reading(*paths: str | Path | None) -> None:
    """Declare inputs: files, folders, or "-". A None, as of a flag left out, is passed over."""
    if not (run := _command):
        return
    if "-" in paths:
        run.standard_input = _redirected(sys.stdin)
    inputs = {_real(path) for path in paths if path and path != "-"}
    run.inputs |= inputs
    if run.standard_output and run.standard_output in {run.standard_input, *map(_identity, inputs)}:
        raise NestnerError(_AN_INPUT, "standard output")
    for output in run.to_replace:
        _check_apart(output, inputs, run)


def is_output(found: Path) -> bool:
    """Whether a file in an input folder is where the shell sends this command's output.

    Any other output that turns up there, as through a link, is refused.
    """
    if not ((run := _command) and (run.standard_output or run.to_replace)):
        return False
    identity = _identity(found)
    for output in run.to_replace:
        if identity == _identity(output) and not is_in_place(output):
            raise NestnerError(_IN_AN_INPUT, output)
    return identity is not None and identity == run.standard_output


def is_in_place(path: Path) -> bool:
    """Whether this output is itself one of the inputs."""
    return bool(_command and _is_among(path, _command.inputs, _command))


def will_write(*paths: str | Path | None) -> None:
    """Refuse now the files or folders that could not be written after the work."""
    outputs = [Path(path) for path in paths if path and path != "-"]
    for number, path in enumerate(outputs):
        if _real(path) in map(_real, outputs[:number]):
            raise NestnerError("two outputs have this name. Choose another.", path)
        _check_name(path)
        check_folder(path)
        if _command and _is_at_stake(path, _command) and not _command.overwrite:
            state = "the folder is not empty" if path.is_dir() else "this file exists"
            raise NestnerError(f"{state}. Choose another name, or pass --overwrite.", path)


def check_folder(path: Path) -> None:
    """Keep an output apart from all inputs, from now on. Whether it may exist is not checked."""
    if _command and _is_at_stake(path, _command):
        _check_apart(path, _command.inputs, _command)
        _command.to_replace.add(path)


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Declare an output while it is written. Afterwards the command may read or write it again."""
    _check_name(path)
    check_folder(path)
    yield
    if _command:
        _command.to_replace.discard(path)
        _command.own.add(_real(path))


def _is_at_stake(path: Path, run: _Command) -> bool:
    """Nothing is lost with an empty folder, a device, a pipe, or the command's own work."""
    real = _real(path)
    has_content = any(path.iterdir()) if path.is_dir() else path.is_file()
    return has_content and run.own.isdisjoint([real, *real.parents])


def _check_apart(output: Path, inputs: set[Path], run: _Command) -> None:
    if _is_among(output, inputs, run):
        if not run.in_place:
            raise NestnerError(_AN_INPUT, output)
        if not run.overwrite:
            raise NestnerError(
                "this is the input. Choose another name, or pass --overwrite.", output
            )
    elif output.is_dir() and _is_among(output, {up for each in inputs for up in each.parents}, run):
        raise NestnerError("an input is in this folder. Choose another.", output)
    elif not {*map(_identity, inputs)}.isdisjoint(map(_identity, _real(output).parents)):
        raise NestnerError(_IN_AN_INPUT, output)


def _is_among(output: Path, paths: set[Path], run: _Command) -> bool:
    identity = _identity(output)
    return identity is not None and identity in {run.standard_input, *map(_identity, paths)}


def _check_name(path: Path) -> None:
    """Half of a brat pair is never an output, whoever reads it."""
    for name in (path, _real(path)):
        suffix = name.suffix.lower()
        if suffix == ".ann" or (suffix == ".txt" and name.with_suffix(".ann").exists()):
            raise NestnerError(
                "this name is that of a brat file. Choose another; --to brat writes a folder.", path
            )


def _real(path: str | Path) -> Path:
    return Path(os.path.realpath(path))


def _identity(path: Path) -> _Identity | None:
    try:
        status = path.stat()
    except OSError:
        return None
    # Some network and cloud drives on Windows give every file the inode 0.
    return (status.st_dev, status.st_ino) if status.st_ino else os.path.normcase(_real(path))


def _redirected(stream: Any) -> _Identity | None:
    """The file behind a standard stream, if it is no terminal or pipe."""
    with suppress(OSError, ValueError, AttributeError):
        status = os.fstat(stream.fileno())
        if stat.S_ISREG(status.st_mode) and status.st_ino:
            return status.st_dev, status.st_ino
    return None

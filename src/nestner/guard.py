"""Keeps a command from replacing what it reads, and from reading what it writes.

Readers declare their paths to `reading`, and `atomic` declares every output to `writing`, in
either order. So no command compares paths itself.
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

# Reports, pages and checkpoints differ from run to run, so they are known by how they begin.
_SAME_BEGINNING = {".csv": 32, ".html": 15, ".htm": 15, ".safetensors": 0}
_AN_INPUT = "the output would replace an input. Choose another name."

_Identity = tuple[int, int]


@dataclass
class _Command:
    """Files are known by their identity, which holds through links and on standard input."""

    inputs: set[_Identity] = field(default_factory=set)
    input_folders: set[_Identity] = field(default_factory=set)
    around_inputs: set[_Identity] = field(default_factory=set)
    read_at: dict[_Identity, Path] = field(default_factory=dict)
    outputs: dict[_Identity, Path | str] = field(default_factory=dict)
    left_out: set[_Identity] = field(default_factory=set)
    written: set[Path] = field(default_factory=set)
    overwrite: bool | None = None  # None where the command has no such flag
    in_place: bool = False


# Not a context variable, since a live stream is read by a thread of its own.
_command: _Command | None = None


@contextmanager
def command() -> Iterator[None]:
    """One run of the command line. Outside it, a program may write over what it has read."""
    global _command
    _command = _Command(outputs=dict.fromkeys(_redirected(sys.stdout), "standard output"))
    try:
        yield
    finally:
        _command = None


def allow(*, overwrite: bool, in_place: bool = False) -> None:
    """Say what the user asked to replace: a file in an input folder, or even the input itself."""
    if _command:
        _command.overwrite, _command.in_place = overwrite, in_place


def reading(path: str | Path) -> None:
    """Declare an input: a file, a folder, or "-"."""
    if _command:
        if path == "-":
            _command.inputs |= _redirected(sys.stdin)
        elif Path(path).is_dir():
            _command.input_folders |= _identities(path)
        elif Path(path).is_file():
            _command.inputs |= _identities(path)
        if path != "-":
            real = Path(os.path.realpath(path))
            around = {each: folder for folder in real.parents for each in _identities(folder)}
            _command.around_inputs.update(around)
            _command.read_at |= around | dict.fromkeys(_identities(real), real)
        for identity, output in _command.outputs.items():
            _check_apart(identity, output, _command)


def is_output(found: Path) -> bool:
    """Whether a file or a folder inside an input folder is being written, and so is no input."""
    if not (_command and _command.outputs):
        return False
    outputs = _identities(found) & _command.outputs.keys()
    _command.left_out |= outputs
    if outputs and is_in_place(found.parent) and list(found.parent.glob("[!.]*")) == [found]:
        raise NestnerError(_AN_INPUT, found)  # there is nothing else to read
    return bool(outputs)


def is_in_place(folder: Path) -> bool:
    return bool(_command and _identities(folder) & _command.input_folders)


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Declare an output for as long as it is being written."""
    _check_name(path)
    run, own = _command or _Command(), _identities(path)
    for identity in own:
        _check_apart(identity, path, run)
        run.outputs[identity] = path
    try:
        yield
        run.written.add(path)
    finally:
        for identity in own:
            run.outputs.pop(identity, None)


def check_folder(path: Path) -> None:
    """Refuse early a folder that `writing` would refuse."""
    for identity in _identities(path):
        _check_apart(identity, path, _command or _Command())


def check_replacement(path: Path, draft: Path) -> None:
    """Unasked, a file in an input folder gives way only to a new version of itself."""
    run = _command
    if not run or run.overwrite or path in run.written or not path.exists():
        return
    around = _identities(*path.resolve().parents)
    if (around & run.input_folders or _identities(path) & run.left_out) and _loses(path, draft):
        remedy = "delete it" if run.overwrite is None else "pass --overwrite"
        raise NestnerError(
            "the output would replace an input: this file is in a folder that is read, and holds "
            f"what the output lacks. Choose another name, or {remedy} if it is earlier output.",
            path,
        )


def _loses(path: Path, draft: Path) -> bool:
    size = _SAME_BEGINNING.get(path.suffix.lower())
    with path.open("rb") as old, draft.open("rb") as new:
        if size is not None:
            return old.read(size) != new.read(size)
        return not set(map(hash, new)).issuperset(map(hash, old))


def _check_apart(output: _Identity, name: Path | str, run: _Command) -> None:
    if output in run.read_at and output not in _identities(run.read_at[output]):
        return  # that input was deleted, and the system has given its identity to another file
    if output in run.inputs or output in run.input_folders:
        if run.in_place and not run.overwrite:
            raise NestnerError("this is the input. Choose another name, or pass --overwrite.", name)
        if not run.in_place or isinstance(name, str):
            raise NestnerError(_AN_INPUT, name)
    elif output in run.around_inputs:
        raise NestnerError("the input is in this folder. Choose another.", name)


def _check_name(path: Path) -> None:
    """Half of a brat pair is never an output, whoever reads it."""
    for name in (path, path.resolve()):
        suffix = name.suffix.lower()
        if suffix == ".ann" or (suffix == ".txt" and name.with_suffix(".ann").exists()):
            raise NestnerError(
                "this name is that of a brat file. Choose another; --to brat writes a folder.", path
            )


def _identities(*paths: str | Path) -> set[_Identity]:
    found = set()
    for path in paths:
        with suppress(OSError):
            status = Path(path).stat()
            found.add((status.st_dev, status.st_ino))
    return found


def _redirected(stream: Any) -> set[_Identity]:
    """The file behind a standard stream, if it is no terminal or pipe."""
    with suppress(OSError, ValueError, AttributeError):
        status = os.fstat(stream.fileno())
        if stat.S_ISREG(status.st_mode):
            return {(status.st_dev, status.st_ino)}
    return set()

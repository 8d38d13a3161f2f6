"""Files and folders that appear whole or not at all. Every output is written through here."""

import glob
import os
import secrets
import shutil
import signal
import sys
import threading
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from nestner import guard
from nestner.errors import NestnerError


@contextmanager
def atomic_file(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Yield a stream whose content replaces `path` only if the block succeeds."""
    given = Path(path)
    with _naming_write_errors(given):
        if given.is_dir():
            raise NestnerError("this is a folder. Give the name of a file.", given)
        if given.exists() and not given.is_file():
            # A device or a pipe cannot be replaced, only written to.
            with given.open("wb") as stream:
                yield stream
            return
        guard.will_write(given)
        target = given.resolve()
        with guard.writing(given), _draft(target, is_folder=False) as draft:
            with draft.open("wb") as stream:
                if target.exists():
                    shutil.copymode(target, draft)
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            guard.will_write(given)  # it may have appeared meanwhile
            draft.replace(target)


@contextmanager
def atomic_folder(
    path: str | os.PathLike[str], *, overwrite: bool = False, keep: Collection[Path] = ()
) -> Iterator[Path]:
    """Yield an empty folder that becomes `path` only if the block succeeds.

    The files in `keep` are carried over from the old folder, unless the block writes their names.
    """
    given = Path(path)
    with _naming_write_errors(given):
        check_folder_is_free(given, overwrite=overwrite)
        target = given.resolve()
        with guard.writing(given), _draft(target, is_folder=True) as draft:
            if target.exists():
                shutil.copymode(target, draft)
            yield draft
            for file in draft.rglob("*"):
                if file.is_file():
                    with file.open("rb+") as stream:
                        os.fsync(stream.fileno())
            for file in keep:
                if not (draft / file.name).exists():
                    shutil.copy2(file, draft, follow_symlinks=False)
            check_folder_is_free(given, overwrite=overwrite)
            _swap_in(draft, target)


def check_folder_is_free(path: Path, *, overwrite: bool) -> None:
    """Refuse a path that is a file, or a folder with content that may not be replaced."""
    if path.exists() and not path.is_dir():
        raise NestnerError("this is a file. Give the name of a folder.", path)
    guard.check_folder(path)
    if not overwrite and path.is_dir() and any(path.iterdir()):
        raise NestnerError("the folder is not empty. Choose another, or pass --overwrite.", path)
    if Path.cwd().is_relative_to(path.resolve()):
        raise NestnerError("the working folder cannot be replaced. Name a new folder.", path)


def _swap_in(draft: Path, target: Path) -> None:
    if not target.exists():
        draft.rename(target)
        return
    previous = _sibling(target, "old")
    try:
        target.rename(previous)
        draft.rename(target)
    finally:
        if target.exists():
            shutil.rmtree(previous, ignore_errors=True)
        else:
            previous.rename(target)


@contextmanager
def _draft(target: Path, *, is_folder: bool) -> Iterator[Path]:
    """A hidden place beside `target`. It holds users' texts, so it must not stay behind."""
    remove_dead_drafts(target.parent, glob.escape(target.name[:48]))
    draft = _sibling(target, "part")
    with _exiting_on_signals(), ExitStack() as stack:
        stack.callback(_remove, draft.with_suffix(".lock"))
        with suppress(OSError, NotImplementedError):  # some file systems have no locks
            stack.enter_context(_lock_of(draft))
        stack.callback(_remove, draft)
        (draft.mkdir if is_folder else draft.touch)()
        yield draft


def remove_dead_drafts(folder: Path, pattern: str) -> None:
    """Delete the drafts that a killed process left, of the names that match `pattern`."""
    for draft in folder.glob(f".{pattern}.{'?' * 8}.part"):
        with suppress(OSError, NotImplementedError):  # a live writer holds the lock
            with _lock_of(draft):
                _remove(draft)
            _remove(draft.with_suffix(".lock"))


def _lock_of(draft: Path) -> AbstractContextManager[object]:
    from filelock import FileLock  # which is slow to import

    return FileLock(draft.with_suffix(".lock"), timeout=0)


def _remove(path: Path) -> None:
    shutil.rmtree(path, ignore_errors=True)
    with suppress(OSError):
        path.unlink()


@contextmanager
def _exiting_on_signals() -> Iterator[None]:
    """By default these signals end Python on the spot, with no cleaning up."""
    numbers = [
        number
        for number in (signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM))
        if threading.current_thread() is threading.main_thread()
        and signal.getsignal(number) is signal.SIG_DFL
    ]
    for number in numbers:
        signal.signal(number, lambda number, frame: sys.exit(128 + number))
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)


def _sibling(target: Path, suffix: str) -> Path:
    target.parent.mkdir(parents=True, exist_ok=True)
    return target.with_name(f".{target.name[:48]}.{secrets.token_hex(4)}.{suffix}")


@contextmanager
def _naming_write_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise NestnerError(f"cannot write: {error.strerror or error}.", path) from error

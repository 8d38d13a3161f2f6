"""A large vocabulary is indexed once, and its index is kept in the user's cache folder."""

import os
from collections.abc import Sequence
from contextlib import suppress
from hashlib import file_digest, sha256
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
from platformdirs import user_cache_path

from nestner import guard
from nestner.atomic import atomic_file
from nestner.errors import NestnerError
from nestner.formats.generic.term_lists import read_terms
from nestner.formats.options import ReadOptions
from nestner.log import log
from nestner.steps.linking.vocabulary import Vocabulary
from nestner.version import __version__

# Each file's path, after the label of all its names if they have one.
Files = Sequence[tuple[str | None, str]]

_FORMAT_VERSION = 2
_FEWEST_NAMES = 5_000
_MOST_INDEXES = 8


def open_vocabulary(files: Files, options: ReadOptions) -> Vocabulary:
    """The index of these files. A cache that cannot be read or written costs only time."""
    guard.reading(*(path for _, path in files))
    cached = _cache_file(files, options)
    if cached and os.access(cached, os.F_OK):
        try:
            # The archive's checksums reveal any damage.
            with cached.open("rb") as file:
                vocabulary = Vocabulary.from_arrays(np.load(file, allow_pickle=False))
        except (OSError, EOFError, ValueError, LookupError, RuntimeError, BadZipFile):
            log.info("note: the cached index %s cannot be read, and is made again.", cached)
        else:
            with suppress(OSError):
                os.utime(cached)
            return vocabulary
    vocabulary = Vocabulary.of(
        term for label, path in files for term in read_terms(path, label, options)
    )
    is_large = len(vocabulary.by_spelling.values) >= _FEWEST_NAMES
    # A file that was changed while it was read must not be stored under its old content.
    if cached and is_large and cached == _cache_file(files, options):
        try:
            _store(vocabulary, cached)
        except (OSError, NestnerError) as error:
            log.warning(
                "warning: the vocabulary's index is not cached (%s). "
                "Set NESTNER_CACHE to a folder that can be written.",
                str(error).rstrip("."),
            )
    return vocabulary


def _cache_file(files: Files, options: ReadOptions) -> Path | None:
    """None for a pipe, which can be read only once, and for a file that the reader will refuse."""
    key = sha256(ascii((_FORMAT_VERSION, __version__, options)).encode())
    for label, name in files:
        path = Path(name)
        if not (os.access(path, os.R_OK) and path.is_file()):
            return None
        with path.open("rb") as file:
            # The name decides the default label and how the file is read.
            key.update(ascii((label, path.name, file_digest(file, "sha256").digest())).encode())
    folder = os.environ.get("NESTNER_CACHE") or user_cache_path("nestner", appauthor=False)
    return Path(folder, "vocabularies", f"{key.hexdigest()[:32]}.npz")


def _store(vocabulary: Vocabulary, path: Path) -> None:
    # Only its owner may read the folder: a vocabulary can be a list of patients.
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    guard.keeps_state_in(path.parent)
    with atomic_file(path) as file:
        np.savez(file, **vocabulary.arrays())  # type: ignore[arg-type]
    log.info("Indexed the vocabulary, and cached the index in %s.", path.parent)
    with suppress(OSError):
        by_use = sorted(path.parent.glob("*.npz"), key=lambda each: each.stat().st_mtime)
        for unused in by_use[:-_MOST_INDEXES]:
            unused.unlink()

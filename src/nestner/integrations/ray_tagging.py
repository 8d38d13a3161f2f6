"""Documents out to Ray's workers and back, each once and in order.

A shard is one block of Ray Data with one row: its number, and its documents as a pickle. Only
Ray's own processes exchange these, and unlike columns they keep any metadata exactly.
"""

import logging
import pickle
import re
import sys
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice, zip_longest
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow
import ray
import ray.data
from rich.console import Console
from rich.progress import Progress

from nestner.document import Document
from nestner.errors import NestnerError
from nestner.inference.tagger import Tagger
from nestner.integrations.ray_cluster import connected
from nestner.storage.folder import CONFIG_FILE, model_files

# A few seconds of work: little to repeat after a worker dies, and much next to Ray's overhead.
_SHARD_CHARACTERS = 250_000
_CHARACTERS_PER_DOCUMENT = 50
_EXCEPTION_LINE = re.compile(r"^[\w.]*(?:Error|Exception): .+", re.MULTILINE)


def tag_on_ray(
    documents: Iterable[Document],
    tagger: Tagger,
    threshold: float | None,
    address: str | None,
    workers: int | None,
) -> Generator[Document, None, None]:
    """Read all of `documents` into Ray's object store, then yield them tagged."""
    shards = _shards(documents)
    first = list(islice(shards, 1))  # an unreadable input fails before Ray starts
    with connected(address), _quiet_ray_data():
        try:
            blocks = [ray.put(_block(*shard)) for shard in enumerate(chain(first, shards))]
            results = _checked(_tagged_blocks(blocks, tagger, threshold, workers), len(blocks))
            with _progress() as progress:
                for shard in progress.track(results, len(blocks), description="Tagging"):
                    yield from shard
        except ray.exceptions.RayError as error:
            # Ray's message is the worker's traceback, where the first exception is the cause.
            found = _EXCEPTION_LINE.search(str(error))
            cause = found[0] if found else str(error).strip().partition("\n")[0]
            raise NestnerError(
                f"tagging on Ray failed ({cause}). Check that every machine has memory to spare "
                "and this version of nestner."
            ) from error


class TaggingWorker:
    """Loads the model once, from the bytes and the steps that the driver sent."""

    def __init__(self, model: Any, threshold: float | None) -> None:
        self._threshold = threshold
        files, steps = ray.get(model)
        with TemporaryDirectory() as folder:
            for name, content in files.items():
                Path(folder, name).write_bytes(content)
            self._tagger = Tagger(Path(folder) if files else None, "model", 1, steps)

    def __call__(self, block: Any) -> Any:
        return pyarrow.concat_tables(
            _block(number, list(self._tagger.pipe(documents, threshold=self._threshold)))
            for number, documents in _rows(block)
        )


def _shards(documents: Iterable[Document]) -> Iterator[list[Document]]:
    shard, size = [], 0
    for document in documents:
        shard.append(document)
        size += len(document.text) + _CHARACTERS_PER_DOCUMENT
        if size >= _SHARD_CHARACTERS:
            yield shard
            shard, size = [], 0
    if shard:
        yield shard


def _block(number: int, documents: list[Document]) -> Any:
    return pyarrow.table({"number": [number], "documents": [pickle.dumps(documents)]})


def _rows(block: Any) -> Iterator[tuple[int, list[Document]]]:
    return ((row["number"], pickle.loads(row["documents"])) for row in block.to_pylist())


def _tagged_blocks(
    blocks: list[Any], tagger: Tagger, threshold: float | None, workers: int | None
) -> Iterator[Any]:
    files = {}
    if tagger._folder and tagger._spec:
        names = [CONFIG_FILE, *model_files(tagger._spec)]
        files = {name: (tagger._folder / name).read_bytes() for name in names}
    most = min(len(blocks), workers or len(blocks))
    cores = int(ray.available_resources().get("CPU", 1))
    dataset = ray.data.from_arrow_refs(blocks)
    dataset.context.execution_options.preserve_order = True
    dataset.context.enable_progress_bars = False
    yield from dataset.map_batches(
        TaggingWorker,
        fn_constructor_args=(ray.put((files, tagger._added)), threshold),
        compute=ray.data.ActorPoolStrategy(
            min_size=1, initial_size=max(1, min(most, cores)), max_size=most
        ),
        batch_size=None,
        batch_format="pyarrow",
        num_cpus=1,
    ).iter_batches(batch_size=None, batch_format="pyarrow")


def _checked(blocks: Iterable[Any], count: int) -> Iterator[list[Document]]:
    """Ray's promise of order and completeness, verified: a setting of the cluster can void it."""
    for expected, row in zip_longest(range(count), chain.from_iterable(map(_rows, blocks))):
        if row is None or row[0] != expected:
            raise NestnerError("Ray lost, repeated or reordered documents. Run the command again.")
        yield row[1]


def _progress() -> Progress:
    return Progress(
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        disable=not sys.stderr.isatty(),
    )


@contextmanager
def _quiet_ray_data() -> Iterator[None]:
    logger = logging.getLogger("ray.data")
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        yield
    finally:
        logger.setLevel(level)

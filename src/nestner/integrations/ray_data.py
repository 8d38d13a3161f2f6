"""Tagging files on Ray Data. `predict_files` is public."""

import os
from collections.abc import Generator, Iterable, Sequence
from contextlib import closing
from typing import Any

from nestner.document import Document
from nestner.errors import NestnerError
from nestner.extras import require
from nestner.formats.api import AnyPath, ReadOptions, stream_all_texts, write
from nestner.inference.selection import Nesting, Selection, Thresholds
from nestner.inference.tagger import Tagger, load
from nestner.log import log
from nestner.storage.locate import DEFAULT_MODEL

__all__ = ["predict_files"]


def predict_files(
    inputs: AnyPath | Iterable[AnyPath],
    output: AnyPath,
    model: AnyPath | None = DEFAULT_MODEL,
    *,
    address: str | None = None,
    workers: int | None = None,
    threshold: Thresholds = None,
    labels: Iterable[str] | None = None,
    nesting: Nesting = "all",
    revision: str | None = None,
    format: str | None = None,
    overwrite: bool = False,
    sentences: bool = False,
    reading: ReadOptions | None = None,
    **steps: Any,
) -> None:
    """Tag every text of `inputs` on Ray, and write the documents to `output` in their order.

    Only this process reads and writes files, so the machines need no shared storage. The output
    appears whole or not at all.

    Args:
        inputs: one or more files or folders, as for `nestner predict`.
        output: as for `nestner.write`, like `format`, `overwrite` and `sentences`.
        model: as for `nestner.load`, like `revision`.
        address: a running cluster, such as "auto". By default the Ray that this process is
            connected to, or else a local one that lasts for this call.
        workers: the most workers, each of which takes one core. By default, as many as fit.
        threshold: as for `Tagger.pipe`, like `labels` and `nesting`.
        reading: how to read the inputs, where that is not detected.
        steps: the arguments of `nestner.load` that add steps, such as `terms`.
    """
    paths = [inputs] if isinstance(inputs, str | os.PathLike) else list(inputs)
    # A damaged model fails here, plainly, and not once in every worker.
    tagger = load(model, revision=revision, threads=1, **steps)
    if tagger.notice:
        log.info("%s", tagger.notice)
    tagged = pipe_on_ray(tagger, paths, reading, address, workers, threshold, labels, nesting)
    with closing(tagged):
        write(tagged, output, format=format, overwrite=overwrite, sentences=sentences)


def pipe_on_ray(
    tagger: Tagger,
    paths: Sequence[AnyPath],
    reading: ReadOptions | None,
    address: str | None,
    workers: int | None,
    threshold: Thresholds,
    labels: Iterable[str] | None,
    nesting: Nesting,
) -> Generator[Document, None, None]:
    """The texts of these files, tagged and in order. Close it to leave the cluster."""
    require("ray", "Tagging on Ray")
    from nestner.integrations.ray_tagging import tag_on_ray

    if not paths:
        raise NestnerError("there is no input. Give at least one file or folder.")
    if workers is not None and workers < 1:
        raise NestnerError(f"the number of workers must be 1 or more, not {workers}.")
    selection = Selection(tagger.labels, tagger.threshold, threshold, labels, nesting)
    documents = stream_all_texts(paths, reading)
    with closing(tag_on_ray(documents, tagger, selection.lowest, address, workers)) as tagged:
        yield from selection.of(tagged)

"""`nestner.train`. Importing this module does not import PyTorch."""

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, cast

from nestner.architectures.presets import resolve
from nestner.document import Document
from nestner.errors import NestnerError
from nestner.export.destination import Destination
from nestner.extras import require
from nestner.formats.api import ReadOptions, read
from nestner.formats.in_memory import Records
from nestner.inference.tagger import Tagger, as_documents, load
from nestner.steps.terms.lookup import TermFiles, Terms, labelled_files
from nestner.training.data.from_terms import from_terms
from nestner.training.progress import notes_on_stderr
from nestner.training.transfer.source_model import open_source


def train(
    documents: Records | Iterable[str],
    dev: Records | None = None,
    *,
    output: str | PathLike[str],
    preset: str | None = None,
    encoder: str | None = None,
    config: str | PathLike[str] | None = None,
    settings: Mapping[str, Any] | None = None,
    attributes: Sequence[str] | None = None,
    epochs: int | None = None,
    max_minutes: float | None = None,
    seed: int | None = None,
    threads: int | None = None,
    add_to: str | PathLike[str] | None = None,
    start_from: str | PathLike[str] | None = None,
    terms: TermFiles | None = None,
    refit: bool = False,
    resume: bool = False,
    overwrite: bool = False,
) -> Tagger:
    """Train a model, write it to the folder `output`, and return it.

    The data is documents, or records in memory as `read` takes them.
    Without `dev`, a part of the documents is held out. Later settings win: the preset, the TOML
    file `config`, `settings` such as `{"encoder.dropout": 0.2}`, then the named arguments.
    `attributes` names those of the entities' attributes that are learned too.
    `add_to` names an `mlc` model, to which the documents' new labels are added.
    `start_from` names a model of any preset, whose weights are trained further.
    With `terms`, as `load` takes them, the documents are raw texts and the list labels them.
    With `refit`, the model is trained again with dev too, for the epochs that dev chose.
    """
    named = {
        "encoder.name": encoder,
        "head.attributes": attributes,
        "training.epochs": epochs,
        "training.max_minutes": max_minutes,
        "training.refit": refit or None,
        "training.seed": seed,
    }
    source = open_source(add_to, start_from)
    resolved = resolve(preset, config, settings, named, source.settings if source else None)
    require("train", "Training")
    from nestner.training.run import run_training

    with notes_on_stderr():
        destination = Destination(Path(output), resume, overwrite)
        gold = None if dev is None else _documents(dev)
        if terms is None:
            data = _documents(documents)
        else:
            listed = Terms.read(labelled_files(terms), ReadOptions())
            data, gold, resolved = from_terms(_texts(documents), gold, listed, resolved)
        run_training(data, gold, resolved, destination, threads, source=source)
    return load(Path(output), threads=threads)


def _texts(data: Any) -> Iterable[Document]:
    if isinstance(data, str | PathLike | Mapping) or hasattr(data, "columns"):
        raise NestnerError('with terms, give a list of texts, or a column such as table["text"].')
    return as_documents(data)


def _documents(data: Any) -> Iterable[Document]:
    """Whatever is not records passes as it is, for the run to check."""
    if hasattr(data, "columns"):
        return read(data)
    if isinstance(data, Iterable) and not isinstance(data, str | Mapping):
        data = list(data)
        if any(isinstance(each, Mapping | tuple | list) for each in data):
            return read(data)
    return cast(Iterable[Document], data)

"""`nestner.train` and `nestner.distill`. Importing this module does not import PyTorch."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, cast

from nestner.architectures.presets import resolve
from nestner.document import Document
from nestner.errors import NestnerError
from nestner.formats.api import ReadOptions, read
from nestner.formats.in_memory import Records
from nestner.inference.tagger import Tagger, as_documents, load
from nestner.steps.terms.lookup import TermFiles, Terms, labelled_files
from nestner.storage.destination import Destination
from nestner.teachers.llm.teacher import LanguageModel
from nestner.training.progress import notes_on_stderr
from nestner.training.requests import Request, distill_model, train_model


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
    relations: bool = False,
    epochs: int | None = None,
    max_minutes: float | None = None,
    seed: int | None = None,
    threads: int | None = None,
    add_to: str | PathLike[str] | None = None,
    start_from: str | PathLike[str] | None = None,
    terms: TermFiles | None = None,
    term_columns: str = "",
    refit: bool = False,
    resume: bool = False,
    overwrite: bool = False,
) -> Tagger:
    """Train a model, write it to the folder `output`, and return it.

    The data is documents, or records in memory as `read` takes them.
    Without `dev`, a part of the documents is held out. Later settings win: the preset, the TOML
    file `config`, `settings` such as `{"encoder.dropout": 0.2}`, then the named arguments.
    `attributes` names those of the entities' attributes that are learned too.
    With `relations`, so are the relations between entities.
    `add_to` names a model to which the documents' new labels are added. No other label changes.
    `start_from` names a model of any preset, which is trained further. It keeps whatever the
    documents lack.
    With `terms` and `term_columns`, as `load` takes them, the list labels raw texts.
    With `refit`, the model is trained again with dev too, for the epochs that dev chose.
    """
    named = {
        "encoder.name": encoder,
        "head.attributes": attributes,
        "tasks.relations": relations or None,
        "training.epochs": epochs,
        "training.max_minutes": max_minutes,
        "training.refit": refit or None,
        "training.seed": seed,
    }
    request = Request(
        _documents(documents) if terms is None else _texts(documents),
        None if dev is None else _documents(dev),
        partial(resolve, preset, config, settings, named),
        Destination(Path(output), resume, overwrite),
        threads,
    )

    def read_terms() -> Terms | None:
        reading = ReadOptions(term_columns=term_columns or ())
        return None if terms is None else Terms.read(labelled_files(terms), reading)

    with notes_on_stderr():
        train_model(request, add_to=add_to, start_from=start_from, terms=read_terms)
    return load(Path(output), threads=threads)


def distill(
    documents: Records,
    dev: Records | None = None,
    *,
    output: str | PathLike[str],
    teachers: Sequence[str | PathLike[str]] | LanguageModel = (),
    raw: Iterable[str | Document] | None = None,
    raw_words: int | None = None,
    encoder: str | None = None,
    start_from: str | PathLike[str] | None = None,
    config: str | PathLike[str] | None = None,
    settings: Mapping[str, Any] | None = None,
    threads: int | None = None,
    resume: bool = False,
    overwrite: bool = False,
) -> Tagger:
    """Train a fast model on what slower ones say of the documents and of `raw` text, and return it.

    `teachers` are models as `load` takes them, or one `LanguageModel`. With none, one is trained
    first on the transformer `encoder`, and kept beside `output`. `raw_words` limits the raw text
    to the part that most resembles the documents. The other arguments are those of `train`.
    """
    request = Request(
        _documents(documents),
        None if dev is None else _documents(dev),
        partial(resolve, None, config, settings, None),
        Destination(Path(output), resume, overwrite),
        threads,
    )
    with notes_on_stderr():
        distill_model(
            request,
            [teachers] if isinstance(teachers, str | PathLike) else teachers,
            None if raw is None else _texts(raw),
            raw_words=raw_words,
            encoder=encoder,
            start_from=start_from,
        )
    return load(Path(output), threads=threads)


def _texts(data: Any) -> Iterable[Document]:
    if isinstance(data, str | PathLike | Mapping) or hasattr(data, "columns"):
        raise NestnerError('give raw text as a list of texts, or a column such as table["text"].')
    return as_documents(data)


def _documents(data: Any) -> Iterable[Document]:
    """Whatever is not records passes as it is, for the run to check."""
    if hasattr(data, "columns"):
        return read(data)
    if not isinstance(data, Iterable) or isinstance(data, str | Mapping):
        return [cast(Document, data)]
    data = list(data)
    if any(isinstance(each, Mapping | tuple | list) for each in data):
        return read(data)
    return cast(Iterable[Document], data)

"""Loading a model, and tagging text with it."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nestner import guard
from nestner.document import Document
from nestner.errors import NestnerError
from nestner.inference.attributes import qualified
from nestner.inference.finder import Finder, NoModel
from nestner.inference.folder import CARD_FILE, CONFIG_FILE
from nestner.inference.model import open_model
from nestner.inference.pipeline import annotate
from nestner.inference.selection import Nesting, Selection, Thresholds
from nestner.inference.term_matches import with_matches
from nestner.log import log

if TYPE_CHECKING:
    from nestner.steps.terms.lookup import TermFiles, Terms

Text = str | Document | Mapping[str, Any]

DEFAULT_MODEL = "genia"
_BUNDLED = Path(__file__).parent.parent / "bundled"
# Any other name may have meant a user's own folder before it was bundled, and then still does.
_FIRST_BUNDLED = ("genia", "germeval", "litbank")
_HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)
_MOST_DEFAULT_THREADS = 8
_SHORT_LIST = 256


class Tagger:
    """A trained model, as `nestner.load` and `nestner.train` return it. Threads may share it."""

    _terms: "Terms | None" = None

    def __init__(
        self, folder: Path | None, name: str, threads: int | None, terms: "Terms | None" = None
    ) -> None:
        self._name, self._terms = name, terms
        self._threads = thread_count(threads)
        self._folder = folder and folder.resolve()
        self._model = open_model(folder) if folder else NoModel()
        self._spec = self._model.spec
        if folder:
            for file in (CONFIG_FILE, CARD_FILE, *self._spec.sha256):
                guard.reading(folder / file)

    def __getstate__(self) -> dict[str, Any]:
        """The spec holds the files' checksums, so a cache keyed on the pickle sees a new model."""
        return {name: value for name, value in vars(self).items() if name != "_model"}

    @cached_property
    def _model(self) -> Finder:
        """An unpickled tagger opens its folder on first use: an error sooner would hang a pool."""
        model = _reopened(self._folder, repr(self._spec)) if self._folder else NoModel()
        if model.spec != self._spec:
            raise NestnerError(
                "the model has changed since it was loaded. Load it again.", self._folder
            )
        return model

    @property
    def name(self) -> str:
        """What the model was loaded as."""
        return self._name

    @property
    def labels(self) -> tuple[str, ...]:
        own = self._spec.labels
        return (*own, *(n for n in self._terms.labels if n not in own)) if self._terms else own

    @property
    def attributes(self) -> Mapping[str, tuple[str | bool, ...]]:
        """The attributes that the model has learned, each with its values."""
        return {each.name: each.values for each in self._spec.attributes}

    @property
    def finds_fragments(self) -> bool:
        """Whether the model has learned discontinuous entities."""
        return self._spec.fragments

    @property
    def threshold(self) -> float:
        """The lowest score that is returned by default, chosen on dev data."""
        return self._spec.threshold

    @property
    def notice(self) -> str:
        """What the model's author wants its users to know, if anything."""
        return self._spec.settings.card.notice

    def __call__(
        self,
        text: Text,
        *,
        threshold: Thresholds = None,
        labels: Iterable[str] | None = None,
        nesting: Nesting = "all",
    ) -> Document:
        """Tag one text of any length. A document keeps all but its annotations."""
        (document,) = self.pipe([text], threshold=threshold, labels=labels, nesting=nesting)
        return document

    def pipe(
        self,
        texts: Iterable[Text],
        *,
        threshold: Thresholds = None,
        labels: Iterable[str] | None = None,
        nesting: Nesting = "all",
    ) -> Iterator[Document]:
        """Tag many texts, documents or records: lazily, in order, and in bounded memory.

        Args:
            threshold: the lowest score to keep, or one by label, as in {"DNA": 0.3, "*": 0.6}.
            labels: the labels to keep. By default, all.
            nesting: "outermost" or "innermost" keeps only those, among the labels that are kept.
        """
        if isinstance(texts, str | Document):
            raise NestnerError("pipe takes many texts. For one, call the tagger: tagger(text).")
        if isinstance(texts, Mapping) or hasattr(texts, "columns"):
            raise NestnerError('pipe takes texts, not a table. Give a column: pipe(table["text"]).')
        selection = Selection(self.labels, self.threshold, threshold, labels, nesting)
        documents = as_documents(texts)
        # A short list, such as a server's batch, is wanted whole.
        is_short = isinstance(texts, list) and len(texts) <= _SHORT_LIST
        given = list(documents) if is_short else documents
        found = annotate(given, self._model, selection.lowest, self._threads)
        return selection.of(self._with_terms(found))

    def _with_terms(self, tagged: Iterator[Document]) -> Iterator[Document]:
        return with_matches(self._terms, tagged, self._model) if self._terms else tagged

    def qualify(self, documents: Iterable[Document]) -> Iterator[Document]:
        """Keep the documents' own entities, and give them the model's attributes for theirs."""
        if isinstance(documents, str | Document):
            raise NestnerError("qualify takes many documents. For one: qualify([document]).")
        return qualified(map(_annotated, documents), self._model)

    def __repr__(self) -> str:
        return f"<Tagger {self.name!r}: {', '.join(self.labels)}>"


@lru_cache(maxsize=2)
def _reopened(folder: Path, spec: str) -> Finder:
    """A pool unpickles the tagger anew for each batch of tasks."""
    return open_model(folder)


def _annotated(document: Document) -> Document:
    if not isinstance(document, Document):
        raise NestnerError(f"qualify takes documents with entities, not {document!r:.40}.")
    return document


def as_documents(texts: Iterable[Text]) -> Iterator[Document]:
    # A pandas Series knows its rows by their labels.
    rows = texts.items() if hasattr(texts, "items") else enumerate(texts)
    return (_document(text, row) for row, text in rows)


def _document(text: Text, row: object) -> Document:
    if isinstance(text, str):
        return Document(text)
    if isinstance(text, Document):
        return replace(text, links=(), annotated=None) if text.links or text.annotated else text
    try:
        if isinstance(text, Mapping):
            return _document(Document.from_dict({**text, "entities": []}), row)
        raise NestnerError(
            f"a text must be a str, not {type(text).__name__} ({text!r:.40}). "
            'Drop missing values, or fill them with "".'
        )
    except NestnerError as error:
        raise NestnerError(f"row {row}: {error.cause}") from None


def load(
    model: str | os.PathLike[str] | None = DEFAULT_MODEL,
    *,
    threads: int | None = None,
    revision: str | None = None,
    terms: "TermFiles | None" = None,
) -> Tagger:
    """Load a bundled model by name, a model folder, or `org/model` from the Hugging Face Hub.

    `threads` defaults to the available cores, up to 8. `revision` is for Hub models.
    `terms` names lists to look up too: a file, several, or one for each label, as in
    {"Drug": "drugs.txt"}. With None for the model, they work alone.
    """
    if terms is None:
        return tagger_of(model, revision, threads, None)
    from nestner.formats.options import ReadOptions
    from nestner.steps.terms.lookup import Terms, labelled_files

    return tagger_of(model, revision, threads, Terms.read(labelled_files(terms), ReadOptions()))


def tagger_of(
    model: str | os.PathLike[str] | None,
    revision: str | None,
    threads: int | None,
    terms: "Terms | None",
) -> Tagger:
    if model is not None:
        return Tagger(locate(model, revision), os.fspath(model), threads, terms)
    if terms is None or revision is not None:
        raise NestnerError("name a model. Only a list of terms works without one.")
    return Tagger(None, "terms", threads, terms)


def locate(model: str | os.PathLike[str], revision: str | None = None) -> Path:
    """The folder of a model, which is downloaded first if it is on the Hub."""
    path = Path(model)
    bundled = sorted(config.parent.name for config in _BUNDLED.glob(f"*/{CONFIG_FILE}"))
    if isinstance(model, str) and model in bundled:
        if not (path / CONFIG_FILE).exists():
            path = _BUNDLED / model
        elif model in _FIRST_BUNDLED:
            raise NestnerError(
                f"{model!r} is both a bundled model and a folder here. "
                f"Write ./{model} for the folder, or rename it to use the bundled model."
            )
        else:
            log.warning("%r is the folder here. Rename it to use the bundled model.", model)
    elif isinstance(model, str) and _HUB_ID.fullmatch(model) and not path.parent.exists():
        # With the parent folder at hand this is a mistyped path, which must not leave the machine.
        from nestner.inference.hub import download

        return download(model, revision)
    if not path.is_dir():
        raise NestnerError(
            f"there is no such model folder. Give a folder that `nestner train` wrote, "
            f"a Hub id such as org/model, or a bundled model: {', '.join(bundled)}.",
            model,
        )
    if revision is not None:
        raise NestnerError("a revision applies only to a model on the Hugging Face Hub.", model)
    return path


def thread_count(asked: int | None, most: int = _MOST_DEFAULT_THREADS) -> int:
    """`asked`, checked; or else the cores that this process may use, up to `most`."""
    if asked is None:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        return min(cores or 1, most)
    if asked < 1:
        raise NestnerError(f"the number of threads must be 1 or more, not {asked}.")
    return asked

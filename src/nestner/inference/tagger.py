"""Loading a model, and tagging text with it."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nestner.config.spec import ModelSpec
from nestner.document import AttributeValue, Document
from nestner.errors import NestnerError
from nestner.formats.options import ReadOptions
from nestner.inference.finder import Finder
from nestner.inference.model import exported_model, open_model
from nestner.inference.pipeline import Pipeline
from nestner.inference.selection import Nesting, Selection, Thresholds
from nestner.log import log
from nestner.relations import joins_entities
from nestner.steps.added import added_steps
from nestner.steps.linking import Linking
from nestner.steps.registry import steps_of
from nestner.steps.step import Step
from nestner.storage.folder import learned_file, read_model
from nestner.storage.locate import DEFAULT_MODEL, locate
from nestner.tasks.attributes import Attributes
from nestner.tasks.fragments import Fragments
from nestner.tasks.relations import Relations

if TYPE_CHECKING:
    from nestner.steps.terms.lookup import TermFiles

Text = str | Document | Mapping[str, Any]

_MOST_DEFAULT_THREADS = 8
_SHORT_LIST = 256
_THRESHOLD_WITHOUT_MODEL = 0.5


class Tagger:
    """A model and its steps, as `nestner.load` and `nestner.train` return them.

    Threads may share it. Its pickle holds the model folder's path and checksums, not the weights.
    """

    def __init__(
        self, folder: Path | None, name: str, threads: int | None, steps: Sequence[Step] = ()
    ) -> None:
        self._name, self._threads = name, thread_count(threads)
        self._folder, self._added = folder and folder.resolve(), tuple(steps)
        self._learned: dict[str, bytes | None] = {}
        self._spec: ModelSpec | None = None
        if folder:
            self._spec, files = read_model(folder)
            self._model = exported_model(self._spec, files, folder)
            self._learned = {step.name: learned_file(step.name, files) for step in steps}

    def __getstate__(self) -> dict[str, Any]:
        """The spec holds the files' checksums, so a cache keyed on the pickle sees a new model."""
        return {k: value for k, value in vars(self).items() if k not in ("_model", "_pipeline")}

    @cached_property
    def _model(self) -> Finder | None:
        """An unpickled tagger opens its folder on first use: an error sooner would hang a pool."""
        model = _reopened(self._folder, repr(self._spec)) if self._folder else None
        if model and model.spec != self._spec:
            raise NestnerError(
                "the model has changed since it was loaded. Load it again.", self._folder
            )
        return model

    @cached_property
    def _pipeline(self) -> Pipeline:
        steps = steps_of(self._spec) if self._spec else []
        return Pipeline(self._model, [*steps, *self._added], self._learned)

    @property
    def name(self) -> str:
        """What the model was loaded as."""
        return self._name

    @property
    def labels(self) -> tuple[str, ...]:
        """The model's labels, and then those of its lists of terms."""
        return self._pipeline.labels

    @property
    def attributes(self) -> Mapping[str, tuple[AttributeValue, ...]]:
        """The attributes that it gives entities, each with its values."""
        learned = Attributes.of(self._spec) if self._spec else None
        attributes = {each.name: each.values for each in learned.attributes} if learned else {}
        for step in self._pipeline.steps:
            attributes |= step.attributes
        return attributes

    @property
    def relations(self) -> tuple[str, ...]:
        """The labels of the relations that it finds between entities."""
        learned = Relations.of(self._spec) if self._spec else None
        return tuple(learned.labels) if learned else ()

    @property
    def tasks(self) -> tuple[str, ...]:
        """What its network learned besides spans, such as "attributes"."""
        return tuple(task.name for task in self._pipeline.tasks)

    @property
    def steps(self) -> tuple[str, ...]:
        """What is done to a document after the network, in order, such as "terms"."""
        return tuple(step.name for step in self._pipeline.steps)

    @property
    def finds_fragments(self) -> bool:
        """Whether the model has learned discontinuous entities."""
        return Fragments.name in self.tasks

    @property
    def threshold(self) -> float:
        """The lowest score that is returned by default, chosen on dev data."""
        return self._spec.threshold if self._spec else _THRESHOLD_WITHOUT_MODEL

    @property
    def notice(self) -> str:
        """What the model's author wants its users to know, if anything."""
        return self._spec.settings.card.notice if self._spec else ""

    @property
    def digest(self) -> str:
        """A checksum that changes with the model's weights and settings, and with its lists."""
        of_steps = b"".join(step.name.encode() + step.digest() for step in self._added)
        return sha256(repr(self._spec).encode() + of_steps).hexdigest()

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
        return selection.of(self._pipeline.annotate(given, selection.lowest, self._threads))

    def qualify(
        self, documents: Iterable[Document], *, keep_others: bool = False
    ) -> Iterator[Document]:
        """Keep the documents' own entities, and say what this tagger says about them.

        Their own attributes, concepts and links are dropped first. With `keep_others`, only those
        are dropped that the tagger gives anew.
        """
        if isinstance(documents, str | Document):
            raise NestnerError("qualify takes many documents. For one: qualify([document]).")
        if not self._pipeline.describes:
            raise NestnerError(
                "this model has learned no attributes or relations. Train one with --attributes or "
                "--relations, or load it with negation=True."
            )
        given = self._noting_other_labels(map(_checked, documents))
        if keep_others:
            return self._pipeline.describe(map(self._without_own_answers, given))
        return self._pipeline.qualify(given)

    def _noting_other_labels(self, documents: Iterable[Document]) -> Iterator[Document]:
        known, has_relations = set(self.labels), bool(self.relations)
        for document in documents:
            if has_relations and (new := {each.label for each in document.entities} - known):
                note = "The model does not know %s, so such entities get no relation."
                log.warning(note, ", ".join(map(repr, sorted(new))))
                known |= new
            yield document

    def _without_own_answers(self, document: Document) -> Document:
        names, labels, is_linking = self.attributes, self.relations, Linking.name in self.steps
        entities = (
            replace(
                each,
                attributes={k: v for k, v in each.attributes.items() if k not in names},
                attribute_scores={k: v for k, v in each.attribute_scores.items() if k not in names},
                concepts=() if is_linking else each.concepts,
            )
            for each in document.entities
        )
        links = (x for x in document.links if not (x.label in labels and joins_entities(x)))
        return document.with_entities(entities).with_links(links)

    def __repr__(self) -> str:
        return f"<Tagger {self.name!r}: {', '.join(self.labels)}>"


@lru_cache(maxsize=2)
def _reopened(folder: Path, spec: str) -> Finder:
    """A pool unpickles the tagger anew for each batch of tasks."""
    return open_model(folder)


def _checked(document: Document) -> Document:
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
    link: "TermFiles | None" = None,
    negation: bool | str | os.PathLike[str] = False,
    term_columns: str = "",
) -> Tagger:
    """Load a bundled model by name, a model folder, or `org/model` from the Hugging Face Hub.

    `threads` defaults to the available cores, up to 8. `revision` is for Hub models.
    `terms` names lists to look up too: a file, several, or one for each label, as in
    {"Drug": "drugs.txt"}. With None for the model, they work alone.
    `link` names vocabularies in the same way, whose concepts the entities get.
    `negation` marks `Negated` and `Uncertain` by rule. It may name a file of your own cues.
    `term_columns` says which column of a list is which, as in "term=2,id=1".
    """
    steps = added_steps(terms, link, negation, ReadOptions(term_columns=term_columns or ()))
    return tagger_of(model, revision, threads, steps)


def tagger_of(
    model: str | os.PathLike[str] | None,
    revision: str | None,
    threads: int | None,
    steps: Sequence[Step],
) -> Tagger:
    if model is not None:
        return Tagger(locate(model, revision), os.fspath(model), threads, steps)
    if not any(step.labels for step in steps) or revision is not None:
        raise NestnerError("name a model. Only a list of terms works without one.")
    return Tagger(None, "terms", threads, steps)


def thread_count(asked: int | None, most: int = _MOST_DEFAULT_THREADS) -> int:
    """`asked`, checked; or else the cores that this process may use, up to `most`."""
    if asked is None:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        return min(cores or 1, most)
    if asked < 1:
        raise NestnerError(f"the number of threads must be 1 or more, not {asked}.")
    return asked

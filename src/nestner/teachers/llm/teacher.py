"""A language model as an `Annotator`."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from nestner.coverage import Coverage
from nestner.document import Document, Entity, Span
from nestner.errors import NestnerError
from nestner.export.card import as_markdown_text
from nestner.extras import require
from nestner.log import log
from nestner.tasks.task import Task
from nestner.teachers.drafts import DRAFT_KEYS, MODEL_LABELLED, UNPLACED
from nestner.teachers.llm.answers import AnswerFile
from nestner.teachers.llm.placing import Listed, place
from nestner.teachers.llm.question import LabelSource, Question
from nestner.text.passages import PASSAGE_WORDS, part_of, passage_spans, shifted
from nestner.text.tokens import words_of

# Of the two names for the limit, Ollama knows only this one.
_DEFAULT_OPTIONS = {"temperature": 0, "max_tokens": 2048}
_RESERVED_OPTIONS = ("model", "messages", "stream")

Meter = Callable[[str, int], AbstractContextManager[Callable[[int], None]]]


@dataclass(frozen=True)
class LanguageModel:
    """A model at the address of a server that speaks OpenAI's chat protocol.

    `labels` is the TOML file that describes them, or its content as a dictionary. `options` are
    further fields of each request, and None leaves one out. `parallel` requests run side by side.
    With `retry_failed`, the passages whose earlier answers could not be used are sent again.
    """

    address: str
    name: str
    labels: LabelSource
    options: Mapping[str, Any] = field(default_factory=dict)
    parallel: int = 4
    retry_failed: bool = False


class _Placed(NamedTuple):
    entities: list[Entity]
    unplaced: list[Listed]
    failure: str = ""
    detail: str = ""


class LanguageModelTeacher:
    """Its answers are kept in the file `answers`. `meter` shows the progress."""

    tasks: Sequence[Task] = ()

    def __init__(self, model: LanguageModel, answers: Path | None, meter: Meter) -> None:
        require("llm", "Asking a language model")
        from nestner.teachers.llm.server import checked_address

        self._address = checked_address(model.address)
        if not model.name.strip() or model.parallel < 1:
            raise NestnerError("give the model's name, and at least one request at a time.")
        for name in model.options.keys() & _RESERVED_OPTIONS:
            raise NestnerError(f"nestner sets {name!r} itself, so it is no option.")
        self._model, self._question, self._meter = model, Question(model.labels), meter
        self._answers, self.labels = AnswerFile(answers), self._question.labels
        self.description = f"the model-labelled drafts of {as_markdown_text(model.name)}"

    def student_settings(self) -> dict[str, Any]:
        """It is not asked about text that people have annotated."""
        return {"training.teacher_weight": 0.0}

    def pipe(self, documents: Iterable[Document]) -> Iterator[Document]:
        """All are read first, to say how much is sent. A failed passage is left unannotated."""
        from nestner.teachers.llm.server import Server

        cut = [(document, asked_spans(document)) for document in documents]
        if waiting := self._announced(cut):
            self._answers.begin()
            with self._meter("Drafting", len(waiting)) as advance:
                server = Server(self._address, self._answers.add)
                server.ask_all(list(map(self._request, waiting)), self._model.parallel, advance)
        placed = [[self._placed(part_of(each, *span)) for span in spans] for each, spans in cut]
        _report([part for parts in placed for part in parts])
        return (self._drafted(*each, parts) for each, parts in zip(cut, placed, strict=True))

    def announce(self, documents: Iterable[Document]) -> None:
        """Say what `pipe` would send."""
        self._announced([(document, asked_spans(document)) for document in documents])

    def _announced(self, cut: list[tuple[Document, list[Span]]]) -> list[str]:
        texts = dict.fromkeys(each.text[start:end] for each, spans in cut for start, end in spans)
        waiting = list(filter(self._is_waiting, texts))
        if answered := len(texts) - len(waiting):
            log.info("%s passages have their answers from an earlier run.", f"{answered:,}")
        if waiting:
            log.info(
                "To send to %s: %s passages with %s words, and %s words of instructions with each.",
                *(self._address, f"{len(waiting):,}", f"{sum(map(_word_count, waiting)):,}"),
                f"{_word_count(self._question.opening):,}",
            )
        return waiting

    def _is_waiting(self, text: str) -> bool:
        answer = self._answers.get(self._request(text))
        return answer is None or (self._model.retry_failed and bool(answer.failure))

    def _request(self, text: str) -> dict[str, Any]:
        fields = {**_DEFAULT_OPTIONS, **self._question.about(text), **self._model.options}
        return {"model": self._model.name} | {k: v for k, v in fields.items() if v is not None}

    def _placed(self, passage: Document) -> _Placed:
        answer = self._answers.get(self._request(passage.text))
        assert answer
        by_case = {label.casefold(): label for label in self.labels}
        listed = [
            Listed(text, label if label in self.labels else by_case.get(label.casefold(), label))
            for text, label in ((each.text, each.label) for each in answer.entities)
        ]
        entities, unplaced = place(passage, [each for each in listed if each.label in self.labels])
        unplaced += dict.fromkeys(each for each in listed if each.label not in self.labels)
        if unplaced and not entities:
            return _Placed([], unplaced, "impossible to place", repr(list(unplaced[0])))
        return _Placed(entities, unplaced, answer.failure, answer.detail)

    def _drafted(self, document: Document, spans: list[Span], parts: list[_Placed]) -> Document:
        placed = list(zip(spans, parts, strict=True))
        entities = [shifted(each, start) for (start, _), part in placed for each in part.entities]
        answered = [span for span, part in placed if not part.failure]
        meta = {key: value for key, value in document.meta.items() if key not in DRAFT_KEYS}
        meta[MODEL_LABELLED] = self._model.name
        if unplaced := [each._asdict() for part in parts for each in part.unplaced]:
            meta[UNPLACED] = unplaced
        return Document(
            document.text,
            entities,
            id=document.id,
            meta=meta,
            tokens=document.tokens,
            sentences=document.sentences,
            annotated=Coverage(self.labels, None if answered == spans else answered),
        )


def asked_spans(document: Document) -> list[Span]:
    """Up to twice the usual length, so that a passage that was picked is not cut again."""
    return passage_spans(document.with_entities(()), 2 * PASSAGE_WORDS)


def _word_count(text: str) -> int:
    """In a script without spaces, each character counts."""
    return sum(word[0].isalnum() for word in words_of(text))


def _report(parts: list[_Placed]) -> None:
    failed = [part for part in parts if part.failure]
    examples = {part.failure: part.detail for part in reversed(failed)}
    for failure, count in Counter(part.failure for part in failed).most_common():
        example = f" One of them: {examples[failure]:.200}" if examples[failure] else ""
        log.warning("Answers that were %s: %s.%s", failure, f"{count:,}", example)
    if len(failed) == len(parts):
        raise NestnerError("no passage has an answer that can be used.")
    counts = Counter(entity.label for part in parts for entity in part.entities)
    log.info(
        "Labelled %s of %s passages, with %s entities%s. Strings that could not be placed: %s.",
        *(f"{len(parts) - len(failed):,}", f"{len(parts):,}", f"{counts.total():,}"),
        "".join(f", {count:,} {label}" for label, count in counts.most_common()),
        f"{sum(len(part.unplaced) for part in parts):,}",
    )

"""From what a user asks for to a run. The command line and Python both come through here."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from typing import TYPE_CHECKING, Any

from nestner.architectures.presets import resolve
from nestner.config.keys import as_settings
from nestner.config.settings import Config
from nestner.config.stack import transformer_mode
from nestner.document import Document
from nestner.errors import NestnerError, suggest
from nestner.extras import require
from nestner.inference.tagger import thread_count
from nestner.log import log
from nestner.steps.registry import STEPS, new_step
from nestner.steps.terms.lookup import Terms
from nestner.storage.destination import Destination
from nestner.storage.folder import listed_files
from nestner.tasks.registry import TASKS
from nestner.teachers.annotator import Annotator
from nestner.teachers.llm.teacher import LanguageModel, LanguageModelTeacher
from nestner.teachers.models import ModelTeacher
from nestner.teachers.term_list import TermTeacher
from nestner.training.data.from_drafts import from_drafts
from nestner.training.data.from_terms import from_terms
from nestner.training.data.passages import most_alike
from nestner.training.progress import progress_meter
from nestner.training.transfer.distillation import Teaching
from nestner.training.transfer.source_model import open_source

if TYPE_CHECKING:
    from nestner.training.run import Outcome

Model = str | PathLike[str]

# What a base-sized teacher reads on one core.
_WORDS_A_MINUTE = 12_000
_USUAL_RAW_WORDS = 100_000
# Most names are still new to a student of so little text, so it must lean on the context and on
# what the table of subwords knows.
_FOR_LITTLE_TEXT = {"encoder.word_dropout": 0.6, "training.example_tokens": 60}
_WIDE_TABLE = 160
_SHARED_WITH_TEACHER = (
    *("training.seed", "training.dev_share", "training.max_minutes"),
    *("head.attributes", "tasks."),
)


@dataclass(frozen=True)
class Request:
    """What every run is given. The documents may be lazy: they are read after the other checks.

    `settings` applies the user's own to a base, or to the default preset.
    """

    train: Iterable[Document]
    dev: Iterable[Document] | None
    settings: Callable[[Config | None], Config]
    destination: Destination
    threads: int | None

    def run(self, config: Config, **sources: Any) -> "Outcome":
        # Last, so that mistakes are reported without the wait for PyTorch.
        from nestner.training.run import run_training

        return run_training(self.train, self.dev, config, self.destination, self.threads, **sources)

    def resolved(self, base: Config | None) -> Config:
        config = self.settings(base)
        for kind, given, known in (("step", config.steps, STEPS), ("task", config.tasks, TASKS)):
            for name in given.keys() - known.keys():
                raise NestnerError(f"there is no {kind} {name!r}. {suggest(name, known)}")
        for name, options in config.steps.items():
            if options:
                new_step(name, options if isinstance(options, dict) else {})
        return config

    def read(self) -> "Request":
        return replace(
            self, train=list(self.train), dev=None if self.dev is None else list(self.dev)
        )


def train_model(
    request: Request,
    *,
    add_to: Model | None = None,
    start_from: Model | None = None,
    terms: Callable[[], Terms | None] = lambda: None,
) -> "Outcome":
    """If `terms` gives a list, the training documents are raw texts, and the list labels them."""
    source = open_source(add_to, start_from)
    config = request.resolved(source.settings if source else None)
    require("train", "Training")
    request.destination.check_folder()
    listed, request = terms(), request.read()
    if listed:
        if request.destination.resume:
            from nestner.storage.checkpoint import as_started  # which needs PyTorch

            config = as_started(request.destination.checkpoint, config)
        train, dev, config = from_terms(request.train, request.dev, TermTeacher(listed), config)
        request = replace(request, train=train, dev=dev)
    train = from_drafts(list(request.train), list(request.dev or ()), config)
    return replace(request, train=train).run(config, source=source)


def distill_model(
    request: Request,
    teacher: Sequence[Model] | LanguageModel | Annotator,
    raw: Iterable[Document] | None,
    *,
    raw_words: int | None = None,
    encoder: str | None = None,
    start_from: Model | None = None,
    on_teacher: Callable[["Outcome"], None] = lambda outcome: None,
) -> "Outcome":
    """With no teacher, one is trained first on the transformer `encoder`, and `on_teacher` is
    told how that went."""
    require("train", "Distilling")
    if teacher and encoder:
        raise NestnerError("--encoder is for a new teacher, so it does not go with --teacher.")
    if not teacher and raw is None:
        raise NestnerError("give --teacher, or --raw text for a new teacher to label.")
    request.destination.check_output_of(map(str, teacher) if isinstance(teacher, Sequence) else ())
    if isinstance(teacher, LanguageModel):
        if raw is None:
            raise NestnerError("give --raw text for the language model to label.")
        teacher = LanguageModelTeacher(teacher, request.destination.answers, progress_meter)
        raw_words = raw_words or _USUAL_RAW_WORDS
    source, request, texts = open_source(None, start_from), request.read(), list(raw or ())
    if not teacher:
        static = {"encoder.name": encoder or "any", "embeddings.transformer": "static"}
        student = request.resolved(resolve(settings=static))
        minutes = student.training.max_minutes
        raw_words = raw_words or round(_WORDS_A_MINUTE * minutes if minutes else _USUAL_RAW_WORDS)
        teacher = [_new_teacher(request, student, encoder, on_teacher)]
    if isinstance(teacher, Sequence):
        teacher = ModelTeacher(teacher, thread_count(request.threads))
    if raw_words:
        texts = most_alike(texts, list(request.train), raw_words)
    settings = teacher.student_settings()
    if source:
        # The encoder is the earlier model's.
        settings = {k: v for k, v in settings.items() if not k.startswith(("encoder", "embed"))}
        base = resolve(settings=settings | {"training.keep_labels": False}, base=source.settings)
    else:
        base = resolve(settings=settings)
    if raw_words and transformer_mode(base):
        table = {} if source else {"embeddings.static_dimensions": _WIDE_TABLE}
        base = resolve(settings=_FOR_LITTLE_TEXT | table, base=base)
    return request.run(request.resolved(base), source=source, teaching=Teaching(teacher, texts))


def _new_teacher(
    request: Request, student: Config, encoder: str | None, report: Callable[["Outcome"], None]
) -> Model:
    """It is kept beside the student. With the same seed, both hold out the same dev data."""
    request.destination.check()
    folder = request.destination.folder
    own = replace(request.destination, folder=folder.with_name(f"{folder.name}-teacher"))
    if not (own.resume and listed_files(own.folder) and not own.has_checkpoint()):
        shared = {
            k: v for k, v in as_settings(student).items() if k.startswith(_SHARED_WITH_TEACHER)
        }
        config = resolve("accurate", settings=shared, flags={"encoder.name": encoder})
        log.info("First the teacher, in %s.", own.folder)
        report(replace(request, destination=own).run(config))
    log.info("Now the student.")
    return own.folder.absolute()

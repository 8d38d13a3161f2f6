"""`nestner distill`."""

from dataclasses import replace
from typing import Annotated

from typer import Option

from nestner.architectures.presets import resolve
from nestner.cli.flags import training as options
from nestner.cli.flags.groups import with_flag_groups
from nestner.config.keys import as_settings
from nestner.config.settings import Config
from nestner.config.stack import transformer_mode
from nestner.errors import NestnerError
from nestner.extras import require
from nestner.formats.api import ReadOptions, stream_texts
from nestner.inference.folder import listed_files
from nestner.log import log
from nestner.training.data.passages import most_alike
from nestner.training.transfer.distillation import Teaching
from nestner.training.transfer.source_model import open_source

# What a base-sized teacher reads on one core.
_WORDS_A_MINUTE = 12_000
_USUAL_WORDS = 100_000
# Most names are still new to a student of so little text, so it must lean on the context and on
# what the table of subwords knows.
_OF_LITTLE_TEXT = {"encoder.word_dropout": 0.6, "training.example_tokens": 60}
_WIDE_TABLE = 160
_SHARED = ("training.seed", "training.dev_share", "training.max_minutes", "head.attributes")


@with_flag_groups
def distill(
    data: options.Data,
    run: options.Run,
    settings: options.Settings,
    teachers: Annotated[
        list[str] | None,
        Option("--teacher", metavar="MODEL", help="Repeatable. By default, one is trained first."),
    ] = None,
    encoder: Annotated[str | None, Option(help="The transformer of that new teacher.")] = None,
    raw: Annotated[
        list[str] | None, Option(metavar="FILE", help="Text for the teachers to label; repeatable.")
    ] = None,
    raw_words: Annotated[
        int | None, Option(min=1, help="Use only this much of it: what most resembles TRAIN.")
    ] = None,
    start_from: Annotated[
        str | None, Option(metavar="MODEL", help="The student starts from this model's weights.")
    ] = None,
    refit: options.Refit = False,
    *,
    reading: ReadOptions,
) -> None:
    """Train a fast model on what slower ones say of the annotated text, and of raw text."""
    require("train", "Distilling")
    if teachers and encoder:
        raise NestnerError("--encoder is for a new teacher, so it does not go with --teacher.")
    if not teachers and not raw:
        raise NestnerError("give --teacher, or --raw text for a new teacher to label.")
    run.destination.check_output_of(teachers or [])
    source = open_source(None, start_from)
    splits = data.read(reading)
    texts = [document for path in raw or [] for document in stream_texts(path, reading)]
    if not teachers:
        minutes = settings.max_minutes
        raw_words = raw_words or round(_WORDS_A_MINUTE * minutes if minutes else _USUAL_WORDS)
        static = {"encoder.name": encoder or "any", "embeddings.transformer": "static"}
        student = settings.resolve(None, {"training.seed": run.seed}, resolve(settings=static))
        teachers = [_new_teacher(data, splits, run, student, encoder, settings.threads)]
    teaching = Teaching.open(
        teachers, most_alike(texts, splits[0], raw_words) if raw_words else texts
    )
    base = teaching.settings
    if source:
        learned = {key: as_settings(base)[key] for key in ("head.fragments", "head.attributes")}
        base = resolve(settings=learned | {"training.keep_labels": False}, base=source.settings)
    elif raw_words and transformer_mode(base):
        base = resolve(settings={"embeddings.static_dimensions": _WIDE_TABLE}, base=base)
    if raw_words and transformer_mode(base):
        base = resolve(settings=_OF_LITTLE_TEXT, base=base)
    flags = {"training.seed": run.seed, "training.refit": refit or None}
    config = settings.resolve(None, flags, base)
    run.train(data, splits, config, settings.threads, source=source, teaching=teaching)


def _new_teacher(
    data: options.Data,
    splits: options.Splits,
    run: options.Run,
    student: Config,
    encoder: str | None,
    threads: int | None,
) -> str:
    """It is kept beside the student. With the same seed, both hold out the same dev data."""
    run.destination.check()
    run = replace(run, output=run.output.with_name(f"{run.output.name}-teacher"))
    if not (run.resume and listed_files(run.output) and not run.destination.has_checkpoint()):
        shared = {key: value for key, value in as_settings(student).items() if key in _SHARED}
        config = resolve("accurate", settings=shared, flags={"encoder.name": encoder})
        log.info("First the teacher, in %s.", run.output)
        run.train(data, splits, config, threads)
    log.info("Now the student.")
    return str(run.output.absolute())

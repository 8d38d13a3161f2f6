"""`nestner distill`."""

from typing import Annotated

from typer import Option

from nestner.cli.flags import training as options
from nestner.cli.flags.groups import with_flag_groups
from nestner.cli.flags.language_model import LanguageModelFlags
from nestner.errors import NestnerError
from nestner.formats.api import ReadOptions, stream_texts
from nestner.training.requests import distill_model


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
    language_model: LanguageModelFlags,
    reading: ReadOptions,
) -> None:
    """Train a fast model on what slower ones say of the annotated text, and of raw text."""
    if teachers and language_model.are_given:
        raise NestnerError("give either --teacher or a language model.")
    request = run.request(*data.streams(reading), settings, None, {"training.refit": refit or None})
    texts = (document for path in raw for document in stream_texts(path, reading)) if raw else None
    outcome = distill_model(
        request,
        language_model.model() if language_model.are_given else teachers or [],
        texts,
        raw_words=raw_words,
        encoder=encoder,
        start_from=start_from,
        on_teacher=data.print_summary,
    )
    data.print_summary(outcome)

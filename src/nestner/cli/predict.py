"""`nestner predict`."""

import sys
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, closing
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from nestner import guard
from nestner.cli.flags.groups import with_flag_groups
from nestner.cli.flags.steps import AddedSteps
from nestner.cli.flags.terms import MODEL_HELP, noting_no_match
from nestner.cli.flags.writing import OutputFormat, Overwrite, Sentences, each_of
from nestner.document import Document
from nestner.errors import NestnerError
from nestner.formats.api import ReadOptions, stream, stream_all_texts
from nestner.formats.writing import output_format, write_documents
from nestner.inference.live_stream import bursts
from nestner.inference.progress import Pipe, progress_towards
from nestner.log import log
from nestner.version import __version__


@with_flag_groups
def predict(
    inputs: Annotated[
        list[str] | None,
        Argument(
            metavar="[FILE|DIR|-]...",
            help="Texts, tables, PDF, Word, HTML or e-mail. By default, standard input.",
        ),
    ] = None,
    texts: Annotated[list[str] | None, Option("--text", help="A text to tag; repeatable.")] = None,
    model: Annotated[str | None, Option("--model", "-m", help=MODEL_HELP)] = None,
    revision: Annotated[
        str | None, Option(help="The branch, tag or commit of a Hub model.")
    ] = None,
    output: Annotated[str | None, Option("--output", "-o", help="Write to this file.")] = None,
    to: OutputFormat = None,
    overwrite: Overwrite = False,
    sentences: Sentences = False,
    threshold: Annotated[
        list[str] | None,
        Option(
            metavar="[LABEL=]SCORE",
            help="The lowest score to keep, as in 0.5 or 0.5,DNA=0.3. By default, the model's own.",
        ),
    ] = None,
    labels: Annotated[
        list[str] | None, Option(metavar="LIST", help="Keep only these labels, as in DNA,RNA.")
    ] = None,
    nesting: Annotated[
        str, Option(metavar="WHICH", help="Keep all, outermost or innermost entities.")
    ] = "all",
    keep_entities: Annotated[
        bool,
        Option(
            "--keep-entities",
            help="Keep the input's own entities, and add only relations, attributes and concepts.",
        ),
    ] = False,
    threads: Annotated[
        int | None, Option(help="By default, the cores, up to 8. With --ray, the most workers.")
    ] = None,
    ray: Annotated[
        str | None, Option(metavar="[ADDRESS]", help="Run on Ray: a local one, or a cluster.")
    ] = None,
    *,
    steps: AddedSteps,
    reading: ReadOptions,
) -> None:
    """Find the entities in text: drawn on a terminal, JSON Lines in a pipe."""
    from nestner.inference.columns import tagger_columns
    from nestner.inference.tagger import tagger_of

    paths = _paths(inputs or [], bool(texts))
    target = output or "-"
    format = output_format(target, to)
    guard.will_write(output)
    if ray is not None and (texts or output is None):
        raise NestnerError("--ray tags files into a file: give FILE... and -o, not --text.")
    if keep_entities and (texts or threshold or labels or nesting != "all" or ray is not None):
        raise NestnerError(
            "--keep-entities takes annotated files, and finds no entities. So it does not go with "
            "--text, --threshold, --labels, --nesting or --ray."
        )
    wanted: dict[str, Any] = {
        "threshold": _thresholds(each_of(threshold)),
        "labels": None if labels is None else each_of(labels),
        "nesting": nesting,
    }
    tagger = tagger_of(steps.model_name(model), revision, threads, steps.open(reading))
    if tagger.notice:
        log.info("%s", tagger.notice)
    with ExitStack() as stack:
        tag: Pipe = partial(tagger.pipe, **wanted)
        documents = chain(map(Document, texts or []), stream_all_texts(paths, reading))
        if keep_entities:
            annotated = (document for path in paths for document in stream(path, reading))
            tagged = (each for each in tagger.qualify(annotated, keep_others=True))
        elif ray is not None:
            from nestner.integrations.ray_data import pipe_on_ray

            tagged = pipe_on_ray(tagger, paths, reading, ray or None, threads, **wanted)
        elif any(path == "-" or Path(path).is_fifo() for path in paths):
            tagged = (document for burst in bursts(documents) for document in tag(burst))
        else:
            if paths and output and _is_stored(output):
                job = repr([__version__, tagger.digest, wanted])
                progress = stack.enter_context(progress_towards(Path(output), job))
                tag = partial(progress.pipe, tag=tag)
            tagged = _with_errors_last(documents, tag)
        stack.enter_context(closing(tagged))
        found = noting_no_match(tagged) if steps.terms else tagged
        if output is None and to is None and not sentences and sys.stdout.isatty():
            from nestner.views.terminal import draw_all

            draw_all(found, tagger.labels)
        else:
            write_documents(
                found,
                target,
                format,
                columns=tagger_columns(tagger),
                # Several files may each need columns of their own.
                live=len(paths) < 2 and not any(Path(path).is_dir() for path in paths),
                labels=tagger.labels,
                overwrite=overwrite,
                sentences=sentences,
            )


def _thresholds(rules: list[str]) -> dict[str, float]:
    try:
        parts = [rule.rpartition("=") for rule in rules]
        return {label.strip() or "*": float(score) for label, _, score in parts}
    except ValueError:
        given = ",".join(rules)
        raise NestnerError(f"--threshold takes 0.5 or LABEL=0.5, not {given!r}.") from None


def _paths(inputs: list[str], has_texts: bool) -> list[str]:
    if not inputs and not has_texts:
        if sys.stdin is None or sys.stdin.isatty():
            raise NestnerError('there is nothing to tag. Give a file, a folder, or --text "...".')
        inputs = ["-"]
    for path in inputs:
        if path != "-" and not Path(path).exists():
            raise NestnerError("there is no such file or folder. For a text, use --text.", path)
        guard.reading(path)
    return inputs


def _is_stored(output: str) -> bool:
    """Unlike standard output, a device or a pipe."""
    path = Path(output)
    return output != "-" and (path.is_file() or path.is_dir() or not path.exists())


def _with_errors_last(documents: Iterable[Document], tag: Pipe) -> Generator[Document, None, None]:
    """An error in reading would take with it the texts that wait for their batch."""
    errors = []

    def readable() -> Iterator[Document]:
        try:
            yield from documents
        except NestnerError as error:
            errors.append(error)

    yield from tag(readable())
    if errors:
        raise errors[0]

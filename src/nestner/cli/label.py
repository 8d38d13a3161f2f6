"""`nestner label`."""

import webbrowser
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from itertools import chain
from pathlib import Path
from threading import Thread
from typing import Annotated

from typer import Argument, Option

from nestner.cli.flags.groups import with_flag_groups
from nestner.cli.flags.steps import AddedSteps
from nestner.cli.flags.terms import TermLists
from nestner.cli.flags.writing import Overwrite, each_of
from nestner.document import Document
from nestner.errors import NestnerError
from nestner.formats.api import ReadOptions, stream, stream_texts
from nestner.inference.tagger import tagger_of, thread_count
from nestner.labelling.desk import Desk
from nestner.labelling.opening import Wishes, beside, labelling, reviewing
from nestner.labelling.server import PageServer, secret_in
from nestner.log import log
from nestner.storage.locate import locate
from nestner.teachers.drafts import is_draft

_MOST_TRAINING_THREADS = 4


@with_flag_groups
def label(
    inputs: Annotated[
        list[str] | None,
        Argument(
            metavar="[FILE|DIR]...", help="The raw texts, or with --suspects the audited data."
        ),
    ] = None,
    project: Annotated[
        Path | None, Option(metavar="DIR", help="The folder that keeps your labels and model.")
    ] = None,
    labels: Annotated[
        list[str] | None,
        Option(metavar="LIST", help="What to mark. By default, the model's labels."),
    ] = None,
    attributes: Annotated[
        list[str] | None, Option(metavar="LIST", help="As in Negated,Who=family,Who=patient.")
    ] = None,
    model: Annotated[
        str | None, Option("--model", "-m", help="It suggests, and retraining starts from it.")
    ] = None,
    terms: TermLists = None,
    suggestions: Annotated[
        list[str] | None, Option(metavar="FILE", help="Labelled text to correct first; repeatable.")
    ] = None,
    passage_words: Annotated[
        int | None, Option(min=0, help="About how long a passage is. By default, 30 words.")
    ] = None,
    retrain_every: Annotated[
        int | None, Option(min=0, help="So many passages, or with 0 never. By default, a tenth.")
    ] = None,
    suspects: Annotated[
        Path | None, Option(metavar="FILE", help="Walk through this table of `nestner audit`.")
    ] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", help="With --suspects: the corrected copy.")
    ] = None,
    overwrite: Overwrite = False,
    port: Annotated[int, Option(min=0, max=65535, help="0 takes a free port.")] = 8001,
    browser: Annotated[bool, Option(help="Open the page.")] = True,
    threads: Annotated[
        int | None, Option(help="For training. By default, all cores but one, up to 4.")
    ] = None,
    *,
    reading: ReadOptions,
) -> None:
    """Label text in your browser while a model learns from you, or correct labelled text."""
    inputs, suggestions = inputs or [], suggestions or []
    if suspects:
        if len(inputs) != 1 or not output or project:
            raise NestnerError("--suspects takes the audited data and -o, and no --project.")
        job = reviewing(list(stream(inputs[0], reading)), suspects, output)
        secret, kept_in = beside(output, "secret"), output
    else:
        if not (inputs or suggestions) or not project or output:
            raise NestnerError(
                "give the texts and a folder, as in: nestner label texts/ --project ships "
                "--labels Ship. Only --suspects takes -o."
            )
        start = locate(model) if model else None
        _check_apart(project, [*inputs, *suggestions, *filter(None, [start])])
        listed = AddedSteps(terms).open(reading)
        spare_cores = max(1, thread_count(None, _MOST_TRAINING_THREADS + 1) - 1)
        wishes = Wishes(
            *(each_of(labels), each_of(attributes), passage_words, start),
            tagger_of(None, None, 1, listed) if listed else None,
            retrain_every,
            spare_cores if threads is None else thread_count(threads),
        )
        drafts = [document for path in suggestions for document in stream(path)]
        raw = [_raw_texts(path, reading, inputs, drafts) for path in inputs]
        job = labelling(project, chain.from_iterable(raw), drafts, wishes)
        secret, kept_in = project / ".secret", project
    with ExitStack() as stack:
        server = stack.enter_context(PageServer(port))
        server.desk, server.secret = Desk(stack.enter_context(job)), secret_in(secret)
        log.info(
            "Label at %s\nAll that you accept is kept in %s. Ctrl+C stops.", server.url, kept_in
        )
        if browser:
            Thread(target=webbrowser.open, args=[server.url], daemon=True).start()
        with suppress(KeyboardInterrupt):
            server.serve_forever()
        # A request that is being answered finishes first, and no other starts.
        server.lock.acquire()


def _raw_texts(
    path: str, reading: ReadOptions, among: list[str], drafts: list[Document]
) -> Iterator[Document]:
    """What `nestner draft` wrote is added to the `drafts` instead."""
    texts = stream_texts(path, reading, among)
    if not is_draft(first := next(texts)):
        return chain([first], texts)
    drafts += stream(path, reading)
    return iter(())


def _check_apart(project: Path, inputs: list[str | Path]) -> None:
    folder = project.resolve()
    for path in inputs:
        if folder.is_relative_to(real := Path(path).resolve()) or real.is_relative_to(folder):
            raise NestnerError(f"the project must lie apart from {path}, which is read.", project)

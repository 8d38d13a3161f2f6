"""`nestner draft`."""

import shlex
from typing import Annotated

from typer import Argument, Option

from nestner import guard
from nestner.cli.flags.groups import with_flag_groups
from nestner.cli.flags.language_model import LanguageModelFlags
from nestner.cli.flags.writing import Overwrite
from nestner.errors import NestnerError
from nestner.formats.api import ReadOptions, stream_texts
from nestner.formats.writing import write_documents
from nestner.log import log
from nestner.training import drafting


@with_flag_groups
def draft(
    inputs: Annotated[list[str], Argument(metavar="FILE|DIR...", help="The raw texts.")],
    teacher: LanguageModelFlags,
    output: Annotated[str, Option("--output", "-o", help="The .jsonl file to write.")],
    count: Annotated[
        int | None,
        Option(
            "--count", "-n", min=1, help=f"Passages to pick. By default, {drafting.USUAL_COUNT}."
        ),
    ] = None,
    whole: Annotated[
        bool, Option("--all", help="Label every text whole, as for scoring the teacher.")
    ] = False,
    labelled: Annotated[
        list[str] | None, Option(metavar="FILE", help="Pick no passage of it; repeatable.")
    ] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Say how much would be sent, and send nothing.")
    ] = False,
    overwrite: Overwrite = False,
    *,
    reading: ReadOptions,
) -> None:
    """Let a language model label varied passages, from a description of the labels.

    If the server needs a key, put it in the environment variable NESTNER_LLM_KEY.
    Repeat the command to go on after a stop.
    """
    model = teacher.model()
    if whole and (count or labelled):
        raise NestnerError("--all picks nothing, so it does not go with --count or --labelled.")
    if not output.lower().endswith((".jsonl", ".jsonl.gz")):
        raise NestnerError("drafts are marked as such in JSON Lines. Name a .jsonl file.", output)
    guard.reading(*inputs, *labelled or (), teacher.labels)
    guard.will_write(output)
    drafts = drafting.draft(
        (document for path in inputs for document in stream_texts(path, reading, inputs)),
        model,
        count=None if whole else count or drafting.USUAL_COUNT,
        labelled=(document for path in labelled or () for document in stream_texts(path)),
        answers=f"{output}.answers",
        dry_run=dry_run,
    )
    if not dry_run:
        write_documents(drafts, output, "jsonl", overwrite=overwrite)
        log.info(
            "These labels are a model's. To look at them: nestner show %s", shlex.quote(output)
        )

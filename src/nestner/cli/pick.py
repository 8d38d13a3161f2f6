"""`nestner pick`."""

from itertools import islice
from typing import Annotated

from typer import Argument, Option

from nestner import guard
from nestner.cli.flags.groups import with_flag_groups
from nestner.cli.flags.writing import OutputFormat, Overwrite
from nestner.errors import NestnerError
from nestner.formats.api import ReadOptions, stream_all_texts, stream_texts
from nestner.formats.writing import output_format, write_documents
from nestner.inference.picking import MOST_HELD, most_useful
from nestner.inference.tagger import load
from nestner.log import log
from nestner.text.passages import PASSAGE_WORDS

PassageWords = Annotated[
    int,
    Option(min=0, help="Cut texts into passages of about so many words, or with 0, not at all."),
]


@with_flag_groups
def pick(
    inputs: Annotated[list[str], Argument(metavar="FILE|DIR...", help="The raw texts.")],
    model: Annotated[str, Option("--model", "-m", help="The model that is to learn from them.")],
    output: Annotated[str, Option("--output", "-o", help="A file, or a folder for brat.")],
    count: Annotated[int, Option("--count", "-n", min=1, help="How many passages to pick.")] = 50,
    passage_words: PassageWords = PASSAGE_WORDS,
    labelled: Annotated[
        list[str] | None, Option(metavar="FILE", help="Leave out the texts in it; repeatable.")
    ] = None,
    to: OutputFormat = None,
    overwrite: Overwrite = False,
    threads: Annotated[int | None, Option(help="By default, the cores, up to 8.")] = None,
    *,
    reading: ReadOptions,
) -> None:
    """Choose the passages that are most worth labelling next, and pre-annotate them."""
    format = output_format(output, to)
    guard.reading(*inputs, *labelled or ())
    guard.will_write(output)
    tagger = load(model, threads=threads)
    # The flags on how to read are about the raw texts, and not about these.
    done = (document for path in labelled or () for document in stream_texts(path))
    raw = stream_all_texts(inputs, reading)
    if not (
        picked := list(
            islice(most_useful(tagger, raw, done, passage_words, max(count, MOST_HELD)), count)
        )
    ):
        raise NestnerError("there is no text left to label. Give more raw text.")
    write_documents(tagger.pipe(picked), output, format, overwrite=overwrite, labels=tagger.labels)
    words = sum(len(document.text.split()) for document in picked)
    log.info("Picked %s passages, with %s words.", f"{len(picked):,}", f"{words:,}")
    if len(picked) < count:
        log.warning("Those are all that there were.")

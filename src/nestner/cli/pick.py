"""`nestner pick`."""

from collections.abc import Iterable
from itertools import islice
from typing import Annotated

from typer import Argument, Option

from nestner import guard
from nestner.cli.flags.groups import with_flag_groups
from nestner.cli.flags.writing import OutputFormat, Overwrite
from nestner.document import Document
from nestner.errors import NestnerError
from nestner.formats.api import ReadOptions, stream, stream_texts
from nestner.formats.writing import output_format, write_documents
from nestner.inference.picking import MOST_HELD, labelled_keys, most_useful, varied
from nestner.inference.tagger import load
from nestner.labelling.collection import Collection, entries_of
from nestner.labelling.seeking import telling_phrases
from nestner.log import log
from nestner.text.passages import PASSAGE_WORDS


@with_flag_groups
def pick(
    inputs: Annotated[list[str], Argument(metavar="FILE|DIR...", help="The raw texts.")],
    output: Annotated[str, Option("--output", "-o", help="A file, or a folder for brat.")],
    model: Annotated[
        str | None, Option("--model", "-m", help="The model that is to learn from them, if any.")
    ] = None,
    count: Annotated[int, Option("--count", "-n", min=1, help="How many passages to pick.")] = 50,
    passage_words: Annotated[
        int, Option(min=0, help="About how long a passage is. With 0, texts are picked whole.")
    ] = PASSAGE_WORDS,
    labelled: Annotated[
        list[str] | None, Option(metavar="FILE", help="Leave out the texts in it; repeatable.")
    ] = None,
    search: Annotated[
        str | None, Option(metavar="WORDS", help="Only passages with these, as in 'brig, schoon*'.")
    ] = None,
    more: Annotated[
        str | None, Option(metavar="LABEL", help="Passages like those with it in --labelled.")
    ] = None,
    to: OutputFormat = None,
    overwrite: Overwrite = False,
    threads: Annotated[int | None, Option(help="By default, the cores, up to 8.")] = None,
    *,
    reading: ReadOptions,
) -> None:
    """Choose the passages that are most worth labelling next, and pre-annotate them."""
    format, labelled, most = output_format(output, to), labelled or [], max(count, MOST_HELD)
    if search is not None and more is not None:
        raise NestnerError("give --search or --more, not both.")
    guard.reading(*inputs, *labelled)
    guard.will_write(output)
    tagger = None if model is None else load(model, threads=threads)
    # The flags on how to read are about the raw texts, and not about these.
    done: Iterable[Document] = (each for path in labelled for each in stream_texts(path))
    raw: Iterable[Document] = (x for path in inputs for x in stream_texts(path, reading, inputs))
    phrases = more and telling_phrases((each for path in labelled for each in stream(path)), more)
    if more is not None and not phrases:
        raise NestnerError(f"--more needs a file with some entities of {more!r} as --labelled.")
    if phrases or search is not None:
        found = Collection(entries_of(raw, passage_words, labelled_keys(done, passage_words)))
        keys = found.with_phrases(phrases, (), count) if phrases else found.search(search or "")
        raw, done, passage_words = found.passages(keys), (), 0
    if phrases:
        best = raw
    elif tagger:
        best = most_useful(tagger, raw, done, passage_words, most)
    else:
        best = varied(raw, done, passage_words, most)
    if not (picked := list(islice(best, count))):
        raise NestnerError("there is no text left to label. Give more raw text, or seek less.")
    tagged, labels = (tagger.pipe(picked), tagger.labels) if tagger else (picked, ())
    write_documents(tagged, output, format, overwrite=overwrite, labels=labels)
    words = sum(len(document.text.split()) for document in picked)
    log.info("Picked %s passages, with %s words.", f"{len(picked):,}", f"{words:,}")
    if len(picked) < count:
        log.warning("Those are all that there were.")

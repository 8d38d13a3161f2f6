"""Predicting each document with a model that did not train on it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from logging import ERROR
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from nestner.config.settings import Config
from nestner.document import Document, Entity
from nestner.errors import NestnerError
from nestner.inference.model import open_model
from nestner.inference.pipeline import Pipeline
from nestner.inference.tagger import thread_count
from nestner.log import log
from nestner.storage.destination import Destination
from nestner.text.passages import part_of, passage_spans, shifted
from nestner.training.requests import Request, train_model

FOLDS = 3
# A short run is enough to rank by, and has less time to learn the mistakes.
EPOCHS = 8
LOWEST_SCORE = 0.01
_WORDS_IN_A_PART = 200


def held_out_predictions(
    documents: Sequence[Document],
    folds: int,
    settings: Callable[[Config | None], Config],
    start_from: str | None = None,
    threads: int | None = None,
) -> list[Document]:
    """Each document with every span that its model thinks possible, however they overlap."""
    # A few long documents, such as one book, are shared out in parts.
    words = _WORDS_IN_A_PART if len({each.text for each in documents}) < folds else 0
    parts = [
        (number, start, part_of(document, start, end))
        for number, document in enumerate(documents)
        for start, end in passage_spans(document, words)
    ]
    texts = list(dict.fromkeys(part.text for *_, part in parts))
    if len(texts) < folds:
        raise NestnerError(f"there is too little text for {folds} folds. Label more of it first.")
    Random(0).shuffle(texts)
    fold_of = {text: position % folds for position, text in enumerate(texts)}
    found: list[list[Entity]] = [[] for _ in documents]
    for fold in range(folds):
        log.info("Training model %d of %d.", fold + 1, folds)
        train = [part for *_, part in parts if fold_of[part.text] != fold]
        held_out = [each for each in parts if fold_of[each[2].text] == fold]
        with TemporaryDirectory(prefix="nestner-") as work, _without_notes():
            destination = Destination(Path(work, "model"), resume=False, overwrite=False)
            train_model(Request(train, None, settings, destination, threads), start_from=start_from)
            model = Pipeline(open_model(destination.folder), ())
            tagged = model.annotate([x[2] for x in held_out], LOWEST_SCORE, thread_count(threads))
            for (number, start, _), part in zip(held_out, tagged, strict=True):
                found[number] += (shifted(entity, start) for entity in part.entities)
    return [each.with_entities(own) for each, own in zip(documents, found, strict=True)]


@contextmanager
def _without_notes() -> Iterator[None]:
    """They are about a model that is thrown away, and would come once for each fold."""
    level = log.level
    log.setLevel(ERROR)
    try:
        yield
    finally:
        log.setLevel(level)

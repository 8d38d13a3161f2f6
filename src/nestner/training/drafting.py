"""`nestner.draft`: training data from raw text and a language model. It needs no PyTorch."""

from collections.abc import Iterable
from itertools import islice
from os import PathLike
from pathlib import Path

from nestner.document import Document
from nestner.errors import NestnerError
from nestner.inference.picking import MOST_HELD, varied
from nestner.inference.tagger import as_documents
from nestner.teachers.llm.teacher import LanguageModel, LanguageModelTeacher
from nestner.training.progress import notes_on_stderr, progress_meter

USUAL_COUNT = 2_000


def draft(
    texts: Iterable[str | Document],
    model: LanguageModel,
    *,
    count: int | None = USUAL_COUNT,
    labelled: Iterable[Document] = (),
    answers: str | PathLike[str] | None = None,
    dry_run: bool = False,
) -> list[Document]:
    """Let a language model label `count` varied passages of the texts, or with None all of them.

    Passages of the `labelled` documents are not picked. The file `answers` keeps what the model
    says, so that a later call asks for nothing twice. `dry_run` only says what would be sent.
    """
    if isinstance(texts, str | PathLike) or hasattr(texts, "columns"):
        raise NestnerError('give the texts as a list, or a column such as table["text"].')
    teacher = LanguageModelTeacher(
        model, None if answers is None else Path(answers), progress_meter
    )
    with notes_on_stderr():
        chosen = as_documents(texts)
        if count is not None:
            chosen = islice(varied(chosen, labelled, most=max(MOST_HELD, count)), count)
        if dry_run:
            teacher.announce(chosen)
            return []
        drafts = teacher.pipe(chosen)
        # Most formats would store a passage that failed as one with no entity.
        return [each for each in drafts if count is None or _has_answer(each)]


def _has_answer(draft: Document) -> bool:
    return draft.annotated is None or draft.annotated.stretches != ()

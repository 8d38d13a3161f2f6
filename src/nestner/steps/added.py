"""The steps that a caller adds when a model is loaded."""

from os import PathLike
from typing import TYPE_CHECKING

from nestner.formats.options import ReadOptions
from nestner.steps.linking import Linking
from nestner.steps.negation import Negation
from nestner.steps.step import Step
from nestner.steps.terms import TermLookup

if TYPE_CHECKING:
    from nestner.steps.terms.lookup import TermFiles


def added_steps(
    terms: "TermFiles | None",
    link: "TermFiles | None",
    negation: bool | str | PathLike[str],
    reading: ReadOptions,
) -> list[Step]:
    steps: list[Step] = [Negation(None if negation is True else negation)] if negation else []
    if terms is None and link is None:
        return steps
    # Imported late, since the readers would slow the start of every other tagger.
    from nestner.steps.terms.lookup import Terms, labelled_files

    if terms is not None:
        steps.append(TermLookup(Terms.read(labelled_files(terms), reading)))
    if link is not None:
        steps.append(Linking(labelled_files(link), reading))
    return steps

"""The flags that add steps to a model."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from typer import Option

from nestner.cli.flags.terms import TermLists, labelled_paths, list_options, open_terms
from nestner.formats.options import ReadOptions

if TYPE_CHECKING:
    from nestner.steps.step import Step


@dataclass
class AddedSteps:
    terms: TermLists = None
    link: Annotated[
        list[str] | None,
        Option(metavar="[LABEL=]FILE", help="Link entities to this vocabulary; repeatable."),
    ] = None
    negation: Annotated[
        bool, Option("--negation", help="Mark Negated and Uncertain entities, by rule.")
    ] = False
    cues: Annotated[
        str | None, Option(metavar="FILE", help="Your own cues for --negation, which it implies.")
    ] = None

    def model_name(self, model: str | None) -> str | None:
        """A list of terms works alone, unless a model is named."""
        from nestner.storage.locate import DEFAULT_MODEL

        return DEFAULT_MODEL if model is None and not self.terms else model

    def open(self, reading: ReadOptions) -> "list[Step]":
        from nestner.steps.linking import Linking
        from nestner.steps.negation import Negation
        from nestner.steps.terms import TermLookup

        steps: list[Step] = []
        if listed := open_terms(self.terms, reading):
            steps.append(TermLookup(listed))
        if self.link:
            steps.append(Linking(labelled_paths(self.link), list_options(reading)))
        if self.negation or self.cues:
            steps.append(Negation(self.cues))
        return steps

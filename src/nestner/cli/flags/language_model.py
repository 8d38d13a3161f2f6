"""The flags that name a language model as the teacher."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Option

from nestner.config.keys import parse_assignment
from nestner.errors import NestnerError
from nestner.teachers.llm.teacher import LanguageModel


@dataclass
class LanguageModelFlags:
    labels: Annotated[
        Path | None, Option(metavar="FILE", help="A TOML file that describes each label.")
    ] = None
    llm: Annotated[
        str | None,
        Option(metavar="ADDRESS", help="The server that the texts go to. It has no default."),
    ] = None
    llm_model: Annotated[
        str | None, Option(metavar="NAME", help="The language model's name on that server.")
    ] = None
    llm_options: Annotated[
        list[str] | None,
        Option("--llm-option", metavar="KEY=VALUE", help="A field of each request; repeatable."),
    ] = None
    parallel: Annotated[int, Option(min=1, max=256, help="Requests at a time.")] = 4
    retry_failed: Annotated[
        bool, Option("--retry-failed", help="Ask again where an earlier answer was of no use.")
    ] = False

    @property
    def are_given(self) -> bool:
        return self != LanguageModelFlags()

    def model(self) -> LanguageModel:
        if not (self.labels and self.llm and self.llm_model):
            raise NestnerError(
                "a language model needs --labels FILE, --llm ADDRESS and --llm-model NAME."
            )
        for each in self.llm_options or ():
            if "=" not in each:
                raise NestnerError(f"--llm-option takes KEY=VALUE, as in seed=1, not {each!r}.")
        given = map(parse_assignment, self.llm_options or ())
        options = {key: None if value == "" else value for key, value in given}
        return LanguageModel(
            self.llm, self.llm_model, self.labels, options, self.parallel, self.retry_failed
        )

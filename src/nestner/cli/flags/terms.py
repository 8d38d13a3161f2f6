"""The flag that names term lists."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from nestner.formats.options import ReadOptions

if TYPE_CHECKING:
    from nestner.steps.terms.lookup import Terms

MODEL_HELP = "A model folder, a bundled model or a Hub id. By default genia, or none with --terms."
TermLists = Annotated[
    list[str] | None,
    Option("--terms", metavar="[LABEL=]FILE", help="A list of terms to look up; repeatable."),
]


def model_name(model: str | None, terms: list[str] | None) -> str | None:
    from nestner.inference.tagger import DEFAULT_MODEL

    return DEFAULT_MODEL if model is None and not terms else model


def open_terms(given: list[str] | None, reading: ReadOptions | None = None) -> "Terms | None":
    if not given:
        return None
    from nestner.steps.terms.lookup import Terms

    return Terms.read(_labelled(given), ReadOptions(skip_bad=bool(reading and reading.skip_bad)))


def _labelled(given: list[str]) -> list[tuple[str | None, str]]:
    """Each file with its label, if it has one."""
    parts = ((each, *each.partition("=")) for each in given)
    return [
        (label.strip(), path) if path and not Path(each).exists() else (None, each)
        for each, label, _, path in parts
    ]

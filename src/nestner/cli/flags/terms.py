"""The flags that name term lists and say how to read them."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from nestner.document import Document
from nestner.formats.options import ReadOptions
from nestner.log import log

if TYPE_CHECKING:
    from nestner.steps.terms.lookup import Terms

MODEL_HELP = "A model folder, a bundled model or a Hub id. By default genia, or none with --terms."
TermLists = Annotated[
    list[str] | None,
    Option("--terms", metavar="[LABEL=]FILE", help="A list of terms to look up; repeatable."),
]
# For a command that has no other flag for reading.
TermColumns = Annotated[
    list[str] | None,
    Option(metavar="ROLES", help="The columns of a term list, as in term=2,id=1,synonyms=4."),
]


def open_terms(given: list[str] | None, reading: ReadOptions | None = None) -> "Terms | None":
    if not given:
        return None
    from nestner.steps.terms.lookup import Terms

    return Terms.read(labelled_paths(given), list_options(reading or ReadOptions()))


def list_options(reading: ReadOptions) -> ReadOptions:
    """Those of a command's options for reading that hold for its term lists too."""
    return ReadOptions(
        encoding=reading.encoding, skip_bad=reading.skip_bad, term_columns=reading.term_columns
    )


def noting_no_match(tagged: Iterable[Document]) -> Iterator[Document]:
    """The documents, and at their end a warning if no term was found in any of them."""
    has_match = False
    for document in tagged:
        sources = (entity.meta.get("found_by") for entity in document.entities)
        has_match = has_match or not {"terms", "both"}.isdisjoint(sources)
        yield document
    if not has_match:
        log.warning("No term matched. If the wrong column was read, see --term-columns.")


def labelled_paths(given: list[str]) -> list[tuple[str | None, str]]:
    """Each file with its label, if it has one."""
    parts = ((each, *each.partition("=")) for each in given)
    return [
        (label.strip(), path) if path and not Path(each).exists() else (None, each)
        for each, label, _, path in parts
    ]

"""What the page needs of a job: labelling new passages, or reviewing an audit's suspects."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Annotated, Any, Literal, NamedTuple

from msgspec import Meta, Struct

from nestner.document import Entity, Span
from nestner.errors import NestnerError
from nestner.labelling.progress import Mark, Progress

# An attribute's name and one of its values.
Value = tuple[str, str | Literal[True]]


class Seek(Struct, frozen=True):
    """Words to search for, or else a label to find more of."""

    words: Annotated[str, Meta(max_length=500)] = ""
    label: str = ""


class Shown(NamedTuple):
    """A passage as it is before the user touches it.

    `proposal` are the marks that one key would give it instead, and `focus` is where to look.
    """

    text: str
    marks: list[Mark]
    is_accepted: bool
    place: str
    note: str = ""
    before: str = ""
    after: str = ""
    proposal: list[Mark] | None = None
    focus: Span | None = None


class Job(ABC):
    """Passages are known by a number, their key."""

    title: str
    labels: Sequence[str]
    values: Sequence[Value]
    progress: Progress

    @abstractmethod
    def next(self, seek: Seek | None) -> int | None:
        """The passage to show, which stays the same until it is accepted or skipped."""

    @abstractmethod
    def has(self, key: int) -> bool: ...

    @abstractmethod
    def text(self, key: int) -> str: ...

    @abstractmethod
    def show(self, key: int) -> Shown: ...

    @abstractmethod
    def accepted(self, key: int) -> list[Mark] | None:
        """The marks that are on disk, if the passage was accepted."""

    @abstractmethod
    def accept(self, key: int, marks: Sequence[Mark]) -> None:
        """Return only once the passage is on disk."""

    @abstractmethod
    def status(self) -> dict[str, Any]:
        """The `counts` by label, `lines` of text, and the `actions` that the page may offer."""

    def withdraw(self, key: int) -> None:
        raise NestnerError("this passage cannot be withdrawn.")

    def search(self, seek: Seek) -> tuple[int, list[tuple[int, str]]]:
        """How many passages are found, and the key and an excerpt of the first few."""
        raise NestnerError("there are no texts to search.")

    def save_model(self) -> None:
        raise NestnerError("there is no model to save.")


def mark_of(entity: Entity, suggested_by: str = "") -> Mark:
    was = (entity.start, entity.end, entity.label)
    return Mark(*was, dict(entity.attributes), entity.fragments, suggested_by, was)

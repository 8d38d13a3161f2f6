"""What a student needs of any teacher."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Protocol

from nestner.document import Document
from nestner.tasks.task import Task


class Annotator(Protocol):
    @property
    def labels(self) -> tuple[str, ...]: ...

    @property
    def tasks(self) -> Sequence[Task]:
        """What it can teach besides spans."""

    @property
    def description(self) -> str:
        """What the student's card calls it, such as "a list of terms"."""

    def student_settings(self) -> dict[str, Any]:
        """The settings that suit a student of this teacher, under dotted keys."""

    def pipe(self, documents: Iterable[Document]) -> Iterator[Document]:
        """Each document with the teacher's entities in place of its own, in order.

        An entity's score is its soft target, and none means 1. A teacher that may miss entities
        says in `annotated` where it is sure.
        """

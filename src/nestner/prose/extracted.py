"""What the reader of one kind of file gives."""

from collections.abc import Iterable
from dataclasses import dataclass, field


@dataclass
class Prose:
    """`unread` names the parts of the file whose text is missing, such as "page 3"."""

    text: str
    meta: dict[str, str] = field(default_factory=dict)
    unread: list[str] = field(default_factory=list)


def as_paragraphs(paragraphs: Iterable[str]) -> str:
    """No entity runs across a blank line, so none joins a heading or a cell to the next."""
    return "\n\n".join(filter(None, map(str.strip, paragraphs)))

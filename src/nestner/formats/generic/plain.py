"""Plain text: a document a file, or a document a line."""

from collections.abc import Iterable, Iterator

from nestner.document import Document
from nestner.formats.io.source import Source


def read(source: Source) -> Iterator[Document]:
    if source.options.lines:
        yield from by_line(source.lines(), source)
    else:
        with source.record():
            yield Document(source.text(), id=source.id)


def by_line(lines: Iterable[str], source: Source) -> Iterator[Document]:
    """A blank line is a document too, so that results line up with the input."""
    prefix = f"{source.id}:" if source.id else ""
    return (Document(line, id=f"{prefix}{number}") for number, line in enumerate(lines, 1))

"""A document on a terminal: each line of text, with a bracket under each entity.

A relation is written out under the line in which it ends.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import regex
from rich.cells import cell_len
from rich.console import Console
from rich.segment import Segment, Segments
from rich.style import Style

from nestner.document import Document, Entity
from nestner.relations import Relation, relations_of
from nestner.views.captions import abridged, caption, quoted, sentence_of
from nestner.views.palette import label_colours
from nestner.views.wrapping import Line, displayable, wrap

_NARROWEST = 20
_INDENT = 2
_LONGEST_QUOTE = 40
_RIGHT_TO_LEFT = regex.compile(r"[\p{Bidi_Class=R}\p{Bidi_Class=AL}]")


class _Strokes(NamedTuple):
    start: str
    middle: str
    end: str
    single: str
    gap: str


_BOX_STROKES = _Strokes("└", "─", "┘", "┴", "·")
_ASCII_STROKES = _Strokes("[", "-", "]", "^", ".")


class _Mark(NamedTuple):
    column: int
    shown: str
    style: Style


def draw_all(documents: Iterable[Document], labels: Iterable[str] = ()) -> None:
    """Draw each document on standard output as it comes. A label keeps its colour throughout."""
    console, colours = Console(), label_colours(labels)
    for document in documents:
        colours = label_colours((entity.label for entity in document.entities), colours)
        draw(document, console, colours)


def draw(document: Document, console: Console, colours: Mapping[str, str] | None = None) -> None:
    """Print the document's id, its text with the entities beneath it, and an empty line."""
    width = max(console.width, _NARROWEST)
    colours = label_colours((entity.label for entity in document.entities), colours)
    pen = _Pen(
        width,
        console.encoding,
        _BOX_STROKES if console.encoding.startswith("utf") else _ASCII_STROKES,
        {label: Style(color=colour) for label, colour in colours.items()},
    )
    if document.id is not None:
        heading = wrap(str(document.id), width, console.encoding)
        _print([[_Mark(0, line.shown, Style(dim=True))] for line in heading], console)
    relations = sorted(relations_of(document), key=lambda each: each.span[::-1])[::-1]
    for line, entities in _lines_with_entities(document, width, console.encoding):
        rows = [[_Mark(0, line.shown.rstrip(" "), Style())], *pen.rows(line, entities)]
        while relations and relations[-1].span[1] <= line.end:
            rows += pen.relation_rows(relations.pop())
        _print(rows, console)
    _print([row for each in reversed(relations) for row in pen.relation_rows(each)], console)
    console.line()


def _lines_with_entities(
    document: Document, width: int, encoding: str
) -> Iterator[tuple[Line, list[Entity]]]:
    waiting = list(reversed(document.entities))
    current: list[Entity] = []
    for line in wrap(document.text, width, encoding):
        current = [entity for entity in current if entity.end > line.start]
        while waiting and waiting[-1].start < line.end:
            current.append(waiting.pop())
        yield line, current


def _print(rows: list[list[_Mark]], console: Console) -> None:
    # Segments are written as they are: rich looks for no markup in them.
    segments = []
    for row in rows:
        position = 0
        for mark in sorted(row, key=lambda mark: mark.column):
            segments += [Segment(" " * (mark.column - position)), Segment(mark.shown, mark.style)]
            position = mark.column + cell_len(mark.shown)
        segments.append(Segment.line())
    console.print(Segments(segments), end="", crop=False)


@dataclass(frozen=True, slots=True)
class _Pen:
    width: int
    encoding: str
    strokes: _Strokes
    styles: dict[str, Style]

    def rows(self, line: Line, entities: list[Entity]) -> list[list[_Mark]]:
        """The rows under a line. Short entities go first, so inner ones lie nearest the text."""
        # Some terminals reorder right-to-left text, and then only a quote tells the right words.
        quoting = _RIGHT_TO_LEFT.search(line.shown) is not None
        rows: list[list[_Mark]] = []
        depths = [0] * self.width
        for entity in sorted(entities, key=lambda entity: entity.end - entity.start):
            marks = self._marks(line, entity, self._caption(entity, quoting))
            if not marks:
                continue
            left = min(mark.column for mark in marks)
            right = max(mark.column + cell_len(mark.shown) for mark in marks)
            depth = max(depths[left:right])
            rows += [[] for _ in range(depth + len(marks) - len(rows))]
            for row, mark in enumerate(marks, depth):
                rows[row].append(mark)
            # One more column keeps a caption apart from the next bracket.
            for column in range(left, min(right + 1, self.width)):
                depths[column] = max(depths[column], depth + len(marks))
        return rows

    def relation_rows(self, relation: Relation) -> list[list[_Mark]]:
        words = sentence_of(relation, scored=True, plain=self.strokes is _ASCII_STROKES)
        lines = wrap(words, self.width - _INDENT, self.encoding)
        return [[_Mark(_INDENT, line.shown, self.styles[relation.head.label])] for line in lines]

    def _caption(self, entity: Entity, quoting: bool) -> str:
        words = caption(entity, scored=True)
        if quoting:
            words += f' "{abridged(quoted(entity), _LONGEST_QUOTE)}"'
        return displayable(words, self.encoding)

    def _marks(self, line: Line, entity: Entity, caption: str) -> list[_Mark]:
        """The bracket with its caption inside it, else beside it, else on rows below it."""
        left, bracket = self._bracket(line, entity)
        if not bracket:
            return []
        style, needed = self.styles[entity.label], cell_len(caption)
        spare = len(bracket) - needed - 2
        if spare >= 2 and self.strokes.gap not in bracket:
            before, after = bracket[: spare // 2], bracket[spare // 2 - spare :]
            return [_Mark(left, f"{before} {caption} {after}", style)]
        if left + len(bracket) + 1 + needed <= self.width:
            return [_Mark(left, f"{bracket} {caption}", style)]
        if needed < left:
            return [_Mark(left - needed - 1, f"{caption} {bracket}", style)]
        below = wrap(caption, self.width, self.encoding)
        return [_Mark(left, bracket, style), *(_Mark(0, row.shown, style) for row in below)]

    def _bracket(self, line: Line, entity: Entity) -> tuple[int, str]:
        """The first column and the strokes. An end without a corner goes on in another line."""
        starts, ends = entity.start >= line.start, entity.end <= line.end
        left, right = line.columns_of(entity.start, entity.end)
        if left == right and not (starts or ends):
            return left, ""
        left = min(left, self.width - 1)
        right = max(min(right, self.width), left + 1)
        strokes = [self.strokes.gap if entity.fragments else self.strokes.middle] * (right - left)
        for start, end in entity.fragments:
            if start < line.end and end > line.start:
                first, last = line.columns_of(start, end)
                for column in range(max(first, left), min(last, right)):
                    strokes[column - left] = self.strokes.middle
        if starts:
            strokes[0] = self.strokes.start
        if ends:
            strokes[-1] = self.strokes.single if starts and len(strokes) == 1 else self.strokes.end
        return left, "".join(strokes)

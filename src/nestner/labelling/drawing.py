"""A passage drawn as in every other page, but with words and entities that can be selected."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import pairwise

from nestner.document import Document, Entity, Span
from nestner.labelling.progress import Mark
from nestner.text.lines import deliberate_breaks, paragraphs
from nestner.text.tokens import tokenize
from nestner.views.escaping import html_text
from nestner.views.web.drawing import Pen


class WordPen(Pen):
    """A page's text has escapes and other line ends, so it is never asked for an offset."""

    @staticmethod
    def words(text: str) -> list[Span]:
        return list(tokenize(text))

    def drawn(self, text: str, marks: Sequence[Mark]) -> str:
        self._words = self.words(text)
        # Lines that were only wrapped are wrapped anew.
        starts = (
            at
            for start, end in paragraphs(text)
            for at in (start, *deliberate_breaks(text, start, end))
        )
        firsts = {bisect_left(self._words, (at, 0)) for at in starts} - {0, len(self._words)}
        self._breaks = {self._words[first][0] for first in firsts}
        self._edges = sorted({edge for word in self._words for edge in word})
        self._marks = {each.entity(): (number, each) for number, each in enumerate(marks)}
        return self.marked(text, Document(text, self._marks).entities, (0, len(text)))

    def plain(self, stretch: str, start: int) -> str:
        end = start + len(stretch)
        inner = self._edges[bisect_right(self._edges, start) : bisect_left(self._edges, end)]
        parts = []
        for left, right in pairwise([start, *inner, end] if stretch else []):
            number = bisect_right(self._words, left, key=lambda word: word[1])
            is_word = number < len(self._words) and self._words[number][0] <= left
            content = html_text(stretch[left - start : right - start])
            place = f'data-{"word" if is_word else "before"}="{number}"'
            parts.append(
                f"<span {place}{' class=line-end' * (right in self._breaks)}>{content}</span>"
            )
        return "".join(parts)

    def data_of(self, entity: Entity) -> str:
        number, mark = self._marks[entity]
        return f' data-mark="{number}"' + " data-suggested" * bool(mark.suggested_by)

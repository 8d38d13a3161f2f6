"""Suggesting again what the user has marked before. It needs no training."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from nestner.document import Document, Entity
from nestner.labelling.strings import String, Strings, string_of


class EarlierMarks:
    """A string is suggested if, since it was first marked, it has mostly been marked so."""

    def __init__(self, accepted: Iterable[Document]) -> None:
        self._strings = Strings()
        self._balance = defaultdict[String, Counter[str]](Counter)
        for passage in accepted:
            self.add(passage)

    def add(self, passage: Document) -> None:
        marked = {each for each in passage.entities if not each.fragments}
        for entity in marked:
            self._strings.add(string := string_of(entity.text))
            self._balance[string].setdefault(entity.label, 0)
        for span, string in self._strings.occurrences(passage.text):
            for label in self._balance[string]:
                self._balance[string][label] += 1 if Entity(*span, label) in marked else -1

    def find(self, text: str) -> Iterator[Entity]:
        """The longest first."""
        for span, string in sorted(self._strings.occurrences(text), key=lambda x: -len(x[1])):
            yield from (Entity(*span, label) for label in +self._balance[string])

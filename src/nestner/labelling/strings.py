"""Finding the strings that were marked somewhere wherever else they occur."""

from collections.abc import Iterator

from nestner.document import Span
from nestner.features.spelling import plain_form
from nestner.text.tokens import tokenize, words_of

# The same for "IL-2" and "IL - 2".
String = tuple[str, ...]


def string_of(text: str) -> String:
    """Case counts only in short words, such as "AS" and "as"."""
    return tuple(map(_folded, words_of(text)))


class Strings:
    def __init__(self) -> None:
        self._whole: set[String] = set()
        self._beginnings: set[String] = set()

    def add(self, string: String) -> None:
        self._whole.add(string)
        self._beginnings.update(string[:end] for end in range(1, len(string) + 1))

    def occurrences(self, text: str) -> Iterator[tuple[Span, String]]:
        tokens = list(tokenize(text))
        words = tuple(_folded(text[start:end]) for start, end in tokens)
        for first in range(len(words)):
            for last in range(first, len(words)):
                if (string := words[first : last + 1]) not in self._beginnings:
                    break
                if string in self._whole:
                    yield (tokens[first][0], tokens[last][1]), string


def _folded(word: str) -> str:
    word = plain_form(word)
    return word.casefold() if word.istitle() or len(word) > 4 else word

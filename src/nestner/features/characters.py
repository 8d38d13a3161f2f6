"""The inputs of the character BiLSTM and of the character language models."""

from collections.abc import Iterable
from itertools import accumulate
from unicodedata import normalize

import numpy as np

from nestner.decoding.graphs import Arrays
from nestner.features.batch import LONGEST_WORD, Batch, padded

# A prime. Code points are taken modulo this, so that no alphabet needs storing.
LETTER_ROWS = 4093
_LETTERS_AT_EACH_END = 12


def letters(batch: Batch) -> Arrays:
    """`letters` [U, L] and `letter_counts` [U]. Of a long word, only the two ends are read."""
    words = [normalize("NFC", word) for word in batch.distinct]
    ends = _LETTERS_AT_EACH_END
    codes = [list(map(ord, word[:ends] + word[ends:][-ends:])) for word in words]
    counts = np.array(list(map(len, codes)), dtype=np.int64)
    return {"letters": padded(codes) % LETTER_ROWS, "letter_counts": counts}


def spelled(words: Iterable[str]) -> list[str]:
    """Words as a language model reads them, in pretraining and afterwards."""
    return [normalize("NFC", word[:LONGEST_WORD]) for word in words]


class Alphabet:
    """The characters that a language model knows. Any other is number 0."""

    def __init__(self, characters: str, *, lower_capitals: bool = False) -> None:
        self._lower_capitals = lower_capitals
        self._numbers = {character: number for number, character in enumerate(characters, 1)}

    def encode(self, text: str) -> list[int]:
        return [self._numbers.get(character, 0) for character in text]

    def __call__(self, batch: Batch) -> Arrays:
        """`text` [B, C] holds each window's words between spaces. `spaces` [B, T + 1] finds the
        space before each word, and the one after the last."""
        rows = [spelled(window.words) for window in batch.windows]
        if self._lower_capitals:
            rows = [[word.lower() if word.isupper() else word for word in row] for row in rows]
        texts = [self.encode(f" {' '.join(words)} ") for words in rows]
        spaces = [list(accumulate((len(word) + 1 for word in row), initial=0)) for row in rows]
        counts = np.array(list(map(len, texts)), dtype=np.int64)
        return {"text": padded(texts), "text_lengths": counts, "spaces": padded(spaces)}

"""Subword pieces: in segments that fit a transformer, or word by word for its table alone."""

from collections.abc import Iterator
from functools import lru_cache, partial
from struct import Struct

import numpy as np

from nestner.config.settings import EmbeddingsConfig
from nestner.decoding.graphs import Arrays
from nestner.features.batch import LONGEST_WORD, Batch, Tokens, padded
from nestner.features.spelling import plain_form
from nestner.features.subword_tokenizer import SubwordTokenizer

_WORD_PIECES = 5
_CACHED_WORDS = 1 << 16
_pack_row = Struct(f"={_WORD_PIECES}i").pack


class Subwords:
    def __init__(self, tokenizer_json: str, config: EmbeddingsConfig) -> None:
        self._tokenizer = SubwordTokenizer(tokenizer_json)
        self._real_text = "tokens cut alone" not in config.former_ways
        self._lower_capitals = lower_capitals = bool(config.lower_capitals)
        self._opening, self._closing = self._tokenizer.frame()
        self._room = config.max_pieces - len(self._opening) - len(self._closing)
        self._pieces_of = lru_cache(maxsize=_CACHED_WORDS)(
            partial(_cut, self._tokenizer, lower_capitals)
        )

    def count(self, window: Tokens) -> int:
        if self._real_text:
            return len(self._tokenizer.ids("".join(self._spaced(window))))
        return len(self.pieces(window)[0])

    def pieces(self, window: Tokens) -> tuple[list[int], list[tuple[int, int]]]:
        """A window's pieces, and each pair of a piece's number and a token that it overlaps."""
        if self._real_text:
            return self._tokenizer.aligned(self._spaced(window))
        by_word = [self._pieces_of(word[:LONGEST_WORD]) for word in window.words]
        owners = (token for token, word in enumerate(by_word) for _ in word)
        return [piece for word in by_word for piece in word], list(enumerate(owners))

    def _spaced(self, window: Tokens) -> list[str]:
        """Any white space is one space, so that the layout changes no piece."""
        glued = set(window.glued)
        words = [_spelled(word[:LONGEST_WORD], self._lower_capitals) for word in window.words]
        return [word if token in glued else f" {word}" for token, word in enumerate(words)]

    def __call__(self, batch: Batch) -> Arrays:
        """`pieces` and `piece_mask` [S, P] are the segments. For each of a window's pairs,
        `piece_places` [B, Q] has the piece's flat index, and `piece_words` the token or -1."""
        segments: list[list[int]] = []
        in_segment, at_column, owners = [], [], []
        for window in batch.windows:
            pieces, pairs = self.pieces(window)
            owners.append([token for _, token in pairs])
            rows: list[int] = []
            columns: list[int] = []
            for start, owned in overlapping_segments(len(pieces), self._room):
                rows += [len(segments)] * len(owned)
                columns += [len(self._opening) + piece - start for piece in owned]
                segments.append(self._opening + pieces[start : start + self._room] + self._closing)
            in_segment.append([rows[piece] for piece, _ in pairs])
            at_column.append([columns[piece] for piece, _ in pairs])
        grid = padded(segments, filler=-1)
        return {
            "pieces": grid.clip(0, None),
            "piece_mask": (grid >= 0).astype(np.int64),
            "piece_places": padded(in_segment) * grid.shape[1] + padded(at_column),
            "piece_words": padded(owners, filler=-1),
        }


class WordPieces:
    """`word_pieces` [U, 5]: each distinct word's first piece, its last, some between, and -1.

    If it `recases`, a word all in one case is read in the case that the vocabulary knows best.
    """

    def __init__(self, tokenizer_json: str, *, lower_capitals: bool, recases: bool) -> None:
        self._recases = recases
        self._pieces_of = partial(_cut, SubwordTokenizer(tokenizer_json), lower_capitals)
        self._row_of = lru_cache(maxsize=_CACHED_WORDS)(self._row)

    def __call__(self, batch: Batch) -> Arrays:
        packed = b"".join([self._row_of(word[:LONGEST_WORD]) for word in batch.distinct])
        rows = np.frombuffer(packed, dtype=np.int32).reshape(-1, _WORD_PIECES)
        return {"word_pieces": rows.astype(np.int64)}

    def _row(self, word: str) -> bytes:
        pieces = self._pieces_of(word)
        if self._recases and len(pieces) > 1 and (word.islower() or word.isupper()):
            others = (other for other in (word.lower(), word.capitalize()) if other != word)
            pieces = min([pieces, *map(self._pieces_of, others)], key=len)
        row = pieces[:1] + pieces[-1:] + pieces[1:-1] + [-1] * _WORD_PIECES
        return _pack_row(*row[:_WORD_PIECES])


def _spelled(word: str, lower_capitals: bool) -> str:
    word = plain_form(word)
    if lower_capitals and word.isupper():
        word = word.lower()
    return word.encode(errors="replace").decode()


def _cut(tokenizer: SubwordTokenizer, lower_capitals: bool, word: str) -> list[int]:
    # The space makes it the start of a word for tokenizers that mark those.
    return tokenizer.ids(" " + _spelled(word, lower_capitals))


def overlapping_segments(count: int, room: int) -> Iterator[tuple[int, range]]:
    """Where each segment starts, and the pieces that it answers for: those not near a cut."""
    margin = room // 8
    start = answered = 0
    while start + room < count:
        yield start, range(answered, start + room - margin)
        answered = start + room - margin
        start = answered - margin
    yield start, range(answered, count)

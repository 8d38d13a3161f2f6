"""The light encoder's input: each word as rows of one hashed table.

No word is stored, only hashes. Stored models depend on every detail here: a change needs a
new model format.
"""

import re
import unicodedata
from functools import cache
from itertools import compress, repeat
from string import ascii_lowercase, ascii_uppercase, digits
from struct import Struct
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from nestner.decoding.graphs import Arrays
from nestner.features.batch import LONGEST_WORD, Batch
from nestner.features.spelling import plain_form

# The lower-case word, the word as written, and its shape. Character n-grams follow.
WHOLE_WORD_COLUMNS = 3
SHAPE_COLUMN = 2
COLUMNS = 40
_GRAM_SIZES = (3, 4, 5)
_GRAM_COLUMNS, _LONGEST_GRAM = COLUMNS - WHOLE_WORD_COLUMNS, max(_GRAM_SIZES)

_CACHED_WORDS = 1 << 16
_cache: dict[str, bytes] = {}
# Fewer words are quicker one by one.
_LEAST_AT_ONCE = 8
_ALL_BITS = 0xFFFFFFFF
_CRC_STEPS = np.array([crc32(bytes([n]), _ALL_BITS) ^ _ALL_BITS for n in range(256)], np.uint32)
_ASCII_SHAPES = str.maketrans(
    ascii_uppercase + ascii_lowercase + digits, "X" * 26 + "x" * 26 + "9" * 10
)

_pack_row = Struct(f"={COLUMNS}I").pack
_LONG_RUN = re.compile(r"(.)\1{3,}")
_SHAPE_OF_CATEGORY = {"Lu": "X", "Lt": "X", "Ll": "x", "Lo": "o", "Lm": "o", "Nd": "9"}


@cache
def _grams(length: int) -> list[tuple[int, int]]:
    """The size and the start of each n-gram that is read, of a marked word so long."""
    grams = [(size, at) for size in _GRAM_SIZES for at in range(length - size + 1)]
    if len(grams) > _GRAM_COLUMNS:
        last = len(grams) - 1
        return [grams[step * last // (_GRAM_COLUMNS - 1)] for step in range(_GRAM_COLUMNS)]
    return grams


# For each length of word, each column's kind of n-gram and its start. The last kind is none.
_GRAM_PLACES = np.array(
    [
        [(_GRAM_SIZES.index(size), at) for size, at in grams]
        + [(len(_GRAM_SIZES), 0)] * (_GRAM_COLUMNS - len(grams))
        for grams in map(_grams, range(2, LONGEST_WORD + 3))
    ]
)


def hashed_rows(batch: Batch, table_rows: int) -> Arrays:
    """`rows` [U, COLUMNS]: each distinct word's rows of the table, and 0 where it has fewer."""
    words = [word[:LONGEST_WORD] for word in batch.distinct]
    # Another thread may empty the cache at any time.
    known = list(map(_cache.get, words))
    new = [word for word, row in zip(words, known, strict=True) if row is None]
    fresh = dict(zip(new, _new_hashes(new), strict=True))
    if len(_cache) > _CACHED_WORDS:
        forget_hashes()
    _cache.update(fresh)
    packed = b"".join([row or fresh[word] for word, row in zip(words, known, strict=True)])
    hashes = np.frombuffer(packed, dtype=np.uint32).reshape(-1, COLUMNS)
    return {"rows": _table_rows(hashes, table_rows)}


def forget_hashes() -> None:
    _cache.clear()


def _new_hashes(words: list[str]) -> list[bytes]:
    is_plain = [word.isascii() and word.isalnum() for word in words]
    if sum(is_plain) < _LEAST_AT_ONCE:
        return list(map(hashes_of, words))
    plain = iter(_plain_hashes(list(compress(words, is_plain))))
    return [next(plain) if fits else hashes_of(w) for w, fits in zip(words, is_plain, strict=True)]


def _plain_hashes(words: list[str]) -> list[bytes]:
    """What `hashes_of` gives, for many words of ASCII letters and digits at once."""
    marked = np.frombuffer(f"<{'><'.join(words)}>     ".lower().encode(), dtype=np.uint8)
    # A CRC takes in a byte at a time, so each n-gram's goes on from the shorter one's.
    state, grams = np.full(len(marked) - _LONGEST_GRAM, _ALL_BITS, dtype=np.uint32), []
    for size in range(1, _LONGEST_GRAM + 1):
        state = _CRC_STEPS[(state ^ marked[size - 1 :][: len(state)]) & 0xFF] ^ (state >> 8)
        grams += [~state] * (size in _GRAM_SIZES)
    lengths = np.fromiter(map(len, words), np.int64, len(words))
    kinds, places = _GRAM_PLACES[lengths].transpose(2, 0, 1)
    starts = np.cumsum(lengths + 2) - lengths - 2
    hashes = np.empty((len(words), COLUMNS), dtype=np.uint32)
    hashes[:, WHOLE_WORD_COLUMNS:] = np.stack([*grams, 0 * state])[kinds, starts[:, None] + places]
    written = " ".join(words)
    shapes = _LONG_RUN.sub(_shortened, written.translate(_ASCII_SHAPES))
    for column, (kind, names) in enumerate(
        [(b"w ", written.lower()), (b"c ", written), (b"s ", shapes)]
    ):
        hashes[:, column] = list(map(crc32, names.encode().split(), repeat(crc32(kind))))
    packed, size = hashes.tobytes(), hashes[0].nbytes
    return [packed[at : at + size] for at in range(0, len(packed), size)]


def _table_rows(hashes: NDArray[np.uint32], table_rows: int) -> NDArray[np.int64]:
    # CRCs are linear, so similar strings would collide in whole families without this mixing.
    mixed = (hashes.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(32)
    return np.where(hashes == 0, 0, 1 + mixed.astype(np.int64) % (table_rows - 1))


def hashes_of(word: str) -> bytes:
    word = plain_form(word)
    lower = word.lower()
    marked = f"<{_without_accents(lower)}>"
    grams = [marked[at : at + size] for size, at in _grams(len(marked))]
    names = [f"w {lower}", f"c {word}", f"s {_shape(word)}", *grams]
    hashes = [crc32(name.encode("utf-8", "surrogatepass")) for name in names]
    return _pack_row(*hashes, *[0] * (COLUMNS - len(hashes)))


def _without_accents(word: str) -> str:
    if word.isascii():
        return word
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", word))


def _shape(word: str) -> str:
    shape = "".join([_SHAPE_OF_CATEGORY.get(unicodedata.category(char), char) for char in word])
    return _LONG_RUN.sub(_shortened, shape)


def _shortened(run: re.Match[str]) -> str:
    return run[0][:3]

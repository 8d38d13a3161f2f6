"""Lists of texts and of lists, kept in flat arrays so that a million of them load at once."""

from bisect import bisect_left
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


class Texts(NamedTuple):
    """Texts as one run of UTF-8, with the offset of each."""

    content: Array
    starts: Array

    @classmethod
    def of(cls, texts: Iterable[str]) -> "Texts":
        encoded = [text.encode(errors="replace") for text in texts]
        return cls(np.frombuffer(b"".join(encoded), np.uint8), np.cumsum([0, *map(len, encoded)]))

    def at(self, number: int) -> str:
        return str(
            self.content.data[self.starts.item(number) : self.starts.item(number + 1)], "utf-8"
        )

    def listed(self) -> list[str]:
        return [self.at(number) for number in range(len(self.starts) - 1)]


class Groups(NamedTuple):
    """For each of some whole numbers, its keys, a list of values."""

    keys: Array
    starts: Array
    values: Array

    @classmethod
    def of(cls, keys: Array, values: Array) -> "Groups":
        """The values of one key keep their order."""
        order = np.argsort(keys, kind="stable")
        distinct, starts = np.unique(keys[order], return_index=True)
        return cls(distinct, np.append(starts, len(keys)), values[order])

    def place(self, key: int) -> int | None:
        """The number of the key, among the keys in rising order."""
        keys = self.keys.data  # For a single key, NumPy's own search takes longer to start.
        place = bisect_left(keys, key)
        return place if place < len(keys) and keys[place] == key else None

    def at(self, place: int) -> Array:
        return self.values[self.starts.item(place) : self.starts.item(place + 1)]

    def get(self, key: int) -> Array:
        place = self.place(key)
        return self.values[:0] if place is None else self.at(place)

    def gathered(self, keys: list[int]) -> list[int]:
        """The values of all these keys."""
        own, starts, values = self.keys.data, self.starts.data, self.values.data
        found: list[int] = []
        for key, place in zip(keys, self.keys.searchsorted(keys).tolist(), strict=True):
            if place < len(own) and own[place] == key:
                found += values[starts[place] : starts[place + 1]]
        return found


def count_distinct(keys: Array, values: Array) -> Array:
    """For each key from 0 up, how many different values stand beside it. All are under 2**31."""
    pairs = np.sort(keys.astype(np.int64) << 32 | values)
    return np.bincount(pairs[np.diff(pairs, prepend=-1) != 0] >> 32)

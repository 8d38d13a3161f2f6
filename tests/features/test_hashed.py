"""The hashes of many words at once are those of each word alone."""

import string
from random import Random

import numpy as np
import pytest

from nestner.features import hashed
from nestner.features.batch import LONGEST_WORD, batch_of
from nestner.training.data.examples import Example


@pytest.mark.parametrize("seed", range(5))
def test_a_batch_has_the_rows_of_its_words(seed, monkeypatch):
    random = Random(seed)
    monkeypatch.setattr(hashed, "_CACHED_WORDS", 100)
    alphabets = [string.ascii_letters + string.digits, "aB1", "aaaA", "aé`ß-他"]
    for _ in range(3):
        sizes = [1, 1, 2, *range(1, 70)]
        words = ["".join(random.choices(random.choice(alphabets), k=size)) for size in sizes]
        batch = batch_of([Example(words, [], [])])
        packed = b"".join(hashed.hashes_of(word[:LONGEST_WORD]) for word in batch.distinct)
        wanted = hashed._table_rows(np.frombuffer(packed, dtype=np.uint32), 2**20)
        assert hashed.hashed_rows(batch, 2**20)["rows"].ravel().tolist() == wanted.tolist()

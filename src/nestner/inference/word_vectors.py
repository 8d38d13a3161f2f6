"""The vectors of the words that a model has met, so that it computes each only once."""

from collections.abc import Callable
from itertools import accumulate

import numpy as np

from nestner.decoding.graphs import Arrays
from nestner.features.batch import LONGEST_WORD, Batch
from nestner.inference.runtime import OnnxGraphs
from nestner.storage.folder import WORD_GRAPH

_MOST_BYTES = 16_000_000


class WordVectors:
    """Gives what the word graph would. Any number of threads may call at once."""

    def __init__(self, featurize: Callable[[Batch], Arrays], graphs: OnnxGraphs) -> None:
        self._featurize, self._graphs = featurize, graphs
        self._known: dict[str, bytes] = {}
        self._columns: dict[str, slice] = {}

    def __call__(self, batch: Batch) -> Arrays:
        words = batch.distinct
        # Another thread may forget them at any time.
        known = list(map(self._known.get, words))
        new = [word for word, row in zip(words, known, strict=True) if row is None]
        fresh = iter(self._computed(batch._replace(distinct=new)) if new else ())
        packed = b"".join([row or next(fresh) for row in known])
        vectors = np.frombuffer(packed, dtype=np.float32).reshape(len(words), -1)
        return {name: vectors[:, columns] for name, columns in self._columns.items()}

    def _computed(self, batch: Batch) -> list[bytes]:
        parts = self._graphs(WORD_GRAPH, self._featurize(batch))
        edges = list(accumulate((part.shape[1] for part in parts), initial=0))
        names = self._graphs.outputs(WORD_GRAPH)
        self._columns = dict(zip(names, map(slice, edges, edges[1:]), strict=True))
        rows = list(map(bytes, np.concatenate(parts, axis=1)))
        if len(self._known) * len(rows[0]) > _MOST_BYTES:
            self._known.clear()
        pairs = zip(batch.distinct, rows, strict=True)
        self._known.update({word: row for word, row in pairs if len(word) <= LONGEST_WORD})
        return rows

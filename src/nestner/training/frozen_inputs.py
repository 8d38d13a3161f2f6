"""The inputs of a run's networks. What frozen embeddings say of the corpus is computed once."""

import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import layer_norm

from nestner.architectures.network import OutsideEmbeddings
from nestner.decoding.graphs import Arrays
from nestner.features.batch import Tokens
from nestner.features.featurizer import Featurizer
from nestner.networks.embeddings.embedding import Embedding
from nestner.training.data.examples import Example
from nestner.training.progress import progress_meter

# A run of words, and those of them that are glued to the one before.
Words = tuple[tuple[str, ...], tuple[int, ...]]
Embed = Callable[[Arrays], NDArray[Any]]

_BATCH_TOKENS = 1024
_CENTRE_SAMPLE = 500


def _words(window: Tokens, start: int, end: int) -> Words:
    glued = tuple(token - start for token in window.glued if start < token < end)
    return tuple(window.words[start:end]), glued


class VectorCache:
    """Token vectors by run of words, in half precision, in a temporary file."""

    def __init__(self, embedded: Iterable[tuple[Words, NDArray[Any]]]) -> None:
        self._starts: dict[Words, int] = {}
        with tempfile.TemporaryFile() as file:
            tokens = 0
            for words, vectors in embedded:
                self._starts[words] = tokens
                tokens += len(vectors)
                file.write(vectors.astype(np.float16).tobytes())
            file.flush()
            self._vectors = np.memmap(file, np.float16, "r").reshape(tokens, -1)

    def __call__(self, windows: Sequence[Tokens]) -> tuple[NDArray[np.float32], list[int]]:
        """[B, T, D], and the rows that are not here. Joined examples are looked up in pieces."""
        tokens = max(len(window.words) for window in windows)
        vectors = np.zeros((len(windows), tokens, self._vectors.shape[1]), dtype=np.float32)
        missing = []
        for row, window in enumerate(windows):
            seams = window.seams if isinstance(window, Example) else ()
            for start, end in pairwise([0, *seams, len(window.words)]):
                stored = self._starts.get(_words(window, start, end))
                if stored is None:
                    missing.append(row)
                    break
                vectors[row, start:end] = self._vectors[stored : stored + end - start]
        return vectors, missing

    def centre(self, examples: Sequence[Tokens]) -> Tensor:
        """[D]: the mean of the normalised vectors, in a sample of examples that are here."""
        sample = examples[:: 1 + len(examples) // _CENTRE_SAMPLE]
        looked_up = (self([example]) for example in sample)
        found = [rows[0] for rows, missing in looked_up if not missing]
        vectors = torch.from_numpy(np.concatenate(found))
        return layer_norm(vectors, vectors.shape[1:]).mean(dim=0)


class Frozen(NamedTuple):
    embed: Embed
    width: int
    cache: VectorCache | None


@dataclass(frozen=True)
class Inputs:
    """A batch's features, with the vectors of the frozen embeddings among them."""

    featurizer: Featurizer
    frozen: Mapping[str, Frozen]

    def __call__(self, windows: Sequence[Tokens]) -> Arrays:
        features = dict(self.featurizer(windows))
        for name, (embed, _, cache) in self.frozen.items():
            features[name] = self._completed(cache, embed, windows) if cache else embed(features)
        return features

    def _completed(
        self, cache: VectorCache, embed: Embed, windows: Sequence[Tokens]
    ) -> NDArray[np.float32]:
        """Most batches have a recased copy or a list, which the cache has never seen."""
        vectors, missing = cache(windows)
        if missing:
            computed = embed(self.featurizer([windows[row] for row in missing]))
            vectors[missing, : computed.shape[1]] = computed
        return vectors

    def given(
        self, pretrained: Mapping[str, Embedding], examples: Sequence[Tokens]
    ) -> OutsideEmbeddings:
        """What a new network must know of these inputs."""
        widths = {name: each.width for name, each in self.frozen.items()}
        caches = {name: each.cache for name, each in self.frozen.items() if each.cache}
        return OutsideEmbeddings(
            pretrained, widths, {n: cache.centre(examples) for n, cache in caches.items()}
        )

    def length(self, window: Tokens) -> int:
        """A cached transformer does not run, so its pieces cost nothing."""
        is_cached = "transformer" in self.frozen
        return len(window.words) if is_cached else self.featurizer.length(window)


def embedded(
    embed: Embed, featurizer: Featurizer, corpus: Iterable[Tokens]
) -> Iterator[tuple[Words, NDArray[Any]]]:
    for windows in distinct_batches(featurizer, corpus):
        for window, row in zip(windows, embed(featurizer(windows)), strict=True):
            yield _words(window, 0, len(window.words)), row[: len(window.words)]


def distinct_batches(featurizer: Featurizer, corpus: Iterable[Tokens]) -> Iterator[list[Tokens]]:
    """Each run of words once, with others of its length. It shows the progress."""
    distinct = {_words(window, 0, len(window.words)): window for window in corpus}
    lengths = {words: featurizer.length(window) for words, window in distinct.items()}
    waiting = sorted(lengths, key=lengths.__getitem__)
    with progress_meter("Embedding", sum(len(words[0]) for words in waiting)) as advance:
        while waiting:
            count = max(1, _BATCH_TOKENS // max(1, lengths[waiting[-1]]))
            batch = [distinct[words] for words in waiting[-count:]]
            del waiting[-count:]
            yield batch
            advance(sum(len(window.words) for window in batch))

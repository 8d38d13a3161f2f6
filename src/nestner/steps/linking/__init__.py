"""Linking: each entity gets the concepts of a vocabulary that it stands for."""

import os
from collections.abc import Iterable, Sequence
from copy import copy
from functools import cached_property
from hashlib import sha256
from typing import TYPE_CHECKING, Any, Self

from nestner.document import Document
from nestner.formats.options import ReadOptions
from nestner.steps.linking.learned import Synonym, learn, read_synonyms
from nestner.steps.step import Step

if TYPE_CHECKING:
    from nestner.steps.linking.linker import Linker


class Linking(Step):
    """Links to the concepts of some files, each of which may have one label for all its names."""

    name = "linking"

    def __init__(
        self,
        vocabularies: Iterable[tuple[str | None, str | os.PathLike[str]]],
        reading: ReadOptions,
    ) -> None:
        from nestner.steps.linking.cache import open_vocabulary

        files = [(label, os.fspath(path)) for label, path in vocabularies]
        self._vocabulary = open_vocabulary(files, reading)
        self._model_labels: tuple[str, ...] = ()
        self._learned: list[Synonym] = []

    def __call__(self, document: Document) -> Document:
        return self._linker.link(document)

    @classmethod
    def learn(cls, gold: Sequence[Document], earlier: bytes | None = None) -> bytes | None:
        return learn(gold, read_synonyms(earlier) if earlier else [])

    def for_model(self, labels: Iterable[str], learned: bytes | None = None) -> Self:
        """The labels show which of the vocabulary's are left for one that has no namesake there."""
        step = copy(self)
        step._model_labels, step._learned = tuple(labels), read_synonyms(learned) if learned else []
        return step

    def digest(self) -> bytes:
        digest = sha256()
        for array in self._vocabulary.arrays().values():
            digest.update(array.tobytes())
        return digest.digest()

    def __getstate__(self) -> dict[str, Any]:
        """A copy or a pickle has the whole index, and none of the remembered answers."""
        return {name: value for name, value in vars(self).items() if name != "_linker"}

    @cached_property
    def _linker(self) -> "Linker":
        from nestner.steps.linking.linker import Linker

        return Linker(self._vocabulary, self._learned, self._model_labels)

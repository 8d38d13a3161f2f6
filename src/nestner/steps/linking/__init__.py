"""Linking: each entity gets the concepts of a vocabulary that it stands for."""

import os
from collections.abc import Iterable, Sequence
from copy import copy
from functools import cached_property
from hashlib import sha256
from typing import TYPE_CHECKING, Any, Self

from nestner.document import Document
from nestner.formats.options import ReadOptions
from nestner.steps.linking.learned import learn, read_synonyms
from nestner.steps.step import Step

if TYPE_CHECKING:
    from nestner.steps.linking.linker import Linker


class Linking(Step):
    """Links to the concepts of some files, each of which may have one label for all its names.

    `model_labels` are all the labels that entities can have. They show which of the vocabulary's
    labels are left for a label that has no namesake there.
    """

    name = "linking"

    def __init__(
        self,
        vocabularies: Iterable[tuple[str | None, str | os.PathLike[str]]],
        reading: ReadOptions,
        model_labels: Iterable[str] = (),
    ) -> None:
        from nestner.steps.linking.cache import open_vocabulary

        files = [(label, os.fspath(path)) for label, path in vocabularies]
        self._vocabulary = open_vocabulary(files, reading)
        self._model_labels = tuple(model_labels)
        self._learned = b""

    def __call__(self, document: Document) -> Document:
        return self._linker.link(document)

    @classmethod
    def learn(cls, gold: Sequence[Document]) -> bytes | None:
        return learn(gold)

    def with_learned(self, content: bytes) -> Self:
        read_synonyms(content)  # A damaged file is refused now, and not at the first document.
        step = copy(self)
        step._learned = content
        return step

    def for_labels(self, labels: Iterable[str]) -> Self:
        """This step beside a model that has these labels."""
        step = copy(self)
        step._model_labels = tuple(labels)
        return step

    def digest(self) -> bytes:
        digest = sha256(self._learned + ascii(self._model_labels).encode())
        for array in self._vocabulary.arrays().values():
            digest.update(array.tobytes())
        return digest.digest()

    def __getstate__(self) -> dict[str, Any]:
        """A copy or a pickle has the whole index, and none of the remembered answers."""
        return {name: value for name, value in vars(self).items() if name != "_linker"}

    @cached_property
    def _linker(self) -> "Linker":
        from nestner.steps.linking.linker import Linker

        synonyms = read_synonyms(self._learned) if self._learned else []
        return Linker(self._vocabulary, synonyms, self._model_labels)

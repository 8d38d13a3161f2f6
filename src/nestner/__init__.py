"""Nested named-entity recognition.

The names in `__all__` are the public API. The functions load on first use, so importing is quick
and never needs PyTorch.
"""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from nestner import converters
from nestner.coverage import Coverage
from nestner.document import Concept, Document, Entity, Link
from nestner.errors import NestnerError
from nestner.relations import Relation, relations_of
from nestner.version import __version__

if TYPE_CHECKING:
    from nestner.evaluation.api import evaluate
    from nestner.formats.api import read, write
    from nestner.index.api import build_index
    from nestner.inference.tagger import Tagger, load
    from nestner.teachers.llm.teacher import LanguageModel
    from nestner.training.api import distill, train
    from nestner.training.drafting import draft

# ONNX Runtime reports to its maker unless this is set before it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
Document._converters = converters

__all__ = [
    "Concept",
    "Coverage",
    "Document",
    "Entity",
    "LanguageModel",
    "Link",
    "NestnerError",
    "Relation",
    "Tagger",
    "__version__",
    "build_index",
    "distill",
    "draft",
    "evaluate",
    "load",
    "read",
    "relations_of",
    "train",
    "write",
]

_HOMES = {
    "LanguageModel": "teachers.llm.teacher",
    "Tagger": "inference.tagger",
    "build_index": "index.api",
    "distill": "training.api",
    "draft": "training.drafting",
    "evaluate": "evaluation.api",
    "load": "inference.tagger",
    "read": "formats.api",
    "train": "training.api",
    "write": "formats.api",
}

if not TYPE_CHECKING:  # hidden, so that type checkers still reject a misspelt name

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'nestner' has no attribute {name!r}")
        return getattr(import_module(f"nestner.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__

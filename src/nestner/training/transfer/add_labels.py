"""Adding labels to a trained Multiple LSTM-CRF, without touching its other networks."""

import re
from collections.abc import Iterable

from msgspec.structs import replace

from nestner.config.settings import CrfConfig
from nestner.config.spec import ModelSpec
from nestner.document import Document
from nestner.errors import NestnerError
from nestner.training.transfer.source_model import SourceModel

_PART = re.compile(r"(\d+)-")


def without_known_labels(source: SourceModel, documents: Iterable[Document]) -> list[Document]:
    known = set(source.whole.labels)
    kept = [
        document.with_entities(e for e in document.entities if e.label not in known)
        for document in documents
    ]
    if not any(document.entities for document in kept):
        raise NestnerError(
            f"the data has no label that this model lacks. It has {', '.join(sorted(known))}.",
            source.folder,
        )
    return kept


def joined(source: SourceModel, new: ModelSpec) -> ModelSpec:
    """The new networks come last, so that the others keep their names."""
    groups = source.spec.groups + new.groups
    crf = CrfConfig(tuple(group for group in groups if len(group) > 1))
    labels = tuple(sorted(source.spec.labels + new.labels))
    return replace(new, labels=labels, groups=groups, settings=replace(new.settings, crf=crf))


def renumbered(source: SourceModel, name: str) -> str:
    """The name, in the joined model, of a new network's file or weight."""
    part = _PART.match(name)
    return f"{int(part[1]) + len(source.spec.groups)}-{name[part.end() :]}" if part else name

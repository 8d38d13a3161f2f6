"""Putting an earlier model's weights into a new run's networks."""

from collections.abc import Mapping
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor

from nestner.architectures.network import Network
from nestner.architectures.span.head import SpanHead, label_rows
from nestner.config.spec import ModelSpec, Part
from nestner.config.stack import transformer_mode
from nestner.errors import NestnerError
from nestner.inference.folder import WEIGHTS_FILE, files_of
from nestner.networks.embeddings.embedding import Embedding, Int8Table
from nestner.networks.embeddings.pieces import StaticPieces
from nestner.training.transfer.graph_weights import PIECE_TABLE, graph_weights
from nestner.training.transfer.source_model import SourceModel

_TRANSFORMER = "encoder.embeddings.transformer."
# These may be new to a run.
_OPTIONAL = ("neighbours.", "head.fragments.", "head.attributes.")


def stored_weights(folder: Path) -> dict[str, Tensor]:
    """Prediction does not need this file, so a model may have been copied without it."""
    path = folder / WEIGHTS_FILE
    try:
        return load_file(path) if path.exists() else {}
    except SafetensorError as error:
        raise NestnerError(f"damaged: {error}. Restore the file.", path) from None


class WarmStart:
    def __init__(self, base: SourceModel) -> None:
        self._base = base
        self.weights = stored_weights(base.folder) or self._from_graphs()

    def _from_graphs(self) -> dict[str, Tensor]:
        return {name: torch.tensor(w) for name, w in graph_weights(self._base.files).items()}

    def finished_table(self) -> dict[str, Embedding]:
        """A table of subwords that is kept only as projected. It needs no download."""
        is_static = transformer_mode(self._base.spec.settings) == "static"
        if not is_static or any(".pieces.rows.projection." in name for name in self.weights):
            return {}
        table = self._from_graphs()[PIECE_TABLE]
        return {"pieces": StaticPieces(Int8Table(table), table.size(1))}

    def restore_transformer(self, embeddings: Mapping[str, Embedding]) -> None:
        """Before its frozen vectors are computed, which the layers above it expect tuned."""
        if tuned := files_of(_TRANSFORMER, self.weights):
            embeddings["transformer"].load_state_dict(tuned, strict=False)

    def __call__(self, spec: ModelSpec, network: Network) -> None:
        """The encoder is kept, and as much of the head as fits the new labels."""
        if not (earlier := self._earlier_part(spec)):
            return
        stored = files_of(earlier.prefix, self.weights)
        is_same = (earlier.spec.labels, earlier.spec.groups) == (spec.labels, spec.groups)
        is_span = isinstance(network.head, SpanHead)
        for name, weight in network.weights().items():
            if name.startswith("head.") and not is_same and not is_span:
                continue
            if name.startswith(_OPTIONAL) and not self._is_unchanged(name, stored, spec):
                continue
            rows = _moved_rows(name, earlier.spec.labels, spec.labels) if is_span else None
            try:
                if rows is None:
                    weight.copy_(stored[name].view_as(weight))
                else:
                    weight[list(rows)] = stored[name][list(rows.values())].to(weight)
            except (KeyError, IndexError, RuntimeError):
                cause = f"these are not this model's weights: {name} does not fit."
                path = self._base.folder / WEIGHTS_FILE
                raise NestnerError(cause, path if path.exists() else path.parent) from None

    def _is_unchanged(self, name: str, stored: Mapping[str, Tensor], spec: ModelSpec) -> bool:
        before = self._base.spec
        if name.startswith(("head.attributes.output.", "head.attributes.cues.")):
            return before.outcomes() == spec.outcomes()
        is_per_label = name.startswith(("head.attributes.label.", "head.fragments.output."))
        return name in stored and (before.labels == spec.labels or not is_per_label)

    def _earlier_part(self, spec: ModelSpec) -> Part | None:
        for part in self._base.spec.parts():
            is_own = part.spec.labels == spec.labels or not spec.has_network_per_group()
            if is_own and part.spec.settings.crf.strategy == spec.settings.crf.strategy:
                return part
        return None


def _moved_rows(name: str, before: tuple[str, ...], now: tuple[str, ...]) -> dict[int, int] | None:
    """Where each row of a `span` head's layer was, or None if the layer is not per label."""
    layer = name.removeprefix("head.").partition(".")[0]
    if layer not in label_rows(0, 1):
        return None
    moved: dict[int, int] = {}
    for label in set(before) & set(now):
        new, old = (label_rows(each.index(label), len(each))[layer] for each in (now, before))
        moved.update(zip(new, old, strict=True))
    return moved

"""Putting an earlier model's weights into a new run's networks."""

from collections.abc import Mapping
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor

from nestner.architectures.network import Network
from nestner.architectures.registry import has_network_per_group, parts_of
from nestner.config.spec import ModelSpec, Part
from nestner.config.stack import transformer_mode
from nestner.errors import NestnerError
from nestner.networks.embeddings.embedding import Embedding, Int8Table
from nestner.networks.embeddings.pieces import StaticPieces
from nestner.storage.folder import WEIGHTS_FILE, files_of
from nestner.training.transfer.graph_weights import PIECE_TABLE, graph_weights
from nestner.training.transfer.source_model import SourceModel

_TRANSFORMER = "encoder.embeddings.transformer."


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
        for name, weight in network.weights().items():
            rows = None
            if name.startswith("head."):
                rows = network.head.kept_rows(name.removeprefix("head."), earlier.spec, spec)
            # The side task is not exported, so a model that is only its graphs lacks it.
            if rows == {} or (name.startswith("neighbours.") and name not in stored):
                continue
            try:
                if rows is None:
                    weight.copy_(stored[name].view_as(weight))
                else:
                    weight[list(rows)] = stored[name][list(rows.values())].to(weight)
            except (KeyError, IndexError, RuntimeError):
                cause = f"these are not this model's weights: {name} does not fit."
                path = self._base.folder / WEIGHTS_FILE
                raise NestnerError(cause, path if path.exists() else path.parent) from None

    def _earlier_part(self, spec: ModelSpec) -> Part | None:
        for part in parts_of(self._base.spec):
            is_own = part.spec.labels == spec.labels or not has_network_per_group(spec)
            if is_own and part.spec.settings.crf.strategy == spec.settings.crf.strategy:
                return part
        return None

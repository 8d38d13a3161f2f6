"""The encoder: stacked embeddings under a context layer."""

from collections.abc import Mapping
from typing import NamedTuple

import torch
from torch import Tensor, nn

from nestner.config.settings import EncoderConfig
from nestner.networks.embeddings.embedding import Embedding, Tensors, per_token
from nestner.networks.layers.context import context_layers
from nestner.networks.layers.dropout import Dropout
from nestner.networks.precision import mixed_precision


class Encoding(NamedTuple):
    states: Tensor  # [B, T, width]
    first_layer: Tensor  # [B, T, width]: each half has read only its own side of the token
    vectors: dict[str, Tensor]  # what each embedding gave


class Encoder(nn.Module):
    """`frozen` gives the width of each embedding that arrives among the features, ready made."""

    def __init__(
        self, config: EncoderConfig, trained: Mapping[str, Embedding], frozen: Mapping[str, int]
    ) -> None:
        super().__init__()
        self.config = config
        self.in_bfloat16 = False
        own_inputs = (name for embedding in trained.values() for name in embedding.inputs)
        self.inputs = (*own_inputs, *frozen, "words", "breaks", "lengths")
        widths = {**{name: embedding.width for name, embedding in trained.items()}, **frozen}
        # By name, so that the layers above still fit when a frozen embedding thaws.
        widths = dict(sorted(widths.items()))
        width = sum(widths.values())
        self.embeddings = nn.ModuleDict(trained)
        # Normalised one by one, so that none drowns the others.
        self.norms = nn.ModuleDict({name: nn.LayerNorm(size) for name, size in widths.items()})
        self.line_break = nn.Parameter(torch.randn(width))
        self.projection: nn.Module = nn.Identity()
        if config.projection != "none":
            projected = width if config.projection == "same" else config.projection
            self.projection, width = nn.Linear(width, projected), projected
        self.layers = context_layers(config, width)
        self.width = self.layers.width
        self.dropout, self.locked_dropout = Dropout(config.dropout), Dropout(config.locked_dropout)

    def centre(self, centres: Mapping[str, Tensor]) -> None:
        """Most of a contextual vector is the same in all tokens, and dropout would turn that part
        into noise. So the norms start by subtracting it."""
        for name, centre in centres.items():
            self.norms[name].get_parameter("bias").data = -centre

    def forward(self, features: Tensors) -> Encoding:
        """Mixed precision ends here: the heads' running sums need all their digits."""
        with mixed_precision(features["words"].device, enabled=self.in_bfloat16):
            encoding = self._encode(features)
        return encoding._replace(states=encoding.states.float())

    def _encode(self, features: Tensors) -> Encoding:
        vectors = {
            name: norm(
                self.embeddings[name](features) if name in self.embeddings else features[name]
            )
            for name, norm in self.norms.items()
        }
        by_position = {"words": features["words"].t()}
        stacked = [
            per_token(each if each.dim() == 2 else each.transpose(0, 1), by_position)
            for each in vectors.values()
        ]
        inputs = torch.cat(stacked, dim=2) if len(stacked) > 1 else stacked[0]
        inputs = inputs + features["breaks"].t().unsqueeze(2) * self.line_break
        inputs = self._without_some_tokens(self.dropout(inputs))
        inputs = self.projection(self.locked_dropout(inputs, locked=0))
        states, first_layer = self.layers(inputs, features["lengths"])
        return Encoding(states, first_layer, vectors)

    def _without_some_tokens(self, values: Tensor) -> Tensor:
        if not self.training or not self.config.token_dropout:
            return values
        return values * torch.rand_like(values[:, :, :1]).ge_(self.config.token_dropout)

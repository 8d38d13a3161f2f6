"""A Hugging Face encoder's vectors, averaged over each token's subword pieces."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from nestner.config.settings import EmbeddingsConfig
from nestner.errors import NestnerError
from nestner.networks.embeddings.embedding import Embedding, Tensors
from nestner.networks.embeddings.lower_states import LowerStates

# An ONNX file holds at most 2 GiB, of which the rest of a network needs a little.
MOST_BYTES = 2_080_000_000


def exported_bytes(model: Any) -> int:
    """At the least: a model that is too large has its table of subwords in half precision."""
    return _bytes(model) - _bytes(model.get_input_embeddings()) // 2


def _bytes(module: nn.Module) -> int:
    return sum(parameter.nbytes for parameter in module.parameters())


class TransformerEmbeddings(Embedding):
    inputs = ("words", "pieces", "piece_mask", "piece_places", "piece_words")

    def __init__(self, model: Any, config: EmbeddingsConfig) -> None:
        self.concatenates = config.layer_pooling == "concatenate"
        super().__init__(
            model.config.hidden_size * (config.last_layers if self.concatenates else 1)
        )
        depth = model.config.num_hidden_layers
        self.model, self.last_layers = model, config.last_layers
        self.normalises = self.last_layers > 1 and "layers not normalised" not in config.former_ways
        self.untuned_layers = max(0, depth - (config.tuned_layers or depth))
        self.lower_states: LowerStates | None = None
        # How many values a layer returns, or 0 for a bare tensor.
        self._layer_outputs = 0
        if config.tuned_layers:
            model.requires_grad_(False)
            _layers(model, depth)[-config.tuned_layers :].requires_grad_(True)
        if not config.transformer_dropout:
            for module in model.modules():
                if isinstance(module, nn.Dropout):
                    module.p = 0.0

    def compact(self) -> Embedding:
        self.attend_by("eager")
        if _bytes(self.model) > MOST_BYTES:
            table = self.model.get_input_embeddings().half()
            table.register_forward_hook(lambda module, rows, vectors: vectors.float())
        return self

    def attend_by(self, implementation: str) -> None:
        """Only `eager` exports. A model or a Transformers that lacks another stays as it is."""
        with suppress(AttributeError, ValueError):
            self.model.set_attn_implementation(implementation)

    def recompute_activations(self) -> None:
        """Gradient checkpointing: less memory, for a second forward pass."""
        if not self.model.supports_gradient_checkpointing:
            raise NestnerError("this encoder does not support training.recompute.")
        # Transformers renamed this method.
        enable = getattr(self.model, "activation_checkpointing_enable", None)
        (enable or self.model.gradient_checkpointing_enable)({"use_reentrant": False})

    @torch.no_grad()
    def runs_in_two_parts(self, features: Tensors) -> bool:
        """Tried on a sample, because a stranger's layers may hand on more than their states."""
        if not self.untuned_layers:
            return False
        pieces, mask = features["pieces"], features["piece_mask"]
        outputs = []
        with self._all_layers()[0].register_forward_hook(lambda *call: outputs.append(call[-1])):
            expected = self.eval()._whole(pieces, mask)
        self._layer_outputs = 0 if isinstance(outputs[0], Tensor) else len(outputs[0])
        try:
            found = self._upper(pieces, mask, self.lower(pieces, mask).half().float())
        except Exception:
            return False
        return bool((found - expected)[mask > 0].abs().max() < 1e-2 * expected.abs().max())

    def forward(self, features: Tensors) -> Tensor:
        pieces, mask = features["pieces"], features["piece_mask"]
        if self.lower_states is None:
            by_piece = self._whole(pieces, mask)
        else:
            by_piece = self._upper(pieces, mask, self.lower_states(pieces, mask, self.lower))
        by_window = functional.embedding(features["piece_places"], by_piece.flatten(0, 1))
        return mean_pooled(by_window, features["piece_words"], features["words"].size(1))

    def _whole(self, pieces: Tensor, mask: Tensor) -> Tensor:
        layers = self._levelled(self._states(pieces, mask)[-self.last_layers :])
        return torch.cat(layers, dim=2) if self.concatenates else torch.stack(layers).mean(0)

    @torch.no_grad()
    def lower(self, pieces: Tensor, mask: Tensor) -> Tensor:
        """The tuned layers' input, and beside it the untuned layers' part of the result."""
        nothing = torch.zeros(*pieces.shape, self.model.config.hidden_size)
        with self._skipping(self._all_layers()[self.untuned_layers :], nothing):
            states = self._states(pieces, mask)
        used = self._levelled(states[len(states) - self.last_layers : self.untuned_layers + 1])
        if not self.concatenates and used:
            used = [torch.stack(used).sum(0)]
        return torch.cat([states[self.untuned_layers], *used], dim=2)

    def _upper(self, pieces: Tensor, mask: Tensor, lower: Tensor) -> Tensor:
        entering, *used = lower.split(self.model.config.hidden_size, dim=2)
        with self._skipping(self._all_layers()[: self.untuned_layers], entering.contiguous()):
            tuned = self._states(pieces, mask)[self.untuned_layers + 1 :]
        used += self._levelled(tuned[-self.last_layers :])
        if self.concatenates:
            return torch.cat(used, dim=2)
        return torch.stack(used).sum(0) / self.last_layers

    def _levelled(self, layers: Sequence[Tensor]) -> list[Tensor]:
        """Where a model normalises before each layer, the states grow greatly with depth."""
        size = [self.model.config.hidden_size]
        return [functional.layer_norm(each, size) if self.normalises else each for each in layers]

    def _states(self, pieces: Tensor, mask: Tensor) -> tuple[Tensor, ...]:
        """The embeddings' output, and then each layer's."""
        states: tuple[Tensor, ...] = self.model(
            input_ids=pieces, attention_mask=mask, output_hidden_states=True, return_dict=True
        ).hidden_states
        return states

    def _all_layers(self) -> list[nn.Module]:
        return list(_layers(self.model, self.model.config.num_hidden_layers))

    @contextmanager
    def _skipping(self, layers: list[nn.Module], states: Tensor) -> Iterator[None]:
        """The layers stay in place, where the model may look them up, and only give `states`."""
        output = (states, *[None] * (self._layer_outputs - 1)) if self._layer_outputs else states
        for layer in layers:
            layer.forward = lambda *_, **__: output
        try:
            yield
        finally:
            for layer in layers:
                del layer.forward


def mean_pooled(pieces: Tensor, owners: Tensor, tokens: int) -> Tensor:
    """[B, Q, D] to [B, T, D]. `owners` [B, Q] has each piece's token. No piece gives zeros."""
    owns = (torch.arange(tokens, device=owners.device).unsqueeze(1) == owners.unsqueeze(1)).float()
    return owns @ pieces / owns.sum(dim=2, keepdim=True).clamp(min=1)


def _layers(model: nn.Module, depth: int) -> nn.ModuleList:
    for module in model.modules():
        if isinstance(module, nn.ModuleList) and len(module) == depth:
            return module
    raise NestnerError("this encoder's layers share weights: leave embeddings.tuned_layers unset.")

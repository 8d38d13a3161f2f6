"""An encoder and a head, and the graphs that prediction runs."""

import copy
from collections.abc import Mapping
from pkgutil import resolve_name
from typing import NamedTuple

from torch import Tensor, nn

from nestner.architectures.registry import architecture_of
from nestner.config.settings import Config
from nestner.config.spec import ModelSpec
from nestner.config.stack import trained_embeddings
from nestner.networks.embeddings.characters import CharacterBiLSTM
from nestner.networks.embeddings.embedding import Embedding, Tensors
from nestner.networks.embeddings.hashed import HashedEmbeddings
from nestner.networks.embeddings.lower_states import LowerStates
from nestner.networks.embeddings.transformer import TransformerEmbeddings
from nestner.networks.encoder import Encoder
from nestner.networks.graph import Graph
from nestner.networks.head import Head, Targets
from nestner.networks.neighbours import NeighbourLoss
from nestner.networks.precision import mixed_precision
from nestner.tasks.registry import tasks_of


class OutsideEmbeddings(NamedTuple):
    """The pretrained embeddings that a network copies and tunes, and the frozen ones' widths.

    `centres` are the mean vectors of those that are computed once.
    """

    pretrained: Mapping[str, Embedding] = {}
    frozen: Mapping[str, int] = {}
    centres: Mapping[str, Tensor] = {}


class Network(nn.Module):
    def __init__(self, spec: ModelSpec, given: OutsideEmbeddings) -> None:
        super().__init__()
        config = spec.settings
        architecture = architecture_of(config)
        self.tasks = tasks_of(spec)
        self._graph_names = architecture.graphs(spec)
        trained = {name: _embedding(name, config, given) for name in trained_embeddings(config)}
        self.encoder = Encoder(config.encoder, trained, given.frozen)
        self.encoder.centre(given.centres)
        self.head: Head = resolve_name(architecture.head)(spec, self.encoder.width)
        self.neighbour_weight = config.training.neighbour_loss_weight
        self.neighbours = None
        # The side task needs word vectors of its own, and an LSTM that cannot see the answer.
        # A character language model gives too little of the next word away to spoil it.
        blind = {"vectors", "language_model"}
        sees_context = {"transformer", *given.frozen} & set(self.encoder.norms) - blind
        if self.neighbour_weight and "hashed" in trained and self.encoder.layers.is_one_sided:
            units, dimensions = config.encoder.hidden_units, config.encoder.dimensions
            self.neighbours = None if sees_context else NeighbourLoss(units, dimensions)

    def forward(self, features: Tensors, targets: Targets) -> Tensor:
        """The loss, summed over the batch."""
        encoding, lengths = self.encoder(features), features["lengths"]
        loss = self.head.loss(encoding.states, features, targets)
        if self.neighbours is None:
            return loss
        with mixed_precision(lengths.device, enabled=self.encoder.in_bfloat16):
            side_loss: Tensor = self.neighbours(encoding, features["words"], lengths)
        return loss + self.neighbour_weight * side_loss

    def graphs(self) -> dict[str, Graph]:
        first = Graph(
            self,
            lambda features: self.head.predict(self.encoder(features).states, features),
            self.encoder.inputs + self.head.first_inputs,
            self.head.first_outputs,
        )
        return dict(zip(self._graph_names, [first, *self.head.later_graphs()], strict=True))

    def compact(self) -> "Network":
        """A copy for export, on the CPU, with its tables in fewer bits."""
        network = copy.deepcopy(self).cpu()
        network.encoder.in_bfloat16 = False
        for name, embedding in network.encoder.embeddings.items():
            assert isinstance(embedding, Embedding)
            network.encoder.embeddings[name] = embedding.compact()
        return network.eval()

    def transformers(self) -> list[TransformerEmbeddings]:
        """The one that it tunes, if any."""
        return [each for each in self.modules() if isinstance(each, TransformerEmbeddings)]

    def reuse(self, lower_states: LowerStates | None) -> None:
        for transformer in self.transformers():
            transformer.lower_states = lower_states

    def weights(self) -> dict[str, Tensor]:
        """Those that training changes."""
        return {name: p.detach() for name, p in self.named_parameters() if p.requires_grad}

    def load_weights(self, weights: Mapping[str, Tensor]) -> None:
        own = dict(self.named_parameters())
        for name, tensor in weights.items():
            own[name].detach().copy_(tensor)


def _embedding(name: str, config: Config, given: OutsideEmbeddings) -> Embedding:
    if name == "hashed":
        return HashedEmbeddings(config.encoder)
    if name == "characters":
        return CharacterBiLSTM(config.embeddings.character_units)
    return copy.deepcopy(given.pretrained[name])

"""The embeddings that a run's stages build on, and the files that the model keeps of them."""

import copy
import time
from collections.abc import Iterator, Mapping
from typing import Any

import torch
from numpy.typing import NDArray

from nestner.architectures.network import OutsideEmbeddings
from nestner.config.settings import Config
from nestner.config.spec import ModelSpec
from nestner.config.stack import frozen_embeddings, transformer_mode
from nestner.decoding.graphs import Arrays
from nestner.export.onnx_graphs import OTHER_SAMPLE, export_embedding
from nestner.features.batch import Tokens
from nestner.features.featurizer import Featurizer
from nestner.inference.runtime import OnnxGraphs
from nestner.log import log
from nestner.networks.embeddings.lower_states import LowerStates
from nestner.networks.embeddings.transformer import TransformerEmbeddings
from nestner.networks.graph import frozen_graph
from nestner.networks.precision import mixed_precision, uses_bfloat16
from nestner.storage.folder import graph_file
from nestner.training.data.corpus import Corpus
from nestner.training.frozen_inputs import (
    Embed,
    Frozen,
    Inputs,
    VectorCache,
    distinct_batches,
    embedded,
)
from nestner.training.pretrained.loading import Pretrained


class EmbeddingStore:
    """`inherited` holds an earlier model's lookup files and frozen graphs."""

    def __init__(
        self,
        spec: ModelSpec,
        corpus: Corpus,
        pretrained: Pretrained,
        inherited: Mapping[str, bytes],
        device: torch.device,
    ) -> None:
        self._spec, self._corpus, self._device = spec, corpus, device
        self.embeddings, self.files = dict(pretrained.embeddings), {**pretrained.files, **inherited}
        self._featurizer = Featurizer(spec.settings, self.files)
        self._frozen: dict[str, Frozen] = {}
        self.lower_states: LowerStates | None = None
        self.seconds = 0.0
        if "transformer" in self.embeddings and transformer_mode(spec.settings) != "frozen":
            # An encoder that cannot be exported should fail now, not after hours.
            export_embedding("transformer", self.embeddings["transformer"], self._featurizer)

    def inputs(self, config: Config) -> tuple[OutsideEmbeddings, Inputs]:
        """Of a network with these settings."""
        frozen = {name: self._freeze(name) for name in frozen_embeddings(config)}
        if not self.lower_states and transformer_mode(config) == "tuned":
            self._read_with_untuned_layers()
        inputs = Inputs(self._featurizer, frozen)
        return inputs.given(self.embeddings, self._corpus.examples), inputs

    def _freeze(self, name: str) -> Frozen:
        if name in self._frozen:
            return self._frozen[name]
        if name in self.embeddings and name in frozen_embeddings(self._spec.settings):
            exported = export_embedding(name, self.embeddings[name], self._featurizer)
            self.files[graph_file(name)] = exported
        embed, cache, started = self.embedder(name), None, time.monotonic()
        width = embed(self._featurizer(OTHER_SAMPLE)).shape[2]
        # Word vectors are a cache already.
        if name != "vectors":
            log.info("Computing the frozen vectors: %s.", name.replace("_", " "))
            cache = VectorCache(embedded(embed, self._featurizer, self._all_text()))
        if name == "transformer" and self.lower_states:
            self.lower_states.seal()
        self.seconds += time.monotonic() - started
        return self._frozen.setdefault(name, Frozen(embed, width, cache))

    def _read_with_untuned_layers(self) -> None:
        """For a run with no frozen phase, whose reading would have kept their states."""
        if self._spec.settings.training.epochs == 1 or not self._tuning_can_reuse_states():
            return
        log.info("Reading the corpus with the layers that are not tuned.")
        transformer, started = self.embeddings["transformer"], time.monotonic()
        assert isinstance(transformer, TransformerEmbeddings)
        self.lower_states = LowerStates()
        in_bfloat16 = uses_bfloat16(self._spec.settings, self._device)
        for windows in distinct_batches(self._featurizer, self._all_text()):
            features = {k: torch.from_numpy(a) for k, a in self._featurizer(windows).items()}
            with mixed_precision(self._device, enabled=in_bfloat16):
                self.lower_states(features["pieces"], features["piece_mask"], transformer.lower)
        self.lower_states.seal()
        self.seconds += time.monotonic() - started

    def embedder(self, name: str) -> Embed:
        if name not in self.embeddings:
            exported = OnnxGraphs({name: self.files[graph_file(name)]})
            return lambda features: exported(name, features)[0]
        # The test of two parts also tells the transformer how its layers answer.
        keeps_states = name == "transformer" and self._tuning_can_reuse_states()
        embedding = copy.deepcopy(self.embeddings[name])
        if keeps_states:
            embedding.lower_states = self.lower_states = LowerStates()  # type: ignore[assignment]
        graph = frozen_graph(name, embedding).to(self._device)
        in_bfloat16 = uses_bfloat16(self._spec.settings, self._device)

        def embed(features: Arrays) -> NDArray[Any]:
            with mixed_precision(self._device, enabled=in_bfloat16):
                return graph.run(features)[0]

        return embed

    def _tuning_can_reuse_states(self) -> bool:
        """A GPU computes the untuned layers' states sooner than it would be sent them."""
        config, transformer = self._spec.settings, self.embeddings["transformer"]
        assert isinstance(transformer, TransformerEmbeddings)
        sample = {key: torch.from_numpy(a) for key, a in self._featurizer(OTHER_SAMPLE).items()}
        return (
            self._device.type == "cpu"
            and transformer_mode(config) == "tuned"
            and not config.embeddings.transformer_dropout
            and transformer.runs_in_two_parts(sample)
        )

    def _all_text(self) -> Iterator[Tokens]:
        yield from self._corpus.examples
        for document in self._corpus.dev:
            yield from self._spec.windows(document)

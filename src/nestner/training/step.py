"""A network with its optimisers: one step of learning, and the state that a checkpoint keeps."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import torch
from numpy.typing import NDArray
from torch import Tensor

from nestner.architectures.network import Network, OutsideEmbeddings
from nestner.architectures.registry import parts_of
from nestner.config.spec import ModelSpec
from nestner.decoding.graphs import Arrays
from nestner.errors import NestnerError
from nestner.features.batch import Featurize
from nestner.inference.model import Model
from nestner.networks.precision import uses_bfloat16
from nestner.storage.folder import files_of
from nestner.tasks.task import task_features
from nestner.training.data.examples import Example
from nestner.training.data.targets import targets_of
from nestner.training.distributed import Processes
from nestner.training.optimizers import (
    optimizer_states,
    optimizers_for,
    restore_optimizers,
    split_parameters,
)

_GRADIENT_NORM = 5.0
_TOKENS_IN_SENTENCE = 25


class Blueprint(NamedTuple):
    """All that it takes to build one network and to feed it. `start` sets its first weights."""

    spec: ModelSpec
    given: OutsideEmbeddings
    featurize: Featurize
    start: Callable[[Network], None]


def unexported_model(spec: ModelSpec, featurize: Featurize, networks: Sequence[Network]) -> Model:
    """A model that runs in PyTorch. It has a network for each of its parts."""
    graphs = {
        part.prefix + name: graph
        for part, network in zip(parts_of(spec), networks, strict=True)
        for name, graph in network.eval().graphs().items()
    }

    def run(graph: str, inputs: Arrays) -> list[NDArray[Any]]:
        return graphs[graph].run(inputs)

    return Model(spec, featurize, run)


@contextmanager
def _explaining_full_memory() -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError:
        raise NestnerError(
            "the GPU's memory is full. Repeat the command with --resume, and with "
            "--set training.passes=4 or --set training.recompute=true."
        ) from None


class Learner:
    def __init__(self, blueprint: Blueprint, processes: Processes) -> None:
        self._spec, self._featurize = blueprint.spec, blueprint.featurize
        config = self._spec.settings.training
        self._processes = processes
        torch.manual_seed(config.seed)
        self.network = Network(self._spec, blueprint.given).to(processes.device)
        self.network.encoder.in_bfloat16 = uses_bfloat16(self._spec.settings, processes.device)
        for transformer in self.network.transformers():
            if processes.device.type == "cuda":
                transformer.attend_by("sdpa")
            if config.recompute:
                transformer.recompute_activations()
        blueprint.start(self.network)
        self._best_weights: dict[str, Tensor] = {}
        new, tuned, self._tables = split_parameters(self.network)
        self._dense = new + tuned
        self._optimizers = optimizers_for(self.network, self._spec.settings)

    def model(self) -> Model:
        return unexported_model(self._spec, self._featurize, [self.network])

    def step(self, batch: Sequence[Example], rate_factor: float, seed: int) -> float:
        """Learn from a batch, and return this process's share of its summed loss.

        A seed per step means that no random state has to survive in a checkpoint.
        """
        self._seed(seed + self._processes.rank)
        self.network.train()
        self.network.zero_grad()
        loss, share, passes = 0.0, self._processes.share(batch), self._spec.settings.training.passes
        for first in range(min(passes, len(share))):
            with _explaining_full_memory():
                total = self._loss(share[first::passes])
                (total / self._sentences_in(batch)).backward()
            loss += total.item()
        self._processes.add_gradients(self._dense, self._tables)
        torch.nn.utils.clip_grad_norm_(self._dense, _GRADIENT_NORM, foreach=True)
        for optimizer in self._optimizers.values():
            for group in optimizer.param_groups:
                group["lr"] = rate_factor * group["initial_lr"]
            optimizer.step()
        return loss

    def remember_as_best(self) -> None:
        self._best_weights = {name: t.clone() for name, t in self.network.weights().items()}

    def return_to_best(self) -> None:
        self.network.zero_grad()
        self.network.load_weights(self._best_weights)

    def state(self) -> dict[str, Tensor]:
        tensors = {f"now/{name}": t for name, t in self.network.weights().items()}
        tensors |= {f"best/{name}": t for name, t in self._best_weights.items()}
        return tensors | optimizer_states(self._optimizers)

    def restore(self, tensors: dict[str, Tensor]) -> None:
        self.network.load_weights(files_of("now/", tensors))
        self._best_weights = files_of("best/", tensors)
        restore_optimizers(self._optimizers, tensors)

    def _sentences_in(self, batch: Sequence[Example]) -> float:
        """A batch's examples have like lengths. If their number is fixed, a mean over its tokens
        would make each word of a short sentence count for more."""
        tokens = sum(len(example.words) for example in batch)
        return self._spec.settings.training.batch_sentences or tokens / _TOKENS_IN_SENTENCE

    def _seed(self, seed: int) -> None:
        # torch.manual_seed would also queue a call for each absent kind of device, every step.
        torch.default_generator.manual_seed(seed)
        if self._processes.device.type == "cuda":
            torch.cuda.manual_seed(seed)

    def _loss(self, batch: Sequence[Example]) -> Tensor:
        device = self._processes.device
        arrays = {**self._featurize(batch), **task_features(self.network.tasks, batch)}
        features = {name: torch.from_numpy(array).to(device) for name, array in arrays.items()}
        loss: Tensor = self.network(features, targets_of(batch, self._spec, device))
        return loss

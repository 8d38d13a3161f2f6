"""The parts of a network that are exported, each as one ONNX file."""

from collections.abc import Callable
from itertools import chain
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from nestner.decoding.graphs import Arrays
from nestner.networks.embeddings.embedding import Embedding, Tensors, per_token


class Graph(nn.Module):
    """`compute` uses the weights of `owner`, and turns the named inputs into the outputs.

    `samples` are for the export: an example of each input that no batch and no other graph gives.
    """

    def __init__(
        self,
        owner: nn.Module,
        compute: Callable[[Tensors], tuple[Tensor, ...]],
        inputs: tuple[str, ...],
        outputs: tuple[str, ...],
        samples: Tensors | None = None,
    ) -> None:
        super().__init__()
        self.owner, self.compute, self.samples = owner, compute, samples or {}
        self.inputs, self.outputs = tuple(dict.fromkeys(inputs)), outputs

    def forward(self, *tensors: Tensor) -> tuple[Tensor, ...]:
        return self.compute(dict(zip(self.inputs, tensors, strict=True)))

    @torch.no_grad()
    def run(self, inputs: Arrays) -> list[NDArray[Any]]:
        """Run as ONNX Runtime would, so that one decoder serves both."""
        device = next(chain(self.owner.parameters(), self.owner.buffers())).device
        tensors = (torch.from_numpy(inputs[name]).to(device) for name in self.inputs)
        return [output.cpu().numpy() for output in self(*tensors)]


def scoring_graph(
    head: nn.Module,
    inputs: tuple[str, ...],
    to_scores: Callable[[Tensor], Tensor],
    samples: Tensors | None = None,
) -> Graph:
    """Calls `head` on the inputs, and gives one row of scores for each span."""

    def compute(given: Tensors) -> tuple[Tensor, ...]:
        return (to_scores(head(*given.values())),)

    return Graph(head, compute, inputs, ("scores",), samples)


def frozen_graph(name: str, embedding: Embedding) -> Graph:
    """Gives [B, T, D] under the embedding's name."""
    embedding = embedding.compact().eval()
    return Graph(
        embedding,
        lambda features: (per_token(embedding(features), features).float(),),
        ("words", *embedding.inputs),
        (name,),
    )

"""From PyTorch to ONNX graphs."""

import copy
import io
import warnings
from collections.abc import Mapping

import numpy as np
import onnx
import torch

from nestner.architectures.network import Network
from nestner.decoding.graphs import Arrays
from nestner.document import Document
from nestner.errors import NestnerError
from nestner.features.batch import Featurize
from nestner.inference.runtime import OnnxGraphs
from nestner.networks.embeddings.embedding import Embedding
from nestner.networks.graph import Graph, frozen_graph
from nestner.tasks.task import task_features
from nestner.text.windows import whole_paragraphs

_OPSET = 17
# No two axes have the same size, so that a mix-up cannot go unnoticed.
_SAMPLE = list(whole_paragraphs(Document("a bb\nc d eeeeeeeeeee\n\na b f")))
_SAMPLE_SPANS = np.array([[0, 0, 1], [0, 2, 2], [1, 0, 2], [1, 1, 1]], dtype=np.int64)
OTHER_SAMPLE = [next(whole_paragraphs(Document("The test 1. " * size))) for size in (1, 9, 2)]

_PER_TOKEN = ("windows", "tokens")
# The axes that vary, of every input and output that does not have a row per token.
_AXES = {
    "lengths": ("windows",),
    "rows": ("distinct_words",),
    "vector_rows": ("distinct_words",),
    "word_pieces": ("distinct_words",),
    "letters": ("distinct_words", "letters"),
    "letter_counts": ("distinct_words",),
    "text": ("windows", "characters"),
    "text_lengths": ("windows",),
    "spaces": ("windows", "spaces"),
    **dict.fromkeys(("pieces", "piece_mask"), ("segments", "pieces")),
    **dict.fromkeys(("piece_places", "piece_words"), ("windows", "own_pieces")),
    **dict.fromkeys(("spans", "scores", "boxes", "probabilities", "offsets"), ("spans",)),
    "transitions": (),
    "grid": ("windows", "tokens", "tokens"),
}


def export_network(network: Network, featurize: Featurize) -> dict[str, bytes]:
    sample = {**featurize(_SAMPLE), "spans": _SAMPLE_SPANS, "boxes": _SAMPLE_SPANS}
    sample |= task_features(network.tasks, _SAMPLE)
    return _export(network.compact().graphs(), sample)


def export_embedding(name: str, embedding: Embedding, featurize: Featurize) -> bytes:
    """Checked on another batch, because a stranger's model may bake in the sample's shape."""
    graph = frozen_graph(name, copy.deepcopy(embedding).cpu())
    other = featurize(OTHER_SAMPLE)
    try:
        exported = _export({name: graph}, featurize(_SAMPLE))
        found, expected = OnnxGraphs(exported)(name, other)[0], graph.run(other)[0]
        if np.abs(found - expected).max() > 1e-2 * np.abs(expected).max():
            raise ValueError("its export gives other vectors")
    except Exception as error:
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise NestnerError(
            f"the {name} embedding cannot be exported to ONNX: {cause}. Choose another."
        ) from None
    return exported[name]


def _export(graphs: Mapping[str, Graph], sample: Arrays) -> dict[str, bytes]:
    """A graph may read the outputs of those before it."""
    tensors = {name: torch.from_numpy(array) for name, array in sample.items()}
    exported = {}
    for name, graph in graphs.items():
        tensors |= graph.samples
        # An input that no graph has given is a state of the same shape as the first input.
        inputs = tuple(tensors.get(key, tensors[graph.inputs[0]].clone()) for key in graph.inputs)
        axes = {
            key: dict(enumerate(_AXES.get(key, _PER_TOKEN))) for key in graph.inputs + graph.outputs
        }
        axes |= {key: {0: f"rows_of_{key}"} for key in graph.samples}
        content = io.BytesIO()
        with torch.no_grad(), warnings.catch_warnings():
            # The tracing exporter is the one that handles LSTMs of any length. It warns about
            # its own age and about batch sizes, which the tests of the export cover.
            warnings.simplefilter("ignore")
            tensors.update(zip(graph.outputs, graph.eval()(*inputs), strict=True))
            torch.onnx.export(
                graph,
                inputs,
                content,  # type: ignore[arg-type]
                input_names=list(graph.inputs),
                output_names=list(graph.outputs),
                dynamic_axes=axes,
                opset_version=_OPSET,
                dynamo=False,
            )
        outputs = [(tensors[key], axes[key]) for key in graph.outputs]
        exported[name] = _with_fixed_axes(content.getvalue(), outputs)
    return exported


def _with_fixed_axes(content: bytes, outputs: list[tuple[torch.Tensor, dict[int, str]]]) -> bytes:
    """The exporter loses track of some sizes, which loading checks against the labels."""
    model = onnx.load_from_string(content)
    for output, (sample, varying) in zip(model.graph.output, outputs, strict=True):
        for axis, size in enumerate(output.type.tensor_type.shape.dim):
            if axis not in varying:
                size.dim_value = sample.size(axis)
    fixed: bytes = model.SerializeToString()
    return fixed

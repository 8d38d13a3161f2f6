"""Cutting off the start of a graph, where each word is still on its own."""

from collections.abc import Collection, Iterable

import onnx
from onnx import GraphProto, ModelProto, NodeProto, TensorProto, ValueInfoProto
from onnx.helper import make_graph, make_model, make_tensor_value_info

from nestner.features.featurizer import WORD_INPUTS


def split_words(content: bytes) -> tuple[bytes, bytes]:
    """A graph from distinct words to their vectors, and the rest, which reads those by name."""
    model = onnx.load_from_string(content)
    graph = model.graph
    own = [each for each in graph.input if each.name in WORD_INPUTS]
    others = [each for each in graph.input if each.name not in WORD_INPUTS]
    of_words = _computed_from(own, graph) - _computed_from(others, graph)
    # Each embedding's norm stays behind, because int8 takes the LSTM's range from it.
    norms = (node for node in graph.node if node.op_type == "LayerNormalization")
    crossing = [node.input[0] for node in norms if node.input[0] in of_words]
    vectors = [make_tensor_value_info(name, TensorProto.FLOAT, (None, None)) for name in crossing]
    return _between(own, vectors, model), _between([*vectors, *others], list(graph.output), model)


def _computed_from(inputs: Iterable[ValueInfoProto], graph: GraphProto) -> set[str]:
    names = {each.name for each in inputs}
    for node in graph.node:
        if names.intersection(node.input):
            names.update(filter(None, node.output))
    return names


def _between(
    inputs: Collection[ValueInfoProto], outputs: list[ValueInfoProto], model: ModelProto
) -> bytes:
    given, needed = {each.name for each in inputs}, {each.name for each in outputs}
    nodes: list[NodeProto] = []
    for node in reversed(model.graph.node):
        if needed.intersection(node.output) - given:
            nodes.append(node)
            needed.update(filter(None, node.input))
    weights = [each for each in model.graph.initializer if each.name in needed]
    graph = make_graph(nodes[::-1], model.graph.name, list(inputs), outputs, weights)
    part = make_model(graph, opset_imports=model.opset_import, ir_version=model.ir_version)
    written: bytes = part.SerializeToString()
    return written

"""A `fast` model's weights, read back from its ONNX graphs, so that none is stored twice."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import NodeProto, numpy_helper

from nestner.migrate import migrate_weight_name
from nestner.storage.folder import WORD_GRAPH, graph_file

Weights = dict[str, NDArray[Any]]

PIECE_TABLE = "encoder.embeddings.pieces.rows.table"
# The module that each graph was exported from.
_OWNERS = {WORD_GRAPH: "", "tokens": "", "spans": "head."}
# The exporter names a value after the module that computed it.
_LSTM = re.compile(r"/encoder(?:/layers)?/(layers\.\d+)/(\w+ward)/LSTM_output_0")
_PRODUCT = re.compile(r"(?:/\w+)?/(tokens|start|end|mean|output)/MatMul_output_0")
_PROJECTION = "/encoder/projection/MatMul_output_0"
# PyTorch's gates among ONNX's: input, forget, cell, output.
_GATE_ORDER = [0, 2, 3, 1]


def graph_weights(files: Mapping[str, bytes]) -> Weights:
    """Under their names in the network. What was stored in int8 comes back rounded."""
    weights: Weights = {}
    for name, owner in _OWNERS.items():
        if graph_file(name) not in files:
            continue
        graph = onnx.load_from_string(files[graph_file(name)]).graph
        stored = _as_floats({each.name: numpy_helper.to_array(each) for each in graph.initializer})
        for key, value in stored.items():
            if "::" not in key and not key.startswith("/"):
                own = owner + key.partition(".")[2].removeprefix(owner)
                weights[migrate_weight_name(own).replace(".stored.", ".")] = value
        for node in graph.node:
            weights.update(_unnamed(node, stored))
    return weights


def _as_floats(stored: Weights) -> Weights:
    floats = dict(stored)
    for name, values in stored.items():
        if name.endswith(".table") and values.dtype == np.int8:
            floats[name] = values * stored[name.removesuffix("table") + "scales"][:, None]
        elif f"{name}/scales" in stored:
            floats[name] = values * stored[f"{name}/scales"]
            floats[re.sub("/(rows|columns)$", "", name)] = floats[name]
    return floats


def _unnamed(node: NodeProto, stored: Weights) -> Iterator[tuple[str, NDArray[Any]]]:
    """The exporter rearranges these weights, and forgets their names."""
    output = node.output[0] if node.output else ""
    if node.op_type.startswith("MatMul") and (product := _PRODUCT.match(output)):
        yield f"head.{product[1]}.weight", stored[node.input[1]].T
    elif node.op_type.startswith("MatMul") and output.startswith(_PROJECTION):
        yield "encoder.projection.weight", stored[node.input[1]].T
    elif node.op_type.endswith("LSTM") and (lstm := _LSTM.match(output)):
        from_inputs, from_states, biases = (stored[name][0] for name in node.input[1:4])
        # See `int8_lstm` for the two inputs and the two units that it adds.
        added = 0
        if node.op_type != "LSTM":
            from_inputs, from_states, added = from_inputs[:-2].T, from_states[:-2].T, 2
        parts = {"weight_ih": from_inputs, "weight_hh": from_states}
        parts |= dict(zip(("bias_ih", "bias_hh"), np.split(biases, 2), strict=True))
        for name, values in parts.items():
            gates = np.split(values, len(_GATE_ORDER))
            ordered = [gates[gate][: len(gates[gate]) - added] for gate in _GATE_ORDER]
            yield f"encoder.{lstm[1]}.{lstm[2]}.{name}_l0", np.concatenate(ordered)

"""Running a model's graphs on ONNX Runtime."""

import os
import sys
from contextlib import nullcontext, redirect_stdout
from typing import Any

import onnxruntime
from numpy.typing import NDArray

from nestner.decoding.graphs import Arrays
from nestner.errors import NestnerError

_CPU, _CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
_INT8_OPERATORS = (b"MatMulIntegerToFloat", b"DynamicQuantizeLSTM")


class OnnxGraphs:
    """Each call uses one thread, and any number of threads may call at once.

    Whole batches side by side use cores better than threads inside a small LSTM do.
    """

    def __init__(self, graphs: dict[str, bytes], *, may_use_gpu: bool = False) -> None:
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.inter_op_num_threads = 1
        # Memory patterns are cached per input shape, and shapes never stop varying.
        options.enable_mem_pattern = False
        options.log_severity_level = 3
        has_gpu = may_use_gpu and _has_gpu()
        # ONNX Runtime prints its troubles with CUDA, and standard output is for the results.
        with redirect_stdout(sys.stderr) if has_gpu else nullcontext():
            # It finds the CUDA libraries that pip installed only if asked, which 1.21 first allows.
            if has_gpu and hasattr(onnxruntime, "preload_dlls"):
                onnxruntime.preload_dlls()
            self._sessions = {
                name: onnxruntime.InferenceSession(graph, options, _providers(graph, has_gpu))
                for name, graph in graphs.items()
            }
        for session in self._sessions.values():
            session.disable_fallback()  # which would print in the middle of a run
        self._inputs = {
            name: [given.name for given in session.get_inputs()]
            for name, session in self._sessions.items()
        }

    def last_axes(self, graph: str, count: int) -> tuple[int, ...]:
        """Of the graph's first output."""
        return tuple(self._sessions[graph].get_outputs()[0].shape[-count:])

    def outputs(self, graph: str) -> list[str]:
        return [each.name for each in self._sessions[graph].get_outputs()]

    def __call__(self, graph: str, inputs: Arrays) -> list[NDArray[Any]]:
        needed = {name: inputs[name] for name in self._inputs[graph]}
        outputs: list[NDArray[Any]] = self._sessions[graph].run(None, needed)
        return outputs


def _providers(graph: bytes, has_gpu: bool) -> list[Any]:
    # CUDA has no kernel for the int8 products.
    if not has_gpu or any(name in graph for name in _INT8_OPERATORS):
        return [_CPU]
    # With TF32, the scores would differ from those that chose the threshold.
    return [(_CUDA, {"use_tf32": "0"}), _CPU]


def _has_gpu() -> bool:
    wanted = os.environ.get("NESTNER_DEVICE") or "auto"
    if wanted not in ("auto", "cpu"):
        raise NestnerError(f"NESTNER_DEVICE must be auto or cpu, not {wanted!r}.")
    return wanted == "auto" and _CUDA in onnxruntime.get_available_providers()

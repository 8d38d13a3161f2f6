"""Which of ONNX Runtime's providers is asked for. No GPU is needed."""

import json

import onnxruntime
import pytest

import nestner

CPU, CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"


@pytest.mark.parametrize(
    ("installed", "device", "first"),
    [([CUDA, CPU], "", (CUDA, {"use_tf32": "0"})), ([CUDA, CPU], "cpu", CPU), ([CPU], "auto", CPU)],
)
def test_a_gpu_is_used_where_it_is_installed(monkeypatch, installed, device, first):
    asked, real = [], onnxruntime.InferenceSession

    def session(graph, options, providers):
        asked.append(providers)
        return real(graph, options, [CPU])

    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: installed)
    monkeypatch.setattr(onnxruntime, "InferenceSession", session)
    monkeypatch.setenv("NESTNER_DEVICE", device)
    assert nestner.load("genia")("IL-2 gene").entities
    _words, int8_graph, float_graph = asked
    assert (int8_graph, float_graph[0], float_graph[-1]) == ([CPU], first, CPU)


def test_cuda_is_preloaded_and_its_banner_stays_off_standard_output(monkeypatch, cli):
    """Where CUDA fails to start, the real library prints its banner and falls back to the CPU."""
    steps, create = [], onnxruntime.InferenceSession._create_inference_session

    def preload():
        steps.append("preload")
        print("Failed to load libcudnn")

    def fail_on_cuda(session, providers, *rest):
        if CUDA in str(providers):
            steps.append("session")
            raise RuntimeError("no CUDA device")
        create(session, [CPU], None)

    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: [CUDA, CPU])
    monkeypatch.setattr(onnxruntime, "preload_dlls", preload, raising=False)
    monkeypatch.setattr(onnxruntime.InferenceSession, "_create_inference_session", fail_on_cuda)
    monkeypatch.setattr(onnxruntime.InferenceSession, "_fallback_providers", [CPU], raising=False)
    monkeypatch.delenv("NESTNER_DEVICE", raising=False)
    outcome = cli("predict", "--text", "IL-2 gene")
    assert json.loads(outcome.out)["entities"]
    assert "EP Error" in outcome.err
    assert "libcudnn" in outcome.err
    assert steps == ["preload", "session", "session"]


def test_an_unknown_device_is_refused(monkeypatch):
    monkeypatch.setenv("NESTNER_DEVICE", "gpu")
    with pytest.raises(nestner.NestnerError, match="auto or cpu"):
        nestner.load("genia")

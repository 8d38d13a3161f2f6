"""The client against a real server, with a tiny model and a passage that even it can label."""

import os
import socket
import subprocess
import sys
import time

import pytest
from huggingface_hub import snapshot_download

import nestner

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
LABELS = {
    "labels": {"City": "The name of a city."},
    "examples": [
        {"text": "She lives in Oslo.", "entities": [["Oslo", "City"]]},
        {"text": "We went to Rome.", "entities": [["Rome", "City"]]},
    ],
}


@pytest.fixture(scope="module")
def weights():
    try:
        return snapshot_download(MODEL, allow_patterns=["*.json", "*.safetensors", "*.txt"])
    except OSError as error:
        pytest.skip(f"{MODEL} cannot be downloaded: {error!s:.100}")


@pytest.fixture
def address(weights, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "transformers.cli.transformers", "serve", weights]
    command += ["--host=127.0.0.1", f"--port={port}", "--device=cpu", "--dtype=float32"]
    environment = os.environ | {"HF_HUB_OFFLINE": "1", "OMP_NUM_THREADS": "1"}
    with (
        (tmp_path / "log").open("w") as log,
        subprocess.Popen(command, env=environment, stdout=log, stderr=log) as server,
    ):
        try:
            while not _is_listening(port):
                assert server.poll() is None, (tmp_path / "log").read_text()
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


def _is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def test_a_cut_off_answer_is_asked_again_and_placed(address, weights, tmp_path):
    def drafted(tokens):
        model = nestner.LanguageModel(address, weights, LABELS, {"max_tokens": tokens})
        return nestner.draft(["He works in Paris."], model, answers=tmp_path / "answers")

    with pytest.raises(nestner.NestnerError, match="no passage has an answer"):
        drafted(2)
    assert "cut off" in (tmp_path / "answers").read_text()
    (draft,) = drafted(60)
    assert draft.entities == (nestner.Entity(12, 17, "City"),)

"""Loading by Hub id, against a mock Hub on loopback."""

import hashlib
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from huggingface_hub import constants

import nestner
from nestner import NestnerError
from nestner.storage.hub import download
from nestner.storage.locate import locate

MODEL = {"config.json": b"{}", "model.onnx": b"first"}
ROUTE = re.compile(r"(?:/api/models)?/(\w+/\w+)(?:/(revision|tree|resolve)/(\w+)/?([^?]*))?")


def digest(content):
    return hashlib.sha1(content).hexdigest()


class MockHub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.repositories = {}
        self.fetched = []
        self.refusal = None

    def upload(self, repo_id, files, revision="main"):
        commit = digest(repr(files).encode())
        revisions = self.repositories.setdefault(repo_id, {})
        revisions[revision] = revisions[commit] = commit, files


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        route = ROUTE.match(self.path)
        repo_id, action, revision, name = route.groups() if route else [None] * 4
        if self.server.refusal:
            return self.refuse(*self.server.refusal)
        if repo_id not in self.server.repositories:
            return self.refuse(404, "RepoNotFound")
        if (revision or "main") not in self.server.repositories[repo_id]:
            return self.refuse(404, "RevisionNotFound")
        commit, files = self.server.repositories[repo_id][revision or "main"]
        if action == "resolve":
            self.server.fetched.append(name)
            headers = {"X-Repo-Commit": commit, "ETag": f'"{digest(files[name])}"'}
            return self.answer(200, files[name], headers)
        if action == "tree":
            body = [
                {"type": "file", "path": path, "size": len(content), "oid": digest(content)}
                for path, content in files.items()
            ]
        else:
            body = {"id": repo_id, "sha": commit, "siblings": [{"rfilename": n} for n in files]}
        return self.answer(200, json.dumps(body).encode(), {})

    do_HEAD = do_GET

    def refuse(self, status, code):
        self.answer(status, b"{}", {"X-Error-Code": code})

    def answer(self, status, body, headers):
        self.send_response(status)
        for header in {**headers, "Content-Length": str(len(body))}.items():
            self.send_header(*header)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def hub(monkeypatch, tmp_path):
    with MockHub() as server:
        url = f"http://127.0.0.1:{server.server_port}"
        # The library reads its environment once, on import.
        for name, value in {
            "ENDPOINT": url,
            "HUGGINGFACE_CO_URL_TEMPLATE": url + "/{repo_id}/resolve/{revision}/{filename}",
            "HF_HUB_CACHE": str(tmp_path / "cache"),
            "HF_HUB_OFFLINE": False,
            "HF_HUB_DISABLE_IMPLICIT_TOKEN": True,
            "HF_HUB_DISABLE_TELEMETRY": True,
        }.items():
            monkeypatch.setattr(constants, name, value)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


def test_only_what_prediction_needs_is_fetched(hub):
    others = dict.fromkeys(["model.pkl", "pytorch_model.bin", "model.safetensors"], b"unused")
    hub.upload("org/model", MODEL | others)
    folder = download("org/model", None)
    assert {file.name: file.read_bytes() for file in folder.iterdir()} == MODEL
    assert set(hub.fetched) == set(MODEL)


def test_a_revision_selects_the_version(hub):
    hub.upload("org/model", MODEL, "v1")
    hub.upload("org/model", MODEL | {"model.onnx": b"second"})
    assert (download("org/model", "v1") / "model.onnx").read_bytes() == b"first"
    assert (download("org/model", None) / "model.onnx").read_bytes() == b"second"


def test_offline_needs_a_cached_copy(hub, monkeypatch):
    hub.upload("org/model", MODEL)
    folder = download("org/model", None)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert download("org/model", None) == folder
    with pytest.raises(NestnerError, match=r"org/other: .*no copy is cached"):
        download("org/other", None)


@pytest.mark.parametrize(
    ("repo_id", "revision", "message"),
    [
        ("org/absent", None, "org/absent: .*no such model"),
        ("org/model", "v9", "org/model at revision v9: .*no such revision"),
        ("org/bert", None, "not a nestner model"),
        ("a/b/c", None, "neither a folder nor"),
    ],
)
def test_mistakes_are_named(hub, repo_id, revision, message):
    hub.upload("org/model", MODEL)
    hub.upload("org/bert", {"config.json": b"{}", "pytorch_model.bin": b"weights"})
    with pytest.raises(NestnerError, match=message):
        download(repo_id, revision)


def test_a_gated_model_says_how_to_get_access(hub):
    hub.refusal = 403, "GatedRepo"
    with pytest.raises(NestnerError, match=r"gated.*hf auth login"):
        download("org/model", None)


def test_a_model_folder_uploaded_as_it_is_loads_by_id(hub, tagger, texts, assert_same):
    hub.upload(
        "org/model", {file.name: file.read_bytes() for file in locate("genia").iterdir()}, "v1"
    )
    assert_same(nestner.load("org/model", revision="v1").pipe(texts), tagger.pipe(texts))

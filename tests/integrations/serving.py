"""A real server on loopback: `nestner serve` in a process of its own, or an app in a thread."""

import copy
import re
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass

from nestner.inference.pipeline import Pipeline
from nestner.integrations.server.app import create_app
from nestner.integrations.server.guards import Gate
from nestner.integrations.server.running import server_for

PATIENCE = 120


@dataclass
class Served:
    process: subprocess.Popen | None
    url: str

    @property
    def address(self):
        return "127.0.0.1", int(self.url.rpartition(":")[2])


@contextmanager
def serving(*flags):
    command = [
        sys.executable,
        "-m",
        "nestner",
        "serve",
        "--port=0",
        "--threads=1",
        *map(str, flags),
    ]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as process:
        try:
            said = ""
            while not (url := re.search(r"Serving at (http://127\.0\.0\.1:\d+)", said)):
                line = process.stdout.readline()
                assert line, f"the server did not start: {said}"
                said += line
            yield Served(process, url[1])
        finally:
            process.kill()


def app_of(tagger, *, version="1", key=None, max_bytes=10**6, threshold=None, max_queue=128):
    threshold = tagger.threshold if threshold is None else threshold
    gate = Gate(key, max_bytes)
    return create_app(tagger, version, gate, threshold=threshold, max_queue=max_queue)


@contextmanager
def in_thread(app, port=0):
    server = server_for(app)
    with socket.create_server(("127.0.0.1", port)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            until(lambda: server.started)
            yield Served(None, url)
        finally:
            server.should_exit = True
            thread.join(PATIENCE)


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)


class HeldModel:
    """A tagger's model that waits for the test, and notes the first word of each window."""

    def __init__(self, tagger):
        self._real = tagger._model
        self.spec, self.length = self._real.spec, self._real.length
        self.tagger = copy.copy(tagger)
        self.tagger._pipeline = Pipeline(self, tagger._pipeline.steps)
        self.batches = []
        self.released = threading.Event()

    def read(self, windows):
        self.batches.append(words := [window.words[0] for window in windows])
        assert self.released.wait(PATIENCE)
        if "Jane" in words:
            raise ValueError(f"cannot tag {words}")
        return self._real.read(windows)

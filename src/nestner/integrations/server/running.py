"""Listening on a port, in one process or several, until told to stop."""

import gc
import ipaddress
import multiprocessing
import os
import signal
import socket
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from tempfile import TemporaryDirectory
from typing import Any

import uvicorn
from fastapi import FastAPI
from starlette.types import ASGIApp
from uvicorn.supervisors import Multiprocess

from nestner.errors import NestnerError
from nestner.integrations.server.connections import ImpatientProtocol
from nestner.integrations.server.local_only import LocalOnly
from nestner.integrations.server.metrics import FOLDER_VARIABLE
from nestner.log import log
from nestner.views.notes import showing_notes

_while_the_worker_lives = ExitStack()


def run(
    open_app: Callable[[], FastAPI],
    host: str,
    port: int,
    *,
    workers: int,
    has_key: bool,
    allowed_hosts: Sequence[str] = (),
) -> None:
    """Serve until SIGTERM or Ctrl-C, then finish the requests that were accepted."""
    app = open_app()  # with workers too, so that a bad model is reported once, and now
    if app.state.notice:
        log.info("%s", app.state.notice)
    with _listen(host, port) as listener:
        address, port = listener.getsockname()[:2]
        is_local = ipaddress.ip_address(address).is_loopback
        if not has_key and not is_local:
            log.warning("Anyone who can reach this port can use it. Set NESTNER_API_KEY.")
        names = [host, *allowed_hosts] if allowed_hosts or (is_local and not has_key) else None
        url = f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}"
        if workers == 1:
            _serve(server_for(_made_ready(app, names)), listener, url)
            return
        del app
        gc.collect()
        with TemporaryDirectory(prefix="nestner-metrics-") as os.environ[FOLDER_VARIABLE]:
            config = _config(partial(_worker_app, open_app, names), factory=True, workers=workers)
            _Supervisor(config, [listener]).serve(url)


def server_for(app: ASGIApp) -> uvicorn.Server:
    return uvicorn.Server(_config(app, workers=1))


def _config(app: Callable[..., Any], *, workers: int, factory: bool = False) -> uvicorn.Config:
    return uvicorn.Config(
        app,
        factory=factory,
        workers=workers,
        http=ImpatientProtocol,
        ws="none",
        lifespan="off",
        proxy_headers=False,
        log_level="warning",
        access_log=False,  # a mistaken client could put its text in a URL
    )


def _made_ready(app: FastAPI, host_names: list[str] | None) -> ASGIApp:
    # Or each full collection would walk all the imported modules, and stall every request.
    gc.freeze()
    gc.set_threshold(20_000)  # what a request allocates is gone before a collection sees it
    # The model's thread should not wait long for the interpreter after each graph.
    sys.setswitchinterval(0.001)
    return app if host_names is None else LocalOnly(app, host_names)


def _serve(server: uvicorn.Server, listener: socket.socket, url: str) -> None:
    # Uvicorn raises the signal again once it has stopped, which must not end in a failure status.
    previous = signal.signal(signal.SIGTERM, server.handle_exit)
    try:
        _announce(url)
        server.run([listener])
    finally:
        signal.signal(signal.SIGTERM, previous)


def _announce(url: str) -> None:
    log.info("Serving at %s (Ctrl-C stops)", url)


class _Supervisor(Multiprocess):
    """Uvicorn's would restart a worker for ever, as when memory is short. These end together."""

    _has_lost_a_worker = False
    handle_hup = Multiprocess.handle_term

    def serve(self, url: str) -> None:
        _announce(url)
        self.run()
        if self._has_lost_a_worker:
            raise NestnerError("a worker has stopped. If memory ran out, start fewer --workers.")

    def keep_subprocess_alive(self) -> None:
        if not (self.should_exit.is_set() or all(w.process.is_alive() for w in self.processes)):
            self._has_lost_a_worker = True
            self.should_exit.set()

    def terminate_all(self) -> None:
        self.sockets[0].close()  # or new clients would wait for an answer that never comes
        super().terminate_all()


def _worker_app(open_app: Callable[[], FastAPI], host_names: list[str] | None) -> ASGIApp:
    threading.Thread(target=_stop_with_parent, daemon=True).start()
    _while_the_worker_lives.enter_context(showing_notes())
    return _made_ready(open_app(), host_names)


def _stop_with_parent() -> None:
    """A supervisor that is killed cannot stop its workers."""
    if parent := multiprocessing.parent_process():
        parent.join()
        signal.raise_signal(signal.SIGTERM)


def _listen(host: str, port: int) -> socket.socket:
    try:
        # IPv4 first, since clients that are given "localhost" all try it.
        family, *_, address = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))
        listener = socket.create_server(address, family=family)
    except (OSError, UnicodeError) as error:
        cause = str(getattr(error, "strerror", None) or error).partition(" (")[0]
        raise NestnerError(
            f"cannot listen on {host}, port {port}: {cause}. Choose another --host or --port."
        ) from error
    # Connections inherit this. Without it, each answer's body waits for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener

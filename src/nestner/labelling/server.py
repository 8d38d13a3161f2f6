"""The page's server, on the standard library, since labelling needs only the base install.

It listens on this machine alone. Another site's page cannot use it: a request must have this
server's own name in `Host` and `Origin`, and a secret in its path. The secret also keeps out the
machine's other users.
"""

import json
import os
import secrets
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from socketserver import TCPServer
from threading import Lock
from typing import Any

import msgspec

from nestner.errors import NestnerError
from nestner.labelling.desk import Asked, Desk
from nestner.views.escaping import page_text
from nestner.views.web.frame import asset, policy_for

_MOST_BYTES = 4_000_000
_ADDRESS = "127.0.0.1"


def secret_in(path: Path) -> str:
    """It is kept, so that an open tab works again after a restart."""
    if not path.exists() or not path.stat().st_size:
        with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600), "w") as stream:
            stream.write(secrets.token_urlsafe(16))
    return path.read_text().strip()


class PageServer(ThreadingHTTPServer):
    # On Windows, reuse would let two servers have one port.
    allow_reuse_address = os.name != "nt"
    desk: Desk
    secret: str

    def __init__(self, port: int) -> None:
        try:
            super().__init__((_ADDRESS, port), _Handler)
        except OSError as error:
            cause = f"cannot listen on port {port}: {error.strerror}. Choose another --port."
            raise NestnerError(cause) from None
        self.lock = Lock()
        self.names = {f"{name}:{self.server_address[1]}" for name in (_ADDRESS, "localhost")}

    @property
    def url(self) -> str:
        return f"http://{_ADDRESS}:{self.server_address[1]}/{self.secret}/"

    def server_bind(self) -> None:
        """`HTTPServer` would look up the machine's name, which with no network takes long."""
        TCPServer.server_bind(self)


class _Handler(BaseHTTPRequestHandler):
    server: PageServer
    timeout = 60
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        if self._route() != "":
            self._refuse()
            return
        script = asset("page.js", __package__)
        styles = asset("page.css") + asset("document.css") + asset("page.css", __package__)
        page = asset("page.html", __package__).replace("$styles", styles).replace("$script", script)
        policy = f"{policy_for(script)}; connect-src 'self'; img-src data:; frame-ancestors 'none'"
        self._send(HTTPStatus.OK, "text/html", page, policy)

    def do_POST(self) -> None:
        size = self.headers.get("Content-Length", "")
        if not (size.isdecimal() and int(size) <= _MOST_BYTES):
            self._answer(HTTPStatus.BAD_REQUEST, {"error": "The request is too long."})
            return
        body = self.rfile.read(int(size))
        if (route := self._route()) not in Desk.ROUTES:
            self._refuse()
            return
        try:
            asked = msgspec.json.decode(body, type=Asked)
            with self.server.lock:
                answer = getattr(self.server.desk, route)(asked)
        except (NestnerError, msgspec.DecodeError, UnicodeDecodeError) as error:
            self._answer(HTTPStatus.UNPROCESSABLE_ENTITY, {"error": page_text(str(error))})
        else:
            self._answer(HTTPStatus.OK, answer)

    def _route(self) -> str | None:
        """What follows the secret, if the request may be answered."""
        host = self.headers.get("Host", "")
        is_ours = host in self.server.names and self.headers.get("Origin") in (
            None,
            f"http://{host}",
        )
        secret, slash, route = self.path.removeprefix("/").partition("/")
        has_secret = secrets.compare_digest(secret.encode(), self.server.secret.encode())
        return route if is_ours and has_secret and slash else None

    def _refuse(self) -> None:
        self._answer(
            HTTPStatus.FORBIDDEN, {"error": "Open the address that nestner label printed."}
        )

    def _answer(self, status: HTTPStatus, content: dict[str, Any]) -> None:
        self._send(status, "application/json", json.dumps(content, default=msgspec.to_builtins))

    def _send(
        self, status: HTTPStatus, kind: str, content: str, policy: str = "default-src 'none'"
    ) -> None:
        body = content.encode()
        self.send_response(status)
        self.send_header("Content-Type", f"{kind}; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Content-Security-Policy", policy)
        self.send_header("Cache-Control", "no-store")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *arguments: Any) -> None:
        """A line for each key press would bury the address."""

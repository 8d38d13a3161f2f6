"""A server on loopback that speaks OpenAI's chat protocol, with a function in place of a model."""

import json
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from typing import NamedTuple


class Reply(NamedTuple):
    body: str
    status: int = 200
    headers: tuple = ()


def saying(content, finish_reason="stop", **message):
    choice = {"message": {"content": content, **message}, "finish_reason": finish_reason}
    return Reply(json.dumps({"choices": [choice]}))


def listing(pairs):
    return saying(json.dumps({"entities": [{"text": text, "label": x} for text, x in pairs]}))


@contextmanager
def stand_in(reply_to):
    """`reply_to` gets each passage. The server has an `address`, and lists its `requests`."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.requests.append(
                request | {"headers": {k.lower(): v for k, v in self.headers.items()}}
            )
            reply = reply_to(request["messages"][-1]["content"])
            self.send_response(reply.status)
            for header in (("Content-Type", "application/json"), *reply.headers):
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(reply.body.encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.address, server.requests = f"http://127.0.0.1:{server.server_port}/v1", []
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()

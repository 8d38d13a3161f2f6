"""A job behind the page's real server, in a thread."""

import json
from contextlib import contextmanager
from http.client import HTTPConnection
from threading import Thread
from unittest.mock import patch

from nestner.labelling.desk import Desk
from nestner.labelling.opening import Wishes, labelling
from nestner.labelling.server import PageServer


def project_job(folder, texts, drafts=(), **wishes):
    wishes = {"labels": ["Ship", "Job"], "retrain_every": 0} | wishes
    return labelling(folder, texts, drafts, Wishes(**wishes))


@contextmanager
def serving(job, port=0):
    with job as opened, PageServer(port) as server:
        server.desk, server.secret = Desk(opened), "secret"
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def post(server, path, body=b"{}", **headers):
    connection = HTTPConnection(*server.server_address)
    connection.request("POST", path, body, headers)
    response = connection.getresponse()
    return response.status, json.loads(response.read())


def ask(server, route, **request):
    status, answer = post(server, f"/{server.secret}/{route}", json.dumps(request).encode())
    assert status == 200, answer
    return answer


def without_training():
    """As in the base install."""
    return patch("nestner.extras.find_spec", return_value=None)

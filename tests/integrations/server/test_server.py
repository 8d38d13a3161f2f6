import asyncio
import http.client
import json
import signal
import socket
from concurrent.futures import ThreadPoolExecutor

import httpx
import psutil
import pytest
from fastapi.testclient import TestClient
from integrations.serving import PATIENCE, app_of, in_thread, serving, until

from nestner.formats.generic.native import from_record
from nestner.integrations.server import connections
from nestner.integrations.server.bodies import PredictResponse
from nestner.integrations.server.local_only import LocalOnly

LIMIT = 50_000


@pytest.fixture(scope="module")
def server():
    with serving("--max-bytes", LIMIT, "--api-key", "sesame") as served:
        yield served


@pytest.fixture
def client(server):
    headers = {"Authorization": "Bearer sesame"}
    with httpx.Client(base_url=server.url, headers=headers, timeout=PATIENCE, trust_env=False) as c:
        yield c


def documents(response):
    assert response.status_code == 200, response.text
    return [from_record(record) for record in response.json()["documents"]]


def test_predictions_are_the_taggers(client, tagger, texts, assert_same):
    assert_same(documents(client.post("/predict", json={"texts": texts})), tagger.pipe(texts))
    assert client.post("/predict", json={"texts": []}).json() == {"documents": []}


def test_concurrent_clients_get_their_own_answers(client, tagger, texts, assert_same):
    bodies = [
        {"texts": [f"{text} {number}" for text in texts[: number % 5]], "threshold": level}
        for number in range(32)
        for level in (None, 0.05)
    ]
    with ThreadPoolExecutor(32) as pool:
        answers = list(pool.map(lambda body: documents(client.post("/predict", json=body)), bodies))
    assert [len(answer) for answer in answers] == [len(body["texts"]) for body in bodies]
    assert_same(
        [document for answer in answers for document in answer],
        [tagger(text, threshold=body["threshold"]) for body in bodies for text in body["texts"]],
    )


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (b"", 400, "not valid JSON"),
        (b'{"texts": ["a"', 400, "not valid JSON"),
        (b'{"texts": ["caf\xe9"]}', 400, "UTF-8"),
        (b"[]", 422, "object"),
        (b"{}", 422, "required at `$.texts`"),
        (b'{"texts": "a"}', 422, "$.texts"),
        (b'{"texts": ["a", null]}', 422, "$.texts[1]"),
        (b'{"texts": [], "threshold": 50}', 422, "$.threshold"),
        (b'{"texts": [], "treshold": 0.5}', 422, "not permitted at `$.treshold`"),
        (b'{"texts": [], "threshold": "0.5"}', 422, "$.threshold"),
        (b'{"texts": [], "threshold": NaN}', 422, "$.threshold"),
        (b'{"texts": [], "\\ud83d": 1}', 422, "unicode"),
    ],
)
def test_a_malformed_body_gets_its_cause(client, body, status, cause):
    response = client.post("/predict", content=body)
    assert response.status_code == status
    assert cause in response.json()["detail"]


@pytest.mark.parametrize("kind", ["application/x-www-form-urlencoded", "text/plain", "text/json"])
def test_the_declared_type_of_a_body_does_not_matter(client, kind):
    response = client.post("/predict", content=b'{"texts": []}', headers={"Content-Type": kind})
    assert response.json() == {"documents": []}


@pytest.mark.parametrize("line", [b'\xef\xbb\xbf{"text":"IL-2"}', b'{"text":"IL-2 \\ud83d"}'])
def test_a_byte_order_mark_and_half_an_emoji_are_tagged_as_by_predict(client, cli, tmp_path, line):
    (tmp_path / "in.jsonl").write_bytes(line)
    expected = json.loads(cli("predict", tmp_path / "in.jsonl").out)
    body = line.replace(b'"text":', b'"texts":[').replace(b"}", b"]}")
    assert client.post("/predict", content=body).json() == {"documents": [expected]}
    assert expected["entities"]


def test_deeply_nested_json_is_the_clients_mistake(client):
    body = b'{"other": ' + b"[" * 24_000 + b"]" * 24_000 + b"}"
    assert client.post("/label-studio/setup", content=body).status_code in (400, 422)


def test_the_size_limit_is_exact_with_or_without_a_declared_length(client):
    fitting = b'{"texts": []}'.ljust(LIMIT)
    for body, status in ((fitting, 200), (fitting + b" ", 413)):
        assert client.post("/predict", content=body).status_code == status
        assert client.post("/predict", content=iter([body[:9], body[9:]])).status_code == status


def test_a_large_body_is_refused_before_it_is_sent(server):
    connection = http.client.HTTPConnection(*server.address, timeout=PATIENCE)
    headers = {"Authorization": "Bearer sesame", "Content-Length": str(10**10)}
    connection.request("POST", "/predict", headers=headers)
    with connection.getresponse() as response:
        assert response.status == 413
        assert b"50,000 bytes" in response.read()
    connection.close()


@pytest.mark.parametrize(
    "path",
    ["/predict", "/page/drawing", "/page/file", "/label-studio/setup", "/label-studio/predict"],
)
def test_tagging_needs_the_key(client, path):
    del client.headers["Authorization"]
    assert client.post(path, json={}).status_code == 401
    for wrong in (b"Bearer sesam", b"sesame", b"Bearer s\xe9same", b"Basic \xe9", b"Basic YQ=="):
        assert client.post(path, json={}, headers={"Authorization": wrong}).status_code == 401
    assert client.post(path, json={}, auth=("José", "sesame")).status_code == 422


def test_health_needs_no_key(client, tagger):
    del client.headers["Authorization"]
    for path in ("/health", "/label-studio/health"):
        assert (client.head(path).status_code, client.head(path).content) == (200, b"")
        assert client.get(path).json() == {
            "status": "ok",
            "model": "genia",
            "labels": list(tagger.labels),
            "threshold": tagger.threshold,
        }


def test_openapi_describes_the_real_answers(client, texts):
    response = client.get("/openapi.json")
    schemas = response.json()["components"]["schemas"]
    named = {part.partition('"')[0] for part in response.text.split("#/components/schemas/")[1:]}
    assert named == set(schemas)
    assert "413" in response.json()["paths"]["/predict"]["post"]["responses"]
    (document,) = client.post("/predict", json={"texts": texts[:1]}).json()["documents"]
    assert set(document) == set(schemas["Document"]["required"])
    assert set(document["entities"][0]) == set(schemas["Entity"]["required"])
    assert client.get("/docs").status_code == 404


def test_pieces_and_attributes_are_answered_as_described(tagger, qualified):
    answer = TestClient(app_of(tagger)).post("/predict", json={"texts": [qualified.text]})
    assert (
        PredictResponse(**answer.json()).model_dump(mode="json", exclude_unset=True)
        == answer.json()
    )
    (document,) = documents(answer)
    assert document == qualified
    assert [(each.attributes, each.attribute_scores) for each in document.entities] == [
        (each.attributes, each.attribute_scores) for each in qualified.entities
    ]


def test_metrics_count_and_hold_no_text(client):
    before = metrics(client)
    client.post("/predict", json={"texts": ["Jane Doe", "IL-2"]})
    client.post("/predict?Jane", json={"Jane": "Doe"})
    client.post("/Jane", json={})
    after = metrics(client)
    grown = {name: value - before.get(name, 0) for name, value in after.items()}
    assert grown['nestner_requests_total{route="/predict",status="200"}'] == 1
    assert grown['nestner_requests_total{route="/predict",status="422"}'] == 1
    assert grown['nestner_request_seconds_count{route="/predict"}'] == 2
    assert grown["nestner_texts_total"] == 2
    assert grown["nestner_turn_seconds_sum"] > 0 == after["nestner_queue"]
    assert "Jane" not in client.get("/metrics").text


def metrics(client):
    lines = [line.rpartition(" ") for line in client.get("/metrics").text.splitlines()]
    return {name: float(value) for name, _, value in lines if not name.startswith("#")}


HEALTH = b"GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n"
POST = b"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n"


def test_a_connection_that_brings_no_request_is_closed(tagger, monkeypatch):
    monkeypatch.setattr(connections, "_SECONDS_TO_SEND_HEADERS", 0.2)
    with in_thread(app_of(tagger)) as served:
        at_work = socket.create_connection(served.address, PATIENCE)
        at_work.sendall(POST % 12)
        for answered, then in [
            (b"", b""),
            (b"", HEALTH[:25]),
            (HEALTH, HEALTH[:25]),
            (HEALTH, b"\r\n"),
            (POST % 10**9, b"the rest of a refused body"),
        ]:
            with socket.create_connection(served.address, PATIENCE) as idle:
                if answered:
                    idle.sendall(answered)
                    with http.client.HTTPResponse(idle) as response:
                        response.begin()
                        response.read()
                idle.sendall(then)
                assert idle.recv(1) == b""
        with at_work:
            at_work.sendall(b'{"texts":[]}')
            assert at_work.recv(100).startswith(b"HTTP/1.1 200")


@pytest.mark.parametrize("victim", ["worker", "parent"])
def test_no_worker_outlives_a_crash(victim, monkeypatch, tmp_path):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    with serving("--workers", 2) as served:
        parent = psutil.Process(served.process.pid)

        def workers():
            return [each for each in parent.children() if "spawn_main" in " ".join(each.cmdline())]

        until(lambda: len(workers()) == 2)
        (workers()[0] if victim == "worker" else parent).kill()
        said = served.process.stdout.read()  # ends when the last process that could write does
        assert ("a worker has stopped" in said) == (victim == "worker")
        assert served.process.wait(PATIENCE) != 0


@pytest.mark.parametrize("workers", [1, 2])
def test_sigterm_finishes_what_was_accepted_and_no_text_is_logged(
    workers, tagger, texts, assert_same
):
    body = json.dumps({"texts": texts}).encode()
    with (
        serving("--threshold", 0.1, "--workers", workers) as served,
        socket.create_connection(served.address, PATIENCE) as accepted,
    ):
        for content in (body, body[:-9]):
            url = f"{served.url}/predict?text=IL-2"
            httpx.post(url, content=content, timeout=PATIENCE, trust_env=False)
        for _ in range(8):  # whichever worker answers, it counts the requests of all
            with httpx.Client(base_url=served.url, timeout=PATIENCE, trust_env=False) as client:
                assert metrics(client)["nestner_texts_total"] == len(texts)
        foreign = {"Host": "elsewhere.example"}
        assert httpx.get(served.url, headers=foreign, trust_env=False).status_code == 403
        accepted.sendall(
            b"POST /predict HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\n"
            b"Content-Length: %d\r\n\r\n" % len(body)
        )
        assert accepted.recv(100).startswith(b"HTTP/1.1 100")
        served.process.send_signal(signal.SIGTERM)
        until(lambda: is_closed(served.address))
        accepted.sendall(body)
        with http.client.HTTPResponse(accepted) as response:
            response.begin()
            found = map(from_record, json.load(response)["documents"])
            assert_same(found, tagger.pipe(texts, threshold=0.1))
        assert served.process.wait(PATIENCE) == 0
        assert served.process.stdout.read() == ""


@pytest.mark.parametrize(
    ("header", "value", "status"),
    [
        ("Host", "localhost:8000", 200),
        ("Host", "[::1]:8000", 200),
        ("Host", "Proxy.Example", 200),
        ("Origin", "http://127.0.0.1:8000", 200),
        ("Origin", "https://proxy.example", 200),
        ("Host", "elsewhere.example:8000", 403),
        ("Host", "127.0.0.1.elsewhere.example", 403),
        ("Host", "[", 403),
        ("Origin", "https://localhost.elsewhere.example", 403),
        ("Origin", "null", 403),
    ],
)
def test_with_no_key_another_sites_page_is_refused(tagger, header, value, status):
    transport = httpx.ASGITransport(LocalOnly(app_of(tagger), ["proxy.example:443"]))
    client = httpx.AsyncClient(transport=transport, base_url="http://127.0.0.1")
    response = asyncio.run(client.get("/health", headers={header: value}))
    assert (response.status_code, "--allow-host" in response.text) == (status, status == 403)


def is_closed(address):
    with socket.socket() as probe:
        return probe.connect_ex(address) != 0


def test_mistakes_at_the_start_are_short(cli, server, monkeypatch):
    busy = ["serve", "--port", server.address[1]]
    assert "Choose another --host or --port" in cli(*busy).err
    assert "from 0 to 1" in cli(*busy, "--threshold", 5).err
    assert "from 0 to 1" in cli(*busy, "--threshold", 5, "--workers", 2).err
    assert "no such model" in cli(*busy, "-m", "absent").err
    monkeypatch.setenv("NESTNER_API_KEY", "")
    outcome = cli(*busy)
    assert outcome.code == 1
    assert "the API key must be" in outcome.err


def test_a_list_of_terms_is_served_alone(tmp_path):
    (terms := tmp_path / "terms.tsv").write_text("breast cancer\tDisease\tD1\ncancer\tDisease")
    with serving("--terms", terms) as served, httpx.Client(trust_env=False) as client:
        assert client.get(f"{served.url}/health").json()["labels"] == ["Disease"]
        (found,) = documents(
            client.post(f"{served.url}/predict", json={"texts": ["Breast cancer"]})
        )
    assert [(each.text, each.meta, [c.id for c in each.concepts]) for each in found.entities] == [
        ("Breast cancer", {"found_by": "terms"}, ["D1"]),
        ("cancer", {"found_by": "terms"}, []),
    ]

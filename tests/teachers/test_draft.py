"""`nestner draft`, against stand-in servers on loopback."""

import json
import os
import re
import signal
import socket
import time
from pathlib import Path
from threading import Barrier

import pytest

import nestner

SHIPS = ["Pequod", "Rachel", "Bounty", "Beagle", "Victory", "Argo"]
LINES = [f"The {ship} sailed at dawn." for ship in SHIPS]
LABELS = '[labels]\nShip = "A vessel\'s name."\nPort = { description = "A harbour." }\n'


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("NESTNER_LLM_KEY", raising=False)
    Path("labels.toml").write_text(LABELS)
    Path("texts.txt").write_text("\n".join(LINES))


@pytest.fixture
def ships(replies):
    return lambda text: replies.listing((x, "Ship") for x in re.findall("|".join(SHIPS), text))


@pytest.fixture
def draft(cli):
    def run(server, *flags, texts=("texts.txt", "--lines")):
        named = ["--labels=labels.toml", "--llm", getattr(server, "address", server)]
        return cli("draft", *texts, *named, "--llm-model=big", "-o", "drafts.jsonl", *flags)

    return run


def asked(server):
    return sorted(request["messages"][-1]["content"] for request in server.requests)


def found():
    return sorted(e.text for each in nestner.read("drafts.jsonl") for e in each.entities)


def test_drafts_are_placed_and_marked_as_a_model_s(draft, serve, ships):
    outcome = draft(server := serve(ships))
    assert f"To send to {server.address}: 6 passages with 30 words" in outcome.err
    assert (asked(server), found()) == (sorted(LINES), sorted(SHIPS))
    for each in nestner.read("drafts.jsonl"):
        assert each.meta["model_labelled"] == "big"
        assert each.annotated == nestner.Coverage(["Port", "Ship"])
    request = server.requests[0]
    assert "Ship: A vessel's name.\nPort: A harbour." in request["messages"][0]["content"]
    assert '"enum": ["Ship", "Port"]' in json.dumps(request["response_format"])


def test_requests_run_side_by_side(draft, serve, ships):
    three = Barrier(3, timeout=60)
    draft(serve(lambda text: (three.wait(), ships(text))[1]), "--parallel=3")
    assert found() == sorted(SHIPS)


def test_a_dry_run_sends_and_writes_nothing(draft, serve, ships):
    assert "2 passages with 10 words" in draft(server := serve(ships), "--dry-run", "-n2").err
    assert (server.requests, list(Path().glob("drafts*"))) == ([], [])


FAILURES = {
    "cut off": lambda r: r.saying('{"entities": []}', "length"),
    "refused": lambda r: r.saying(None, refusal="I cannot."),
    "refused, by a filter": lambda r: r.saying("", "content_filter"),
    "malformed": lambda r: r.saying("There are none."),
    "malformed, empty": lambda r: r.saying(""),
    "malformed, another shape": lambda r: r.saying('{"ships": ["Argo"]}'),
    "malformed, no label": lambda r: r.saying('{"entities": [{"text": "Argo"}]}'),
    "malformed, only thought": lambda r: r.saying("<think>```json\n[]\n```"),
    "malformed, deep": lambda r: r.saying('{"a":' * 5000),
    "malformed, no choice": lambda r: r.Reply('{"choices": []}'),
    "malformed, a page": lambda r: r.Reply("<html>\x1b[2J"),
    "rejected by the server": lambda r: r.Reply('{"error": "too long"}', 400),
    "impossible to place": lambda r: r.listing([("Titanic", "Ship"), ("Argo", "Boat")]),
}


@pytest.mark.parametrize("failure", FAILURES)
def test_a_failure_is_no_passage_without_entities(draft, serve, ships, replies, failure):
    reply = FAILURES[failure](replies)
    outcome = draft(serve(lambda text: reply if "Argo" in text else ships(text)))
    assert f"Answers that were {failure.partition(',')[0]}: 1." in outcome.err
    assert "\x1b" not in outcome.err
    assert sorted(each.text for each in nestner.read("drafts.jsonl")) == sorted(LINES[:-1])


@pytest.mark.parametrize(
    "wrapping", ["Sure:\n```json\n%s\n```", "<think>Is it {a}?</think>\n%s", '{"entities": %s}']
)
def test_a_server_may_ignore_the_schema(draft, serve, replies, wrapping):
    said = wrapping % '[{"text": "Argo", "label": "SHIP"}, {"text": "Nemo", "label": "Ship"}]'
    outcome = draft(serve(lambda text: replies.saying(said if "Argo" in text else "[]")))
    assert "6 of 6 passages, with 1 entities, 1 Ship. Strings that could not be placed: 1." in (
        outcome.err
    )
    (argo,) = (each for each in nestner.read("drafts.jsonl") if each.entities)
    assert argo.meta["unplaced"] == [{"text": "Nemo", "label": "Ship"}]


def test_whole_texts_are_put_together_and_can_be_scored(draft, serve, ships, replies, cli):
    text = "\n\n".join(f"{line} {'All was calm at sea. ' * 4}".strip() for line in LINES)
    entities = [nestner.Entity(at := text.index(x), at + len(x), "Ship") for x in SHIPS]
    nestner.write([nestner.Document(text, entities)], "gold.jsonl")
    server = serve(lambda text: replies.saying("", "length") if "Beagle" in text else ships(text))
    draft(server, "--all", texts=["gold.jsonl"])
    (whole,) = nestner.read("drafts.jsonl")
    assert [whole.annotated.has_span(e.start, e.end) for e in entities] == [1, 1, 1, 0, 1, 1]
    score = json.loads(cli("evaluate", "gold.jsonl", "--pred=drafts.jsonl", "--json").out)
    assert (score["overall"]["precision"], score["overall"]["recall"]) == (1, pytest.approx(5 / 6))


def test_after_a_stop_nothing_is_asked_twice(draft, serve, ships, replies):
    first = serve(lambda text: ships(text) if len(first.requests) < 3 else replies.Reply("", 402))
    assert draft(first, "--parallel=1").code == 1
    assert (len(first.requests), Path("drafts.jsonl").exists()) == (3, False)
    with Path("drafts.jsonl.answers").open("a") as file:
        file.write('{"key":"half a li')
    draft(second := serve(ships), "-n5")
    draft(second, "--overwrite")
    answered = [request["messages"][-1]["content"] for request in first.requests[:2]]
    assert sorted(answered + asked(second)) == sorted(LINES)
    assert found() == sorted(SHIPS)


def test_an_answer_that_is_under_way_at_ctrl_c_is_kept(draft, serve, ships, caplog):
    def interrupting(text):
        os.kill(os.getpid(), signal.SIGINT)
        while "under way" not in caplog.text:
            time.sleep(0.01)
        time.sleep(0.1)
        return ships(text)

    assert draft(first := serve(interrupting), "--parallel=1").code == 130
    draft(second := serve(ships))
    assert len(first.requests) == 1
    assert sorted(asked(first) + asked(second)) == sorted(LINES)


def test_what_is_asked_again(draft, serve, ships, replies):
    server = serve(lambda text: replies.saying("", "length") if "Argo" in text else ships(text))

    def count(*flags):
        server.requests.clear()
        assert draft(server, "--overwrite", *flags).code == 0
        return len(server.requests)

    assert [count(), count(), count("--retry-failed")] == [6, 0, 1]
    assert count("--llm-option=max_tokens=", "--llm-option=max_completion_tokens=9000") == 1
    assert "max_tokens" not in server.requests[0]
    assert server.requests[0]["max_completion_tokens"] == 9000
    Path("labels.toml").write_text(LABELS.replace("vessel", "boat"))
    assert count() == 6


def test_it_waits_when_it_is_told_to(draft, serve, ships, replies):
    times = []

    def busy_at_first(text):
        times.append(time.monotonic())
        return ships(text) if times[1:] else replies.Reply("", 429, [("Retry-After", "1")])

    assert "answered 429" in draft(serve(busy_at_first), "--parallel=1").err
    assert times[1] - times[0] >= 1
    assert found() == sorted(SHIPS)


def test_a_run_that_only_fails_stops_early(draft, serve, replies):
    Path("texts.txt").write_text("\n".join(f"Ship number {n} sailed." for n in range(200)))
    server = serve(lambda text: replies.Reply('{"error": "no response_format here"}', 400))
    outcome = draft(server, "--parallel=1")
    assert (outcome.code, Path("drafts.jsonl").exists()) == (1, False)
    assert "no response_format here" in outcome.err
    assert len(server.requests) < 200


def test_the_key_goes_to_the_server_alone(draft, serve, ships, replies, monkeypatch):
    monkeypatch.setenv("NESTNER_LLM_KEY", "sesame")
    echo = replies.Reply("sesame is wrong", 400)
    outcome = draft(server := serve(lambda text: echo if "Argo" in text else ships(text)))
    assert server.requests[0]["headers"]["authorization"] == "Bearer sesame"
    assert "KEY is wrong" in outcome.err
    assert not any("sesame" in path.read_text() for path in Path().iterdir())


def test_the_environment_sends_nothing_elsewhere(draft, serve, ships, monkeypatch):
    other = serve(ships)
    for name in ("OPENAI_BASE_URL", "http_proxy", "all_proxy"):
        monkeypatch.setenv(name, other.address)
    monkeypatch.setenv("no_proxy", "")
    for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_ADMIN_KEY"):
        monkeypatch.setenv(name, "secret")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "Authorization: secret\nX-Key: secret")
    assert "--llm ADDRESS" in draft("").err
    draft(server := serve(ships))
    assert (other.requests, len(server.requests)) == ([], 6)
    assert "secret" not in json.dumps(server.requests)


def test_texts_follow_no_redirect(draft, serve, ships, replies):
    other = serve(ships)
    moved = replies.Reply("", 307, [("Location", f"{other.address}/chat/completions")])
    assert "no redirect" in draft(serve(lambda text: moved)).err
    assert other.requests == []


def test_a_server_that_is_not_running_is_named(draft, monkeypatch):
    monkeypatch.setattr("nestner.teachers.llm.server._RETRIES", 0)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{deaf.getsockname()[1]}/v1"
        assert f"{address}: the server cannot be reached" in draft(address).err


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda address: address.removeprefix("http://"), "whole address"),
        (lambda address: address.replace("//", "//me:sesame@"), "cannot hold a key"),
        (lambda address: f"{address}?key=sesame", "cannot hold a key"),
    ],
)
def test_a_bad_address_is_refused(draft, serve, ships, change, message):
    outcome = draft(change(serve(ships).address))
    assert message in outcome.err
    assert "sesame" not in outcome.err


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('Ship = "A vessel."', "Under a line [labels]"),
        ("[labels]", "name some labels"),
        ('[labels]\nShip = " "', "needs a description"),
        ('[labels.Ship]\ndescription = "A vessel."\nexample = ["Argo"]', "unknown field `example`"),
        (f'{LABELS}[[examples]]\ntext = "Go."\nentities = [["Argo", "Ship"]]', "an example lists"),
    ],
)
def test_a_bad_labels_file_is_refused(draft, serve, ships, content, message):
    Path("labels.toml").write_text(content)
    assert message in draft(server := serve(ships)).err
    assert server.requests == []


@pytest.mark.parametrize("name", ["drafts.jsonl", "drafts.jsonl.answers"])
def test_a_file_in_the_way_is_kept(draft, serve, ships, name):
    Path(name).write_text("mine")
    assert draft(server := serve(ships)).code == 1
    assert (server.requests, Path(name).read_text()) == ([], "mine")


def test_from_python_with_examples(serve, ships):
    labels = {
        "labels": {"Ship": {"description": "A vessel.", "examples": ["Nautilus"]}},
        "instructions": "Leave out {the}.",
        "examples": [{"text": "On the Fram.", "entities": [["Fram", "Ship"]]}],
    }
    server = serve(ships)
    model = nestner.LanguageModel(server.address, "big", labels)
    drafts = nestner.draft([LINES[0], "", LINES[0]], model, count=None)
    assert [[e.text for e in each.entities] for each in drafts] == [["Pequod"], [], ["Pequod"]]
    ((system, *turns),) = ([each["content"] for each in x["messages"]] for x in server.requests)
    assert 'Examples: "Nautilus"' in system
    assert "Leave out {the}." in system
    assert turns == ["On the Fram.", '{"entities": [{"text": "Fram", "label": "Ship"}]}', LINES[0]]

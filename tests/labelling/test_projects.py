"""A project of `nestner label`, through its page's routes."""

import json
import re
import subprocess
import sys
import time
from concurrent.futures import Future
from dataclasses import replace
from types import SimpleNamespace

import psutil
import pytest
from conftest import ROOT
from labelling.running import ask, post, project_job, serving

import nestner
from nestner import Coverage, Document, Entity, NestnerError
from nestner.labelling import learning
from nestner.labelling.collection import context_of

WORDS = ["brig", "cook", "rain", "wind", "rope"]
TEXTS = [Document(f"On day {n} we saw a {WORDS[n % 5]}.", id=str(n)) for n in range(60)]


def accept_next(server, seek=None):
    passage = ask(server, "open", seek=seek)["passage"]
    found = re.finditer("brig", passage["text"])
    marks = [{"start": each.start(), "end": each.end(), "label": "Ship"} for each in found]
    ask(server, "accept", key=passage["key"], marks=marks)
    return passage


def ids(path):
    return {each.id for each in nestner.read(path)}


def test_the_test_is_the_same_random_draw_whatever_is_sought_and_has_no_suggestions(tmp_path):
    for name, seek in (("plain", None), ("sought", {"words": "brig"})):
        with serving(project_job(tmp_path / name, TEXTS)) as server:
            shown = [accept_next(server, seek) for _ in range(30)]
        assert not any(each["marks"] for each in shown if each["note"])
        assert any(each["marks"] for each in shown)
    test = ids(tmp_path / "plain/test.jsonl")
    assert len(test) == 6
    assert test == ids(tmp_path / "sought/test.jsonl")
    assert test.isdisjoint(ids(tmp_path / "sought/train.jsonl"))


def test_a_skipped_suggestion_is_not_gold_and_a_skipped_test_passage_is_not_replaced_at_once(
    tmp_path,
):
    meta = {"model_labelled": "llm", "unplaced": ["x"], "year": 1850}
    drafts = [Document(f"A {w} here.", [Entity(2, 6, "Ship")], meta=meta) for w in WORDS[:2]]
    with serving(project_job(tmp_path, [], drafts)) as server:
        first = ask(server, "open")["passage"]
        assert first["marks"][0]["suggested_by"] == "llm"
        second = ask(server, "skip", key=first["key"], marks=first["marks"])["passage"]
        ask(server, "accept", key=second["key"], marks=second["marks"])
    (saved,) = nestner.read(tmp_path / "train.jsonl")
    assert (saved.text, saved.meta) == (second["text"], {"year": 1850})
    with serving(project_job(tmp_path, TEXTS)) as server:
        while not (passage := ask(server, "open")["passage"])["note"]:
            accept_next(server)
        assert not ask(server, "skip", key=passage["key"])["passage"]["note"]


def test_a_label_that_is_added_later_was_not_looked_for_before(tmp_path):
    with serving(project_job(tmp_path, TEXTS, labels=["Ship"])) as server:
        accept_next(server, {"words": "brig"})
    with serving(project_job(tmp_path, TEXTS, labels=["Job"])) as server:
        assert "before you added Job" in ask(server, "back")["passage"]["note"]
        accept_next(server)
    coverages = [each.annotated for each in nestner.read(tmp_path / "train.jsonl")]
    assert coverages == [Coverage(["Ship"]), Coverage(["Job", "Ship"])]


def test_only_the_pages_own_requests_are_answered(tmp_path):
    with serving(project_job(tmp_path, TEXTS)) as server:
        key, port = ask(server, "open")["passage"]["key"], server.server_address[1]
        body = json.dumps({"key": key}).encode()
        assert server.server_address[0] == "127.0.0.1"
        for path, headers in [
            ("/accept", {}),
            ("/wrong/accept", {}),
            ("/secret/__init__", {}),
            ("/secret/accept", {"Origin": "https://site.example"}),
            ("/secret/accept", {"Origin": f"http://127.0.0.1:{port + 1}"}),
            ("/secret/accept", {"Host": f"site.example:{port}"}),
        ]:
            assert post(server, path, body, **headers)[0] == 403
        mark = {"start": 0, "end": 2, "label": "Ship"}
        for bad in ({"end": 999}, {"label": "Fish"}, {"start": -1}, {"fragments": [[0, 999]]}):
            body = json.dumps({"key": key, "marks": [mark | bad]}).encode()
            assert post(server, "/secret/accept", body)[0] == 422
        for body in (b"{", b'{"key": 1}', b"{}"):
            assert post(server, "/secret/accept", body)[0] == 422
    assert not (tmp_path / "train.jsonl").exists()


def test_no_other_writer_is_overwritten(tmp_path):
    with serving(project_job(tmp_path, TEXTS)) as server:
        accept_next(server)
        with pytest.raises(NestnerError, match="has this open"), project_job(tmp_path, TEXTS):
            pass
        edited = (tmp_path / "train.jsonl").read_text() + '{"text": "Mine.", "entities": []}\n'
        (tmp_path / "train.jsonl").write_text(edited)
        with pytest.raises(AssertionError, match="another program"):
            accept_next(server)
    assert (tmp_path / "train.jsonl").read_text() == edited


def test_the_command_refuses_a_project_among_its_texts_or_in_a_used_folder(cli, tmp_path):
    (texts := tmp_path / "texts").mkdir()
    (texts / "a.txt").write_text("A brig.")
    (tmp_path / "b.txt").write_text("A brig.")
    for inputs, project, more, cause in [
        (texts, texts / "project", ["--labels=A"], "lie apart"),
        (tmp_path / "b.txt", texts, ["--labels=A"], "no project"),
        (texts, tmp_path / "new", [], "say what to mark"),
    ]:
        assert cause in cli("label", inputs, "--project", project, "--port=0", *more).err
    assert [each.name for each in texts.iterdir()] == ["a.txt"]


def test_the_model_learns_without_the_test_is_scored_on_it_and_is_saved(tmp_path, monkeypatch):
    rounds = []

    def at_once(self, given):
        rounds.append(given := replace(given, pool=list(given.pool)))
        (done := Future()).set_result(
            (learning.run_round(replace(given, epochs=3)), nestner.load(given.model, threads=1))
        )
        return done

    monkeypatch.setattr(learning.Learner, "start", at_once)
    with serving(project_job(tmp_path, TEXTS, retrain_every=1000)) as server:
        assert "needs 10 passages" in post(server, "/secret/save")[1]["error"]
        for _ in range(40):
            accept_next(server)
        ask(server, "save")
        lines = " ".join(ask(server, "status")["status"]["lines"])
    (given,) = rounds
    assert {each.id for each in given.test}.isdisjoint(x.id for x in (*given.train, *given.pool))
    test = nestner.read(tmp_path / "test.jsonl")
    f1 = nestner.evaluate(test, nestner.load(tmp_path / "model").pipe(test)).overall.f1
    assert f1 > 0.5
    assert f"F1 {100 * f1:.1f}" in lines
    assert "is saved in" in lines


def test_with_the_base_install_a_model_suggests_and_a_kill_loses_and_leaves_nothing(tmp_path):
    texts = ["IL-2 binds.", "It rained.", "The NF-kappa B site in T cells."]
    (tmp_path / "a.txt").write_text("\n".join(texts))
    (tmp_path / "sitecustomize.py").write_text(
        "import sys\nsys.modules.update(torch=None, fastapi=None, starlette=None, onnx=None)"
    )
    flags = ["--lines", "--project=p", "-m", "genia", "--port=0", "--no-browser"]
    command = [sys.executable, "-m", "nestner", "label", "a.txt", *flags]
    environment = {"PYTHONPATH": f"{tmp_path}:{ROOT / 'src'}"}
    with subprocess.Popen(command, cwd=tmp_path, env=environment, stderr=-1, text=True) as process:
        try:
            address = next(filter(None, (re.search(r":(\d+)/(\S+)/", x) for x in process.stderr)))
            server = SimpleNamespace(
                server_address=("127.0.0.1", int(address[1])), secret=address[2]
            )
            while (status := ask(server, "status")["status"])["is_busy"]:
                time.sleep(0.2)
            assert "Retraining needs torch" in status["lines"][-1]
            passage = ask(server, "open")["passage"]
            assert passage["marks"][0]["suggested_by"] == "the model"
            ask(server, "accept", key=passage["key"], marks=passage["marks"])
            children = psutil.Process(process.pid).children()
        finally:
            process.kill()
        # The pipe ends only once the children, which share it, have ended too.
        process.stderr.read()
    assert children
    assert nestner.read(tmp_path / "p/train.jsonl")[0].entities


def test_the_context_of_a_passage_has_whole_words():
    before, after = context_of("Dunkirk " * 100, 403, 410)
    assert (before[:10], after[-10:]) == ("… Dunkirk ", " Dunkirk …")
    assert context_of("a b c", 2, 3) == ("a ", " c")

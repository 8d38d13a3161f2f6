import json
import shutil
import signal
import subprocess
import sys

import pytest

import nestner
from nestner import guard
from nestner.atomic import atomic_file
from nestner.inference.tagger import locate


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def record(text):
    return json.dumps({"text": text, "entities": [{"start": 0, "end": 3, "label": "X"}]}) + "\n"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    files = {
        "b/a.txt": "p53 binds",
        "b/a.ann": "T1\tprotein 0 3\tp53\n",
        "b/later.txt": "not annotated yet",
        "b/annotation.conf": "# ours\n[entities]\nprotein\n\tUnused\n",
        "b/visual.conf": "[drawing]\nprotein\tbgColor:red\n",
        "c/one.jsonl": record("one"),
        "c/two.jsonl": record("two"),
        "n.csv": "text\np53 binds\n",
    }
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(content)
    (tmp_path / "link.jsonl").symlink_to(tmp_path / "c/one.jsonl")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize(
    "command",
    [
        "predict b/a.txt -o b/a.ann --to jsonl",
        "predict --text p53 -o b/a.txt",
        "predict b -o b --to brat --overwrite",
        "predict b -o b/later.txt",
        "predict c/one.jsonl -o link.jsonl --overwrite",
        "convert b b/a.ann --to jsonl --overwrite",
        "convert b b/annotation.conf",
        "convert b/a.ann b --to brat --overwrite",
        "convert c c/one.jsonl",
        "convert c link.jsonl",
        "evaluate b --pred b --report b/a.ann",
        "evaluate c --pred c --errors c/two.jsonl",
        "split c/one.jsonl -o c --overwrite",
    ],
)
def test_no_input_is_replaced(cli, project, command):
    before = snapshot(project)
    outcome = cli(*command.split())
    assert (outcome.code, snapshot(project)) == (1, before)
    assert "Choose another" in outcome.err or ".html" in outcome.err


@pytest.mark.parametrize(
    ("stream", "mode", "command"),
    [
        ("stdin", "r", "predict --text-column text -o n.csv"),
        ("stdout", "a", "predict n.csv"),
    ],
)
def test_a_redirected_input_is_not_replaced(cli, project, monkeypatch, stream, mode, command):
    with (project / "n.csv").open(mode) as file, monkeypatch.context() as patch:
        patch.setattr(sys, stream, file)
        assert "would replace an input" in cli(*command.split()).err
    assert (project / "n.csv").read_text() == "text\np53 binds\n"


def test_the_model_is_an_input(cli, project):
    model = shutil.copytree(locate("genia"), project / "model")
    assert cli("predict", "n.csv", "-m", model, "-o", model / "config.json").code == 1
    assert cli("predict", "n.csv", "-m", model, "-o", model / "tagged.jsonl").code == 0


def test_converting_in_place_keeps_what_it_does_not_write(cli, project):
    (project / "b/bad.txt").write_text("edited")
    (project / "b/bad.ann").write_text("T1\tprotein 0 3\tp53\n")
    before = snapshot(project)
    assert cli("convert", "b", "b", "--to", "brat", "--overwrite", "--skip-bad").code == 0
    assert snapshot(project) == before


def test_a_program_keeps_the_texts_that_await_annotation(project):
    nestner.write(nestner.read("c"), "b", format="brat", overwrite=True)
    assert (project / "b/later.txt").exists()
    assert [each.text for each in nestner.read("b")] == ["one", "two"]


@pytest.mark.parametrize(
    "command",
    [
        "convert c c/all.jsonl",
        "convert c c/brat --to brat --overwrite",
        "predict c -o c/tagged.jsonl",
        "predict c -o tagged --to brat --overwrite",
        "split c -o c/parts --test 0 --overwrite",
        "split c -o parts --test 0 --to brat --overwrite",
        "evaluate b --pred b --report b/report.html --errors b/errors.csv",
    ],
)
def test_a_second_run_gives_the_same(cli, project, command):
    assert cli(*command.split()).code == 0
    first = snapshot(project)
    assert (cli(*command.split()).code, snapshot(project)) == (0, first)


def test_earlier_output_may_grow_but_shrinks_only_when_asked(cli, project):
    cli("convert", "c", "c/all.jsonl")
    (project / "c/six.jsonl").write_text(record("six"))
    cli("convert", "c", "c/all.jsonl")
    assert len(nestner.read("c/all.jsonl")) == 3
    (project / "c/two.jsonl").unlink()
    assert "--overwrite" in cli("convert", "c", "c/all.jsonl").err
    cli("convert", "c", "c/all.jsonl", "--overwrite")
    assert [each.text for each in nestner.read("c/all.jsonl")] == ["one", "six"]


@pytest.mark.parametrize("name", ["train.py", "test/mine.txt"])
def test_a_split_replaces_only_a_split(cli, project, name):
    (project / "parts" / name).parent.mkdir(parents=True)
    (project / "parts" / name).write_text("mine")
    assert "would delete" in cli("split", "c", "-o", "parts", "--test", "0", "--overwrite").err


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_no_draft_stays_behind(project, number):
    program = (
        "import signal; from nestner.atomic import atomic_file\n"
        f"with atomic_file('out'): signal.raise_signal({int(number)})"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode != 0
    assert len(list(project.glob(".out*"))) == (number == signal.SIGKILL)
    with atomic_file("out") as first:
        first.write(b"first")
        with atomic_file("out"):  # must not take the live draft for a dead one
            pass
    assert (list(project.glob(".out*")), (project / "out").read_text()) == ([], "first")


def test_brat_output_does_not_replace_a_text_that_is_not_annotated_yet(cli, project):
    (project / "x.jsonl").write_text(record("one").replace("{", '{"id": "later", ', 1))
    before = snapshot(project)
    assert "has no .ann yet" in cli("convert", "x.jsonl", "b", "--to", "brat", "--overwrite").err
    assert snapshot(project) == before


def test_brat_in_place_keeps_names_that_it_would_not_choose(cli, project):
    for name in ("later.txt", "why?", "A"):
        (project / f"b/{name}.txt").write_text(name)
        (project / f"b/{name}.ann").write_text("")
    texts = {path: text for path, text in snapshot(project).items() if path.suffix == ".txt"}
    assert cli("convert", "b", "b", "--to", "brat", "--overwrite").code == 0
    assert {path: path.read_bytes() for path in project.rglob("*.txt")} == texts


@pytest.mark.parametrize("heir_of", ["gone", "gone/config.json"])
def test_a_deleted_input_no_longer_stands_in_the_way(tmp_path, monkeypatch, heir_of):
    """A file system may give its identity to a new file."""
    (tmp_path / "gone").mkdir()
    (tmp_path / "gone" / "config.json").touch()
    real, output = guard._identities, tmp_path / "best.toml"
    reused = real(tmp_path / heir_of)
    monkeypatch.setattr(guard, "_identities", lambda *at: reused if at == (output,) else real(*at))
    with guard.command():
        guard.reading(tmp_path / "gone" / "config.json")
        with pytest.raises(nestner.NestnerError, match="input"):
            guard.check_folder(output)
        shutil.rmtree(tmp_path / "gone")
        guard.check_folder(output)

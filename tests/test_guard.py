import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import nestner
from nestner import guard
from nestner.atomic import atomic_file
from nestner.storage.locate import locate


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
    (tmp_path / "links").mkdir()
    (tmp_path / "links/one.jsonl").symlink_to(tmp_path / "c/one.jsonl")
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
        "convert c c/one.jsonl --overwrite",
        "convert c/one.jsonl c/one.jsonl --overwrite --skip-bad",
        "predict c -o c/one.jsonl --overwrite",
        "predict links -o c/one.jsonl --overwrite",
        "pick n.csv -m genia --labelled c -o c/two.jsonl --overwrite",
        "predict --text p53 --terms n.csv -o n.csv --overwrite",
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
    assert (
        cli("predict", "n.csv", "-m", model, "-o", model / "config.json", "--overwrite").code == 1
    )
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


@pytest.fixture(params=["with inodes", "without"])
def any_drive(request, monkeypatch):
    """Some drives on Windows give every file the inode 0."""
    real = Path.stat

    def stat(path, **options):
        mode, _, *rest = real(path, **options)
        return os.stat_result((mode, 0, *rest))

    if request.param == "without":
        monkeypatch.setattr(Path, "stat", stat)


@pytest.mark.parametrize(
    "command",
    [
        "convert c all.jsonl",
        "convert c brat --to brat",
        "predict c -o tagged.csv",
        "pick c -m genia -o picked.jsonl",
        "show c -o index.html",
        "split c -o parts --test 0 --to brat",
        "export genia -o copy",
    ],
)
def test_an_output_is_replaced_only_when_asked(cli, project, any_drive, command):
    before = snapshot(project)
    assert cli(*command.split()).code == 0
    first = snapshot(project)
    edited = max(path for path in first.keys() - before.keys() if path.suffix != ".conf")
    edited.write_text("edited")
    refused = cli(*command.split())
    assert (refused.code, edited.read_text()) == (1, "edited")
    assert "pass --overwrite" in refused.err
    assert (cli(*command.split(), "--overwrite").code, snapshot(project)) == (0, first)


@pytest.mark.parametrize(
    "command",
    [
        "convert bad.jsonl mine.html --to jsonl",
        "predict bad.jsonl -o mine.html --to jsonl",
        "pick bad.jsonl -m genia -o mine.html --to jsonl",
        "show bad.jsonl -o mine.html",
        "analyze curve bad.jsonl --work work -o mine.png",
        "analyze gamma bad.jsonl --work work -o mine.png",
        "analyze boxes bad.jsonl --text a -o mine.png",
        "analyze nms bad.jsonl -m genia -o mine.png",
    ],
)
def test_the_refusal_comes_before_any_work(cli, project, command):
    for name in ("bad.jsonl", "mine.html", "mine.png"):
        (project / name).write_text('{"text": 1}')
    assert "this file exists" in cli(*command.split()).err


@pytest.mark.parametrize("command", ["convert c c/all.jsonl", "split c --test 0 -o c/parts"])
def test_an_output_in_an_input_folder_is_an_input_the_next_time(cli, project, any_drive, command):
    assert cli(*command.split()).code == 0
    for flags in ([], ["--overwrite"]):
        assert "outside that folder" in cli(*command.split(), *flags).err


def test_a_command_rewrites_its_own_work_even_in_an_input_folder(project):
    with guard.command():
        guard.reading("c")
        for content in (b"first", b"second"):
            with atomic_file("c/state") as stream:
                stream.write(content)
    assert (project / "c/state").read_text() == "second"


def test_a_file_that_appears_meanwhile_is_not_replaced(project):
    with guard.command(), pytest.raises(nestner.NestnerError, match="exists"), atomic_file("out"):
        (project / "out").write_text("theirs")
    assert (project / "out").read_text() == "theirs"


def test_output_that_the_shell_sends_to_an_input_folder_is_not_read(cli, project, monkeypatch):
    with (project / "c/zero.jsonl").open("w") as file, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", file)
        assert cli("convert", "c", "-").code == 0
    assert [each.text for each in nestner.read("c/zero.jsonl")] == ["one", "two"]


def test_wildcards_are_expanded_in_files_and_not_in_texts(cli, project):
    (project / "c").rename(project / "c[1]")
    lines = cli("predict", "c[1]/*.jsonl", "--text", "*.csv").out.splitlines()
    assert [json.loads(line)["text"] for line in lines] == ["*.csv", "one", "two"]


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
    assert len(list(project.glob(".out*.part"))) == (number == signal.SIGKILL)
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

import json
import os
import pty
import subprocess
import sys
from pathlib import Path

import pytest

import nestner
from nestner.formats.generic.native import to_record

TEXT = "IL-2 gene expression in human T cells."
COMMAND = [sys.executable, "-m", "nestner", "predict"]


def records(output):
    return [json.loads(line) for line in output.splitlines()]


def test_a_pipe_gets_json_lines_and_the_notice_goes_to_standard_error(cli):
    outcome = cli("predict", "--text", TEXT, "--text", "")
    assert records(outcome.out) == [to_record(nestner.load()(text)) for text in (TEXT, "")]
    assert "biomedical" in outcome.err
    assert "-m english" in outcome.err


def test_a_terminal_gets_a_coloured_drawing():
    ours, theirs = pty.openpty()
    environment = {k: v for k, v in os.environ.items() if k != "NO_COLOR"} | {"TERM": "xterm"}
    subprocess.run([*COMMAND, "--text", TEXT], stdout=theirs, env=environment, check=True)
    drawn = os.read(ours, 10_000).decode()
    os.close(ours)
    os.close(theirs)
    assert drawn.index(TEXT) < drawn.index("\x1b[") < drawn.index("DNA")


def test_files_and_folders_are_read_untouched(tmp_path, cli):
    (tmp_path / "notes").mkdir()
    texts = [f"Seen.\r\nOk.\r\n{TEXT}", f"  {TEXT}\n"]
    for path, text in zip(("a.txt", "notes/b.txt"), texts, strict=True):
        (tmp_path / path).write_bytes(text.encode())
    assert not cli(
        "predict", tmp_path / "a.txt", tmp_path / "notes", "-o", tmp_path / "o.jsonl"
    ).out
    tagged = nestner.read(tmp_path / "o.jsonl")
    assert [document.text for document in tagged] == texts
    assert all("IL-2 gene" in [e.text for e in document.entities] for document in tagged)


def test_a_live_stream_is_answered_line_by_line_and_may_lose_its_reader():
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*COMMAND, "--lines"], text=True, **pipes) as process:
        for text in (TEXT, "p53"):
            print(text, file=process.stdin, flush=True)
            assert json.loads(process.stdout.readline())["text"] == text
        process.stdout.close()
        print(TEXT, file=process.stdin, flush=True)
        assert process.wait() == 1
        assert "Error" not in process.stderr.read().title()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("absent.txt", None, "absent.txt: there is no such file"),
        ("empty.txt", b"", "empty.txt"),
        ("image.txt", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0", "image.txt"),
        ("late.jsonl", b'{"text": "p53"}\n' * 900 + b'{"text": ', "late.jsonl, line 901"),
    ],
)
def test_bad_input_leaves_no_output(tmp_path, cli, name, content, message):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    outcome = cli("predict", tmp_path / name, "-o", tmp_path / "out.jsonl")
    assert outcome.code == 1
    assert message in outcome.err.splitlines()[-1]
    assert {path.name for path in tmp_path.iterdir()} <= {name, ".out.jsonl.progress"}


def test_predictions_never_replace_their_input(tmp_path, cli):
    gold = tmp_path / "gold.jsonl"
    gold.write_text('{"text": "p53"}')
    for source in (gold, tmp_path):
        assert "would replace an input" in cli("predict", source, "-o", gold).err
    assert gold.read_text() == '{"text": "p53"}'


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_behind_standard_output_gets_a_short_error():
    with Path("/dev/full").open("w") as full:
        done = subprocess.run([*COMMAND, "--text", TEXT], stdout=full, stderr=subprocess.PIPE)
    assert done.returncode == 1
    assert done.stderr.endswith(b"No space left on device.\n")


def test_files_of_one_name_get_different_ids(tmp_path, cli):
    paths = [tmp_path / folder / "a.txt" for folder in ("d1", "d2")]
    for path in paths:
        path.parent.mkdir()
        path.write_text(TEXT)
    assert len({record["id"] for record in records(cli("predict", *paths).out)}) == 2

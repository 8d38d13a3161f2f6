"""A long `predict` goes on after a kill or a bad file, and gives what an unbroken one gives."""

import csv
import io
import os
import subprocess
import sys

import pytest
from prose.test_prose import PICTURE, lines, pdf

from nestner.inference.tagger import Tagger

COMMAND = ["predict", "in", "--terms", "T=terms.tsv", "--negation", "-o"]
KILLED_AT_THE_THIRD = """
import os, sys
from nestner.cli.main import main
from nestner.inference import progress

keep, progress._SECONDS_BETWEEN_SAVES = progress.Progress._keep, 0
progress.Progress._keep = lambda own, *given: os._exit(9) if own.added == 2 else keep(own, *given)
main(sys.argv[1:])
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in").mkdir()
    (tmp_path / "terms.tsv").write_text("term\tid\ngout\tM10\nfever\tR50\n")
    (tmp_path / "in/a.txt").write_text("Ida has no fever.")
    (tmp_path / "in/b.pdf").write_bytes(pdf(lines("Nothing"), lines("Seen for", "her gout")))
    (tmp_path / "in/d.html").write_text("<h1>Note</h1><p>Gout again")
    return tmp_path


@pytest.fixture
def tagged(monkeypatch):
    """The ids of the documents that reach the tagger."""
    ids, pipe = [], Tagger.pipe

    def watched(self, documents, **options):
        return pipe(self, (ids.append(each.id) or each for each in documents), **options)

    monkeypatch.setattr(Tagger, "pipe", watched)
    return ids


def test_a_killed_run_goes_on(cli, folder, tagged):
    killed = subprocess.run([sys.executable, "-c", KILLED_AT_THE_THIRD, *COMMAND, "out.jsonl"])
    assert killed.returncode == 9
    assert b"Ida" not in (folder / ".out.jsonl.progress").read_bytes()
    assert "already tagged: 2" in cli(*COMMAND, "out.jsonl").err
    assert tagged == ["d.html"]
    cli(*COMMAND, "whole.jsonl")
    assert (folder / "out.jsonl").read_text() == (folder / "whole.jsonl").read_text()
    assert not list(folder.glob(".*"))


@pytest.mark.parametrize("inputs", ["in", "in/*"])
def test_a_bad_file_stops_no_other_and_nothing_is_tagged_twice(cli, folder, tagged, inputs):
    (folder / "in/c.pdf").write_bytes(pdf(PICTURE))
    command = ["predict", inputs, *COMMAND[2:], "out.csv"]
    failed = cli(*command)
    assert (failed.code, tagged) == (1, ["a.txt", "b.pdf", "d.html"])
    assert all(said in failed.err for said in ("c.pdf: the PDF is a scan", "--skip-bad"))
    assert not (folder / "out.csv").exists()
    assert (cli(*command, "--skip-bad").code, len(tagged)) == (0, 3)
    table = (folder / "out.csv").read_text("utf-8-sig")
    places = [(x["document"], x["page"], x["line"]) for x in csv.DictReader(io.StringIO(table))]
    assert places == [("a.txt", "", ""), ("b.pdf", "2", "2"), ("d.html", "", "3")]
    printed = cli(*command[:-2], "--skip-bad", "--to", "csv").out
    assert printed.lstrip("\ufeff").splitlines() == table.splitlines()


@pytest.mark.parametrize(
    ("changed", "flags", "again"),
    [("in/a.txt", [], 1), ("terms.tsv", [], 3), (os.devnull, ["--nesting", "outermost"], 3)],
)
def test_what_has_changed_is_tagged_anew(cli, folder, tagged, changed, flags, again):
    (bad := folder / "in/c.pdf").write_bytes(b"%PDF-")
    assert cli(*COMMAND, "out.jsonl").code == 1
    bad.unlink()
    with (folder / changed).open("a") as file:
        file.write("again\tX1\n")
    assert (cli(*COMMAND, "out.jsonl", *flags).code, len(tagged)) == (0, 3 + again)

"""The scripts in benchmarks/ keep up with the source and with their page. Nothing is timed."""

import importlib
import re
import shutil

import pytest
from conftest import ROOT
from tiny import DEV, TRAIN

import nestner

FOLDER = ROOT / "benchmarks"
SCRIPTS = sorted(path.relative_to(FOLDER).as_posix() for path in FOLDER.rglob("*.py"))


@pytest.fixture
def script(monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    return lambda name: importlib.import_module(f"benchmarks.{name}")


@pytest.mark.parametrize("name", SCRIPTS)
def test_what_a_script_imports_from_the_project_exists(name, monkeypatch):
    """Only these lines are run, because the peers' libraries need not be installed."""
    monkeypatch.syspath_prepend(ROOT)
    source = (FOLDER / name).read_text(encoding="utf-8")
    compile(source, name, "exec")
    imports = re.findall(r"^from (?:nestner|benchmarks)\S* import (?:\([^)]*\)|.*)", source, re.M)
    exec("\n".join(imports), {})


def test_the_page_has_every_declared_table_and_row(script):
    page = (ROOT / "docs" / "benchmarks.md").read_text(encoding="utf-8")
    declared = script("tables").DECLARED
    for name, table in declared["tables"].items():
        printed = page.partition(f"benchmarks.tables {name} --work runs\n```\n\n")[2].partition(
            "\n\n"
        )[0]
        header, _, *lines = printed.splitlines()
        assert header == f"| {' | '.join(table['columns'])} |"
        for row, line in zip(table["rows"], lines, strict=True):
            assert f"| {row['Model']} |" in line
            assert row["run"] in declared["runs"]
    assert set(re.findall(r"@([\w-]+)", str(declared["runs"]))) <= set(declared["runs"])


def test_a_row_is_scored_and_then_kept(tmp_path, script, tagger, texts, capsys, monkeypatch):
    for split in ("dev", "test"):
        nestner.write(tagger.pipe(texts), tmp_path / f"{split}.jsonl")
    command = ["accuracy", f"--work={tmp_path / 'runs'}", f"--corpus={tmp_path}"]
    script("tables").main([*command, "--only=genia-bundled"])
    printed = capsys.readouterr().out
    assert printed.splitlines()[2].split(" | ")[2:4] == ["", "100.0"]
    monkeypatch.delattr("benchmarks.tables.Work.scored")
    script("tables").main([*command, "--only=genia-bundled"])
    assert capsys.readouterr().out == printed


def test_rows_share_the_tuned_features_and_resume(tmp_path, script, pretrained, capsys):
    for split, path in (("train", TRAIN), ("dev", DEV), ("test", DEV)):
        nestner.write(nestner.read(path)[:12], tmp_path / f"{split}.jsonl")
    command = [f"--work={tmp_path / 'runs'}", f"--corpus={tmp_path}", "--epochs=1"]
    command += ["--rows", "layering", "br-interval-paper"]
    script("papers.tuned_features").main([*command, f"--encoder={pretrained['encoder.name']}"])
    printed = capsys.readouterr().out
    assert [line.split()[1] for line in printed.splitlines()] == ["layering", "br-interval-paper"]
    shutil.rmtree(tmp_path / "runs" / "berts")
    script("papers.tuned_features").main([*command, f"--encoder={pretrained['encoder.name']}"])
    assert capsys.readouterr().out == printed
    assert not (tmp_path / "runs" / "berts").exists()

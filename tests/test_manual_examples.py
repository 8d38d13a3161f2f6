"""The manual's own examples work, so a name that it shows cannot go unnoticed."""

import ast
import inspect
import re
import runpy
import shlex
import shutil
import textwrap
from importlib import import_module

import pytest
import typer
from conftest import ROOT
from test_docs import PAGES

import nestner
from nestner.architectures.presets import resolve
from nestner.cli.main import _build_app, _with_ray_address
from nestner.config.keys import as_settings, parse_assignment
from nestner.config.settings import Config

REFERENCE = ROOT / "docs" / "reference.md"


def blocks(page, language):
    pattern = rf"^ *```{language}\n(.*?)^ *```"
    return re.findall(pattern, page.read_text(encoding="utf-8"), flags=re.M | re.S)


def commands(page):
    """The arguments of each call of nestner in the page's shell examples."""
    for block in blocks(page, "sh"):
        for line in block.replace("\\\n", " ").splitlines():
            for call in re.findall(r"(?:^\s*|\| |-m )nestner (.*?)(?= \| | > |$)", line):
                yield shlex.split(call, comments=True)


def check_command(arguments):
    """Parses the flags and the settings, and runs nothing."""
    command, rest = typer.main.get_command(_build_app(arguments)), _with_ray_address(arguments)
    while hasattr(command, "commands"):
        command, rest = command.commands[rest[0]], rest[1:]
    given = command.make_context("nestner", rest).params
    assignments = (arguments[at + 1] for at, each in enumerate(arguments) if each == "--set")
    if settings := dict(map(parse_assignment, assignments)):
        known = as_settings(Config())
        assert all(key in known or key.startswith(("steps.", "tasks.")) for key in settings)
    if given.get("preset"):
        resolve(given["preset"])


def check_python(source):
    """Each call of nestner's functions and of a tagger fits the real signature."""
    tree, names = ast.parse(textwrap.dedent(source)), {}
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("nestner"):
            names |= {n.name: getattr(import_module(node.module), n.name) for n in node.names}
    for call in (node for node in ast.walk(tree) if isinstance(node, ast.Call)):
        owner, _, name = ast.unparse(call.func).rpartition(".")
        arguments = list(call.args)
        if isinstance(call.func, ast.Call):
            continue
        if owner == "nestner":
            function = getattr(nestner, name)
        elif "tagger" in (owner, owner or name):
            function = getattr(nestner.Tagger, name if owner else "__call__")
            arguments.insert(0, "self")
        elif not owner and name in names:
            function = names[name]
        else:
            continue
        inspect.signature(function).bind(*arguments, **{k.arg: k.value for k in call.keywords})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_example_names_what_exists(page):
    for arguments in commands(page):
        check_command(arguments)
    for source in blocks(page, "python"):
        check_python(source)


@pytest.mark.parametrize(
    ("check", "example"),
    [
        (check_command, ["predict", "--modle", "genia"]),
        (check_command, ["train", "a", "-o", "b", "--set", "training.epoch=1"]),
        (check_python, "nestner.load('genia', thread=1)"),
        (check_python, "tagger.pype(texts)"),
    ],
)
def test_an_outdated_example_is_seen(check, example):
    with pytest.raises(Exception, match=r"modle|assert|thread|pype"):
        check(example)


def test_the_readmes_examples_run(tmp_path, monkeypatch, cli, capsys):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    for arguments in commands(ROOT / "README.md"):
        short = ["--epochs=2", "--threads=1"] if arguments[0] == "train" else []
        outcome = cli(*arguments, *short)
        assert outcome.code == 0, outcome.err
    for source in blocks(ROOT / "README.md", "python"):
        exec(source, {})
    assert "ORG Bank of Oslo" in capsys.readouterr().out


def test_the_reference_is_up_to_date():
    made = runpy.run_path(str(ROOT / "docs" / "make_reference.py"))["reference"]()
    assert REFERENCE.read_text(encoding="utf-8") == made, "Run python docs/make_reference.py"

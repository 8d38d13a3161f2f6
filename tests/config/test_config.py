from typing import get_args

import pytest
from conftest import ROOT

from nestner import NestnerError
from nestner.architectures.presets import as_toml, resolve
from nestner.architectures.registry import PRESETS
from nestner.config.keys import as_settings, parse_assignment
from nestner.config.settings import MetricName
from nestner.config.whole_tuning import for_corpus_size
from nestner.evaluation.metrics import METRICS


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_later_settings_win(tmp_path, encoding):
    file = tmp_path / "settings.toml"
    file.write_text("[training]\r\nepochs = 3\r\nseed = 1\r\npatience = 9", encoding)
    flags = {"training.epochs": 5, "training.patience": None}
    training = resolve(None, file, {"training.epochs": 4, "training.seed": 2}, flags).training
    assert (training.epochs, training.seed, training.patience) == (5, 2, 9)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("[training]\nepocs = 3", "no setting 'training.epocs'. Did you mean 'training.epochs'"),
        ("epochs = 3", "Did you mean 'training.epochs'"),
        ("[trainig]\nepochs = 3", "Did you mean 'training.epochs'"),
        ("[training]\nepochs = 0", "training.epochs cannot be 0"),
        ("[training]\nepochs = '3'", "training.epochs cannot be '3'"),
        ("[encoder]\ndropout = nan", "encoder.dropout cannot be nan"),
        ("[training]\nselect_by = 'f1'", "Choose from: flat, inner"),
        ("preset = 'fats'", "Did you mean 'fast'"),
        ("[training]\nepochs 3", "line 2"),
    ],
)
def test_mistakes_name_the_file_and_the_cause(tmp_path, content, message):
    file = tmp_path / "settings.toml"
    file.write_text(content)
    with pytest.raises(NestnerError, match=f"settings.toml: .*{message}"):
        resolve(file=file)


def test_a_file_extends_others_but_not_itself(tmp_path):
    (tmp_path / "base.toml").write_text("preset = 'br'\ntraining.epochs = 3\ntraining.seed = 1")
    (tmp_path / "own.toml").write_text("extends = 'base.toml'\ntraining.seed = 2")
    expected = resolve("br", settings={"training.epochs": 3, "training.seed": 2})
    assert resolve(file=tmp_path / "own.toml") == expected
    (tmp_path / "base.toml").write_text("extends = 'own.toml'")
    with pytest.raises(NestnerError, match="extends itself"):
        resolve(file=tmp_path / "own.toml")


@pytest.mark.parametrize("preset", PRESETS)
def test_written_settings_read_back(tmp_path, preset):
    sized = [for_corpus_size(resolve(preset), tokens) for tokens in (1_000, 1_000_000)]
    for config in (*sized, resolve(preset), resolve(preset, settings={"training.epochs": 7})):
        (tmp_path / "settings.toml").write_text(as_toml(config))
        assert resolve(file=tmp_path / "settings.toml") == config


def test_assignments_are_typed():
    assert parse_assignment("a.b=1e-3") == ("a.b", 0.001)
    assert parse_assignment("a.b = nesting") == ("a.b", "nesting")
    with pytest.raises(NestnerError, match="KEY=VALUE"):
        parse_assignment("a.b")


def test_any_metric_can_select_the_epoch():
    assert get_args(MetricName) == tuple(METRICS)


def test_the_manual_lists_every_setting():
    manual = (ROOT / "docs" / "settings.md").read_text()
    assert [key for key in as_settings(resolve()) if f"`{key}`" not in manual] == []

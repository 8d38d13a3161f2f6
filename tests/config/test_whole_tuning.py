"""`accurate` tunes the whole transformer on a small corpus, and keeps what the user sets."""

import json

import pytest
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from tiny import DEV, TRAIN

import nestner
from nestner import NestnerError
from nestner.architectures.presets import resolve
from nestner.config.whole_tuning import for_corpus_size
from nestner.storage.folder import read_spec


def shape(settings, tokens):
    config = for_corpus_size(resolve("accurate", settings=settings), tokens)
    training = config.training
    return (
        config.encoder.context,
        config.embeddings.tuned_layers,
        training.frozen_epochs,
        training.epochs,
    )


@pytest.mark.parametrize(
    ("settings", "tokens", "expected"),
    [
        ({}, 4_000, ("none", 99, 0, 6)),
        ({}, 20_001, ("bilstm", 4, 8, 2)),
        ({"training.epochs": 2}, 4_000, ("none", 99, 0, 2)),
        ({"training.epochs": 5}, 90_000, ("bilstm", 4, 8, 5)),
        ({"training.tune_whole": False}, 4_000, ("bilstm", 4, 8, 2)),
        ({"training.frozen_epochs": 0}, 4_000, ("bilstm", 4, 0, 2)),
        ({"training.tune_whole": True}, 90_000, ("none", 99, 0, 3)),
        ({"training.tune_whole": True, "embeddings.tuned_layers": 6}, 4_000, ("none", 6, 0, 6)),
    ],
)
def test_the_size_of_the_corpus_decides_only_what_the_user_left_open(settings, tokens, expected):
    assert shape(settings, tokens) == expected


@pytest.mark.parametrize("tokens", [300, 1_000, 4_000, 20_000])
def test_a_small_corpus_gets_a_few_hundred_updates(tokens):
    training = for_corpus_size(resolve("accurate"), tokens).training
    assert 170 < training.epochs * tokens / training.batch_tokens < 230


def test_it_needs_a_transformer():
    with pytest.raises(NestnerError, match="needs a transformer"):
        resolve(settings={"training.tune_whole": True})


@pytest.fixture
def train(tmp_path, pretrained):
    data = nestner.read(TRAIN)[:12], nestner.read(DEV)[:6]
    common = {"preset": "accurate", "encoder": pretrained["encoder.name"], "threads": 1}
    return lambda **options: nestner.train(*data, output=tmp_path / "model", **common, **options)


def test_every_layer_learns_and_nothing_lies_between_it_and_the_head(train, tmp_path, pretrained):
    train(epochs=1)
    weights = load_file(tmp_path / "model" / "model.safetensors")
    original = load_file(f"{pretrained['encoder.name']}/model.safetensors")
    for name in (f"encoder.layer.{number}.output.dense.weight" for number in range(4)):
        assert not weights[f"encoder.embeddings.transformer.model.{name}"].equal(original[name])
    assert not [n for n in weights if n.startswith(("encoder.layers", "encoder.projection"))]


def test_a_run_from_before_the_setting_goes_on_in_two_phases(train, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("nestner.training.run.finish_run", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            train(settings={"training.tune_whole": False, "training.batch_tokens": 999})
    for file in (tmp_path / "model.checkpoint").glob("*.safetensors"):
        with safe_open(file, "pt") as opened:
            metadata = opened.metadata()
        run = json.loads(metadata["run"])
        del run["identity"]["settings"]["training.tune_whole"]
        tensors = {name: each.clone() for name, each in load_file(file).items()}
        save_file(tensors, file, metadata | {"run": json.dumps(run), "format_version": "1"})
    train(settings={"training.batch_tokens": 999}, resume=True)
    training = read_spec(tmp_path / "model").settings.training
    assert (training.frozen_epochs, training.epochs) == (8, 2)

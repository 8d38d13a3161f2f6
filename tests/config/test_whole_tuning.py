"""`accurate` tunes the whole transformer where time allows, and keeps what the user sets."""

import json

import pytest
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from tiny import DEV, TRAIN

import nestner
from nestner import NestnerError
from nestner.architectures.presets import resolve
from nestner.config.whole_tuning import _Effort, for_corpus_size
from nestner.networks.embeddings.transformer import TransformerEmbeddings
from nestner.storage.folder import read_spec


def shape(settings, tokens, **run):
    config = for_corpus_size(resolve("accurate", settings=settings), tokens, **run)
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
        ({}, 20_001, ("none", 8, 0, 8)),
        ({}, 500_000, ("none", 8, 0, 3)),
        ({}, 500_001, ("bilstm", 4, 8, 2)),
        ({"training.epochs": 2}, 4_000, ("none", 99, 0, 2)),
        ({"training.epochs": 5}, 900_000, ("bilstm", 4, 8, 5)),
        ({"training.tune_whole": False}, 4_000, ("bilstm", 4, 8, 2)),
        ({"training.frozen_epochs": 0}, 4_000, ("bilstm", 4, 0, 2)),
        ({"training.tune_whole": True}, 900_000, ("none", 99, 0, 3)),
        ({"training.tune_whole": True, "embeddings.tuned_layers": 6}, 4_000, ("none", 6, 0, 6)),
    ],
)
def test_the_size_of_the_corpus_decides_only_what_the_user_left_open(settings, tokens, expected):
    assert shape(settings, tokens) == expected


def test_a_gpu_tunes_every_layer_on_any_corpus():
    assert shape({}, 5_000_000, on_gpu=True) == ("none", 99, 0, 3)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, ("none", 8, 0, 12)),
        ({"training.tune_whole": True}, ("none", 99, 0, 12)),
        ({"training.tune_whole": False}, ("bilstm", 4, 20, 2)),
    ],
)
def test_relations_get_more_updates_either_way(settings, expected):
    assert shape({"tasks.relations": True, **settings}, 10_000, learns_slowly=True) == expected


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


@pytest.mark.parametrize("limit", ["_MOST_TOKENS_ON_CPU", "_FEW_TOKENS"])
def test_a_stopped_run_keeps_what_other_limits_chose(train, tmp_path, monkeypatch, limit):
    with monkeypatch.context() as patch:
        patch.setattr(f"nestner.config.whole_tuning.{limit}", 1)
        patch.setattr("nestner.config.whole_tuning._THOROUGH", _Effort(1, 9, 999, 3, 2))
        patch.setattr("nestner.training.run.finish_run", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            train()
    train(resume=True)
    settings = read_spec(tmp_path / "model").settings
    expected = (3, 2) if limit == "_FEW_TOKENS" else (2, 4)
    assert (settings.training.epochs, settings.embeddings.tuned_layers) == expected


def test_the_untuned_layers_read_the_corpus_once_and_the_result_is_the_same(
    train, tmp_path, monkeypatch
):
    settings = {"training.tune_whole": True, "embeddings.tuned_layers": 2, "training.join_rate": 0}
    settings |= {"training.precision": "float32", "training.batch_tokens": 200}
    lower, read = TransformerEmbeddings.lower, []

    def counting(self, pieces, mask):
        read.append(len(pieces))
        return lower(self, pieces, mask)

    monkeypatch.setattr(TransformerEmbeddings, "lower", counting)
    train(epochs=3, settings=settings)
    reused = {n: w.clone() for n, w in load_file(tmp_path / "model" / "model.safetensors").items()}
    assert len(read) == 2, "the trial on a sample, and the one batch of this corpus"
    monkeypatch.setattr(TransformerEmbeddings, "runs_in_two_parts", lambda *_: False)
    train(epochs=3, settings=settings, overwrite=True)
    for name, weight in load_file(tmp_path / "model" / "model.safetensors").items():
        assert (weight - reused[name]).abs().mean() < 1e-3

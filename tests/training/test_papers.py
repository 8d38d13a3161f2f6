"""The papers' recipes, stacked embeddings, and runs of several networks."""

import json
import re
import signal
import subprocess
import sys
import tomllib
from itertools import count

import pytest
import torch
from conftest import ROOT
from safetensors.numpy import load_file
from tiny import DEV, TINY, TRAIN, assignments

import nestner
from nestner import NestnerError
from nestner.architectures.presets import resolve
from nestner.config.keys import as_settings
from nestner.training.pretrained import pretraining
from nestner.training.pretrained.language_model_file import read_language_model
from nestner.training.schedule import annealed
from nestner.training.step import Learner

PAPERS = ROOT / "recipes" / "papers"
ROWS = ["mlc", "mlc-lm", "mlc-bert", "mlc-lm-bert", "br-exhaustive", "br-interval"]


def only(labels, path=TRAIN):
    documents = nestner.read(path)
    return [doc.with_entities(e for e in doc.entities if e.label in labels) for doc in documents]


def train(output, preset, settings, labels=("ABBR", "PROBLEM"), **more):
    splits = only(labels), only(labels, DEV)
    return nestner.train(
        *splits, output=output, preset=preset, settings=settings, threads=1, **more
    )


def found(tagger, labels):
    documents = tagger.pipe(nestner.read(DEV))
    return [[(e.start, e.end, e.score) for e in d.entities if e.label in labels] for d in documents]


def stand_ins(recipe, pretrained):
    """Tiny stand-ins for the files that the recipe names."""
    stated = as_settings(resolve(file=recipe))
    return {key: path for key, path in pretrained.items() if stated[key] not in (None, "light")}


@pytest.mark.parametrize("row", ["br-exhaustive", "br-interval"])
def test_the_recipes_undo_every_departure_that_the_manual_lists(row):
    page = (ROOT / "docs" / "papers.md").read_text(encoding="utf-8")
    table = page.partition("| In the presets |")[2].partition("\n\n")[0]
    listed = tomllib.loads("\n".join(re.findall(r"`(\w+ = .+?)`", table)))
    recipe, preset = resolve(file=PAPERS / f"{row}.toml").boxes, resolve("br").boxes
    assert len(listed) == 6
    for key, papers_way in listed.items():
        assert getattr(recipe, key) == papers_way != getattr(preset, key)


@pytest.mark.parametrize("row", ROWS)
def test_every_recipe_takes_a_few_steps(tmp_path, pretrained, row):
    recipe = PAPERS / f"{row}.toml"
    named = stand_ins(recipe, pretrained)
    assert ("encoder.name" in named) == ("bert" in row or row.startswith("br"))
    assert ("embeddings.language_model" in named) == ("-lm" in row)
    documents = only(["PROBLEM"])[:12]
    small = named | {"encoder.hidden_units": 8, "training.epochs": 2}
    nestner.train(documents, documents, output=tmp_path, config=recipe, settings=small, threads=1)
    stored = json.loads((tmp_path / "config.json").read_text())["settings"]
    assert stored["head"]["architecture"] == ("crf" if row.startswith("mlc") else "boxes")
    assert (stored["boxes"]["gamma"] == 0.6) == (row == "br-interval")


@pytest.mark.parametrize(
    ("preset", "settings"),
    [
        ("fast", {"embeddings.tune_vectors": True, "embeddings.tuned_layers": 1}),
        ("br", {"embeddings.transformer": "inner-outer", "training.precision": "bfloat16"}),
    ],
)
def test_a_full_stack_learns_and_predicts_without_pytorch(tmp_path, pretrained, preset, settings):
    stack = TINY | pretrained | settings | {"embeddings.character_units": 8}
    gold = only(["ABBR", "PROBLEM"], DEV)
    assert nestner.evaluate(gold, train(tmp_path, preset, stack).pipe(gold)).overall.f1 > 0.4
    assert "It stores words" in (tmp_path / "README.md").read_text()
    tuned = {
        re.search(r"layer\.(\d)|$", name)[1] for name in load_file(tmp_path / "model.safetensors")
    }
    assert tuned == ({"3", None} if preset == "fast" else {None})
    program = (
        "import sys, nestner; assert nestner.load(sys.argv[1])(sys.argv[2]).entities; "
        "assert not {'torch', 'transformers'} & set(sys.modules)"
    )
    subprocess.run(
        [sys.executable, "-c", program, tmp_path, " ".join(doc.text for doc in gold * 3)],
        check=True,
    )


def test_in_batches_of_sentences_long_ones_count_as_much_as_short_ones(tmp_path, monkeypatch):
    followed, summed = [], []
    backward, step = torch.Tensor.backward, Learner.step

    def watched_backward(loss):
        followed.append(loss.item())
        backward(loss)

    def watched_step(*given):
        summed.append(step(*given))
        return summed[-1]

    monkeypatch.setattr(torch.Tensor, "backward", watched_backward)
    monkeypatch.setattr(Learner, "step", watched_step)
    train(tmp_path, "mlc", TINY | {"training.batch_sentences": 16}, ["PROBLEM"], epochs=1)
    assert len(summed) > 2
    assert followed == pytest.approx([loss / 16 for loss in summed])


def test_a_run_of_several_networks_resumes_exactly(tmp_path, pretrained, monkeypatch):
    settings = TINY | {
        "embeddings.language_model": pretrained["embeddings.language_model"],
        "training.optimizer": "sgd",
        "training.schedule": "plateau",
        "training.batch_sentences": 20,
        "training.checkpoint_seconds": 0,
        "training.epochs": 3,
    }
    train(tmp_path / "unbroken", "mlc", settings)
    steps, real = count(), Learner.step

    def step(*given):
        if next(steps) in (2, 10, 22):
            raise ZeroDivisionError
        return real(*given)

    monkeypatch.setattr(Learner, "step", step)
    for resume in (False, True, True):
        with pytest.raises(ZeroDivisionError):
            train(tmp_path / "resumed", "mlc", settings, resume=resume)
    train(tmp_path / "resumed", "mlc", settings, resume=True)
    unbroken, resumed = (tmp_path / name / "model.safetensors" for name in ("unbroken", "resumed"))
    assert unbroken.read_bytes() == resumed.read_bytes()


def test_a_new_label_leaves_the_others_untouched(tmp_path, pretrained, cli):
    frozen = {key: path for key, path in pretrained.items() if key != "encoder.name"}
    old = train(tmp_path / "old", "mlc", TINY | frozen, labels=("DRUG", "PROBLEM"))
    add = [
        "train",
        TRAIN,
        "--dev",
        DEV,
        "--add-to",
        tmp_path / "old",
        "--epochs",
        8,
        "--threads",
        1,
    ]
    assert "must stay 1" in cli(*add, "-o", tmp_path / "new", "--set", "encoder.layers=2").err
    outcome = cli(*add, "-o", tmp_path / "new", "--set", "crf.groups=[['BODY', 'TEST']]")
    assert outcome.err.count("Network ") == 2
    new = nestner.load(tmp_path / "new")
    assert new.labels == ("ABBR", "BODY", "DRUG", "PROBLEM", "TEST")
    assert found(new, old.labels) == found(old, old.labels)
    assert nestner.evaluate(nestner.read(DEV), new.pipe(nestner.read(DEV))).labels["ABBR"].f1 > 0.5
    again = cli("train", TRAIN, "--add-to", tmp_path / "new", "-o", tmp_path / "newer")
    assert "no label that this model lacks" in again.err


def test_the_rate_halves_on_the_fourth_epoch_without_a_gain():
    scores = [0, 0, 0, 0, 0, 0.5, 0.4, 0.5, 0.4, 0.4, 0.6, 0.1, 0.1, 0.1, 0.1]
    assert [annealed(scores[:epochs], 3) for epochs in (5, 9, 10, 14, 15)] == [1, 1, 0.5, 0.5, 0.25]


def test_training_ends_when_the_rate_has_annealed_away(tmp_path, cli, monkeypatch):
    monkeypatch.setattr("nestner.training.loop.best_threshold", lambda *_: (0.5, 0.5))
    plateau = {"training.schedule": "plateau", "training.plateau_patience": 0}
    settings = TINY | plateau | {"training.least_learning_rate": 0.003}
    notes = cli("train", TRAIN, "-o", tmp_path, "--threads=1", *assignments(settings)).err
    assert "annealed away" in notes
    assert notes.count("Epoch ") == 3


@pytest.mark.parametrize(
    ("preset", "settings", "message"),
    [
        ("br", {"boxes.gamma": 1.5}, "boxes.gamma cannot be 1.5"),
        ("br", {"boxes.lengths": []}, r"boxes.lengths cannot be \[\]"),
        ("fast", {"boxes.gamma": 0.5}, "needs the preset br"),
        ("br", {"baselines.pairings": 2}, "needs the preset assembling"),
        ("mlc", {"crf.groups": [["ABBR", "PROBLEMS"]]}, "Did you mean 'PROBLEM'"),
        ("fast", {"embeddings.hashed": False}, "there are no embeddings"),
        ("fast", {"encoder.name": "/no/such/encoder"}, "cannot load the encoder"),
        ("fast", {"embeddings.vectors": "absent.vec"}, "absent.vec: cannot read"),
        ("fast", {"embeddings.vectors": "foreign.vec"}, "cover only 0.0%"),
        ("fast", {"embeddings.language_model": "foreign.vec"}, "not a language model"),
    ],
)
def test_impossible_settings_fail_before_training(tmp_path, monkeypatch, preset, settings, message):
    monkeypatch.delattr(Learner, "step")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "foreign.vec").write_text("собака 1 2\nкошка 3 4\n", encoding="utf-8")
    with pytest.raises(NestnerError, match=message):
        train(tmp_path / "model", preset, settings)
    assert [path.name for path in tmp_path.iterdir()] == ["foreign.vec"]


def test_training_says_how_much_gold_is_beyond_the_architecture(tmp_path, cli):
    flags = ["--preset=br", "--threads=1", *assignments(TINY | {"training.epochs": 1})]
    notes = cli("train", TRAIN, "--dev", DEV, "-o", tmp_path, *flags).err
    assert "cannot reach 17 of 260 entities" in notes.partition("Epoch")[0]


def test_interrupted_pretraining_goes_on_to_the_same_files(tmp_path, cli, monkeypatch):
    flags = ["pretrain", TRAIN, "--units=8", "--dimensions=4", "--epochs=9", "--threads=1", "-o"]
    cli(*flags, whole := tmp_path / "whole")
    real, steps = pretraining.rate_factor, count()

    def stopping(*shares):
        if next(steps) == 3:
            signal.raise_signal(signal.SIGINT)
        return real(*shares)

    monkeypatch.setattr(pretraining, "rate_factor", stopping)
    broken = tmp_path / "broken"
    assert "The same command goes on" in cli(*flags, broken).err
    assert "not empty" in cli(*flags, broken, "--seed=1").err
    monkeypatch.delattr(pretraining, "_train_vectors")
    assert "Resuming" in cli(*flags, broken).err
    assert (broken / "vectors.vec").read_bytes() == (whole / "vectors.vec").read_bytes()
    found, wanted = (load_file(each / pretraining.LANGUAGE_MODEL_FILE) for each in (broken, whole))
    assert all((found[name] == wanted[name]).all() for name in wanted)
    assert not (tmp_path / "broken.checkpoint").exists()


def test_a_language_model_starts_out_knowing_how_common_each_character_is(tmp_path, cli):
    (tmp_path / "text.txt").write_text(("a" * 30 + " bc ") * 300 + "defghijklmnopqrstuvwxyz " * 2)
    flags = ["--units=8", "--dimensions=0", "--epochs=1", "--threads=1"]
    cli("pretrain", tmp_path / "text.txt", "-o", tmp_path / "model", *flags)
    model, alphabet = read_language_model(tmp_path / "model")
    for guess in (model.following, model.preceding):
        shares = dict(zip(alphabet, guess.bias.softmax(dim=0)[1:].tolist(), strict=True))
        assert [shares[each] for each in "a b"] == pytest.approx([30 / 34, 2 / 34, 1 / 34], rel=0.1)


def test_a_language_model_learns_more_gently_if_it_is_wide_or_runs_long(tmp_path, cli, monkeypatch):
    rates = []
    monkeypatch.setattr(pretraining, "rate_factor", lambda *_: 1)
    monkeypatch.setattr(pretraining, "_ROW_LENGTH", 1)
    monkeypatch.setattr(
        "torch.optim.AdamW.step", lambda self: rates.append(self.param_groups[0]["lr"])
    )
    (tmp_path / "text.txt").write_text("many words " * 2000)
    flags = ["--units=8", "--dimensions=0", "--epochs=1", "--threads=1"]
    cli("pretrain", tmp_path / "text.txt", "-o", tmp_path / "model", *flags)
    assert [rates[step - 1] for step in (1, 256, 1024)] == [8e-3, 8e-3, 4e-3]
    assert [pretraining.highest_rate(units, 1) for units in (512, 1024)] == [8e-3, 2e-3]


def test_pretraining_learns_and_overwrites_nothing(tmp_path, cli):
    command = ["pretrain", TRAIN, "-o", tmp_path, "--units=32", "--epochs=40", "--threads=1"]
    first, *_, last = map(float, re.findall(r"per character ([\d.]+)", cli(*command).err))
    assert last < first / 1.5
    assert "not empty" in cli(*command).err
    (tmp_path / "short.txt").write_text("Too short.")
    assert "only 11 characters" in cli("pretrain", tmp_path / "short.txt", "-o", tmp_path / "x").err
    assert not (tmp_path / "x").exists()

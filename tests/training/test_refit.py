"""Training again with the dev data, as the first run chose."""

import logging

import pytest
from safetensors.numpy import load_file
from tiny import DEV, TINY, TRAIN, assignments

import nestner
from nestner import Document, Entity
from nestner.architectures.presets import resolve
from nestner.storage.destination import Destination
from nestner.storage.folder import read_spec
from nestner.training import loop
from nestner.training.data.corpus import prepare, with_dev_in_train
from nestner.training.step import Learner

SETTINGS = TINY | {"training.epochs": 4}
ONLY_IN_DEV = Document("Zorblat , quux and fnord .", [Entity(0, 7, "BODY"), Entity(10, 14, "New")])


def train(output, dev=None, **more):
    data, dev = nestner.read(TRAIN), dev or nestner.read(DEV)
    return nestner.train(data, dev, output=output, settings=SETTINGS, threads=1, **more)


def weights(folder):
    return {name: each.tobytes() for name, each in load_file(folder / "model.safetensors").items()}


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder, dev = tmp_path_factory.mktemp("refit"), [*nestner.read(DEV), *[ONLY_IN_DEV] * 20]
    train(folder / "plain", dev)
    train(folder / "refit", dev, refit=True)
    return folder / "plain", folder / "refit", dev


def test_a_refit_learns_dev_and_keeps_what_dev_chose(models):
    plain, refit = map(read_spec, models[:2])
    for name in ("labels", "threshold", "calibration", "steps"):
        assert getattr(refit, name) == getattr(plain, name)
    found = [Entity(0, 7, "BODY") in nestner.load(m)(ONLY_IN_DEV).entities for m in models[:2]]
    assert found == [False, True]


def test_an_attribute_value_that_only_dev_has_is_not_learned_as_absent(caplog):
    def note(word, **attributes):
        return Document(f"{word} fever", [Entity(4, 9, "X", attributes=attributes)])

    config = resolve(settings={"head.attributes": ["Status"]})
    dev = [note("may", Status="Possible"), note("nil", Status="Absent"), note("has", Other=True)]
    whole = with_dev_in_train(prepare([note("not", Status="Absent")], dev, config), config)
    assert [example.words[0] for example in whole.examples] == ["not", "nil", "has"]
    assert "a value that train lacks: 1." in caplog.text


def test_the_card_keeps_the_scores_from_before_dev_was_learned(models, cli, tmp_path):
    def overall(folder):
        card = (folder / "README.md").read_text()
        return next(line for line in card.splitlines() if "**all**" in line), "a refit" in card

    plain, refit, _ = models
    assert cli("export", refit, "--int8", "--dev", DEV, "--tolerance", 5, "-o", tmp_path).code == 0
    assert overall(refit) == overall(tmp_path) == (overall(plain)[0], True)
    assert not overall(plain)[1]


def test_a_refit_ends_at_the_epoch_that_the_first_run_kept(tmp_path, monkeypatch, caplog):
    scores = iter([0.1, 0.3, 0.2, 0.2])
    monkeypatch.setattr(loop, "best_threshold", lambda *_: (0.5, next(scores)))
    with caplog.at_level(logging.INFO, "nestner"):
        train(tmp_path / "model", refit=True)
    assert "kept epoch 2 of 2" in (tmp_path / "model" / "README.md").read_text()


def test_an_interrupted_refit_resumes_to_the_same_weights(models, tmp_path, monkeypatch):
    _, unbroken, dev = models
    real, seen = Learner.step, []

    def step(self, batch, *rest):
        seen.extend(row for row in batch if "Zorblat" in row.words)
        if len(seen) > 30:
            raise KeyboardInterrupt
        return real(self, batch, *rest)

    with monkeypatch.context() as patch:
        patch.setattr(Learner, "step", step)
        patch.setitem(SETTINGS, "training.checkpoint_seconds", 0)
        with pytest.raises(KeyboardInterrupt):
            train(tmp_path / "model", dev, refit=True)
    assert len(list(tmp_path.glob("model.checkpoint/*"))) == 2
    train(tmp_path / "model", dev, refit=True, resume=True)
    assert weights(tmp_path / "model") == weights(unbroken)
    assert [each.name for each in tmp_path.iterdir()] == ["model"]


def test_a_refit_may_be_asked_for_on_resuming(models, tmp_path, monkeypatch):
    _, unbroken, dev = models

    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Destination, "save", interrupt)
        with pytest.raises(KeyboardInterrupt):
            train(tmp_path / "model", dev)
    train(tmp_path / "model", dev, refit=True, resume=True)
    assert weights(tmp_path / "model") == weights(unbroken)


def test_the_commands_say_that_the_score_is_from_before(models, cli, tmp_path):
    flags = ["--dev", DEV, "--refit", "--threads=1", *assignments(TINY), "--epochs=1"]
    taught = cli("distill", TRAIN, "--teacher", models[0], "-o", tmp_path / "student", *flags)
    assert "before the refit" in taught.out
    further = ["--start-from", models[1], "--epochs=1", "--threads=1", "-o", tmp_path / "further"]
    assert "refit" not in cli("train", TRAIN, *further).out.partition("Next")[0]
    assert not read_spec(tmp_path / "further").settings.training.refit

"""Scores as probabilities."""

import dataclasses
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

import nestner
from nestner import Document, Entity
from nestner.config.keys import with_settings
from nestner.config.spec import Curve
from nestner.decoding.scores import all_calibrated, calibrated, own_threshold
from nestner.export.calibration import calibrate, fit_curve

CURVES = st.builds(Curve, st.floats(0.05, 8), st.floats(-6, 6))
SCORES = st.integers(0, 100_000).map(lambda steps: steps / 100_000)


@pytest.mark.parametrize(("slope", "offset"), [(1, 0), (0.4, -0.5), (2, 1), (0.1, 0)])
def test_the_fit_finds_the_true_curve(slope, offset):
    random = np.random.default_rng(0)
    logits = random.uniform(-2, 11, 50_000)
    is_right = random.random(len(logits)) < 1 / (1 + np.exp(-slope * logits - offset))
    curve = fit_curve(logits, is_right)
    assert (curve.slope, curve.offset) == pytest.approx((slope, offset), abs=0.07)


def test_little_data_changes_little():
    assert fit_curve(np.zeros(0), np.zeros(0, dtype=bool)) == Curve()
    assert calibrated(0.8, fit_curve(np.array([1.0]), np.array([False]))) > 0.7


def test_the_order_of_scores_is_never_reversed():
    logits = np.linspace(-2, 8, 1000)
    assert fit_curve(logits, logits < 2).slope > 0


@given(CURVES, SCORES)
def test_the_decoders_threshold_loses_no_entity(curve, score):
    assert own_threshold(calibrated(score, curve), curve) <= score


@given(CURVES | st.just(Curve()), st.lists(SCORES))
def test_many_scores_are_calibrated_as_each_alone(curve, scores):
    expected = [calibrated(score, curve) for score in scores]
    assert all_calibrated(scores, curve) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize(
    ("settings", "threshold"),
    [({}, 0.4), ({"training.select_by": "flat"}, 0.65), ({"head.threshold": 0.2}, 0.2)],
)
def test_the_threshold_is_half_the_f1_and_not_a_chance_peak(monkeypatch, settings, threshold):
    """The best F1 is 0.8, at 0.65 to 0.9, and one wrong entity scores just below that."""
    text = "a b c d"
    gold = [Document(text, [Entity(at, at + 1, "DNA") for at in (0, 2, 4)])]
    scores = {0: 0.9, 2: 0.9, 6: 0.62}
    found = [Document(text, [Entity(at, at + 1, "DNA", score) for at, score in scores.items()])]
    monkeypatch.setattr("nestner.export.calibration.predictions", lambda *_: found)
    model = nestner.load("genia")._model
    spec = replace(model.spec, settings=with_settings(model.spec.settings, settings, None))
    model = dataclasses.replace(model, spec=spec)
    assert calibrate(gold, model, 1, Curve()).spec.threshold == threshold


def test_the_report_gives_the_calibration_error(cli, tmp_path):
    text = "a b c d e"
    gold = Document(text, [Entity(0, 1, "X"), Entity(4, 5, "X"), Entity(6, 7, "X")])
    scores = {0: 0.82, 2: 0.88, 4: 1.0, 8: 0.3}
    found = Document(text, [Entity(at, at + 1, "X", score) for at, score in scores.items()])
    nestner.write([gold], tmp_path / "gold.jsonl")
    nestner.write([found], tmp_path / "found.jsonl")
    command = ("evaluate", tmp_path / "gold.jsonl", "--pred", tmp_path / "found.jsonl")
    calibration = json.loads(cli(*command, "--json").out)["calibration"]
    assert calibration["error"] == pytest.approx((2 * 0.35 + 0 + 0.3) / 4)
    assert [(each["low"], each["entities"]) for each in calibration["bins"]] == [
        (0.3, 1),
        (0.8, 2),
        (0.9, 1),
    ]
    assert "the mean gap: 25.0 points" in cli(*command).out


@pytest.mark.parametrize("score", [None, 7.5, -1.0])
def test_scores_that_are_no_probabilities_have_no_calibration(score):
    gold = [Document("a b", [Entity(0, 1, "X")])]
    found = [Document("a b", [Entity(0, 1, "X", 0.5), Entity(2, 3, "X", score)])]
    assert nestner.evaluate(gold, found).calibration.error is None

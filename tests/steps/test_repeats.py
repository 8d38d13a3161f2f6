"""The uses of one string in a document vouch for each other."""

from dataclasses import dataclass
from types import SimpleNamespace

import pytest
from msgspec.structs import replace
from tiny import SPEC

from nestner import Document, Entity
from nestner.config.settings import Config, HeadConfig
from nestner.config.spec import ModelSpec
from nestner.decoding.graphs import ScoredSpan
from nestner.export.calibration import calibrate
from nestner.inference.pipeline import annotate


@dataclass
class ByNextWord:
    """A word scores the hundredths that follow it."""

    spec: ModelSpec

    def length(self, window):
        return len(window.words)

    def read(self, windows):
        found = [
            ("X", ScoredSpan(row, at, at, 0, int(word) / 100))
            for row, window in enumerate(windows)
            for at, word in enumerate(window.words[1:])
            if word.isdigit()
        ]
        return SimpleNamespace(
            spans=lambda threshold: [each for each in found if each[1].score >= threshold],
            answers=lambda spans: {},
        )


def scores(texts, threshold, threads=1):
    model = ByNextWord(replace(SPEC, steps={"repeats": {"weight": 0.5}}))
    found = annotate(list(map(Document, texts)), model, threshold, threads)
    return [[(entity.text, entity.score) for entity in each.entities] for each in found]


@pytest.mark.parametrize("threads", [1, 2])
def test_scores_move_to_their_mean_within_a_document_only(threads):
    texts = ["a 90 b 60\n\na 30 a 5", "a 40", "b 55 b 15"]
    assert scores(texts, 0.0, threads) == [
        [("a", 0.75), ("b", 0.6), ("a", 0.45), ("a", 0.05)],
        [("a", 0.4)],
        [("b", 0.45), ("b", 0.25)],
    ]
    assert scores(texts, 0.42, threads) == [
        [("a", 0.75), ("b", 0.6), ("a", 0.45)],
        [],
        [("b", 0.45)],
    ]


def marked(text, *starts):
    return Document(text, [Entity(start, start + 1, "X") for start in starts])


@pytest.mark.parametrize(
    ("dev", "head", "weight"),
    [
        (marked("a 95 a 30 b 45 b 35", 0, 5), HeadConfig(), 0.6),
        (marked("a 95 a 30 b 45 b 35", 0), HeadConfig(), 0.0),
        (marked("a 95 a 30 b 45 b 35", 0, 5), HeadConfig(repeat_weight=0.0), 0.0),
        (marked("a 95 a 30 b 45 b 35", 0, 5), HeadConfig("biaffine"), 0.0),
    ],
)
def test_dev_chooses_it_only_where_it_pays(dev, head, weight):
    spec = replace(SPEC, settings=Config(head=head))
    chosen = calibrate([dev], ByNextWord(spec), 1, SPEC.calibration)
    assert chosen.spec.steps.get("repeats") == ({"weight": weight} if weight else None)
    (found,) = annotate([dev], ByNextWord(chosen.spec), chosen.spec.threshold, 1)
    assert found.entities == chosen.predicted[0].entities

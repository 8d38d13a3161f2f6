"""Spans that judge each other."""

from math import log
from random import Random

import pytest
import torch
from safetensors.torch import load_file
from tiny import DEV, TINY, TRAIN

import nestner
from nestner.architectures.span.judge import surroundings
from nestner.storage.folder import read_model
from nestner.training.transfer.graph_weights import graph_weights


def slow_views(own, spans, scores):
    window, first, last = own
    others = [(f, e, p) for (w, f, e), p in zip(spans, scores, strict=True) if w == window]
    score = scores[spans.index(own)]

    def longer(start, end):
        return log((end - start + 1) / (last - first + 1))

    return [
        score,
        sum(p for f, e, p in others if f == first and e != last),
        sum(p for f, e, p in others if e == last and f != first),
        sum(p * longer(f, e) for f, e, p in others if f == first),
        sum(p * longer(f, e) for f, e, p in others if e == last),
        sum(p for f, e, p in others if f < first <= e),
        sum(p for f, e, p in others if f <= last < e),
        sum(p for f, e, p in others if first < f <= last),
        sum(p for f, e, p in others if first <= e < last),
    ]


@pytest.mark.parametrize("seed", range(10))
def test_the_running_sums_equal_a_look_at_every_pair(seed):
    random = Random(seed)
    every = [(w, f, e) for w in range(2) for f in range(7) for e in range(f, 7)]
    spans = sorted(random.sample(every, random.randint(1, 30)))
    scores = [[random.random() for _ in spans] for _ in range(3)]
    found = surroundings(torch.tensor(scores).T, torch.tensor(spans), torch.ones(2, 7, 3))
    expected = [[slow_views(span, spans, own) for own in scores] for span in spans]
    assert torch.allclose(found, torch.tensor(expected), atol=1e-4)


def test_it_learns_and_an_export_keeps_its_weights(tmp_path):
    data = nestner.read(TRAIN)[:60], nestner.read(DEV)[:20]
    nestner.train(*data, output=tmp_path, settings=TINY, threads=1)
    trained = {n: w for n, w in load_file(tmp_path / "model.safetensors").items() if "judge" in n}
    exported = graph_weights(read_model(tmp_path)[1])
    assert len(trained) == 6
    for name, weight in trained.items():
        assert weight.abs().max() > 0
        assert weight.equal(torch.tensor(exported[name]))

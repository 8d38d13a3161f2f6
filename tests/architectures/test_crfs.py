"""The CRFs' likelihoods and decoders, against enumeration of all paths."""

import re
from itertools import pairwise, product

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from nestner.architectures.crf.head import CrfHead, legal_transitions
from nestner.architectures.presets import resolve
from nestner.architectures.recursive_crf import decoder as second_best
from nestner.architectures.recursive_crf.head import RecursiveCrfHead
from nestner.config.spec import ModelSpec
from nestner.decoding.tags import FORBIDDEN, segment_probabilities, segments, viterbi
from nestner.networks.head import Targets
from nestner.networks.layers.crf import chain_loss

seeds = st.integers(0, 2**16)
batches = st.lists(st.integers(1, 4), min_size=1, max_size=3)
scales = st.sampled_from([1, 30])


def spec_of(preset, labels, groups=()):
    return ModelSpec(
        format_version=1,
        nestner_version="",
        labels=labels,
        groups=groups,
        threshold=0,
        longest_entity=48,
        settings=resolve(preset),
    )


def iob_paths(emissions, transitions, labels):
    """Every legal path with its score. Lower case is I."""
    names = "OAaBb"[: 1 + 2 * labels]
    return {
        path: sum(emissions[token, tag] for token, tag in enumerate(path))
        + sum(transitions[step] for step in pairwise([-1, *path, -1]))
        for path in product(range(len(names)), repeat=len(emissions))
        if re.fullmatch("(O|Aa*|Bb*)*", "".join(names[tag] for tag in path))
    }


def random_chain(seed, lengths, labels, scale):
    random = np.random.default_rng(seed)
    transitions = np.where(legal_transitions(labels, 5), random.normal(size=(6, 6)), FORBIDDEN)
    return scale * random.normal(size=(len(lengths), max(lengths), 5)), transitions


@given(seeds, batches, st.integers(1, 2), scales)
def test_the_likelihood_matches_enumeration(seed, lengths, labels, scale):
    emissions, transitions = random_chain(seed, lengths, labels, scale)
    tags, expected = np.zeros((len(lengths), 1, max(lengths)), dtype=np.int64), 0
    for row, length in enumerate(lengths):
        paths = iob_paths(emissions[row, :length], transitions, labels)
        tags[row, 0, :length] = gold = list(paths)[seed % len(paths)]
        expected += np.logaddexp.reduce(list(paths.values())) - paths[gold]
    given_to = (emissions[:, :, None], transitions[None], np.array(lengths), tags)
    assert chain_loss(*map(torch.tensor, given_to)).item() == pytest.approx(expected, 1e-5, 1e-5)


@given(seeds, batches, st.integers(1, 2), scales)
def test_viterbi_and_the_scores_match_enumeration(seed, lengths, labels, scale):
    emissions, transitions = random_chain(seed, lengths, labels, scale)
    chains = (emissions, np.tile(transitions, (len(lengths), 1, 1)), np.array(lengths))
    tags = viterbi(*chains)
    paths = [iob_paths(emissions[row, :n], transitions, labels) for row, n in enumerate(lengths)]
    for row, length in enumerate(lengths):
        assert tuple(tags[row, :length]) == max(paths[row], key=paths[row].get)
    entities = segments(tags)
    scores = segment_probabilities(*chains, tags, entities)
    for (row, first, last), score in zip(entities, scores, strict=True):
        total = np.logaddexp.reduce(list(paths[row].values()))
        holding = [
            np.exp(weight - total)
            for path, weight in paths[row].items()
            if path[first : last + 1] == tuple(tags[row, first : last + 1])
            and path[last + 1 : last + 2] != (path[first] + 1,)
        ]
        assert score == pytest.approx(sum(holding), abs=1e-6)


def test_a_long_confident_chain_stays_finite():
    emissions, transitions = random_chain(0, [1000], 2, 50)
    emissions = torch.tensor(emissions[:, :, None], requires_grad=True)
    tags = torch.zeros(1, 1, 1000, dtype=torch.long)
    chain_loss(emissions, torch.tensor(transitions[None]), torch.tensor([1000]), tags).backward()
    # The gradient is each tag's probability, less one for the gold tag.
    np.testing.assert_allclose(emissions.grad.sum(dim=3), 0, atol=1e-6)


def test_gold_tags_keep_neighbours_apart():
    head = CrfHead(spec_of("mlc-shared", ("A", "B", "C"), (("A", "C"), ("B",))), 4)
    gold = torch.tensor([[0, 0, 1, 0], [0, 2, 2, 0], [0, 3, 4, 2], [0, 1, 3, 1]])
    assert head.gold_tags(gold, 1, 6).tolist() == [[[1, 2, 1, 3, 4, 0], [0, 1, 2, 2, 0, 0]]]


def bioes_paths(emissions, without_whole):
    """Every legal path, as its entities, with its score."""
    paths = {}
    for path in product(range(5), repeat=len(emissions)):
        spelled = "".join("OSBIE"[tag] for tag in path)
        is_excluded = without_whole and re.fullmatch("BI*E", spelled)
        if re.fullmatch("(O|S|BI*E)*", spelled) and not is_excluded:
            entities = tuple(match.span() for match in re.finditer("S|BI*E", spelled))
            paths[entities] = sum(emissions[token, tag] for token, tag in enumerate(path))
    return paths


def slow_recursion(emissions, start, end, score, is_inner):
    paths = bioes_paths(emissions[start:end], is_inner)
    total = np.logaddexp.reduce(list(paths.values()))
    for entity in max(paths, key=paths.get):
        share = sum(np.exp(weight - total) for path, weight in paths.items() if entity in path)
        left, right = start + entity[0], start + entity[1]
        yield (left, right - 1), score * share
        if right - left > 1:
            yield from slow_recursion(emissions, left, right, score * share, True)


@given(seeds, batches, scales)
def test_second_best_decoding_matches_enumeration(seed, lengths, scale):
    emissions = scale * np.random.default_rng(seed).normal(size=(len(lengths), max(lengths), 2, 5))
    emissions[..., 2:] += scale
    features, spec = {"lengths": np.array(lengths)}, spec_of("recursive-crf", ("A", "B"))
    found = second_best.decode(lambda *_: [emissions], features, spec, 0)
    expected = {
        (window, *span, label): score
        for window, length in enumerate(lengths)
        for label in (0, 1)
        for span, score in slow_recursion(emissions[window, :, label], 0, length, 1, False)
    }
    assert {span[:4]: span.score for span in found} == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("scale", [1, 40])
def test_the_second_best_loss_matches_enumeration(scale):
    torch.manual_seed(0)
    head = RecursiveCrfHead(spec_of("recursive-crf", ("A",)), 5)
    head.output.weight.data, head.output.bias.data = torch.eye(5), torch.zeros(5)
    states = scale * torch.randn(1, 6, 5)
    gold = torch.tensor([[0, 0, 3, 0], [0, 0, 1, 0], [0, 3, 3, 0], [0, 1, 1, 0]])
    children = {(0, 5): ((0, 4),), (0, 4): ((0, 2), (3, 4)), (0, 2): ((1, 2),)}
    expected = 0
    for (start, end), inside in children.items():
        paths = bioes_paths(states[0, start:end].double().numpy(), without_whole=end < 5)
        expected += np.logaddexp.reduce(list(paths.values())) - paths[inside]
    assert head.loss(
        states, {"lengths": torch.tensor([5])}, Targets(gold, *[None] * 4)
    ).item() == pytest.approx(expected, rel=1e-4)

"""Each fast path of the network and its decoder, against a slow and obvious one."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from nestner.architectures.network import Network, OutsideEmbeddings
from nestner.architectures.presets import resolve
from nestner.config.spec import ModelSpec
from nestner.decoding.candidates import END, INSIDE, START, plausible_spans
from nestner.export.onnx_graphs import export_network
from nestner.features.featurizer import Featurizer
from nestner.inference.runtime import OnnxGraphs
from nestner.networks.layers.lstm import MaskedBiLSTM, mirror_indices
from nestner.networks.token_scorer import span_prior, token_targets
from nestner.text.alignment import TokenSpan
from nestner.training.data.examples import Example, Unannotated
from nestner.training.data.targets import targets_of

CONFIG = resolve(settings={"encoder.table_rows": 256})
featurize = Featurizer(CONFIG, {})
ABOUT = {"format_version": 1, "nestner_version": "", "threshold": 0.5, "longest_entity": 10}
SPEC = ModelSpec(labels=("A", "B", "C"), settings=CONFIG, **ABOUT)
seeds = st.integers(0, 2**16)
batches = st.lists(st.integers(1, 9), min_size=1, max_size=4)


def random_log_probabilities(seed, lengths):
    shape = (len(lengths), max(lengths), 3, 2)
    return np.log(np.random.default_rng(seed).uniform(0.01, 1, shape)).astype(np.float32)


def every_span(lengths):
    return [(w, a, b) for w, n in enumerate(lengths) for a in range(n) for b in range(a, n)]


def slow_prior(scores, window, first, last):
    inside = sum(scores[window, token, INSIDE] for token in range(first, last + 1))
    return scores[window, first, START] + scores[window, last, END] + inside / 2


@given(seeds, batches, st.integers(1, 10), st.sampled_from([-0.1, -1.5, -3, -50]))
def test_plausible_spans_match_enumeration(seed, lengths, longest, floor):
    scores = random_log_probabilities(seed, lengths)
    expected = [
        list(span)
        for span in every_span(lengths)
        if span[2] - span[1] < longest and slow_prior(scores, *span).max() > floor
    ]
    assert plausible_spans(scores, np.array(lengths), longest, floor).tolist() == expected


def test_a_confused_window_keeps_only_its_own_best_spans():
    lengths = [30, 20]
    scores = random_log_probabilities(0, lengths)
    ranked = sorted(every_span(lengths), key=lambda span: -slow_prior(scores, *span).max())
    best = [[s for s in ranked if s[0] == w][: 8 * length] for w, length in enumerate(lengths)]
    found = plausible_spans(scores, np.array(lengths), 30, -1000)
    assert list(map(tuple, found.tolist())) == sorted(best[0] + best[1])


@given(seeds, batches)
def test_the_prior_is_a_sum_over_tokens(seed, lengths):
    scores, spans = random_log_probabilities(seed, lengths), every_span(lengths)
    fast = span_prior(torch.from_numpy(scores), torch.tensor(spans))
    np.testing.assert_allclose(fast, [slow_prior(scores, *span) for span in spans], atol=1e-4)


@given(st.lists(st.tuples(st.sampled_from(every_span([6, 4])), st.integers(0, 1)), max_size=8))
def test_token_targets_match_a_loop(gold):
    expected = torch.zeros(2, 6, 3, 2)
    for (window, first, last), label in gold:
        expected[window, first, START, label] = expected[window, last, END, label] = 1
        expected[window, first : last + 1, INSIDE, label] = 1
    rows = torch.tensor([(*span, label) for span, label in gold]).long().view(-1, 4)
    assert torch.equal(token_targets(rows, torch.ones(len(rows)), expected), expected)


@given(seeds, batches)
def test_the_masked_lstm_is_a_packed_bidirectional_one(seed, lengths):
    torch.manual_seed(seed)
    fast, slow = MaskedBiLSTM(3, 4), torch.nn.LSTM(3, 4, bidirectional=True)
    backward = {f"{name}_reverse": value for name, value in fast.leftward.state_dict().items()}
    slow.load_state_dict(fast.rightward.state_dict() | backward)
    inputs = torch.randn(max(lengths), len(lengths), 3)
    expected = pad_packed_sequence(slow(pack_padded_sequence(inputs, lengths, False, False))[0])[0]
    states = fast(inputs, mirror_indices(inputs[:, :, 0].t(), torch.tensor(lengths)))
    for row, length in enumerate(lengths):
        torch.testing.assert_close(states[:length, row], expected[:length, row])


@pytest.fixture(scope="module")
def network():
    torch.manual_seed(0)
    return Network(SPEC, OutsideEmbeddings()).eval()


@pytest.fixture(scope="module")
def exported(network):
    return OnnxGraphs(export_network(network, featurize))


def rows_of(lengths):
    return [Example([f"w{n}{t}" for t in range(n)], [n // 2], []) for n in lengths]


def tensors_of(lengths):
    return {name: torch.from_numpy(array) for name, array in featurize(rows_of(lengths)).items()}


def in_pytorch(network):
    return lambda graph, inputs: network.graphs()[graph].run(inputs)


def span_scores(run, lengths):
    states, log_probabilities = run("tokens", featurize(rows_of(lengths)))
    spans = np.array(every_span(lengths))
    inputs = {"states": states, "log_probabilities": log_probabilities, "spans": spans}
    # An untrained network's scores are all near zero, where differences would not show.
    return np.log(run("spans", inputs)[0][spans[:, 1] == spans[:, 2]] + 1e-6)


@pytest.mark.parametrize("lengths", [[1], [2, 1], [7, 30, 1, 12]])
def test_the_export_matches_pytorch_and_ignores_its_batch(network, exported, lengths):
    scores = span_scores(exported, lengths)
    np.testing.assert_allclose(
        scores, span_scores(in_pytorch(network.compact()), lengths), atol=1e-3
    )
    np.testing.assert_allclose(scores, span_scores(in_pytorch(network), lengths), atol=1e-2)
    alone = np.concatenate([span_scores(exported, [length]) for length in lengths])
    np.testing.assert_allclose(scores, alone, atol=1e-3)


def test_the_neighbour_loss_matches_a_loop_and_cannot_see_its_answers(network):
    features = tensors_of([1, 5, 3, 3])
    words, lengths = features["words"], features["lengths"]
    vectors = network.encoder(features).vectors["hashed"]
    sentences = [row[:length] for row, length in zip(words, lengths, strict=True)]
    log_counts = torch.cat(sentences).bincount().log()
    expected = 0
    for row, sentence in enumerate(sentences):
        for hidden, answer in enumerate(sentence):
            # Each guess is made from a text in which its answer is another word.
            masked = words.clone()
            masked[row, hidden] = 0
            states = network.encoder(features | {"words": masked}).first_layer[row, : len(sentence)]
            rightward, leftward = states.chunk(2, dim=1)
            guesses = [
                *network.neighbours.following(rightward[:hidden][-1:]),
                *network.neighbours.preceding(leftward[hidden + 1 :][:1]),
            ]
            expected -= sum((vectors @ g / 8 + log_counts).log_softmax(0)[answer] for g in guesses)
    found = network.neighbours(network.encoder(features), words, lengths)
    assert found.item() == pytest.approx(expected.item(), rel=1e-5)


def loss_of(network, batch):
    features = {name: torch.from_numpy(array) for name, array in featurize(batch).items()}
    states = network.encoder(features).states
    return network.head.loss(states, features, targets_of(batch, SPEC, "cpu"))


def test_a_label_that_was_not_annotated_is_not_taught_away(network):
    def pull_on_each_label(unannotated):
        example = Example(list("abcd"), [], [TokenSpan(0, 2, "A")], unannotated=unannotated)
        layers = (network.head.tokens.bias, network.head.output.bias)
        tokens, spans = torch.autograd.grad(loss_of(network, [example]), layers)
        return tokens.view(3, 3).sum(0) + spans

    whole = pull_on_each_label([])
    partial = pull_on_each_label([Unannotated(0, 4, ("C",))])
    assert whole[1] > 0
    assert partial[1] == 0
    assert partial[2] == whole[2]
    assert partial[0] < whole[0] < 0


def test_a_batch_without_entities_has_a_finite_loss_and_gradient(network):
    loss = loss_of(network, [Example(list("abc"), [], []), Example(list("abcde"), [], [])])
    gradients = torch.autograd.grad(loss, list(network.head.parameters()))
    assert 0 < loss.item() < 100
    assert all(gradient.isfinite().all() for gradient in gradients)

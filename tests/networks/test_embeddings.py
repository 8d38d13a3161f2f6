"""Every kind of embedding: its export, its batches, and its slow and obvious twin."""

import json

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from nestner.architectures.network import Network, OutsideEmbeddings
from nestner.architectures.presets import resolve
from nestner.config.spec import ModelSpec
from nestner.export.onnx_graphs import export_embedding
from nestner.features.featurizer import TOKENIZER_FILE, Featurizer
from nestner.features.subwords import overlapping_segments
from nestner.features.vocabulary import Vocabulary
from nestner.inference.runtime import OnnxGraphs
from nestner.networks.embeddings.characters import CharacterBiLSTM
from nestner.networks.embeddings.hashed import HashedEmbeddings
from nestner.networks.graph import frozen_graph
from nestner.training import frozen_inputs
from nestner.training.data.examples import Example
from nestner.training.frozen_inputs import Frozen, Inputs, VectorCache
from nestner.training.pretrained.loading import load_pretrained

TEXTS = ["pain", "No chest pain , 中 \U0001f600 \u0301 \ud800", "x" * 300 + " and" * 40, "the HIV"]
ROWS = [Example(text.split(), [], []) for text in TEXTS]


@pytest.fixture(scope="module")
def stack(pretrained):
    config = resolve(settings=pretrained | {"embeddings.character_units": 5})
    loaded = load_pretrained(config, ["the"], frozenset())
    own = {"hashed": HashedEmbeddings(config.encoder), "characters": CharacterBiLSTM(5)}
    static = resolve(settings={"embeddings.transformer": "static"}, base=config)
    own["pieces"] = load_pretrained(static, ["the"], frozenset()).embeddings["pieces"]
    steps = [Featurizer(each, loaded.files) for each in (loaded.config, static)]

    def featurize(rows):
        return {**steps[0](rows), **steps[1](rows)}

    featurize.length = steps[0].length
    return loaded.embeddings | own, featurize


def embedded(stack, name, rows):
    return frozen_graph(name, stack[0][name]).run(stack[1](rows))[0]


@pytest.mark.parametrize(
    "name", ["hashed", "characters", "vectors", "language_model", "transformer", "pieces"]
)
def test_the_export_matches_pytorch_and_ignores_its_batch(stack, name):
    embeddings, featurize = stack
    exported = OnnxGraphs({name: export_embedding(name, embeddings[name], featurize)})
    together, expected = exported(name, featurize(ROWS))[0], embedded(stack, name, ROWS)
    assert together.any()
    for number, row in enumerate(ROWS):
        alone = exported(name, featurize([row]))[0][0]
        np.testing.assert_allclose(together[number, : len(alone)], alone, atol=1e-4)
        np.testing.assert_allclose(expected[number, : len(alone)], alone, atol=1e-4)


@torch.no_grad()
def test_a_language_model_reads_up_to_the_far_end_of_each_word(stack):
    model, row = stack[0]["language_model"], ROWS[3]
    letters = model.letters(torch.from_numpy(stack[1]([row])["text"][0]))
    for token, (start, end) in enumerate([(1, 4), (5, 8)]):
        forward = model.lstm.rightward(letters[: end + 1])[0][-1]
        backward = model.lstm.leftward(letters[start - 1 :].flip(0))[0][-1]
        found = embedded(stack, "language_model", [row])[0, token]
        np.testing.assert_allclose(found, torch.cat([forward, backward]), atol=1e-5)


@torch.no_grad()
def test_a_word_is_the_mean_of_its_pieces(stack):
    pieces = torch.from_numpy(stack[1]([ROWS[3]])["pieces"])
    states = stack[0]["transformer"].model(pieces).last_hidden_state[0]
    expected = torch.stack([states[1:4].mean(0), states[4:7].mean(0)])
    np.testing.assert_allclose(embedded(stack, "transformer", [ROWS[3]])[0], expected, atol=1e-5)


def test_no_word_is_lost_past_the_transformers_limit(stack):
    assert stack[1]([ROWS[2]])["pieces"].shape[1] == 32
    assert np.abs(embedded(stack, "transformer", [ROWS[2]])[0]).sum(axis=1).min() > 1


@given(st.integers(0, 200), st.integers(8, 40))
def test_segments_answer_for_each_piece_once(count, room):
    segments = list(overlapping_segments(count, room))
    assert [piece for _, owned in segments for piece in owned] == list(range(count))
    assert all(start <= piece < start + room for start, owned in segments for piece in owned)


def test_a_word_falls_back_to_lower_case_and_to_masked_digits():
    vocabulary = Vocabulary(["Oslo", "oslo", "##", "000"])
    assert list(map(vocabulary.row, ["Oslo", "OSLO", "12", "123", "Rome"])) == [1, 2, 3, 4, 0]


def test_frozen_vectors_are_computed_once(stack):
    graph, calls = frozen_graph("language_model", stack[0]["language_model"]), []

    def embed(given):
        calls.append(len(given["text"]))
        return graph.run(given)[0]

    cache = VectorCache(frozen_inputs.embedded(embed, stack[1], ROWS))
    inputs = Inputs(stack[1], {"language_model": Frozen(embed, 0, cache)})
    calls.clear()
    joined = Example(ROWS[0].words + ROWS[3].words, [], [], seams=(1,))
    expected = np.concatenate([embedded(stack, "language_model", [ROWS[n]])[0] for n in (0, 3)])
    np.testing.assert_allclose(inputs([joined])["language_model"][0], expected, atol=1e-3)
    assert not calls
    rows = [ROWS[3], Example(["unseen", "words"], [], []), ROWS[0], Example(["NEW"], [], [])]
    for row, found in zip(rows, inputs(rows)["language_model"], strict=True):
        expected = embedded(stack, "language_model", [row])[0]
        np.testing.assert_allclose(found[: len(row.words)], expected, atol=1e-3)
    assert calls == [2]


def spec_with(settings):
    return ModelSpec(
        format_version=2,
        nestner_version="",
        labels=("X",),
        threshold=0.5,
        longest_entity=4,
        settings=resolve(settings=settings),
    )


@pytest.mark.parametrize(
    ("frozen", "settings", "has_side_task"),
    [
        ("language_model", {}, True),
        ("language_model", {"training.neighbour_loss_weight": 0}, False),
        ("transformer", {}, False),
    ],
)
def test_the_side_task_goes_with_a_language_model(frozen, settings, has_side_task):
    network = Network(spec_with(settings), OutsideEmbeddings({}, {frozen: 4}))
    assert (network.neighbours is not None) is has_side_task


def test_a_new_network_centres_the_vectors_that_are_computed_once(stack, pretrained):
    graph = frozen_graph("language_model", stack[0]["language_model"])
    cache = VectorCache(frozen_inputs.embedded(lambda given: graph.run(given)[0], stack[1], ROWS))
    width = stack[0]["language_model"].width
    inputs = Inputs(stack[1], {"language_model": Frozen(None, width, cache)})
    spec = spec_with({"embeddings.language_model": pretrained["embeddings.language_model"]})
    norm = Network(spec, inputs.given({}, ROWS[:3])).encoder.norms["language_model"]
    vectors = norm(torch.cat([torch.from_numpy(cache([row])[0][0]) for row in ROWS[:3]]))
    assert vectors.mean(dim=0).abs().max() < 1e-4 < vectors.std(dim=0).max()


def test_subwords_do_not_depend_on_how_a_word_is_typed(stack):
    typed, plain = (
        stack[1]([Example(words, [], [])])
        for words in (["“", "ﬁne", "ｘ", "–", "so\u00adft"], ['"', "fine", "x", "-", "soft"])
    )
    for name in ("pieces", "word_pieces"):
        np.testing.assert_array_equal(typed[name], plain[name])


@pytest.mark.parametrize("mode", ["tuned", "static"])
@pytest.mark.parametrize(
    ("text", "asked", "is_lowered"),
    [
        ("NO CHEST PAIN and fever", None, True),
        ("the patient has no fever and no HIV", None, False),
        ("NO CHEST PAIN and fever", False, False),
        ("the patient has no fever", True, True),
    ],
)
def test_text_typed_in_capitals_gets_the_subwords_of_small_letters(
    pretrained, mode, text, asked, is_lowered
):
    settings = {"encoder.name": pretrained["encoder.name"], "embeddings.transformer": mode}
    # With tidy text, a table chooses the case itself.
    settings["encoder.text_rules"] = int(mode != "static")
    config = resolve(settings=settings | {"embeddings.lower_capitals": asked})
    loaded = load_pretrained(config, text.split(), frozenset())
    assert loaded.config.embeddings.lower_capitals is is_lowered
    cased = json.loads(loaded.files[TOKENIZER_FILE]) | {"normalizer": None}
    featurize = Featurizer(loaded.config, {TOKENIZER_FILE: json.dumps(cased).encode()})

    def pieces(word):
        arrays = featurize([Example([word], [], [])])
        return arrays["word_pieces" if mode == "static" else "pieces"].tolist()

    assert (pieces("PAIN") == pieces("pain")) is is_lowered
    assert pieces("Pain") != pieces("pain")


@pytest.mark.parametrize(
    ("text", "settings", "is_lowered"),
    [
        ("NO CHEST PAIN and fever", {}, True),
        ("the patient has no fever and no HIV", {}, False),
        # As in a model of format 1, where the setting was the transformer's alone.
        ("PAIN", {"encoder.text_rules": 0, "embeddings.lower_capitals": True}, False),
    ],
)
def test_a_language_model_reads_text_typed_in_capitals_in_small_letters(
    pretrained, text, settings, is_lowered
):
    key = "embeddings.language_model"
    config = resolve(settings={key: pretrained[key]} | settings)
    loaded = load_pretrained(config, text.split(), frozenset())
    featurize = Featurizer(loaded.config, loaded.files)

    def read(*words):
        return {key: array.tolist() for key, array in featurize([Example(words, [], [])]).items()}

    assert (read("PAIN")["text"] == read("pain")["text"]) is is_lowered
    assert read("Pain")["text"] != read("pain")["text"]
    assert read("İİ", "x")["spaces"][0][-1] == read("İİ", "x")["text_lengths"][0] - 1

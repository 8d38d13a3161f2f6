"""The vectors that prediction keeps, against a graph that computes them for every batch."""

from concurrent.futures import ThreadPoolExecutor
from random import Random

import numpy as np
import onnx
import pytest
import torch

import nestner
from nestner.architectures.network import Network, OutsideEmbeddings
from nestner.architectures.presets import resolve
from nestner.config.spec import ModelSpec
from nestner.export.onnx_graphs import export_network
from nestner.export.quantization import quantized
from nestner.export.word_graph import split_words
from nestner.features.batch import batch_of
from nestner.features.featurizer import Featurizer
from nestner.inference import word_vectors
from nestner.inference.runtime import OnnxGraphs
from nestner.inference.word_vectors import WordVectors
from nestner.text.windows import Window

CONFIG = resolve(settings={"encoder.table_rows": 256, "embeddings.character_units": 8})
featurizer = Featurizer(CONFIG, {})
# The last two differ only past the letters that a hash reads.
WORDS = [*(f"w{number}" for number in range(40)), "Él", "南", "a" * 70 + "b", "a" * 70 + "c"]


@pytest.fixture(scope="module")
def whole():
    torch.manual_seed(0)
    about = {"format_version": 1, "nestner_version": "", "threshold": 0.5, "longest_entity": 10}
    network = Network(ModelSpec(labels=("A",), settings=CONFIG, **about), OutsideEmbeddings())
    return export_network(network, featurizer)["tokens"]


@pytest.fixture(scope="module")
def graphs(whole):
    return OnnxGraphs(dict(zip(("words", "rest"), split_words(whole), strict=True), whole=whole))


def windows_of(seed):
    random = Random(seed)
    rows = (random.choices(WORDS, k=random.randint(1, 9)) for _ in range(random.randint(1, 3)))
    return [Window([], words, [], range(0)) for words in rows]


@pytest.mark.parametrize("room", [2_000, 10**9], ids=["forgetting", "keeping"])
def test_kept_vectors_give_the_states_of_the_whole_graph(graphs, monkeypatch, room):
    monkeypatch.setattr(word_vectors, "_MOST_BYTES", room)
    vectors = WordVectors(featurizer.of_words, graphs)

    def check(windows):
        batch = batch_of(windows)
        found = graphs("rest", vectors(batch) | featurizer.of_windows(batch))[0]
        np.testing.assert_allclose(found, graphs("whole", featurizer(windows))[0], atol=1e-5)

    with ThreadPoolExecutor(3) as threads:
        list(threads.map(check, map(windows_of, range(60))))


@pytest.mark.parametrize(("room", "times"), [(0, 2), (10**9, 1)])
def test_a_word_is_computed_again_only_once_it_is_forgotten(graphs, monkeypatch, room, times):
    monkeypatch.setattr(word_vectors, "_MOST_BYTES", room)
    asked = []

    def featurize(batch):
        asked.extend(batch.distinct)
        return featurizer.of_words(batch)

    vectors = WordVectors(featurize, graphs)
    for word in ("one", "two", "one"):
        vectors(batch_of([Window([], [word], [], range(0))]))
    assert asked.count("one") == times


def test_the_cut_leaves_every_lstm_its_int8(whole):
    def in_int8(graph):
        nodes = onnx.load_from_string(quantized(graph)).graph.node
        return sum(node.op_type == "DynamicQuantizeLSTM" for node in nodes)

    assert in_int8(split_words(whole)[1]) == in_int8(whole) == 4


@pytest.mark.parametrize("name", ["genia", "english"])
def test_no_score_depends_on_what_the_model_read_before(name):
    text = "Ada Wells of the Bank of Oslo found that IL-2 gene expression needs NF-kappa B."
    fresh, used = nestner.load(name, threads=1), nestner.load(name, threads=1)
    for word in text.split():
        used(word)
    one, other = ([(e, e.score) for e in each(text).entities] for each in (fresh, used))
    assert one == other != []

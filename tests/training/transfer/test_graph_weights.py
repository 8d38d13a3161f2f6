"""Starting from a model that has its weights only in its graphs."""

import numpy as np
import onnx
import pytest
from safetensors.numpy import load_file
from tiny import DEV, TINY, TRAIN

import nestner
from nestner.export.quantization import quantized
from nestner.storage.folder import read_model
from nestner.storage.locate import locate
from nestner.training.transfer.graph_weights import graph_weights

DATA = (nestner.read(TRAIN)[:20], nestner.read(DEV)[:10])
STILL = {"training.learning_rate": 1e-9, "training.table_learning_rate": 1e-9}


def best_of(tagger, text):
    """A new run chooses its own threshold."""
    return set(sorted(tagger(text, threshold=0.01).entities, key=lambda e: -e.score)[:3])


@pytest.mark.parametrize("settings", [{}, TINY | {"encoder.projection": 24}], ids=["full", "tiny"])
def test_every_weight_comes_back(tmp_path, settings):
    nestner.train(*DATA, output=tmp_path / "m", settings=settings, epochs=1, threads=1)
    files, wanted = read_model(tmp_path / "m")[1], load_file(tmp_path / "m" / "model.safetensors")
    for form in (files, {name: quantized(content) for name, content in files.items()}):
        found = graph_weights(form)
        for name, weight in wanted.items():
            if not name.startswith("neighbours."):
                assert np.abs(found[name] - weight).max() <= np.abs(weight).max() / 100, name


def test_a_copy_of_the_first_genia_has_the_same_weights_under_other_names():
    files = read_model(locate("genia"))[1]
    renamed = {}
    for file in ("words.onnx", "tokens.onnx"):
        model = onnx.load_from_string(files[file])
        for each in model.graph.initializer:
            each.name = each.name.replace("hashed.stored.", "").replace("norms.hashed", "norm")
        renamed[file] = model.SerializeToString()
        assert renamed[file] != files[file]
    first = graph_weights(files | renamed)
    for name, weight in graph_weights(files).items():
        assert name.endswith(".scales") or np.array_equal(first[name], weight), name


def test_a_bundled_model_is_continued_twice_with_no_download(tmp_path, monkeypatch):
    monkeypatch.setattr("nestner.training.pretrained.loading.load_transformer", None)
    text, start = "The old doctor's wife walked from London to the church.", "litbank"
    wanted = nestner.load(start)(text)
    for name in ("child", "grandchild"):
        given = {"start_from": start, "settings": STILL, "epochs": 1, "threads": 1}
        tagger = nestner.train([wanted], [wanted], output=(start := tmp_path / name), **given)
        assert tagger(text) == wanted
        assert len(wanted.entities) > 2
    card = (start / "README.md").read_text()
    assert "Bamman" in card
    assert "It ships with nestner" not in card


@pytest.mark.parametrize("name", ["biomedical", "genia", "germeval"])
def test_each_bundled_model_has_all_its_weights(tmp_path, texts, name):
    wanted = nestner.load(name)(f"{texts[0]} Petra Lindner flog nach Berlin.")
    given = {"start_from": name, "settings": STILL, "epochs": 1, "threads": 1}
    tagger = nestner.train([wanted], [wanted], output=tmp_path / "m", **given)
    assert best_of(tagger, wanted) == best_of(nestner.load(name), wanted)

import json
import os
import pickle
import shutil
import subprocess
import sys
import textwrap
import tracemalloc
import unicodedata
from itertools import count, islice
from pathlib import Path
from random import Random

import pytest
from conftest import ROOT

import nestner
from nestner import Document, Entity, NestnerError
from nestner.features.batch import batch_of
from nestner.features.hashed import hashed_rows
from nestner.storage.locate import locate
from nestner.text.windows import Window

ABSTRACT = (ROOT / "examples" / "abstract.txt").read_text().strip()
SENTENCE = "IL-2 gene expression in human T cells requires NF-kappa B."


@pytest.fixture(scope="module")
def tagger():
    return nestner.load(threads=1)


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(locate("genia"), tmp_path / "model")


def scores(document):
    return [entity.score for entity in document.entities]


def test_the_bundled_model_finds_nested_entities(tagger):
    found = {(entity.text, entity.label) for entity in tagger(SENTENCE).entities}
    assert {("IL-2 gene", "DNA"), ("IL-2", "protein"), ("NF-kappa B", "protein")} <= found


def test_the_bundled_model_is_small_and_credited():
    assert sum(path.stat().st_size for path in locate("genia").iterdir()) <= 8_000_000
    assert "(c) GENIA Project" in (locate("genia") / "README.md").read_text()


def test_the_features_of_stored_models_never_change():
    rows = hashed_rows(batch_of([Window([], ["Él", "南", "’"], [], range(0))]), 32768)["rows"]
    assert rows[:, :5].tolist() == [
        [1153, 36, 6730, 15569, 9276],
        [8230, 10440, 25986, 30065, 0],
        [5573, 31550, 27428, 20657, 0],
    ]


@pytest.mark.parametrize("threads", [1, 3])
def test_a_result_never_depends_on_its_batch(tagger, threads):
    texts = [SENTENCE, "p53", "", " ".join([ABSTRACT] * 12), ABSTRACT] * 8
    Random(0).shuffle(texts)
    alone = {text: tagger(text) for text in set(texts)}
    together = list(nestner.load(threads=threads).pipe(texts))
    assert together == [alone[text] for text in texts]
    for document in together:
        assert scores(document) == pytest.approx(scores(alone[document.text]), abs=1e-4)


@pytest.mark.parametrize(
    "rewrite",
    [
        lambda text: text.replace("-", " - ").replace(".", " ."),
        lambda text: text.replace("-", "\u2011").replace(" ", "\u00a0"),
        lambda text: textwrap.fill(text, 50).replace("\n", "\r\n"),
    ],
)
def test_spacing_wrapping_and_typography_change_nothing(tagger, rewrite):
    assert scores(tagger(rewrite(ABSTRACT))) == scores(tagger(ABSTRACT)) != []


def test_a_document_keeps_all_but_its_entities(tagger):
    given = Document(SENTENCE, [Entity(0, 2, "OLD")], id="a", meta={"ward": 3}, tokens=[(0, 4)])
    assert tagger(given) == given.with_entities(tagger(SENTENCE).entities)


def test_a_lower_threshold_only_adds_entities(tagger):
    generous, usual = tagger(ABSTRACT, threshold=0.02), tagger(ABSTRACT)
    assert len(generous.entities) > len(usual.entities)
    assert tuple(e for e in generous.entities if e.score >= tagger.threshold) == usual.entities


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("text", ["", SENTENCE])
def test_results_start_before_an_endless_input_ends(threads, text):
    drawn = count()
    results = nestner.load(threads=threads).pipe(text for _ in drawn)
    assert [document.text for document in islice(results, 3)] == [text] * 3
    assert next(drawn) < 5000


def test_memory_is_flat_on_a_stream_of_unseen_words(monkeypatch):
    monkeypatch.setattr("nestner.features.hashed._CACHED_WORDS", 2_000)
    monkeypatch.setattr("nestner.features.subwords._CACHED_WORDS", 2_000)
    monkeypatch.setattr("nestner.inference.word_vectors._MOST_BYTES", 500_000)
    tagger = nestner.load("genia")
    tracemalloc.start()
    try:
        texts = (" ".join(f"w{n}x{k}" for k in range(20)) for n in range(2_000))
        assert sum(1 for _ in tagger.pipe(texts)) == 2_000
        assert tracemalloc.get_traced_memory()[0] < 4_000_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda tagger: tagger.pipe("one text"), "many texts"),
        (lambda tagger: tagger(None), "must be a str, not NoneType"),
        (lambda tagger: tagger("a", threshold=float("nan")), "from 0 to 1"),
        (lambda _: nestner.load("gennia"), "bundled model: biomedical, english, genia"),
        (lambda _: nestner.load(threads=0), "1 or more"),
        (lambda _: nestner.load(revision="v1"), "only to a model on the Hugging Face Hub"),
    ],
)
def test_misuse_names_its_cause(tagger, call, message):
    with pytest.raises(NestnerError, match=message):
        call(tagger)


def edit_config(**changes):
    return lambda content: json.dumps(json.loads(content) | changes).encode()


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("tokens.onnx", lambda content: content[:999], "tokens.onnx: damaged"),
        ("spans.onnx", lambda c: c[:99_999] + b"\0\1" + c[100_001:], "spans.onnx: damaged"),
        ("spans.onnx", None, "spans.onnx: cannot read"),
        ("config.json", None, "not a model folder"),
        ("config.json", lambda content: content[:50], "config.json: damaged"),
        ("config.json", lambda content: b"\xff\xfe", "config.json: damaged"),
        ("config.json", edit_config(format_version=99, new=1), "Upgrade nestner"),
        ("config.json", edit_config(labels=["one"]), "1 labels, but the network has another"),
        ("config.json", edit_config(threshold=7), "threshold"),
    ],
)
def test_a_damaged_model_is_named(folder, name, damage, message):
    content = (folder / name).read_bytes()
    (folder / name).unlink()
    if damage:
        (folder / name).write_bytes(damage(content))
    with pytest.raises(NestnerError, match=message):
        nestner.load(folder)


def test_onnx_runtime_is_told_to_send_nothing_before_it_loads():
    script = "import nestner, os, sys; print(os.environ[sys.argv[1]], 'onnxruntime' in sys.modules)"
    switch = "ORT_DISABLE_TELEMETRY"
    environment = {name: value for name, value in os.environ.items() if name != switch}
    printed = subprocess.check_output([sys.executable, "-c", script, switch], env=environment)
    assert printed.split() == [b"1", b"False"]


class LeavesAMark:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_a_pickle_in_the_folder_is_never_opened(folder, tmp_path):
    for name in ("model.pkl", "pytorch_model.bin", "model.safetensors"):
        (folder / name).write_bytes(pickle.dumps(LeavesAMark(tmp_path / "mark")))
    assert nestner.load(folder)(SENTENCE).entities
    assert not (tmp_path / "mark").exists()


def test_a_folder_named_like_a_bundled_model_is_not_passed_over(folder, monkeypatch, caplog):
    monkeypatch.chdir(folder.rename(folder.with_name("english")).parent)
    assert "DNA" in nestner.load("english").labels
    assert "Rename it" in caplog.text


@pytest.mark.parametrize(
    ("model", "text", "expected"),
    [
        (
            "biomedical",
            "We gave cisplatin to mice with lung cancer, and measured p53.",
            {
                ("cisplatin", "Chemical"),
                ("mice", "Species"),
                ("lung cancer", "Disease"),
                ("lung", "Anatomy"),
                ("p53", "Gene"),
            },
        ),
        (
            "english",
            "Ada Lovelace joined the Bank of Oslo in March 1843.",
            {
                ("Ada Lovelace", "PER"),
                ("Bank of Oslo", "ORG"),
                ("Oslo", "LOC"),
                ("March 1843", "DATE"),
            },
        ),
        (
            "germeval",
            "Angela Merkel besuchte die Universität Hamburg.",
            {("Angela Merkel", "PER"), ("Universität Hamburg", "ORG"), ("Hamburg", "LOC")},
        ),
        (
            "litbank",
            "She had met the doctor’s wife in London.",
            {("the doctor’s wife", "PER"), ("the doctor", "PER"), ("London", "GPE")},
        ),
    ],
)
def test_the_other_bundled_models_find_nested_names(model, text, expected):
    tagger = nestner.load(model)
    for typed in (text, unicodedata.normalize("NFD", text)):
        found = {(unicodedata.normalize("NFC", e.text), e.label) for e in tagger(typed).entities}
        assert found == expected


def test_the_biomedical_model_negates_and_links_what_it_learned(tmp_path):
    vocabulary = tmp_path / "names.tsv"
    vocabulary.write_text("Neoplasms\tDisease\tMESH:D009369\n", encoding="utf-8")
    tagger = nestner.load("biomedical", link=vocabulary)
    (tumour,) = tagger("The patient had no tumor.", labels=["Disease"]).entities
    assert tumour.attributes == {"Negated": True}
    assert tumour.concepts[0].name == "Neoplasms"
    assert "seen no clinical notes" in (locate("biomedical") / "README.md").read_text("utf-8")


def test_the_bundled_models_fit_in_50_megabytes():
    files = (Path(nestner.__file__).parent / "bundled").rglob("*.*")
    assert 1e6 < sum(file.stat().st_size for file in files) <= 50e6
    assert sum(file.stat().st_size for file in locate("biomedical").iterdir()) <= 10e6
    assert sum(file.stat().st_size for file in locate("english").iterdir()) <= 15e6

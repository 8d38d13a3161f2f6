import json
import multiprocessing
import pickle
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st
from tiny import TINY

import nestner
from nestner import Document, Entity, NestnerError
from nestner.inference.selection import Selection
from nestner.storage.locate import locate

TEXT = "IL-2 gene expression and NF-kappa B binding sites in human T cells."
RECORD = {"text": "In Oslo", "entities": [{"start": 3, "end": 7, "label": "LOC"}], "ward": 3}
OSLO = Document("In Oslo", [Entity(3, 7, "LOC")], meta={"ward": 3})


@pytest.fixture(scope="module")
def tagger():
    return nestner.load(threads=1)


def test_a_tagger_works_in_another_process(tagger):
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.map(tagger, [TEXT, "p53"]) == [tagger(TEXT), tagger("p53")]


def test_a_pickle_never_stands_for_another_model(tmp_path):
    folder = shutil.copytree(locate("genia"), tmp_path / "model")
    pickled = pickle.dumps(nestner.load(folder))
    assert pickle.dumps(nestner.load(folder)) == pickled
    shutil.copytree(locate("litbank"), folder, dirs_exist_ok=True)
    assert pickle.dumps(nestner.load(folder)) != pickled
    copy = pickle.loads(pickled)
    with pytest.raises(NestnerError, match="has changed"):
        copy(TEXT)


def test_labels_and_a_threshold_for_each(tagger, cli):
    everything = tagger(TEXT, threshold=0.02).entities
    least = {"DNA": 0.02, "protein": 0.9}
    expected = [each for each in everything if each.score >= least.get(each.label, 2)]
    chosen = tagger(TEXT, labels=least, threshold={"*": 0.9, "DNA": 0.02})
    assert list(chosen.entities) == expected != list(tagger(TEXT, labels=least).entities)
    flags = ["--labels", "DNA,protein", "--threshold", "0.9,DNA=0.02"]
    assert Document.from_dict(json.loads(cli("predict", "--text", TEXT, *flags).out)) == chosen
    outer = json.loads(cli("predict", "--text", "IL-2 gene", "--nesting", "outermost").out)
    assert [each["text"] for each in outer["entities"]] == ["IL-2 gene"]


@pytest.mark.parametrize(
    ("flag", "value", "cause"),
    [
        ("--labels", "DNa", "no label 'DNa'"),
        ("--labels", "", "no label is left"),
        ("--threshold", "protien=0.5", "Did you mean 'protein'"),
        ("--threshold", "DNA=5", "from 0 to 1"),
        ("--threshold", "DNA", "LABEL=0.5"),
        ("--nesting", "outer", "Did you mean 'outermost'"),
    ],
)
def test_a_bad_choice_is_refused(cli, flag, value, cause):
    assert cause in cli("predict", "--text", TEXT, flag, value).err


@given(st.sets(st.tuples(st.integers(0, 5), st.integers(1, 5), st.sampled_from("AB"))))
def test_outermost_and_innermost_against_every_pair(spans):
    document = Document("x" * 10, [Entity(at, at + size, label, 1) for at, size, label in spans])
    pairs = [
        (a, b)
        for a in document.entities
        for b in document.entities
        if a.start <= b.start and b.end <= a.end and a.pieces != b.pieces
    ]
    for nesting, side in (("outermost", 1), ("innermost", 0)):
        (chosen,) = Selection(["A", "B"], 0.5, None, None, nesting).of(iter([document]))
        assert set(chosen.entities) == set(document.entities) - {pair[side] for pair in pairs}


def test_records_in_memory(tagger):
    assert nestner.read([RECORD, OSLO]) == [OSLO, OSLO]
    assert Document.from_dict(OSLO.to_dict()) == Document.from_dict(RECORD) == OSLO
    assert (
        Document.from_dict({"text": "In Oslo", "label": [[3, 7, "LOC"]]}).entities == OSLO.entities
    )
    assert tagger(RECORD).meta == {"ward": 3}
    with pytest.raises(NestnerError, match="record 2: "):
        nestner.read([RECORD, RECORD | {"text": "In"}])
    with pytest.raises(NestnerError, match="a list of records"):
        nestner.read(RECORD)


def test_data_frames(tagger, tmp_path):
    pandas = pytest.importorskip("pandas")
    pytest.importorskip("pyarrow")
    nestner.write([OSLO], tmp_path / "a.parquet")
    assert nestner.read(pandas.read_parquet(tmp_path / "a.parquet")) == [OSLO]
    frame = pandas.DataFrame({"text": ["p53", None]}, index=[7, 9])
    with pytest.raises(NestnerError, match="Give a column"):
        tagger.pipe(frame)
    with pytest.raises(NestnerError, match=r"row 9: .* missing"):
        list(tagger.pipe(frame["text"]))


def test_training_takes_records(tmp_path):
    pytest.importorskip("torch")
    tagger = nestner.train([RECORD] * 4, [RECORD], output=tmp_path / "m", epochs=1, threads=1)
    assert tagger.labels == ("LOC",)


def test_a_model_with_attributes_qualifies_entities_and_names_its_columns(tagger, tmp_path, cli):
    negated = Document("No fever", [Entity(3, 8, "Sign", attributes={"Negated": True})])
    affirmed = Document("Has fever", [Entity(4, 9, "Sign")])
    data = [negated, affirmed] * 10
    model = nestner.train(
        data, data[:2], output=tmp_path / "m", attributes=["Negated"], settings=TINY, threads=1
    )
    assert (model.attributes, tagger.attributes) == ({"Negated": (True,)}, {})
    (again,) = model.qualify([Document("No fever", [Entity(3, 8, "Sign")])])
    assert again.entities[0].attributes == {"Negated": True}
    printed = cli(
        "predict", "-m", tmp_path / "m", "--text", "", "--text", "No fever", "--to", "csv"
    )
    header, row = printed.out.splitlines()
    assert (header.split(",")[6:], row.split(",")[6]) == (['"Negated"', '"Negated score"'], "True")
    with pytest.raises(NestnerError, match="documents with entities"):
        list(model.qualify(["No fever"]))

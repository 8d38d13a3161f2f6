import csv
import io
import json
import tempfile
from pathlib import Path

import pytest
from formats.examples import found
from hypothesis import given, settings
from hypothesis import strategies as st

import nestner
from nestner import Document, Entity, NestnerError
from nestner.formats.registry import WRITERS

EXACT = ["jsonl", "json", "brat", "doccano", "label-studio", "label-studio-min", "prodigy", "spacy"]
EXACT += ["parquet"]
AWKWARD = [*'\t\n\r "#|,;=\\O1🚀南\u0301\ufeff\x85\u2028', "\r\n", "B-X", "# a = ", "word", "|t|"]
LABELS = ["LOC", "cell-line", "O", "B", "人名", "a|b", "1"]


@st.composite
def documents(draw):
    # These letters can make a text look garbled, which is refused.
    letters = st.characters(codec="utf-8", min_codepoint=1, exclude_characters="ÃÂâ")
    pieces = st.sampled_from(AWKWARD) | letters
    text = "".join(draw(st.lists(pieces, max_size=20)))
    solid = [at for at, character in enumerate(text) if not character.isspace()]
    edges = st.tuples(st.sampled_from(solid), st.sampled_from(solid)) if solid else st.nothing()
    chosen = draw(st.lists(st.tuples(edges, st.sampled_from(LABELS)), max_size=4 * bool(solid)))
    return Document(text, [Entity(min(pair), max(pair) + 1, label) for pair, label in chosen])


def through(name, originals):
    # One entity makes the file gold, and every format can hold this document.
    originals = [*originals, Document("Oslo won", [Entity(0, 4, "LOC")])]
    with tempfile.TemporaryDirectory() as folder:
        nestner.write(originals, Path(folder, "out"), format=name)
        return nestner.read(Path(folder, "out"))[:-1]


def squeezed(document):
    """The text and the entities, as if there were no white space."""

    def solid(stop):
        return len("".join(document.text[:stop].split()))

    spans = {(solid(each.start), solid(each.end), each.label) for each in document.entities}
    return "".join(document.text.split()), spans


def test_every_writer_is_covered():
    assert WRITERS.keys() == {*EXACT, "columns", "gliner", "pubtator", "csv", "relation-csv"}


@pytest.mark.parametrize("name", EXACT)
@settings(max_examples=30)
@given(st.lists(documents(), max_size=3))
def test_random_documents_read_back_exactly(name, originals):
    again = through(name, originals)
    assert [(d.text, d.entities) for d in again] == [(d.text, d.entities) for d in originals]


@pytest.mark.parametrize("name", ["columns", "gliner", "pubtator"])
@given(st.lists(documents().filter(lambda each: each.text.strip()), max_size=3))
def test_random_documents_read_back_but_for_white_space(name, originals):
    assert list(map(squeezed, through(name, originals))) == list(map(squeezed, originals))


@pytest.mark.parametrize("name", sorted(WRITERS.keys() - {"csv", "relation-csv"}))
def test_a_tab_and_a_line_end_read_back_or_the_writer_says_so(caplog, name):
    document = Document("New\tYork\nCity", [Entity(0, 13, "LOC"), Entity(4, 8, "LOC")])
    (again,) = through(name, [document])
    assert squeezed(again) == squeezed(document)
    assert (again.text == document.text) != bool(caplog.messages)


@pytest.mark.parametrize("name", sorted(WRITERS.keys() - {"csv", "relation-csv"}))
def test_everything_survives_or_is_reported(caplog, tmp_path, name):
    entity = Entity(
        0, 5, "X", 0.5, fragments=((0, 1), (4, 5)), attributes={"Negated": True}, meta={"cui": "C1"}
    )
    nestner.write(
        [Document("a b c", [entity], id="d", meta={"ward": 3})], tmp_path / "out", format=name
    )
    notes = caplog.text
    (again,) = nestner.read(
        tmp_path / "out", layer="predictions" if name == "label-studio" else None
    )
    for note, survived in {
        "id of 1 document": again.id == "d",
        "metadata of 1 document": again.meta == {"ward": 3},
        "score of 1 span": again.entities[0].score == 0.5,
        "fragments of 1 span": again.entities[0].fragments == entity.fragments,
        "attributes of 1 span": again.entities[0].attributes == entity.attributes,
        "metadata of 1 span": again.entities[0].meta == entity.meta,
    }.items():
        assert survived != (note in notes), note


@pytest.mark.parametrize(
    ("name", "text", "label"),
    [
        ("brat", "\ud800", "X"),
        ("columns", "a", "a\tb"),
        ("columns", "a", "A|B-C"),
        ("columns", "-DOCSTART-", "X"),
        ("pubtator", "a", "a\nb"),
        ("spacy", "\ud800", "X"),
        ("gliner", " ", "X"),
    ],
)
def test_what_would_change_a_span_is_refused_and_leaves_nothing(tmp_path, name, text, label):
    with pytest.raises(NestnerError, match="cannot hold"):
        nestner.write(
            [Document(text, [Entity(0, len(text), label)])], tmp_path / "out", format=name
        )
    assert not list(tmp_path.iterdir())


def test_a_failing_source_keeps_the_old_file(save):
    def failing():
        yield Document("new")
        raise NestnerError("bad input", "in.jsonl")

    path = save("old", "out.jsonl")
    with pytest.raises(NestnerError, match=r"^in\.jsonl: bad input"):
        nestner.write(failing(), path)
    assert (path.read_text(), len(list(path.parent.iterdir()))) == ("old", 1)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk():
    with pytest.raises(NestnerError, match="cannot write: No space left"):
        nestner.write([Document("a")], "/dev/full")


def test_the_extension_names_the_format(tmp_path):
    document = Document("Oslo", [Entity(0, 4, "LOC")])
    for name in ("a.json", "a.jsonl.gz", "a.IOB2", "a.pubtator", "a"):
        nestner.write([document], tmp_path / name)
        assert found(nestner.read(tmp_path / name)) == [("Oslo", "LOC")]
    assert isinstance(json.loads((tmp_path / "a.json").read_text()), list)
    assert (tmp_path / "a.IOB2").read_text() == "Oslo\tB-LOC\n\n"
    for path in (tmp_path / "a.xlsx", tmp_path):
        with pytest.raises(NestnerError, match="no format that nestner writes"):
            nestner.write([document], path)
    with pytest.raises(NestnerError, match="only reads genia"):
        nestner.write([document], tmp_path / "a", format="genia")


def test_standard_output_gets_each_document_at_once(capsys):
    def watched():
        yield Document("a")
        assert capsys.readouterr().out == '{"text":"a","entities":[]}\n'
        yield Document("b")

    nestner.write(watched(), "-")
    assert capsys.readouterr().out == '{"text":"b","entities":[]}\n'


def test_the_table_of_entities(tmp_path):
    document = Document("In Oslo", [Entity(3, 7, "LOC", 0.5)], id="a", meta={"ward": "B"})
    nestner.write([document], tmp_path / "out.csv")
    assert list(csv.reader(io.StringIO((tmp_path / "out.csv").read_text("utf-8-sig")))) == [
        ["document", "start", "end", "label", "text", "score", "ward"],
        ["a", "3", "7", "LOC", "Oslo", "0.5", "B"],
    ]


@pytest.mark.parametrize(
    ("text", "given", "sentence"),
    [
        (
            "It rained. Dr. Kim saw Oslo, e.g. the port. Then home.",
            None,
            "Dr. Kim saw Oslo, e.g. the port.",
        ),
        ("Seen today\n\nOslo", None, "Oslo"),
        ("Plan:\n- fly to Oslo\n- rest for a week or even longer", None, "- fly to Oslo"),
        ("下雨了。他在Oslo。再见", None, "他在Oslo。"),
        ("a b Oslo c d", [(0, 1), (2, 10), (11, 12)], "b Oslo c"),
    ],
)
def test_the_table_can_carry_sentences(tmp_path, text, given, sentence):
    at = text.index("Oslo")
    document = Document(text, [Entity(at, at + 4, "LOC")], sentences=given)
    nestner.write([document], tmp_path / "out.csv", sentences=True)
    (row,) = csv.DictReader(io.StringIO((tmp_path / "out.csv").read_text("utf-8-sig")))
    assert row["sentence"].removeprefix("'") == sentence
    with pytest.raises(NestnerError, match="only the CSV"):
        nestner.write([document], tmp_path / "out.jsonl", sentences=True)


def test_attributes_their_scores_and_pieces_are_written(tmp_path):
    entity = Entity(
        0,
        5,
        "X",
        fragments=((0, 1), (4, 5)),
        attributes={"Negated": True, "text": "=1"},
        attribute_scores={"Negated": 0.75},
    )
    documents = [Document("a", [Entity(0, 1, "X")]), Document("a b c", [entity], meta={"ward": 3})]
    for name in ("jsonl", "parquet"):
        nestner.write(documents, tmp_path / name, format=name)
        assert nestner.read(tmp_path / name)[1].entities[0].attribute_scores == {"Negated": 0.75}
    nestner.write(documents, tmp_path / "brat", format="brat")
    assert "#1\tAttributeScores T1\tNegated 0.75\n" in (tmp_path / "brat/000002.ann").read_text()
    nestner.write(documents, tmp_path / "out.csv")
    rows = list(csv.reader(io.StringIO((tmp_path / "out.csv").read_text("utf-8-sig"))))
    assert [row[6:] for row in rows] == [
        ["pieces", "text of pieces", "Negated", "Negated score", "attribute text", "ward"],
        [""] * 6,
        ["0-1;4-5", "a c", "True", "0.75", "'=1", "3"],
    ]


@pytest.mark.parametrize("cell", ["=1+1", "+1", "-1+1", "@SUM(1)", " =1", "\t=1", "a;=1", "a\n=1"])
def test_no_cell_can_become_a_formula(tmp_path, cell):
    document = Document(cell, [Entity(0, len(cell), cell)], id=cell, meta={cell: cell})
    nestner.write([document], tmp_path / "out.csv")
    content = (tmp_path / "out.csv").read_text("utf-8-sig")
    for separator in ",;\t":
        rows = csv.reader(io.StringIO(content), delimiter=separator)
        assert not [each for row in rows for each in row if each.strip().startswith(tuple("=+-@"))]

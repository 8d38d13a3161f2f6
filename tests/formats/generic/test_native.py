import json
from datetime import datetime

import numpy as np
import pytest
from formats.examples import found
from hypothesis import given
from hypothesis import strategies as st

import nestner
from nestner import Document, Entity, NestnerError
from nestner.formats.generic import native
from nestner.formats.generic.native import from_record, to_record
from nestner.formats.io.json_text import dumps

# Users keep these files. Whatever else changes, this line must go on reading as it does.
STORED = (
    '{"id":"a1","text":"left and right knee","entities":[{"start":0,"end":19,"label":"ANAT",'
    '"text":"left and right knee","score":0.5,"fragments":[[0,4],[15,19]],"cui":"C1"}],'
    '"tokens":[[0,4],[5,8],[9,14],[15,19]],"sentences":[[0,19]],"ward":{"floor":2}}'
)


def to_line(document):
    return dumps(to_record(document))


def test_a_stored_record_reads_and_is_written_the_same(load):
    (document,) = load(STORED)
    (entity,) = document.entities
    assert (document.id, document.meta, document.sentences) == (
        "a1",
        {"ward": {"floor": 2}},
        ((0, 19),),
    )
    assert (entity.score, entity.fragments, entity.meta) == (0.5, ((0, 4), (15, 19)), {"cui": "C1"})
    assert to_line(document) == STORED


def test_only_the_text_is_required(load, caplog):
    assert load([{"text": "Lima"}]) == [from_record({"text": "Lima"})] == [Document("Lima")]
    assert 'read 1 record with no "entities" key' in caplog.text


def test_a_record_of_a_later_version_is_refused(refusal):
    assert "Upgrade nestner" in refusal([{"text": "a", "nestner": {"version": 4}}])


@pytest.mark.parametrize(
    "meta",
    [
        {"text": "other", "id": 3, "entities": "none", "nestner": 1},
        {"tokens": ["a"], "sentences": 1},
        {"tokens": [[5, 9]], "sentences": None},
        {"relations": [], "label": [], "spans": [], "data": {}},
    ],
)
def test_metadata_never_passes_for_the_formats_own_keys(load, meta):
    entity = Entity(0, 1, "X", meta={"label": "Y", "start": 7})
    for document in (Document("a", meta=meta), Document("a", [entity], meta=meta)):
        (again,) = load([to_record(document)])
        assert again == document
        assert [e.meta for e in again.entities] == [e.meta for e in document.entities]


def test_any_string_gives_one_line_of_valid_json():
    text = "a\ud800\u2028\x85\0\n"
    line = to_line(Document(text, meta={"n": float("nan"), "v": np.float32(0.5)}))
    assert line.splitlines() == [line]
    assert json.loads(line.encode()) == {"text": text, "entities": [], "n": None, "v": 0.5}


def test_metadata_that_json_cannot_hold_leaves_no_file(tmp_path):
    with pytest.raises(NestnerError, match="document 2: JSON cannot hold the metadata"):
        nestner.write([Document("a"), Document("b", meta={"x": object()})], tmp_path / "out")
    assert not list(tmp_path.iterdir())


@given(st.lists(st.tuples(st.integers(-1, 6), st.integers(0, 7), st.sampled_from(["A", " A", ""]))))
def test_the_quick_way_agrees_with_the_full_checks(triples):
    def outcome(**more):
        entities = [{"start": a, "end": b, "label": label, **more} for a, b, label in triples[:2]]
        try:
            return from_record({"text": "a b c ", "entities": entities})
        except NestnerError:
            return None

    assert outcome() == outcome(unknown_key=1)


def test_numbers_as_a_data_frame_writes_them(load):
    record = {"id": 7, "text": "Oslo", "entities": [{"start": 0.0, "end": "4", "label": "LOC"}]}
    assert load([record]) == [Document("Oslo", [Entity(0, 4, "LOC")], id="7")]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"text": "a"', "not valid JSON"),
        ("{'text': 'a'}", "double quotes"),
        ('{"text": 3}', "in 'text': expected"),
        ('{"body": "a"}', "--text-column"),
        ('{"text": "a", "entities": [{"start": 0, "end": 1}]}', "required field `label`"),
        ('{"text": "a", "entities": [{"start": 0.5, "end": 1, "label": "X"}]}', "[0].start"),
        ('{"text": "a", "entities": [{"start": false, "end": 1, "label": "X"}]}', "got `bool`"),
        ('{"text": "a", "entities": "none"}', "expected `array"),
        ('{"text": "a", "mentions": [{"begin": 0, "till": 1, "tag": "X"}]}', "seems to hold spans"),
        ('{"input": "a", "output": {"entities": {"x": ["a"]}}}', "GLiNER2"),
        ('{"text": "a", "x": ' + "[" * 150 + "]" * 150 + "}", "100 levels"),
        ('{"text": "a", "x": ' + "[" * 100_000, "100 levels"),
    ],
    ids=lambda value: value[:40],
)
def test_a_bad_record_stops_the_read_or_is_skipped(load, refusal, caplog, line, cause):
    good = '{"text": "b", "entities": []}\n'
    message = refusal(f"{good}\n{line}\n{good}")
    assert "line 3: " in message
    assert cause in message
    assert len(load(f"{good}{line}\n{line}\n{good}", skip_bad=True)) == 2
    assert "skipped 2 bad records (first: " in caplog.text


def test_a_damaged_first_line_can_be_skipped_too(load):
    assert len(load('{"text": "a",\n{"text": "b"}\n', "a.jsonl", skip_bad=True)) == 1


@pytest.mark.parametrize("name", ["data", "data.json", "data.jsonl"])
@pytest.mark.parametrize(
    "content",
    [
        '[{"text": "a"}, {"text": "b"}]',
        '[\n{"text": "a"},\n{"text": "b"},\n]',
        '{\n  "text": "a"\n}\n{\n  "text": "b"\n}\n',
        '{"text":\n "a"}\n{"text":\n "b"}',
        '{"text": "a"}\n\ufeff{"text": "b"}',
        '{"text": "a"}{"text": "b"}\n',
        '{"text": "a"},\n{"text": "b"}\n',
    ],
)
def test_other_layouts_of_json(load, content, name):
    assert [each.text for each in load(content, name)] == ["a", "b"]


def test_an_error_in_an_array_names_the_record(refusal):
    assert "line 1: record 2: " in refusal('[{"text": "a"}, {"text": 1}]')
    assert "line 3: this is not valid JSON" in refusal('[{"text": "a"},\n\n{"text" "b"}]')
    assert "cut short" in refusal('[{"text": "a"}')


@pytest.mark.parametrize("block", [1, 7, 50])
def test_an_array_reads_the_same_however_it_is_cut(load, refusal, monkeypatch, block):
    meta = {"p": [-1.5e-7, True, None, float("-inf")]}
    records = [{"text": f"Zoë 🚀\ud83d {'x' * at}", **meta} for at in range(60)]
    content = json.dumps(records, indent=1)
    monkeypatch.setattr("nestner.formats.io.json_text._CHUNKS_AT_ONCE", 1)
    monkeypatch.setattr("nestner.formats.io.source.BLOCK_BYTES", block)
    assert load(content) == [Document(each["text"], meta=meta) for each in records]
    assert f"line {content.count(chr(10)) - 2}: this is not valid JSON" in refusal(content[:-9])


def test_the_text_under_another_key(load):
    record = {"body": "Oslo", "entities": [{"start": 0, "end": 4, "label": "LOC"}]}
    assert found(load([record], text_column="body")) == [("Oslo", "LOC")]


def test_flags_for_another_file_do_not_stop_a_native_one(load, caplog):
    assert load(STORED, text_column="body", layer="sc", tag_columns=[3]) == load(STORED)
    assert "--layer changed nothing" in caplog.text


def test_the_pairs_of_spacys_training_scripts(load):
    content = '[["🚀 Oslo", {"entities": [[2, 6, "LOC"]]}]]'
    assert found(load(content, "train.json")) == [("Oslo", "LOC")]


@pytest.mark.parametrize("count", [2, 3, 4, 5])
def test_a_document_written_in_pieces_is_the_same_line(monkeypatch, count):
    monkeypatch.setattr(native, "_ENTITIES_AT_ONCE", 2)
    entities = [Entity(0, end + 1, "X", 0.5) for end in range(count)]
    document = Document("abcde\ud800", entities, id="a", meta={"entities": 1, "b": [2]})
    assert "".join(native.write([document], None)) == to_line(document) + "\n"


def test_times_of_any_class_are_written():
    class Timestamp(datetime):
        pass

    line = to_line(Document("a", meta={"seen": Timestamp(2020, 1, 2)}))
    assert json.loads(line)["seen"] == "2020-01-02T00:00:00"

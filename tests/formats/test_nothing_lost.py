"""Whatever a JSON record holds is read, kept, or named as the cause of an error."""

import json
from xml.etree import ElementTree

import pytest
from formats.examples import found, region

import nestner
from nestner import Document, Entity

BANK = {"start": 4, "end": 16, "label": "ORG"}
OSLO = {"start": 12, "end": 16, "label": "LOC"}


@pytest.mark.parametrize("more", [{}, {"answer": "accept"}])
def test_a_spans_other_keys(load, more):
    span = {"start": 0, "end": 19, "label": "A", "fragments": [[0, 4], [15, 19]], "kb_id": "Q1"}
    span |= {"attributes": {"Negated": True}, "by": "kim"}
    (entity,) = load([{"text": "left and right lung", "spans": [span], **more}])[0].entities
    assert (entity.fragments, entity.concepts[0].id) == (((0, 4), (15, 19)), "Q1")
    assert (entity.attributes, entity.meta) == ({"Negated": True}, {"by": "kim"})


@pytest.mark.parametrize("key", ["entities", "mentions"])
@pytest.mark.parametrize("inner", ["children", "sub_entities", "nested"])
def test_spans_inside_spans(load, refusal, key, inner):
    def record(child):
        return [{"text": "The Bank of Oslo", key: [BANK | {inner: [child | {inner: []}]}]}]

    assert found(load(record(OSLO))) == [("Bank of Oslo", "ORG"), ("Oslo", "LOC")]
    assert "lies outside" in refusal(record({"start": 0, "end": 4, "label": "X"}))


@pytest.mark.parametrize(
    ("text", "key", "start", "unit"),
    [
        ("😀 Bank of Oslo opens", "mentions", 11, "utf-16"),
        ("😀 Bank of Oslo opens", "entities", 11, "utf-16"),
        ("Zoë went to Oslo then", "mentions", 13, "bytes"),
    ],
)
def test_offsets_in_another_unit_stop_the_run(load, refusal, text, key, start, unit):
    records = [{"text": text, key: [{"start": start, "end": start + 4, "label": "LOC"}]}]
    assert f"--offsets {unit}" in refusal(records, skip_bad=True)
    assert found(load(records, offsets=unit)) == [("Oslo", "LOC")]


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    ("marked", "empty"),
    [
        ({"entities": [OSLO], "relations": [{"a": 1}]}, {"entities": [], "relations": []}),
        ({"labels": [OSLO]}, {"labels": []}),
        ({"annotations": [[12, 16, "LOC"]]}, {"annotations": []}),
        ({"spans": [OSLO]}, {"spans": []}),
    ],
)
def test_a_text_with_no_entity_is_not_taken_for_doccanos(load, order, marked, empty):
    records = [{"id": 1, "text": "The Bank of Oslo", **marked}, {"id": 2, "text": "Rain", **empty}]
    first, second = load(records[::order])[::order]
    assert (found([first]), second.text) == ([("Oslo", "LOC")], "Rain")
    assert second.meta.get("relations") == empty.get("relations")


def test_spans_in_points_and_rejected_spans_in_projects(load, caplog):
    points = {"label": ["LOC"], "points": [{"start": 3, "end": 6, "text": "Oslo"}]}
    assert found(load([{"content": "In Oslo", "annotation": [points]}])) == [("Oslo", "LOC")]
    verdicts = [{}, {"correct": False}, {"deleted": True}, {"correct": False, "alternative": True}]
    spans = [{"cui": f"C{at}", "start": 0, "end": 4, **x} for at, x in enumerate(verdicts)]
    project = {"name": "a", "documents": [{"name": "b", "text": "Gout", "annotations": spans}]}
    assert found(load([{"projects": [project] * 2}])) == [("Gout", "C0"), ("Gout", "C3")] * 2
    assert "ignored 4 rejected spans" in caplog.text


def test_no_flag_is_advised_that_cannot_help(refusal):
    assert "--span-keys" not in refusal([{"text": "a", "mentions": [{"text": "a", "type": "X"}]}])
    assert "--text-column" not in refusal([{"id": "a", "lines": [["a"]]}])


IDA, JON = region(0, 3, "PER", "Ida", id="a"), region(8, 11, "PER", "Jon", id="b")
MET = {"type": "relation", "from_id": "b", "to_id": "a", "direction": "left", "labels": ["Met"]}


@pytest.mark.parametrize(
    "record",
    [
        {
            "sentences": [["Hi"], ["Ida", "met", "Jon"]],
            "ner": [[], [[1, 1, "PER"], [3, 3, "PER"]]],
            "relations": [[], [[1, 1, 3, 3, "Met"], [1, 1, 2, 2, "Did"]]],
        },
        {
            "tokens": ["Ida", "met", "Jon"],
            "entities": [{"start": at, "end": at + 1, "type": "PER"} for at in (2, 0)],
            "relations": [{"head": 1, "tail": 0, "type": "Met"}],
        },
        {
            "text": "Ida met Jon",
            "entities": [
                {"id": at, "start_offset": at, "end_offset": at + 3, "label": "PER"}
                for at in (0, 8)
            ],
            "relations": [{"id": 1, "from_id": 0, "to_id": 8, "type": "Met"}],
        },
        {"data": {"text": "Ida met Jon"}, "annotations": [{"result": [IDA, JON, MET]}]},
    ],
    ids=["dygie", "spert", "doccano", "label-studio"],
)
def test_relations_become_links(load, caplog, record):
    (link,) = load([record])[0].links
    assert (link.kind, link.label) == ("relation", "Met")
    assert [(role, entity.text) for role, entity in link.arguments] == [
        ("Arg1", "Ida"),
        ("Arg2", "Jon"),
    ]
    assert ("left out 1 relation" in caplog.text) == ("ner" in record)


def test_dygie_counts_through_the_document(refusal):
    record = {"sentences": [["a", "b"], ["c"]], "ner": [[], [[0, 0, "X"]]]}
    assert "does not fit its sentence" in refusal([record])


def test_pre_annotations_come_with_a_configuration_that_offers_them(cli, save, tmp_path):
    attributes = {"Negated": True, "Side": "left|<right>"}
    predicted = Document("Gout", [Entity(0, 4, "A&B", 0.9, attributes=attributes)])
    source, tasks = save([predicted.to_dict()]), tmp_path / "tasks.json"
    cli("convert", source, tasks, "--to", "label-studio")
    view = ElementTree.parse(tmp_path / "tasks.labelling-config.xml").getroot()
    offered = {(each.tag, each.get("name")): [x.get("value") for x in each] for each in view}
    assert len(offered) == 4
    for result in json.loads(tasks.read_text())[0]["predictions"][0]["result"]:
        kind = result["type"]
        assert sorted(result["value"][kind]) == offered[kind.title(), result["from_name"]]
    tasks.unlink()
    assert "--overwrite" in cli("convert", source, tasks, "--to", "label-studio").err
    assert not tasks.exists()
    nestner.write([Document("a", [Entity(0, 1, "X")])], tmp_path / "gold", format="label-studio")
    assert not list(tmp_path.glob("gold.*"))


def test_escape_codes_do_not_reach_a_terminal(monkeypatch, capsys):
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    nestner.write([Document("a\x1b[2J\x9b", [Entity(0, 6, "X")])], "-", format="csv")
    assert "a\\u001b[2J\\u009b" in capsys.readouterr().out

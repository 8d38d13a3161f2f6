import json

import pytest
from formats.examples import found

import nestner
from nestner import Document, Entity, NestnerError

TEXT = "No fever. Rule out gout in the left knee."
LINES = [
    "T1\tFinding 3 8\tfever",
    "T2\tDisease 19 23\tgout",
    "T3\tBody_Part 31 40\tleft knee",
    "A1\tNegated T1",
    "A2\tCertainty T2 Suspected",
    "T4\tWorkup 10 18\tRule out",
    "R1\tLocated Arg1:T2 Arg2:T3",
    "#1\tAnnotatorNotes T2\task again",
    "E1\tWorkup:T4 Theme:T2 Theme2:T1",
    "A3\tPlanned E1",
    "#2\tAnnotatorNotes R1\tsure?",
    "*\tSame T1 T3",
    "N1\tReference T2 Local:17\tgout",
]


@pytest.fixture
def project(save):
    def write(lines=LINES, text=TEXT):
        save("".join(f"{line}\n" for line in lines), "in/a.ann")
        return save(text, "in/a.txt").parent

    return write


@pytest.mark.parametrize("between", ["out.jsonl", "out.json", "out.parquet"])
def test_every_line_survives(cli, project, tmp_path, between):
    if between.endswith("parquet"):
        pytest.importorskip("pyarrow")
    cli("convert", project(), tmp_path / between)
    cli("convert", tmp_path / between, tmp_path / "out", "--to", "brat", "--rename", "Disease=Dx")
    written = (tmp_path / "out/a.ann").read_text().splitlines()
    assert written == [line.replace("Disease", "Dx") for line in LINES]
    assert set((tmp_path / "out/annotation.conf").read_text().splitlines()) >= {
        "Located\tArg1:Dx, Arg2:Body_Part",
        "Workup\tTheme*:Dx|Finding",
        "Certainty\tArg:Dx, Value:Suspected",
        "Planned\tArg:Workup",
    }


def test_only_what_hangs_on_a_dropped_entity_goes(cli, project, tmp_path):
    outcome = cli("convert", project(), tmp_path / "out", "--to", "brat", "--drop", "Disease")
    assert (tmp_path / "out/a.ann").read_text().splitlines() == [
        "T1\tFinding 3 8\tfever",
        "T2\tBody_Part 31 40\tleft knee",
        "A1\tNegated T1",
        "*\tSame T1 T2",
    ]
    assert "attributes 1; relations, events and notes 6" in outcome.err


def test_losses_are_counted_by_the_writer(project, tmp_path, caplog):
    (document,) = nestner.read(project())
    nestner.write([document.with_entities(document.entities[:2])], tmp_path / "out.conll")
    assert "dropped 3 links that hung on a missing entity" in caplog.text
    assert "cannot hold the attributes of 2 spans" in caplog.text
    assert "cannot hold the relations, events and notes of 1 document" in caplog.text


def test_a_configuration_is_extended_in_place(cli, project, save):
    conf = (
        "[entities]\nFinding\nBody_Part\n\tKnee\n[relations]\nLocated Arg1:Disease, Arg2:<ENTITY>\n"
    )
    path = save(conf, "in/annotation.conf")
    folder = project([*LINES[:3], LINES[6]])
    cli("convert", folder, folder, "--to", "brat", "--overwrite", "--rename", "Disease=Dx")
    assert path.read_text() == conf.replace("Knee\n", "Knee\nDx\n").replace("Disease", "Disease|Dx")


def test_a_trigger_is_no_entity_unless_declared_or_asked_for(project, save, caplog):
    folder = project()
    assert ("Rule out", "Workup") not in found(nestner.read(folder))
    assert "1 event trigger" in caplog.text
    assert ("Rule out", "Workup") in found(nestner.read(folder, layer="all"))
    save("[entities]\nWorkup\n", "in/annotation.conf")
    assert ("Rule out", "Workup") in found(nestner.read(folder / "a.ann"))


def test_the_same_outer_offsets_with_other_pieces_are_two_entities(project, caplog):
    lines = ["T1\tANAT 0 10;21 25\tleft upper lobe", "T2\tANAT 0 4;15 25\tleft lower lobe"]
    (document,) = nestner.read(project(lines, "left upper and lower lobe"))
    assert [each.pieces for each in document.entities] == [((0, 4), (15, 25)), ((0, 10), (21, 25))]
    assert "merged" not in caplog.text
    assert document.to_dict()["nestner"] == {"version": 2}
    assert Document.from_dict(document.to_dict()) == document


@pytest.mark.parametrize("rest", ["pain", "Angina T2", "\npain"])
def test_a_line_break_in_the_copy_of_the_text(project, rest):
    size = len(rest) + 6
    lines = [f"T1\tFinding 0 {size}\tchest\n{rest}", f"T2\tORG {size + 1} {size + 4}\tNHS"]
    (document,) = nestner.read(project(lines, f"chest\n{rest} NHS"))
    assert (found([document]), document.links) == (
        [(f"chest\n{rest}", "Finding"), ("NHS", "ORG")],
        (),
    )


def test_broken_and_conflicting_lines_are_kept_or_counted(project, caplog):
    lines = [*LINES[:2], "A1\tSure T1 Yes", "A2\tSure T1 No", "A3\tSure T9", "R1\tLocated"]
    (document,) = nestner.read(project(lines))
    assert (document.entities[0].attributes, document.links[0].value) == ({"Sure": "Yes"}, "No")
    assert "left out 2 lines" in caplog.text


def test_names_that_brat_forbids_are_escaped_and_shown(tmp_path, caplog):
    labels = ["人名", "地名", "two words", "_x4EBA_", "🚀"]
    entities = [Entity(0, 2, label, attributes={"négatif": "a, b"}) for label in labels]
    nestner.write([Document("李明", entities)], tmp_path / "out", format="brat")
    assert (tmp_path / "out/annotation.conf").read_bytes().isascii()
    assert "_x4EBA__x540D_ | 人名" in (tmp_path / "out/visual.conf").read_text()
    assert "escaped 6 names" in caplog.text
    again = nestner.read(tmp_path / "out")[0].entities
    assert {each.label: each.attributes for each in again} == {
        k: {"négatif": "a, b"} for k in labels
    }


def test_a_version_is_stored_only_where_it_is_needed(load):
    record = {"text": "ab", "entities": [{"start": 0, "end": 2, "label": "X", "text": "ab"}]}
    record["entities"][0]["attributes"] = {"Negated": False}
    (plain,) = load([record])
    assert (plain.entities[0].attributes, plain.to_dict()) == ({}, record)
    negated = Document("ab", [Entity(0, 2, "X", attributes={"Negated": True})]).to_dict()
    assert negated["nestner"] == {"version": 2}
    assert load(json.dumps(negated))[0].entities[0].attributes == {"Negated": True}


@pytest.mark.parametrize(
    "link",
    [
        {"kind": "event"},
        {"kind": "trigger", "pieces": [[0, 9]]},
        {"kind": "trigger"},
        {"kind": "other", "arguments": [["", "x"]]},
    ],
)
def test_an_impossible_link_is_refused(load, link):
    with pytest.raises(NestnerError, match="link"):
        load([{"text": "ab", "nestner": {"links": [{"id": "x", "label": "X"} | link]}}])

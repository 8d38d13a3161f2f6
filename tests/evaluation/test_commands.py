import csv
import io
import json
from pathlib import Path

import pytest

from nestner import evaluate, load, read, write
from nestner.evaluation.metrics import METRICS

COLUMNS = "Bank\tB-ORG\tO\nof\tI-ORG\tO\nOslo\tI-ORG\tB-LOC\n\nAda\tB-PER\tO\nwon\tO\tO\n"


def write_lines(name, *documents):
    keys = ("start", "end", "label")
    records = (
        {"text": text, "entities": [dict(zip(keys, each, strict=True)) for each in entities]}
        for text, *entities in documents
    )
    Path(name).write_text("".join(json.dumps(record) + "\n" for record in records))


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("gold.conll").write_text(COLUMNS)
    write_lines("flat.jsonl", ("Bank of Oslo", (0, 12, "ORG")), ("Ada won", (0, 3, "PER")))


def test_json_is_the_report_of_files_in_two_formats(cli):
    outcome = cli("evaluate", "gold.conll", "--pred", "flat.jsonl", "--json")
    scores = json.loads(outcome.out)
    assert (outcome.code, outcome.err) == (0, "")
    assert scores == evaluate(read("gold.conll"), read("flat.jsonl")).to_dict()
    assert all(list(scores[name]) == ["precision", "recall", "f1", "support"] for name in METRICS)
    assert (scores["overall"]["f1"], scores["nesting"]["f1"], scores["me"]["f1"]) == (0.8, 0, None)
    assert scores["labels"]["LOC"] == {"precision": None, "recall": 0, "f1": 0, "support": 1}


@pytest.mark.parametrize(
    ("style", "row"),
    [
        ("table", "overall 100.0 66.7 80.0 3"),
        ("markdown", "| overall | 100.0 | 66.7 | 80.0 | 3 |"),
        ("latex", r"overall & 100.0 & 66.7 & 80.0 & 3 \\"),
        ("csv", "flat.jsonl,metrics,overall,1.0,0.6666666666666666,0.8,3,,,,,,"),
    ],
)
def test_each_style_has_the_scores(cli, style, row):
    outcome = cli("evaluate", "gold.conll", "--pred", "flat.jsonl", "--format", style)
    assert row in [" ".join(line.split()) for line in outcome.out.splitlines()]


def test_several_systems_stand_side_by_side_and_are_tested(cli):
    command = ["evaluate", "gold.conll", "--train", "flat.jsonl", "--pred", "flat.jsonl"]
    command += ["--pred", "gold.conll", "--pred", "flat.jsonl"]
    table = [line.split() for line in cli(*command).out.splitlines()]
    assert ["overall", "flat.jsonl", "100.0", "66.7", "80.0", "3"] in table
    assert ["overall", "gold.conll", "100.0", "100.0", "100.0", "3"] in table
    assert ["unseen", "flat.jsonl", "(2)", "-", "0.0", "0.0", "1"] in table
    result = json.loads(cli(*command, "--json", "--intervals").out)
    assert list(result["systems"]) == ["flat.jsonl", "gold.conll", "flat.jsonl (2)"]
    assert result["systems"]["gold.conll"]["overall"]["f1_interval"] == [1, 1]
    assert result["differences"]["gold.conll"]["overall"]["f1"] == pytest.approx(0.2)
    rows = csv.DictReader(io.StringIO(cli(*command, "--format", "csv").out))
    assert [row["p_value"] for row in rows if row["name"] == "overall"] == ["", "1.0", "1.0"]


def test_errors_and_the_page_are_written_beside_clean_json(cli):
    outputs = ["--errors", "errors.csv", "--report", "out/report.html", "--json"]
    outcome = cli("evaluate", "gold.conll", "--pred", "flat.jsonl", *outputs)
    assert json.loads(outcome.out)["errors"]["missed"] == 1
    (error,) = csv.DictReader(io.StringIO(Path("errors.csv").read_text("utf-8-sig")))
    assert {name: value for name, value in error.items() if value} == {
        "system": "flat.jsonl",
        "document": "1",
        "kind": "missed",
        "gold_label": "LOC",
        "gold_start": "8",
        "gold_end": "12",
        "gold_text": "Oslo",
        "context": "Bank of Oslo",
    }
    assert "<title>Evaluation on gold.conll</title>" in Path("out/report.html").read_text("utf-8")


def test_reading_flags_reach_the_predictions_unless_they_have_their_own_format(cli):
    command = ["evaluate", "gold.conll", "--json", "--from", "columns", "--tag-columns", "2"]
    for predicted in (["gold.conll"], ["flat.jsonl", "--pred-from", "jsonl"]):
        assert json.loads(cli(*command, "--pred", *predicted).out)["overall"]["f1"] == 1
    refused = cli(*command, "--pred", "flat.jsonl")
    assert refused.code == 1
    assert "--pred-from" in refused.err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Add --pred FILE, -m MODEL"),
        (["--pred", "absent.jsonl"], "absent.jsonl"),
        (["--pred", "short.jsonl"], "short.jsonl: the counts of documents differ"),
        (["--pred", "flat.jsonl", "--report", "./flat.jsonl"], "would replace an input"),
        (["--pred", "flat.jsonl", "--json", "--format", "csv"], "contradict"),
        (["--pred", "-", "--train", "-"], "only once"),
    ],
)
def test_mistakes_get_a_message_and_no_scores(cli, arguments, message):
    write_lines("short.jsonl", ("Bank of Oslo", (0, 12, "ORG")))
    outcome = cli("evaluate", "gold.conll", *arguments)
    assert (outcome.code, outcome.out) == (1, "")
    assert message in outcome.err


def test_stats_describes_and_checks_each_file(cli):
    Path("flat.jsonl").rename("train.jsonl")
    table = [
        " ".join(line.split())
        for line in cli("stats", "gold.conll", "train.jsonl").out.splitlines()
    ]
    assert {"entities 3 2", "nested entities (%) 66.7 0.0", "fast 100.0 100.0"} <= set(table)
    assert "Labels of gold.conll that are missing from the training file train.jsonl: 1" in table
    result = json.loads(cli("stats", "gold.conll", "train.jsonl", "--json").out)
    assert result["files"]["gold.conll"]["lengths"] == {"1": 2, "3": 1}
    assert result["files"]["gold.conll"]["depths"] == {"1": 2, "2": 1}
    assert {each["check"]: each["count"] for each in result["checks"]} == {
        "conflicting_documents": 1,
        "shared_texts": 2,
        "labels_missing_from_train": 1,
        "rare_labels": 2,
    }


def test_stats_of_a_file_without_entities(cli):
    write_lines("bare.jsonl", ("Nothing here",))
    outcome = cli("stats", "bare.jsonl")
    assert outcome.code == 0
    assert ["average", "entity", "length", "-"] in map(str.split, outcome.out.splitlines())


def test_stats_measures_agreement_without_a_rule_being_chosen(cli):
    def annotation(annotator, *spans):
        values = [{"start": start, "end": end, "labels": [label]} for start, end, label in spans]
        common = {"from_name": "label", "to_name": "text", "type": "labels"}
        return {"completed_by": annotator, "result": [common | {"value": each} for each in values]}

    annotations = [annotation(1, (0, 12, "ORG")), annotation(2, (0, 12, "ORG"), (8, 12, "LOC"))]
    task = {"id": 1, "data": {"text": "Bank of Oslo"}, "annotations": annotations}
    Path("team.json").write_text(json.dumps([task]))
    outcome = cli("stats", "team.json", "--json")
    stats = json.loads(outcome.out)["files"]["team.json"]
    assert (stats["entities"], stats["agreement"]["f1"]) == (2, 2 / 3)
    assert stats["agreement"]["labels"] == {"LOC": 0, "ORG": 1}
    assert "--annotator latest" in outcome.err
    table = cli("stats", "team.json", "--annotator", "majority").out.splitlines()
    assert ["entities", "1"] in map(str.split, table)
    assert ["1", "and", "2", "1", "66.7", "66.7"] in map(str.split, table)


def test_a_model_scores_like_its_saved_predictions(cli):
    write_lines(
        "genes.jsonl", ("The IL-2 gene is active in T cells.", (4, 13, "DNA"), (0, 3, "odd"))
    )
    saved = list(load("genia").pipe(document.text for document in read("genes.jsonl")))
    write(saved, "saved.jsonl")
    outcome = cli("evaluate", "genes.jsonl", "-m", "genia", "--pred", "saved.jsonl", "--json")
    systems = json.loads(outcome.out)["systems"]
    assert saved[0].entities
    assert systems["genia"] == systems["saved.jsonl"]
    assert systems["genia"]["labels"]["odd"]["recall"] == 0

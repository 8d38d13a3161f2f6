"""Label Studio, Doccano, Prodigy and INCEpTION: annotators, and texts that nobody annotated."""

import json

import pytest
from formats.examples import EXAMPLES, found, region

import nestner
from nestner import Document, Entity, NestnerError
from nestner.formats.api import read_annotators, stream_texts

OSLO, ROME = region(0, 4, "LOC", "Oslo"), region(5, 9, "LOC", "Rome")


def task(*annotations, **more):
    return {"data": {"text": "Oslo Rome"}, "annotations": list(annotations), **more}


def by(annotator, *result, day=1, **more):
    when = f"2024-03-0{day}T10:00:00.000Z"
    return {"completed_by": annotator, "updated_at": when, "result": list(result), **more}


DISPUTED = task(by(1, OSLO), by({"id": 2, "email": "kim@x"}, ROME, day=3), by(3, OSLO, ROME, day=2))


def test_only_finished_annotations_count(load, save, caplog):
    tasks = [
        task(by(1, OSLO), id=1),
        task(id=2),
        task(by(1, was_cancelled=True), id=3),
        task(id=4, predictions=[{"result": [ROME]}]),
        task(by(1), id=5),
        {"id": 6, "data": {"text": "Oslo Rome"}, "completions": [by(1, ROME)]},
    ]
    assert [each.id for each in load(tasks)] == ["1", "5", "6"]
    for note in ("1 text never annotated", "1 task skipped", "1 task with predictions"):
        assert note in caplog.text
    assert [each.id for each in load(tasks, keep_unlabelled=True)] == ["1", "2", "5", "6"]
    assert found(load(tasks, layer="predictions")) == [("Rome", "LOC")]
    assert [each.id for each in stream_texts(save(tasks))] == list("123456")


@pytest.mark.parametrize(
    ("rule", "texts"),
    [("latest", ["Rome"]), ("majority", ["Oslo", "Rome"]), ("1", ["Oslo"]), ("kim@x", ["Rome"])],
)
def test_the_rule_for_several_annotators(load, rule, texts):
    assert [text for text, _ in found(load([DISPUTED], annotator=rule))] == texts


def test_a_tie_is_no_majority(load, caplog):
    tied = task(by(1, OSLO, ROME), by(2, OSLO))
    assert found(load([tied], annotator="majority")) == [("Oslo", "LOC")]
    assert "left out 1 span with no majority" in caplog.text


def test_differing_annotators_need_a_rule(load, refusal):
    assert "--annotator" in refusal([DISPUTED])
    assert "Did you mean 'kim@x'" in refusal([DISPUTED], annotator="kim")
    assert len(load([task(by(1, OSLO), by(2, OSLO))])) == 1
    assert found(load([task(by(1, OSLO, ground_truth=True), by(2))])) == [("Oslo", "LOC")]


def test_annotations_that_name_nobody_are_not_one_persons_revisions(refusal):
    assert "--annotator" in refusal([task({"result": [OSLO]}, {"result": [ROME]})])


def test_each_annotators_version_is_available(save, caplog):
    (versions,) = read_annotators(save([task(by(1, OSLO)), DISPUTED, task()]))
    counts = {name: len(document.entities) for name, document in versions.items()}
    assert counts == {"1": 1, "kim@x": 1, "3": 2}
    assert not caplog.messages


def test_label_studio_data_keys_controls_and_other_results(load, refusal, caplog):
    two_labels = region(0, 4, "LOC", "Oslo", from_name="inner")
    two_labels["value"]["labels"].append("ORG")
    choice = {"type": "choices", "value": {"choices": ["urgent"]}}
    record = task(by(1, two_labels, ROME, choice), data={"patient": "p1", "note": "Oslo Rome"})
    (document,) = load([record])
    assert (len(document.entities), document.meta) == (3, {"patient": "p1"})
    assert "ignored 1 result other than labelled spans" in caplog.text
    assert found(load([record], layer="label")) == [("Rome", "LOC")]
    assert "Did you mean 'inner'" in refusal([record], layer="iner", text_column="note")
    unclear = task(by(1), data={"patient": "p1", "note": "Fine"})
    assert [each.text for each in load([record, unclear])] == ["Oslo Rome", "Fine"]
    assert "--text-column" in refusal([unclear])


def test_label_studio_links_and_html_are_refused(refusal):
    link = task(by(1, region(0, 4, "LOC")), data={"text": "/data/upload/1/note.txt"})
    assert "fetches nothing" in refusal([link])
    html = {"value": {"start": "/p[1]", "end": "/p[1]", "hypertextlabels": ["LOC"]}}
    assert "HTML" in refusal([task(by(1, html))])


def test_json_min_repeats_a_text_for_each_annotator(load, save):
    rows = [
        {"id": 1, "text": "Never opened"},
        {"id": 2, "text": "Oslo Rome", "ner": [OSLO["value"]], "annotator": 1, "annotation_id": 1},
        {"id": 3, "text": "Nothing", "annotator": 1, "annotation_id": 2},
        {"id": 2, "text": "Oslo Rome", "ner": [ROME["value"]], "annotator": 2, "annotation_id": 3},
    ]
    documents = load(rows, annotator="latest")
    assert ([each.id for each in documents], found(documents)) == (["2", "3"], [("Rome", "LOC")])
    assert [each.id for each in stream_texts(save(rows))] == ["1", "2", "3"]


@pytest.mark.parametrize("name", ["label-studio", "prodigy", "doccano"])
def test_a_predicted_text_with_no_entity_is_not_written_as_gold(tmp_path, name):
    predicted = [Document("Nothing"), Document("Oslo", [Entity(0, 4, "LOC", 0.9)])]
    nestner.write(predicted, tmp_path / "out", format=name)
    content = (tmp_path / "out").read_text()
    assert not any(word in content for word in ("annotations", "accept", "confirmed"))


def test_predictions_become_pre_annotations(tmp_path):
    document = Document("🚀 Oslo", [Entity(2, 6, "LOC", 0.9)], id="a", meta={"ward": 3})
    nestner.write([document], tmp_path / "out", format="label-studio")
    assert json.loads((tmp_path / "out").read_text()) == [
        {
            "data": {"text": "🚀 Oslo", "id": "a", "ward": 3},
            "predictions": [
                {
                    "model_version": "nestner",
                    "result": [region(2, 6, "LOC", "Oslo", id="e1", score=0.9)],
                }
            ],
        }
    ]


@pytest.mark.parametrize(
    "spans",
    [
        {"label": [[0, 4, "LOC"]]},
        {"id": 2, "labels": [[0, 4, "LOC"]]},
        {"entities": [[0, 4, "LOC"]], "cats": []},
        {"entities": [{"id": 1, "label": "LOC", "start_offset": 0, "end_offset": 4}]},
    ],
)
def test_doccanos_shapes(load, spans):
    unread = {"text": "Unread", "entities": [], "relations": []}
    (document,) = load([unread, {"text": "Oslo", **spans}])
    assert found([document]) == [("Oslo", "LOC")]


def test_doccano_has_a_file_for_each_user(save, tmp_path, caplog):
    def example(number, *labels):
        return {"id": number, "text": "Oslo", "label": [[0, 4, each] for each in labels]}

    save([example(1, "LOC"), example(2), example(3)], "export/kim.jsonl")
    save([example(1, "ORG"), example(2, "PER"), example(3)], "export/lee.jsonl")
    documents = nestner.read(tmp_path / "export", annotator="majority")
    assert [(each.id, found([each])) for each in documents] == [("1", []), ("2", [("Oslo", "PER")])]
    assert "left out 1 text with no span" in caplog.text


def test_doccanos_numbered_labels(refusal):
    span = {"label": 12, "start_offset": 0, "end_offset": 4}
    assert "Export the project again" in refusal([{"text": "Oslo", "annotations": [span]}])


def prodigy(number, answer, **more):
    spans = [{"start": 0, "end": 4, "label": "LOC"}]
    return {"text": "Oslo won", "_input_hash": number, "spans": spans, "answer": answer, **more}


def test_prodigy_keeps_accepted_answers_once(load, caplog):
    records = [
        prodigy(1, "accept", _annotator_id="kim", _timestamp=9, meta={"patient": 4}),
        prodigy(2, "reject"),
        prodigy(3, "ignore"),
        prodigy(1, "accept", _annotator_id="lee", _timestamp=5, spans=[]),
    ]
    (document,) = load(records, annotator="latest")
    assert (found([document]), document.meta) == ([("Oslo", "LOC")], {"patient": 4})
    assert "left out 2 rejected or ignored tasks" in caplog.text


def test_prodigy_offsets_are_checked_through_the_tokens(load):
    tokens = [{"text": "🚀", "start": 0, "end": 2}, {"text": "Oslo", "start": 3, "end": 7}]
    span = {"start": 3, "end": 7, "token_start": 1, "token_end": 1, "label": "LOC"}
    record = prodigy(1, "accept", text="🚀 Oslo won", tokens=tokens, spans=[span])
    assert found(load([record])) == [("Oslo", "LOC")]


def test_prodigys_binary_answers_are_no_full_annotation(refusal):
    assert "other entities are unknown" in refusal([prodigy(1, "accept", _view_id="ner")])


def test_an_inception_project(save, tmp_path):
    tsv = EXAMPLES["webanno"]["a"]
    save('{"name": "project"}', "p/exportedproject123.json")
    save("Bank of Tromsø won", "p/source/a.txt")
    for user, label in (("INITIAL_CAS", "NONE"), ("kim", "PER"), ("lee", "ORG")):
        save(tsv.replace("PER", label), f"p/annotation/a.txt/{user}.tsv")
    with pytest.raises(NestnerError, match="'kim', 'lee' differ"):
        nestner.read(tmp_path / "p")
    save(tsv.replace("PER", "NAME"), "p/curation/a.txt/CURATION_USER.tsv")
    (document,) = nestner.read(tmp_path / "p")
    assert (document.id, found([document])[-1]) == ("a.txt", ("Zoë", "NAME"))
    assert [list(each) for each in read_annotators(tmp_path / "p")] == [["kim", "lee"]]


@pytest.mark.parametrize(
    ("states", "curated", "labels"),
    [
        (("FINISHED", "IN_PROGRESS", "ANNOTATION_IN_PROGRESS"), None, ["kim"]),
        (("IGNORE", "IN_PROGRESS", "ANNOTATION_IN_PROGRESS"), None, ["lee"]),
        (("FINISHED", "IGNORE", "CURATION_IN_PROGRESS"), "", ["kim"]),
        (("FINISHED", "FINISHED", "CURATION_FINISHED"), "", []),
        (("FINISHED", "FINISHED", "CURATION_FINISHED"), "max", ["max"]),
    ],
)
def test_inceptions_states_say_whose_work_counts(save, states, curated, labels):
    def tsv(label):  # with no annotation, the layer is not in the file
        layer = "#T_SP=NamedEntity|value\n" * bool(label)
        return f"#FORMAT=WebAnno TSV 3.3\n{layer}\n#Text=Oslo\n1-1\t0-4\tOslo\t{label}\n"

    users = zip(("kim", "lee"), states, strict=False)
    settings = {
        "source_documents": [{"name": "a.txt", "state": states[2]}],
        "annotation_documents": [{"name": "a.txt", "user": x, "state": y} for x, y in users],
    }
    for user in ("kim", "lee"):
        save(tsv(user), f"p/annotation/a.txt/{user}.tsv")
    if curated is not None:
        save(tsv(curated), "p/curation/a.txt/CURATION_USER.tsv")
    (document,) = nestner.read(save([settings], "p/exportedproject.json").parent)
    assert [entity.label for entity in document.entities] == labels


def test_an_inception_project_with_nothing_readable(save):
    save(b"\xac\xed\0\5", "p/annotation_ser/a.txt/kim.ser")
    with pytest.raises(NestnerError, match="WebAnno TSV 3"):
        nestner.read(save("{}", "p/exportedproject.json").parent)


def test_prodigy_asks_where_a_pass_may_be_a_correction(load, refusal):
    records = [prodigy(1, "accept"), prodigy(1, "accept", spans=[])]
    assert "union" in refusal(records)
    assert found(load(records, annotator="union")) == [("Oslo", "LOC")]
    assert found(load(records, annotator="latest")) == []
    relabelled = prodigy(1, "accept", spans=[{"start": 0, "end": 4, "label": "ORG"}])
    assert found(load([records[0], relabelled])) == [("Oslo", "ORG")]


def test_prodigys_answer_to_another_question_is_no_negative(load):
    other = {"text": "Rome", "_input_hash": 2, "_view_id": "classification", "answer": "accept"}
    assert len(load([prodigy(1, "accept"), other])) == 1


def test_a_label_studio_storage_has_a_file_for_each_annotation(save):
    inner = {"id": 9, "data": {"note": {"body": "Oslo Rome", "ward": "B"}}}
    save(json.dumps({**by(1, OSLO), "task": inner}, indent=1), "bucket/1")
    folder = save([{**by(2, ROME, day=2), "task": inner}], "bucket/2").parent
    (document,) = nestner.read(folder, annotator="latest")
    assert (found([document]), document.meta) == ([("Rome", "LOC")], {"note": {"ward": "B"}})


def test_a_taxonomy_on_a_labelled_span_is_no_second_entity(load):
    taxonomy = {"type": "taxonomy", "value": {"start": 0, "end": 4, "taxonomy": [["City"]]}}
    assert found(load([task(by(1, OSLO, taxonomy))])) == [("Oslo", "LOC")]


@pytest.mark.parametrize(
    ("third", "expected"),
    [
        ((0, 3, "LOC"), [("Osl", "LOC"), ("won", "ACT")]),
        ((5, 7, "ACT"), [("Oslo", "LOC"), ("wo", "ACT")]),
        ((5, 8, "ACT"), [("Oslo", "LOC"), ("won", "ACT")]),
    ],
)
def test_a_correction_of_one_pass_keeps_the_others(load, third, expected):
    passes = [
        prodigy(1, "accept", _task_hash=label, spans=[{"start": a, "end": b, "label": label}])
        for a, b, label in [(0, 4, "LOC"), (5, 8, "ACT"), third]
    ]
    assert found(load(passes)) == expected

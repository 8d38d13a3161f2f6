"""What an earlier release stored still opens, and means the same."""

import json
import shutil
from pathlib import Path

import pytest
from compatibility.stored_files import (
    ARCHIVES,
    DATA,
    DOCUMENTS,
    FINDINGS,
    RELATED,
    WITH_WEIGHTS,
    answers,
    composed_answers,
    findings_answers,
    training,
)
from labelling.running import ask, project_job, serving

import nestner
from nestner.storage.folder import FORMAT_VERSION, read_spec


@pytest.fixture(params=sorted(ARCHIVES.glob("*.zip")), ids=lambda path: path.stem)
def stored(request, tmp_path, monkeypatch):
    """Works in the unpacked archive, and gives the answers that its models had."""
    shutil.unpack_archive(request.param, tmp_path)
    monkeypatch.chdir(tmp_path)
    return json.loads(Path("answers.json").read_text())


def test_the_current_format_has_an_archive():
    assert (ARCHIVES / f"format-{FORMAT_VERSION}.zip").exists()


def test_models_give_the_answers_that_they_gave(stored):
    for name, before in stored.items():
        assert before, name
        # int8 rounds differently from one CPU to another.
        tolerance = 0.05 if name == "int8" else 0.001
        assert answers(f"models/{name}") == pytest.approx(before, abs=tolerance), name


@pytest.mark.parametrize("name", WITH_WEIGHTS)
def test_training_goes_on_from_stored_weights(stored, cli, name):
    still = ["--set=training.learning_rate=1e-9", "--set=training.frozen_epochs=0", "--epochs=1"]
    outcome = cli(
        "train", "data.jsonl", *DATA, "-o", "on", "--start-from", f"models/{name}", *still
    )
    assert outcome.code == 0, outcome.err
    assert answers("on").keys() == stored[name].keys()


def test_a_stopped_run_resumes(stored, cli):
    outcome = cli(*json.loads(Path("unfinished.json").read_text()), "--resume")
    assert "Resuming after" in outcome.err
    assert answers("unfinished").keys() == stored["fast"].keys()


def test_a_stopped_run_of_a_preset_that_has_changed_goes_on_as_it_began(stored, cli):
    """The first release wrote this checkpoint."""
    Path("boxes.checkpoint").mkdir()
    shutil.copy(ARCHIVES / "format-1-br.safetensors", "boxes.checkpoint/stage-1.safetensors")
    flags = ["--preset=br", "--set=training.checkpoint_seconds=0", "--resume"]
    assert "Resuming after" in cli(*training("boxes", *flags)).err
    boxes = read_spec(Path("boxes")).settings.boxes
    assert (boxes.rescore, boxes.nms_lambda) == (False, 0.6)


def test_a_language_model_serves_a_new_run(stored, cli):
    outcome = cli(*training("new", "--set=embeddings.language_model=pretrained", "--epochs=1"))
    assert outcome.code == 0, outcome.err


def test_json_lines_open_whole(stored):
    def whole(documents):
        return [
            (d.text, d.id, d.meta, d.entities, [e.score for e in d.entities]) for d in documents
        ]

    assert whole(nestner.read("data.jsonl")) == whole(DOCUMENTS)


def test_a_model_from_before_the_rules_for_untidy_text_reads_as_it_did(tmp_path):
    shutil.unpack_archive(ARCHIVES / "format-1.zip", tmp_path)
    (read,) = read_spec(tmp_path / "models" / "fast").windows(nestner.Document("Augs\u200bburg"))
    assert read.words == ["Augs", "burg"]


def test_pieces_and_attributes_mean_what_they_meant(tmp_path, monkeypatch):
    shutil.unpack_archive(ARCHIVES / "format-2.zip", tmp_path)
    monkeypatch.chdir(tmp_path)
    before = json.loads(Path("findings.json").read_text())
    assert any("), (" in key and "Negated" in key for key in before)
    assert findings_answers() == pytest.approx(before, abs=0.002)
    assert [[(e, e.attributes) for e in d.entities] for d in nestner.read("findings.jsonl")] == [
        [(e, e.attributes) for e in d.entities] for d in FINDINGS
    ]


@pytest.fixture
def in_format_3(tmp_path, monkeypatch):
    shutil.unpack_archive(ARCHIVES / "format-3.zip", tmp_path)
    monkeypatch.chdir(tmp_path)


def test_relations_ids_steps_and_kept_networks_mean_what_they_meant(in_format_3):
    before = json.loads(Path("composed.json").read_text())
    assert all(any(part in key for key in before) for part in (" in ", "Q585", "Negated"))
    assert composed_answers() == pytest.approx(before, abs=0.002)
    first = nestner.read("related.jsonl")[0]
    assert (first.links, first.entities[1].concepts[0].id) == (RELATED[0].links, "Q585")


def test_a_labelling_project_goes_on(in_format_3):
    with serving(project_job(Path("project"), DOCUMENTS[:1])) as server:
        opened = ask(server, "open")
        assert (opened["passage"], opened["status"]["counts"]) == (None, [1, 0])
        assert ask(server, "back")["passage"]["marks"][0]["start"] == 12

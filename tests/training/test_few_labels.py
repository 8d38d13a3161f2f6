"""What a user with a hundred sentences meets: a tiny dev set, advice, a teacher and a curve."""

import itertools
import shlex

import pytest
from msgspec import structs
from tiny import DEV, TINY, TRAIN, assignments

import nestner
from nestner import Document, Entity
from nestner.architectures.presets import resolve
from nestner.storage.folder import read_spec
from nestner.training import progress
from nestner.training.advice import Command, summary
from nestner.training.data.passages import most_alike
from nestner.training.run import Outcome
from nestner.training.step import Learner

QUICK = ["--threads=1", *assignments({k: v for k, v in TINY.items() if "trust" not in k})]


def test_a_tiny_dev_set_neither_stops_a_run_nor_picks_its_threshold(tmp_path, cli, monkeypatch):
    scores = itertools.chain([0.02], itertools.repeat(0.01))
    monkeypatch.setattr("nestner.training.loop.best_threshold", lambda *_: (0.5, next(scores)))
    monkeypatch.setattr(progress, "_SECONDS_BETWEEN_LINES", 0)
    outcome = cli("train", TRAIN, "--dev", DEV, "-o", tmp_path, *QUICK)
    assert "Finished. Keeping epoch 8." in outcome.err
    assert "Epoch 3/8: " in outcome.err
    first, weakest, _, command, *_ = outcome.out.splitlines()
    assert read_spec(tmp_path).threshold == pytest.approx(float(first.split()[2]) / 200, abs=0.06)
    assert "95% interval" in first
    assert weakest.count("examples") == 3
    assert shlex.split(command)[:5] == ["nestner", "train", str(TRAIN), "--dev", str(DEV)]


@pytest.mark.parametrize(
    ("text", "encoder"),
    [
        ("The band was formed in the spring of that year.", "FacebookAI/roberta-base"),
        ("Die Band wurde im Frühling von den beiden gegründet.", "deepset/gbert-base"),
        ("这是在南京的一个乐队。", "google-bert/bert-base-chinese"),
        ("Paciente con dolor en la rodilla, no refiere fiebre.", None),
    ],
)
def test_few_labels_lead_to_an_encoder_for_their_language(tmp_path, text, encoder):
    documents = [Document(text, [Entity(0, 3, "A")])]
    spec = structs.replace(nestner.load("genia")._spec, settings=resolve("fast"))
    report = nestner.evaluate(documents, documents, intervals=True)
    outcome = Outcome(tmp_path, report, documents, True, spec, 1.0, keeps_labels=False)
    lines = list(summary(outcome, Command("train", {}, ["my data"])))
    command, *others = (line for line in lines if line.startswith("  nestner"))
    assert ["--start-from english" in each for each in others] == [True] * text.startswith("The")
    assert any("too few to learn from" in line for line in lines)
    flags = ["--encoder", encoder] if encoder else []
    expected = ["train", "my data", "--preset", "accurate", *flags, "-o", f"{tmp_path}-accurate"]
    assert shlex.split(command)[1:] == expected


def test_the_advice_fits_a_run_that_was_cut_or_started_from_a_model(tmp_path, cli):
    data = [str(TRAIN), "--encoding", "utf-8"]
    cut = cli("train", *data, "-o", tmp_path / "cut", *QUICK, "--max-minutes=1e-9").out
    assert "The time limit cut the run after 0% of its steps" in cut
    assert "encoder," not in cut
    longer = shlex.split(cut.splitlines()[-1])[1:]
    assert longer[longer.index("--max-minutes") + 1] == "1"
    assert {*data, "encoder.layers=1", f"{tmp_path / 'cut'}-longer"} < set(longer)
    flags = ["--start-from", tmp_path / "cut", "--epochs=1", "--threads=1"]
    further = cli("train", *data, *flags, "-o", tmp_path / "on").out
    again = shlex.split(further.splitlines()[-1])[1:]
    assert again[again.index("--start-from") + 1] == str(tmp_path / "cut")
    assert cli(*again).code == 0


def test_the_raw_passages_that_resemble_the_labelled_text_come_first():
    music = ["The band released an album on that label.", "Her album had a jazz song or two."]
    others = [f"The river {name} flows on to a sea." for name in "abcdefgh"]
    raw = [Document("\n\n".join([*others[:4], music[0], "Album"])), *map(Document, others + music)]
    labelled = [Document("A jazz band released the album, and a song.")]
    assert {each.text for each in most_alike(raw, labelled, 16)} == set(music)
    assert len(most_alike(raw, labelled, 10_000)) == 11


def test_one_command_trains_a_teacher_and_its_student_and_resumes(
    tmp_path, cli, pretrained, monkeypatch
):
    nestner.write(nestner.read(TRAIN)[:20], few := tmp_path / "few.jsonl")
    command = ["distill", few, "--raw", TRAIN, "--raw-words=200", "-o", tmp_path / "small", *QUICK]
    command += ["--epochs=1", "--encoder", pretrained["encoder.name"]]
    real = Learner.step

    def step(learner, *given):
        return real(learner, *given) / (learner._spec.settings.embeddings.transformer != "static")

    with monkeypatch.context() as patch:
        patch.setattr(Learner, "step", step)
        with pytest.raises(ZeroDivisionError):
            cli(*command)
    assert read_spec(tmp_path / "small-teacher").settings.embeddings.transformer == "tuned"
    assert "a finished model is already here" in cli(*command).err
    resumed = cli(*command, "--resume")
    assert "First the teacher" not in resumed.err
    assert "Picked 20" in resumed.err
    assert read_spec(tmp_path / "small").settings.encoder.name == pretrained["encoder.name"]


def test_the_learning_curve_has_every_label_and_resumes(tmp_path, cli):
    command = ["analyze", "curve", TRAIN, "--dev", DEV, "--shares=0.1,1", *QUICK, "--epochs=4"]
    command += ["--work", tmp_path / "work", "-o", tmp_path / "curve.svg"]
    outcome = cli(*command)
    rows = {line.split()[0]: line.split()[-2:] for line in outcome.out.splitlines()[1:]}
    assert rows["label"] == ["10", "104"]
    assert float(rows["all"][0]) < float(rows["all"][1])
    assert rows.keys() > {entity.label for each in nestner.read(DEV) for entity in each.entities}
    assert (tmp_path / "curve.svg").stat().st_size
    again = cli(*command, "--overwrite")
    assert again.out == outcome.out
    assert "Epoch" not in again.err

"""Models made from models: students, continuations, ensembles and exports."""

import json
import re
import shutil
from functools import cache

import pytest
from safetensors.torch import load_file
from tiny import DEV, TINY, TRAIN, assignments

import nestner
from nestner import Document, Entity, NestnerError
from nestner.architectures.presets import resolve
from nestner.decoding.scores import calibrated
from nestner.export import quantization
from nestner.steps.overlaps import Overlaps
from nestner.steps.repeats import Repeats
from nestner.storage.folder import read_spec
from nestner.storage.locate import locate
from nestner.teachers.models import ModelTeacher
from nestner.training.data.corpus import prepare
from nestner.training.transfer.distillation import Teaching

DOCUMENTS, HELD_OUT = nestner.read(TRAIN), nestner.read(DEV)
STILL = {"training.learning_rate": 1e-9, "training.table_learning_rate": 1e-9}


def only(labels, documents):
    return [d.with_entities(e for e in d.entities if e.label in labels) for d in documents]


def report(model):
    return nestner.evaluate(HELD_OUT, nestner.load(model).pipe(HELD_OUT))


def scores(model, threshold=None):
    found = nestner.load(model).pipe(HELD_OUT, threshold=threshold)
    return {(n, e.start, e.end, e.label): e.score for n, d in enumerate(found) for e in d.entities}


def trained(folder, documents=DOCUMENTS, dev=HELD_OUT, **options):
    nestner.train(documents, dev, output=folder, threads=1, **options)
    return folder


@pytest.fixture(scope="module")
def fast(tmp_path_factory):
    settings = TINY | {"card.credit": "Thanks to the clinic."}
    return trained(tmp_path_factory.mktemp("fast"), settings=settings)


@pytest.fixture(scope="module")
def accurate(tmp_path_factory, pretrained):
    encoder, folder = pretrained["encoder.name"], tmp_path_factory.mktemp("accurate")
    return trained(folder, preset="accurate", encoder=encoder, settings=TINY, epochs=2)


@pytest.fixture(scope="module")
def of_two_labels(tmp_path_factory):
    @cache
    def model(preset):
        data = (only(("BODY", "PROBLEM"), split) for split in (DOCUMENTS, HELD_OUT))
        return trained(tmp_path_factory.mktemp("two"), *data, preset=preset, settings=TINY)

    return model


@pytest.fixture
def with_rivals(fast, accurate, monkeypatch):
    """Teachers and members hand on their scores unpooled, also those that lose to an overlap."""
    for step in (Overlaps, Repeats):
        monkeypatch.setattr(step, "__call__", lambda self, document: document)


def test_raw_text_teaches_a_student_what_its_own_data_cannot(cli, tmp_path, fast):
    nestner.write(DOCUMENTS[::10], tmp_path / "few.jsonl")
    raw = [Document(each.text) for each in DOCUMENTS + HELD_OUT[:2]]
    nestner.write(raw, tmp_path / "raw.jsonl")
    common = (tmp_path / "few.jsonl", "--dev", DEV, "--threads=1", *assignments(TINY))
    assert cli("train", *common, "-o", tmp_path / "alone").code == 0
    teaching = ("--teacher", fast, "--raw", tmp_path / "raw.jsonl")
    outcome = cli("distill", *common, *teaching, "-o", tmp_path / "student")
    assert "2 of the raw texts are dev texts too" in outcome.err
    assert report(tmp_path / "student").overall.f1 > report(tmp_path / "alone").overall.f1 + 0.1
    assert "104 documents of raw text" in (tmp_path / "student" / "README.md").read_text()


def test_a_target_mixes_the_gold_with_the_teachers_mean(fast, accurate, request):
    config = resolve(settings={"training.teacher_weight": 0.25})
    corpus = prepare(DOCUMENTS, HELD_OUT, config)
    taught = Teaching(ModelTeacher([fast, accurate], 1), []).taught(corpus, config)
    request.getfixturevalue("with_rivals")
    expected = sum(0.75 * len(document.entities) for document in DOCUMENTS)
    for model in (fast, accurate):
        found = nestner.load(model).pipe(DOCUMENTS, threshold=0.01)
        expected += 0.125 * sum(entity.score for each in found for entity in each.entities)
    total = sum(each.soft_targets.get(span, 1) for each in taught.examples for span in each.spans)
    assert total == pytest.approx(expected, rel=0.005)
    assert min(target for each in taught.examples for target in each.soft_targets.values()) < 0.05


def test_a_refit_asks_the_teacher_only_about_dev(cli, tmp_path, fast):
    nestner.write(DOCUMENTS[::10], tmp_path / "few.jsonl")
    nestner.write([Document(each.text) for each in DOCUMENTS], tmp_path / "raw.jsonl")
    common = (tmp_path / "few.jsonl", "--dev", DEV, "--threads=1", *assignments(TINY), "--epochs=1")
    teaching = ("--teacher", fast, "--raw", tmp_path / "raw.jsonl")
    outcome = cli("distill", *common, *teaching, "--refit", "-o", tmp_path / "student")
    _, in_refit = re.findall(r"The teachers read (\d+)", outcome.err)
    assert int(in_refit) == len({each.text for each in HELD_OUT})
    assert "104 documents of raw text" in (tmp_path / "student" / "README.md").read_text()


@pytest.mark.parametrize("had_judge", [False, True])
def test_a_run_that_goes_on_may_add_or_drop_the_judge(tmp_path, had_judge):
    first = trained(tmp_path / "first", settings=TINY | {"head.judge": had_judge})
    settings = STILL | {"head.judge": not had_judge}
    second = trained(tmp_path / "second", start_from=first, settings=settings, epochs=1)
    before, after = (load_file(each / "model.safetensors") for each in (first, second))
    assert ("head.judge.shared" in after) != had_judge
    assert after["head.output.weight"].allclose(before["head.output.weight"], atol=1e-5)
    if not had_judge:
        assert report(second).overall.f1 == report(first).overall.f1


def test_a_student_takes_its_teachers_table_but_not_its_layers(cli, tmp_path, accurate):
    common = (TRAIN, "--dev", DEV, "--threads=1", *assignments(TINY), "--teacher", accurate)
    assert cli("distill", *common, "-o", tmp_path / "student").code == 0
    assert read_spec(tmp_path / "student").settings.embeddings.transformer == "static"
    assert not any("transformer" in n for n in load_file(tmp_path / "student/model.safetensors"))
    assert report(tmp_path / "student").overall.f1 > 0.6


def test_a_student_may_start_from_a_model_with_other_labels(cli, tmp_path, fast):
    common = (TRAIN, "--dev", DEV, "--threads=1", "--teacher", fast, "--epochs=1")
    flags = ("--start-from=genia", *assignments(STILL))
    assert cli("distill", *common, *flags, "-o", tmp_path / "student").code == 0
    student, genia = read_spec(tmp_path / "student"), read_spec(locate("genia"))
    assert student.labels == read_spec(fast).labels
    assert student.settings.encoder == genia.settings.encoder
    card = (tmp_path / "student" / "README.md").read_text()
    assert "started from the weights" in card
    assert "distilled from 1 teacher" in card


def test_a_teacher_must_know_every_label(cli, tmp_path):
    outcome = cli("distill", TRAIN, "--dev", DEV, "--teacher", "genia", "-o", tmp_path / "model")
    assert "no teacher knows ABBR, BODY" in outcome.err
    assert outcome.code == 1
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("preset", ["fast", "accurate", "mlc", "layering", "pyramid", "br"])
def test_continuing_starts_where_the_model_ended(tmp_path, request, preset):
    if preset in ("fast", "accurate"):
        first, data = request.getfixturevalue(preset), (DOCUMENTS, HELD_OUT)
    else:
        data = [only(("ABBR", "PROBLEM"), split) for split in (DOCUMENTS[:30], HELD_OUT[:10])]
        first = trained(tmp_path / "first", *data, preset=preset, settings=TINY, epochs=1)
    still = STILL | {"training.transformer_learning_rate": 1e-9}
    second = trained(tmp_path / "second", *data, start_from=first, settings=still, epochs=1, seed=5)
    before, after = (load_file(folder / "model.safetensors") for folder in (first, second))
    assert before.keys() == after.keys()
    assert max((before[name] - after[name]).abs().max() for name in before) < 1e-5


def test_a_new_label_moves_the_old_ones_rows_with_them(tmp_path, of_two_labels):
    first = of_two_labels("fast")
    settings = STILL | {"training.keep_network": False}
    second = trained(tmp_path / "second", start_from=first, settings=settings, epochs=1)
    assert nestner.load(second).labels == ("ABBR", "BODY", "DRUG", "PROBLEM", "TEST")
    curves = [read_spec(model).calibration for model in (first, second)]
    after = scores(second, 0.0)
    for key, score in scores(first).items():
        own = min(range(1001), key=lambda n: abs(calibrated(n / 1000, curves[0]) - score))
        assert after[key] == pytest.approx(calibrated(own / 1000, curves[1]), abs=0.03)


@pytest.mark.parametrize("preset", ["fast", "mlc-shared"])
def test_labels_that_the_new_data_lacks_are_kept(tmp_path, of_two_labels, preset):
    first, old, new = of_two_labels(preset), ("BODY", "PROBLEM"), ("DRUG",)
    data = (only(new, DOCUMENTS), only(new, HELD_OUT))
    labels = report(trained(tmp_path / "second", *data, start_from=first, epochs=12)).labels
    assert min(labels[label].f1 for label in old + new) > 0.6
    dropping = {"training.keep_labels": False}
    dropped = trained(tmp_path / "third", *data, start_from=first, settings=dropping, epochs=1)
    assert nestner.load(dropped).labels == new


def test_what_cannot_be_continued_is_refused(tmp_path, fast, accurate):
    exported = shutil.copytree(accurate, tmp_path / "exported")
    (exported / "model.safetensors").unlink()
    with pytest.raises(NestnerError, match="nestner distill"):
        trained(tmp_path / "new", start_from=exported)
    with pytest.raises(NestnerError, match=r"encoder\.layers must stay 1"):
        trained(tmp_path / "new", start_from=fast, settings={"encoder.layers": 2})
    mixed = shutil.copytree(accurate, tmp_path / "mixed")
    shutil.copy(fast / "model.safetensors", mixed)
    with pytest.raises(NestnerError, match="not this model's weights"):
        trained(tmp_path / "new", start_from=mixed)
    assert not (tmp_path / "new").exists()


def test_an_ensembles_score_is_its_members_mean(cli, tmp_path, fast, accurate, with_rivals):
    folder = tmp_path / "ensemble"
    outcome = cli("ensemble", fast, accurate, "genia", "--dev", DEV, "-o", folder)
    assert "The dev data lacks DNA" in outcome.err
    spec, members = read_spec(folder), [scores(model, 0.01) for model in (fast, accurate)]
    expected = {
        key: calibrated(sum(each.get(key, 0) for each in members) / 2, spec.calibration)
        for key in members[0] | members[1]
    }
    clinical = nestner.load(fast).labels
    found = {key: score for key, score in scores(folder, 0.0).items() if key[3] in clinical}
    assert found == pytest.approx(expected, abs=1e-4)
    card = (folder / "README.md").read_text()
    assert "Thanks to the clinic." in card
    assert "GENIA Project" in card
    (folder / "member2.tokenizer.json").write_text("{}")
    with pytest.raises(NestnerError, match=r"member2\.tokenizer\.json.*checksum"):
        nestner.load(folder)


def test_no_model_is_replaced_by_one_made_from_it(cli, fast, accurate):
    before = (fast / "config.json").read_bytes()
    for command in (
        ("ensemble", fast, accurate, "--dev", DEV),
        ("export", fast),
        ("distill", TRAIN, "--teacher", fast),
    ):
        assert "also a model to read" in cli(*command, "-o", fast, "--overwrite").err
    assert (fast / "config.json").read_bytes() == before


def test_a_plain_export_has_only_what_prediction_reads(cli, tmp_path, fast):
    assert cli("export", fast, "-o", tmp_path / "copy").code == 0
    assert not (tmp_path / "copy" / "model.safetensors").exists()
    assert scores(tmp_path / "copy") == scores(fast)


def test_int8_is_smaller_scores_alike_and_ignores_its_batch(cli, tmp_path, accurate, monkeypatch):
    monkeypatch.setattr(quantization, "_LEAST_WEIGHTS", 256)
    small = tmp_path / "small"
    outcome = cli("export", accurate, "--int8", "--dev", DEV, "-o", small, "--tolerance", 3)
    assert "words/s" in outcome.out
    assert json.loads((small / "config.json").read_text())["int8"]
    assert (small / "tokens.onnx").stat().st_size < (accurate / "tokens.onnx").stat().st_size
    before, after = scores(accurate), scores(small, 0.0)
    assert 0 < max(abs(score - after[key]) for key, score in before.items()) < 0.05
    tagger = nestner.load(small)
    for document in tagger.pipe(HELD_OUT):
        alone = [entity.score for entity in tagger(document).entities]
        assert [entity.score for entity in document.entities] == pytest.approx(alone, abs=2e-3)
    assert (
        "in int8 already" in cli("export", small, "--int8", "--dev", DEV, "-o", tmp_path / "x").err
    )


def test_int8_is_refused_past_the_tolerance(cli, tmp_path, fast, monkeypatch):
    real = quantization._in_int8

    def ruined(matrix, by):
        return {name: 0 * array for name, array in real(matrix, by).items()}

    monkeypatch.setattr(quantization, "_LEAST_WEIGHTS", 1)
    monkeypatch.setattr(quantization, "_in_int8", ruined)
    outcome = cli("export", fast, "--int8", "--dev", DEV, "-o", tmp_path / "small")
    assert outcome.code == 1
    assert "more than the tolerance of 0.5 points" in outcome.err
    assert not list(tmp_path.iterdir())


def test_int8_needs_dev_data_that_can_show_a_loss(cli, tmp_path, fast):
    nestner.write([Document("qq zz", [Entity(0, 5, "DRUG")])], tmp_path / "dev.jsonl")
    command = ("export", fast, "--int8", "-o", tmp_path / "small")
    assert "go together" in cli(*command).err
    assert "gets nothing right" in cli(*command, "--dev", tmp_path / "dev.jsonl").err

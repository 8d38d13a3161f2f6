"""A run that starts from a model keeps what its data lacks, and adapts what its data corrects."""

import json
import logging
import shutil
from collections import Counter
from dataclasses import replace

import pytest
from msgspec import structs
from tiny import TINY
from toy_findings import findings

import nestner
from nestner import Document, Entity, NestnerError
from nestner.architectures.presets import resolve
from nestner.export import quantization
from nestner.inference.model import exported_model
from nestner.inference.pipeline import annotate
from nestner.storage.folder import files_of, read_model, read_spec
from nestner.training.data.corpus import prepare
from nestner.training.data.targets import targets_of
from nestner.training.plan import make_plan
from nestner.training.transfer.source_model import open_source

DRUGS = ["aspirin", "heparin", "insulin", "codeine", "morphine", "digoxin"]
OLD, OTHER_TEXT = ("Finding", "Site"), findings(60, seed=2)


def marked(text, **words):
    found = [(text.index(word), word, label) for label, word in words.items()]
    return Document(text, [Entity(at, at + len(word), label) for at, word, label in found])


def prescriptions(label="Drug"):
    frames = ["She has {} daily.", "We gave {} at night.", "He takes no {} now.", "Stop the {}."]
    return [marked(frame.format(drug), **{label: drug}) for frame in frames for drug in DRUGS]


def with_status(document):
    """An attribute that every finding has, as in NegEx's data."""

    def status(entity):
        value = "Negated" if "Negated" in entity.attributes else "Affirmed"
        return replace(entity, attributes={"Status": value} if entity.label == "Finding" else {})

    return document.with_entities(map(status, document.entities))


def train(folder, documents, epochs=4, dev=None, **options):
    given = {"output": folder, "epochs": epochs, "threads": 1}
    return nestner.train(documents, dev or documents[::3], **given, **options)


def answers(model, labels=OLD):
    return {
        (number, e.pieces, e.label): (e.score, dict(e.attributes), dict(e.attribute_scores))
        for number, document in enumerate(nestner.load(model, threads=1).pipe(OTHER_TEXT))
        for e in document.entities
        if e.label in labels
    }


def labelled(tagger, text):
    return {(entity.text, entity.label) for entity in tagger(text).entities}


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    folder, documents = tmp_path_factory.mktemp("first"), [*map(with_status, findings(200, 0))]
    train(folder, documents, 9, documents[:30], settings=TINY, attributes=["Status"])
    found = answers(folder)
    assert any(len(pieces) > 1 for _, pieces, _ in found)
    assert {own.get("Status") for _, own, _ in found.values()} == {None, "Affirmed", "Negated"}
    return folder


@pytest.fixture(scope="module")
def with_drugs(tmp_path_factory, first):
    train(folder := tmp_path_factory.mktemp("drugs"), prescriptions(), start_from=first)
    return folder


def test_a_new_label_changes_no_old_entity_piece_attribute_or_score(first, with_drugs):
    assert answers(with_drugs) == answers(first)
    assert ("codeine", "Drug") in labelled(nestner.load(with_drugs), "We gave codeine daily.")
    assert "stay, and 0 are added to its labels" in (with_drugs / "README.md").read_text()


def test_a_chain_of_runs_keeps_only_the_networks_that_answer(tmp_path, first, with_drugs):
    train(tmp_path / "again", prescriptions(), 1, start_from=with_drugs)
    assert len(read_spec(tmp_path / "again").members) == 2
    train(tmp_path / "third", prescriptions("Dose"), 1, start_from=with_drugs)
    assert [each.labels for each in read_spec(tmp_path / "third").scopes] == [
        ("Dose",),
        ("Drug",),
        OLD,
    ]
    assert answers(tmp_path / "third", (*OLD, "Drug")) == answers(with_drugs, (*OLD, "Drug"))


def test_corrections_are_learned_while_negation_and_pieces_stay(tmp_path, first, caplog):
    """The data has no negated finding and no pieces, and takes "at rest" into a finding."""
    data = [
        with_status(marked(f"{opening} {finding} at rest.", Finding=f"{finding} at rest"))
        for opening in ("She has", "We saw")
        for finding in ("pain", "swelling", "damage", "bleeding")
    ]
    with caplog.at_level(logging.INFO, "nestner"):
        tagger = train(tmp_path, data, 8, start_from=first)
    assert labelled(tagger, "We saw pain at rest.") == {("pain at rest", "Finding")}
    assert "In the dev texts, 0 of the earlier model's 3 entities stay, and 3 are" in caplog.text
    before, after = answers(first), answers(tmp_path)
    kept = {key for key in before if key[2] == "Site" or len(key[1]) > 1}
    assert {key: after[key][:2] for key in kept} == {key: before[key][:2] for key in kept}
    (qualified,) = tagger.qualify([marked("She has no swelling.", Finding="swelling")])
    assert qualified.entities[0].attributes == {"Status": "Negated"}


def test_adding_to_any_model_ignores_the_old_labels_in_the_data(tmp_path, first):
    data = [marked(f"We gave {drug} at night.", Drug=drug, Site="night") for drug in DRUGS]
    assert "Drug" in train(tmp_path, data, 1, add_to=first).labels
    assert answers(tmp_path) == answers(first)


def test_a_further_attribute_joins_the_earlier_ones(tmp_path, first):
    tagger = train(tmp_path, findings(12, 3), 1, start_from=first, attributes=["Certainty"])
    assert tagger.attributes.keys() == {"Status", "Certainty"}


def test_the_model_exports_in_int8_and_a_damaged_scope_is_refused(
    cli, tmp_path, with_drugs, monkeypatch
):
    folder = shutil.copytree(with_drugs, tmp_path / "model")
    spec = json.loads((folder / "config.json").read_text())
    spec["members"][1]["int8"] = True
    (folder / "config.json").write_text(json.dumps(spec))
    nestner.write(prescriptions(), dev := tmp_path / "dev.jsonl")
    monkeypatch.setattr(quantization, "_LEAST_WEIGHTS", 256)
    cli("export", folder, "--int8", "--dev", dev, "--tolerance=9", "-o", tmp_path / "small")
    same = [
        (folder / name).read_bytes() == (tmp_path / "small" / name).read_bytes()
        for name in ("member1.tokens.onnx", "member2.tokens.onnx")
    ]
    assert same == [False, True]
    spec["scopes"][1]["labels"].pop()
    (folder / "config.json").write_text(json.dumps(spec))
    with pytest.raises(NestnerError, match="scopes do not match"):
        nestner.load(folder)


def plan_for(model, documents, **settings):
    source = open_source(None, model)
    settings = {f"training.{name}": value for name, value in settings.items()}
    config = resolve(settings=settings, base=source.settings)
    return make_plan(config, prepare(documents, documents[::2], config, source), source, None, 1)


def negatives(plan, label, first_words):
    """The words that teach the label's absence or presence, in the example that starts so."""
    words = first_words.split()
    example = next(each for each in plan.corpus.examples if each.words[: len(words)] == words)
    counts = targets_of([example], plan.spec, "cpu").annotated[0, :, plan.spec.labels.index(label)]
    return " ".join(word for word, is_on in zip(example.words, counts, strict=True) if is_on)


OLDER = [marked(f"Pain after {drug} in left lung.", Site="left lung") for drug in DRUGS]


def test_older_documents_teach_a_new_labels_absence_only_on_their_entities(first):
    plan = plan_for(first, OLDER + prescriptions())
    assert negatives(plan, "Drug", "Pain after") == "left lung"
    assert negatives(plan, "Drug", "Stop") == "Stop the aspirin ."
    assert not plan.corpus.dev[0].annotated.has_label("Drug")
    whole = plan_for(first, OLDER + prescriptions(), fully_annotated=True)
    assert negatives(whole, "Drug", "Pain after") == "Pain after aspirin in left lung ."


def test_texts_with_no_entity_stay_negatives_beside_a_new_label_alone(first):
    plan = plan_for(first, [*prescriptions(), Document("Nothing today.")])
    assert negatives(plan, "Drug", "Nothing") == "Nothing today ."


def test_newer_documents_do_not_teach_the_absence_of_old_labels(first):
    newer = marked("We saw pain in left lung. Stop the aspirin.", Drug="aspirin")
    lesson = plan_for(first, [newer, *OLDER]).corpus.lessons[0]
    assert ("left lung", "Site") in {(each.text, each.label) for each in lesson.entities}


def test_a_mixed_folder_keeps_its_recall_in_the_next_run_too(tmp_path, first):
    newer = [marked(f"{d.text} Left lung.", Drug=d.entities[0].text) for d in prescriptions()]
    # What the earlier model takes for a finding does teach the new label's absence.
    earlier = nestner.load(first)
    newer = [d for d in newer if all(e.text == "Left lung" for e in earlier(d.text).entities)]
    older = [marked(each.text, Site="Left lung") for each in newer] * 2
    tagger = train(tmp_path, older + newer, 12, newer[::3], start_from=first)
    assert [each.entities for each in tagger.pipe(newer, labels=["Drug"])] == [
        each.entities for each in newer
    ]
    # The older documents still do not teach its absence: the model marks it in them.
    lessons = plan_for(tmp_path, older + newer).corpus.lessons[: len(older)]
    assert sum(e.label == "Drug" for each in lessons for e in each.entities) == len(older) > 0


def test_old_entities_are_negatives_unless_the_new_label_is_a_kind_of_theirs():
    data = [
        marked("She worked for Microsoft in Paris.", FIRM="Microsoft"),
        marked("He took two spoons of syrup.", FOOD="syrup"),
    ]
    plan = plan_for("english", data)
    assert "Siemens" in negatives(plan, "FOOD", "Shares in")
    assert "Siemens" not in negatives(plan, "FIRM", "Shares in")
    assert "Curie" in negatives(plan, "FIRM", "Marie Curie")
    replayed = {" ".join(each.words[:3]) for each in plan.corpus.examples}
    assert "Toyota will build" not in replayed
    assert plan.kept.held_out[0].text.startswith("Toyota will build")


def test_a_users_own_text_is_replayed(tmp_path, first):
    (tmp_path / "old.txt").write_text("We saw pain in left lung.")
    plan = plan_for(first, prescriptions(), replay_text=str(tmp_path / "old.txt"))
    assert negatives(plan, "Drug", "We saw pain") == "pain left lung"


def test_one_network_can_learn_it_all(tmp_path, first):
    settings = {"training.keep_network": False}
    tagger = train(tmp_path, prescriptions(), 1, start_from=first, settings=settings)
    assert tagger.labels == ("Drug", *OLD)
    assert not read_spec(tmp_path).members
    assert open_source(None, tmp_path).settings.training.keep_network


def test_a_new_label_leaves_the_answers_of_english_as_they_were(tmp_path):
    text = "Ada Wells met Ahab at the Bank of Oslo. Wells left, and Ahab sailed to Ford."
    english = nestner.load("english")
    tagger = train(tmp_path, prescriptions(), 1, start_from="english")
    before, after = (each(text, labels=english.labels).entities for each in (english, tagger))
    assert [(e, e.score) for e in after] == [(e, e.score) for e in before]


def test_a_label_that_the_data_mostly_confirms_is_scored_by_both_networks(tmp_path, first):
    confirming = [each for each in findings(40, 5) if not any(e.fragments for e in each.entities)]
    data = [d.with_entities(e for e in d.entities if e.label == "Site") for d in confirming]
    data += [marked("Stop the aspirin in left lung.", Drug="aspirin", Site="left lung")] * 2
    tagger = train(tmp_path / "both", data, 1, start_from=first)
    spec, files = read_model(tmp_path / "both")
    assert [each.shared for each in spec.scopes] == [(), ("Site",)]

    def scores(model):
        found = annotate(OTHER_TEXT, model, 0.01, 1)
        spans = ((n, e) for n, d in enumerate(found) for e in d.entities if not e.fragments)
        return Counter({(n, e): e.score for n, e in spans if e.label == "Site"})

    def without_steps(spec, files):
        return exported_model(structs.replace(spec, steps={}), files)

    members = (without_steps(p.spec, files_of(p.prefix, files)) for p in spec.member_parts())
    new, old = map(scores, members)
    means = {key: 0.55 * new[key] + 0.45 * old[key] for key in new | old}
    expected = {key: mean for key, mean in means.items() if mean >= 0.01}
    assert scores(without_steps(spec, files)) == pytest.approx(expected, abs=1e-4)
    assert "Drug" in tagger.labels
    more = [*data, marked("Take two.", Dose="two")]
    train(tmp_path / "again", more, 1, start_from=tmp_path / "both")
    assert "Site" in read_spec(tmp_path / "again").scopes[-1].shared
    train(tmp_path / "other", prescriptions("Dose"), 1, start_from=tmp_path / "both")
    assert answers(tmp_path / "other") == answers(tmp_path / "both")

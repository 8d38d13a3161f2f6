"""Learning from drafts."""

import re
from dataclasses import replace
from random import Random

import torch
from tiny import DEV, TINY, TRAIN, assignments

import nestner
from nestner import Coverage, Document, Entity
from nestner.config.settings import Config
from nestner.networks.head import allowing_for_misses
from nestner.teachers.drafts import is_draft, without_slips
from nestner.training.data.from_drafts import from_drafts

QUICK = ["--threads=1", *assignments(TINY)]


def as_draft(document, labels=("A", "B")):
    return replace(document, meta={"model_labelled": "big*"}, annotated=Coverage(labels))


def oslo(label, text="in Oslo now"):
    return as_draft(Document(text, [Entity(3, 7, label)] if label else []))


def test_a_likely_miss_or_slip_becomes_unannotated():
    gold = Document("in Oslo now")
    *marked, slip, miss, same = without_slips([*map(oslo, "AAAB"), oslo(None), gold])
    assert (marked, same) == ([oslo("A")] * 3, gold)
    for each in (slip, miss):
        assert (each.entities, each.annotated) == ((), Coverage(["A", "B"], [(0, 3), (7, 11)]))


def test_what_the_teacher_mostly_does_stands():
    seldom_marked = [oslo("A"), *[oslo(None)] * 4]
    two_senses = list(map(oslo, "AAABB"))
    inside = [oslo("A"), as_draft(Document("in Oslo Bank", [Entity(3, 12, "B")]))]
    for drafts in (seldom_marked, two_senses, inside):
        assert without_slips(drafts) == drafts


def test_a_draft_gives_way_to_gold_and_to_dev():
    gold, dev, new = (oslo("A", f"in Oslo {word}") for word in ("now", "then", "too"))
    corrected = Document(gold.text, [Entity(3, 7, "B")])
    assert from_drafts([gold, corrected, dev, new], [dev], Config()) == [corrected, new]


def test_what_comes_back_from_an_annotation_tool_is_no_draft(tmp_path):
    for format, expected in (("jsonl", True), ("prodigy", False), ("doccano", False)):
        nestner.write([oslo("A")], path := tmp_path / f"{format}.jsonl", format=format)
        assert list(map(is_draft, nestner.read(path, keep_unlabelled=True))) == [expected]


def test_the_targets_give_the_likelihood_of_a_teacher_that_misses():
    logits = torch.linspace(-4, 4, 18, requires_grad=True)
    marked, missed = (torch.arange(18) % 2).float(), torch.tensor([0.0, 0.3, 0.6]).repeat(6)
    loss = torch.nn.functional.binary_cross_entropy
    obvious = loss((1 - missed) * logits.sigmoid(), marked)
    used = loss(logits.sigmoid(), allowing_for_misses(marked, logits, missed))
    torch.testing.assert_close(*(torch.autograd.grad(each, logits) for each in (obvious, used)))


def test_a_student_finds_what_its_teacher_missed_and_names_it(tmp_path, cli):
    gold, chance = nestner.read(TRAIN), Random(0)
    labels = {entity.label for each in gold for entity in each.entities}
    kept = (each.with_entities(e for e in each.entities if chance.random() > 0.3) for each in gold)
    nestner.write(drafts := [as_draft(each, labels) for each in kept], tmp_path / "drafts.jsonl")
    outcome = cli("train", tmp_path / "drafts.jsonl", "-o", tmp_path / "model", *QUICK)
    card = (tmp_path / "model" / "README.md").read_text()
    assert "only against the teacher" in outcome.out.splitlines()[1]
    assert "only against the teacher" in card
    assert "were model-labelled, by big\\*." in card
    found = nestner.load(tmp_path / "model", threads=1).pipe(gold)
    assert (
        nestner.evaluate(gold, found).overall.recall > nestner.evaluate(gold, drafts).overall.recall
    )


def test_distill_asks_a_language_model_about_the_raw_text_alone(tmp_path, cli, serve, replies):
    gold = nestner.read(TRAIN)
    labels = {entity.label for each in gold for entity in each.entities}
    (tmp_path / "labels.toml").write_text(
        "[labels]\n" + "".join(f'"{x}" = "It."\n' for x in labels)
    )
    (tmp_path / "raw.txt").write_text("She takes zorblax daily.\n\nNothing more is known.")
    server = serve(
        lambda text: replies.listing((x, min(labels)) for x in re.findall("zorblax", text))
    )
    command = ["distill", TRAIN, "--dev", DEV, "-o", tmp_path / "model", *QUICK, "--epochs=1"]
    command += ["--labels", tmp_path / "labels.toml", "--llm", server.address, "--llm-model=big"]
    assert "give --raw" in cli(*command).err
    outcome = cli(*command, "--raw", tmp_path / "raw.txt")
    assert (outcome.code, len(server.requests)) == (0, 2)
    assert "against the teacher" not in outcome.out
    assert "model-labelled drafts of big" in (tmp_path / "model" / "README.md").read_text()
    assert "zorblax" in (tmp_path / "model.answers").read_text()

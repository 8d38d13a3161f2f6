"""Learning discontinuous entities and attributes, in every kind of model that can."""

import json
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tiny import TINY, assignments
from toy_findings import findings

import nestner
from nestner import Document, Entity, NestnerError
from nestner.export import quantization
from nestner.storage.folder import read_spec
from nestner.tasks.fragments.chains import chain_row, gaps_of, plausible_chains
from nestner.text.alignment import Misfit, TokenSpan, align

NAMES = ["Negated", "Certainty"]
TRAIN, DEV, TEST = findings(400, 0), findings(60, 1), findings(200, 2)
SETTINGS = TINY | {"encoder.dropout": 0.1, "training.batch_tokens": 100, "training.epochs": 10}


def facts(documents):
    return {
        (number, entity, frozenset(entity.attributes.items()))
        for number, document in enumerate(documents)
        for entity in document.entities
    }


def f1_of(model):
    """An entity is right only with all its pieces and all its attributes."""
    found, gold = facts(nestner.load(model).pipe(each.text for each in TEST)), facts(TEST)
    return 2 * len(found & gold) / (len(found) + len(gold))


def train(output, documents=TRAIN, dev=DEV, **options):
    options["settings"] = SETTINGS | options.get("settings", {})
    return nestner.train(documents, dev, output=output, threads=1, **options)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("findings")
    nestner.write(TRAIN, folder / "train.jsonl")
    nestner.write(DEV, folder / "dev.jsonl")
    train(folder / "fast", attributes=NAMES)
    return folder


def test_fast_learns_the_toy_corpus(folder):
    assert f1_of(folder / "fast") >= 0.98
    found = nestner.load(folder / "fast")("She has no pain in left and right lung.")
    assert [([found.text[a:b] for a, b in e.pieces], e.attributes) for e in found.entities] == [
        (["pain"], {"Negated": True}),
        (["left", "lung"], {}),
        (["right lung"], {}),
    ]
    assert 0.9 < found.entities[0].attribute_scores["Negated"] <= 1


def test_accurate_learns_it(tmp_path, pretrained):
    settings = {"training.precision": "float32", "training.epochs": 1, "training.frozen_epochs": 8}
    encoder = pretrained["encoder.name"]
    train(
        tmp_path,
        TRAIN[:250],
        DEV[:20],
        preset="accurate",
        encoder=encoder,
        attributes=NAMES,
        settings=settings,
    )
    assert f1_of(tmp_path) >= 0.95


def test_a_student_learns_both_from_raw_text_alone(folder, tmp_path, cli):
    nestner.write([Document(each.text) for each in TRAIN], tmp_path / "raw.jsonl")
    nestner.write(TRAIN[:12], tmp_path / "few.jsonl")
    outcome = cli(
        *("distill", tmp_path / "few.jsonl", "--dev", folder / "dev.jsonl", "--threads=1"),
        *("--teacher", folder / "fast", "--raw", tmp_path / "raw.jsonl", "-o", tmp_path / "small"),
        *assignments(SETTINGS | {"training.epochs": 6}),
    )
    assert outcome.code == 0, outcome.err
    assert f1_of(tmp_path / "small") >= 0.95
    marked = {e.attributes.get("Certainty") for each in TRAIN[:12] for e in each.entities}
    assert set(nestner.load(tmp_path / "small").attributes["Certainty"]) - marked


def test_members_without_them_have_no_say_in_an_ensemble(folder, tmp_path, cli):
    whole = [d.with_entities(e for e in d.entities if not e.fragments) for d in TRAIN]
    train(tmp_path / "plain", whole, epochs=4)
    members, dev = (folder / "fast", tmp_path / "plain"), folder / "dev.jsonl"
    assert cli("ensemble", *members, "--dev", dev, "-o", tmp_path / "both").code == 0
    assert f1_of(tmp_path / "both") >= 0.98
    assert facts(nestner.load(tmp_path / "both").qualify(TEST)) == facts(TEST)
    assert sorted(path.name for path in (tmp_path / "plain").glob("*.onnx")) == [
        "spans.onnx",
        "tokens.onnx",
        "words.onnx",
    ]


def test_int8_keeps_both(folder, tmp_path, cli, monkeypatch):
    monkeypatch.setattr(quantization, "_LEAST_WEIGHTS", 256)
    outcome = cli(
        "export", folder / "fast", "--int8", "--dev", folder / "dev.jsonl", "-o", tmp_path
    )
    assert outcome.code == 0, outcome.err
    assert f1_of(tmp_path) >= 0.98


def test_a_result_does_not_depend_on_its_batch(folder):
    def scores(documents):
        found = [(n, e) for n, each in enumerate(documents) for e in each.entities]
        return {(n, e): e.score + sum(e.attribute_scores.values()) for n, e in found}

    tagger, texts = nestner.load(folder / "fast"), [each.text[:-9] for each in TEST[:30]]
    together = scores(tagger.pipe(texts, threshold=0.05))
    assert together == pytest.approx(scores(tagger(t, threshold=0.05) for t in texts), abs=1e-3)


def test_given_entities_get_attributes_anywhere_in_a_long_text(folder):
    sentence = "We ruled out pain. She has pain. "
    starts = [
        at + offset for at in range(0, 200 * len(sentence), len(sentence)) for offset in (13, 27)
    ]
    marked = [Entity(at, at + 4, "Finding", attributes={"Old": "x"}) for at in starts]
    document = Document(sentence * 200, [*marked, Entity(2, 3, "Space")])
    (found,) = nestner.load(folder / "fast").qualify([document])
    assert found.entities == document.entities
    assert [e.attributes for e in found.entities[1:]] == [{"Negated": True}, {}] * 200


def test_a_run_goes_on_with_another_attribute(folder, tmp_path):
    still = {"training.learning_rate": 1e-9, "training.table_learning_rate": 1e-9}
    options = {"start_from": folder / "fast", "settings": still, "epochs": 1}
    train(tmp_path / "same", **options)
    assert f1_of(tmp_path / "same") >= 0.98
    options["settings"] = still | {"training.keep_labels": False}
    fewer = train(tmp_path / "fewer", attributes=["Certainty"], **options)
    assert fewer.attributes == {"Certainty": ("possible", "probable")}


def test_attributes_are_read_from_the_metadata_key_only_when_named(tmp_path, cli):
    entity = {"start": 3, "end": 7, "label": "Finding", "attributes": {"Assertion": "Negated"}}
    data = tmp_path / "data.jsonl"
    data.write_text(f"{json.dumps({'text': 'No pain.', 'entities': [entity]})}\n" * 5)

    def run(name, *flags):
        return cli("train", data, "-o", tmp_path / name, *assignments(TINY), "--epochs=1", *flags)

    assert "--attributes would learn: Assertion (5)" in run("without").err
    assert not read_spec(tmp_path / "without").tasks
    assert "It is a value of 'Assertion'" in run("value", "--attributes=Negated").err
    assert "needs the preset fast or accurate" in run("mlc", "--attributes=A", "--preset=mlc").err
    assert run("with", "--attributes=Assertion").code == 0
    assert nestner.load(tmp_path / "with").attributes == {"Assertion": ("Negated",)}
    with pytest.raises(NestnerError, match="no attributes"):
        list(nestner.load(tmp_path / "without").qualify(TEST))


@pytest.mark.parametrize(
    "options", [{"preset": "biaffine"}, {"settings": {"head.fragments": False}}]
)
def test_a_model_without_fragments_says_so(tmp_path, caplog, options):
    train(tmp_path, TRAIN[:20], DEV[:5], epochs=1, **options)
    assert "are discontinuous, which this kind of model cannot output" in caplog.text
    assert not read_spec(tmp_path).tasks


@pytest.mark.parametrize(
    ("pieces", "gaps", "misfit"),
    [
        (((0, 2), (6, 8)), ((1, 2),), None),
        (((0, 2), (6, 8), (12, 14)), ((1, 2), (3, 4)), None),
        (((0, 1), (6, 8)), ((1, 2),), Misfit.INSIDE_WORD),
        (((0, 5), (3, 8), (12, 14)), ((3, 4),), Misfit.NO_GAP),
        (((0, 2), (3, 5)), (), Misfit.NO_GAP),
    ],
)
def test_pieces_are_placed_on_tokens(pieces, gaps, misfit):
    entity = Entity(0, pieces[-1][1], "A", fragments=pieces)
    (placed,) = align(Document("aa bb cc dd ee", [entity]))[1]
    assert (placed.gaps, placed.misfit) == (gaps, misfit)


@given(st.integers(0, 2**16), st.lists(st.integers(1, 7), min_size=1, max_size=3))
def test_the_mentions_are_those_that_enumeration_finds(seed, lengths):
    roles = -np.random.default_rng(seed).exponential(1.2, (len(lengths), max(lengths), 3, 3))
    floor, longest = -3.0, 6

    def prior(window, role, start, end):
        own = roles[window, :, :, role]
        return own[start, 0] + own[end - 1, 1] + own[start:end, 2].sum() / 2

    expected = set()
    for window, length in enumerate(lengths):
        for used in ((0, 2), (0, 1, 2)):
            for edges in combinations(range(length + 1), 2 * len(used)):
                priors = [prior(window, role, *edges[2 * n :][:2]) for n, role in enumerate(used)]
                if (
                    min(priors) > floor
                    and sum(priors) > 1.5 * floor
                    and edges[-1] - edges[0] <= longest
                ):
                    gaps = tuple(zip(edges[1:-1:2], edges[2::2], strict=True))
                    pieces = [
                        TokenSpan(*run, "") for run in zip(edges[::2], edges[1::2], strict=True)
                    ]
                    expected.add(row := chain_row(window, pieces))
                    assert gaps_of(row) == gaps
    found = plausible_chains(roles.astype(np.float32), np.array(lengths), longest, floor)
    assert set(map(tuple, found.tolist())) == expected

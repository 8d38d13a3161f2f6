"""Partial annotation, from the file to the model and its score."""

from itertools import combinations, pairwise
from random import Random

import pytest
import torch
from msgspec import structs
from tiny import SPEC, TINY

import nestner
from nestner import Coverage, Document, Entity, NestnerError
from nestner.config.settings import Config
from nestner.evaluation.partial_gold import judged
from nestner.training.data.corpus import examples_of
from nestner.training.data.targets import targets_of

PEOPLE, PLACES = ["Ada", "Bo", "Cyrus", "Dana"], ["Oslo", "Lima", "Turku", "Accra"]


def visits(label, count, seed=0):
    """Every sentence has both kinds of name, and only one kind is marked."""
    random, documents = Random(seed), []
    for number in range(count):
        person, place = random.choice(PEOPLE), random.choice(PLACES)
        text = f"{person} went to {place} in {number} ."
        marks = {"PER": (0, len(person)), "LOC": (text.index(place), text.index(" in"))}
        documents.append(Document(text, [Entity(*marks[n], n) for n in label.split()]))
    return documents


@pytest.fixture
def corpora_of_two_labels(tmp_path):
    (folder := tmp_path / "data").mkdir()
    nestner.write(visits("PER", 25), folder / "people.jsonl")
    nestner.write(visits("LOC", 100), folder / "places.conll")
    return folder


@pytest.mark.parametrize("seed", range(20))
def test_a_span_is_covered_if_each_of_its_characters_is(seed):
    random = Random(seed)
    stretches = [(n, n + random.randint(1, 4)) for n in random.choices(range(20), k=5)]
    characters = {n for start, end in stretches for n in range(start, end)}
    coverage = Coverage(stretches=stretches)
    for start in range(24):
        for end in range(start + 1, 25):
            assert coverage.has_span(start, end) == characters.issuperset(range(start, end))
    (example,) = examples_of([Document("," * 24, annotated=coverage)], Config(), 48).examples
    unknown = {n for start, end, _ in example.unannotated for n in range(start, end)}
    assert unknown == set(range(24)) - characters


@pytest.mark.parametrize(
    ("annotated", "cause"),
    [
        ({"stretches": [[0, 99]]}, "after its text"),
        ({"stretches": [[3, 3]]}, "is empty"),
        ({"labels": [""]}, "must be names"),
        ({"label": ["A"]}, "label"),
    ],
)
def test_an_impossible_statement_is_refused(annotated, cause):
    with pytest.raises(NestnerError, match=cause):
        Document.from_dict({"text": "Oslo", "entities": [], "nestner": {"annotated": annotated}})


@pytest.mark.parametrize("name", ["a.jsonl", "a.json", "a.parquet"])
def test_it_is_stored_under_a_version_that_the_first_release_refuses(tmp_path, name):
    coverages = [Coverage(["LOC"]), Coverage([], [(0, 2)]), Coverage(stretches=[]), None]
    coverages.append(Coverage(flat=True))
    documents = [Document("Oslo", [Entity(0, 4, "LOC")], annotated=each) for each in coverages]
    nestner.write(documents, tmp_path / name)
    assert [each.annotated for each in nestner.read(tmp_path / name)] == coverages
    assert documents[0].to_dict()["nestner"] == {"version": 2, "annotated": {"labels": ["LOC"]}}


def test_convert_records_renames_and_reports_it(tmp_path, cli, corpora_of_two_labels):
    people, marked = corpora_of_two_labels / "people.jsonl", tmp_path / "marked.jsonl"
    assert "lacks the data's label 'PER'" in cli("convert", people, marked, "--annotated=A").err
    cli("convert", people, marked, "--annotated=PER,ORG,DATE")
    cli("convert", marked, tmp_path / "b.jsonl", "--rename=PER=Person", "--drop=DATE")
    assert nestner.read(tmp_path / "b.jsonl")[0].annotated == Coverage(["ORG", "Person"])
    assert "limits of the annotation of 25" in cli("convert", marked, tmp_path / "c.conll").err


def test_only_what_was_looked_for_is_scored():
    text = "Ada met Bo in Oslo. Cyrus left Lima."
    ada, bo, oslo = Entity(0, 3, "PER"), Entity(8, 10, "PER"), Entity(14, 18, "LOC")
    cyrus, lima = Entity(20, 25, "PER"), Entity(31, 35, "LOC")
    gold = Document(text, [ada, lima], annotated=Coverage(["PER"], [(0, 19)]))
    score = nestner.evaluate([gold], [Document(text, [ada, bo, oslo, cyrus, lima])]).overall
    assert (score.precision, score.recall) == (pytest.approx(2 / 3), 1)


@pytest.mark.parametrize("seed", range(20))
def test_flat_annotation_leaves_other_labels_unknown_inside_its_entities(seed):
    random, labels = Random(seed), ("A", "B")
    edges = pairwise(sorted(random.sample(range(13), 6)))
    marked = [Entity(*span, random.choice(labels)) for span in edges if random.random() < 0.7]
    gold = Document("," * 12, marked, annotated=Coverage(flat=True))
    spans = list(combinations(range(13), 2))
    every = [Entity(*span, label) for span in spans for label in labels]

    def is_unknown(entity):
        return any(
            outer.start <= entity.start
            and entity.end <= outer.end
            and entity.text != outer.text
            and entity.label != outer.label
            for outer in gold.entities
        )

    predicted = gold.with_entities(every)
    known = {each for each in predicted.entities if not is_unknown(each)}
    assert set(judged(gold, predicted).entities) == known
    spec = structs.replace(SPEC, labels=labels)
    targets = targets_of(examples_of([gold], Config(), 48)[0], spec, torch.device("cpu"))
    rows = torch.tensor([(0, start, end - 1) for start, end in spans])
    counted = targets.counted(rows, torch.zeros(len(rows), 2)).flatten().tolist()
    assert counted == [each in known for each in every]
    unknown = [
        [
            any(e.start <= n < e.end > e.start + 1 and e.label != label for e in marked)
            for label in labels
        ]
        for n in range(12)
    ]
    assert (~targets.annotated_tokens[0]).tolist() == unknown


def test_a_flat_corpus_keeps_its_own_labels_too(tmp_path, cli, corpora_of_two_labels):
    cli("convert", corpora_of_two_labels / "people.jsonl", tmp_path / "flat.jsonl", "--flat")
    (document, *_) = nestner.read(tmp_path / "flat.jsonl", own_labels=True)
    assert document.annotated == Coverage(["PER"], flat=True)


def test_corpora_with_other_labels_are_noticed(corpora_of_two_labels, cli):
    assert "'people.jsonl' lacks 'LOC'" in cli("stats", corpora_of_two_labels).err
    assert "different labels" not in cli("stats", corpora_of_two_labels, "--own-labels").err
    nestner.write(visits("PER LOC", 25), corpora_of_two_labels / "people.jsonl")
    nestner.write(visits("PER LOC", 100), corpora_of_two_labels / "places.conll")
    assert "different labels" not in cli("stats", corpora_of_two_labels).err


def test_two_corpora_do_not_teach_each_others_labels_away(tmp_path, corpora_of_two_labels):
    gold = visits("PER LOC", 20, seed=1)

    def recall(own_labels):
        data = nestner.read(corpora_of_two_labels, own_labels=own_labels)
        tagger = nestner.train(data, output=tmp_path / str(own_labels), settings=TINY, threads=1)
        found = tagger.pipe(gold, threshold=0.7)
        return nestner.evaluate(gold, found).labels["PER"].recall

    assert recall(own_labels=True) == 1
    assert recall(own_labels=False) < 0.5


def test_a_preset_that_cannot_respect_it_says_so(tmp_path, corpora_of_two_labels):
    data = nestner.read(corpora_of_two_labels, own_labels=True)
    with pytest.raises(NestnerError, match="annotated only in part"):
        nestner.train(data, output=tmp_path / "model", preset="mlc")


def test_a_prediction_covers_everything(tagger):
    assert tagger(Document("IL-2 gene", annotated=Coverage(["RNA"]))).annotated is None

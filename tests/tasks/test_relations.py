"""Learning relations, in every kind of model that can."""

import csv
import logging
from dataclasses import replace
from itertools import combinations

import httpx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from integrations.serving import app_of, in_thread
from tiny import TINY, assignments
from toy_relations import notes

import nestner
from nestner import Document, Entity, Link, NestnerError
from nestner.architectures.presets import resolve
from nestner.relations import Relation, relations_of, with_relations
from nestner.storage.folder import read_spec
from nestner.tasks.relations import Relations
from nestner.tasks.relations.kinds import kinds_in
from nestner.tasks.relations.pairs import LAYOUTS, MOST_PARTNERS, candidate_pairs, in_text_order

TRAIN, DEV, TEST = notes(200, 0), notes(20, 1), notes(60, 2)
SETTINGS = TINY | {"encoder.dropout": 0.1, "training.batch_tokens": 120, "training.epochs": 8}


def f1_of(model, documents=TEST, row="(all)"):
    found = nestner.load(model, threads=1).pipe(documents)
    return nestner.evaluate(documents, found).relations[row].f1


def triples(document):
    return [(each.head.text, each.label, each.tail.text) for each in relations_of(document)]


def planned(train, dev=DEV, **options):
    settings = {f"tasks.relations.{key}": value for key, value in options.items()}
    return Relations.planned(
        resolve(settings=settings | {"tasks.relations": True}), train, dev, None
    )


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("relations")
    nestner.write(TRAIN, folder / "train.jsonl")
    nestner.write(DEV, folder / "dev.jsonl")
    nestner.train(TRAIN, DEV, output=folder / "fast", relations=True, settings=SETTINGS, threads=1)
    return folder


@pytest.fixture(scope="module")
def model(folder):
    return nestner.load(folder / "fast", threads=1)


def test_fast_learns_the_toy_corpus(folder, model):
    assert min(f1_of(folder / "fast"), f1_of(folder / "fast", row="(overlapping)")) >= 0.95
    assert model.relations == ("Causes", "Dose", "Or", "Site", "Treats")
    found = model("lung or skin cancer . rash came and went with codeine .")
    assert sorted(triples(found)) == [
        ("codeine", "Causes", "rash"),
        ("codeine", "Treats", "rash"),
        ("lung", "Or", "skin"),
        ("lung or skin cancer", "Site", "lung"),
        ("skin cancer", "Site", "skin"),
    ]
    assert [each.label for each in relations_of(found) if not each.is_directed] == ["Or"]
    assert all(0.1 <= r.score <= min(r.head.score, r.tail.score) for r in relations_of(found))
    assert triples(model("He has skin cancer . rash was noted , as was codeine .")) == [
        ("skin cancer", "Site", "skin")
    ]


def test_given_entities_get_relations_and_others_get_none(model):
    text = "aspirin 5 mg and heparin 2 mg ."
    spans = [(0, 7, "Drug"), (8, 12, "Amount"), (17, 24, "Drug"), (25, 29, "Unknown")]
    (found,) = model.qualify([Document(text, [Entity(*each) for each in spans])])
    assert triples(found) == [("aspirin", "Dose", "5 mg")]
    report = nestner.evaluate(TEST, model.pipe(TEST), qualified=model.qualify(TEST))
    assert report.relations_on_gold["(all)"].f1 >= 0.95


def test_a_long_text_has_each_relation_once_across_its_windows(model):
    text = "aspirin 5 mg and heparin 2 mg . codeine was given . It caused rash . " * 80
    found = model(text)
    for document in found, *model.qualify([found]):
        assert len({each[:3] for each in relations_of(document)}) == len(document.links)
        assert triples(document).count(("codeine", "Causes", "rash")) == 80
        assert triples(document).count(("heparin", "Dose", "2 mg")) == 80


def test_links_name_the_entities_as_they_are_returned(folder, model):
    text = "codeine was given . It caused rash . He has no skin cancer ."
    assert [link.label for link in model(text, labels=["Drug", "Sign"]).links] == ["Causes"]
    site = nestner.load(folder / "fast", negation=True)(text).links[-1]
    assert site.arguments[0][1].attributes == {"Negated": True}


def test_from_a_brat_folder_to_a_table(folder, tmp_path, cli):
    text = "=aspirin 5 mg and heparin 2 mg ."
    drug, dose = Entity(1, 8, "Drug", attributes={"Stopped": True}), Entity(9, 13, "Amount")
    stale = with_relations(Document(text, [drug, dose], id="a"), [Relation(dose, "Dose", drug)])
    nestner.write([stale], tmp_path / "brat", format="brat")
    command = ["predict", tmp_path / "brat", "-m", folder / "fast", "--to", "relation-csv"]
    found, (given,) = (
        list(csv.DictReader(cli(*command, *flags).out.splitlines()))
        for flags in ([], ["--keep-entities"])
    )
    assert ("heparin", "2 mg") in [(row["head text"], row["tail text"]) for row in found]
    cells = [given[key] for key in ("head text", "relation", "tail text", "head Stopped")]
    assert (cells, given["sentence"]) == (["aspirin", "Dose", "5 mg", "True"], f"'{text}")
    assert "finds no entities" in cli(*command, "--keep-entities", "--threshold=0.5").err
    scores = cli("evaluate", folder / "dev.jsonl", "-m", folder / "fast").out
    assert "Relations, on gold entities" in scores
    assert "| Dose |" in (folder / "fast" / "README.md").read_text()


def test_the_server_gives_them(model):
    config = """<View><Text name="t" value="$text"/><Relations><Relation value="Dose"/></Relations>
        <Labels name="l" toName="t"><Label value="Drug"/><Label value="Amount"/></Labels></View>"""
    text = "aspirin 5 mg and heparin 2 mg ."
    with in_thread(app_of(model)) as served:
        plain = httpx.post(f"{served.url}/predict", json={"texts": [text]}).json()
        tasks = {"tasks": [{"data": {"text": text}}], "label_config": config}
        studio = httpx.post(f"{served.url}/label-studio/predict", json=tasks).json()
    assert Document.from_dict(plain["documents"][0]).links == model(text).links != ()
    related = [each for each in studio["results"][0]["result"] if each["type"] == "relation"]
    assert [(each["from_id"], each["to_id"]) for each in related] == [("e1", "e2"), ("e3", "e4")]


def test_accurate_learns_them(tmp_path, pretrained):
    settings = {"training.precision": "float32", "training.epochs": 1, "training.frozen_epochs": 6}
    options = {"preset": "accurate", "encoder": pretrained["encoder.name"], "relations": True}
    nestner.train(TRAIN[:120], DEV[:8], output=tmp_path, settings=SETTINGS | settings, **options)
    assert f1_of(tmp_path, TEST[:20]) >= 0.7


def test_a_student_learns_them_from_raw_text(folder, tmp_path, cli):
    nestner.write([Document(each.text) for each in TRAIN], tmp_path / "raw.jsonl")
    data = [folder / "dev.jsonl", "--dev", folder / "dev.jsonl", "--raw", tmp_path / "raw.jsonl"]
    flags = assignments(SETTINGS | {"training.epochs": 6, "training.teacher_weight": 0})
    ran = cli("distill", *data, "--teacher", folder / "fast", "-o", tmp_path / "small", *flags)
    assert ran.code == 0, ran.err
    assert f1_of(tmp_path / "small") >= 0.85


def test_going_on_keeps_what_the_data_lacks_and_an_ensemble_knows_all(folder, tmp_path, cli):
    def renamed(documents):
        return [
            each.with_links(x._replace(label="At") if x.label == "Site" else x for x in each.links)
            for each in documents
        ]

    later, together, small = (tmp_path / name for name in ("later", "together", "small"))
    start = {"start_from": folder / "fast", "epochs": 4, "threads": 1}
    nestner.train(renamed(TRAIN[:100]), renamed(DEV), output=later, **start)
    assert f1_of(later, renamed(TEST), "At") >= 0.9
    assert f1_of(later, row="Dose") >= 0.9
    assert "Site" in nestner.load(later).relations
    dev = ["--dev", folder / "dev.jsonl"]
    assert cli("ensemble", folder / "fast", later, *dev, "-o", together).code == 0
    kinds = Relations.of(read_spec(together)).kinds
    assert {kind.label: kind.known_by for kind in kinds if kind.known_by < 1} == {"At": 0.5}
    assert f1_of(together, row="Causes") >= 0.9
    assert cli("export", folder / "fast", "--int8", *dev, "--tolerance=3", "-o", small).code == 0
    assert f1_of(small) >= 0.95


def test_without_the_flag_training_says_what_the_data_has(caplog):
    with caplog.at_level(logging.INFO, "nestner"):
        assert Relations.planned(resolve(), TEST[:1], DEV, None) is None
    assert "--relations would learn: " + relations_of(TEST[0])[0].label in caplog.text


def test_gold_out_of_reach_is_counted(caplog):
    a, b, c, d = (Entity(start, start + 1, "X") for start in (0, 2, 14, 17))
    pairs = [(a, b), (a, c), (a, d), (a, a)]
    document = Document("a b . . . . . c\n\nd", [a, b, c, d])
    document = with_relations(document, (Relation(head, "R", tail) for head, tail in pairs))
    planned([document], [document], reach=7)
    for words in "3 of 4 relations", "1 span more than 7", "1 run across a", "1 join an entity to":
        assert words in caplog.text


@pytest.mark.parametrize(
    ("train", "options", "message"),
    [
        ([replace(each, links=()) for each in DEV], {}, "has no relation between"),
        (DEV, {"undirected": ["Orr"]}, "no relation 'Orr'. Did you mean 'Or'"),
        (DEV, {"reach": 0}, "tasks.relations is wrong"),
        (DEV, {"colour": 1}, "unknown field `colour`"),
    ],
)
def test_wrong_requests_are_refused(train, options, message):
    with pytest.raises(NestnerError, match=message):
        planned(train, **options)


def test_settings_choose_labels_and_directions():
    kinds = planned(DEV, labels=["Or", "Dose"], undirected=["Dose"]).kinds
    assert [(kind.label, kind.joins, kind.is_directed) for kind in kinds] == [
        ("Dose", (("Drug", "Amount"),), False),
        ("Or", (("Organ", "Organ"),), True),
    ]


def test_a_pair_gets_two_labels_only_if_the_data_has_them_together():
    drug, sign = entities = Entity(0, 1, "Drug"), Entity(2, 3, "Sign")
    scores = {("Causes", False): 0.9, ("Causes", True): 0.8, ("Dose", False): 0.7}
    answers = [(entities, scores | {("Treats", False): 0.6})]
    found = relations_of(planned(TRAIN[:60]).with_answers(Document("a b", entities), answers))
    assert found == [Relation(drug, "Causes", sign, 0.9), Relation(drug, "Treats", sign, 0.6)]


@pytest.mark.parametrize(
    ("label_pairs", "backward", "is_directed"),
    [
        (["AB", "BA"], 0, False),
        (["AB", "BA"], 30, True),
        (["AB", "AB", "AB", "AB", "BA"], 0, True),
        (["AA"], 0, True),
    ],
)
def test_a_direction_is_dropped_only_if_it_follows_the_text(label_pairs, backward, is_directed):
    documents = []
    for number in range(100):
        head, tail = label_pairs[number % len(label_pairs)]
        first = 9 if number < backward else 0
        documents.append([Relation(Entity(first, first + 1, head), "R", Entity(4, 5, tail))])
    assert kinds_in(documents)[0].is_directed == is_directed


def test_both_ways_and_equivalences_have_no_direction():
    a, b, c = (Entity(start, start + 1, "X") for start in (0, 2, 4))
    assert not kinds_in([[Relation(a, "R", b), Relation(b, "R", a)]])[0].is_directed
    link = Link("*1", "equivalence", "Or", (("", c), ("", a), ("", b)))
    assert relations_of(Document("a b c", [a, b, c], links=[link])) == [
        Relation(a, "Or", b, is_directed=False),
        Relation(b, "Or", c, is_directed=False),
    ]


@given(
    st.sets(st.tuples(*(st.integers(0, most) for most in (1, 20, 6, 2))), min_size=1),
    st.integers(2, 16),
)
def test_the_candidates_are_all_pairs_within_reach(spans, reach):
    rows = np.array([(row, first, first + more, label, 0) for row, first, more, label in spans])
    rows, may_join = rows[in_text_order(rows)], np.tri(3, dtype=bool)
    expected = [
        [i, j]
        for (i, a), (j, b) in combinations(enumerate(rows), 2)
        if a[0] == b[0] and max(a[2], b[2]) - a[1] < reach and may_join[a[3], b[3]]
        if j - i <= MOST_PARTNERS
    ]
    pairs = candidate_pairs(rows, may_join[:, :, None], reach)
    assert pairs[:, :2].tolist() == expected
    assert all(0 <= layout < LAYOUTS for layout in pairs[:, 2])


def test_the_pairs_grow_linearly_however_dense_the_entities():
    rows = np.array([(0, first, first + more, 0, 0) for first in range(300) for more in range(20)])
    pairs = candidate_pairs(rows[in_text_order(rows)], np.ones((1, 1, 1), bool), 128)
    assert (MOST_PARTNERS - 1) * len(rows) < len(pairs) <= MOST_PARTNERS * len(rows)

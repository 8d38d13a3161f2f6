import pytest
from evaluation import obvious
from evaluation.builders import corpus, document, entity_sets
from hypothesis import given, settings
from hypothesis import strategies as st

import nestner
from nestner import Document, Entity, NestnerError
from nestner.corpus_stats import corpus_stats
from nestner.evaluation.agreement import annotator_agreement
from nestner.evaluation.data_checks import check_data, training_file

ROWS = {"nested": "nested", "different_type": "ndt", "same_type": "nst", "multi_label": "me"}


def findings(**files):
    return {
        finding.check: finding for finding in check_data(files) if finding.check != "rare_labels"
    }


@settings(max_examples=150)
@given(st.lists(entity_sets, max_size=3))
def test_rows_count_the_distinct_members_of_units(sets):
    stats = corpus_stats(corpus(*sets))
    for row, metric in ROWS.items():
        members = [set().union(*obvious.units(metric, entities)) for entities in sets]
        assert getattr(stats, row) == sum(map(len, members)), row
    assert stats.nestings == sum(len(obvious.nestings(entities)) for entities in sets)


def test_given_tokens_and_sentences_are_counted_else_nestners_and_lines():
    raw = Document("IL-2 gene.\n\nOk", [Entity(0, 9, "DNA", fragments=((0, 2), (5, 9)))])
    given = document([(0, 9, "DNA")], raw.text, tokens=[(0, 4), (5, 14)], sentences=[(0, 14)])
    first, second = corpus_stats([raw]), corpus_stats([given])
    assert (first.tokens, first.sentences, first.discontinuous) == (6, 2, 1)
    assert (second.tokens, second.sentences, second.lengths) == (2, 1, {2: 1})


def test_the_ceiling_leaves_out_an_entity_inside_a_word():
    stats = corpus_stats([document([(0, 6, "LOC"), (0, 11, "EVENT")], "Berlinreise")])
    assert stats.to_dict()["recall_ceilings"]["fast"]["ceiling"] == 0.5


def test_stats_leads_with_its_checks_and_lists_every_case(cli, tmp_path):
    cut = [document([(0, 6, "LOC")], f"Berlinreise {at}") for at in range(20)]
    nestner.write([*cut, document([(0, 3, "PER")], "Ada")], path := tmp_path / "train.jsonl")
    printed = cli("stats", path).out
    assert printed.startswith("Checks\nLabels with under 20 entities in train.jsonl")
    assert "  'PER': 1\nEntities that" in printed
    assert (printed.count("[Berlin]reise"), "--list entities_inside_word" in printed) == (5, True)
    assert ("biaffine" in printed, "biaffine" in cli("stats", path, "--ceilings").out) == (
        False,
        True,
    )
    cases = cli("stats", path, "--list", "entities_inside_word").out.splitlines()
    assert (len(cases), cases[-1]) == (20, "'[Berlin]reise 19' LOC: train.jsonl, document 20, 0-6")
    assert "Did you mean 'rare_labels'" in cli("stats", path, "--list", "rare_label").err


def test_an_entity_is_its_pieces_and_attributes_are_counted(cli, tmp_path):
    upper = Entity(0, 7, "A", fragments=((0, 3), (6, 7)), attributes={"Negated": True})
    lower = Entity(0, 7, "B", fragments=((0, 1), (4, 7)), attributes={"Side": "left"})
    documents = [Document("a b c d", [upper, lower])]
    stats = corpus_stats(documents)
    assert (stats.entities, stats.discontinuous, stats.multi_label) == (2, 2, 0)
    assert stats.attributes == {"Negated": 1, "Side=left": 1}
    nestner.write(documents, tmp_path / "a.jsonl")
    assert "Side=left" in cli("stats", tmp_path / "a.jsonl").out
    found = findings(
        a=[*documents, Document("a b c d", [upper, Entity(0, 7, "B")])],
        b=[document([(0, 5, "B")], "a b d")],
    )
    assert found["conflicting_documents"].count == 1
    assert found["conflicting_entities"].examples == ["'a b d': A 2, B 1"]


def test_clean_files_have_no_findings():
    train = [document([(0, 4, "LOC")], "Oslo"), document([(0, 4, "LOC")], "Oslo"), Document("")]
    assert not findings(train=train, dev=[document([(0, 4, "LOC")], "Lima"), Document(" ")])


def test_a_text_labelled_in_two_ways():
    found = findings(
        a=[document([(0, 4, "LOC")], "Oslo won"), document([(0, 4, "ORG")], "Oslo won")]
    )
    assert found["conflicting_documents"].examples == ["'Oslo won': a, document 1; a, document 2"]
    assert found["conflicting_entities"].examples == ["'Oslo': LOC 1, ORG 1"]


def test_two_labels_on_one_span_are_no_conflict():
    both = [(0, 3, "ABBR"), (0, 3, "DISEASE")]
    assert not findings(a=[document(both, "HIV test"), document(both, "HIV risk")])


def test_a_shared_text_is_found_however_it_is_spaced():
    found = findings(
        test=[document([(0, 4, "DNA")], "IL-2 gene")] * 2,
        train=[document([(0, 6, "DNA")], "IL - 2 gene")],
    )
    assert list(found) == ["shared_texts"]
    assert (found["shared_texts"].files, found["shared_texts"].count) == (["train", "test"], 2)


def test_labels_missing_from_train_and_labels_that_look_alike():
    found = findings(
        dev=[document([(0, 4, "Loc"), (5, 8, "PER")], "Oslo Ada")],
        train=[document([(0, 4, "LOC"), (5, 8, "ORG")], "Lima BBC")],
    )
    assert found["labels_missing_from_train"].examples == ["'Loc'", "'PER'"]
    assert found["similar_labels"].examples == ["'LOC' and 'Loc'"]


@pytest.mark.parametrize(
    "names",
    [
        ["training/dev.txt", "training/train.txt"],
        ["dev/a.jsonl", "train/a.jsonl"],
        ["constraints.txt", "eng_train.txt"],
    ],
)
def test_the_training_file_is_known_by_its_name(names):
    assert training_file(names) == names[1]
    assert training_file(["b", "a"]) == "b"


def test_agreement_is_over_the_documents_that_both_labelled():
    one, two, wide = corpus([(0, 2, "A")], [(0, 2, "A"), (4, 5, "B")], [(0, 3, "A")])
    team = annotator_agreement([{"ann": one, "bo": two}, {"cy": wide, "ann": one}, {"bo": wide}])
    assert {
        pair: (each.documents, each.f1, each.lenient_f1) for pair, each in team.pairs.items()
    } == {
        ("ann", "bo"): (1, 2 / 3, 2 / 3),
        ("ann", "cy"): (1, 0, 1),
    }
    assert (team.pooled.f1, team.pooled.labels) == (0.4, {"A": 0.5, "B": 0})
    assert annotator_agreement([{"ann": one}, {"bo": one}]) is None


def test_agreement_refuses_different_texts():
    with pytest.raises(NestnerError, match="different texts"):
        annotator_agreement([{"ann": Document("a"), "bo": Document("b")}])

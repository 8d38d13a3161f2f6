"""Scoring relations, and the kinds of their errors."""

import pytest

import nestner
from nestner import Document, Entity
from nestner.evaluation.score import Score
from nestner.relations import Relation, with_relations

TEXT = "lung cancer <b> rash fever"
A, B, C, D = Entity(0, 11, "X"), Entity(0, 4, "X"), Entity(16, 20, "X"), Entity(21, 26, "X")


def document(*relations, entities=(A, B, C)):
    return with_relations(Document(TEXT, entities), (Relation(*each) for each in relations))


def test_each_label_has_a_row_and_so_have_all_and_the_overlapping():
    gold = document((A, "Site", B), (A, "Sign", C), (A, "Cause", C))
    found = document((A, "Site", B), (A, "Sign", C), (B, "Sign", C))
    report = nestner.evaluate([gold], [found], qualified=[gold])
    assert report.relations == {
        "(all)": Score(2, 1, 1),
        "(overlapping)": Score(1, 0, 0),
        "Cause": Score(0, 0, 1),
        "Sign": Score(1, 1, 0),
        "Site": Score(1, 0, 0),
    }
    assert report.relations_on_gold["(all)"] == Score(3, 0, 0)
    assert report.to_dict()["relations_macro_f1"] == pytest.approx((0 + 2 / 3 + 1) / 3)


@pytest.mark.parametrize(
    ("found", "kinds"),
    [
        (document((C, "R", A)), ["direction"]),
        (document((C, "R", A, 0.9, False)), []),
        (document((A, "S", C)), ["label"]),
        (document((A, "R", C), (B, "R", C)), ["unrelated"]),
        (document((A, "R", B)), ["unrelated", "missed"]),
        (document((A, "R", D), entities=(A, D)), ["missed-entity", "entity"]),
    ],
)
def test_each_error_has_one_kind(found, kinds):
    errors = nestner.evaluate([document((A, "R", C))], [found]).relation_errors
    assert [error.kind.removeprefix("relation-") for error in errors] == kinds


def test_a_system_without_relations_is_not_scored_on_them():
    report = nestner.evaluate([document((A, "R", C))], [document()])
    assert not report.relations
    assert "relations" not in report.to_dict()

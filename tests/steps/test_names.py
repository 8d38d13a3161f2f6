"""A name keeps its label through a document."""

import re

import pytest

from nestner import Document, Entity
from nestner.steps.names import Names

STEP = Names(("PER", "LOC", "ORG"), person="PER")


def decided(text, *uses):
    """Each use is a string and its scores. A string's uses go to its occurrences in turn."""
    places = {string: re.finditer(string, text) for string, _ in uses}
    entities = []
    for string, scores in uses:
        span = next(places[string]).span()
        entities += [Entity(*span, label, score) for label, score in scores.items()]
    return STEP(Document(text, entities)).entities


def test_the_other_uses_outvote_a_stray_label():
    sure, stray = ("Ahab", {"PER": 0.9}), ("Ahab", {"LOC": 0.6, "PER": 0.2})
    found = decided("Ahab, Ahab and Ahab", sure, sure, stray)
    assert [each.label for each in found] == ["PER"] * 3
    assert min(each.score for each in found) > 0.7


def test_a_surname_follows_the_full_name():
    full, inner = ("Ada Wells", {"PER": 0.95}), ("Wells", {})
    found = decided("Ada Wells came. Wells sat.", full, inner, ("Wells", {"LOC": 0.3}))
    assert [(each.text, each.label) for each in found] == [("Ada Wells", "PER"), ("Wells", "PER")]
    assert found[1].score > 0.5


def test_a_name_inside_another_neither_votes_nor_is_outvoted():
    place = ("Paris", {"LOC": 0.9})
    uses = ("Paris Bank", {"ORG": 0.9}), ("Paris", {"PER": 0.7}), place, place
    found = decided("Paris Bank left Paris for Paris.", *uses)
    assert [(each.label, each.score) for each in found] == [
        ("ORG", 0.9), ("PER", 0.7), ("LOC", 0.9), ("LOC", 0.9),
    ]  # fmt: skip


def test_a_contested_name_gets_one_label_and_a_lower_score():
    (found,) = decided("Ford", ("Ford", {"ORG": 0.5, "PER": 0.4}))
    assert (found.label, found.score) == ("ORG", pytest.approx(0.9 * (0.5 / 0.9) ** 0.5, abs=1e-4))


def test_other_labels_are_left_alone():
    found = decided("May, May", ("May", {"DATE": 0.8}), ("May", {"PER": 0.9}))
    assert [(each.label, each.score) for each in found] == [("DATE", 0.8), ("PER", 0.9)]

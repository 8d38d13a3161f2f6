import json
from dataclasses import replace

import pytest

from nestner import Concept, Document, Entity, NestnerError, evaluate, write

NEGATED, UNSURE = {"Negated": True}, {"Certainty": "low"}


def findings(*attributes):
    """An entity on each letter, but for those given as None."""
    entities = [
        Entity(at, at + 1, "A", attributes=each)
        for at, each in enumerate(attributes)
        if each is not None
    ]
    return [Document("abcd", entities)]


def counts(scores):
    return {name: (each.correct, each.spurious, each.missed) for name, each in scores.items()}


GOLD = findings(NEGATED, NEGATED | UNSURE, NEGATED, None)


def test_end_to_end_the_entity_and_the_value_must_both_be_right():
    report = evaluate(GOLD, findings(NEGATED, {"Certainty": "high"}, None, NEGATED))
    assert counts(report.attributes) == {
        "Certainty=high": (0, 1, 0),
        "Certainty=low": (0, 0, 1),
        "Negated": (1, 1, 2),
    }
    assert (report.overall.correct, report.attributes_on_gold) == (2, {})


def test_only_the_attributes_that_a_system_gives_are_scored():
    assert list(evaluate(GOLD, findings(NEGATED)).attributes) == ["Negated"]
    assert not {"attributes", "attributes_on_gold"} & set(evaluate(GOLD, findings({})).to_dict())


def test_a_binary_attribute_is_scored_against_a_value_of_that_name_or_not_at_all():
    gold = findings({"Assertion": "Negated"}, {"Assertion": "Negated"}, {"Assertion": "Possible"})
    report = evaluate(gold, findings(NEGATED, {}, NEGATED | {"Uncertain": True}))
    assert counts(report.attributes) == {"Assertion=Negated": (1, 1, 1)}
    assert evaluate(findings({}), findings(NEGATED)).attributes == {}


def test_a_list_is_scored_with_its_negation_and_its_links(cli, tmp_path):
    (tmp_path / "terms.txt").write_text("gout\n")
    (tmp_path / "names.csv").write_text("term,label,id\nGout,D,V:1\nAsthma,D,V:2\n")
    gout = Entity(3, 7, "D", attributes=NEGATED, concepts=[Concept("V:1")])
    asthma = Entity(11, 17, "D", attributes=NEGATED, concepts=[Concept("V:2")])
    write([Document("No gout or asthma.", [gout, asthma])], tmp_path / "gold.jsonl")
    command = "evaluate", tmp_path / "gold.jsonl", "--link", tmp_path / "names.csv", "--negation"
    scores = json.loads(cli(*command, "--terms", f"D={tmp_path / 'terms.txt'}", "--json").out)
    for table, row in ("attributes", "Negated"), ("concepts", "mentions"):
        assert (scores[table][row]["recall"], scores[f"{table}_on_gold"][row]["recall"]) == (0.5, 1)
    assert "Add -m or --terms" in cli(*command, "--pred", tmp_path / "gold.jsonl").err


def test_values_on_gold_spans_are_scored_apart():
    entities = [Entity(at, at + 1, "A", attributes=NEGATED) for at in range(2)]
    gold = [Document("abcd", entities)]
    qualified = [gold[0].with_entities([entities[0], replace(entities[1], attributes={})])]
    report = evaluate(gold, findings(), qualified=qualified)
    assert counts(report.attributes_on_gold) == {"Negated": (1, 0, 1)}
    assert counts(report.attributes) == {"Negated": (0, 0, 2)}
    with pytest.raises(NestnerError, match="gold's own entities"):
        evaluate(gold, gold, qualified=findings(NEGATED))


class Negating:
    """A model that finds nothing, and negates the first entity that it is given."""

    def __init__(self, *_, **__):
        self.attributes = {"Negated": (True,)}

    def pipe(self, documents):
        return documents

    def qualify(self, documents):
        for document in documents:
            first, *others = document.entities
            others = [replace(each, attributes={}) for each in others]
            yield document.with_entities([replace(first, attributes=NEGATED), *others])


def test_a_model_is_also_scored_on_gold_spans(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("nestner.inference.tagger.tagger_of", Negating)
    write(GOLD, tmp_path / "gold.jsonl")
    command = ["evaluate", tmp_path / "gold.jsonl", "-m", "negating"]
    scores = json.loads(cli(*command, "--json").out)
    assert scores["attributes"]["Negated"]["recall"] == 0
    assert scores["attributes_on_gold"] == {
        "Negated": {"precision": 1, "recall": 1 / 3, "f1": 0.5, "support": 3}
    }
    assert ["Negated", "100.0", "33.3", "50.0", "3"] in map(
        str.split, cli(*command).out.split("\n")
    )

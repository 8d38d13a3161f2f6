"""Labels that never overlap themselves."""

import json
from itertools import combinations
from random import Random

import pytest
from tiny import TINY

import nestner
from nestner import Document, Entity
from nestner.steps.overlaps import self_overlapping, without_weaker_rivals


def are_rivals(one, other):
    return one.label == other.label and one.start < other.end and other.start < one.end


def random_document(seed):
    random = Random(seed)
    spans = {
        (start, start + random.randint(1, 6), random.choice("ABC"))
        for start in random.choices(range(20), k=random.randint(0, 12))
    }
    return Document("x" * 30, [Entity(*span, random.randint(1, 9) / 10) for span in sorted(spans)])


@pytest.mark.parametrize("seed", range(40))
def test_both_rules_equal_their_definitions(seed):
    document = random_document(seed)
    entities = list(document.entities)
    pairs = combinations(entities, 2)
    assert self_overlapping([document]) == {a.label for a, b in pairs if are_rivals(a, b)}
    kept = []
    for entity in sorted(entities, key=lambda entity: -entity.score):
        if entity.label == "C" or not any(are_rivals(entity, other) for other in kept):
            kept.append(entity)
    assert without_weaker_rivals(entities, ("A", "B")) == [e for e in entities if e in kept]


def test_only_a_label_that_no_data_nests_in_itself_loses_its_rivals(tmp_path):
    text = "the old bank of Oslo opened"
    train = Document(text, [Entity(0, 20, "ORG"), Entity(8, 12, "ORG"), Entity(16, 20, "LOC")])
    other = Document(text, [Entity(13, 20, "LOC"), Entity(0, 20, "ORG"), Entity(8, 12, "ORG")])
    nested = Document(text, [*train.entities, Entity(13, 20, "LOC")])

    def overlapping(name, dev, **options):
        folder = tmp_path / name
        options = options or {"settings": TINY}
        nestner.train([train, other] * 8, dev, output=folder, threads=1, **options)
        found = self_overlapping(nestner.load(folder).pipe([text], threshold=0.02))
        steps = json.loads((folder / "config.json").read_text())["steps"]
        return found, steps.get("overlaps", {}).get("disjoint_labels", [])

    assert overlapping("flat", [train]) == ({"ORG"}, ["LOC"])
    assert "overlaps itself: LOC." in (tmp_path / "flat" / "README.md").read_text()
    assert overlapping("nested", [nested]) == ({"ORG", "LOC"}, [])
    assert overlapping("continued", [train], start_from=tmp_path / "nested", epochs=1)[1] == []

import pickle

import numpy as np
import pytest

import nestner
from nestner import Document, Entity, NestnerError


def test_entities_are_sorted_named_and_kept_once():
    spans = [(8, 12, "LOC"), (0, 4, "B"), (0, 12, "ORG"), (0, 4, "A"), (8, 12, "LOC")]
    document = Document("Bank of Oslo", [Entity(*span) for span in spans])
    assert [(entity.text, entity.label) for entity in document.entities] == [
        ("Bank of Oslo", "ORG"),
        ("Bank", "A"),
        ("Bank", "B"),
        ("Oslo", "LOC"),
    ]


@pytest.mark.parametrize(
    "span", [(1, 1, "X"), (2, 1, "X"), (-1, 1, "X"), (2, 9, "X"), (0, 1.5, "X"), (0, 1, " ")]
)
def test_impossible_entities_are_refused(span):
    with pytest.raises(NestnerError):
        Document("abc", [Entity(*span)])


def test_an_entity_from_another_text_is_refused():
    with pytest.raises(NestnerError, match="covers 'Rome'"):
        Document("Rome", Document("Oslo", [Entity(0, 4, "LOC")]).entities)


def test_numpy_offsets_become_plain_ints():
    assert type(Entity(np.int64(0), np.int32(2), "X").end) is int


def test_overlapping_tokens_are_refused():
    with pytest.raises(NestnerError, match="token 1-3"):
        Document("abc", tokens=[(0, 2), (1, 3)])


def test_documents_and_errors_cross_process_boundaries():
    document = Document("Oslo", [Entity(0, 4, "LOC")], id="a", meta={"k": 1}, tokens=[(0, 4)])
    assert pickle.loads(pickle.dumps(document)) == document
    assert str(pickle.loads(pickle.dumps(NestnerError("bad.", "f", 3)))) == "f, line 3: bad."


def test_every_public_name_resolves():
    assert all(getattr(nestner, name) for name in nestner.__all__)
    assert not hasattr(nestner, "lode")


def test_a_dict_with_no_entity_is_a_document_whatever_its_other_keys():
    assert Document.from_dict({"text": "a", "entities": [], "relations": []}).text == "a"


def test_the_copies_of_an_entity_pool_their_concepts():
    gout, arthritis = nestner.Concept("M10", "Gout", 0.9), nestner.Concept("M13")
    copies = [Entity(0, 4, "D", concepts=[gout]), Entity(0, 4, "D", concepts=[arthritis, gout])]
    assert Document("gout", copies).entities[0].concepts == (gout, arthritis)
    with pytest.raises(NestnerError, match="Concept"):
        Entity(0, 4, "D", concepts=["M10"])

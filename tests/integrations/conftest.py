import pytest

import nestner
from nestner.document import Concept
from nestner.inference.pipeline import Chunk


@pytest.fixture
def qualified(monkeypatch):
    """A document with pieces and attributes, which every model then finds in its text."""
    text = "no left or right lung"
    negated = {"attributes": {"Negated": True}, "attribute_scores": {"Negated": 0.91}}
    doubtful = {"attributes": {"Certainty": "<low>"}, "attribute_scores": {"Certainty": 0.75}}
    entities = [
        nestner.Entity(3, 21, "DNA", 0.8, fragments=((3, 7), (17, 21)), **negated),
        nestner.Entity(11, 21, "DNA", 0.7, **doubtful),
        nestner.Entity(11, 21, "RNA", 0.6, concepts=[Concept("<D1>", "Lung", 0.5)]),
    ]
    document, real = nestner.Document(text, entities), Chunk.documents

    def documents(*arguments):
        return (document if each.text == text else each for each in real(*arguments))

    monkeypatch.setattr(Chunk, "documents", documents)
    return document

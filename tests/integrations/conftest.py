import pytest

import nestner
from nestner.document import Concept
from nestner.inference.pipeline import Pipeline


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
    document, real = nestner.Document(text, entities), Pipeline.finish

    def documents(*arguments):
        return (document if each.text == text else each for each in real(*arguments))

    monkeypatch.setattr(Pipeline, "finish", documents)
    return document


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """One real local Ray serves a whole module."""
    ray = pytest.importorskip("ray")
    from nestner.integrations import ray_cluster

    # Ray writes a token there once for each process, so every module needs the same folder.
    (home := tmp_path_factory.getbasetemp() / "ray-home").mkdir(exist_ok=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(home))
        with ray_cluster.connected(None):
            yield ray.get_runtime_context().gcs_address

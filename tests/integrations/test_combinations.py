"""Every way to make a model, with every way to add steps to it, in every way to run it."""

import httpx
import pytest
from integrations.serving import app_of, in_thread
from tiny import TINY
from toy_findings import FINDINGS, findings

import nestner
from nestner import Document, Entity
from nestner.integrations.ray_data import predict_files

TRAIN, DEV = findings(300, 0), findings(30, 1)
SETTINGS = TINY | {"encoder.dropout": 0.1, "training.batch_tokens": 100, "training.epochs": 9}
TEXT = "She has no pain in left and right lung."
# The model knows no "rash", and the list knows no "pain".
WITH_TERM = "She has no rash."
ORIGINS = ["trained", "started-from", "from-terms", "after-terms", "distilled", "ensemble"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Each of `ORIGINS` is a model that has learned Negated and discontinuous entities."""
    folder = tmp_path_factory.mktemp("combinations")
    (folder / "findings.txt").write_text("\n".join(FINDINGS))
    (folder / "rash.csv").write_text("term,label,id\nrash,Finding,R21\n")
    (folder / "pain.csv").write_text("term,label,id\npain,Finding,R52\n")
    nestner.write(DEV, folder / "dev.jsonl")

    def train(name, documents, dev, epochs, **options):
        settings = SETTINGS | {"training.epochs": epochs}
        nestner.train(documents, dev, output=folder / name, settings=settings, threads=1, **options)

    train("trained", TRAIN, DEV, 9, attributes=["Negated"])
    # This data has no attribute and no pieces, so the earlier model must keep them.
    plain = [
        each.with_entities(
            Entity(e.start, e.end, e.label) for e in each.entities if not e.fragments
        )
        for each in TRAIN
    ]
    train("started-from", plain[:100], plain[100:130], 1, start_from=folder / "trained")
    texts, terms = [each.text for each in TRAIN[:60]], {"Listed": folder / "findings.txt"}
    train("from-terms", texts, None, 1, terms=terms, start_from=folder / "trained")
    train("only-terms", texts, None, 1, terms=terms)
    train("after-terms", TRAIN, DEV, 9, start_from=folder / "only-terms", attributes=["Negated"])
    nestner.distill(
        TRAIN[:100],
        DEV,
        output=folder / "distilled",
        teachers=[folder / "after-terms"],
        start_from=folder / "trained",
        settings={"training.epochs": 2},
        threads=1,
    )
    from nestner.export.ensembling import write_ensemble
    from nestner.storage.destination import Destination

    members = [str(folder / name) for name in ("trained", "after-terms")]
    write_ensemble(members, DEV, Destination(folder / "ensemble", False, False), 1)
    return folder


def piped(model, steps, texts, request):
    return list(nestner.load(model, threads=1, **steps).pipe(texts))


def served(model, steps, texts, request):
    with in_thread(app_of(nestner.load(model, threads=1, **steps))) as server:
        answer = httpx.post(f"{server.url}/predict", json={"texts": texts}).json()
    return list(map(Document.from_dict, answer["documents"]))


def on_ray(model, steps, texts, request):
    request.getfixturevalue("cluster")
    scratch = request.getfixturevalue("tmp_path")
    nestner.write(map(Document, texts), scratch / "texts.jsonl")
    predict_files(scratch / "texts.jsonl", scratch / "found.jsonl", model, workers=1, **steps)
    return nestner.read(scratch / "found.jsonl")


def facts(document):
    return {
        (*(document.text[a:b] for a, b in e.pieces), *e.attributes, *(c.id for c in e.concepts))
        for e in document.entities
        if e.label != "Listed"
    }


# Ray takes seconds for each job, and sees only a folder's files, of which there are two layouts.
CASES = [(origin, run) for origin in ORIGINS for run in (piped, served)]
CASES += [
    ("from-terms", on_ray),
    ("ensemble", on_ray),
    (None, piped),
    (None, served),
    (None, on_ray),
]


@pytest.mark.parametrize(("origin", "run"), CASES)
def test_tasks_and_steps_work_together(folder, origin, run, request):
    steps = {"terms": folder / "rash.csv", "link": folder / "pain.csv", "negation": origin is None}
    model = origin and folder / origin
    by_model, by_list = run(model, steps, [TEXT, WITH_TERM], request)
    assert ("rash", "Negated", "R21") in facts(by_list)
    expected = {("pain", "Negated", "R52"), ("left", "lung"), ("right lung",)}
    assert facts(by_model) == (expected if origin else set())

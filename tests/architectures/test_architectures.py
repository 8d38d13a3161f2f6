"""One set of tests for every architecture."""

import json
import shutil
from dataclasses import replace
from itertools import accumulate, chain
from string import ascii_lowercase

import pytest
from architectures.abilities import NESTINGS, abilities
from conftest import ROOT
from tiny import TINY, until_memorised

import nestner
from nestner import Document, Entity, NestnerError
from nestner.architectures.presets import resolve
from nestner.architectures.registry import PRESETS, beyond_architecture
from nestner.inference.pipeline import annotate
from nestner.storage.folder import read_spec
from nestner.training import run
from nestner.training.step import unexported_model

VARIANTS = {name: (name, {}) for name in PRESETS} | {
    # With few levels, the top one is soon learned too.
    "pyramid": ("pyramid", {"baselines.pyramid_levels": 4}),
    "inverse-pyramid": (
        "pyramid",
        {"baselines.pyramid_levels": 4, "baselines.inverse_pyramid": True},
    ),
    "br-soft": ("br", {"boxes.nms": "soft", "boxes.soft_decay": 0.9}),
    "mlc-grouped": ("mlc-shared", {"crf.groups": [["B", "C"]]}),
}
MEMORISING = TINY | {
    "encoder.dropout": 0,
    "encoder.word_dropout": 0,
    "encoder.feature_dropout": 0,
    "training.neighbour_loss_weight": 0,
    "training.join_rate": 0,
    "training.batch_tokens": 40,
    "training.patience": 1000,
}
# These learn more slowly.
EPOCHS = {"br": 300, "br-interval": 300, "pyramid": 150}


def document_of(case, letter):
    size = max(span.end for span in case) + 1
    words = [f"{letter * 2}{ascii_lowercase[n % 26] * (1 + n // 26)}" for n in range(size)]
    starts = list(accumulate((len(word) + 1 for word in words), initial=0))
    entities = [Entity(starts[start], starts[end] - 1, label) for start, end, label in case]
    return Document(" ".join(words), entities)


def spans(document):
    return {(entity.start, entity.end, entity.label) for entity in document.entities}


def scored(documents):
    return {
        (n, e.start, e.end, e.label): e.score for n, d in enumerate(documents) for e in d.entities
    }


class Trained:
    """A model that was shown the cases that its architecture claims, and a few flat entities."""

    def __init__(self, preset, settings, folder):
        config = resolve(preset, settings=settings)
        cases = zip(chain(*NESTINGS.values()), ascii_lowercase, strict=False)
        claimed = [case for case in cases if not beyond_architecture(case[0], config)]
        self.documents = [document_of(*case) for case in claimed]
        flat = [Entity(0, 3, "A"), Entity(8, 11, "B"), Entity(12, 15, "C")]
        self.documents += [Document("one two six ten", flat), Document("Nothing is here.")]
        self.folder = folder
        real = run.finish_run

        def finish_run(fit, *others):
            spec, trainer = fit.plan.spec, fit.trainer
            inputs = trainer.store.inputs(spec.settings)[1]
            self.in_pytorch = unexported_model(spec, inputs, list(trainer.networks.values()))
            return real(fit, *others)

        with pytest.MonkeyPatch.context() as patch, until_memorised():
            patch.setattr(run, "finish_run", finish_run)
            nestner.train(
                *(self.documents, self.documents),
                output=folder,
                preset=preset,
                settings=MEMORISING | settings,
                epochs=EPOCHS.get(preset, 80),
                threads=1,
            )
        self.tagger = nestner.load(folder, threads=1)


@pytest.fixture(scope="module", params=VARIANTS)
def trained(request, tmp_path_factory):
    preset, settings = VARIANTS[request.param]
    if preset == "accurate":
        encoder = request.getfixturevalue("pretrained")["encoder.name"]
        settings = {"encoder.name": encoder, "training.precision": "float32"}
    return Trained(preset, settings, tmp_path_factory.mktemp("model"))


def test_it_overfits_what_it_claims(trained):
    found = trained.tagger.pipe(trained.documents)
    assert list(map(spans, found)) == list(map(spans, trained.documents))


def test_the_saved_model_is_the_trained_one(trained):
    spec = read_spec(trained.folder)
    in_pytorch = replace(trained.in_pytorch, spec=spec)
    expected = scored(annotate(trained.documents, in_pytorch, spec.threshold, 1))
    found = scored(trained.tagger.pipe(trained.documents))
    assert found.keys() == expected.keys()
    # Sorted, because in soft NMS two near-equal scores may swap their ranks.
    assert sorted(found.values()) == pytest.approx(sorted(expected.values()), abs=0.02)
    assert all(0 < score <= 1 for score in expected.values())


def test_a_result_does_not_depend_on_its_batch(trained):
    # Cut short, these are texts that the model is unsure of.
    texts = [" ".join(doc.text.split()[cut:]) for doc in trained.documents for cut in (0, 1, -1)]
    together = scored(trained.tagger.pipe(texts))
    assert together == pytest.approx(scored(map(trained.tagger, texts)), abs=1e-4)


def test_empty_and_very_long_texts(trained):
    assert [doc.entities for doc in trained.tagger.pipe(["", " \n"])] == [(), ()]
    # A model of so few texts knows this one only as a paragraph of its own.
    long, known = "one two six ten " * 500 + "\n\n", "one two six ten"
    entities = trained.tagger(long + known).entities
    assert [entity.text for entity in entities if entity.start >= len(long)] == [
        "one",
        "six",
        "ten",
    ]
    assert all(long[entity.end] == " " for entity in entities if entity.start < len(long))


def test_a_config_with_another_label_is_refused(trained, tmp_path):
    folder = shutil.copytree(trained.folder, tmp_path / "model")
    config = json.loads((folder / "config.json").read_text())
    config["labels"].append("Z")
    (folder / "config.json").write_text(json.dumps(config))
    with pytest.raises(NestnerError, match=r"config\.json.*labels"):
        nestner.load(folder)


@pytest.mark.parametrize("preset", PRESETS)
def test_the_manual_has_each_declaration(preset):
    row = " | ".join(abilities(PRESETS[preset]).values())
    lines = (ROOT / "docs" / "models.md").read_text().splitlines()
    assert any(line.startswith(f"| `{preset}` |") and line.endswith(f"| {row} |") for line in lines)

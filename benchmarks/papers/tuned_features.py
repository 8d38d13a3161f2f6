"""The Boundary Regression paper's Tables III, V and VI and Figures 5 and 6, on its own features.

    python -m benchmarks.papers.tuned_features --work FOLDER --figures docs/images

Two BERTs are tuned once on `chinese`, and their vectors of every sentence are kept. Each row then
trains only a BiLSTM and a head. The same command resumes.
"""

import argparse
import logging
import pickle
from dataclasses import replace as with_fields
from functools import cached_property
from pathlib import Path

import torch
from msgspec.structs import replace

import nestner
from benchmarks.harness import ROOT, split_path
from nestner.architectures.presets import resolve
from nestner.config.keys import as_settings
from nestner.config.stack import INNER_OUTER
from nestner.experiments.box_studies import score_with
from nestner.export.calibration import best_threshold
from nestner.features.featurizer import Featurizer
from nestner.inference.pipeline import annotate
from nestner.storage.checkpoint import Checkpoints, RunIdentity
from nestner.training.data.corpus import fingerprint, prepare
from nestner.training.distributed import Processes
from nestner.training.embedding_store import EmbeddingStore
from nestner.training.frozen_inputs import Frozen, Inputs, VectorCache, embedded
from nestner.training.plan import spec_for
from nestner.training.pretrained.loading import load_pretrained
from nestner.training.stages import stages_of
from nestner.training.step import unexported_model
from nestner.training.torch_settings import torch_threads
from nestner.training.trainer import Trainer
from nestner.views.figures import draw_curves

RECIPE = ROOT / "recipes" / "papers" / "br-exhaustive.toml"
ENCODER = "google-bert/bert-base-chinese"
# For 1,500 sentences, the recipe's steps are too few and too small for a run of 8 epochs.
QUICKER = {
    "embeddings.tuned_layers": 4,
    "training.batch_sentences": 15,
    "training.learning_rate": 3e-3,
}
INTERVALS = {"boxes.lengths": resolve("br-interval").boxes.lengths}
# A row is a preset and its settings. "paper" has the recipe's choices in place of the preset's.
ROWS = {
    "innermost": ("innermost", {}),
    "outermost": ("outermost", {}),
    "cascading": ("mlc-shared", {}),
    "layering": ("layering", {}),
    "assembling": ("assembling", {}),
    "bbc-loose": ("bbc", {"boxes.gamma": 0.7}),
    "bbc": ("bbc", {}),
    "br": ("br", {}),
    "br-paper": ("br", "paper"),
    "bbc-interval": ("bbc", INTERVALS),
    "br-interval": ("br-interval", {}),
    "br-interval-paper": ("br-interval", "paper"),
}
GAMMAS = (0.2, 0.4, 0.6, 0.8, 1.0)
LAMBDAS = [step / 10 for step in range(11)]


class Study:
    """Stands in for a run's `EmbeddingStore`, with vectors that were computed before."""

    lower_states = None

    def __init__(self, work, corpus, recipe):
        self.work, self.recipe, self.processes = work, recipe, Processes("auto")
        splits = (split_path(corpus, split) for split in ("train", "dev", "test"))
        self.train, self.dev, self.test = map(nestner.read, splits)

    def inputs(self, config):
        return self._kept

    def model(self, name, preset, settings):
        """With the threshold that is best on dev."""
        if settings == "paper":
            config = resolve(preset, file=RECIPE)
        else:
            config = resolve(preset, settings=settings)
        shared = {key: getattr(self.recipe, key) for key in ("encoder", "embeddings", "training")}
        config = replace(config, **shared)
        corpus = prepare(self.train, self.dev, config)
        spec = spec_for(config, corpus, None)
        trainer = self._trained(name, spec, stages_of(spec, corpus, ()), self)
        model = unexported_model(spec, self.inputs(config)[1], list(trainer.networks.values()))
        threshold = best_threshold(self.dev, model).threshold
        return with_fields(model, spec=replace(spec, threshold=threshold))

    def _trained(self, name, spec, stages, store):
        identity = RunIdentity(fingerprint(self.train, self.dev), as_settings(spec.settings))
        trainer = Trainer(stages, store, self.processes, Checkpoints(self.work / name, identity))
        trainer.train(None)
        return trainer

    @cached_property
    def _kept(self):
        if not (path := self.work / "vectors.pickle").exists():
            tuned = self._tuned()
            path.write_bytes(pickle.dumps(tuned))
        config, files, vectors = pickle.loads(path.read_bytes())
        frozen = {
            name: Frozen(None, len(rows[0][1][0]), VectorCache(rows))
            for name, rows in vectors.items()
        }
        inputs = Inputs(Featurizer(config, files), frozen)
        return inputs.given({}, prepare(self.train, self.dev, self.recipe).examples), inputs

    def _tuned(self):
        corpus = prepare(self.train, self.dev, self.recipe)
        words = [word for example in corpus.examples for word in example.words]
        torch.manual_seed(0)
        loaded = load_pretrained(self.recipe, words, skip=frozenset())
        spec = spec_for(loaded.config, corpus, None)
        store = EmbeddingStore(spec, corpus, loaded, {}, self.processes.device)
        self._trained("berts", spec, stages_of(spec, corpus, loaded.embeddings)[:2], store)
        text = [*corpus.examples, *(w for d in self.dev + self.test for w in spec.windows(d))]
        featurizer = Featurizer(spec.settings, loaded.files)
        vectors = {
            name: [
                (key, rows.astype("float16"))
                for key, rows in embedded(store.embedder(name), featurizer, text)
            ]
            for name in INNER_OUTER
        }
        return spec.settings, loaded.files, vectors


def tagged(model, documents):
    return list(annotate(documents, model, model.spec.threshold, 1))


def score(model, gold):
    return nestner.evaluate(gold, tagged(model, gold)).overall


def short_only(documents):
    """The paper's gold has no entity of more than six characters."""
    return [d.with_entities(e for e in d.entities if len(e.text) <= 6) for d in documents]


def gamma_curve(study, gammas):
    """No entity gets a proposal that γ denies it."""
    settings = ({"boxes.gamma": gamma, "boxes.match_every_gold": False} for gamma in gammas)
    models = (study.model(f"gamma-{s['boxes.gamma']}", "br-interval", s) for s in settings)
    return {model.spec.settings.boxes.gamma: score(model, study.dev) for model in models}


def lambda_curve(study, name):
    model = study.model(name, *ROWS[name])
    boxes = model.spec.settings.boxes
    return {at: score_with(replace(boxes, nms_lambda=at), model, study.dev, 1) for at in LAMBDAS}


def print_row(name, *ratios):
    print(f"| {name} | {' | '.join(f'{100 * (each or 0):.1f}' for each in ratios)} |", flush=True)


def main(given=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--rows", nargs="*", choices=ROWS, default=ROWS)
    parser.add_argument("--figures", type=Path, help="the folder for gamma.png and lambda.png")
    parser.add_argument("--gammas", nargs="+", type=float, default=GAMMAS)
    parser.add_argument("--corpus", default="chinese", help="another corpus")
    parser.add_argument("--encoder", default=ENCODER, help="an encoder for its language")
    parser.add_argument("--epochs", type=int, default=8)
    given = parser.parse_args(given)
    given.work.mkdir(parents=True, exist_ok=True)
    flags = {"encoder.name": given.encoder, "training.epochs": given.epochs}
    recipe = resolve(file=RECIPE, settings=QUICKER, flags=flags)
    study = Study(given.work, given.corpus, recipe)
    with torch_threads(1, study.processes):
        for name in given.rows:
            model = study.model(name, *ROWS[name])
            pair = study.test, tagged(model, study.test)
            test, short = (
                nestner.evaluate(*each).overall for each in (pair, map(short_only, pair))
            )
            dev = score(model, study.dev)
            print_row(name, dev.f1, test.precision, test.recall, test.f1, short.f1)
        if given.figures:
            figures = {
                ("gamma", "γ"): {"br-interval": gamma_curve(study, given.gammas)},
                ("lambda", "λ"): {
                    each: lambda_curve(study, each) for each in ("br", "br-interval", "bbc")
                },
            }
            for (file, axis), curves in figures.items():
                draw_curves(given.figures / f"{file}.png", axis, curves)
                for name, curve in curves.items():
                    print_row(f"{name}, dev F1 by {axis}", *(each.f1 for each in curve.values()))


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    main()

"""The end of a run: checking the exported model on dev, and writing its folder."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace
from safetensors.torch import save

from nestner.config.spec import ModelSpec
from nestner.errors import NestnerError
from nestner.evaluation.api import evaluate
from nestner.evaluation.report import Report
from nestner.export.calibration import best_threshold, calibrate, rescored_by
from nestner.export.card import as_markdown_text, model_card
from nestner.export.onnx_graphs import export_network
from nestner.inference.model import exported_model
from nestner.inference.pipeline import Pipeline
from nestner.log import log
from nestner.storage.destination import Destination
from nestner.storage.folder import graph_file
from nestner.tasks.registry import tasks_of
from nestner.training.data.corpus import Corpus
from nestner.training.frozen_inputs import Inputs
from nestner.training.step import unexported_model
from nestner.training.trainer import Trainer
from nestner.training.transfer.add_labels import joined, renumbered
from nestner.training.transfer.source_model import SourceModel
from nestner.training.transfer.warm_start import stored_weights

# How much dev F1 the exported model may lose against the trained one.
_EXPORT_TOLERANCE = 0.01
_EXPORT_TOLERANCE_ENTITIES = 5


@dataclass
class Fit:
    """Trained networks, and what they learned from."""

    spec: ModelSpec
    corpus: Corpus
    trainer: Trainer
    learned: dict[str, bytes]

    @cached_property
    def files(self) -> dict[str, bytes]:
        files = self.trainer.store.files | self.learned
        for prefix, network in self.trainer.networks.items():
            graphs = export_network(network, self._inputs)
            files |= {graph_file(prefix + name): graph for name, graph in graphs.items()}
        return files

    @property
    def seconds(self) -> float:
        return self.trainer.store.seconds + sum(each.seconds for each in self.trainer.progress)

    def unexported_f1(self) -> float:
        model = unexported_model(self.spec, self._inputs, list(self.trainer.networks.values()))
        return best_threshold(self.corpus.dev, model).f1

    @cached_property
    def _inputs(self) -> Inputs:
        return self.trainer.store.inputs(self.spec.settings)[1]


class Assessment(NamedTuple):
    """`spec` has the calibration and the threshold that dev chose."""

    spec: ModelSpec
    report: Report


def assess(
    fit: Fit, destination: Destination, extended: SourceModel | None, threads: int
) -> Assessment:
    """The threshold and the report come from the exported graphs, which is what users run."""
    spec, corpus = replace(fit.spec, training_seconds=fit.seconds), fit.corpus
    # The earlier labels' scores must not change.
    curve = extended.spec.calibration if extended else None
    exported = exported_model(spec, fit.files)
    final = calibrate(corpus.dev, exported, threads, curve)
    pipeline, on_gold = Pipeline(exported, ()), None
    if pipeline.describes:
        on_gold = rescored_by(tasks_of(final.spec), pipeline.qualify(corpus.dev))
    report = evaluate(
        corpus.dev, final.predicted, train=corpus.train, qualified=on_gold, intervals=True
    )
    # Parts were each scored on gold of their own.
    if (trained_f1 := fit.trainer.f1.get("")) is None:
        trained_f1 = fit.unexported_f1()
    support = getattr(report, spec.settings.training.select_by).support
    _check_export(trained_f1, final.plain_f1, support, destination.checkpoint)
    return Assessment(final.spec, report)


def finish_run(
    fit: Fit, assessed: Assessment, destination: Destination, extended: SourceModel | None
) -> None:
    """`fit` is the run that was assessed, or its refit."""
    (spec, report), corpus, trainer, files = assessed, fit.corpus, fit.trainer, fit.files
    selected, seconds = getattr(report, spec.settings.training.select_by), spec.training_seconds
    if spec.settings.training.refit:
        exported_f1 = best_threshold(corpus.dev, exported_model(fit.spec, files)).f1
        _check_export(fit.unexported_f1(), exported_f1, selected.support, destination.checkpoint)
        spec, seconds = _as_chosen_for(spec, fit.spec), seconds + fit.seconds
    spec = replace(spec, training_seconds=round(seconds, 1))
    weights = {
        prefix + name: tensor.cpu()
        for prefix, network in trainer.networks.items()
        for name, tensor in network.weights().items()
    }
    if extended:
        spec = joined(extended, spec)
        files = {renumbered(extended, name): each for name, each in files.items()} | extended.files
        weights = {renumbered(extended, name): each for name, each in weights.items()}
        weights |= stored_weights(extended.folder)
    origin, has_dev = _origin(spec, corpus, trainer), corpus.dev is not corpus.train
    destination.save(spec, files, model_card(spec, report, origin, has_dev=has_dev), save(weights))
    destination.remove_checkpoint()
    log.info("Saved the model in %s, with threshold %.2f.", destination.folder, spec.threshold)
    if not selected.f1:
        log.warning("The model gets nothing right on dev. Give it more data or more time.")


def _as_chosen_for(first: ModelSpec, refit: ModelSpec) -> ModelSpec:
    """What dev chose for the first run stands."""
    tasks = {name: first.tasks.get(name, own) for name, own in refit.tasks.items()}
    steps = first.steps | refit.steps
    return replace(
        refit, threshold=first.threshold, calibration=first.calibration, tasks=tasks, steps=steps
    )


def _origin(spec: ModelSpec, corpus: Corpus, trainer: Trainer) -> str:
    entities = sum(len(document.entities) for document in corpus.train)
    epochs = ", ".join(f"{each.best_epoch} of {len(each.history)}" for each in trainer.progress)
    sentences = [
        f"nestner {spec.nestner_version} trained it on {len(corpus.train):,} documents with "
        f"{entities:,} entities, {corpus.tokens:,} tokens an epoch, and kept epoch {epochs}.",
        corpus.origin,
    ]
    if inherited := [label for label in spec.labels if label not in corpus.labels]:
        sentences.append(
            f"The networks for {', '.join(map(as_markdown_text, inherited))} come unchanged from "
            "an earlier model, and are not scored above."
        )
    return " ".join(filter(None, sentences))


def _check_export(trained_f1: float, exported_f1: float, support: int, checkpoint: Path) -> None:
    if trained_f1 - exported_f1 > max(_EXPORT_TOLERANCE, _EXPORT_TOLERANCE_ENTITIES / support):
        raise NestnerError(
            f"exporting to ONNX lowered dev F1 from {100 * trained_f1:.1f} to "
            f"{100 * exported_f1:.1f}, so no model was written. The run is kept here: install "
            "the versions in requirements.lock, then pass --resume.",
            checkpoint,
        )

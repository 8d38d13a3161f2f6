"""The end of a run: checking the exported model on dev, and writing its folder."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace
from safetensors.torch import save

from nestner.config.spec import ModelSpec
from nestner.errors import NestnerError
from nestner.evaluation.api import evaluate
from nestner.evaluation.entity_table import labels_of
from nestner.evaluation.partial_gold import annotated_for
from nestner.evaluation.report import Report
from nestner.export.calibration import best_threshold, calibrate, predictions, rescored_by
from nestner.export.card import as_markdown_text, model_card
from nestner.export.onnx_graphs import export_network
from nestner.export.word_graph import split_words
from nestner.inference.model import exported_model
from nestner.inference.pipeline import Pipeline
from nestner.log import log
from nestner.storage.destination import Destination
from nestner.storage.folder import WORD_GRAPH, graph_file
from nestner.tasks.registry import tasks_of
from nestner.teachers.drafts import against_teacher, teachers_of
from nestner.training.data.corpus import Corpus
from nestner.training.frozen_inputs import Inputs
from nestner.training.plan import Plan
from nestner.training.step import unexported_model
from nestner.training.trainer import Trainer
from nestner.training.transfer.add_labels import joined, renumbered
from nestner.training.transfer.drift import drift
from nestner.training.transfer.kept_networks import with_kept_networks
from nestner.training.transfer.warm_start import stored_weights

# How much dev F1 the exported model may lose against the trained one.
_EXPORT_TOLERANCE = 0.01
_EXPORT_TOLERANCE_ENTITIES = 5


@dataclass
class Fit:
    """Trained networks, and what they learned from."""

    plan: Plan
    trainer: Trainer

    @cached_property
    def files(self) -> dict[str, bytes]:
        files = self.trainer.store.files | self.plan.learned
        for prefix, network in self.trainer.networks.items():
            graphs = export_network(network, self._inputs)
            if self.plan.spec.word_graph:
                first = next(iter(graphs))
                graphs[WORD_GRAPH], graphs[first] = split_words(graphs[first])
            files |= {graph_file(prefix + name): graph for name, graph in graphs.items()}
        return files

    @property
    def seconds(self) -> float:
        return self.trainer.store.seconds + sum(each.seconds for each in self.trainer.progress)

    @property
    def share_done(self) -> float:
        """Of the epochs, in the stage that a time limit cut shortest."""
        return min(each.share_done for each in self.trainer.progress)

    def unexported_f1(self) -> float:
        networks = list(self.trainer.networks.values())
        model = unexported_model(self.plan.spec, self._inputs, networks)
        return best_threshold(self.plan.corpus.dev, model).f1

    def whole(self, spec: ModelSpec) -> tuple[ModelSpec, dict[str, bytes]]:
        """The model with the earlier networks that it keeps, and its files."""
        source = self.plan.source
        if source and source.is_extended:
            files = {renumbered(source, name): each for name, each in self.files.items()}
            return joined(source, spec), files | source.files
        if source and self.plan.kept.networks:
            return with_kept_networks(spec, self.files, source.whole, self.plan.kept.networks)
        return spec, self.files

    @cached_property
    def _inputs(self) -> Inputs:
        return self.trainer.store.inputs(self.plan.spec.settings)[1]


class Assessment(NamedTuple):
    """`spec` has the calibration and the threshold that dev chose."""

    spec: ModelSpec
    report: Report


def assess(fit: Fit, destination: Destination, threads: int) -> Assessment:
    """The threshold and the report come from the exported graphs, which is what users run."""
    source, corpus = fit.plan.source, fit.plan.corpus
    spec = replace(fit.plan.spec, training_seconds=fit.seconds)
    # The earlier labels' scores must not change.
    curve = source.spec.calibration if source and source.is_extended else None
    exported = exported_model(spec, fit.files)
    final = calibrate(corpus.dev, exported, threads, curve)
    predicted, rescoring = final.predicted, tasks_of(final.spec)
    if fit.plan.kept.networks:
        exported, rescoring = exported_model(*fit.whole(final.spec)), []
        dev = annotated_for(labels_of([*corpus.train, *corpus.dev]), corpus.dev)
        predicted = predictions(dev, exported, exported.spec.threshold, threads)
    pipeline, on_gold = Pipeline(exported, ()), None
    if pipeline.describes:
        on_gold = rescored_by(rescoring, pipeline.qualify(corpus.dev))
    report = evaluate(corpus.dev, predicted, train=corpus.train, qualified=on_gold, intervals=True)
    # Parts were each scored on gold of their own.
    if (trained_f1 := fit.trainer.f1.get("")) is None:
        trained_f1 = fit.unexported_f1()
    support = getattr(report, spec.settings.training.select_by).support
    _check_export(trained_f1, final.plain_f1, support, destination.checkpoint)
    return Assessment(final.spec, report)


def finish_run(fit: Fit, assessed: Assessment, destination: Destination, threads: int) -> None:
    """`fit` is the run that was assessed, or its refit."""
    (spec, report), plan, trainer = assessed, fit.plan, fit.trainer
    source, corpus = plan.source, plan.corpus
    selected, seconds = getattr(report, spec.settings.training.select_by), spec.training_seconds
    if spec.settings.training.refit:
        exported_f1 = best_threshold(corpus.dev, exported_model(plan.spec, fit.files)).f1
        _check_export(fit.unexported_f1(), exported_f1, selected.support, destination.checkpoint)
        spec, seconds = _as_chosen_for(spec, plan.spec), seconds + fit.seconds
    spec, files = fit.whole(replace(spec, training_seconds=round(seconds, 1)))
    weights = {
        prefix + name: tensor.cpu()
        for prefix, network in trainer.networks.items()
        for name, tensor in network.weights().items()
    }
    if source and source.is_extended:
        weights = {renumbered(source, name): each for name, each in weights.items()}
        weights |= stored_weights(source.folder)
    moved = list(_moved(plan, spec, files, threads))
    origin = " ".join([_origin(spec, corpus, trainer), *moved])
    has_dev = corpus.dev is not corpus.train
    card = model_card(spec, report, origin, has_dev=has_dev, about_dev=against_teacher(corpus.dev))
    destination.save(spec, files, card, save(weights))
    destination.remove_checkpoint()
    log.info("Saved the model in %s, with threshold %.2f.", destination.folder, spec.threshold)
    for sentence in moved:
        log.info("%s", sentence)
    if not selected.f1:
        log.warning("The model gets nothing right on dev. Give it more data or more time.")


def _moved(plan: Plan, spec: ModelSpec, files: dict[str, bytes], threads: int) -> Iterator[str]:
    if not plan.source or set(spec.labels).isdisjoint(plan.source.whole.labels):
        return
    model = exported_model(spec, files)
    texts = {"the dev texts": plan.corpus.dev, "held-out text of its kind": plan.kept.held_out}
    for name, documents in texts.items():
        if documents:
            yield f"In {name}, {drift(plan.source.model, model, documents, threads)}"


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
        *(
            f"{count:,} of those documents were model-labelled, by {as_markdown_text(name)}."
            for name, count in teachers_of(corpus.train).items()
        ),
        corpus.origin,
    ]
    kept = {label for scope in spec.scopes[1:] for label in scope.labels}
    if inherited := [label for label in spec.labels if label in kept or label not in corpus.labels]:
        sentences.append(
            f"The networks for {', '.join(map(as_markdown_text, inherited))} come unchanged from "
            "an earlier model."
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

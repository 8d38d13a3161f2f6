"""A model that is ready to run: its spec, its inputs and its graphs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from nestner.architectures.registry import architecture_of, parts_of
from nestner.config.spec import ModelSpec, Part
from nestner.config.stack import frozen_embeddings
from nestner.decoding.graphs import Arrays, RunGraph, ScoredSpan
from nestner.decoding.scores import all_calibrated, own_threshold
from nestner.errors import NestnerError
from nestner.features.batch import Batch, Featurize, Tokens, batch_of
from nestner.features.featurizer import Featurizer
from nestner.inference.divided import DividedModel
from nestner.inference.ensemble import Ensemble
from nestner.inference.finder import EncodedBatch, Finder, Found
from nestner.inference.runtime import OnnxGraphs
from nestner.inference.word_vectors import WordVectors
from nestner.storage.folder import CONFIG_FILE, files_of, graph_file, graph_names, read_model
from nestner.tasks.registry import tasks_of
from nestner.tasks.task import Answers, Task, first_outputs, task_features


@dataclass(frozen=True)
class Model:
    spec: ModelSpec
    featurize: Featurize
    run: RunGraph

    def length(self, window: Tokens) -> int:
        return self.featurize.length(window)

    def read(self, windows: Sequence[Tokens]) -> EncodedBatch:
        return _Batch(self, {**self.featurize(windows), **task_features(self.tasks, windows)})

    @cached_property
    def parts(self) -> list[Part]:
        return parts_of(self.spec)

    @cached_property
    def tasks(self) -> list[Task]:
        return tasks_of(self.spec)


class _Batch:
    def __init__(self, model: Model, features: Arrays) -> None:
        self._model, self._features = model, features
        # The tasks and the decoder share the outputs of the first graph.
        self._shared: dict[str, list[NDArray[Any]]] = {}
        self._for_tasks = features
        if model.tasks:
            first = architecture_of(model.spec.settings).graphs(model.spec)[0]
            outputs = self._shared[first] = model.run(first, features)
            named = zip(first_outputs(model.tasks), outputs, strict=True)
            self._for_tasks = {**features, **dict(named)}

    def spans(self, threshold: float) -> list[Found]:
        """The union of what the model's networks and tasks find."""
        model, found = self._model, []
        curve = model.spec.calibration
        lowest = own_threshold(threshold, curve)
        for prefix, spec in model.parts:
            run = partial(self._run, prefix)
            spans = architecture_of(spec.settings).decode(run, self._features, spec, lowest)
            for task in model.tasks:
                spans += task.spans(run, self._for_tasks, spec, lowest)
            scores = all_calibrated([span.score for span in spans], curve)
            found += [
                (spec.labels[label], ScoredSpan(window, first, last, label, score, gaps))
                for (window, first, last, label, _, gaps), score in zip(spans, scores, strict=True)
                if score >= threshold
            ]
        return found

    def answers(self, spans: Sequence[Found], *, to_average: bool = False) -> dict[str, Answers]:
        model = self._model
        if not (spans and model.tasks):
            return {}
        numbers = {label: number for number, label in enumerate(model.spec.labels)}
        own = [span._replace(label=numbers.get(label, len(numbers))) for label, span in spans]
        tasks = [task.uncalibrated() for task in model.tasks] if to_average else model.tasks
        return {t.name: t.answers(model.run, self._for_tasks, model.spec, own) for t in tasks}

    def _run(self, prefix: str, graph: str, inputs: Arrays) -> list[NDArray[Any]]:
        return self._shared.get(graph) or self._model.run(prefix + graph, inputs)


@dataclass(frozen=True)
class _WithEmbeddings:
    """Adds the vectors of the embeddings that are graphs of their own."""

    featurizer: Featurizer
    of_words: Callable[[Batch], Arrays]
    frozen: Sequence[str]
    run: RunGraph

    def __call__(self, windows: Sequence[Tokens]) -> Arrays:
        batch = batch_of(windows)
        features = {**self.of_words(batch), **self.featurizer.of_windows(batch)}
        return {**features, **{name: self.run(name, features)[0] for name in self.frozen}}

    def length(self, window: Tokens) -> int:
        return self.featurizer.length(window)


def open_model(folder: Path) -> Finder:
    return exported_model(*read_model(folder), folder)


def exported_model(spec: ModelSpec, files: dict[str, bytes], folder: Path = Path()) -> Finder:
    """The model as users run it. `folder` is only for messages."""
    if spec.members:
        members = [
            exported_model(member, files_of(prefix, files), folder)
            for prefix, member in spec.member_parts()
        ]
        return DividedModel(spec, members) if spec.scopes else Ensemble(spec, members)
    stored = {name: files[graph_file(name)] for name in graph_names(spec)}
    graphs = OnnxGraphs(stored, may_use_gpu=True)
    _check_labels(spec, graphs, folder)
    featurizer = Featurizer(spec.settings, files)
    of_words = WordVectors(featurizer.of_words, graphs) if spec.word_graph else featurizer.of_words
    frozen = frozen_embeddings(spec.settings)
    return Model(spec, _WithEmbeddings(featurizer, of_words, frozen, graphs), graphs)


def _check_labels(spec: ModelSpec, graphs: OnnxGraphs, folder: Path) -> None:
    architecture = architecture_of(spec.settings)
    for prefix, part in parts_of(spec):
        classes = architecture.classes(part)
        if graphs.last_axes(prefix + architecture.graphs(part)[-1], len(classes)) != classes:
            cause = f"it lists {len(spec.labels)} labels, but the network has another number."
            raise NestnerError(f"{cause} Restore the file.", folder / CONFIG_FILE)

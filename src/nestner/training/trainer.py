"""Running the stages of a plan one after another."""

from dataclasses import dataclass, field
from functools import partial

from msgspec.structs import replace

from nestner.architectures.network import Network
from nestner.config.spec import ModelSpec
from nestner.log import log
from nestner.storage.checkpoint import Checkpoints, Progress
from nestner.training.distributed import Processes
from nestner.training.embedding_store import EmbeddingStore
from nestner.training.loop import Loop, Watch
from nestner.training.stages import Stage
from nestner.training.step import Blueprint
from nestner.training.transfer.warm_start import WarmStart
from nestner.views.escaping import printable


@dataclass
class Trainer:
    """Afterwards, `networks` and `f1` have each part of the model, by its prefix.

    For a refit, `first_run` has the progress of each stage, by its title.
    """

    stages: list[Stage]
    store: EmbeddingStore
    processes: Processes
    checkpoints: Checkpoints
    warm_start: WarmStart | None = None
    first_run: dict[str, Progress] = field(default_factory=dict)
    networks: dict[str, Network] = field(default_factory=dict)
    f1: dict[str, float] = field(default_factory=dict)
    progress: list[Progress] = field(default_factory=list)

    def train(self, watch: Watch | None) -> None:
        for number, stage in enumerate(self.stages, 1):
            given, inputs = self.store.inputs(stage.spec.settings)
            if stage.title:
                log.info("Network %d of %d: %s.", number, len(self.stages), printable(stage.title))
            blueprint = Blueprint(
                self._timed(stage.spec), given, inputs, partial(self._start, stage)
            )
            before = self.first_run.get(stage.title)
            loop = Loop(stage.corpus, blueprint, self.processes, self.checkpoints, number, before)
            loop.run(watch if number == len(self.stages) else None)
            self.progress.append(loop.progress)
            network = loop.learner.network
            network.reuse(None)
            if stage.embedding:
                self.store.embeddings[stage.embedding] = network.transformers()[0]
            elif not loop.progress.trusts_dev or loop.progress.best_f1 >= self.f1.get(
                stage.part, 0
            ):
                self.networks[stage.part], self.f1[stage.part] = network, loop.progress.best_f1
            else:
                log.info("Tuning did not help on dev, so the transformer stays as it was.")
                untuned = Network(stage.spec, given).to(self.processes.device)
                untuned.load_weights(self.networks[stage.part].weights())
                self.networks[stage.part] = untuned

    def progress_by_title(self) -> dict[str, Progress]:
        return {stage.title: each for stage, each in zip(self.stages, self.progress, strict=True)}

    def _start(self, stage: Stage, network: Network) -> None:
        if stage.part in self.networks:
            network.load_weights(self.networks[stage.part].weights())
        elif self.warm_start:
            self.warm_start(stage.spec, network)
        network.reuse(self.store.lower_states)

    def _timed(self, spec: ModelSpec) -> ModelSpec:
        """Each stage gets an equal share of the time that is left. Half is kept for a refit."""
        settings = spec.settings
        if not (limit := settings.training.max_minutes):
            return spec
        if settings.training.refit:
            limit /= 2
        left = limit - sum(progress.seconds for progress in self.progress) / 60
        share = max(left / (len(self.stages) - len(self.progress)), 1e-6)
        training = replace(settings.training, max_minutes=share)
        return replace(spec, settings=replace(settings, training=training))

"""One run from start to end: the checks, the training, and the model folder."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

from nestner.config.keys import as_settings
from nestner.config.settings import Config
from nestner.config.spec import ModelSpec
from nestner.document import Document
from nestner.evaluation.report import Report
from nestner.log import log
from nestner.storage.checkpoint import Checkpoints, RunIdentity, as_started
from nestner.storage.destination import Destination
from nestner.training.data.corpus import prepare, with_dev_in_train
from nestner.training.distributed import Processes
from nestner.training.embedding_store import EmbeddingStore
from nestner.training.finish_run import Fit, assess, finish_run
from nestner.training.loop import Watch
from nestner.training.plan import Plan, make_plan
from nestner.training.stages import stages_of
from nestner.training.torch_settings import torch_threads
from nestner.training.trainer import Trainer
from nestner.training.transfer.distillation import Teaching
from nestner.training.transfer.source_model import SourceModel


class Outcome(NamedTuple):
    """The report is on dev. Of several processes, only the leader has written the folder.

    `spec` is that of the network that was trained. `share_done` is below 1 if a time limit cut it.
    With `keeps_labels`, the model has labels that the data lacks.
    """

    folder: Path
    report: Report
    train: list[Document]
    is_leader: bool
    spec: ModelSpec
    share_done: float
    keeps_labels: bool
    dev: Sequence[Document] = ()


def run_training(
    train: Iterable[Document],
    dev: Iterable[Document] | None,
    config: Config,
    destination: Destination,
    threads: int | None,
    *,
    source: SourceModel | None = None,
    teaching: Teaching | None = None,
    watch: Watch | None = None,
) -> Outcome:
    if source:
        source.check(config)
    if teaching:
        teaching.check(config)
    processes = Processes(config.training.device)
    with ExitStack() as stack:
        threads = stack.enter_context(torch_threads(threads, processes))
        stack.enter_context(_notes_from_leader_only(processes))
        processes.leader_does(lambda: stack.enter_context(destination.claimed()))
        if destination.resume:
            config = processes.leader_does(partial(as_started, destination.checkpoint, config))
        gold = prepare(train, dev, config, source)
        on_gpu = processes.device.type == "cuda"
        plan = make_plan(config, gold, source, teaching, threads, on_gpu=on_gpu)
        fit = _fit(plan, destination, processes, watch)
        assessed = processes.leader_does(partial(assess, fit, destination, threads))
        share_done = fit.share_done
        if (settings := plan.spec.settings).training.refit:
            log.info("Now the refit, on the dev data too.")
            plan = make_plan(settings, with_dev_in_train(gold, settings), source, teaching, threads)
            fit = _fit(plan, destination, processes, None, first_run=fit.trainer)
        processes.leader_does(partial(finish_run, fit, assessed, destination, threads))
        return Outcome(
            destination.folder,
            assessed.report,
            gold.train,
            processes.is_leader,
            plan.spec,
            share_done,
            keeps_labels=plan.corpus.labels != gold.labels or bool(plan.kept.networks),
            dev=gold.dev,
        )


def _fit(
    plan: Plan,
    destination: Destination,
    processes: Processes,
    watch: Watch | None,
    first_run: Trainer | None = None,
) -> Fit:
    spec, corpus = plan.spec, plan.corpus
    identity = RunIdentity(plan.fingerprint(), as_settings(spec.settings), tuple(spec.tasks))
    done = first_run.progress_by_title() if first_run else {}
    earlier = len(first_run.stages) if first_run else 0
    checkpoints = Checkpoints(destination.checkpoint, identity, earlier)
    if not first_run:
        processes.leader_does(lambda: _start(destination, checkpoints))
    log.info(
        "Training on %s tokens with %d labels, on %s%s.",
        *(f"{corpus.tokens:,}", len(corpus.labels), processes.device.type.upper()),
        f" in {processes.size} processes" if processes.size > 1 else "",
    )
    inherited = plan.source.shared_files if plan.source else {}
    store = EmbeddingStore(spec, corpus, plan.pretrained, inherited, processes.device)
    stages = stages_of(spec, corpus, plan.pretrained.embeddings)
    trainer = Trainer(stages, store, processes, checkpoints, plan.warm_start, done)
    trainer.train(watch)
    return Fit(plan, trainer)


def _start(destination: Destination, checkpoints: Checkpoints) -> None:
    if not destination.resume:
        destination.remove_checkpoint()
    elif not checkpoints.has(1):
        log.warning("There is no checkpoint to resume from, so training starts at the beginning.")
    else:
        # A mismatch should not wait until the frozen vectors are computed.
        checkpoints.load(1)


@contextmanager
def _notes_from_leader_only(processes: Processes) -> Iterator[None]:
    was_disabled = log.disabled
    log.disabled = was_disabled or not processes.is_leader
    try:
        yield
    finally:
        log.disabled = was_disabled

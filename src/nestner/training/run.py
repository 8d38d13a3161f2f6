"""One run from start to end: the checks, the training, and the model folder."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from hashlib import sha256

import torch
from msgspec.structs import replace

from nestner.architectures.registry import architecture_of
from nestner.config.keys import as_settings
from nestner.config.settings import Config
from nestner.config.spec import ModelSpec
from nestner.config.stack import frozen_embeddings
from nestner.config.whole_tuning import as_suits
from nestner.document import Document
from nestner.errors import NestnerError
from nestner.evaluation.report import Report
from nestner.export.destination import Destination
from nestner.inference.folder import FORMAT_VERSION
from nestner.inference.overlap_filter import self_overlapping
from nestner.log import log
from nestner.training.checkpoint import Checkpoints, RunIdentity, as_started
from nestner.training.data.corpus import Corpus, fingerprint, prepare, with_dev_in_train
from nestner.training.distributed import Processes
from nestner.training.finish_run import Fit, assess, finish_run
from nestner.training.loop import Watch
from nestner.training.pretrained.loading import Pretrained, load_pretrained
from nestner.training.schedule import sized_to_corpus, sized_to_dev
from nestner.training.stages import plan
from nestner.training.supply import Supply
from nestner.training.torch_settings import torch_threads
from nestner.training.trainer import Trainer
from nestner.training.transfer.distillation import Teaching
from nestner.training.transfer.kept_labels import with_known_labels
from nestner.training.transfer.source_model import SourceModel
from nestner.training.transfer.warm_start import WarmStart
from nestner.version import __version__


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
) -> tuple[Report, bool]:
    """Write the model. Returns its report on dev, and whether this is the first process."""
    if source:
        source.check(config)
    if teaching:
        teaching.check(config)
    extended = source if source and source.is_extended else None
    processes = Processes(config.training.device)
    with ExitStack() as stack:
        threads = stack.enter_context(torch_threads(threads, processes))
        stack.enter_context(_notes_from_leader_only(processes))
        processes.leader_does(lambda: stack.enter_context(destination.claimed()))
        if destination.resume:
            config = processes.leader_does(partial(as_started, destination.checkpoint, config))
        corpus = prepare(train, dev, config, extended)
        config = _refit_only_with_dev(as_suits(config, corpus.tokens), corpus)
        run = _Run(destination, processes, threads, source, teaching)
        fit = run.fit(corpus, config, watch)
        assessed = processes.leader_does(partial(assess, fit, destination, extended, threads))
        if config.training.refit:
            log.info("Now the refit, on the dev data too.")
            whole = with_dev_in_train(corpus, config)
            fit = run.fit(whole, _with_length_of(fit, config), None, first_run=fit.trainer)
        processes.leader_does(partial(finish_run, fit, assessed, destination, extended))
        return assessed.report, processes.is_leader


@dataclass
class _Run:
    """What a run and its refit share."""

    destination: Destination
    processes: Processes
    threads: int
    source: SourceModel | None
    teaching: Teaching | None

    def fit(
        self, corpus: Corpus, config: Config, watch: Watch | None, first_run: Trainer | None = None
    ) -> Fit:
        source, processes = self.source, self.processes
        # An encoder may lack some weights, which it then draws at random.
        torch.manual_seed(config.training.seed)
        warm_start = WarmStart(source) if source and not source.is_extended else None
        pretrained = _pretrained(config, corpus, source, warm_start)
        if source and warm_start:
            warm_start.restore_transformer(pretrained.embeddings)
            corpus = with_known_labels(source, corpus, config, self.threads)
        if self.teaching:
            corpus = self.teaching.taught(corpus, config, self.threads)
        spec = spec_for(pretrained.config, corpus, source)
        data = _fingerprint(corpus, pretrained, source.files if source else {})
        identity = RunIdentity(data, as_settings(spec.settings))
        done = first_run.progress_by_title() if first_run else {}
        earlier = len(first_run.stages) if first_run else 0
        checkpoints = Checkpoints(self.destination.checkpoint, identity, earlier)
        if not first_run:
            processes.leader_does(lambda: _start(self.destination, checkpoints))
        log.info(
            "Training on %s tokens with %d labels, on %s%s.",
            *(f"{corpus.tokens:,}", len(corpus.labels), processes.device.type.upper()),
            f" in {processes.size} processes" if processes.size > 1 else "",
        )
        inherited = source.shared_files if source else {}
        supply = Supply(spec, corpus, pretrained, inherited, processes.device)
        stages = plan(spec, corpus, pretrained.embeddings)
        trainer = Trainer(stages, supply, processes, checkpoints, warm_start, done)
        trainer.train(watch)
        return Fit(spec, corpus, trainer)


def _refit_only_with_dev(config: Config, corpus: Corpus) -> Config:
    if corpus.dev is not corpus.train or not config.training.refit:
        return config
    log.warning("There is no dev data to add, so there is no refit.")
    return replace(config, training=replace(config.training, refit=False))


def _with_length_of(fit: Fit, config: Config) -> Config:
    """The epochs and batches are not sized anew to the larger corpus."""
    return replace(config, training=fit.spec.settings.training)


def spec_for(config: Config, corpus: Corpus, source: SourceModel | None) -> ModelSpec:
    """With what the settings leave to the data filled in."""
    architecture, gold = architecture_of(config), [example.spans for example in corpus.examples]
    config = architecture.fitted(config, gold)
    training = sized_to_dev(config.training, sum(len(each.entities) for each in corpus.dev))
    fragments = any(mention.gaps for each in corpus.examples for mention in each.mentions)
    return ModelSpec(
        format_version=FORMAT_VERSION,
        nestner_version=__version__,
        labels=corpus.labels,
        groups=architecture.groups(corpus.labels, gold, config) if architecture.groups else (),
        disjoint_labels=_disjoint_labels(corpus, config, source),
        fragments=fragments,
        attributes=corpus.attributes,
        threshold=0.5,
        longest_entity=corpus.longest_entity,
        settings=replace(config, training=sized_to_corpus(training, corpus.tokens)),
    )


def _disjoint_labels(corpus: Corpus, config: Config, source: SourceModel | None) -> tuple[str, ...]:
    """The other architectures decode as in their papers."""
    if config.head.architecture != "span":
        return ()
    may_overlap = self_overlapping([*corpus.train, *corpus.dev], config.head.fragments)
    if source:
        may_overlap |= set(source.spec.labels) - set(source.spec.disjoint_labels)
    return tuple(label for label in corpus.labels if label not in may_overlap)


def _pretrained(
    config: Config, corpus: Corpus, source: SourceModel | None, warm_start: WarmStart | None
) -> Pretrained:
    words = [word for example in corpus.examples for word in example.words]
    if not source:
        return load_pretrained(config, words, skip=frozenset())
    table = warm_start.finished_table() if warm_start else {}
    skip = frozenset([*frozen_embeddings(config), *["transformer"] * len(table)])
    pretrained = load_pretrained(config, words, skip)
    pretrained.embeddings |= table
    if any(source.files[name] != content for name, content in pretrained.files.items()):
        cause = "the word vectors or the encoder that this model was trained with have changed."
        raise NestnerError(f"{cause} Restore them, or train a new model.", source.folder)
    return pretrained


def _fingerprint(corpus: Corpus, pretrained: Pretrained, sources: dict[str, bytes]) -> str:
    """Changes with the data, and with the content of any file that the settings name."""
    # The examples have the coverage. Dev may get one from the run, which older runs lacked.
    digest = sha256(fingerprint(corpus.train, corpus.dev, with_coverage=False).encode())
    if corpus.origin:
        for example in corpus.examples:
            digest.update(ascii((example.words, example.spans, example.doubts)).encode())
    for example in corpus.examples:
        for marks in filter(None, (example.mentions, example.unannotated, example.opaque)):
            digest.update(ascii(marks).encode())
    for content in (pretrained.files | sources).values():
        digest.update(content)
    for embedding in pretrained.embeddings.values():
        for parameter in embedding.parameters():
            digest.update(parameter.detach().contiguous().numpy().data)
    return digest.hexdigest()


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

"""Keeping what the model that a run starts from knows, though the new data lacks it."""

from collections.abc import Sequence
from dataclasses import replace

from nestner.config.settings import Config
from nestner.document import Document
from nestner.evaluation.entity_table import labels_of
from nestner.evaluation.partial_gold import annotated_for
from nestner.inference.given_entities import answered
from nestner.inference.model import exported_model
from nestner.inference.pipeline import annotate
from nestner.log import log
from nestner.tasks.registry import tasks_of
from nestner.tasks.task import Task
from nestner.training.data.corpus import Corpus, examples_of
from nestner.training.transfer.source_model import SourceModel


def with_known_labels(source: SourceModel, corpus: Corpus, config: Config, threads: int) -> Corpus:
    """The model itself marks the labels and the tasks that the data lacks, or it would unlearn
    them."""
    corpus = replace(corpus, origin="It started from the weights of an earlier model.")
    absent = tuple(label for label in source.spec.labels if label not in corpus.labels)
    absent = absent if config.training.keep_labels else ()
    learned = {task.name for task in corpus.tasks}
    lacking = (task.missing_from(corpus.train) for task in tasks_of(source.spec))
    tasks = [task for task in lacking if task is not None and task.name in learned]
    if not absent and not tasks:
        return corpus
    if absent:
        log.warning(
            "The data lacks %s. The earlier model marks those in it, so that they are kept, but "
            "dev cannot score them. To drop them, set training.keep_labels = false.",
            ", ".join(absent),
        )
    for task in tasks:
        log.warning("The earlier model marks the %s that the data lacks, to keep them.", task.name)
    model = exported_model(source.spec, source.files, source.folder)
    found = annotate(corpus.train, model, source.spec.threshold, threads)
    gold = answered(corpus.train, model, tasks) if tasks else corpus.train
    labels = tuple(sorted(corpus.labels + absent))
    lessons = [_completed(*pair, absent, labels, tasks) for pair in zip(gold, found, strict=True)]
    dev = [d.with_entities(e for e in d.entities if e.label not in absent) for d in corpus.dev]
    dev = annotated_for({*corpus.labels, *labels_of(dev)}, dev)
    longest = max(corpus.longest_entity, source.spec.longest_entity)
    return replace(
        corpus,
        train=dev if corpus.dev is corpus.train else corpus.train,
        dev=dev,
        lessons=lessons,
        examples=examples_of(lessons, config, longest, corpus.tasks).examples,
        labels=labels,
        longest_entity=longest,
        origin=f"{corpus.origin} That model labelled the text for the labels that it lacks.",
    )


def _completed(
    gold: Document,
    found: Document,
    absent: tuple[str, ...],
    labels: tuple[str, ...],
    tasks: Sequence[Task],
) -> Document:
    if (coverage := gold.annotated) and coverage.labels is not None:
        coverage = replace(coverage, labels=coverage.labels + absent)
    marked = (
        entity
        for entity in found.entities
        if entity.label in absent
        or (entity.label in labels and any(task.finds(entity) for task in tasks))
    )
    return replace(gold, entities=(*gold.entities, *marked), annotated=coverage)

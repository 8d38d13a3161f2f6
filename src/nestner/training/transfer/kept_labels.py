"""Keeping the labels of the model that a run starts from, though the new data lacks them."""

from dataclasses import replace

from nestner.config.settings import Config
from nestner.document import Document
from nestner.evaluation.entity_table import labels_of
from nestner.evaluation.partial_gold import annotated_for
from nestner.inference.model import exported_model
from nestner.inference.pipeline import annotate
from nestner.log import log
from nestner.training.data.corpus import Corpus, examples_of
from nestner.training.transfer.source_model import SourceModel


def with_known_labels(source: SourceModel, corpus: Corpus, config: Config, threads: int) -> Corpus:
    """The model itself marks the labels that the data lacks, or it would unlearn them."""
    corpus = replace(corpus, origin="It started from the weights of an earlier model.")
    absent = tuple(label for label in source.spec.labels if label not in corpus.labels)
    if not absent or not config.training.keep_labels:
        return corpus
    log.warning(
        "The data lacks %s. The earlier model marks those in it, so that they are kept, but "
        "dev cannot score them. To drop them, set training.keep_labels = false.",
        ", ".join(absent),
    )
    model = exported_model(source.spec, source.files, source.folder)
    answers = annotate(corpus.train, model, source.spec.threshold, threads)
    completed = [_completed(*pair, absent) for pair in zip(corpus.train, answers, strict=True)]
    dev = [d.with_entities(e for e in d.entities if e.label not in absent) for d in corpus.dev]
    dev = annotated_for({*corpus.labels, *labels_of(dev)}, dev)
    longest = max(corpus.longest_entity, source.spec.longest_entity)
    return replace(
        corpus,
        train=dev if corpus.dev is corpus.train else corpus.train,
        dev=dev,
        examples=examples_of(completed, config, longest)[0],
        labels=tuple(sorted(corpus.labels + absent)),
        longest_entity=longest,
        origin=f"{corpus.origin} That model labelled the text for the labels that it lacks.",
    )


def _completed(gold: Document, found: Document, absent: tuple[str, ...]) -> Document:
    if (coverage := gold.annotated) and coverage.labels is not None:
        coverage = replace(coverage, labels=coverage.labels + absent)
    marked = (entity for entity in found.entities if entity.label in absent)
    return replace(gold, entities=(*gold.entities, *marked), annotated=coverage)

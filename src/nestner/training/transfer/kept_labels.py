"""Keeping what the model that a run starts from knows, though the new data lacks it."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

from nestner.architectures.registry import architecture_of
from nestner.config.settings import Config
from nestner.coverage import Coverage
from nestner.document import Document
from nestner.evaluation.entity_table import labels_of
from nestner.evaluation.partial_gold import annotated_for, judged
from nestner.inference.given_entities import answered
from nestner.inference.pipeline import annotate
from nestner.log import log
from nestner.tasks.registry import tasks_of
from nestner.tasks.task import Task
from nestner.training.data.corpus import Corpus, examples_of
from nestner.training.data.examples import Example
from nestner.training.transfer.kept_networks import KeptNetwork, kept_networks
from nestner.training.transfer.negatives import shared_labels, with_negatives
from nestner.training.transfer.replay import replay_texts
from nestner.training.transfer.source_model import SourceModel

_LOWEST_SCORE = 0.05
# Below this F1 against the earlier model, the data means something else by a label.
_LEAST_AGREEMENT_TO_REPLAY = 0.5
# From this F1, the data mostly confirms a label.
_LEAST_AGREEMENT_TO_SHARE = 0.8


@dataclass(frozen=True)
class Kept:
    """`corpus` has the earlier model's answers too. `held_out` is more text of its kind."""

    corpus: Corpus
    networks: list[KeptNetwork] = field(default_factory=list)
    held_out: list[Document] = field(default_factory=list)


def keep_known(
    source: SourceModel, corpus: Corpus, config: Config, threads: int, *, is_student: bool
) -> Kept:
    """The earlier networks go on answering for what the data lacks. The new one learns their
    answers too, so that a later run can adapt them. A student must be one network."""
    earlier, training = source.whole, config.training
    found = list(annotate(corpus.train, source.model, earlier.threshold, threads))
    agreement = _agreement(corpus.train, found)
    known = earlier.labels if training.keep_labels else ()
    absent = tuple(label for label in known if label not in corpus.labels)
    learned = {task.name for task in corpus.tasks}
    new = set(corpus.labels) - set(earlier.labels)
    is_soft = architecture_of(config).learns_soft_targets
    # A few sentences that were labelled for a new label would narrow the old ones to their text.
    confirmed = [n for n in known if agreement.get(n, 0) >= _LEAST_AGREEMENT_TO_SHARE]
    confirmed = confirmed if new and is_soft else []
    networks = []
    if known and training.keep_network and not is_student:
        networks = kept_networks(source, absent, confirmed, learned, corpus.train)
    if networks and not any(task.has_answers for task in tasks_of(earlier)):
        # A network that stays in any case also keeps the labels that the data does not correct.
        # With attributes or relations, the data may correct those though the spans are right.
        uncorrected = [label for label in known if agreement.get(label) == 1]
        networks = kept_networks(source, [*absent, *uncorrected], confirmed, learned, corpus.train)
    _report(networks, absent, corpus.labels)
    if networks and not is_soft:
        # For the papers' models, each further label costs a network or restarts the head.
        known = ()
    compatible = shared_labels(corpus.train, found, new)
    corpus = _with_answers(source, corpus, found, known, config)
    replay = replay_texts(training.replay_text if known and is_soft else "")
    agreed = [n for n in known if n in absent or agreement.get(n, 1) >= _LEAST_AGREEMENT_TO_REPLAY]
    replayed = _replayed(source, replay.learned, agreed, config, threads)
    examples = [with_negatives(each, compatible) for each in corpus.examples + replayed]
    return Kept(replace(corpus, examples=examples), networks, replay.held_out)


def _agreement(gold: Sequence[Document], found: Sequence[Document]) -> dict[str, float]:
    """The earlier model's F1 on the data, for each label that the data has."""
    right, total = Counter[str](), Counter[str]()
    for truth, answer in zip(gold, found, strict=True):
        marked, given = set(truth.entities), set(judged(truth, answer).entities)
        right.update(entity.label for entity in marked & given)
        total.update(entity.label for entity in (*marked, *given))
    return {label: 2 * right[label] / total[label] for label in labels_of(gold)}


def _report(networks: Sequence[KeptNetwork], absent: Sequence[str], labels: Sequence[str]) -> None:
    if networks:
        kept = sorted(label for each in networks for label in each.labels)
        tasks = sorted({task.name for each in networks for task in each.tasks})
        says = sorted(label for each in networks for label in each.shared)
        parts = [*kept, *(f"the {name} that the data lacks" for name in tasks)]
        parts += [f"nearly half of each score of {', '.join(says)}"] if says else []
        log.info(
            "The earlier network stays as it is, and answers for %s. The new one answers for %s. "
            "The model then runs %d networks: for one, set training.keep_network = false, or "
            "training.keep_labels = false.",
            ", ".join(parts),
            ", ".join(label for label in labels if label not in kept) or "no label",
            len(networks) + 1,
        )
    elif absent:
        log.warning(
            "The data lacks %s. The new network learns those from the earlier model's answers, so "
            "they may move. To drop them, set training.keep_labels = false.",
            ", ".join(absent),
        )


def _with_answers(
    source: SourceModel,
    corpus: Corpus,
    found: Sequence[Document],
    known: Collection[str],
    config: Config,
) -> Corpus:
    """The earlier model marks the `known` labels that a document was not annotated for, and the
    tasks that the data lacks."""
    corpus = replace(corpus, origin="It started from the weights of an earlier model.")
    absent = set(known) - set(corpus.labels)
    learned = {task.name for task in corpus.tasks}
    lacking = (task.missing_from(corpus.train) for task in tasks_of(source.whole))
    tasks = [task for task in lacking if task is not None and task.name in learned]
    unknown = [
        absent | {label for label in known if not (each.annotated or Coverage()).has_label(label)}
        for each in corpus.train
    ]
    if not any(unknown) and not tasks:
        return corpus
    gold = answered(corpus.train, source.model, tasks) if tasks else corpus.train
    labels = tuple(sorted({*corpus.labels, *absent}))
    lessons = [_completed(*own, labels, tasks) for own in zip(gold, found, unknown, strict=True)]
    dev = [d.with_entities(e for e in d.entities if e.label not in absent) for d in corpus.dev]
    dev = annotated_for({*corpus.labels, *labels_of(dev)}, dev)
    longest = max(corpus.longest_entity, source.whole.longest_entity)
    return replace(
        corpus,
        train=dev if corpus.dev is corpus.train else corpus.train,
        dev=dev,
        lessons=lessons,
        examples=examples_of(lessons, config, longest, corpus.tasks).examples,
        labels=labels,
        longest_entity=longest,
        origin=f"{corpus.origin} That model labelled the text for what it lacks.",
    )


def _completed(
    gold: Document,
    found: Document,
    unknown: set[str],
    labels: tuple[str, ...],
    tasks: Sequence[Task],
) -> Document:
    if (coverage := gold.annotated) and coverage.labels is not None:
        coverage = replace(coverage, labels=(*coverage.labels, *unknown))
    marked = (
        entity
        for entity in found.entities
        if entity.label in unknown
        or (entity.label in labels and any(task.finds(entity) for task in tasks))
    )
    entities = dict.fromkeys((*gold.entities, *marked))
    return replace(gold, entities=tuple(entities), annotated=coverage)


def _replayed(
    source: SourceModel, texts: list[Document], labels: list[str], config: Config, threads: int
) -> list[Example]:
    """The earlier model's scores for `labels` are the targets. Nothing else is known."""
    answers = (
        Document(
            each.text,
            [e for e in each.entities if e.label in labels and not e.fragments],
            annotated=Coverage(labels),
        )
        for each in annotate(texts if labels else [], source.model, _LOWEST_SCORE, threads)
    )
    return examples_of(answers, config, source.whole.longest_entity, soft=True).examples

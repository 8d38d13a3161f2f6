"""Checking the annotated data before the first step, and saying what is wrong with it."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from hashlib import sha256
from random import Random
from typing import NamedTuple

from nestner.architectures.reach import IN_PIECES, Reach
from nestner.architectures.registry import architecture_of, most_gaps
from nestner.config.settings import Config
from nestner.document import Document
from nestner.errors import NestnerError, suggest
from nestner.evaluation.metrics import score_metric
from nestner.log import log
from nestner.tasks.registry import TASKS
from nestner.tasks.task import Task, target_of
from nestner.teachers.drafts import MISSED_SHARE, is_draft
from nestner.text.alignment import Mark, Misfit, TokenSpan, align
from nestner.training.data.examples import Example, cut_paragraph
from nestner.training.transfer.add_labels import without_known_labels
from nestner.training.transfer.partial_labels import with_coverage
from nestner.training.transfer.source_model import SourceModel

# Even a corpus of short entities gives a model that can return ones this long.
_LEAST_ENTITY_LIMIT = 48


@dataclass
class Corpus:
    """The examples come from the `lessons`: the training documents, with whatever an earlier model
    added to them. `origin` tells the card what else the examples come from."""

    train: list[Document]
    dev: list[Document]
    lessons: list[Document]
    examples: list[Example]
    labels: tuple[str, ...]
    longest_entity: int
    tasks: tuple[Task, ...] = ()
    origin: str = ""
    partial_labels: tuple[str, ...] = ()

    @property
    def tokens(self) -> int:
        return sum(len(example.words) for example in self.examples)

    def with_labels(self, labels: tuple[str, ...]) -> "Corpus":
        return self.with_spans(lambda spans: [s for s in spans if s.label in labels], on_dev=True)

    def with_spans(
        self, select: Callable[[list[TokenSpan]], list[TokenSpan]], *, on_dev: bool
    ) -> "Corpus":
        """The same text, with only the gold that `select` keeps."""

        def selected(document: Document) -> Document:
            by_span = {TokenSpan(e.start, e.end, e.label): e for e in document.entities}
            return document.with_entities(by_span[span] for span in select(list(by_span)))

        examples = [replace(example, spans=select(example.spans)) for example in self.examples]
        dev = list(map(selected, self.dev)) if on_dev else self.dev
        return replace(self, examples=examples, dev=dev)


def fingerprint(*splits: Iterable[Document], with_coverage: bool = True) -> str:
    """Changes with anything in the data that could change the trained weights."""
    digest = sha256()
    for split in splits:
        for document in split:
            spans = list(dict.fromkeys((e.start, e.end, e.label) for e in document.entities))
            digest.update(ascii((document.text, spans, document.tokens)).encode())
            if with_coverage and document.annotated:
                digest.update(ascii(document.annotated).encode())
        digest.update(b"\0")
    return digest.hexdigest()


def prepare(
    train: Iterable[Document],
    dev: Iterable[Document] | None,
    config: Config,
    source: SourceModel | None = None,
) -> Corpus:
    """If the run adds to its `source`, only the labels that it lacks are learned."""
    documents, held_out = _checked(train, "training"), [] if dev is None else _checked(dev, "dev")
    partial_labels: tuple[str, ...] = ()
    if source:
        documents, held_out, partial_labels = with_coverage(documents, held_out, config, source)
    if source and source.is_added_to:
        documents = without_known_labels(source, documents)
        held_out = held_out and without_known_labels(source, held_out)
    if dev is None:
        documents, held_out = split_off_dev(
            documents, config.training.dev_share, config.training.seed
        )
    earlier = source if source and source.is_extended else None
    # A longer limit would move the windows, and so change what the earlier networks find.
    most = earlier.spec.longest_entity if earlier else config.head.max_entity_tokens
    tasks = _tasks(config, documents, held_out, source)
    examples, reach, lengths = examples_of(documents, config, most, tasks)
    _report_reach(reach, "Train")
    if not lengths:
        raise NestnerError("none of the training entities can be learned, for the reasons above.")
    labels, longest = tuple(sorted(lengths)), max(lengths.values())
    limit = most if earlier else min(max(_LEAST_ENTITY_LIMIT, longest + longest // 4), most)
    corpus = Corpus(documents, held_out, documents, examples, labels, limit, tasks)
    corpus.partial_labels = partial_labels
    for label in (label for group in config.crf.groups for label in group):
        if label not in labels:
            cause = f"crf.groups names {label!r}, which is not a label to learn."
            raise NestnerError(f"{cause} {suggest(label, labels)}")
    _check_coverage(corpus, config)
    _check_dev(corpus, config)
    return corpus


def with_dev_in_train(corpus: Corpus, config: Config) -> Corpus:
    """For a refit, which has the labels and the tasks of the first run."""
    dev = [d.with_entities(e for e in d.entities if e.label in corpus.labels) for d in corpus.dev]
    usable = [each for each in dev if all(task.can_learn(each) for task in corpus.tasks)]
    if left_out := len(dev) - len(usable):
        log.warning("Dev documents left out, for a value that train lacks: %d.", left_out)
    added = examples_of(usable, config, corpus.longest_entity, corpus.tasks).examples
    train = corpus.train + usable
    whole = replace(corpus, train=train, lessons=train, examples=corpus.examples + added)
    _check_coverage(whole, config)
    return whole


def split_off_dev(
    documents: list[Document], share: float, seed: int
) -> tuple[list[Document], list[Document]]:
    """Hold out whole documents. Copies of a text stay together, and every label stays in train."""
    copies: dict[str, list[Document]] = {}
    for document in documents:
        copies.setdefault(document.text, []).append(document)
    remaining = _label_counts(documents)
    texts = list(copies)
    Random(seed).shuffle(texts)
    held_out: set[str] = set()
    has_entities = False
    for text in texts:
        is_full = len(held_out) >= share * len(texts)
        if is_full and has_entities:
            break
        counts = _label_counts(copies[text])
        if all(remaining[label] > counts[label] for label in counts) and (counts or not is_full):
            held_out.add(text)
            remaining -= counts
            has_entities = has_entities or bool(counts)
    if not has_entities:
        log.warning(
            "Too few documents to split off a dev part, so the training data stands in for it. "
            "The dev scores will be far too high: give separate dev data to get real ones."
        )
        return documents, documents
    dev = [document for document in documents if document.text in held_out]
    log.info("No dev data given: %d of the %d documents are held out.", len(dev), len(documents))
    return [document for document in documents if document.text not in held_out], dev


def _checked(documents: Iterable[Document], role: str) -> list[Document]:
    listed = list(documents)
    if not all(isinstance(document, Document) for document in listed):
        raise NestnerError(f"the {role} data must be Documents, such as nestner.read(path) gives.")
    if not any(document.entities for document in listed):
        raise NestnerError(
            f"the {role} data has no entities, in {len(listed)} documents. "
            "`nestner stats FILE` shows what was read."
        )
    return listed


def _label_counts(documents: Sequence[Document]) -> Counter[str]:
    return Counter(entity.label for document in documents for entity in document.entities)


def _tasks(
    config: Config, train: list[Document], dev: list[Document], source: SourceModel | None
) -> tuple[Task, ...]:
    planned = [
        kind.planned(config, train, dev, kind.of(source.spec) if source else None)
        for kind in TASKS.values()
    ]
    if not architecture_of(config).learns_tasks:
        return ()
    return tuple(task for task in planned if task is not None)


class Examples(NamedTuple):
    """`lengths` has the tokens of each label's longest entity that can be learned."""

    examples: list[Example]
    reach: Reach
    lengths: dict[str, int]


def examples_of(
    documents: Iterable[Document],
    config: Config,
    longest: int,
    tasks: Sequence[Task] = (),
    *,
    soft: bool = False,
) -> Examples:
    """With `soft`, an entity's score is its target."""
    examples, reach, lengths = found = Examples([], Reach(), {})
    gaps = most_gaps(config)
    for document in documents:
        paragraphs, placements = align(document, config.encoder.text_rules)
        reach.add(placements, config, longest)
        # Two entities that end inside one word can become the same span.
        spans: list[dict[TokenSpan, float]] = [{} for _ in paragraphs]
        reachable = []
        for placement in placements:
            entity, number, span, *_ = placement
            if not span or span.end - span.start > longest or 0 < gaps < len(placement.gaps):
                continue
            reachable.append(placement)
            lengths[span.label] = max(lengths.get(span.label, 0), span.end - span.start)
            if not (gaps and placement.gaps):
                target = spans[number].get(span, 0.0) + target_of(entity, soft)
                spans[number][span] = min(1.0, target)
        marks: list[list[tuple[str, Mark]]] = [[] for _ in paragraphs]
        for task in tasks:
            for number, mark in task.marks(document, reachable, soft):
                marks[number].append((task.name, mark))
        for paragraph, gold, own in zip(paragraphs, spans, marks, strict=True):
            shortest = config.training.example_tokens
            for example in cut_paragraph(paragraph, gold, shortest, own, document.annotated):
                example.missed = MISSED_SHARE if is_draft(document) else 0.0
                examples.append(example)
    return found


def _check_coverage(corpus: Corpus, config: Config) -> None:
    unknown = [each for example in corpus.examples for each in example.unannotated]
    is_flat = any(example.flat_entities for example in corpus.examples)
    if not is_flat and all(set(corpus.labels) <= set(each.known) for each in unknown):
        return
    if not architecture_of(config).learns_soft_targets:
        raise NestnerError(
            "the data is annotated only in part, and this preset would learn the rest as having "
            "no entity. Use fast or accurate."
        )
    log.info("The data is annotated in part. What nobody looked for is not learned.")


def _check_dev(corpus: Corpus, config: Config) -> None:
    metric = config.training.select_by
    _report_reach(examples_of(corpus.dev, config, corpus.longest_entity).reach, "Dev")
    counts = _label_counts(corpus.dev)
    unknown = sorted(set(counts) - set(corpus.labels))
    if len(unknown) == len(counts):
        raise NestnerError(
            f"the dev labels ({', '.join(unknown)}) and the training labels "
            f"({', '.join(corpus.labels)}) have nothing in common. Check the two files."
        )
    for label in unknown:
        log.warning("  %d have the label %r, which train lacks.", counts[label], label)
    if not score_metric(metric, corpus.dev, corpus.dev).support:
        raise NestnerError(
            f"the dev data has nothing that the metric {metric!r} counts, so it cannot choose "
            "the best epoch. Select by another metric."
        )


def _report_reach(reach: Reach, part: str) -> None:
    if not reach.missed:
        log.info("%s: %d entities, all on spans that the model can reach.", part, reach.total)
        return
    log.warning(
        "%s: the model cannot reach %d of %d entities, and scoring counts those as missed:",
        *(part, reach.missed.total(), reach.total),
    )
    for reason, count in reach.missed.most_common():
        is_snapped = reason in (Misfit.INSIDE_WORD.value, Misfit.ON_SPACE.value)
        fate = "; learned at the nearest word boundaries" if is_snapped else ""
        if reason in (IN_PIECES, Misfit.NO_GAP.value):
            fate = "; learned as one stretch"
        if reason == Misfit.IN_ADDRESS.value:
            fate = "; to learn those, give --set encoder.text_rules=1"
        example = reach.examples[reason][:60]
        fate = fate if part == "Train" else ""
        log.warning("  %d %s, such as %r%s.", count, reason, example, fate)

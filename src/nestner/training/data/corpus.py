"""Checking the annotated data before the first step, and saying what is wrong with it."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from hashlib import sha256
from random import Random

from nestner.architectures.reach import IN_PIECES, Reach
from nestner.architectures.registry import architecture_of
from nestner.config.settings import Config
from nestner.config.spec import Attribute
from nestner.document import Document
from nestner.errors import NestnerError, suggest
from nestner.evaluation.metrics import score_metric
from nestner.log import log
from nestner.text.alignment import Misfit, TokenSpan, align
from nestner.training.data.attributes import attributes_to_learn, value_chances, with_known_values
from nestner.training.data.examples import Example, Mention, cut_paragraph
from nestner.training.transfer.add_labels import without_known_labels
from nestner.training.transfer.source_model import SourceModel

# Even a corpus of short entities gives a model that can return ones this long.
_LEAST_ENTITY_LIMIT = 48


@dataclass
class Corpus:
    """`origin` tells the card what else the examples come from."""

    train: list[Document]
    dev: list[Document]
    examples: list[Example]
    labels: tuple[str, ...]
    longest_entity: int
    origin: str = ""
    attributes: tuple[Attribute, ...] = ()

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
    earlier: SourceModel | None = None,
) -> Corpus:
    """With an `earlier` model, only the labels that it lacks are learned."""
    documents = _checked(train, "training", earlier)
    if dev is None:
        documents, held_out = split_off_dev(
            documents, config.training.dev_share, config.training.seed
        )
    else:
        held_out = _checked(dev, "dev", earlier)
    # A longer limit would move the windows, and so change what the earlier networks find.
    most = earlier.spec.longest_entity if earlier else config.head.max_entity_tokens
    examples, reach = examples_of(documents, config, most)
    spans = [span for example in examples for span in example.spans]
    spans += [mention.span for example in examples for mention in example.mentions]
    _report_reach(reach, "Train")
    if not spans:
        raise NestnerError("none of the training entities can be learned, for the reasons above.")
    longest = max(span.end - span.start for span in spans)
    limit = min(max(_LEAST_ENTITY_LIMIT, longest + longest // 4), most)
    labels = tuple(sorted({span.label for span in spans}))
    corpus = Corpus(documents, held_out, examples, labels, most if earlier else limit)
    corpus.attributes = attributes_to_learn(documents, held_out, config.head.attributes)
    for label in (label for group in config.crf.groups for label in group):
        if label not in labels:
            cause = f"crf.groups names {label!r}, which is not a label to learn."
            raise NestnerError(f"{cause} {suggest(label, labels)}")
    _check_coverage(corpus, config)
    _check_dev(corpus, config)
    return corpus


def with_dev_in_train(corpus: Corpus, config: Config) -> Corpus:
    """For a refit, which has the labels and the attributes of the first run."""
    dev = [d.with_entities(e for e in d.entities if e.label in corpus.labels) for d in corpus.dev]
    dev = with_known_values(dev, corpus.attributes)
    examples = corpus.examples + examples_of(dev, config, corpus.longest_entity)[0]
    whole = replace(corpus, train=corpus.train + dev, examples=examples)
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


def _checked(
    documents: Iterable[Document], role: str, earlier: SourceModel | None
) -> list[Document]:
    listed = list(documents) if isinstance(documents, Iterable) else [documents]
    if not all(isinstance(document, Document) for document in listed):
        raise NestnerError(f"the {role} data must be Documents, such as nestner.read(path) gives.")
    if not any(document.entities for document in listed):
        raise NestnerError(
            f"the {role} data has no entities, in {len(listed)} documents. "
            "`nestner stats FILE` shows what was read."
        )
    return without_known_labels(earlier, listed) if earlier else listed


def _label_counts(documents: Sequence[Document]) -> Counter[str]:
    return Counter(entity.label for document in documents for entity in document.entities)


def examples_of(
    documents: Iterable[Document], config: Config, longest: int, *, soft: bool = False
) -> tuple[list[Example], Reach]:
    """With `soft`, an entity's score is its target."""
    examples: list[Example] = []
    reach, most_gaps = Reach(), architecture_of(config).gaps(config)
    for document in documents:
        paragraphs, placements = align(document, tidy=config.encoder.tidy_text)
        # Two entities that end inside one word can become the same span.
        spans: list[dict[TokenSpan, float]] = [{} for _ in paragraphs]
        mentions: list[list[Mention]] = [[] for _ in paragraphs]
        reach.add(placements, config, longest)
        for entity, number, span, _, gaps in placements:
            if not span or span.end - span.start > longest or 0 < most_gaps < len(gaps):
                continue
            target, gaps = (entity.score or 0.0) if soft else 1.0, gaps[:most_gaps]
            if not gaps:
                spans[number][span] = min(1.0, spans[number].get(span, 0.0) + target)
            if gaps or config.head.attributes:
                mentions[number].append(Mention(span, gaps, target, value_chances(entity, soft)))
        for paragraph, gold, marked in zip(paragraphs, spans, mentions, strict=True):
            shortest = config.training.example_tokens
            examples.extend(cut_paragraph(paragraph, gold, shortest, marked, document.annotated))
    return examples, reach


def _check_coverage(corpus: Corpus, config: Config) -> None:
    unknown = [each for example in corpus.examples for each in example.unannotated]
    is_flat = any(example.opaque for example in corpus.examples)
    if not is_flat and all(set(corpus.labels) <= set(each.known) for each in unknown):
        return
    if config.head.architecture != "span":
        raise NestnerError(
            "the data is annotated only in part, and this preset would learn the rest as having "
            "no entity. Use fast or accurate."
        )
    log.info("The data is annotated in part. What nobody looked for is not learned.")


def _check_dev(corpus: Corpus, config: Config) -> None:
    metric = config.training.select_by
    _report_reach(examples_of(corpus.dev, config, corpus.longest_entity)[1], "Dev")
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
        example = reach.examples[reason][:60]
        log.warning("  %d %s, such as %r%s.", count, reason, example, fate * (part == "Train"))

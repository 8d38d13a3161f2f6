"""Recording what a corpus was annotated for, which may differ between those of one folder."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from nestner.coverage import Coverage
from nestner.document import Document
from nestner.errors import NestnerError
from nestner.formats.io.source import Reading
from nestner.formats.notes import listed, shown
from nestner.formats.spans.annotators import Item

# A smaller corpus may lack a label because of what it is about.
_LEAST_DOCUMENTS = 20
_LEAST_EXPECTED = 20


def covering(
    documents: Iterable[Document], labels: Sequence[str], flat: bool
) -> Iterator[Document]:
    """Each says that only `labels`, if any, were looked for. One that has another belies that."""
    for document in documents:
        others = sorted({entity.label for entity in document.entities} - set(labels))
        if labels and others:
            raise NestnerError(
                f"--annotated lacks the data's label {others[0]!r}. Add it, or --drop it."
            )
        own = document.annotated or Coverage()
        coverage = Coverage(labels or own.labels, own.stretches, flat or own.flat)
        yield replace(document, annotated=coverage)


def by_corpus(items: Iterable[Item], reading: Reading) -> Iterator[Item]:
    """With --own-labels, each gets its corpus's labels. Without, a plain difference is noted."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    sizes, waiting = Counter[str](), []
    for item in items:
        if reading.corpus or reading.options.own_labels:
            sizes[reading.corpus] += 1
            counts[reading.corpus].update(e.label for d in _documents(item) for e in d.entities)
        if reading.options.own_labels:
            waiting.append((reading.corpus, item))
        else:
            yield item
    for corpus, item in waiting:
        yield _covering(item, Coverage(counts[corpus]))
    large = {corpus: own for corpus, own in counts.items() if sizes[corpus] >= _LEAST_DOCUMENTS}
    for corpus, own in large.items() if not waiting else ():
        if lacking := _plainly_lacking(own, sum(large.values(), Counter()) - own):
            reading.notes.count(
                "CHECK THE DATA: its corpora have different labels. If each was annotated only "
                "for its own, --own-labels keeps them from teaching each other's away",
                example=f"{shown(corpus)} lacks {listed(lacking, 3)}",
            )


def _plainly_lacking(own: Counter[str], others: Counter[str]) -> list[str]:
    scale = own.total() / max(1, others.total())
    return [
        n for n, count in others.most_common() if not own[n] and scale * count >= _LEAST_EXPECTED
    ]


def _documents(item: Item) -> list[Document]:
    return [item] if isinstance(item, Document) else [each.document for each in item.versions]


def _covering(item: Item, coverage: Coverage) -> Item:
    """A document's own statement stands, unless it says only that it is flat."""

    def covered(document: Document) -> Document:
        own = document.annotated or Coverage()
        if own.labels is not None or own.stretches is not None:
            return document
        return replace(document, annotated=replace(coverage, flat=own.flat))

    if isinstance(item, Document):
        return covered(item)
    versions = [replace(each, document=covered(each.document)) for each in item.versions]
    return replace(item, blank=covered(item.blank), versions=versions)

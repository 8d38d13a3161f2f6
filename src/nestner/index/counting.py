"""Counting the mentions of each row, and the rows that occur together."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import Literal, NamedTuple, cast, get_args

from nestner.document import Document
from nestner.errors import NestnerError, suggest
from nestner.formats.io.spool import spooled
from nestner.formats.notes import Notes
from nestner.index.mentions import Mention, mentions_of, with_context, with_sentences
from nestner.index.merging import (
    AcrossTexts,
    Name,
    Spelling,
    acronyms_in,
    labelled_as_defined,
    merged_in_a_text,
    spelling_of,
)
from nestner.index.names import bare_name, is_person, person_name

Unit = Literal["sentence", "document"]
# A document's name, and its mentions, each with the number of its row.
CountedDocument = tuple[str, list[tuple[int, Mention]]]
# Their pairs would be two million.
_MOST_NAMES_TOGETHER = 2_000
# A row names only its first documents, so that memory does not grow with the texts.
_MOST_NAMED_DOCUMENTS = 20


class Entry(NamedTuple):
    """A row of an index. `variants` and `labels` count its mentions, the commonest first.

    `found_in` counts them in each of the first 20 documents that have any.
    """

    name: str
    label: str
    id: str
    mentions: int
    documents: int
    negated: int
    variants: dict[str, int]
    labels: dict[str, int]
    found_in: dict[str, int]


class Pair(NamedTuple):
    """Two entries. `together` counts the sentences, or the documents, that hold both.

    `relations` counts those from the first to the second by label, with those that have no
    direction. `reverse_relations` counts those from the second to the first.
    """

    first: Entry
    second: Entry
    together: int
    documents: int
    relations: dict[str, int]
    reverse_relations: dict[str, int]


@dataclass(slots=True)
class _Row:
    number: int
    id: str
    preferred_name: str = ""
    documents: int = 0
    negated: int = 0
    variants: Counter[str] = field(default_factory=Counter)
    labels: Counter[str] = field(default_factory=Counter)
    found_in: Counter[str] = field(default_factory=Counter)


@dataclass
class Counting:
    """Makes an index in two passes. Between them, the mentions wait in a temporary file.

    With `one_work`, all documents count as one text when names are merged.
    """

    labels: Sequence[str] = ()
    pairs_by: Unit | None = None
    one_work: bool = False
    descriptions: bool = False
    contexts: bool = False

    def __post_init__(self) -> None:
        self._notes = Notes()
        self._seen_labels: set[str] = set()
        self._rows: dict[Name, _Row] = {}
        self._together: Counter[tuple[int, int]] = Counter()
        self._pair_documents: Counter[tuple[int, int]] = Counter()
        self._related: dict[tuple[int, int], Counter[tuple[str, bool]]] = defaultdict(Counter)

    def __len__(self) -> int:
        return len(self._rows)

    def count(self, documents: Iterable[Document]) -> Iterator[CountedDocument]:
        """Count all the documents. The counts are whole once the last one has been yielded."""
        across = AcrossTexts()
        of_the_work: dict[Spelling, tuple[Name, ...]] = {}
        rows: dict[Name, Name] | None = None
        for name, mentions, merged in spooled(self._first_pass(documents, across, of_the_work)):
            if rows is None:
                rows = across.joined()
            named = [
                (rows.get(own, own), mention)
                for mention in mentions
                for own in (merged or of_the_work)[spelling_of(mention)]
            ]
            if self.labels:
                named = [(row, m) for row, m in named if (row.label or m.label) in self.labels]
            counted = list(self._counted(named, name))
            if self.pairs_by:
                self._count_pairs(counted, name)
                self._count_relations(named)
            yield name, counted

    def entries(self) -> dict[int, Entry]:
        """Each row by its number, the commonest first."""
        entries = {row.number: _entry(row) for row in self._rows.values()}
        return dict(sorted(entries.items(), key=lambda each: (-each[1].mentions, *each[1][:3])))

    def pairs(self, order: Iterable[int]) -> list[tuple[int, int, int, int]]:
        """Two rows' numbers and their two counts, the commonest first, and else in this order."""
        rank = {number: at for at, number in enumerate(order)}
        pairs = [
            (
                min(pair, key=rank.__getitem__),
                max(pair, key=rank.__getitem__),
                count,
                self._pair_documents[pair],
            )
            for pair, count in self._together.items()
        ]
        return sorted(pairs, key=lambda each: (-each[2], rank[each[0]], rank[each[1]]))

    def relations(self, first: int, second: int) -> tuple[dict[str, int], dict[str, int]]:
        """The two counts of a `Pair` of these rows."""
        forward, backward = Counter[str](), Counter[str]()
        for pair, own in ((first, second), forward), ((second, first), backward):
            for (label, is_directed), count in self._related.get(pair, Counter()).items():
                (own if is_directed else forward)[label] += count
        return dict(forward.most_common()), dict(backward.most_common())

    def _first_pass(
        self,
        documents: Iterable[Document],
        across: AcrossTexts,
        of_the_work: dict[Spelling, tuple[Name, ...]],
    ) -> Iterator[tuple[str, list[Mention], dict[Spelling, tuple[Name, ...]]]]:
        counts: Counter[Spelling] = Counter()
        acronyms: dict[str, str] = {}
        for number, document in enumerate(documents, 1):
            if not isinstance(document, Document):
                raise NestnerError(f"an index is made from documents, not from {document!r:.60}.")
            self._seen_labels.update(entity.label for entity in document.entities)
            mentions = mentions_of(document, self._notes, descriptions=self.descriptions)
            if self.pairs_by == "sentence":
                mentions = list(with_sentences(mentions, document))
            if self.contexts:
                mentions = [with_context(each, document.text) for each in mentions]
            defined = acronyms_in(document.text, mentions)
            mentions = [labelled_as_defined(each, defined) for each in mentions]
            counts.update(map(spelling_of, mentions))
            for short, long in defined.items():
                acronyms.setdefault(short, long.text)
            merged = {}
            if not self.one_work:
                merged = merged_in_a_text(counts, acronyms)
                across.add(counts, merged)
                counts, acronyms = Counter(), {}
            yield str(number if document.id is None else document.id), mentions, merged
        of_the_work.update(merged_in_a_text(counts, acronyms))
        across.add(counts, of_the_work)
        self._notes.report("index")
        for label in self.labels:
            if label not in self._seen_labels:
                known = sorted(self._seen_labels)
                raise NestnerError(f"no entity has the label {label!r}. {suggest(label, known)}")

    def _counted(
        self, named: Iterable[tuple[Name, Mention]], document: str
    ) -> Iterator[tuple[int, Mention]]:
        """A mention inside another of the same row is not counted again."""
        reach: dict[Name, int] = {}
        for name, mention in named:
            if name not in self._rows:
                self._rows[name] = _Row(len(self._rows), name.id)
            row = self._rows[name]
            row.documents += name not in reach
            if mention.end > reach.get(name, 0):
                reach[name] = mention.end
                row.negated += mention.is_negated
                row.variants[mention.text] += 1
                row.labels[mention.label] += 1
                if row.documents <= _MOST_NAMED_DOCUMENTS:
                    row.found_in[document] += 1
                row.preferred_name = row.preferred_name or dict(mention.concepts).get(name.id, "")
                yield row.number, mention

    def _count_pairs(self, counted: Sequence[tuple[int, Mention]], document: str) -> None:
        # For each row in each unit: where its first mention ends, and where its last one starts.
        units: dict[int, dict[int, tuple[int, int]]] = defaultdict(dict)
        for row, mention in counted:
            first_end, _ = units[mention.sentence].get(row, (mention.end, 0))
            units[mention.sentence][row] = first_end, mention.start
        found: Counter[tuple[int, int]] = Counter()
        for rows in units.values():
            if len(rows) > _MOST_NAMES_TOGETHER:
                raise NestnerError(
                    f"document {document} has {len(rows):,} names in one {self.pairs_by}. "
                    f"Pairs are counted among at most {_MOST_NAMES_TOGETHER:,}: "
                    "choose fewer with --labels."
                )
            for one, other in combinations(sorted(rows), 2):
                # A name that only ever lies inside the other is no pair with it.
                if rows[one][0] <= rows[other][1] or rows[other][0] <= rows[one][1]:
                    found[one, other] += 1
        self._together.update(found)
        self._pair_documents.update(found.keys())

    def _count_relations(self, named: Sequence[tuple[Name, Mention]]) -> None:
        """Related rows are a pair even if one lies inside the other, or in another sentence."""
        rows = defaultdict(list)
        for name, mention in named:
            rows[mention.number].append(self._rows[name].number)
        for name, mention in named:
            head = self._rows[name].number
            for label, number, is_directed in mention.relations:
                for tail in set(rows[number]) - {head}:
                    self._related[head, tail][label, is_directed] += 1
                    self._together[min(head, tail), max(head, tail)] += 0


def checked_unit(unit: str) -> Unit:
    if unit not in get_args(Unit):
        raise NestnerError(f"pairs are counted by sentence or by document, not by {unit!r}.")
    return cast(Unit, unit)


def _entry(row: _Row) -> Entry:
    variants, labels = dict(row.variants.most_common()), dict(row.labels.most_common())
    label = next(iter(labels))
    name = row.preferred_name or _best_variant(variants, label)
    counts = row.labels.total(), row.documents, row.negated
    return Entry(name, label, row.id, *counts, variants, labels, dict(row.found_in))


def _best_variant(variants: Iterable[str], label: str) -> str:
    """The commonest that is a person's full name, or else no acronym or heading."""
    if not is_person(label):
        return min(variants, key=lambda text: sum(map(str.isupper, text)) > len(text) / 2)
    return min(
        map(bare_name, variants),
        key=lambda text: (not person_name(text).is_full, text[1:2].isupper()),
    )

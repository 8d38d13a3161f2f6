"""Building an index. `build_index` is public."""

import os
from collections.abc import Iterable
from typing import NamedTuple

from nestner.document import Document
from nestner.formats.api import stream
from nestner.index.counting import Counting, Entry, Pair, Unit, checked_unit


class Index(NamedTuple):
    """The entries and, if they were asked for, the pairs. In both, the commonest come first."""

    entries: list[Entry]
    pairs: list[Pair]


def build_index(
    documents: Iterable[Document] | str | os.PathLike[str],
    *,
    labels: Iterable[str] = (),
    pairs: Unit | None = None,
    one_work: bool = False,
    descriptions: bool = False,
) -> Index:
    """An entry for each concept or name in tagged or annotated documents, with its variants merged.

    Args:
        documents: the documents, which are read once, or the path of a file or a folder of them.
        labels: list only the entries with these labels.
        pairs: "sentence" or "document", to count which entries occur together in one.
        one_work: the documents are parts of one text, so a surname means one person in all.
        descriptions: keep people and places that are not named, such as "his wife".
    """
    if isinstance(documents, str | os.PathLike):
        documents = stream(documents)
    wanted = [labels] if isinstance(labels, str) else list(labels)
    counting = Counting(wanted, checked_unit(pairs) if pairs else None, one_work, descriptions)
    for _ in counting.count(documents):
        pass
    return index_of(counting)


def index_of(counting: Counting) -> Index:
    entries = counting.entries()
    pairs = [
        Pair(entries[a], entries[b], together, documents, *counting.relations(a, b))
        for a, b, together, documents in counting.pairs(entries)
    ]
    return Index(list(entries.values()), pairs)

"""What a corpus holds: the rows of the Multiple LSTM-CRF paper's Table 1, and distributions."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from nestner.architectures.reach import Reach, unreachable
from nestner.architectures.registry import PRESETS
from nestner.document import Document
from nestner.evaluation.attribute_values import value_name
from nestner.evaluation.entity_table import EntityTable, labels_of
from nestner.evaluation.lengths import length_in, tokens_of
from nestner.nesting import is_crossing
from nestner.relations import relations_of


@dataclass(frozen=True)
class CorpusStats:
    """From `nested` to `discontinuous`, each field counts entities, and they overlap."""

    documents: int
    sentences: int
    tokens: int
    entities: int
    nested: int
    different_type: int
    same_type: int
    multi_label: int
    crossing: int
    discontinuous: int
    nestings: int
    labels: dict[str, int]
    attributes: dict[str, int]
    relations: dict[str, int]
    lengths: dict[int, int]
    depths: dict[int, int]
    reach: dict[str, Reach]

    @property
    def average_sentence_length(self) -> float | None:
        return self.tokens / self.sentences if self.sentences else None

    @property
    def average_entity_length(self) -> float | None:
        tokens = sum(length * times for length, times in self.lengths.items())
        return tokens / self.entities if self.entities else None

    @property
    def nested_share(self) -> float | None:
        return self.nested / self.entities if self.entities else None

    def to_dict(self) -> dict[str, Any]:
        values = {name: value for name, value in vars(self).items() if name != "reach"}
        return values | {
            "average_sentence_length": self.average_sentence_length,
            "average_entity_length": self.average_entity_length,
            "nested_share": self.nested_share,
            "recall_ceilings": {
                preset: {"ceiling": reach.ceiling, "missed": dict(reach.missed)}
                for preset, reach in self.reach.items()
            },
        }


def corpus_stats(documents: Sequence[Document]) -> CorpusStats:
    table = EntityTable(documents, sorted(labels_of(documents)))
    groups = table.groups
    tokens = 0
    lengths: Counter[int] = Counter()
    for document in documents:
        spans = tokens_of(document)
        tokens += len(spans)
        lengths.update(length_in(spans, entity) for entity in document.entities)
    values = Counter(value_name(*x) for each in table.entities for x in each.attributes.items())
    related = Counter(each.label for document in documents for each in relations_of(document))
    return CorpusStats(
        documents=len(documents),
        sentences=sum(map(_sentence_count, documents)),
        tokens=tokens,
        entities=len(table.entities),
        nested=int(np.sum(~groups.is_flat())),
        different_type=int(np.sum(groups.is_in_different_type_unit())),
        same_type=int(np.sum(groups.is_in_same_type_unit())),
        multi_label=int(np.sum(groups.labels_on_span[groups.span] > 1)),
        crossing=int(np.sum(is_crossing(table.start, table.end))),
        discontinuous=sum(len(entity.fragments) > 1 for entity in table.entities),
        nestings=int(np.sum(groups.is_outer())),
        labels=dict(sorted(Counter(entity.label for entity in table.entities).items())),
        attributes=dict(sorted(values.items())),
        relations=dict(sorted(related.items())),
        lengths=dict(sorted(lengths.items())),
        depths=dict(sorted(Counter(table.depths.tolist()).items())),
        reach=unreachable(documents, PRESETS),
    )


def _sentence_count(document: Document) -> int:
    if document.sentences is not None:
        return len(document.sentences)
    return sum(1 for line in document.text.splitlines() if line.strip())

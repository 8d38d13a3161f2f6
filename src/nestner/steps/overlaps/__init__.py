"""Labels whose entities never overlap each other, so that overlapping ones are rivals."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from nestner.architectures.registry import architecture_of
from nestner.config.settings import Config
from nestner.config.spec import ModelSpec
from nestner.document import Document, Entity
from nestner.steps.step import Options, Step


@dataclass
class Overlaps(Step):
    """Of two overlapping entities with the same one of `disjoint_labels`, the better one stays."""

    name = "overlaps"
    selects_entities = True

    disjoint_labels: Sequence[str]

    def __call__(self, document: Document) -> Document:
        kept = without_weaker_rivals(document.entities, self.disjoint_labels)
        return document if len(kept) == len(document.entities) else document.with_entities(kept)

    @classmethod
    def planned(
        cls,
        config: Config,
        gold: Sequence[Document],
        labels: Sequence[str],
        earlier: ModelSpec | None,
    ) -> Options | None:
        if not architecture_of(config).scores_spans_apart:
            return None
        may_overlap = self_overlapping(gold, config.head.fragments)
        return _options(labels, may_overlap | (_overlapping_in(earlier) if earlier else set()))

    @classmethod
    def joined(cls, members: Sequence[ModelSpec]) -> Options | None:
        labels = {label for member in members for label in member.labels}
        return _options(labels, {label for member in members for label in _overlapping_in(member)})

    def limits(self) -> list[str]:
        labels = ", ".join(self.disjoint_labels)
        return [f"As in its data, none of these labels overlaps itself: {labels}."]


def _options(labels: Iterable[str], may_overlap: set[str]) -> Options | None:
    disjoint = sorted(set(labels) - may_overlap)
    return {"disjoint_labels": disjoint} if disjoint else None


def _overlapping_in(spec: ModelSpec) -> set[str]:
    return set(spec.labels).difference(spec.steps.get(Overlaps.name, {}).get("disjoint_labels", ()))


def self_overlapping(documents: Iterable[Document], skip_pieces: bool = True) -> set[str]:
    """The labels of which two entities overlap somewhere. Those in pieces are no one's rivals."""
    labels = set()
    for document in documents:
        ends: dict[str, int] = {}
        for entity in (e for e in document.entities if not (skip_pieces and e.fragments)):
            if entity.start < ends.get(entity.label, 0):
                labels.add(entity.label)
            ends[entity.label] = entity.end
    return labels


def without_weaker_rivals(entities: Sequence[Entity], labels: Collection[str]) -> Sequence[Entity]:
    """Best first, an entity with one of `labels` stays unless it overlaps one of its label that
    stayed. So a lower threshold only ever adds entities."""
    size = max((entity.end for entity in entities), default=0)
    by_label = defaultdict(list)
    for entity in entities:
        if entity.label in labels and not entity.fragments:
            by_label[entity.label].append(entity)
    beaten = set()
    for rivals in by_label.values():
        taken = bytearray(size)
        for entity in sorted(rivals, key=lambda entity: -(entity.score or 0)):
            if taken.find(1, entity.start, entity.end) < 0:
                taken[entity.start : entity.end] = b"\1" * (entity.end - entity.start)
            else:
                beaten.add(entity)
    return [entity for entity in entities if entity not in beaten] if beaten else entities

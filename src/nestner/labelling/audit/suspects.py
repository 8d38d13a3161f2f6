"""Ranking the changes to an annotation by how much likelier each would make it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from nestner.document import Document, Entity, Span
from nestner.labelling.audit.evidence import Evidence

MISSING, SPURIOUS = "missing entity", "no entity"
LABEL, BOUNDARY, TWO_WAYS = "wrong label", "wrong boundary", "labelled in two ways"
# The evidence for the new entity and that against the old one mostly say the same thing.
_SHARE_OF_EACH = 0.5
# A span has many neighbours that could be its boundary, and an entity that no model knows is more
# often rare than wrong.
_HANDICAPS = {MISSING: 0.0, LABEL: 0.0, BOUNDARY: 1.0, SPURIOUS: 2.0}
_LEAST_STRENGTH = -1.0


class Suspect(NamedTuple):
    """In the document with this index, `suggested` would take the place of `marked`."""

    document: int
    kind: str
    marked: Entity | None
    suggested: Entity | None
    strength: float

    @property
    def span(self) -> Span:
        entity = self.marked or self.suggested
        assert entity
        return entity.start, entity.end


def suspects_in(gold: Sequence[Document], predicted: Sequence[Document]) -> list[Suspect]:
    """Strongest first. No span is in two of them."""
    evidence = Evidence(gold, predicted)
    changes = [
        Suspect(number, kind, old, new, strength)
        for number, document in enumerate(gold)
        for kind, old, new, odds in _changes(number, document, evidence)
        if (strength := odds - _HANDICAPS[kind]) > _LEAST_STRENGTH
    ]
    suspects: list[Suspect] = []
    used: set[tuple[int, int, int]] = set()
    for change in sorted(changes, key=lambda each: -each.strength):
        number, kind, old, new, _ = change
        spans = {(number, each.start, each.end) for each in (old, new) if each}
        if used.isdisjoint(spans):
            used |= spans
            has_two_ways = kind == LABEL and new and evidence.is_marked_elsewhere(number, new)
            suspects.append(change._replace(kind=TWO_WAYS) if has_two_ways else change)
    return suspects


def _changes(
    number: int, document: Document, evidence: Evidence
) -> Iterator[tuple[str, Entity | None, Entity | None, float]]:
    """Each with its kind, the old entity, the new one, and the log odds in its favour."""
    marked = {e: evidence.log_odds(number, e) for e in document.entities if not e.fragments}
    for old, odds in marked.items():
        yield SPURIOUS, old, None, -_SHARE_OF_EACH * odds
    for new in evidence.candidates[number]:
        if new not in marked:
            yield MISSING, None, new, evidence.log_odds(number, new)
            for old in evidence.overlapping(number, new):
                if old in marked and (kind := _kind_of_change(old, new)):
                    gain = evidence.log_odds(number, new, without=old) - marked[old]
                    yield kind, old, new, _SHARE_OF_EACH * gain


def _kind_of_change(old: Entity, new: Entity) -> str | None:
    if (old.start, old.end) == (new.start, new.end):
        return LABEL
    return BOUNDARY if old.label == new.label else None

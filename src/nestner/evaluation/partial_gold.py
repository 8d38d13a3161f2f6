"""Gold that was annotated only in part judges only that part."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from itertools import accumulate

from nestner.coverage import Coverage
from nestner.document import Document, Entity


def judged(gold: Document, predicted: Document) -> Document:
    """Without the unmarked entities that nobody looked for."""
    if not (coverage := gold.annotated):
        return predicted
    marked = set(gold.entities)
    opaque = gold.entities if coverage.flat else ()
    inside = within(opaque)
    inside_own = {
        label: within(each for each in opaque if each.label == label)
        for label in {each.label for each in predicted.entities}
    }
    return predicted.with_entities(
        each
        for each in predicted.entities
        if each in marked
        or (
            coverage.has_label(each.label)
            and coverage.has_span(each.start, each.end)
            and (not inside(each) or inside_own[each.label](each))
        )
    )


def within(entities: Iterable[Entity]) -> Callable[[Entity], bool]:
    """A test of whether an entity lies inside one of these, and is shorter."""
    spans = sorted((each.start, each.end) for each in entities)
    starts, furthest = [start for start, _ in spans], [0, *accumulate((e for _, e in spans), max)]
    return lambda entity: (
        furthest[bisect_left(starts, entity.start)] >= entity.end
        or furthest[bisect_right(starts, entity.start)] > entity.end
    )


def annotated_for(labels: Collection[str], documents: Iterable[Document]) -> list[Document]:
    """The same documents, saying that they were annotated for no other label."""
    return [
        replace(each, annotated=(each.annotated or Coverage()).only(labels)) for each in documents
    ]

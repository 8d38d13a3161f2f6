"""Which of a model's entities a caller wants: by label, by score and by nesting."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from numbers import Real
from typing import Literal, get_args

from nestner.document import Document, Entity
from nestner.errors import NestnerError, suggest
from nestner.relations import with_own_entities

Thresholds = float | Mapping[str, float] | None
Nesting = Literal["all", "outermost", "innermost"]


class Selection:
    """The model runs at the threshold `lowest`, and `of` narrows what it finds."""

    def __init__(
        self,
        known: Sequence[str],
        default: float,
        threshold: Thresholds,
        labels: Iterable[str] | None,
        nesting: Nesting,
    ) -> None:
        if not isinstance(threshold, Mapping):
            threshold = {} if threshold is None else {"*": threshold}
        wanted = known if labels is None else [labels] if isinstance(labels, str) else list(labels)
        for label in (*wanted, *threshold.keys() - {"*"}):
            if label not in known:
                raise NestnerError(
                    f"the model has no label {label!r}. {suggest(str(label), known)}"
                )
        if not wanted:
            raise NestnerError(f"no label is left to keep. Choose from: {', '.join(known)}.")
        for score in threshold.values():
            if not (isinstance(score, Real | float) and 0 <= score <= 1):
                raise NestnerError(f"the threshold must be from 0 to 1, not {score}.")
        if nesting not in (choices := get_args(Nesting)):
            raise NestnerError(
                f"{nesting!r} is no kind of nesting. {suggest(str(nesting), choices)}"
            )
        self._least = {label: threshold.get(label, threshold.get("*", default)) for label in wanted}
        self._nesting = nesting
        self.lowest = min(self._least.values())
        self._keeps_all = nesting == "all" and self._least == dict.fromkeys(known, self.lowest)

    def of(self, documents: Iterator[Document]) -> Iterator[Document]:
        if self._keeps_all:
            return documents
        return (
            with_own_entities(each.with_entities(self._chosen(each.entities))) for each in documents
        )

    def _chosen(self, found: Sequence[Entity]) -> list[Entity]:
        least = self._least
        kept = [e for e in found if e.label in least and (e.score or 0) >= least[e.label]]
        if self._nesting == "all":
            return kept
        # Spans come by start, longest first. An outermost one ends after all before it, and an
        # innermost one before all after it.
        step = 1 if self._nesting == "outermost" else -1
        spans, record = set(), float("-inf")
        for entity in kept[::step]:
            if step * entity.end > record:
                record = step * entity.end
                spans.add((entity.start, entity.end))
        return [entity for entity in kept if (entity.start, entity.end) in spans]

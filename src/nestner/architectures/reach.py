"""The gold entities that a model could not return even if it learned perfectly."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from operator import attrgetter

from nestner.architectures.registry import beyond_architecture, most_gaps
from nestner.config.settings import Config
from nestner.document import Document
from nestner.text.alignment import Placement, align

IN_PIECES = "are discontinuous, which this kind of model cannot output"


@dataclass
class Reach:
    """`missed` counts entities by reason; a reason completes "these entities ..."."""

    total: int = 0
    missed: Counter[str] = field(default_factory=Counter)
    examples: dict[str, str] = field(default_factory=dict)

    @property
    def ceiling(self) -> float | None:
        """The highest recall that is possible, or None without any gold."""
        return 1 - self.missed.total() / self.total if self.total else None

    def add(self, placements: Sequence[Placement], config: Config, longest_entity: int) -> None:
        """Count the entities of one document."""
        self.total += len(placements)
        gaps = most_gaps(config)
        too_many = f"have over {gaps + 1} pieces" if gaps else IN_PIECES
        for _, paragraph in groupby(placements, attrgetter("paragraph")):
            fitting = {}
            for placement in paragraph:
                span = placement.span
                if placement.misfit:
                    self._miss(placement, placement.misfit.value)
                elif span and span.end - span.start > longest_entity:
                    self._miss(placement, f"are longer than {longest_entity} tokens")
                elif len(placement.gaps) > gaps:
                    self._miss(placement, too_many)
                elif span and not placement.gaps:
                    fitting[span] = placement
            for span, reason in sorted(beyond_architecture(list(fitting), config).items()):
                self._miss(fitting[span], reason)

    def _miss(self, placement: Placement, reason: str) -> None:
        self.missed[reason] += 1
        self.examples.setdefault(reason, placement.entity.text)


def unreachable(documents: Iterable[Document], configs: Mapping[str, Config]) -> dict[str, Reach]:
    """What a model with each of these settings cannot return from `documents`."""
    reaches = {name: Reach() for name in configs}
    for document in documents:
        placements = align(document)[1]
        for name, config in configs.items():
            reaches[name].add(placements, config, config.head.max_entity_tokens)
    return reaches

"""The results of an evaluation."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

from nestner.evaluation.metrics import METRICS
from nestner.evaluation.near_misses import ERROR_KINDS, Confusion, Mistake
from nestner.evaluation.relations import RELATION_ERROR_KINDS, RelationMistake, relation_macro_f1
from nestner.evaluation.reliability import Reliability
from nestner.evaluation.score import Score


@dataclass(frozen=True, repr=False)
class Report:
    """One system's scores against the gold. docs/evaluation.md defines each of them."""

    documents: int
    overall: Score
    flat: Score
    nested: Score
    inner: Score
    outer: Score
    nesting: Score
    me: Score
    ndt: Score
    nst: Score
    lenient: Score
    role_matched: Mapping[str, Score]
    labels: Mapping[str, Score]
    lengths: Mapping[str, Score]
    depths: Mapping[str, Score]
    novelty: Mapping[str, Score]
    errors: Sequence[Mistake]
    confusion: Confusion
    calibration: Reliability
    discontinuous: Score = field(default=Score(0, 0, 0))
    attributes: Mapping[str, Score] = field(default_factory=dict)
    attributes_on_gold: Mapping[str, Score] = field(default_factory=dict)
    concepts: Mapping[str, Score] = field(default_factory=dict)
    concepts_on_gold: Mapping[str, Score] = field(default_factory=dict)
    relations: Mapping[str, Score] = field(default_factory=dict)
    relations_on_gold: Mapping[str, Score] = field(default_factory=dict)
    relation_errors: Sequence[RelationMistake] = ()

    @property
    def metrics(self) -> dict[str, Score]:
        """The nine, `lenient`, and `discontinuous` if either side has such an entity."""
        in_pieces = bool(self.discontinuous.support or self.discontinuous.spurious)
        names = [*METRICS, "lenient"] + ["discontinuous"] * in_pieces
        return {name: getattr(self, name) for name in names}

    @property
    def macro_f1(self) -> float | None:
        """The mean F1 of the labels that the gold has."""
        defined = [score.f1 for score in self.labels.values() if score.f1 is not None]
        return fmean(defined) if defined else None

    @property
    def error_counts(self) -> dict[str, int]:
        """Those of relations follow, if any were scored."""
        counts = Counter(error.kind for error in self.errors)
        counts.update(error.kind for error in self.relation_errors)
        kinds = ERROR_KINDS | RELATION_ERROR_KINDS if self.relations else ERROR_KINDS
        return {kind: counts[kind] for kind in kinds}

    def to_dict(self) -> dict[str, Any]:
        """The object that `nestner evaluate --json` prints. It holds no document's text."""
        splits = ["role_matched", "labels", "lengths", "depths"]
        optional = ("novelty", "attributes", "attributes_on_gold", "concepts", "concepts_on_gold")
        of_relations = [each for each in ("relations", "relations_on_gold") if getattr(self, each)]
        splits += [split for split in optional if getattr(self, split)] + of_relations
        cells = sorted(self.confusion.items(), key=lambda cell: [name or "" for name in cell[0]])
        return {
            **{name: score.to_dict() for name, score in self.metrics.items()},
            "macro_f1": self.macro_f1,
            **{f"{each}_macro_f1": relation_macro_f1(getattr(self, each)) for each in of_relations},
            **{
                split: {name: score.to_dict() for name, score in getattr(self, split).items()}
                for split in splits
            },
            "errors": self.error_counts,
            "confusion": [
                {"gold": gold, "predicted": predicted, "count": count}
                for (gold, predicted), count in cells
            ],
            "calibration": self.calibration.to_dict(),
            "documents": self.documents,
        }

    def __repr__(self) -> str:
        values = ((name, getattr(self, name).f1) for name in METRICS)
        shown = ", ".join(f"{name}={f1 and round(f1, 4)}" for name, f1 in values)
        return f"<Report of {self.documents} documents, F1: {shown}>"


@dataclass(frozen=True, slots=True)
class Difference:
    """A system's F1 minus the baseline's, its 95% interval, and its two-sided p-value."""

    f1: float | None
    interval: tuple[float, float] | None
    p_value: float | None

    def to_dict(self) -> dict[str, Any]:
        interval = None if self.interval is None else list(self.interval)
        return {"f1": self.f1, "f1_interval": interval, "p_value": self.p_value}


@dataclass(frozen=True)
class Comparison:
    """Several systems on one gold. `differences` sets each against the first, per metric."""

    reports: Mapping[str, Report]
    differences: Mapping[str, Mapping[str, Difference]]

    @property
    def baseline(self) -> str:
        return next(iter(self.reports))

    @property
    def error_kinds(self) -> dict[str, str]:
        """The name of each kind of error that is counted."""
        has_relations = any(report.relations for report in self.reports.values())
        return ERROR_KINDS | RELATION_ERROR_KINDS if has_relations else ERROR_KINDS

    def to_dict(self) -> dict[str, Any]:
        """The object that `nestner evaluate --json` prints for several systems."""
        return {
            "systems": {name: report.to_dict() for name, report in self.reports.items()},
            "baseline": self.baseline,
            "differences": {
                name: {metric: each.to_dict() for metric, each in metrics.items()}
                for name, metrics in self.differences.items()
            },
        }

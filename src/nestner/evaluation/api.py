"""Scores predictions against a gold: `evaluate` for one system, `compare` for several."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from nestner.document import Document
from nestner.errors import NestnerError
from nestner.evaluation import breakdowns
from nestner.evaluation.alignment import align, documents_of
from nestner.evaluation.attribute_values import score_values
from nestner.evaluation.concepts import score_concepts
from nestner.evaluation.entity_table import match_sides
from nestner.evaluation.label_warnings import warn_about_labels
from nestner.evaluation.metrics import METRICS, ROLES, count_metric, count_role_matched, total
from nestner.evaluation.near_misses import count_lenient, find_mistakes, label_confusion
from nestner.evaluation.partial_gold import judged
from nestner.evaluation.relations import score_relations
from nestner.evaluation.reliability import reliability
from nestner.evaluation.report import Comparison, Difference, Report
from nestner.evaluation.significance import Floats, bootstrap_f1, f1_of, interval, randomization_p
from nestner.log import log
from nestner.nesting import Integers

__all__ = ["Comparison", "Report", "compare", "evaluate"]

_TESTED = (*METRICS, "discontinuous", "lenient")
_FEW_DOCUMENTS = 20


def evaluate(
    gold: Iterable[Document],
    predicted: Iterable[Document],
    *,
    qualified: Iterable[Document] | None = None,
    train: Iterable[Document] | None = None,
    intervals: bool = False,
    resamples: int = 1000,
    seed: int = 0,
) -> Report:
    """Score `predicted` against `gold`. Documents that do not line up are refused.

    `train` adds scores for the entities seen and unseen in it. `intervals` adds a 95% interval
    to each metric's F1, from `resamples` bootstrap draws of the documents. `qualified` is the
    gold with a model's attributes, concepts and relations, from `Tagger.qualify`, and adds their
    scores on gold spans.
    """
    benchmark = _Benchmark(gold, train, intervals, resamples, seed, resampling=intervals)
    return benchmark.score(predicted, qualified, None).report


def compare(
    gold: Iterable[Document],
    systems: Mapping[str, Iterable[Document]],
    *,
    qualified: Mapping[str, Iterable[Document]] | None = None,
    train: Iterable[Document] | None = None,
    intervals: bool = False,
    resamples: int = 1000,
    seed: int = 0,
) -> Comparison:
    """Score each of the named `systems` as `evaluate` does, and test it against the first."""
    if not isinstance(systems, Mapping) or not systems:
        raise NestnerError('give the systems by name, as in {"old": documents, "new": documents}.')
    resampling = intervals or len(systems) > 1
    benchmark = _Benchmark(gold, train, intervals, resamples, seed, resampling=resampling)
    results = {
        name: benchmark.score(predicted, (qualified or {}).get(name), name)
        for name, predicted in systems.items()
    }
    baseline, *others = results
    return Comparison(
        {name: result.report for name, result in results.items()},
        {name: benchmark.differences(results[baseline], results[name]) for name in others},
    )


@dataclass
class _Result:
    report: Report
    counts: Integers  # (documents, metrics, 3)
    samples: Floats  # F1 as (resamples, metrics), with no rows if nothing was resampled


class _Benchmark:
    """What all systems share: the gold, the training entities and the random draws."""

    def __init__(
        self,
        gold: Iterable[Document],
        train: Iterable[Document] | None,
        intervals: bool,
        resamples: int,
        seed: int,
        *,
        resampling: bool,
    ) -> None:
        if resamples < 100:
            raise NestnerError(f"{resamples} resamples are too few. Ask for 100 or more.")
        if seed < 0:
            raise NestnerError(f"the seed must be 0 or more, not {seed}.")
        self.gold = documents_of(gold, "gold")
        if not self.gold:
            raise NestnerError("the gold has no documents, so there is nothing to score.")
        self.known = None
        if train is not None:
            self.known = breakdowns.entity_texts(documents_of(train, "training set"))
            if not self.known:
                log.warning("warning: the training set has no entities, so all are unseen.")
        self.intervals, self.resamples, self.seed = intervals, resamples, seed
        self.resampling = resampling and _can_resample(self.gold)

    def score(
        self,
        predicted: Iterable[Document],
        qualified: Iterable[Document] | None,
        system: str | None,
    ) -> _Result:
        aligned = align(self.gold, documents_of(predicted, "prediction"), system)
        aligned = _within_gold(self.gold, aligned)
        if qualified is not None:
            qualified = align(self.gold, documents_of(qualified, "qualified gold"), system)
        end_to_end, on_gold = score_values(self.gold, aligned, qualified)
        concepts, concepts_on_gold = score_concepts(self.gold, aligned, qualified)
        relations = score_relations(self.gold, aligned, qualified)
        sides = match_sides(self.gold, aligned)
        columns = [count_metric(name, *sides) for name in _TESTED[:-1]]
        columns.append(count_lenient(*sides))
        columns += [count_role_matched(role, *sides) for role in ROLES]
        counts = np.stack(columns, axis=1)
        samples = np.empty((0, len(columns)))
        if self.resampling:
            samples = bootstrap_f1(counts, self.resamples, self.seed)
        scores = [
            total(column, interval(samples[:, index]) if self.intervals else None)
            for index, column in enumerate(columns)
        ]
        mistakes = find_mistakes(*sides)
        report = Report(
            documents=len(self.gold),
            **dict(zip(_TESTED, scores, strict=False)),
            role_matched=dict(zip(ROLES, scores[len(_TESTED) :], strict=True)),
            labels=breakdowns.by_label(*sides),
            lengths=breakdowns.by_length(*sides),
            depths=breakdowns.by_depth(*sides),
            novelty={} if self.known is None else breakdowns.by_novelty(*sides, self.known),
            errors=mistakes,
            confusion=label_confusion(sides[0], mistakes),
            calibration=reliability(sides[1]),
            attributes=end_to_end,
            attributes_on_gold=on_gold,
            concepts=concepts,
            concepts_on_gold=concepts_on_gold,
            relations=relations.end_to_end,
            relations_on_gold=relations.on_gold,
            relation_errors=relations.errors,
        )
        warn_about_labels(report.labels, system)
        return _Result(report, counts, samples)

    def differences(self, baseline: _Result, other: _Result) -> dict[str, Difference]:
        change = f1_of(other.counts.sum(axis=0)) - f1_of(baseline.counts.sum(axis=0))
        p_values = np.full(len(change), np.nan)
        if self.resampling:
            p_values = randomization_p(baseline.counts, other.counts, self.resamples, self.seed)
        return {
            name: Difference(
                _defined(change[index]),
                interval((other.samples - baseline.samples)[:, index]),
                _defined(p_values[index]),
            )
            for index, name in enumerate(_TESTED)
            if name in baseline.report.metrics or name in other.report.metrics
        }


def _within_gold(gold: Sequence[Document], predicted: Sequence[Document]) -> list[Document]:
    kept = list(map(judged, gold, predicted))
    if left_out := sum(
        len(a.entities) - len(b.entities) for a, b in zip(predicted, kept, strict=True)
    ):
        log.info(
            "note: %d predicted entities lie outside what the gold annotates, and are not scored.",
            left_out,
        )
    return kept


def _can_resample(gold: Sequence[Document]) -> bool:
    if len(gold) == 1:
        log.warning(
            "warning: intervals and significance tests resample documents, and the gold is a "
            "single one, so they are left out. Split it into several documents."
        )
    elif len(gold) < _FEW_DOCUMENTS:
        log.warning(
            "warning: intervals resample documents, and with only %d they tend to be too narrow.",
            len(gold),
        )
    return len(gold) > 1


def _defined(value: float) -> float | None:
    return None if math.isnan(value) else float(value)

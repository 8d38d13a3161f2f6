"""The `span` architecture's decoder."""

import numpy as np

from nestner.config.spec import ModelSpec
from nestner.decoding.candidates import plausible_spans
from nestner.decoding.graphs import Arrays, RunGraph, ScoredSpan, rounded, scored_spans
from nestner.tasks.registry import TASKS

PRIOR_FLOOR = -6.0


def graph_names(spec: ModelSpec) -> tuple[str, ...]:
    return ("tokens", *(name for name in TASKS if name in spec.tasks), "spans")


def decode(run: RunGraph, features: Arrays, spec: ModelSpec, threshold: float) -> list[ScoredSpan]:
    """Every span and label that scores `threshold` or more. They may overlap in any way."""
    states, by_token, *_ = run("tokens", features)
    spans = plausible_spans(by_token, features["lengths"], spec.longest_entity, PRIOR_FLOOR)
    if not len(spans):
        return []
    given = {"states": states, "log_probabilities": by_token, "spans": spans}
    scores = rounded(run("spans", given)[0])
    rows, labels = np.nonzero(scores >= threshold)
    return scored_spans(spans[rows], labels, scores[rows, labels])

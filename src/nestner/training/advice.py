"""The few lines that end a run: how good the model is, and what to do next."""

import re
import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from nestner.architectures.registry import architecture_of
from nestner.config.spec import ModelSpec
from nestner.config.stack import transformer_mode
from nestner.document import Document
from nestner.evaluation.report import Report
from nestner.views.tables import percent

_TOO_FEW_ENTITIES = 250
# Below this, an encoder gains far more than anything else.
_FEW_ENTITIES = 5_000
_WEAKEST = 3
_SAMPLE_CHARACTERS = 20_000
# Each encoder with the commonest words of its language, which are a tenth of a text or more.
_ENCODERS = {
    "FacebookAI/roberta-base": r"\b(?:the|of|and|to|is|was|with|for|that|on)\b",
    "deepset/gbert-base": r"\b(?:der|die|das|und|von|mit|den|ist|zu|im|für)\b",
    "google-bert/bert-base-chinese": "[的了是在和有一中为国人]",
}
_LEAST_COMMON_SHARE = 0.06


def summary(
    report: Report, spec: ModelSpec, train: Sequence[Document], data: list[str], output: Path
) -> Iterator[str]:
    """`data` has the words of the command that name the data."""
    counts = Counter(entity.label for document in train for entity in document.entities)
    metric = spec.settings.training.select_by
    score = report.metrics[metric]
    interval = " to ".join(map(percent, score.interval or ())) or "unknown"
    name = f"{metric} F1".removeprefix("overall ")
    yield f"Dev {name}: {percent(score.f1)} (95% interval {interval}), of {score.support:,}."
    if spec.settings.training.refit:
        yield "That is from before the refit. The model has now learned the dev data too."
    if report.discontinuous.support:
        yield f"Discontinuous entities: {percent(report.discontinuous.f1)}."
    if values := [
        f"{v} {percent(s.f1)}" for v, s in report.attributes_on_gold.items() if s.support
    ]:
        yield f"Attributes, on dev's own spans: {', '.join(values)}."
    ranked = sorted((s.f1, label) for label, s in report.labels.items() if s.f1 is not None)
    if len(ranked) > 1:
        weakest = ranked[: min(_WEAKEST, len(ranked) - 1)]
        named = (f"{label} {percent(f1)} ({counts[label]:,} examples)" for f1, label in weakest)
        yield f"Weakest labels: {', '.join(named)}."
    if counts.total() < _TOO_FEW_ENTITIES:
        yield f"{counts.total()} entities are too few to learn from, so expect many misses."
    reason, *command = _next_step(spec, train, data, str(output))
    yield f"Next, {reason}:"
    yield f"  {shlex.join(['nestner', *command])}"


def _next_step(
    spec: ModelSpec, train: Sequence[Document], data: list[str], model: str
) -> list[str]:
    if all(each.annotated and each.annotated.stretches is not None for each in train):
        reason = "correct what it finds in the texts that it doubts most, and train on those too"
        return [reason, "pick", "TEXT", "-m", model, "--to", "label-studio", "-o", "tasks.json"]
    mode = transformer_mode(spec.settings)
    if mode not in (None, "static"):
        reason = "for a model that is many times as quick, let it teach one on your raw text"
        return [
            reason,
            "distill",
            *data,
            "--teacher",
            model,
            "--raw",
            "TEXT",
            "-o",
            f"{model}-fast",
        ]
    is_small = sum(len(document.entities) for document in train) < _FEW_ENTITIES
    if mode is None and is_small and architecture_of(spec.settings).learns_tasks:
        reason = "try a pretrained encoder, which on 100 sentences of names gained over 25 points"
        flags = ["--preset", "accurate", *_encoder_for(train)]
        if attributes := spec.settings.head.attributes:
            flags += ["--attributes", ",".join(attributes)]
        return [reason, "train", *data, *flags, "-o", f"{model}-accurate"]
    reason = "score it on annotated text that it has not seen, and look at its errors"
    return [reason, "evaluate", "TEST", "-m", model, "--report", "report.html"]


def _encoder_for(train: Sequence[Document]) -> list[str]:
    """For any other language, the preset's own is multilingual."""
    sample = " ".join(each.text[:_SAMPLE_CHARACTERS] for each in train[:200]).lower()
    words = len(re.findall(r"[\u4e00-\u9fff]|[^\W\d\u4e00-\u9fff]+", sample))
    hits, name = max((len(re.findall(common, sample)), name) for name, common in _ENCODERS.items())
    return ["--encoder", name] if hits > _LEAST_COMMON_SHARE * words else []

"""The few lines that end a run: how good the model is, and what to do next."""

import re
import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from math import ceil
from typing import TYPE_CHECKING, NamedTuple

from nestner.architectures.registry import architecture_of
from nestner.config.stack import transformer_mode
from nestner.document import Document
from nestner.evaluation.relations import ALL
from nestner.teachers.drafts import against_teacher
from nestner.views.tables import percent

if TYPE_CHECKING:
    from nestner.training.run import Outcome

_TOO_FEW_ENTITIES = 250
# Below this, an encoder gains far more than anything else.
_FEW_ENTITIES = 5_000
# A run that took a smaller share of its steps needs time more than anything else.
_CUT_SHORT = 0.6
_ROOM = 1.3
_WEAKEST = 3
_ENGLISH_ENCODER = "FacebookAI/roberta-base"
_SAMPLE_CHARACTERS = 20_000
# Each encoder with the commonest words of its language, which are a tenth of a text or more.
_ENCODERS = {
    _ENGLISH_ENCODER: r"\b(?:the|of|and|to|is|was|with|for|that|on)\b",
    "deepset/gbert-base": r"\b(?:der|die|das|und|von|mit|den|ist|zu|im|für)\b",
    "google-bert/bert-base-chinese": "[的了是在和有一中为国人]",
}
_LEAST_COMMON_SHARE = 0.06


class Command(NamedTuple):
    """The command that was run. `flags` has the words of each argument, under its flag. `data` has
    those that name the data and say how to read it."""

    name: str
    flags: dict[str, list[str]]
    data: list[str]

    def again(self, changed: dict[str, str]) -> list[str]:
        flags = {**self.flags, "--resume": [], **{flag: [flag, v] for flag, v in changed.items()}}
        return [self.name, *(word for words in flags.values() for word in words)]


def summary(outcome: "Outcome", command: Command) -> Iterator[str]:
    report, spec, train = outcome.report, outcome.spec, outcome.train
    counts = Counter(entity.label for document in train for entity in document.entities)
    metric = spec.settings.training.select_by
    score = report.metrics[metric]
    interval = " to ".join(map(percent, score.interval or ())) or "unknown"
    name = f"{metric} F1".removeprefix("overall ")
    yield f"Dev {name}: {percent(score.f1)} (95% interval {interval}), of {score.support:,}."
    if warning := against_teacher(outcome.dev):
        yield warning
    if spec.settings.training.refit:
        yield "That is from before the refit. The model has now learned the dev data too."
    if report.discontinuous.support:
        yield f"Discontinuous entities: {percent(report.discontinuous.f1)}."
    if values := [
        f"{v} {percent(s.f1)}" for v, s in report.attributes_on_gold.items() if s.support
    ]:
        yield f"Attributes, on dev's own spans: {', '.join(values)}."
    if report.relations:
        found, given = (
            percent(each[ALL].f1) for each in (report.relations, report.relations_on_gold)
        )
        yield f"Relations: {found} end to end, and {given} between dev's own entities."
    ranked = sorted((s.f1, label) for label, s in report.labels.items() if s.f1 is not None)
    if len(ranked) > 1:
        weakest = ranked[: min(_WEAKEST, len(ranked) - 1)]
        named = (f"{label} {percent(f1)} ({counts[label]:,} examples)" for f1, label in weakest)
        yield f"Weakest labels: {', '.join(named)}."
    if outcome.share_done < _CUT_SHORT:
        yield f"The time limit cut the run after {outcome.share_done:.0%} of its steps."
    elif counts.total() < _TOO_FEW_ENTITIES:
        yield f"{counts.total()} entities are too few to learn from, so expect many misses."
    for sentence, *arguments in _next_steps(outcome, command):
        yield f"{sentence}:"
        yield f"  {shlex.join(['nestner', *arguments])}"


def _next_steps(outcome: "Outcome", command: Command) -> Iterator[list[str]]:
    """Each is a sentence, and then the arguments of a command."""
    train, settings, model = outcome.train, outcome.spec.settings, str(outcome.folder)
    mode, data = transformer_mode(settings), command.data
    is_small = sum(len(document.entities) for document in train) < _FEW_ENTITIES
    pick = ["pick", "TEXT", "-m", model, "--to", "label-studio", "-o", "tasks.json"]
    if outcome.share_done < _CUT_SHORT:
        minutes = ceil(_ROOM * (settings.training.max_minutes or 0) / outcome.share_done)
        longer = {"--max-minutes": str(minutes), "--output": f"{model}-longer"}
        yield ["Next, give it the time to finish", *command.again(longer)]
    elif all(each.annotated and each.annotated.stretches is not None for each in train):
        reason = "correct what it finds in the texts that it doubts most, and train on those too"
        yield [f"Next, {reason}", *pick]
    elif is_small and {"--start-from", "--add-to"} & command.flags.keys():
        yield ["Next, correct what it finds in the texts that it doubts most", *pick]
        again = command.again({"--output": f"{model}-2"})
        yield ["Then add those to your data, and train again", *again]
    elif mode not in (None, "static") and not outcome.keeps_labels:
        reason = "for a model that is many times as quick, let it teach one on your raw text"
        flags = ["--teacher", model, "--raw", "TEXT", "-o", f"{model}-fast"]
        yield [f"Next, {reason}", "distill", *data, *flags]
    elif mode is None and is_small and architecture_of(settings).learns_tasks:
        if attributes := settings.head.attributes:
            data = [*data, "--attributes", ",".join(attributes)]
        if "--relations" in command.flags:
            data = [*data, "--relations"]
        encoder = _encoder_for(train)
        reason = "try a pretrained encoder, which on 100 sentences of names gained over 25 points"
        flags = ["--preset", "accurate", *encoder, "-o", f"{model}-accurate"]
        yield [f"Next, {reason}", "train", *data, *flags]
        if _ENGLISH_ENCODER in encoder:
            reason = "with no download, start from the bundled model of English names"
            flags = ["--start-from", "english", "--set", "training.keep_labels=false"]
            yield [f"Or, {reason}", "train", *data, *flags, "-o", f"{model}-english"]
    else:
        reason = "score it on annotated text that it has not seen, and look at its errors"
        yield [f"Next, {reason}", "evaluate", "TEST", "-m", model, "--report", "report.html"]


def _encoder_for(train: Sequence[Document]) -> list[str]:
    """For any other language, the preset's own is multilingual."""
    sample = " ".join(each.text[:_SAMPLE_CHARACTERS] for each in train[:200]).lower()
    words = len(re.findall(r"[\u4e00-\u9fff]|[^\W\d\u4e00-\u9fff]+", sample))
    hits, name = max((len(re.findall(common, sample)), name) for name, common in _ENCODERS.items())
    return ["--encoder", name] if hits > _LEAST_COMMON_SHARE * words else []

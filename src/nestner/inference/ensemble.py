"""Several models as one: a span's score is the mean of theirs."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from nestner.config.settings import Config, EncoderConfig
from nestner.config.spec import ModelSpec
from nestner.decoding.graphs import ScoredSpan
from nestner.decoding.scores import calibrated
from nestner.document import Span
from nestner.features.batch import Tokens
from nestner.inference.finder import EncodedBatch, Finder, Found
from nestner.steps.registry import STEPS
from nestner.storage.folder import FORMAT_VERSION
from nestner.tasks.fragments import Fragments
from nestner.tasks.registry import TASKS, stored_tasks
from nestner.tasks.task import Answers
from nestner.version import __version__

# A member's score below this counts as 0. Fixed, so that no score depends on the threshold.
MEMBER_FLOOR = 0.01


class Ensemble:
    """Only the members that can find an entity have a say on it, and likewise on a task."""

    def __init__(self, spec: ModelSpec, members: Sequence[Finder]) -> None:
        self.spec, self._members = spec, members
        # By an entity's label, and by whether it is in pieces.
        self.voters = Counter(
            (label, in_pieces)
            for member in members
            for label in member.spec.labels
            for in_pieces in {False, Fragments.name in member.spec.tasks}
        )

    def length(self, window: Tokens) -> int:
        return max(member.length(window) for member in self._members)

    def read(self, windows: Sequence[Tokens]) -> EncodedBatch:
        return _Vote(self, [member.read(windows) for member in self._members])


class _Vote:
    def __init__(self, ensemble: Ensemble, batches: list[EncodedBatch]) -> None:
        self._spec, self._voters, self._batches = ensemble.spec, ensemble.voters, batches

    def spans(self, threshold: float) -> list[Found]:
        votes: dict[tuple[str, tuple[int, int, int], tuple[Span, ...]], dict[int, float]] = {}
        for member, batch in enumerate(self._batches):
            # Two networks of one member may find the same span. The better comes last.
            for label, span in sorted(batch.spans(MEMBER_FLOOR), key=lambda pair: pair[1].score):
                votes.setdefault((label, span[:3], span.gaps), {})[member] = span.score
        kept = []
        for (label, place, gaps), scores in votes.items():
            mean = sum(scores.values()) / self._voters[label, bool(gaps)]
            if (score := calibrated(mean, self._spec.calibration)) >= threshold:
                kept.append(
                    (label, ScoredSpan(*place, self._spec.labels.index(label), score, gaps))
                )
        return kept

    def answers(self, spans: Sequence[Found], *, to_average: bool = False) -> dict[str, Answers]:
        given = [batch.answers(spans, to_average=True) for batch in self._batches]
        return {
            task: _mean([each[task] for each in given if task in each]) for task in self._spec.tasks
        }


def _mean(answers: Sequence[Answers]) -> Answers:
    means: dict[tuple[int, ...], dict[Any, float]] = defaultdict(lambda: defaultdict(float))
    for own in answers:
        for spans, outcomes in own.items():
            for outcome, probability in outcomes.items():
                means[spans][outcome] += probability / len(answers)
    return dict(means)


def ensemble_spec(members: Sequence[ModelSpec]) -> ModelSpec:
    """Its threshold and calibration are yet to be chosen."""
    window = max(member.settings.encoder.window_tokens for member in members)
    rules = min(member.settings.encoder.text_rules for member in members)
    tasks = []
    for kind in TASKS.values():
        if own := [task for member in members if (task := kind.of(member)) is not None]:
            tasks.append(kind.joined(own))
    steps = {name: kind.joined(members) for name, kind in STEPS.items()}
    return ModelSpec(
        format_version=FORMAT_VERSION,
        nestner_version=__version__,
        labels=tuple(sorted({label for member in members for label in member.labels})),
        tasks=stored_tasks(tasks),
        steps={name: options for name, options in steps.items() if options is not None},
        threshold=0.5,
        longest_entity=max(member.longest_entity for member in members),
        training_seconds=round(sum(member.training_seconds for member in members), 1),
        settings=Config(EncoderConfig(window_tokens=window, text_rules=rules)),
        members=tuple(members),
    )

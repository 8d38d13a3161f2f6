"""The earlier networks that stay in a new model, unchanged, for what its data does not teach."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from nestner.config.settings import Config
from nestner.config.spec import Curve, ModelSpec, Part, Scope
from nestner.decoding.scores import logit
from nestner.document import Document
from nestner.steps.repeats import Repeats
from nestner.storage.folder import files_of
from nestner.tasks.registry import stored_tasks, tasks_of
from nestner.tasks.task import Task
from nestner.training.transfer.source_model import SourceModel


class KeptNetwork(NamedTuple):
    spec: ModelSpec
    files: dict[str, bytes]
    labels: tuple[str, ...]
    tasks: list[Task]
    shared: tuple[str, ...]


def kept_networks(
    source: SourceModel,
    labels: Collection[str],
    shared: Collection[str],
    tasks: Collection[str],
    train: Sequence[Document],
) -> list[KeptNetwork]:
    """Those that still answer for one of `labels`, or for a part of one of `tasks` that the data
    does not show. The oldest that knew a `shared` label keeps a say on it. Newest first."""
    whole, kept = source.whole, list[KeptNetwork]()
    parts = whole.member_parts() or [Part("", whole)]
    newest, *older = whole.scopes or [Scope(whole.labels)]
    scopes = [Scope(newest.labels, source.spec.tasks), *older]
    unshared = set(shared) - set(labels)
    for (prefix, spec), scope in zip(parts[::-1], scopes[::-1], strict=True):
        own = tuple(label for label in scope.labels if label in labels)
        says = tuple(label for label in (*scope.labels, *scope.shared) if label in unshared)
        unshared -= set(says)
        says += tuple(label for label in scope.shared if label in labels)
        unshown = (task.unshown_in(train) for task in tasks_of(replace(spec, tasks=scope.tasks)))
        needed = [
            task
            for task in unshown
            if task is not None and task.name in tasks and not _any_covers(kept, task)
        ]
        if own or needed or says:
            files = files_of(prefix, source.whole_files)
            kept.insert(0, KeptNetwork(spec, files, own, needed, says))
    return kept


def _any_covers(networks: Sequence[KeptNetwork], task: Task) -> bool:
    same = (own for network in networks for own in network.tasks if own.name == task.name)
    return any(own.joined([own, task]) == own.joined([own, own]) for own in same)


def with_kept_networks(
    spec: ModelSpec, files: dict[str, bytes], earlier: ModelSpec, kept: Sequence[KeptNetwork]
) -> tuple[ModelSpec, dict[str, bytes]]:
    """The new network and the kept ones as one model, with the earlier threshold and steps."""
    kept_labels = {label for each in kept for label in each.labels}
    # A model has one threshold, so the new network's scores are shifted to meet it.
    shift = logit(earlier.threshold) - logit(spec.threshold) if earlier.threshold else 0.0
    curve = Curve(spec.calibration.slope, round(spec.calibration.offset + shift, 4))
    threshold = earlier.threshold or spec.threshold
    before = {task.name: task for task in tasks_of(earlier)}
    tasks = [task.calibrated_as(before.get(task.name, task)) for task in tasks_of(spec)]
    config = spec.settings
    steps = {name: own for name, own in spec.steps.items() if name != Repeats.name}
    pooling = earlier if config.head.repeat_weight is None else spec
    steps |= {name: own for name, own in pooling.steps.items() if name == Repeats.name}
    whole = replace(
        spec,
        labels=tuple(sorted({*spec.labels, *kept_labels})),
        groups=(),
        tasks=stored_tasks(tasks),
        steps=steps,
        learned_steps=(),
        threshold=threshold,
        calibration=Curve(),
        settings=Config(config.encoder, training=config.training, card=config.card),
        members=(
            replace(spec, threshold=threshold, calibration=curve),
            *(each.spec for each in kept),
        ),
        scopes=(
            Scope(tuple(label for label in spec.labels if label not in kept_labels)),
            *(Scope(each.labels, stored_tasks(each.tasks), each.shared) for each in kept),
        ),
    )
    owners = zip(whole.member_parts(), [files, *(each.files for each in kept)], strict=True)
    return whole, {part.prefix + name: own[name] for part, own in owners for name in own}

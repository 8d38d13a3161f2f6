"""Several networks as one model, of which each answers only for its own labels and tasks."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from nestner.config.spec import ModelSpec
from nestner.decoding.graphs import ScoredSpan
from nestner.features.batch import Tokens
from nestner.inference.ensemble import MEMBER_FLOOR
from nestner.inference.finder import EncodedBatch, Finder, Found
from nestner.tasks.fragments import Fragments
from nestner.tasks.registry import tasks_of
from nestner.tasks.task import Answers, Task

# The newer network's share of a shared label's score. Where it is sure, it outvotes the other.
_NEWER_SHARE = 0.55


class DividedModel:
    """The newest member comes first, and answers for whatever the scopes give to no other."""

    def __init__(self, spec: ModelSpec, members: Sequence[Finder]) -> None:
        self.spec, self._members = spec, members
        owners = {label: n for n, scope in enumerate(spec.scopes) for label in scope.labels}
        # The number of the member that finds an entity, by its label and whether it is in pieces.
        self.finders = {(label, False): number for label, number in owners.items()}
        if Fragments.name in spec.tasks:
            self.finders |= {(label, True): number for label, number in owners.items()}
        self.sharers = {label: n for n, scope in enumerate(spec.scopes) for label in scope.shared}
        # Each member's tasks as it learned them, and the parts of them in its scope.
        self.tasks: list[tuple[dict[str, Task], dict[str, Task]]] = []
        for number, (member, scope) in enumerate(zip(spec.members, spec.scopes, strict=True)):
            self.tasks.append((_by_name(member), _by_name(replace(member, tasks=scope.tasks))))
            if Fragments.name in scope.tasks:
                taken_over = (each for each in member.labels if owners[each] < number)
                self.finders |= {(label, True): number for label in taken_over}

    def length(self, window: Tokens) -> int:
        return self._members[0].length(window)

    def read(self, windows: Sequence[Tokens]) -> EncodedBatch:
        return _Batches(self, [member.read(windows) for member in self._members])


def _by_name(spec: ModelSpec) -> dict[str, Task]:
    return {task.name: task for task in tasks_of(spec)}


class _Batches:
    def __init__(self, model: DividedModel, batches: list[EncodedBatch]) -> None:
        self._model, self._batches = model, batches

    def spans(self, threshold: float) -> list[Found]:
        finders, sharers, labels = self._model.finders, self._model.sharers, self._model.spec.labels
        found: list[Found] = []
        shared: dict[tuple[int, int, int, str], float] = defaultdict(float)
        for number, batch in enumerate(self._batches):
            for label, span in batch.spans(min(threshold, MEMBER_FLOOR) if sharers else threshold):
                if label in sharers and not span.gaps:
                    shares = {finders[label, False]: _NEWER_SHARE, sharers[label]: 1 - _NEWER_SHARE}
                    shared[*span[:3], label] += shares.get(number, 0) * span.score
                elif finders.get((label, bool(span.gaps))) == number:
                    found.append((label, span._replace(label=labels.index(label))))
        for (row, first, last, label), score in shared.items():
            found.append((label, ScoredSpan(row, first, last, labels.index(label), score)))
        return [(label, span) for label, span in found if span.score >= threshold]

    def answers(self, spans: Sequence[Found], *, to_average: bool = False) -> dict[str, Answers]:
        """An earlier member says all that it knows about entities with its own labels."""
        model, merged = self._model, self._batches[0].answers(spans, to_average=to_average)
        earlier = zip(self._batches[1:], model.spec.scopes[1:], model.tasks[1:], strict=True)
        for batch, scope, (learned, in_scope) in earlier:
            given = batch.answers(spans, to_average=to_average)
            for name in given.keys() & merged.keys():
                own, newer = given[name], merged[name]
                for about in own | newer:
                    has_own_labels = all(spans[at][0] in scope.labels for at in about)
                    task = learned[name] if has_own_labels else in_scope.get(name)
                    if task is not None:
                        newer[about] = task.overriding(own.get(about, {}), newer.get(about, {}))
        return merged

"""What every task has in common. Nothing here needs PyTorch."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, Self

from msgspec import Struct, convert

from nestner.config.settings import Config
from nestner.config.spec import ModelSpec
from nestner.decoding.graphs import Arrays, RunGraph, ScoredSpan
from nestner.document import Document, Entity
from nestner.features.batch import Tokens
from nestner.text.alignment import Mark, Placement

# The probability of each outcome, such as an attribute's value, under a name of the task's choice.
Outcomes = Mapping[Any, float]
# What a task says about some spans, which are given by their places in a list.
Answers = dict[tuple[int, ...], Outcomes]


class TaskScore(NamedTuple):
    """A task's F1 on dev, and its share in the score that chooses the epoch and the threshold."""

    f1: float
    share: float


class Task(Struct, frozen=True, forbid_unknown_fields=True):
    """Something that a network learns besides spans, on the same pass of the encoder.

    Its fields are what the data decided, and a model's spec stores them. A task may find more
    entities (`spans`), say something about the entities that were found (`answers`), or both.
    Its part of the network is a `TaskHead`, which becomes an ONNX graph with the task's name.
    If an answer spans several entities, a field `reach` says how many tokens a window must hold.
    """

    name: ClassVar[str]
    # The `TaskHead`, as "module:Class". It is imported only for training, because it needs PyTorch.
    head: ClassVar[str]
    # The names of what the head adds to the outputs of the network's first graph.
    token_outputs: ClassVar[tuple[str, ...]] = ()
    has_answers: ClassVar[bool] = False
    # Whether a transformer needs many more updates for it than for entities.
    learns_slowly: ClassVar[bool] = False

    @classmethod
    def of(cls, spec: ModelSpec) -> Self | None:
        """This task as a model has it, or None."""
        return convert(spec.tasks[cls.name], cls) if cls.name in spec.tasks else None

    # Training

    @classmethod
    def implied_settings(cls, config: Config) -> dict[str, Any]:
        """What suits a run whose `tasks.NAME` is on. The user's own settings stand."""
        return {}

    @classmethod
    def planned(
        cls,
        config: Config,
        train: Sequence[Document],
        dev: Sequence[Document],
        earlier: Self | None,
    ) -> Self | None:
        """The task of a new run, or None if it has none. `earlier` is that of the model that the
        run starts from. By default the setting `tasks.NAME` decides."""
        given = config.tasks.get(cls.name, False)
        if isinstance(given, bool):
            return cls() if given else None
        return convert(given, cls)

    def marks(
        self, document: Document, placements: Sequence[Placement], soft: bool
    ) -> Iterator[tuple[int, Mark]]:
        """What the head learns from a document, each with the number of its paragraph.

        `placements` are the entities that the network can reach. With `soft`, scores are targets.
        """
        raise NotImplementedError

    def score(self, gold: Sequence[Document], predicted: Sequence[Document]) -> TaskScore | None:
        """How well it does on dev, or None if dev cannot tell."""
        return None

    def calibrated(self, gold: Sequence[Document], predicted: Sequence[Document]) -> Self:
        """The task with its scores fitted to dev."""
        return self

    def uncalibrated(self) -> Self:
        """The task as it was before `calibrated`, whose answers an ensemble takes the mean of."""
        return self

    def rescored(self, document: Document) -> Document:
        """What this task gives, from what it gave before `calibrated`."""
        return document

    def can_learn(self, document: Document) -> bool:
        """Whether a dev document may join the training data in a refit."""
        return True

    # Other models

    def settings(self) -> dict[str, Any]:
        """The settings with which a student learns this task too."""
        return {f"tasks.{self.name}": True}

    def taught_by(self, teacher: Self | None) -> Self:
        """The task of a student whose teacher has that one."""
        return self

    def missing_from(self, train: Sequence[Document]) -> Self | None:
        """What the data lacks of this task. The earlier model adds that, or it would be lost."""
        return None

    def unshown_in(self, train: Sequence[Document]) -> Self | None:
        """The part of this task that the data has no example of. An earlier network that is kept
        goes on answering for it."""
        return self.missing_from(train)

    def calibrated_as(self, earlier: Self) -> Self:
        """With what dev chose for an earlier network that is kept, so that its scores stay."""
        return self

    def overriding(self, own: Outcomes, newer: Outcomes) -> Outcomes:
        """One answer from a kept network's `own`, for this part of the task, and a newer one's."""
        return own

    @classmethod
    def joined(cls, members: Sequence[Self]) -> Self:
        """The task of an ensemble, from those of the members that have it."""
        return members[0]

    # Prediction

    def features(self, windows: Sequence[Tokens]) -> Arrays:
        """What its head reads besides the encoder's states."""
        return {}

    def spans(
        self, run: RunGraph, given: Arrays, spec: ModelSpec, threshold: float
    ) -> list[ScoredSpan]:
        """More entities. `given` has the batch's features and the first graph's outputs."""
        return []

    def finds(self, entity: Entity) -> bool:
        """Whether this entity is of the kind that `spans` gives."""
        return False

    def answers(
        self, run: RunGraph, given: Arrays, spec: ModelSpec, spans: Sequence[ScoredSpan]
    ) -> Answers:
        """What it says about these spans. The label after the model's last stands for any other."""
        return {}

    def with_answers(
        self, document: Document, answers: Iterable[tuple[tuple[Entity, ...], Outcomes]]
    ) -> Document:
        """The document with these answers written into it. It may lack some of their entities."""
        return document


def task_features(tasks: Iterable[Task], windows: Sequence[Tokens]) -> Arrays:
    return {name: array for task in tasks for name, array in task.features(windows).items()}


def first_outputs(tasks: Iterable[Task]) -> tuple[str, ...]:
    """The names of what the first graph of a network with these tasks gives, in order."""
    return "states", "log_probabilities", *(name for task in tasks for name in task.token_outputs)


def target_of(entity: Entity, soft: bool) -> float:
    return (entity.score or 0.0) if soft else 1.0

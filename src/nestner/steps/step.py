"""What every step has in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar, Self

from nestner.config.settings import Config
from nestner.config.spec import ModelSpec
from nestner.document import AttributeValue, Document

# The arguments of a step's constructor, as JSON values. A model's spec stores them.
Options = dict[str, Any]


class Step(ABC):
    """Something that is done to a document after a network has tagged it.

    A step is listed in a model's spec, or added when the model is loaded. Threads share it, and
    Ray's workers get it as a pickle.
    """

    name: ClassVar[str]
    # Whether it adds, removes or rescores entities. Otherwise it only describes those that it is
    # given: it then runs after the others, and on the entities that `Tagger.qualify` is given too.
    selects_entities: ClassVar[bool] = False
    # It is shown the entities down to this score, even where the caller wants only better ones.
    lowest_score: ClassVar[float] = 1.0

    # The labels and the attributes that it can add to a model's own.
    labels: tuple[str, ...] = ()
    attributes: Mapping[str, tuple[AttributeValue, ...]] = {}

    @abstractmethod
    def __call__(self, document: Document) -> Document: ...

    @classmethod
    def planned(
        cls,
        config: Config,
        gold: Sequence[Document],
        labels: Sequence[str],
        earlier: ModelSpec | None,
    ) -> Options | None:
        """The options with which a new model lists this step, or None if it does not.

        By default the setting `steps.NAME` decides. The run starts from the model `earlier`.
        """
        given = config.steps.get(cls.name, False)
        if isinstance(given, bool):
            return {} if given else None
        return given

    @classmethod
    def joined(cls, members: Sequence[ModelSpec]) -> Options | None:
        """Its options in an ensemble of these models. By default, the first member's."""
        return next((each.steps[cls.name] for each in members if cls.name in each.steps), None)

    @classmethod
    def learn(cls, gold: Sequence[Document], earlier: bytes | None = None) -> bytes | None:
        """What it learns from a new model's training data, if anything. The folder keeps that.

        `earlier` is what it had learned in the model that the run starts from.
        """
        return None

    def for_model(self, labels: Iterable[str], learned: bytes | None = None) -> Self:
        """This step in a tagger that gives these labels, and whose folder has what `learn` gave."""
        return self

    def limits(self) -> list[str]:
        """What the card of a model that lists this step says about it."""
        return []

    def digest(self) -> bytes:
        """For a step that is added at loading: bytes that change whenever its answers may."""
        return b""

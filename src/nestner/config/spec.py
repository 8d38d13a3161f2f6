"""What there is to know about a model, apart from its weights."""

from collections.abc import Iterator
from typing import Annotated, Any, NamedTuple

from msgspec import Meta, Struct

from nestner.config.settings import Config, Count, Positive, Share
from nestner.document import Document
from nestner.text.windows import Window, windows

Groups = tuple[tuple[str, ...], ...]


class Curve(Struct, frozen=True):
    """Turns a network's logit into a calibrated one: `slope` * logit + `offset`."""

    slope: Positive = 1.0
    offset: Annotated[float, Meta(ge=-100, le=100)] = 0.0


class Scope(Struct, frozen=True):
    """The labels that one member of a model answers for, and the parts of its tasks that it
    answers for whatever the label. On the `shared` labels it has a say beside a newer member."""

    labels: tuple[str, ...]
    tasks: dict[str, dict[str, Any]] = {}
    shared: tuple[str, ...] = ()


class ModelSpec(Struct, frozen=True, kw_only=True):
    """The content of `config.json`.

    `groups` holds the labels of each CRF, or the combinations of labels that a pyramid knows.
    `tasks` are what its network learned besides spans, and `steps` what is done to a document
    afterwards, each by name and with its own options. `learned_steps` names the steps that have
    a file in the folder. An ensemble has `members`, and no network of its own. So has a model that
    keeps an earlier network, whose members do not vote: each has one of the `scopes`. Only some of
    the training documents were annotated for the `partial_labels`. With a `word_graph`, the words'
    own vectors come from a graph apart, so that prediction can keep them.
    """

    format_version: int
    nestner_version: str
    labels: Annotated[tuple[str, ...], Meta(min_length=1)]
    groups: Groups = ()
    tasks: dict[str, dict[str, Any]] = {}
    steps: dict[str, dict[str, Any]] = {}
    learned_steps: tuple[str, ...] = ()
    threshold: Share
    calibration: Curve = Curve()
    longest_entity: Count
    int8: bool = False
    word_graph: bool = False
    training_seconds: float = 0.0
    settings: Config
    members: tuple["ModelSpec", ...] = ()
    scopes: tuple[Scope, ...] = ()
    partial_labels: tuple[str, ...] = ()
    sha256: dict[str, str] = {}

    def windows(self, document: Document) -> Iterator[Window]:
        """The runs of tokens that this model reads."""
        own = self.settings.encoder
        longest = max(
            [self.longest_entity, *(task.get("reach", 0) for task in self.tasks.values())]
        )
        return windows(document, own.window_tokens, longest, own.text_rules)

    def member_parts(self) -> list["Part"]:
        return [Part(f"member{number}.", each) for number, each in enumerate(self.members, 1)]

    def single_models(self) -> list["ModelSpec"]:
        """Itself, or an ensemble's members and theirs."""
        return [each for member in self.members for each in member.single_models()] or [self]


class Part(NamedTuple):
    """A network or a member, as a model of its own. `prefix` starts the names of its files."""

    prefix: str
    spec: ModelSpec

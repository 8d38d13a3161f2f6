"""What there is to know about a model, apart from its weights."""

from collections.abc import Iterator
from typing import Annotated, Any, NamedTuple

from msgspec import Meta, Struct
from msgspec.structs import replace

from nestner.config.settings import Config, Count, CrfConfig, Positive, Share, Strategy
from nestner.document import Document
from nestner.text.windows import Window, windows

Groups = tuple[tuple[str, ...], ...]
_LAYERS: tuple[Strategy, ...] = ("innermost", "outermost")


class Curve(Struct, frozen=True):
    """Turns a network's logit into a calibrated one: `slope` * logit + `offset`."""

    slope: Positive = 1.0
    offset: Annotated[float, Meta(ge=-100, le=100)] = 0.0


class Attribute(Struct, frozen=True):
    """A network gives a chance that it is absent, and then one for each value."""

    name: str
    values: tuple[str | bool, ...]
    calibration: Curve = Curve()


class ModelSpec(Struct, frozen=True, kw_only=True):
    """The content of `config.json`.

    `groups` holds the labels of each CRF, or the combinations of labels that a pyramid knows.
    Two entities with the same one of `disjoint_labels` never overlap, unless one is in pieces.
    `fragments` says whether it finds such entities.
    By `repeat_weight`, the scores of one string in a document move to their mean.
    An ensemble has `members`, and no network of its own.
    """

    format_version: int
    nestner_version: str
    labels: Annotated[tuple[str, ...], Meta(min_length=1)]
    groups: Groups = ()
    disjoint_labels: tuple[str, ...] = ()
    fragments: bool = False
    attributes: tuple[Attribute, ...] = ()
    steps: dict[str, dict[str, Any]] = {}
    threshold: Share
    calibration: Curve = Curve()
    repeat_weight: Share = 0.0
    longest_entity: Count
    int8: bool = False
    training_seconds: float = 0.0
    settings: Config
    members: tuple["ModelSpec", ...] = ()
    sha256: dict[str, str] = {}

    def parts(self) -> list["Part"]:
        """The model's networks. The union of their entities is the model's answer."""
        config = self.settings
        if config.crf.strategy == "layering":
            settings = [replace(config, crf=CrfConfig(strategy=layer)) for layer in _LAYERS]
            return [Part(f"{n}-", replace(self, settings=own)) for n, own in enumerate(settings, 1)]
        if not self.has_network_per_group():
            return [Part("", self)]
        return [
            Part(f"{number}-", replace(self, labels=group, groups=(group,)))
            for number, group in enumerate(self.groups, 1)
        ]

    def windows(self, document: Document) -> Iterator[Window]:
        """The runs of tokens that this model reads."""
        own = self.settings.encoder
        return windows(document, own.window_tokens, self.longest_entity, tidy=own.tidy_text)

    def outcomes(self) -> list[tuple[str, str | bool | None]]:
        """The attribute and the value of each of a span's chances. None stands for absent."""
        return [(each.name, value) for each in self.attributes for value in (None, *each.values)]

    def member_parts(self) -> list["Part"]:
        return [Part(f"member{number}.", each) for number, each in enumerate(self.members, 1)]

    def single_models(self) -> list["ModelSpec"]:
        """Itself, or an ensemble's members and theirs."""
        return [each for member in self.members for each in member.single_models()] or [self]

    def has_network_per_group(self) -> bool:
        crf, is_crf = self.settings.crf, self.settings.head.architecture == "crf"
        return is_crf and crf.strategy == "per-label" and not crf.shared_encoder


class Part(NamedTuple):
    """A network or a member, as a model of its own. `prefix` starts the names of its files."""

    prefix: str
    spec: ModelSpec

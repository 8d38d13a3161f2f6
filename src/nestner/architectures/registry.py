"""Every architecture and every preset, by name."""

from nestner.architectures import (
    assembling,
    biaffine,
    boundary,
    boxes,
    crf,
    exhaustive,
    layered,
    pyramid,
    recursive_crf,
    span,
)
from nestner.architectures.declaration import Architecture
from nestner.architectures.limits import Losses, Spans
from nestner.config.settings import Config
from nestner.config.spec import ModelSpec, Part
from nestner.errors import NestnerError, suggest
from nestner.tasks.fragments.chains import MOST_GAPS
from nestner.text.alignment import TokenSpan

ARCHITECTURES: dict[str, Architecture] = {}
PRESETS: dict[str, Config] = {}


def register(architecture: Architecture) -> None:
    ARCHITECTURES[architecture.name] = architecture
    PRESETS.update(architecture.presets)


register(span.ARCHITECTURE)
register(boxes.ARCHITECTURE)
register(crf.ARCHITECTURE)
register(layered.ARCHITECTURE)
register(exhaustive.ARCHITECTURE)
register(boundary.ARCHITECTURE)
register(biaffine.ARCHITECTURE)
register(pyramid.ARCHITECTURE)
register(recursive_crf.ARCHITECTURE)
register(assembling.ARCHITECTURE)


def architecture_of(config: Config) -> Architecture:
    name = config.head.architecture
    if name not in ARCHITECTURES:
        raise NestnerError(f"head.architecture cannot be {name!r}. {suggest(name, ARCHITECTURES)}")
    return ARCHITECTURES[name]


def parts_of(spec: ModelSpec) -> list[Part]:
    return architecture_of(spec.settings).parts(spec)


def has_network_per_group(spec: ModelSpec) -> bool:
    return architecture_of(spec.settings).has_network_per_group(spec.settings)


def most_gaps(config: Config) -> int:
    """How many gaps an entity may have. With none, a discontinuous one is learned as a stretch."""
    return MOST_GAPS if architecture_of(config).learns_tasks and config.head.fragments else 0


def beyond_architecture(spans: Spans, config: Config) -> Losses:
    """The spans of one paragraph that cannot be returned together with the others."""
    losses: Losses = {}
    for limit in architecture_of(config).limits:
        losses |= limit([span for span in spans if span not in losses], config)
    return losses


def within_architecture(spans: Spans, config: Config) -> list[TokenSpan]:
    losses = beyond_architecture(spans, config)
    return [span for span in spans if span not in losses]

"""The Multiple LSTM-CRF (Rojas et al. 2022), and the flat taggers that share its head."""

from collections.abc import Iterable

from msgspec.structs import replace

from nestner.architectures.declaration import Architecture, likeliest_class
from nestner.architectures.limits import Losses, Spans, all_but
from nestner.config.settings import Config, CrfConfig, EncoderConfig
from nestner.config.spec import Groups, ModelSpec, Part
from nestner.decoding import tags
from nestner.text.flat_layers import crf_layers, one_layer

_CRF = likeliest_class("crf")


def _beyond_the_layers(spans: Spans, config: Config) -> Losses:
    strategy, groups = config.crf.strategy, config.crf.groups
    if strategy == "per-label":
        reason = f"overlap another of their {'group' if groups else 'label'}"
        return all_but(crf_layers(spans, groups), spans, reason)
    layers = ("innermost", "outermost") if strategy == "layering" else (strategy,)
    kept = (span for name in layers for span in one_layer(spans, innermost=name == "innermost"))
    return all_but(kept, spans, f"are not {' or '.join(layers)}")


def _groups(labels: tuple[str, ...], gold: Iterable[Spans], config: Config) -> Groups:
    if config.crf.strategy != "per-label":
        return (labels,)
    named = [tuple(sorted(set(group) & set(labels))) for group in config.crf.groups]
    alone = [(label,) for label in labels if not any(label in group for group in named)]
    return tuple(sorted(group for group in named + alone if group))


def _has_network_per_group(config: Config) -> bool:
    return config.crf.strategy == "per-label" and not config.crf.shared_encoder


def _parts(spec: ModelSpec) -> list[Part]:
    config = spec.settings
    if config.crf.strategy == "layering":
        layers = (CrfConfig(strategy="innermost"), CrfConfig(strategy="outermost"))
        networks = [replace(spec, settings=replace(config, crf=layer)) for layer in layers]
    elif _has_network_per_group(config):
        networks = [replace(spec, labels=group, groups=(group,)) for group in spec.groups]
    else:
        return [Part("", spec)]
    return [Part(f"{number}-", network) for number, network in enumerate(networks, 1)]


ARCHITECTURE = Architecture(
    name="crf",
    head=f"{__name__}.head:CrfHead",
    presets={
        "mlc": Config(head=_CRF, encoder=EncoderConfig(layers=1)),
        "mlc-shared": Config(head=_CRF, crf=CrfConfig(shared_encoder=True)),
        "innermost": Config(head=_CRF, crf=CrfConfig(strategy="innermost")),
        "outermost": Config(head=_CRF, crf=CrfConfig(strategy="outermost")),
        "layering": Config(head=_CRF, crf=CrfConfig(strategy="layering")),
    },
    decode=tags.decode,
    graphs=lambda spec: ("tags",),
    classes=tags.tag_axes,
    limits=[_beyond_the_layers],
    own_settings=("crf.",),
    groups=_groups,
    parts=_parts,
    has_network_per_group=_has_network_per_group,
)

"""All that the rest of nestner knows of an architecture."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from nestner.architectures.limits import Limit, Spans
from nestner.config.settings import Config, HeadConfig
from nestner.config.spec import Groups, ModelSpec, Part
from nestner.decoding.graphs import Arrays, RunGraph, ScoredSpan


@dataclass(frozen=True, kw_only=True)
class Architecture:
    name: str
    presets: Mapping[str, Config]
    # As "module:Class", and imported only for training, because it needs PyTorch.
    head: str
    decode: Callable[[RunGraph, Arrays, ModelSpec, float], list[ScoredSpan]]
    # The ONNX graphs that `decode` drives, and the last axes of the last one's first output.
    graphs: Callable[[ModelSpec], tuple[str, ...]]
    classes: Callable[[ModelSpec], tuple[int, ...]] = lambda spec: (1 + len(spec.labels),)
    # What it cannot output. It is not shown such gold, unless only its decoder loses it.
    limits: Sequence[Limit] = ()
    learns_all_gold: bool = False
    learns_tasks: bool = False
    # Whether it can learn from a teacher's scores, and from gold that is annotated in part.
    learns_soft_targets: bool = False
    # Whether each span is scored alone, so that the steps that compare spans can help. The other
    # architectures decode as in their papers.
    scores_spans_apart: bool = False
    # Whether training can go on from a model's ONNX graphs alone.
    has_weights_in_graphs: bool = False
    # Whether it moves and suppresses boxes, which `nestner analyze` can then study.
    has_boxes: bool = False
    # A model's networks. The union of their entities is its answer.
    parts: Callable[[ModelSpec], list[Part]] = lambda spec: [Part("", spec)]
    has_network_per_group: Callable[[Config], bool] = lambda config: False
    # The beginnings of the settings that no other architecture reads.
    own_settings: tuple[str, ...] = ()
    # From the labels and the gold: `ModelSpec.groups`, and the settings that the data decides.
    groups: Callable[[tuple[str, ...], Iterable[Spans], Config], Groups] | None = None
    fitted: Callable[[Config, Iterable[Spans]], Config] = lambda config, gold: config


def likeliest_class(name: str) -> HeadConfig:
    """As in the baselines' papers, whatever is likeliest is returned, with no threshold."""
    return HeadConfig(name, threshold=0.0)

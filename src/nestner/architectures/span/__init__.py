"""nestner's own architecture: tokens propose spans, and each span and label has a sigmoid."""

from nestner.architectures.declaration import Architecture
from nestner.architectures.span.decoder import decode, graph_names
from nestner.config.settings import (
    Config,
    EmbeddingsConfig,
    EncoderConfig,
    HeadConfig,
    TrainingConfig,
)

_FAST = Config(
    head=HeadConfig(judge=True), training=TrainingConfig(recase_rate=0.15, list_rate=0.2)
)
_ACCURATE = Config(
    encoder=EncoderConfig(
        "FacebookAI/xlm-roberta-base", hidden_units=192, layers=1, projection=256
    ),
    embeddings=EmbeddingsConfig(
        last_layers=8, layer_pooling="mean", tuned_layers=4, transformer_dropout=False
    ),
    head=HeadConfig(judge=True),
    training=TrainingConfig(
        epochs=2,
        tune_whole=None,
        frozen_epochs=8,
        learning_rate=3e-3,
        transformer_learning_rate=8e-5,
        example_tokens=100,
    ),
)


ARCHITECTURE = Architecture(
    name="span",
    head=f"{__name__}.head:SpanHead",
    presets={"fast": _FAST, "accurate": _ACCURATE},
    decode=decode,
    graphs=graph_names,
    learns_tasks=True,
    learns_soft_targets=True,
    scores_spans_apart=True,
    has_weights_in_graphs=True,
    own_settings=("head.attributes", "tasks."),
    classes=lambda spec: (len(spec.labels),),
)

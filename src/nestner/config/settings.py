"""Every setting, with its type, range and default. docs/settings.md explains each."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field

from nestner.text.rules import LATEST_RULES

Count = Annotated[int, Meta(ge=1)]
Rate = Annotated[float, Meta(ge=0, lt=1)]
Share = Annotated[float, Meta(ge=0, le=1)]
Size = Annotated[int, Meta(ge=0)]
Name = Annotated[str, Meta(min_length=1)]
Positive = Annotated[float, Meta(gt=0, le=1e9)]
Weight = Annotated[float, Meta(ge=0, le=1e9)]
MetricName = Literal["overall", "flat", "nested", "inner", "outer", "nesting", "me", "ndt", "nst"]
Strategy = Literal["per-label", "innermost", "outermost", "layering"]
Suppression = Literal["blind", "per-class", "soft"]
FormerWay = Literal["tokens cut alone", "layers not normalised", "norms decay"]

NO_TRANSFORMER = "light"
# These settings of training change when a run stops or where it runs, not what each step learns.
PACING = ("max_minutes", "checkpoint_seconds", "device", "passes", "recompute", "refit")


class Section(Struct, frozen=True, forbid_unknown_fields=True):
    """A table of the TOML file."""


class EncoderConfig(Section, frozen=True):
    name: Name = NO_TRANSFORMER
    table_rows: Annotated[int, Meta(ge=16, le=2**24)] = 32768
    dimensions: Count = 128
    context: Literal["bilstm", "none"] = "bilstm"
    hidden_units: Count = 128
    layers: Size = 2
    residual: bool = True
    projection: Literal["none", "same"] | Count = "none"
    dropout: Rate = 0.3
    layer_dropout: Rate | None = None
    locked_dropout: Rate = 0.0
    token_dropout: Rate = 0.0
    word_dropout: Rate = 0.05
    feature_dropout: Rate = 0.3
    window_tokens: Annotated[int, Meta(ge=16)] = 384
    text_rules: Annotated[int, Meta(ge=0, le=LATEST_RULES)] = LATEST_RULES


class EmbeddingsConfig(Section, frozen=True):
    hashed: bool = True
    character_units: Size = 0
    vectors: Name | None = None
    tune_vectors: bool = False
    vector_limit: Count = 500_000
    language_model: Name | None = None
    transformer: Literal["tuned", "frozen", "inner-outer", "static"] = "tuned"
    last_layers: Count = 1
    layer_pooling: Literal["concatenate", "mean"] = "concatenate"
    tuned_layers: Count | None = None
    transformer_dropout: bool = True
    max_pieces: Annotated[int, Meta(ge=16)] = 256
    static_dimensions: Count = 64
    # None means "if the training text is often typed in capitals".
    lower_capitals: bool | None = None
    # Only `migrate` sets this, for a transformer that an earlier release began to train.
    former_ways: tuple[FormerWay, ...] = ()


class HeadConfig(Section, frozen=True):
    architecture: Name = "span"
    threshold: Share | None = None
    repeat_weight: Share | None = None
    hidden_units: Count = 128
    token_loss_weight: Weight = 0.5
    judge: bool = False
    max_entity_tokens: Count = 256
    fragments: bool = True
    abbreviations: bool = False
    attributes: tuple[Name, ...] = ()


class BoxesConfig(Section, frozen=True):
    """Boundary Regression, by default with exhaustive proposals."""

    lengths: Annotated[tuple[Count, ...], Meta(min_length=1)] = (1, 2, 3, 4, 5, 6)
    add_gold: bool = False
    regression: bool = True
    gamma: Annotated[float, Meta(gt=0, le=1)] = 0.7
    match_every_gold: bool = True
    negatives: Count = 3
    alpha: Positive = 1.0
    offset_scale: Positive = 10.0
    shift_by_gold: bool = False
    rescore: bool = False
    rounding_penalty: bool = True
    round_before_nms: bool = True
    background_wins: bool = False
    nms: Suppression = "blind"
    nms_lambda: Share = 0.6
    soft_decay: Rate = 0.6


class CrfConfig(Section, frozen=True):
    """Multiple LSTM-CRF. A label that no group names gets a CRF of its own."""

    groups: tuple[Annotated[tuple[Name, ...], Meta(min_length=1)], ...] = ()
    shared_encoder: bool = False
    strategy: Strategy = "per-label"


class BaselinesConfig(Section, frozen=True):
    span_width: Count = 10
    # None means "as deep as the training data".
    layered_depth: Count | None = None
    pyramid_levels: Count = 16
    inverse_pyramid: bool = False
    pairings: Count = 3


class TrainingConfig(Section, frozen=True):
    # None means "chosen from the size of the corpus".
    epochs: Count | None = None
    batch_tokens: Count | None = None
    patience: Count | None = None
    trust_dev: bool | None = None
    tune_whole: bool | None = False
    batch_sentences: Count | None = None
    max_minutes: Positive | None = None
    optimizer: Literal["adamw", "adam", "sgd"] = "adamw"
    schedule: Literal["linear", "plateau"] = "linear"
    plateau_patience: Size = 3
    least_learning_rate: Positive = 1e-4
    learning_rate: Positive = 4e-3
    table_learning_rate: Positive = 1e-2
    transformer_learning_rate: Positive = 5e-5
    frozen_epochs: Size = 0
    inner_outer_epochs: Count = 1
    weight_decay: Weight = 0.01
    neighbour_loss_weight: Weight = 0.3
    join_rate: Rate = 0.15
    recase_rate: Share = 0.0
    list_rate: Share = 0.0
    example_tokens: Count = 20
    teacher_weight: Share = 0.5
    keep_labels: bool = True
    keep_network: bool = True
    replay_text: str = ""
    fully_annotated: bool = False
    refit: bool = False
    dev_share: Annotated[float, Meta(gt=0, lt=1)] = 0.1
    select_by: MetricName = "overall"
    seed: Annotated[int, Meta(ge=0, lt=2**32)] = 0
    device: Literal["auto", "cpu", "cuda"] = "auto"
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    passes: Count = 1
    recompute: bool = False
    checkpoint_seconds: Weight = 60.0


class CardConfig(Section, frozen=True):
    """What the model card says that training cannot know."""

    description: str = ""
    credit: str = ""
    license: str = ""
    # Printed whenever `nestner predict` uses the model.
    notice: str = ""


class Config(Section, frozen=True):
    encoder: EncoderConfig = field(default_factory=EncoderConfig)
    embeddings: EmbeddingsConfig = field(default_factory=EmbeddingsConfig)
    head: HeadConfig = field(default_factory=HeadConfig)
    boxes: BoxesConfig = field(default_factory=BoxesConfig)
    crf: CrfConfig = field(default_factory=CrfConfig)
    baselines: BaselinesConfig = field(default_factory=BaselinesConfig)
    training: TrainingConfig = field(default_factory=TrainingConfig)
    card: CardConfig = field(default_factory=CardConfig)
    # By name: whether the model has that step or task, or a table of its own options.
    steps: dict[str, bool | dict[str, Any]] = {}
    tasks: dict[str, bool | dict[str, Any]] = {}

"""The stages of a run: its networks, in the order in which they are trained.

Most runs have one, which `accurate` trains in two phases. A Multiple LSTM-CRF has one per group of
labels, and Boundary Regression's basic network first tunes a transformer on two layers of the gold.
"""

from collections.abc import Collection, Iterator
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from nestner.architectures.registry import (
    architecture_of,
    has_network_per_group,
    parts_of,
    within_architecture,
)
from nestner.config.settings import (
    PACING,
    Config,
    CrfConfig,
    EncoderConfig,
    HeadConfig,
    TrainingConfig,
)
from nestner.config.spec import ModelSpec
from nestner.config.stack import INNER_OUTER, transformer_mode
from nestner.text.flat_layers import one_layer
from nestner.training.data.corpus import Corpus
from nestner.training.schedule import sized_to_corpus

# A transformer takes more, smaller steps than a new network.
_TUNING_BATCH_TOKENS = 400
_RATE_AFTER_FROZEN = 0.1
# Joined examples are new to the untuned layers, which must then run again.
_JOINS_AFTER_FROZEN = 1 / 3
_SHARED_WITH_FEATURES = ("seed", "precision", "transformer_learning_rate", "trust_dev", *PACING)


class Stage(NamedTuple):
    """The network becomes the `part` of the model with that prefix, and goes on from any earlier
    stage of that part. Or else its transformer becomes the frozen `embedding` of that name."""

    title: str
    spec: ModelSpec
    corpus: Corpus
    part: str = ""
    embedding: str = ""


def stages_of(spec: ModelSpec, corpus: Corpus, pretrained: Collection[str]) -> list[Stage]:
    """`pretrained` names the embeddings that are not taken from an earlier model."""
    stages = list(_parts(spec, corpus))
    if spec.settings.training.frozen_epochs:
        stages = [phase for stage in stages for phase in _frozen_then_tuned(stage)]
    if transformer_mode(spec.settings) == "inner-outer" and "transformer" in pretrained:
        stages = [*_inner_and_outer(spec, corpus), *stages]
    return stages


def _parts(spec: ModelSpec, corpus: Corpus) -> Iterator[Stage]:
    parts = parts_of(spec)
    for prefix, part in parts:
        own, title, config = corpus, "", part.settings
        learnable = partial(within_architecture, config=config)
        if len(parts) > 1:
            # A part has no nesting to select by. The threshold is still chosen by the metric.
            training = replace(config.training, select_by="overall")
            part = replace(part, settings=replace(config, training=training))
            if has_network_per_group(part):
                own, title = corpus.with_labels(part.labels), ", ".join(part.labels)
            else:
                own = corpus.with_spans(learnable, on_dev=True)
                title = f"the {config.crf.strategy} entities"
        if not architecture_of(config).learns_all_gold:
            own = own.with_spans(learnable, on_dev=False)
        yield Stage(title, part, own, prefix)


def _frozen_then_tuned(stage: Stage) -> tuple[Stage, Stage]:
    """The layers above a transformer learn first, cheaply, on vectors that are computed once."""
    config = stage.spec.settings
    training = config.training
    frozen = replace(
        config,
        embeddings=replace(config.embeddings, transformer="frozen"),
        training=replace(training, epochs=training.frozen_epochs, patience=training.frozen_epochs),
    )
    gentle = replace(
        training,
        learning_rate=_RATE_AFTER_FROZEN * training.learning_rate,
        table_learning_rate=_RATE_AFTER_FROZEN * training.table_learning_rate,
        batch_tokens=min(_TUNING_BATCH_TOKENS, training.batch_tokens or _TUNING_BATCH_TOKENS),
        join_rate=_JOINS_AFTER_FROZEN * training.join_rate,
    )

    def phase(title: str, settings: Config) -> Stage:
        title = ", ".join(filter(None, [stage.title, title]))
        return stage._replace(title=title, spec=replace(stage.spec, settings=settings))

    return (
        phase("on the frozen transformer", frozen),
        phase("tuning the transformer", replace(config, training=gentle)),
    )


def _inner_and_outer(spec: ModelSpec, corpus: Corpus) -> Iterator[Stage]:
    """Flat taggers that are only a transformer and a CRF."""
    main = spec.settings
    training = TrainingConfig(
        epochs=main.training.inner_outer_epochs,
        batch_tokens=min(_TUNING_BATCH_TOKENS, main.training.batch_tokens or _TUNING_BATCH_TOKENS),
        **{name: getattr(main.training, name) for name in _SHARED_WITH_FEATURES},
    )
    embeddings = replace(main.embeddings, hashed=False, character_units=0, transformer="tuned")
    config = Config(
        encoder=EncoderConfig(
            main.encoder.name,
            layers=0,
            dropout=0.1,
            window_tokens=main.encoder.window_tokens,
            text_rules=main.encoder.text_rules,
        ),
        embeddings=replace(embeddings, vectors=None, tune_vectors=False, language_model=None),
        head=HeadConfig("crf", threshold=0.0),
        crf=CrfConfig(shared_encoder=True),
        training=sized_to_corpus(training, corpus.tokens),
    )
    tagger = replace(spec, groups=(spec.labels,), settings=config)
    for name in INNER_OUTER:
        layer = corpus.with_spans(partial(one_layer, innermost=name == "innermost"), on_dev=True)
        yield Stage(f"the {name} entities", tagger, layer, embedding=name)

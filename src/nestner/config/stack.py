"""Which embeddings the settings stack under the BiLSTM, by name and in order."""

from nestner.config.settings import NO_TRANSFORMER, Config

# The two copies of a transformer in Boundary Regression's basic network.
INNER_OUTER = ("outermost", "innermost")


def trained_embeddings(config: Config) -> list[str]:
    """Those that learn, and so are part of a network."""
    chosen = config.embeddings
    is_used = {
        "hashed": chosen.hashed,
        "characters": chosen.character_units > 0,
        "vectors": chosen.vectors is not None and chosen.tune_vectors,
        "transformer": transformer_mode(config) == "tuned",
        "pieces": transformer_mode(config) == "static",
    }
    return [name for name, used in is_used.items() if used]


def frozen_embeddings(config: Config) -> list[str]:
    """Those that do not. Each is a graph of its own, which all of a model's networks share."""
    chosen = config.embeddings
    is_used = {
        "vectors": chosen.vectors is not None and not chosen.tune_vectors,
        "language_model": chosen.language_model is not None,
        "transformer": transformer_mode(config) == "frozen",
        **dict.fromkeys(INNER_OUTER, transformer_mode(config) == "inner-outer"),
    }
    return [name for name, used in is_used.items() if used]


def embeds_words_alone(config: Config) -> bool:
    """Whether a network learns vectors from spelling, and has no transformer that dwarfs them."""
    trained = set(trained_embeddings(config))
    return "transformer" not in trained and bool(trained - {"vectors"})


def transformer_mode(config: Config) -> str | None:
    return None if config.encoder.name == NO_TRANSFORMER else config.embeddings.transformer

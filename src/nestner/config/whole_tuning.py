"""Tuning a transformer whole, with the head directly on it: best for few labels, but slow."""

from collections.abc import Collection

from nestner.config.keys import with_settings
from nestner.config.settings import Config

_SWITCH = "training.tune_whole"
# Above this a run takes hours on a CPU, where the two phases take minutes.
_MOST_TOKENS = 20_000
# The table of subwords stays as it is: few of its rows would be seen, and it is the largest part.
_EVERY_LAYER = 99
_SHAPE = {
    "encoder.context": "none",
    "encoder.projection": "none",
    "embeddings.hashed": False,
    "embeddings.last_layers": 1,
    "embeddings.tuned_layers": _EVERY_LAYER,
    "training.frozen_epochs": 0,
}
# Whoever sets one of these wants the layers that it describes.
_OF_TWO_PHASES = {*_SHAPE, "encoder.layers", "encoder.hidden_units", "embeddings.transformer"}
_EPOCHS_OF_SECOND_PHASE = 2
_UPDATES = 200


def with_implied_settings(config: Config, given: Collection[str]) -> Config:
    """`given` has the settings that the user named, which stand."""
    choice, implied = config.training.tune_whole, dict[str, object]()
    if choice is None and not _OF_TWO_PHASES.isdisjoint(given):
        implied = {_SWITCH: False}
    elif choice is None:
        implied = {"training.epochs": None}
    elif choice and _SWITCH in given:
        implied = {**_SHAPE, "training.epochs": None}
    return with_settings(config, {k: v for k, v in implied.items() if k not in given}, None)


def for_corpus_size(config: Config, tokens: int) -> Config:
    """A small corpus gets a few hundred updates, whatever its size."""
    if config.training.tune_whole is None:
        if tokens > _MOST_TOKENS:
            return _in_two_phases(config)
        config = with_settings(config, {_SWITCH: True, **_SHAPE}, None)
    if not (training := config.training).tune_whole:
        return config
    batch = training.batch_tokens or max(8, min(round(2 * tokens**0.5), 800))
    epochs = training.epochs or max(3, min(round(_UPDATES * batch / tokens), 40))
    return with_settings(config, {"training.batch_tokens": batch, "training.epochs": epochs}, None)


def _in_two_phases(config: Config) -> Config:
    epochs = config.training.epochs or _EPOCHS_OF_SECOND_PHASE
    return with_settings(config, {_SWITCH: False, "training.epochs": epochs}, None)

"""Tuning a transformer from the first step, with the head directly on it: best, but slow."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from nestner.config.keys import as_settings, with_settings
from nestner.config.settings import Config

_SWITCH = "training.tune_whole"
# Above this a run takes over two hours of a core, and the two phases less than half of that.
_MOST_TOKENS_ON_CPU = 500_000
_FEW_TOKENS = 20_000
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
OF_TWO_PHASES = {*_SHAPE, "encoder.layers", "encoder.hidden_units", "embeddings.transformer"}
_EPOCHS_OF_SECOND_PHASE = 2
_LEAST_EPOCHS = 3


class _Effort(NamedTuple):
    """A batch has `batch_factor` times the square root of the corpus's tokens."""

    updates: int
    batch_factor: int
    largest_batch: int
    most_epochs: int
    layers_on_cpu: int


_BRIEF = _Effort(200, 2, 800, 40, _EVERY_LAYER)
_THOROUGH = _Effort(1_200, 1, 600, 20, 8)


def with_implied_settings(config: Config, given: Collection[str]) -> Config:
    """`given` has the settings that the user named, which stand."""
    choice, implied = config.training.tune_whole, dict[str, object]()
    if choice is None and not OF_TWO_PHASES.isdisjoint(given):
        implied = {_SWITCH: False}
    elif choice is None:
        implied = {"training.epochs": None}
    elif choice and _SWITCH in given:
        implied = {**_SHAPE, "training.epochs": None}
    return with_settings(config, {k: v for k, v in implied.items() if k not in given}, None)


def for_corpus_size(
    config: Config, tokens: int, *, on_gpu: bool = False, learns_slowly: bool = False
) -> Config:
    """Entities alone, in a small corpus, need only a few hundred updates."""
    effort = _THOROUGH if learns_slowly or tokens > _FEW_TOKENS else _BRIEF
    if config.training.tune_whole is None:
        if tokens > _MOST_TOKENS_ON_CPU and not on_gpu:
            return _in_two_phases(config)
        layers = {"embeddings.tuned_layers": _EVERY_LAYER if on_gpu else effort.layers_on_cpu}
        config = with_settings(config, {_SWITCH: True, **_SHAPE, **layers}, None)
    if not (training := config.training).tune_whole:
        return config
    batch = max(8, min(round(effort.batch_factor * tokens**0.5), effort.largest_batch))
    batch = training.batch_tokens or batch
    epochs = max(_LEAST_EPOCHS, min(round(effort.updates * batch / tokens), effort.most_epochs))
    sizes = {"training.batch_tokens": batch, "training.epochs": training.epochs or epochs}
    return with_settings(config, sizes, None)


def as_decided_before(config: Config, started_with: Mapping[str, object]) -> Config:
    """A stopped run keeps what was chosen for it, on another machine or by another release."""
    now = as_settings(config)
    keys = [key for key in ("training.batch_tokens", "training.epochs") if now[key] is None]
    keys += [_SWITCH, *_SHAPE] if now[_SWITCH] is None else []
    return with_settings(config, {k: started_with[k] for k in keys if k in started_with}, None)


def _in_two_phases(config: Config) -> Config:
    epochs = config.training.epochs or _EPOCHS_OF_SECOND_PHASE
    return with_settings(config, {_SWITCH: False, "training.epochs": epochs}, None)

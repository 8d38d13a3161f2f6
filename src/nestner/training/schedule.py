"""How long to train, and at what learning rate."""

from collections.abc import Iterable

from msgspec.structs import replace

from nestner.config.settings import TrainingConfig
from nestner.log import log

# With fewer, the differences between epochs are mostly chance.
_LEAST_DEV_ENTITIES = 200
_WARM_UP = 0.05
# The share of a time limit over which the rate falls to zero, if the epochs do not fit in it.
_HURRIED_DECAY = 0.3


def usual_epochs(tokens: int) -> int:
    return _clamp(round(9_500 / tokens**0.5), 5, 60)


def sized_to_corpus(config: TrainingConfig, tokens: int) -> TrainingConfig:
    """Fill in what was left open: a small corpus gets smaller batches and more epochs."""
    epochs = config.epochs or usual_epochs(tokens)
    return replace(
        config,
        epochs=epochs,
        batch_tokens=config.batch_tokens or _clamp(tokens // 25, 1, 800),
        patience=config.patience or max(5, epochs // 2),
    )


def sized_to_dev(config: TrainingConfig, entities: int) -> TrainingConfig:
    """A patience that the user sets is a wish to stop by dev, however small it is."""
    if config.trust_dev is not None:
        return config
    trusts = entities >= _LEAST_DEV_ENTITIES or config.patience is not None
    if not trusts:
        log.info("Dev has only %d entities, so the last epoch is kept.", entities)
    return replace(config, trust_dev=trusts)


def rate_factor(done: float, time_used: float) -> float:
    """Warm-up, then linear decay. Both arguments are shares, from 0 to 1.

    The clock matters only once a time limit draws near, so a roomy limit changes nothing.
    """
    warming = max(done, time_used if time_used > 1 - _HURRIED_DECAY else 0) / _WARM_UP
    decay = (1 - done) / (1 - _WARM_UP)
    return max(0.0, min(1.0, warming, decay, (1 - time_used) / _HURRIED_DECAY))


def annealed(scores: Iterable[float], patience: int) -> float:
    """The rate's factor: halved whenever more than `patience` epochs in a row bring no gain."""
    factor, best, waited = 1.0, 0.0, 0
    for score in scores:
        # A network that finds nothing yet is not on a plateau.
        waited = 0 if score > best or not best else waited + 1
        best = max(best, score)
        if waited > patience:
            factor, waited = factor / 2, 0
    return factor


def _clamp(value: int, lowest: int, highest: int) -> int:
    return max(lowest, min(value, highest))

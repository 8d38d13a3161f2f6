"""Settings that are valid one by one, but impossible or without effect together."""

from collections import Counter

from nestner.config.settings import Config
from nestner.config.stack import frozen_embeddings, trained_embeddings, transformer_mode
from nestner.errors import NestnerError


def check_consistency(config: Config) -> None:
    chosen, names = config.embeddings, config.head.attributes
    grouped = Counter(label for group in config.crf.groups for label in group)
    faults = {
        "training.tune_whole needs a transformer that is tuned: pass --encoder.": (
            config.training.tune_whole is True and transformer_mode(config) != "tuned"
        ),
        "there are no embeddings. Set embeddings.hashed = true, or add another kind.": (
            not trained_embeddings(config) and not frozen_embeddings(config)
        ),
        "embeddings.tune_vectors needs a file in embeddings.vectors.": (
            chosen.tune_vectors and chosen.vectors is None
        ),
        f"embeddings.transformer = {chosen.transformer!r} needs a transformer: pass --encoder.": (
            chosen.transformer != "tuned" and transformer_mode(config) is None
        ),
        "training.frozen_epochs needs a transformer that is then tuned.": (
            config.training.frozen_epochs > 0 and transformer_mode(config) != "tuned"
        ),
        "boxes.lengths names a length twice.": (
            len(set(config.boxes.lengths)) < len(config.boxes.lengths)
        ),
        "an attribute is named twice.": len(set(names)) < len(names),
        "crf.groups names a label twice.": max(grouped.values(), default=0) > 1,
        f"crf.strategy = {config.crf.strategy!r} has no groups, and no encoder to share.": (
            config.crf.strategy != "per-label" and (bool(grouped) or config.crf.shared_encoder)
        ),
    }
    for cause, is_true in faults.items():
        if is_true:
            raise NestnerError(cause)

"""Training data from raw text and a list of terms."""

from collections.abc import Iterable
from random import Random

from nestner.config.keys import with_settings
from nestner.config.settings import Config
from nestner.document import Document
from nestner.log import log
from nestner.teachers.term_list import TermTeacher
from nestner.training.data.corpus import split_off_dev
from nestner.training.schedule import usual_epochs

# A longer run learns that what the list lacks is no entity.
_SHARE_OF_EPOCHS = 1 / 8
_LEAST_EPOCHS = 2
_ONLY_AGAINST_THE_LIST = (
    "Its dev scores are only against a list of terms, and not against annotated text."
)


def from_terms(
    texts: Iterable[Document], dev: Iterable[Document] | None, teacher: TermTeacher, config: Config
) -> tuple[list[Document], Iterable[Document], Config]:
    """The training data, the dev data, and the settings that suit them."""
    train, settings = list(teacher.pipe(texts)), teacher.student_settings()
    if dev is None:
        train, dev = split_off_dev(train, config.training.dev_share, config.training.seed)
        # Choosing by such a score would choose the model that finds least beyond the list.
        settings["training.trust_dev"] = False
        settings["head.threshold"] = 0.5 if config.head.threshold is None else config.head.threshold
        settings["card.description"] = f"{config.card.description} {_ONLY_AGAINST_THE_LIST}".strip()
        log.warning("With no --dev, the scores are only against the list, and will be too high.")
    swapped = teacher.with_other_terms(train, Random(config.training.seed))
    train = [*train, *swapped]
    if config.training.epochs is None and config.training.tune_whole is False:
        words = sum(len(each.text.split()) for each in train)
        usual = usual_epochs(max(words, 1))
        settings["training.epochs"] = max(_LEAST_EPOCHS, round(_SHARE_OF_EPOCHS * usual))
    return train, dev, with_settings(config, settings, None)

"""Training data among which there are a language model's drafts."""

from collections.abc import Sequence

from nestner.architectures.registry import architecture_of
from nestner.config.settings import Config
from nestner.document import Document
from nestner.log import log
from nestner.teachers.drafts import is_draft, without_slips


def from_drafts(
    train: Sequence[Document], dev: Sequence[Document], config: Config
) -> list[Document]:
    """A draft gives way to a person's annotation of the same text, and to dev."""
    if not any(map(is_draft, train)):
        return list(train)
    taken = {each.text for each in train if not is_draft(each)} | {each.text for each in dev}
    kept = [each for each in train if not (is_draft(each) and each.text in taken)]
    if left_out := len(train) - len(kept):
        log.info("Left out %d drafts of texts that are annotated, or in dev.", left_out)
    if not dev:
        log.warning("With no --dev that people annotated, the scores are only against the teacher.")
    if not architecture_of(config).learns_soft_targets:
        log.warning("This preset takes drafts for complete. fast and accurate allow for misses.")
        return kept
    log.info("%d documents are model-labelled, and may lack entities.", sum(map(is_draft, kept)))
    return without_slips(kept)

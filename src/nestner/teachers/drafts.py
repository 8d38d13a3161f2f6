"""Drafts are passages that a language model labelled. Such a teacher misses many entities."""

from nestner.document import Document

# The keys of a draft's metadata: its teacher's name, and the strings that are not in its text.
MODEL_LABELLED, UNPLACED = DRAFT_KEYS = ("model_labelled", "unplaced")


def is_draft(document: Document) -> bool:
    """What comes back corrected from an annotation tool keeps its metadata, but no coverage."""
    return bool(document.meta.get(MODEL_LABELLED)) and document.annotated is not None

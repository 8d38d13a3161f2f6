"""The columns of a table of a tagger's entities."""

from nestner.formats.generic import entity_csv
from nestner.inference.tagger import Tagger


def tagger_columns(tagger: Tagger) -> list[str]:
    """Those that it may fill, so that a table has them whatever a text holds."""
    columns = entity_csv.model_columns(tagger.finds_fragments, tagger.attributes)
    if "terms" in tagger.steps:
        columns += entity_csv.TERM_COLUMNS
    elif "linking" in tagger.steps:
        columns += entity_csv.CONCEPT_COLUMNS
    return columns

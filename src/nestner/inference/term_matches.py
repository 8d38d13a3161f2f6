"""Adding the matches of a list of terms to a model's entities."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from nestner.document import Document, Entity
from nestner.inference.attributes import qualified
from nestner.inference.finder import Finder
from nestner.steps.terms.lookup import Terms


def with_matches(terms: Terms, tagged: Iterable[Document], model: Finder) -> Iterator[Document]:
    """The matches get their attributes from the model, if it has learned any."""
    for document in tagged:
        matches = document.with_entities(terms.find(document))
        if model.spec.attributes and matches.entities:
            (matches,) = qualified([matches], model)
        yield _merged(document, matches.entities) if document.entities else matches


def _merged(tagged: Document, matches: Iterable[Entity]) -> Document:
    """A model's entities and a list's. Each says which found it; one of both has the score 1."""
    entities = {each: replace(each, meta={"found_by": "model"}) for each in tagged.entities}
    for match in matches:
        if known := entities.get(match):
            match = replace(known, score=match.score, meta={**match.meta, "found_by": "both"})
        entities[match] = match
    return tagged.with_entities(entities.values())

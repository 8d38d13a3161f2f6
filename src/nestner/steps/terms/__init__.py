"""Adding the matches of lists of terms to a model's entities."""

from dataclasses import replace
from typing import TYPE_CHECKING

from nestner.document import Document
from nestner.steps.step import Step

if TYPE_CHECKING:
    from nestner.steps.terms.lookup import Terms


class TermLookup(Step):
    """Each entity says what found it. One that both the model and a list found has the score 1."""

    name = "terms"
    selects_entities = True

    def __init__(self, terms: "Terms") -> None:
        self._terms, self.labels = terms, terms.labels

    def __call__(self, document: Document) -> Document:
        entities = {each: replace(each, meta={"found_by": "model"}) for each in document.entities}
        for match in self._terms.find(document):
            if (known := entities.get(match)) and known.meta["found_by"] == "model":
                meta = {**match.meta, "found_by": "both"}
                match = replace(known, score=match.score, concepts=match.concepts, meta=meta)
            entities[match] = match
        return document.with_entities(entities.values())

    def digest(self) -> bytes:
        return self._terms.digest()

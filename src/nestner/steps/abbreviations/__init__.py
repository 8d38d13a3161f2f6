"""An abbreviation that a text defines for an entity has that entity's label, all through it."""

from collections.abc import Sequence
from dataclasses import dataclass

from nestner.config.settings import Config
from nestner.config.spec import ModelSpec
from nestner.document import Document
from nestner.steps.abbreviations.definitions import with_abbreviations
from nestner.steps.step import Options, Step


@dataclass
class Abbreviations(Step):
    """With `either_order`, the short form may come first too, as in "CF (cystic fibrosis)"."""

    name = "abbreviations"
    selects_entities = True

    either_order: bool = False

    def __call__(self, document: Document) -> Document:
        found = with_abbreviations(document.text, document.entities, either_order=self.either_order)
        return document.with_entities(found)

    @classmethod
    def planned(
        cls,
        config: Config,
        gold: Sequence[Document],
        labels: Sequence[str],
        earlier: ModelSpec | None,
    ) -> Options | None:
        return {"either_order": True} if config.head.abbreviations else None

    def limits(self) -> list[str]:
        return ["An abbreviation that a text defines for an entity gets that entity's label."]

"""Entities keep to their line and leave addresses alone, unless the training data's did not."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from nestner.config.settings import Config
from nestner.config.spec import ModelSpec
from nestner.document import Document, Entity
from nestner.steps.step import Options, Step
from nestner.text.lines import deliberate_breaks, paragraphs
from nestner.text.markup import has_address
from nestner.text.rules import LAYOUT

_LINE_END = re.compile(r"[\n\r\u2028]")


@dataclass
class Layout(Step):
    """Only the labels `over_lines` run over a line end that does not just wrap the text, and only
    those `with_addresses` hold an e-mail address or a URL."""

    name = "layout"
    selects_entities = True

    over_lines: Sequence[str] = ()
    with_addresses: Sequence[str] = ()

    def __call__(self, document: Document) -> Document:
        unfit = {each for each in _over_lines(document) if each.label not in self.over_lines}
        unfit.update(e for e in _with_addresses(document) if e.label not in self.with_addresses)
        if not unfit:
            return document
        return document.with_entities(each for each in document.entities if each not in unfit)

    @classmethod
    def planned(
        cls,
        config: Config,
        gold: Sequence[Document],
        labels: Sequence[str],
        earlier: ModelSpec | None,
    ) -> Options | None:
        given = config.steps.get(cls.name, config.encoder.text_rules >= LAYOUT)
        if given is not True:
            return given if isinstance(given, dict) else None
        shown = {
            "over_lines": [each.label for document in gold for each in _over_lines(document)],
            "with_addresses": [e.label for document in gold for e in _with_addresses(document)],
        }
        return _union([shown, earlier.steps.get(cls.name, {}) if earlier else {}])

    @classmethod
    def joined(cls, members: Sequence[ModelSpec]) -> Options | None:
        if not all(cls.name in each.steps for each in members):
            return None
        return _union([each.steps[cls.name] for each in members])

    def limits(self) -> list[str]:
        return [
            f"No entity runs from one line of a list or a form into the next{_but(self.over_lines)}"
            f". None holds an e-mail address or a URL{_but(self.with_addresses)}."
        ]


def _but(labels: Sequence[str]) -> str:
    return f", except {', '.join(labels)}" if labels else ""


def _union(options: Sequence[Options]) -> Options:
    return {
        name: sorted({label for each in options for label in each.get(name, ())})
        for name in ("over_lines", "with_addresses")
    }


def _over_lines(document: Document) -> Iterator[Entity]:
    text = document.text
    if not _LINE_END.search(text):
        return
    if broken := [each for each in document.entities if _LINE_END.search(each.text)]:
        breaks = [at for part in paragraphs(text) for at in deliberate_breaks(text, *part, LAYOUT)]
        for entity in broken:
            if bisect_right(breaks, entity.start) < bisect_right(breaks, entity.end - 1):
                yield entity


def _with_addresses(document: Document) -> Iterable[Entity]:
    return (each for each in document.entities if has_address(each.text))

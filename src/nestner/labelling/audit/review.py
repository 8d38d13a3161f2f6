"""The job of walking through an audit's suspects. Corrections go to a copy of the data."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from nestner.document import Document, Entity, Span
from nestner.errors import NestnerError
from nestner.inference.picking import wording_key
from nestner.labelling.audit.suspects import Suspect
from nestner.labelling.audit.table import suggestion_of
from nestner.labelling.collection import context_of
from nestner.labelling.job import Job, Seek, Shown, mark_of
from nestner.labelling.progress import Mark, Progress
from nestner.labelling.project import DocumentFile
from nestner.text.passages import part_of, passage_spans, shifted
from nestner.views.captions import quoted


class Review(Job):
    """A suspect is shown in its passage, where anything may be corrected."""

    def __init__(
        self, gold: list[Document], suspects: Sequence[Suspect], output: Path, progress: Progress
    ) -> None:
        entities = [entity for each in gold for entity in each.entities]
        self.title, self.progress = output.name, progress
        self.labels = sorted({each.label for each in entities})
        values = {(k, v or True) for each in entities for k, v in each.attributes.items()}
        self.values = sorted(values, key=str)
        self._gold, self._file = gold, DocumentFile(output)
        if not self._file.documents:
            self._file.splice(0, 0, gold)
        if [each.text for each in self._file.documents] != [each.text for each in gold]:
            raise NestnerError("this has corrections to other data. Choose another name.", output)
        self._counts = Counter(e.label for each in self._file.documents for e in each.entities)
        self._suspects = {wording_key(ascii(each[:4])): each for each in suspects}
        self._suggested = defaultdict[int, list[Entity]](list)
        for each in suspects:
            self._suggested[each.document] += filter(None, [each.suggested])
        self._passages: dict[int, list[Span]] = {}

    def next(self, seek: Seek | None) -> int | None:
        return next((key for key in self._suspects if key not in self.progress.decided), None)

    def has(self, key: int) -> bool:
        return key in self._suspects

    def text(self, key: int) -> str:
        document, start, end = self._place(key)
        return document.text[start:end]

    def show(self, key: int) -> Shown:
        (document, start, end), marks = self._place(key), self.accepted(key)
        suspect, text = self._suspects[key], document.text
        old, new = (each and shifted(each, -start) for each in (suspect.marked, suspect.suggested))
        proposal = [each for each in marks if each.entity() not in (old, new)]
        if new:
            earlier = next((each for each in marks if each.entity() == old), mark_of(new))
            proposal.append(
                Mark(new.start, new.end, new.label, earlier.attributes, was=earlier.was)
            )
        before, after = context_of(text, start, end)
        about = f"“{quoted(old)}” is marked as {old.label}. " if old else ""
        return Shown(
            text[start:end],
            marks,
            is_accepted=self.progress.decided.get(key, False),
            place=f"{document.id or f'Document {suspect.document + 1}'}, at {suspect.span[0]:,}",
            note=f"{suspect.kind.capitalize()}? {about}{suggestion_of(suspect)}.",
            before=before,
            after=after,
            proposal=proposal,
            focus=(suspect.span[0] - start, suspect.span[1] - start),
        )

    def accepted(self, key: int) -> list[Mark]:
        return list(map(mark_of, part_of(*self._place(key)).entities))

    def accept(self, key: int, marks: Sequence[Mark]) -> None:
        """An entity that was moved or relabelled keeps its identifiers and its relations."""
        document, start, end = self._place(key)
        inside = {e: e for e in document.entities if start <= e.start and e.end <= end}
        by_span = {(e.start - start, e.end - start, e.label): e for e in inside}
        entities, became = [e for e in document.entities if e not in inside], dict[object, Entity]()
        for mark in marks:
            new = shifted(mark.entity(), start)
            if old := inside.get(new) or (mark.was and by_span.get(mark.was)):
                kept = {"concepts": old.concepts, "meta": old.meta}
                is_same = (old, old.attributes) == (new, new.attributes)
                new = became[old] = old if is_same else replace(new, **kept)  # type: ignore[arg-type]
            entities.append(new)
        links = (
            link._replace(
                arguments=tuple((role, became.get(to, to)) for role, to in link.arguments)
            )
            for link in document.links
        )
        corrected = replace(document, entities=tuple(entities), links=tuple(links))
        number = self._suspects[key].document
        self._file.splice(number, number + 1, [corrected])
        self._counts.update(each.label for each in corrected.entities)
        self._counts.subtract(each.label for each in document.entities)

    def status(self) -> dict[str, Any]:
        seen = sum(key in self.progress.decided for key in self._suspects)
        pairs = zip(self._gold, self._file.documents, strict=True)
        changed = sum(old.entities != new.entities for old, new in pairs if old is not new)
        return {
            "counts": [self._counts[label] for label in self.labels],
            "lines": [
                f"{seen:,} of {len(self._suspects):,} suspects are reviewed.",
                f"Documents that are corrected in {self._file.path}: {changed:,}.",
            ],
            "actions": [],
        }

    def _place(self, key: int) -> tuple[Document, int, int]:
        """The corrected document, and a passage that no correction can move."""
        if key not in self._suspects:
            raise NestnerError("this suspect is no longer in the table.")
        suspect = self._suspects[key]
        if (number := suspect.document) not in self._passages:
            gold = self._gold[number]
            whole = gold.with_entities([*gold.entities, *self._suggested[number]])
            self._passages[number] = passage_spans(whole)
        start, end = next(span for span in self._passages[number] if suspect.span[0] < span[1])
        return self._file.documents[number], start, end

"""The job of labelling new passages for a project."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from nestner.coverage import Coverage
from nestner.document import Document, Entity
from nestner.errors import NestnerError
from nestner.inference.tagger import Tagger
from nestner.labelling.choice import Choice
from nestner.labelling.collection import Collection, Entry, search_words
from nestner.labelling.job import Job, Seek, Shown, Value, mark_of
from nestner.labelling.progress import Mark
from nestner.labelling.project import Project
from nestner.labelling.retraining import Retraining
from nestner.labelling.suggestions import EarlierMarks
from nestner.teachers.drafts import DRAFT_KEYS, MODEL_LABELLED

_FOR_TEST = "A test passage, drawn at random. It has no suggestions, so that the score is fair."
_LISTED, _MOST_COUNTED = 20, 1_000
_EXCERPT = 90
# An early model's own threshold is low, and its false entities would each have to be deleted.
_LEAST_SCORE = 0.5


class Labelling(Job):
    """The passages whose keys are in `drafts` come first, with their entities as suggestions."""

    def __init__(
        self,
        project: Project,
        collection: Collection,
        drafts: Sequence[int],
        labels: Sequence[str],
        values: Sequence[Value],
        retraining: Retraining,
        terms: Tagger | None,
    ) -> None:
        self.title, self.progress = project.folder.resolve().name, project.progress
        self.labels, self.values = labels, values
        self._project, self._collection = project, collection
        self._retraining, self._terms = retraining, terms
        self._choice = Choice(project, collection, labels, drafts)
        self._earlier = EarlierMarks(project.accepted())

    def next(self, seek: Seek | None) -> int | None:
        if seek and (key := next(self._choice.sought(seek), None)) is not None:
            return key
        return self._choice.next(self._retraining.result.order)

    def has(self, key: int) -> bool:
        return bool(self._project.get(key) or self._collection.get(key))

    def text(self, key: int) -> str:
        return self._entry(key).passage.text

    def show(self, key: int) -> Shown:
        passage, before, after = self._entry(key)
        note = _FOR_TEST if self._choice.is_for_test(key) else ""
        marks = accepted = self.accepted(key)
        if marks is None:
            marks = [] if note else self._suggestions(passage)
        elif new := [x for x in self.labels if not (passage.annotated or Coverage()).has_label(x)]:
            note = f"This was accepted before you added {', '.join(new)}. Look for that too."
        return Shown(
            passage.text, marks, accepted is not None, passage.id or "", note, before, after
        )

    def accepted(self, key: int) -> list[Mark] | None:
        passage = self._project.get(key)
        return None if passage is None else list(map(mark_of, passage.entities))

    def accept(self, key: int, marks: Sequence[Mark]) -> None:
        source, project = self._entry(key).passage, self._project
        passage = replace(
            source,
            entities=tuple(each.entity() for each in marks),
            meta={name: value for name, value in source.meta.items() if name not in DRAFT_KEYS},
            annotated=Coverage(self.labels),
        )
        is_correction = project.get(key) is not None
        if self._choice.is_for_test(key):
            project.test.put(key, passage)
        else:
            project.train.put(key, passage)
            self._retraining.changes += 1
        if is_correction:
            self._earlier = EarlierMarks(project.accepted())
        else:
            self._earlier.add(passage)

    def withdraw(self, key: int) -> None:
        project = self._project
        (project.test if key in project.test else project.train).remove(key)
        self._retraining.changes += 1
        self._earlier = EarlierMarks(project.accepted())

    def search(self, seek: Seek) -> tuple[int, list[tuple[int, str]]]:
        keys = list(islice(self._choice.sought(seek), _MOST_COUNTED))
        words = search_words(seek.words)
        return len(keys), [
            (k, _excerpt(self._entry(k).passage.text, words)) for k in keys[:_LISTED]
        ]

    def save_model(self) -> None:
        self._retraining.save()

    def status(self) -> dict[str, Any]:
        self._retraining.go_on(self._choice.pool)
        done, test = self._project.accepted(), self._project.test.documents
        counts = Counter(entity.label for each in done for entity in each.entities)
        accepted = f"{len(done):,} of {self._collection.size:,} passages are accepted"
        return {
            "counts": [counts[label] for label in self.labels],
            "f1s": list(map(self._retraining.result.f1s.get, self.labels)),
            "lines": [
                f"{accepted}, {len(test):,} of them for the test.",
                *self._retraining.lines(),
            ],
            "actions": ["search", "save", "withdraw"],
            "is_busy": self._retraining.is_busy,
        }

    def _entry(self, key: int) -> Entry:
        entry, accepted = self._collection.get(key), self._project.get(key)
        if accepted:
            return (entry or Entry(accepted))._replace(passage=accepted)
        if entry is None:
            raise NestnerError("this passage is no longer among the texts.")
        return entry

    def _suggestions(self, passage: Document) -> list[Mark]:
        """A source may nest its own entities, but adds none over another's of that label."""
        marks: list[Mark] = []
        for source, entities in self._sources(passage):
            taken = list(marks)
            for each in entities:
                clashes = (
                    (each.start, each.end) == (other.start, other.end)
                    or (
                        each.label == other.label
                        and each.start < other.end
                        and other.start < each.end
                    )
                    for other in taken
                )
                if each.label in self.labels and not any(clashes):
                    known = dict(pair for pair in each.attributes.items() if pair in self.values)
                    marks.append(mark_of(replace(each, attributes=known), source))
        return marks

    def _sources(self, passage: Document) -> Iterator[tuple[str, Sequence[Entity]]]:
        yield str(passage.meta.get(MODEL_LABELLED, "the file")), passage.entities
        if tagger := self._retraining.tagger:
            yield (
                "the model",
                tagger(passage, threshold=max(tagger.threshold, _LEAST_SCORE)).entities,
            )
        if self._terms:
            yield "the term list", self._terms(passage, nesting="outermost").entities
        yield from (("your earlier marks", [each]) for each in self._earlier.find(passage.text))


def _excerpt(text: str, words: Sequence[str]) -> str:
    text = " ".join(text.split())
    found = min((at for word in words if (at := text.casefold().find(word)) >= 0), default=0)
    start = text.rfind(" ", 0, max(0, found - _EXCERPT // 4)) + 1
    end = start + _EXCERPT
    return "…" * bool(start) + text[start:end] + "…" * (end < len(text))

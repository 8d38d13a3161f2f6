"""A name keeps one label through a document, and a surname follows the full name."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import sqrt

from nestner.config.settings import Config
from nestner.config.spec import ModelSpec
from nestner.document import Document, Entity, Span
from nestner.steps.step import Options, Step

# Each label's score for one stretch of text.
_Scores = dict[str, float]

_SURE = 0.5
# How far a use moves towards all the uses of its name: in its label, and in being a name at all.
_LABEL_WEIGHT = 0.95
_RAISING_WEIGHT = 0.9
# A full name counts as this many uses of its first word, and of its last.
_FULL_NAME_USES = 2


@dataclass
class Names(Step):
    """A stretch of text gets one of the labels `rivals`, which all uses of its string vote on.

    A full name with the label `person` votes on its parts too. A name inside another takes no
    part, because "Paris" in "Paris Hilton" says nothing about Paris.
    """

    name = "names"
    selects_entities = True
    # A use with a lower score has no say. Fixed, so that no score depends on the threshold.
    lowest_score = 0.1

    rivals: Sequence[str]
    person: str | None = None

    def __call__(self, document: Document) -> Document:
        text, kept = document.text, []
        uses: dict[Span, _Scores] = defaultdict(dict)
        for entity in document.entities:
            score = entity.score or 0
            if entity.label in self.rivals and score >= self.lowest_score and not entity.fragments:
                uses[entity.start, entity.end][entity.label] = score
            else:
                kept.append(entity)
        if not uses:
            return document
        strings = {(start, end): text[start:end].lower() for start, end in _outermost(uses)}
        votes = defaultdict(list)
        for span, string in strings.items():
            votes[string].append(uses[span])
            if self.person and (score := uses[span].get(self.person, 0)) > _SURE and " " in string:
                for part in (string.split()[0], string.split()[-1]):
                    votes[part] += [{self.person: score}] * _FULL_NAME_USES
        means = {string: _mean(own) for string, own in votes.items() if len(own) > 1}
        for (start, end), scores in uses.items():
            label, score = _decided(scores, means.get(strings.get((start, end), ""), scores))
            kept.append(Entity(start, end, label, round(score, 5), text=text[start:end]))
        return document.with_entities(kept)

    @classmethod
    def planned(
        cls,
        config: Config,
        gold: Sequence[Document],
        labels: Sequence[str],
        earlier: ModelSpec | None,
    ) -> Options | None:
        """A run keeps the earlier model's rivals, unless the gold gives one span two of them."""
        if cls.name in config.steps or not (earlier and cls.name in earlier.steps):
            return super().planned(config, gold, labels, earlier)
        options = earlier.steps[cls.name]
        rivals = [label for label in options["rivals"] if label in labels]
        for document in gold:
            spans = [(e.start, e.end) for e in document.entities if e.label in rivals]
            if len(set(spans)) < len(spans):
                return None
        return {**options, "rivals": rivals} if rivals else None

    def limits(self) -> list[str]:
        return ["A name's label and score also depend on its other uses in the document."]


def _outermost(uses: dict[Span, _Scores]) -> Iterator[Span]:
    """Those inside no sure name. `uses` is in a document's order, with the longer span first."""
    reached = 0
    for (start, end), scores in uses.items():
        if end > reached:
            yield start, end
            reached = end if sum(scores.values()) > _SURE else reached


def _mean(votes: Sequence[_Scores]) -> _Scores:
    mean: _Scores = defaultdict(float)
    for scores in votes:
        for label, score in scores.items():
            mean[label] += score / len(votes)
    return mean


def _decided(own: _Scores, mean: _Scores) -> tuple[str, float]:
    """The label, and a score that falls as other labels contest it."""
    total, usual = sum(own.values()), sum(mean.values())
    share, label = max(
        (_LABEL_WEIGHT * score / usual + (1 - _LABEL_WEIGHT) * own.get(label, 0) / total, label)
        for label, score in mean.items()
    )
    total += _RAISING_WEIGHT * max(0, usual - total)
    return label, min(1.0, total) * sqrt(share)

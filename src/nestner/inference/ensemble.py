"""Several models as one: a span's score is the mean of theirs."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from nestner.config.settings import Config, EncoderConfig, HeadConfig
from nestner.config.spec import Attribute, ModelSpec
from nestner.decoding.graphs import ScoredSpan
from nestner.document import Span
from nestner.features.batch import Tokens
from nestner.inference.finder import Finder
from nestner.inference.folder import FORMAT_VERSION
from nestner.inference.scores import calibrated
from nestner.version import __version__

# A member's score below this counts as 0. Fixed, so that no score depends on the threshold.
_MEMBER_FLOOR = 0.01

_Key = tuple[str, tuple[int, int, int], tuple[Span, ...]]
# A span, and the chances that each member gives its attributes.
_Voted = tuple[str, ScoredSpan, dict[int, Sequence[float]]]


class Ensemble:
    """Only the members that can find an entity have a say on it, and likewise on an attribute."""

    def __init__(self, spec: ModelSpec, members: Sequence[Finder]) -> None:
        self.spec, self._members = spec, members
        self._voters = Counter(
            (label, in_pieces)
            for member in members
            for label in member.spec.labels
            for in_pieces in {False, member.spec.fragments}
        )
        self._numbers = {label: number for number, label in enumerate(spec.labels)}
        self._outcomes = spec.outcomes()
        self._columns = [list(map(self._outcomes.index, each.spec.outcomes())) for each in members]

    def length(self, window: Tokens) -> int:
        return max(member.length(window) for member in self._members)

    def find(self, windows: Sequence[Tokens], threshold: float) -> Iterator[tuple[str, ScoredSpan]]:
        votes: dict[_Key, dict[int, ScoredSpan]] = defaultdict(dict)
        for number, member in enumerate(self._members):
            # Two networks of one member may find the same span. The better comes last.
            found = sorted(member.find(windows, _MEMBER_FLOOR), key=lambda pair: pair[1].score)
            for label, span in found:
                votes[label, span[:3], span.gaps][number] = span
        kept = []
        for (label, place, gaps), spans in votes.items():
            mean = sum(span.score for span in spans.values()) / self._voters[label, bool(gaps)]
            if (score := calibrated(mean, self.spec.calibration)) >= threshold:
                given = {number: span.chances for number, span in spans.items()}
                kept.append((label, ScoredSpan(*place, self._numbers[label], score, gaps), given))
        for label, span, given in self._with_all_chances(windows, kept):
            yield label, span._replace(chances=self._summed(given))

    def chances(
        self, windows: Sequence[Tokens], spans: Sequence[tuple[str, ScoredSpan]]
    ) -> list[Sequence[float]]:
        asked = self._with_all_chances(windows, [(*each, {}) for each in spans])
        return [self._summed(given) for *_, given in asked]

    def _with_all_chances(self, windows: Sequence[Tokens], found: list[_Voted]) -> list[_Voted]:
        """A member is asked about the spans that it did not find itself."""
        for number, member in enumerate(self._members):
            if member.spec.attributes and (lacking := [e for e in found if number not in e[2]]):
                answers = member.chances(windows, [each[:2] for each in lacking])
                for (*_, given), chances in zip(lacking, answers, strict=True):
                    given[number] = chances
        return found

    def _summed(self, given: dict[int, Sequence[float]]) -> list[float]:
        """An attribute's chances add up to the number of its voters, which is divided out later."""
        totals = [0.0] * len(self._outcomes)
        for number, chances in sorted(given.items()):
            for column, chance in zip(self._columns[number], chances, strict=True):
                totals[column] += chance
        return totals


def ensemble_spec(members: Sequence[ModelSpec]) -> ModelSpec:
    """Its threshold and calibration are yet to be chosen."""
    window = max(member.settings.encoder.window_tokens for member in members)
    is_tidy = all(member.settings.encoder.tidy_text for member in members)
    labels = {label for member in members for label in member.labels}
    may_overlap = {
        label for each in members for label in each.labels if label not in each.disjoint_labels
    }
    values: dict[str, dict[str | bool, None]] = defaultdict(dict)
    for attribute in (attribute for member in members for attribute in member.attributes):
        values[attribute.name].update(dict.fromkeys(attribute.values))
    follows = not values and any(member.settings.head.abbreviations for member in members)
    return ModelSpec(
        format_version=FORMAT_VERSION,
        nestner_version=__version__,
        labels=tuple(sorted(labels)),
        disjoint_labels=tuple(sorted(labels - may_overlap)),
        fragments=any(member.fragments for member in members),
        attributes=tuple(Attribute(name, tuple(own)) for name, own in values.items()),
        threshold=0.5,
        longest_entity=max(member.longest_entity for member in members),
        training_seconds=round(sum(member.training_seconds for member in members), 1),
        settings=Config(
            EncoderConfig(window_tokens=window, tidy_text=is_tidy),
            head=HeadConfig(abbreviations=follows),
        ),
        members=tuple(members),
    )

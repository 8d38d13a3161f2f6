"""From the strings that a language model lists to their places in the passage."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from difflib import SequenceMatcher
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from nestner.document import Document, Entity, Span
from nestner.features.spelling import plain_form
from nestner.text.tokens import tokenize, words_of

# "Berlin" is this like "Berlins", and "tumor" like "tumour". "Iran" is not so like "Iraq".
_LEAST_LIKENESS = 0.85


class Listed(NamedTuple):
    text: str
    label: str


def place(passage: Document, listed: Sequence[Listed]) -> tuple[list[Entity], list[Listed]]:
    """The entities, and the strings that are not in the passage.

    A string that occurs more often than it is listed is placed by the order of the list. Its
    other occurrences are marked too where they stand alone, since models tend to list it once.
    """
    finder, times = _Finder(passage), Counter(listed)
    places = {each: finder.places(each.text, count) for each, count in times.items()}
    found = [each for each in listed if places[each]]
    placed = {
        Entity(*span, each.label)
        for each, count in times.items()
        if len(places[each]) <= count
        for span in places[each]
    }
    position, seen = 0, Counter[Listed]()
    for number, each in enumerate(found):
        options = [Entity(*span, each.label) for span in places[each]]
        if len(options) <= times[each]:
            position = options[min(seen[each], len(options) - 1)].start
        else:
            later = (places[other] for other in found[number + 1 :])
            limit = min((spans[-1][0] for spans in later), default=len(passage.text))
            chosen = _likeliest(options, placed, position, limit)
            placed.add(chosen)
            position = chosen.start
        seen[each] += 1
    if max(times.values(), default=1) == 1:
        for each in sorted(found, key=lambda each: -len(each.text)):
            for start, end in places[each]:
                if not any(start < other.end and other.start < end for other in placed):
                    placed.add(Entity(start, end, each.label))
    return list(placed), [each for each in times if not places[each]]


def _likeliest(options: list[Entity], placed: set[Entity], first: int, last: int) -> Entity:
    """The order of the list says that it starts between `first` and `last`."""

    def objections(option: Entity) -> tuple[bool, ...]:
        start, end = option.start, option.end
        around = [other for other in placed if other.start <= start and end <= other.end]
        return (
            option in placed,
            not first <= start <= last,
            any(
                other.start < start < other.end < end or start < other.start < end < other.end
                for other in placed
            ),
            any((other.start, other.end) == (start, end) for other in around),
            bool(around),
        )

    return min(options, key=objections)


def _without_case(token: str) -> str:
    return plain_form(token).casefold()


def _bare(token: str) -> str:
    """Without accents or punctuation either."""
    letters = unicodedata.normalize("NFD", _without_case(token))
    return "".join(
        c for c in letters if c.isalnum() or not (c.isascii() or "\u0300" <= c < "\u0370")
    )


class _Finder:
    """Finds whole tokens, however the model spaced them."""

    def __init__(self, passage: Document) -> None:
        self._tokens = list(tokenize(passage.text, passage.tokens))
        self._words = [passage.text[start:end] for start, end in self._tokens]

    def places(self, string: str, wanted: int) -> list[Span]:
        """Looser spellings are tried only while there are fewer places than `wanted`."""
        words, spans = words_of(string), list[Span]()
        for spelling in (plain_form, _without_case):
            if len(spans) < wanted:
                spans = self._spelled(words, spelling)
        return spans or self._spelled(words, _bare) or self._most_alike(words)

    def _spelled(self, words: list[str], spelling: Callable[[str], str]) -> list[Span]:
        wanted, spelled = "".join(map(spelling, words)), list(map(spelling, self._words))
        edges = list(accumulate(map(len, spelled), initial=0))
        ends = {edges[n + 1]: end for n, (_, end) in enumerate(self._tokens) if spelled[n]}
        joined = "".join(spelled)
        return [
            (start, ends[edge + len(wanted)])
            for (start, _), edge, word in zip(self._tokens, edges, spelled, strict=False)
            if wanted and word and joined.startswith(wanted, edge) and edge + len(wanted) in ends
        ]

    def _most_alike(self, words: list[str]) -> list[Span]:
        """For another ending or a slip of spelling. Another number makes another name."""
        wanted = "".join(map(_bare, words))
        matcher = SequenceMatcher(b=wanted, autojunk=False)
        likeness: dict[Span, float] = {}
        for first, (start, _) in enumerate(self._bare_tokens):
            stretch = ""
            for (_, end), word in self._bare_tokens[first:]:
                if len(stretch := stretch + word) > 1.4 * len(wanted):
                    break
                matcher.set_seq1(stretch)
                if (
                    matcher.real_quick_ratio() >= _LEAST_LIKENESS
                    and matcher.quick_ratio() >= _LEAST_LIKENESS
                    and re.findall(r"\d", stretch) == re.findall(r"\d", wanted)
                ):
                    likeness[start[0], end] = matcher.ratio()
        best = max([_LEAST_LIKENESS, *likeness.values()])
        return [span for span, ratio in likeness.items() if ratio == best]

    @cached_property
    def _bare_tokens(self) -> list[tuple[Span, str]]:
        pairs = zip(self._tokens, map(_bare, self._words), strict=True)
        return [(span, word) for span, word in pairs if word]

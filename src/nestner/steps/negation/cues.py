"""Lists of cues, and finding them among a sentence's words."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from enum import StrEnum
from functools import lru_cache
from typing import NamedTuple

from nestner.errors import NestnerError, suggest

WORD = re.compile(
    r"""[A-Za-z]++(?![\w\u0300-\u036f'’])  # most words, which the rest would find more slowly
    | \d+(?:[.,]\d+)+
    | \w+(?=[Nn]['’][Tt]\b)
    | \w[\w\u0300-\u036f]*(?:['’]\w+)?
    | \([ ]?[-‐‑–−?][ ]?\)  # as in "edema (-)"
    | \S""",
    re.VERBOSE,
)
_ENDINGS = re.compile(r"(\w+)\((\w*(?:\|\w*)+)\)")
_CHOICE_OR_WORD = re.compile(rf"\w+(?:\|\w+)+|{WORD.pattern}", re.VERBOSE)
_BEFORE_AN_ANSWER = frozenset(":-=?—")
_SAME_AS = {"n't": "not", "n’t": "not", "cannot": "not"}
_PLAIN_SIGNS = str.maketrans("‐‑–−", "----", " ")


class Role(StrEnum):
    """What a cue does. The values are the sections of a file of cues."""

    NEGATES_FOLLOWING = "negates following"
    NEGATES_NEXT = "negates next"
    NEGATES_ADJECTIVE = "negates an adjective"
    NEGATES_PRECEDING = "negates preceding"
    NEGATES_PREVIOUS = "negates previous"
    NEGATING_ANSWER = "negating answers"
    DOUBTS_FOLLOWING = "doubts following"
    DOUBTS_NEXT = "doubts next"
    DOUBTS_PRECEDING = "doubts preceding"
    DOUBTS_PREVIOUS = "doubts previous"
    DOUBTING_ANSWER = "doubting answers"
    NOT_A_CUE = "not cues"
    ENDS_SCOPE = "ends scope"
    PAUSES_SCOPE = "pauses scope"
    LISTS = "lists"
    FILLER = "fillers"
    CARRIER = "carriers"


# The roles that can give an entity an attribute.
MARKING = frozenset(role for role in Role if role.startswith(("negat", "doubt")))


class Cue(NamedTuple):
    """A phrase, as the words that may stand in each of its places."""

    places: tuple[frozenset[str], ...]
    role: Role
    is_own: bool


class Match(NamedTuple):
    """The words of a sentence from `first` up to `end` are a cue with these roles."""

    first: int
    end: int
    roles: frozenset[Role]


@lru_cache(maxsize=50_000)
def folded(word: str) -> str:
    """The word without capitals and accents, which notes often leave out."""
    letters = unicodedata.normalize("NFD", word.lower()).translate(_PLAIN_SIGNS)
    plain = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return _SAME_AS.get(plain, plain)


def parse_cues(lines: Iterable[str], name: str, *, is_own: bool = False) -> Iterator[Cue]:
    """The cues of a file: `[sections]` of phrases, between commas or on lines of their own."""
    role = None
    for number, whole_line in enumerate(lines, 1):
        line = unicodedata.normalize("NFC", whole_line).partition("#")[0].strip()
        if line.startswith("["):
            section = " ".join(line.strip("[]").lower().split())
            sections = [each.value for each in Role]
            if section not in sections:
                cause = f"there is no section [{section:.40}]. {suggest(section, sections)}"
                raise NestnerError(cause, name, number)
            role = Role(section)
            continue
        for phrase in filter(str.strip, line.split(",")):
            if role is None:
                cause = "a cue needs a section above it, such as [negates following]."
                raise NestnerError(cause, name, number)
            places = tuple(place for part in phrase.split() for place in _places(part))
            if any("|" in place for place in places):
                cause = f"in {phrase.strip()!r:.60}, a bar must stand between single words."
                raise NestnerError(cause, name, number)
            yield Cue(places, role, is_own)


def _places(part: str) -> Iterator[frozenset[str]]:
    """The places of a stretch without spaces, such as `r/o`, `is|was` or `den(y|ies)`."""
    part = _ENDINGS.sub(lambda word: "|".join(word[1] + end for end in word[2].split("|")), part)
    for piece in _CHOICE_OR_WORD.findall(part):
        yield frozenset(map(folded, piece.split("|") if piece != "|" else piece))


class CueFinder:
    """Finds the longest cue at each place. Fillers may stand between the words of a cue."""

    def __init__(self, cues: Sequence[Cue], *, head_is_last: bool) -> None:
        self.head_is_last = head_is_last
        self.fillers = _words_of(cues, Role.FILLER)
        self.carriers = _words_of(cues, Role.CARRIER) | self.fillers
        starting = defaultdict(list)
        for cue in cues:
            if cue.role not in (Role.FILLER, Role.CARRIER):
                for word in cue.places[0]:
                    starting[word].append(cue)
        self._starting = dict(starting)
        self.key_words = _key_words(cues, self.carriers)

    def __call__(self, words: list[str], entity_starts: Container[int]) -> list[Match]:
        matches: list[Match] = []
        for first, word in enumerate(words):
            if word in self._starting and (match := self._longest(words, first, entity_starts)):
                if not matches or matches[-1].end <= first:
                    matches.append(match)
                elif matches[-1].end < match.end and Role.NOT_A_CUE not in matches[-1].roles:
                    matches[-1] = match  # "was negative" gives way to "negative for"
        return matches

    def _longest(self, words: list[str], first: int, entity_starts: Container[int]) -> Match | None:
        found = [
            ((end, cue.is_own), cue.role)
            for cue in self._starting[words[first]]
            if (end := self._end(cue, words, first))
            and _applies(cue.role, words, first, end, entity_starts)
        ]
        if not found:
            return None
        best = max(rank for rank, _ in found)
        return Match(first, best[0], frozenset(role for rank, role in found if rank == best))

    def _end(self, cue: Cue, words: list[str], first: int) -> int | None:
        at = first + 1
        skipped = self.carriers if cue.role is Role.NOT_A_CUE else self.fillers
        for place in cue.places[1:]:
            while at < len(words) and words[at] not in place and words[at] in skipped:
                at += 1
            if at == len(words) or words[at] not in place:
                return None
            at += 1
        return at


def is_an_answer(words: list[str], first: int, end: int) -> bool:
    """Whether these words are all of a field's value, as in "Fever: no"."""
    if first < 2 or words[first - 1] not in _BEFORE_AN_ANSWER:
        return False
    after = words[end : end + 3]
    return not after or not after[0].isalnum() or ":" in after


def _applies(
    role: Role, words: list[str], first: int, end: int, entity_starts: Container[int]
) -> bool:
    if role in (Role.NEGATING_ANSWER, Role.DOUBTING_ANSWER):
        return is_an_answer(words, first, end)
    # Where "change in vision" is an entity, "no change" does negate it.
    return role is not Role.NOT_A_CUE or not any(
        at in entity_starts for at in range(first + 1, end)
    )


def _key_words(cues: Sequence[Cue], carriers: frozenset[str]) -> frozenset[str]:
    """Words of which every marking cue has one. They are rare, so that most text has none."""
    others = (cue.places[0] for cue in cues if cue.role not in MARKING and len(cue.places) == 1)
    common = carriers.union(*others)
    marking = (cue.places for cue in cues if cue.role in MARKING)
    return frozenset().union(
        *(min(places, key=lambda own: len(own & common)) for places in marking)
    )


def _words_of(cues: Iterable[Cue], role: Role) -> frozenset[str]:
    return frozenset(word for cue in cues if cue.role is role for word in cue.places[0])

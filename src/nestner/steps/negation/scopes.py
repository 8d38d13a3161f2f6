"""Which entities of one statement a cue reaches."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from nestner.steps.negation.cues import MARKING, CueFinder, Match, Role, is_an_answer

NEGATED, UNCERTAIN = "Negated", "Uncertain"
# For each attribute, the roles that reach far forward, just forward, far back, just back, and
# from a field's value to its name.
_ROLES = {
    NEGATED: (
        *(Role.NEGATES_FOLLOWING, Role.NEGATES_NEXT),
        *(Role.NEGATES_PRECEDING, Role.NEGATES_PREVIOUS, Role.NEGATING_ANSWER),
    ),
    UNCERTAIN: (
        *(Role.DOUBTS_FOLLOWING, Role.DOUBTS_NEXT),
        *(Role.DOUBTS_PRECEDING, Role.DOUBTS_PREVIOUS, Role.DOUBTING_ANSWER),
    ),
}
# The most words, besides fillers and carriers, between a cue and its first entity.
_LONGEST_GAP = 5
# The most words that may stand before an entity in an English list.
_MOST_ADJECTIVES = 2
_LONGEST_SCOPE = 150


class Placed(NamedTuple):
    """An entity, as the words from `first` up to `end`."""

    first: int
    end: int
    label: str


class Statement:
    """A sentence, a list item or a field, with its entities and its cues."""

    def __init__(self, words: list[str], entities: Sequence[Placed], finder: CueFinder) -> None:
        self.words, self.finder = words, finder
        self.starting: dict[int, list[Placed]] = defaultdict(list)
        self.ending: dict[int, list[Placed]] = defaultdict(list)
        # For each word of a name of several words, where the outermost such name ends.
        self.name_ends: dict[int, int] = {}
        for entity in entities:
            self.starting[entity.first].append(entity)
            self.ending[entity.end - 1].append(entity)
            if entity.end - entity.first > 1:
                for at in range(entity.first, entity.end):
                    self.name_ends[at] = max(entity.end, self.name_ends.get(at, 0))
        self.cues = finder(words, self.starting)
        self.roles = {at: cue.roles for cue in self.cues for at in range(cue.first, cue.end)}

    def marks(self) -> dict[Placed, str]:
        """The attribute of each entity that a cue reaches."""
        marks: dict[Placed, str] = {}
        # Negation comes last and so wins, as in "no findings suggestive of pneumonia".
        for attribute in (UNCERTAIN, NEGATED):
            for cue in self.cues:
                if not cue.roles.isdisjoint(_ROLES[attribute]):
                    for reached in self._reached(cue, _ROLES[attribute]):
                        for outer in (reached, *self._in_brackets_after(reached)):
                            marks.update(dict.fromkeys(self._with_heads(outer), attribute))
        return marks

    def _reached(self, cue: Match, roles: Sequence[Role]) -> Iterator[Placed]:
        following, just_next, preceding, previous, answer = (role in cue.roles for role in roles)
        if self._is_in_one_name(cue.first, cue.end):
            # In "non-Hodgkin lymphoma", it negates only a name that lies inside.
            if (following or just_next) and self._is_in_one_name(cue.first, cue.end + 1):
                yield from self.starting.get(cue.end, ())[:1]
        elif is_an_answer(self.words, cue.first, cue.end):
            if answer or preceding:
                yield from self._scope(cue.first - 2, -1)
        elif following and self._negates_an_adjective(cue):
            yield from self.starting.get(cue.end, ())[:1]
        else:
            inside = (at for at in range(cue.first + 1, cue.end) if at in self.starting)
            after = next(inside, cue.end + (self._word(cue.end) == ":"))
            if following:
                yield from self._scope(after, 1)
            elif just_next:
                yield from self._neighbours(after, 1)
            if preceding:
                yield from self._scope(cue.first - 1, -1)
            elif previous:
                yield from self._neighbours(cue.first - 1, -1)

    def _word(self, at: int) -> str:
        return self.words[at] if 0 <= at < len(self.words) else ""

    def _is_in_one_name(self, first: int, end: int) -> bool:
        return self.name_ends.get(first, 0) >= end

    def _is_list_mark(self, at: int) -> bool:
        return self._word(at) == "," or Role.LISTS in self.roles.get(at, ())

    def _negates_an_adjective(self, cue: Match) -> bool:
        """As in "diabetes no controlada, asma", where no list follows the cue."""
        return (
            Role.NEGATES_ADJECTIVE in cue.roles
            and self._word(cue.first - 1).isalpha()
            and self._word(cue.end) not in self.finder.carriers
            and (cue.end in self.starting or self._is_list_mark(cue.end + 1))
        )

    def _longest_at(self, at: int, step: int) -> Placed | None:
        """The longest entity that a walk in the direction `step` meets at this word."""
        entities = (self.starting if step > 0 else self.ending).get(at)
        return entities[0] if entities else None

    def _neighbours(self, at: int, step: int) -> Iterator[Placed]:
        """The entity that stands right there, and those that an "or" or an "and" adds."""
        while True:
            while self._word(at) in self.finder.fillers and not self._longest_at(at, step):
                at += step
            if not (entity := self._longest_at(at, step)):
                return
            yield entity
            at = _past(entity, step)
            if Role.LISTS not in self.roles.get(at, ()):
                return
            at += step

    def _scope(self, at: int, step: int) -> Iterator[Placed]:
        """The outermost entities from `at` on, in the direction `step`, that form one list.

        An item of the list is open until its entity or a preposition, and a list mark opens
        the next.
        """
        reached: set[str] = set()
        passed: set[str] = set()
        gap, longest_gap, depth = 0, _LONGEST_GAP, 0
        is_open, is_after_entity, is_begun = True, False, False
        in_reach = range(max(0, at - _LONGEST_SCOPE), min(len(self.words), at + _LONGEST_SCOPE))
        while at in in_reach and depth >= 0 and gap <= 2 * _LONGEST_GAP:
            word = self.words[at]
            is_begun = is_begun or bool(reached or gap)
            roles = self.roles.get(at, frozenset())
            if entity := self._longest_at(at, step):
                at = _past(entity, step)
                if step > 0 and reached and self._starts_a_clause(entity):
                    return
                if step > 0 and self._word(at) == "-" and self._word(at + 1).isalpha():
                    at += 2 * (at + 1 not in self.roles)  # as in "no drug-induced rash"
                    continue
                if depth:
                    continue
                # In "no pain in the arm or leg", the leg is listed with the arm.
                fits = entity.label in reached if reached and passed else entity.label not in passed
                if is_open and fits:
                    reached.add(entity.label)
                    yield entity
                else:
                    passed.add(entity.label)
                own_words = self.words[entity.first : entity.end]
                is_after_entity = not self.finder.carriers.issuperset(own_words)
                continue
            if word in "()[]":
                depth += step if word in "([" else -step
            elif depth:
                pass
            elif self._ends_scope(at, is_begun=is_begun):
                return
            elif self._is_list_mark(at):
                is_open, is_after_entity, gap = True, False, 0
                longest_gap = _MOST_ADJECTIVES if self.finder.head_is_last else 0
            elif is_after_entity:
                is_open = is_open and word in self.finder.fillers
            elif Role.PAUSES_SCOPE in roles and gap and step > 0:
                is_open = False
            elif word not in self.finder.carriers and not roles & MARKING:
                gap += 1
                is_open = is_open and gap <= longest_gap
            elif word not in self.finder.fillers and self._word(at + 1) == "of":
                gap = 0  # as in "no echocardiographic signs of"
            at += step

    def _ends_scope(self, at: int, *, is_begun: bool) -> bool:
        """Right after the cue, another cue or a carrier belongs to it, as in "no refiere"."""
        word, roles = self.words[at], self.roles.get(at, frozenset())
        if Role.ENDS_SCOPE in roles:
            return is_begun or word not in self.finder.carriers
        return word == ":" or Role.NOT_A_CUE in roles or (is_begun and bool(roles & MARKING))

    def _starts_a_clause(self, entity: Placed) -> bool:
        """Whether it names a field, or is a subject, as in "without food, aspirin was safe"."""
        after = entity.end
        if self._word(after) == "(" and ")" in self.words[after : after + 12]:
            after = self.words.index(")", after) + 1
        is_subject = self._word(entity.first - 1) == "," and Role.ENDS_SCOPE in self.roles.get(
            after, ()
        )
        return is_subject or self._word(after) == ":"

    def _in_brackets_after(self, outer: Placed) -> Iterator[Placed]:
        """Its other name, as in "myocardial infarction (MI)", or a list of examples."""
        at = outer.end
        goes_on = self._word(at) in ("(", "[")
        while goes_on and (entity := self._longest_at(at + 1, 1)) and entity.label == outer.label:
            yield entity
            at = entity.end
            goes_on = self._is_list_mark(at)

    def _with_heads(self, outer: Placed) -> Iterator[Placed]:
        """The entity, and those inside that say the same: in "no lung cancer", not the lung."""
        is_at_start = True
        for at in range(outer.first, outer.end):
            for inner in self.starting.get(at, ()):
                is_head = is_at_start
                if self.finder.head_is_last:
                    is_head = inner.end == outer.end
                if inner.end <= outer.end and (inner.label == outer.label or is_head):
                    yield inner
            word, roles = self.words[at], self.roles.get(at, frozenset())
            if self._is_list_mark(at) or roles & MARKING:
                is_at_start = True
            elif word not in self.finder.carriers:
                is_at_start = False


def _past(entity: Placed, step: int) -> int:
    return entity.end if step > 0 else entity.first - 1

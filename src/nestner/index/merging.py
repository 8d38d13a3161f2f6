"""Which mentions name one thing: first within a text, then across texts."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple, TypeVar

from nestner.index.mentions import Mention
from nestner.index.names import PersonName, is_person, person_name, plain_name
from nestner.index.people import same_people
from nestner.index.short_forms import long_forms
from nestner.steps.abbreviations.definitions import definitions

# A model's label for a name is taken for a slip if another is over this many times as common.
_OUTVOTED_BY = 2
_Value = TypeVar("_Value")


class Name(NamedTuple):
    """What equal spellings share. A concept has an `id`, and nothing else."""

    label: str = ""
    form: str | PersonName = ""
    id: str = ""


class Spelling(NamedTuple):
    """A mention without its place."""

    text: str
    label: str
    ids: tuple[str, ...]
    is_predicted: bool


def spelling_of(mention: Mention) -> Spelling:
    ids = tuple(id for id, _ in mention.concepts)
    return Spelling(mention.text, mention.label, ids, mention.is_predicted)


def name_of(text: str, label: str) -> Name:
    return Name(label, person_name(text) if is_person(label) else plain_name(text))


def acronyms_in(text: str, mentions: Sequence[Mention]) -> dict[str, Mention]:
    """The acronyms that the text defines for a mention, each with that mention."""
    ending = defaultdict(list)
    for mention in mentions:
        ending[mention.end].append(mention)
    acronyms: dict[str, Mention] = {}
    for short, _, (start, end) in definitions(text) if len(mentions) > 1 else ():
        if whole := [each for each in ending[end] if each.start <= start]:
            acronyms.setdefault(short, whole[-1])
    return acronyms


def labelled_as_defined(mention: Mention, acronyms: Mapping[str, Mention]) -> Mention:
    """A model judges a long form better than its acronym, however often that is repeated."""
    long = acronyms.get(mention.text)
    return mention._replace(label=long.label) if long and mention.is_predicted else mention


def merged_in_a_text(
    counts: Mapping[Spelling, int], acronyms: Mapping[str, str]
) -> dict[Spelling, tuple[Name, ...]]:
    """For each spelling, its concepts, or else the fullest name of what it stands for."""
    expanded = {each: acronyms.get(each.text, each.text) for each in counts}
    labels = _voted((each, _word_of(expanded[each]), counts[each]) for each in counts)
    by_label = defaultdict(set)
    for each in counts:
        by_label[labels[each]].add(expanded[each])
    longer = {label: {} if is_person(label) else long_forms(own) for label, own in by_label.items()}
    names = {
        each: name_of(longer[labels[each]].get(text, text), labels[each])
        for each, text in expanded.items()
    }
    fullest = _fullest_names(names.values())
    ids = defaultdict(set)
    for spelling, name in names.items():
        if spelling.ids:
            ids[fullest[name]].add(spelling.ids)
    merged = {}
    for spelling, name in names.items():
        own = spelling.ids or _only(ids[fullest[name]]) or ()
        merged[spelling] = tuple(Name(id=id) for id in own) or (fullest[name],)
    return merged


class AcrossTexts:
    """Joins the names that different texts ended with.

    A surname or an acronym means different things in different texts, so only a whole name can
    follow the one meaning that it had elsewhere.
    """

    def __init__(self) -> None:
        self._counts: Counter[tuple[Name, Spelling]] = Counter()
        self._meanings: dict[Name, set[Name]] = defaultdict(set)

    def add(
        self, counts: Mapping[Spelling, int], merged: Mapping[Spelling, Sequence[Name]]
    ) -> None:
        for spelling, names in merged.items():
            own = name_of(spelling.text, spelling.label)
            for name in names:
                if not name.id:
                    self._counts[name, spelling] += counts[spelling]
                if name != own and _carries_over(own, spelling.text, name):
                    self._meanings[own].add(name)

    def joined(self) -> dict[Name, Name]:
        """The row of each name that has no id."""
        names = {name for name, _ in self._counts}
        steps = [self._relabelled(), self._titled(names), self._singular(names)]
        steps.append({name: _only(found) or name for name, found in self._meanings.items()})
        rows = {}
        for name in names:
            rows[name] = name
            for step in steps:
                rows[name] = step.get(rows[name], rows[name])
        return rows

    def _relabelled(self) -> dict[Name, Name]:
        """A name that has only a model's rare label moves to the same name under the usual one."""
        votes: Counter[Spelling] = Counter()
        sources = defaultdict(set)
        for (name, spelling), count in self._counts.items():
            vote = spelling._replace(label=name.label)
            votes[vote] += count
            sources[name].add(vote)
        labels = _voted((vote, _word_of(vote.text), count) for vote, count in votes.items())
        moved = {}
        for name, own in sources.items():
            target = _only({name_of(vote.text, labels[vote]) for vote in own})
            if target and target.label != name.label:
                moved[name] = target
        return moved

    def _titled(self, names: Iterable[Name]) -> dict[Name, Name]:
        """A full name with a title joins the same words without it."""
        namesakes = defaultdict(list)
        for name in names:
            if isinstance(name.form, PersonName) and name.form.is_full:
                namesakes[name.form.words].append(name)
        groups = (_fullest_names(group) for group in namesakes.values() if len(group) > 1)
        return {name: row for group in groups for name, row in group.items()}

    def _singular(self, names: Collection[Name]) -> dict[Name, Name]:
        """The plural of a common noun joins its singular. "Adams" does not join "Adam"."""
        plurals = {
            name: name._replace(form=name.form[:-1])
            for name, spelling in self._counts
            if isinstance(name.form, str) and name.form.endswith("s") and spelling.text.islower()
        }
        return {name: singular for name, singular in plurals.items() if singular in names}


def _only(values: Collection[_Value]) -> _Value | None:
    return next(iter(values)) if len(values) == 1 else None


def _word_of(text: str) -> tuple[str, bool]:
    """What shares a vote. "Silver" and "silver" do not."""
    return plain_name(text), text.islower()


def _voted(counted: Iterable[tuple[Spelling, tuple[str, bool], int]]) -> dict[Spelling, str]:
    """Each spelling's label, or the name's usual one where a model gave it a rare one."""
    rows = list(counted)
    votes: dict[tuple[str, bool], Counter[str]] = defaultdict(Counter)
    for spelling, word, count in rows:
        votes[word][spelling.label] += count
    labels = {}
    for spelling, word, _ in rows:
        ((usual, most),) = votes[word].most_common(1)
        is_slip = spelling.is_predicted and most > _OUTVOTED_BY * votes[word][spelling.label]
        labels[spelling] = usual if is_slip else spelling.label
    return labels


def _fullest_names(names: Iterable[Name]) -> dict[Name, Name]:
    fullest = {name: name for name in names}
    people = defaultdict(list)
    for name in fullest:
        if isinstance(name.form, PersonName):
            people[name.label].append(name.form)
    for label, forms in people.items():
        for form, full in same_people(forms).items():
            fullest[Name(label, form)] = Name(label, full)
    return fullest


def _carries_over(name: Name, text: str, meaning: Name) -> bool:
    """Whether a meaning that this name had in one text is likely to hold in others."""
    if isinstance(name.form, PersonName):
        is_whole = name.form.is_full and len(name.form.words[0]) > 1
        return is_whole and meaning.label in ("", name.label)
    return bool(meaning.id) and (" " in text or text.islower())

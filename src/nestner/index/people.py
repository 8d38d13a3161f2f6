"""Which names in one text are those of one person. In doubt, they are kept apart."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from nestner.index.names import FEMALE, MALE, PersonName, is_a_womans_name, is_given_name

# These stand before a surname alone. Others, as in "Sir William", may stand before a given name.
_BEFORE_A_SURNAME = frozenset({"mr", "mrs", "ms", "dr", "prof", "herr", "frau", "madame"})

# A person is a list of names, the fullest first.
_Person = list[PersonName]


def same_people(names: Iterable[PersonName]) -> dict[PersonName, PersonName]:
    """For each name, the fullest name of the only person who can bear it, or else itself."""
    ordered = sorted(set(names), key=_fullest_first)
    fullest = {name: name for name in ordered}
    bearers: dict[str, list[_Person]] = defaultdict(list)
    short: dict[str, list[PersonName]] = defaultdict(list)
    for name in ordered:
        if not name.is_full:
            short[name.words[0]].append(name)
            continue
        fitting = [person for person in bearers[name.words[-1]] if _fits(name, person)]
        if len(fitting) == 1:
            fitting[0].append(name)
            fullest[name] = fitting[0][0]
        elif not fitting:
            person = [name]
            for word in set(name.words):
                bearers[word].append(person)
    for word, forms in short.items():
        fullest.update(_resolved(forms, bearers[word]))
    return fullest


def _fullest_first(name: PersonName) -> tuple[int, int, bool, PersonName]:
    return -len(name.words), -sum(map(len, name.words)), not name.title, name


def _fits(name: PersonName, person: _Person) -> bool:
    """Whether "J. Silver" or "John Silver" can be short for "Long John Silver"."""
    full = person[0]
    # "Sir Walter Elliot" goes by his first name, so he is not "William Walter Elliot".
    if name.title and name.words[0] in full.words[1:] and is_given_name(full.words[0]):
        return False
    unread = iter(full.words[:-1])
    return (
        (name.words[-1], name.suffix) == (full.words[-1], full.suffix)
        and all(any(word in (each, each[0]) for each in unread) for word in name.words[:-1])
        and not any(_clash(name, each) for each in person)
    )


def _clash(one: PersonName, other: PersonName) -> bool:
    """A man is no woman, and "Mrs. Bennet" is not "Miss Bennet"."""
    if {one.gender, other.gender} == {MALE, FEMALE}:
        return True
    # "Mrs. Newland Archer" may bear her husband's name.
    for wife, husband in (one, other), (other, one):
        if wife.title == "mrs" and wife.is_full and not husband.title and husband.is_full:
            return wife.gender_of_given_name != FEMALE
    return one.gender == FEMALE and len({one.title, other.title} - {"", "ms", "dr", "prof"}) == 2


def _resolved(
    forms: Sequence[PersonName], people: Sequence[_Person]
) -> dict[PersonName, PersonName]:
    """Whom one word stands for, alone and after each title, given the people who bear it."""
    word = forms[0].words[0]
    titled = [form for form in forms if form.title]
    if not people:
        # Beside "Mrs. Morel", "Morel" is her husband.
        is_clear = len(titled) == 1 and (titled[0].gender != FEMALE or is_a_womans_name(word))
        return dict.fromkeys(forms, titled[0]) if is_clear else {}
    person = people[0]
    # A middle name is often a relative's own.
    if len(people) > 1 or not any(word in (name.words[0], name.words[-1]) for name in person):
        return {}
    others = [form for form in titled if any(_clash(form, each) for each in (*person, *titled))]
    if others:
        # A man's wife and daughters do not go by the bare surname. Another man would.
        is_only_man = _gender(person) == MALE and all(form.gender == FEMALE for form in titled)
        return {form: person[0] for form in forms if is_only_man and not form.title}
    return {form: person[0] for form in forms if _addresses(form, person, len(titled))}


def _gender(person: _Person) -> str:
    return next((name.gender for name in person if name.gender), "")


def _addresses(form: PersonName, person: _Person, titles: int) -> bool:
    """Whether a word, with its title, can only be this person and no relative."""
    if not form.title:
        return True
    if any(name.title == form.title for name in person):
        return True
    if form.words[0] != person[0].words[-1]:
        return form.title not in _BEFORE_A_SURNAME
    # "Mrs. Bennet" may as well be the mother of "Jane Bennet".
    return titles == 1 and form.title != "mrs" and form.gender in ("", _gender(person))

"""A name in the form in which its spellings are equal, and the parts of a person's name."""

import re
import unicodedata
from functools import lru_cache
from importlib.resources import files
from typing import NamedTuple

import regex

_WORD = regex.compile(r"[\p{L}\p{M}\p{N}]+|[\p{S}%#]|-(?=\)|$)")
# In a person's name, "Jean-Paul" and "O'Brien" are one word each.
_NAME_WORD = regex.compile(r"[\p{L}\p{M}\p{N}]+(?:['’-][\p{L}\p{M}\p{N}]+)*")
_POSSESSIVE = re.compile(r"\s?['’]s?\Z", re.I)
_DOT_IN_ACRONYM = re.compile(r"(?<=\b[a-z])\.(?=[a-z]\b)")
_LATIN_ACCENTS = re.compile(r"(?<=[A-Za-z])[\u0300-\u036f]+")
# What may stand before a person's name and is no part of it, as in "my dear Watson".
_LEAD_IN = re.compile(
    r"(?i:(?:my|our|the|that|this) )?(?:(?i:dear|poor|late) )+|.* (?=(?:Mrs?|Miss|Dr)\b\.? \w)"
)
# A model may take in the word before a name, as in "demesne Buck".
_SMALL_FIRST_WORD = regex.compile(r"(\p{Ll}+) (?=\p{Lu})")
_SAINT = re.compile(r"\bst\.? (?=\w)")
_SOMEBODY_ELSE = re.compile(r" (?:and|or|of|to|with|by|for|from|at|in|who|whom|that|like) ")
_PERSON_LABEL = re.compile(r"per|pers|person|persona|people|pers(on)?_?name|character", re.I)

MALE, FEMALE = "male", "female"
_TITLES = {
    MALE: """mr=mister sir lord master monsieur herr senor=sr=señor signor don uncle father brother
    king prince duke count earl comte baron emperor pope squire""",
    FEMALE: """mrs=missus miss ms lady dame madame=mme=madam mademoiselle=mlle frau signora
    fraulein=fräulein senora=sra=señora senorita=srta=señorita dona=doña aunt mother sister queen
    princess duchess countess baroness empress widow""",
    "": """dr=doctor=dra prof=professor captain=capt=cap'n colonel=col general=gen major admiral
    lieutenant=lt=lieut sergeant=sgt rev=reverend judge president senator governor bishop inspector
    cousin farmer parson citizen=citoyen old young""",
}
# For each spelling of a title: its usual spelling, and whom it is for.
TITLES = {
    spelling: (title.partition("=")[0], gender)
    for gender, titles in _TITLES.items()
    for title in titles.split()
    for spelling in title.split("=")
}
PARTICLES = frozenset(
    re.findall(r"\w+", "of the de del della der den di da du dos la le van von y al el bin ibn")
)
_SUFFIX = re.compile(r"jr|sr|junior|senior|i{2,3}|iv|vi{1,3}|ix|xi{1,3}|xi?vi{0,3}")


class PersonName(NamedTuple):
    """The parts of "Mr. John Silver, Jr.", in lower case. Particles such as "van" are left out."""

    words: tuple[str, ...]
    title: str = ""
    suffix: str = ""

    @property
    def is_full(self) -> bool:
        return len(self.words) > 1 or bool(self.suffix)

    @property
    def gender(self) -> str:
        """By the title, or else by a common given name. It is empty if neither tells."""
        if self.title and TITLES[self.title][1]:
            return TITLES[self.title][1]
        return self.gender_of_given_name

    @property
    def gender_of_given_name(self) -> str:
        known = (_given_names().get(word) for word in self.words[:-1])
        return next(filter(None, known), "")


def is_a_womans_name(word: str) -> bool:
    return _given_names().get(word) == FEMALE


def is_given_name(word: str) -> bool:
    return word in _given_names()


def is_person(label: str) -> bool:
    return _PERSON_LABEL.fullmatch(label) is not None


def without_possessive(name: str) -> str:
    return _POSSESSIVE.sub("", name) or name


def bare_name(name: str) -> str:
    """A person's name without what leads up to it, and without a possessive ending."""
    lead_in = None if _SOMEBODY_ELSE.search(name) else _LEAD_IN.match(name)
    return without_possessive(name[lead_in.end() :] if lead_in else name)


def name_words(name: str) -> list[str]:
    return _NAME_WORD.findall(name)


@lru_cache(maxsize=10_000)
def plain_name(name: str) -> str:
    """Without capitals, punctuation and a leading "the", so that "The U.S." equals "US"."""
    words = _WORD.findall(_DOT_IN_ACRONYM.sub("", _folded(without_possessive(name))))
    if len(words) > 1 and words[0] == "the":
        del words[0]
    return " ".join(words) or name


@lru_cache(maxsize=10_000)
def person_name(name: str) -> PersonName:
    """Of several titles, as in "Rev. Mr. Collins", the last counts."""
    bare = bare_name(name)
    if (small := _SMALL_FIRST_WORD.match(bare)) and small[1] not in TITLES:
        bare = bare[small.end() :]
    surname, _, rest = _SAINT.sub("st-", _folded(bare)).partition(",")
    words, after_comma = name_words(surname), name_words(rest)
    is_inverted = after_comma and not _SUFFIX.fullmatch(after_comma[0])
    words = after_comma + words if is_inverted else words + after_comma
    title = suffix = ""
    if len(words) > 1 and words[0] == "the":
        del words[0]
    while len(words) > 1 and words[0] in TITLES and words[1] != "of":
        title = TITLES[words.pop(0)][0]
    # Alone, "I", "V" and "X" are numerals only at the end of a name.
    if len(words) > 1 and (_SUFFIX.fullmatch(words[-1]) or words[-1] in ("i", "v", "x")):
        suffix = words.pop().replace("junior", "jr").replace("senior", "sr")
    if "of" in words[1:]:  # "Joan of Arc" is not called "Arc"
        at = words.index("of", 1)
        words, suffix = words[:at], " ".join([*words[at:], suffix]).strip()
    kept = [word for word in words[:-1] if word not in PARTICLES] + words[-1:]
    return PersonName(tuple(kept) or (name,), title, suffix)


def _folded(name: str) -> str:
    """A proper name loses its accents too, which are often left out. "año" is not "ano"."""
    if not name.islower():
        name = _LATIN_ACCENTS.sub("", unicodedata.normalize("NFD", name))
    return unicodedata.normalize("NFKC", name).casefold().replace("’", "'")


@lru_cache
def _given_names() -> dict[str, str]:
    lines = files(__package__).joinpath("given_names.txt").read_text("utf-8").splitlines()
    rows = [line.split() for line in lines if not line.startswith("#")]
    return {name: gender for gender, *names in rows for name in names}

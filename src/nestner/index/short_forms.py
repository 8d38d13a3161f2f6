"""The short forms by which a text goes on to call an organisation, a place or an event."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from nestner.index.names import name_words, plain_name

# Alone and with a capital, as in "the Court", these refer back to a longer name.
_KINDS = re.compile(
    r"Academy|Act|Agency|Agreement|Army|Assembly|Association|Authority|Award|Bank|Board|Bureau|"
    r"Cent(er|re)|Championships?|Church|Club|College|Commission|Committee|Company|Conference|"
    r"Congress|Convention|Corporation|Corps|Council|Court|Cup|Department|Empire|Federation|"
    r"Festival|Foundation|Games|Hospital|Institute|League|Library|Ministry|Museum|Navy|Office|"
    r"Parliament|Party|Prize|Regiment|School|Senate|Society|Treaty|Trust|Union|University"
)
# Without these, the rest still names the same thing.
_FORM_OF_STATE = re.compile(
    r"(?:the )?(?:Kingdom|(?:Federal |Islamic )?Republic|City) of (.+)", re.I
)
_FORM_OF_FIRM = re.compile(
    r"(.+?),? (?:Inc|Ltd|Limited|LLC|LLP|plc|PLC|GmbH|AG|Corp|Corporation|Co|Company|Group|"
    r"Holdings|Records|Hotel|University|College|Party|F\.?C)\.?"
)


def long_forms(names: Iterable[str]) -> dict[str, str]:
    """For each of the names that can be short for exactly one other: that one.

    The names are of one text and one label.
    """
    names = list(names)
    candidates: dict[str, dict[str, str]] = defaultdict(dict)
    for name in names:
        for short in set(_short_forms(name)) - {plain_name(name)}:
            candidates[short][plain_name(name)] = name
    found = {}
    for name in names:
        own = candidates.get(plain_name(name), {})
        if len(own) == 1 and not name.islower():
            (found[name],) = own.values()
    return found


def _short_forms(name: str) -> Iterator[str]:
    words = name_words(name.removeprefix("The "))
    capitalised = [word for word in words if word[0].isupper()]
    if len(capitalised) < 2:
        return
    yield "".join(word[0] for word in capitalised).casefold()
    yield from (word.casefold() for word in words if _KINDS.fullmatch(word))
    kind, of, _ = name.partition(" of ")
    if of and " " in kind and _KINDS.fullmatch(kind.split()[-1]):
        yield plain_name(kind)  # "Legislative Council", of Ceylon
    if rest := _FORM_OF_STATE.fullmatch(name) or _FORM_OF_FIRM.fullmatch(name):
        yield plain_name(rest[1])

"""The English corpora under one set of labels and conventions.

A name has no title, leading article or possessive. An adjective such as "French" is not a name.
"""

import calendar
import re
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from fnmatch import fnmatch
from functools import cache
from pathlib import Path

import nestner
from nestner import Coverage, Document, Entity

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "benchmarks"))
from harness import split_path

NAMES = ("PER", "ORG", "LOC")
THINGS = ("WORK", "EVENT", "PRODUCT")
# A name of some other kind. Only the teacher learns it.
OTHER = "MISC"

# The first pattern that fits gives the label, and an entity with none is dropped.
LABELS = {
    "re-docred": {"PER": "PER", "ORG": "ORG", "LOC": "LOC", "TIME": "DATE", "MISC": OTHER},
    "few-nerd": {
        "person-*": "PER", "other-god": "PER", "organization-*": "ORG", "location-*": "LOC",
        "building-*": "LOC", "art-*": "WORK", "event-*": "EVENT", "product-food": OTHER,
        "product-*": "PRODUCT", "*": OTHER,
    },
    "gum": {"person": "PER", "organization": "ORG", "place": "LOC"},
    "btc": {"PER": "PER", "ORG": "ORG", "LOC": "LOC"},
    "wnut17": {
        "person": "PER", "location": "LOC", "group": "ORG", "corporation": "ORG",
        "creative-work": "WORK", "product": "PRODUCT",
    },
    "multiconer2": {
        "*Work": "WORK", "*GRP": "ORG", "*Corp": "ORG", "*Manufacturer": "ORG", "ORG": "ORG",
        **dict.fromkeys(("HumanSettlement", "Facility", "Station", "OtherLOC"), "LOC"),
        **dict.fromkeys(("Artist", "Athlete", "OtherPER", "Politician"), "PER"),
        **dict.fromkeys(("SportsManager", "Scientist", "Cleric"), "PER"),
    },
}  # fmt: skip
LOOKED_FOR = {
    "re-docred": (*NAMES, "DATE", OTHER),
    "few-nerd": (*NAMES, *THINGS),
    "gum": NAMES,
    "btc": NAMES,
    "wnut17": (*NAMES, "WORK", "PRODUCT"),
    "multiconer2": (*NAMES, "WORK"),
}

_PLACES_LIKE_ADJECTIVES = """Japan Michigan Iran Taiwan Manhattan Milan Saskatchewan Caribbean
Jordan Sudan Oman Azerbaijan Mediterranean Tehran Balkans Wuhan Vatican Hunan Kazan Bataan Busan
Bhutan Amman Yunnan Henan Hainan Yerevan Isfahan Milligan Wigan Orleans Orléans Juan Ocean"""
_ADJECTIVE = re.compile(
    r"((North|South|East|West|Central|Latin|Native|Northern|Southern|Eastern|Western|Ancient"
    r"|African|Anglo|Indo|Roman|Saudi|Sri|Puerto|Costa)[ -]+)?"
    r"([A-Z]\w+(ans?|ese|ish)|French|Greeks?|Dutch|Swiss|Czech|Thai|Welsh|Argentine|Philippine"
    r"|Byzantine|Filipino|Arabs?|Arabic|Uzbek|Soviets?|Nordic|Gaelic|Hispanic|Icelandic|Islamic"
    r"|Slovak|Slavic|Germanic|Basque|Cypriot|Kazakh|Serbs?|Jews?|Muslims?|Catholics?|Protestants?"
    r"|Hindus?|Buddhists?|(Israel|Pakistan|Iraq|Bangladesh|Yemen|Kuwait|Qatar|Bahrain|Emirat)is?)"
)
_RELIGION = re.compile(r"Islam|Christian(s|ity)?|Jewish|\w+ism|(Roman )?Catholics?|Muslims?")
_TITLE = re.compile(
    r"((Mr|Mrs|Ms|Miss|Dr|Prof|Professor|Sir|President|Prime Minister|PM|Senator|Sen|Governor"
    r"|Gov|Mayor|General|Captain|Pope|King|Queen|Prince|Princess) ?\.? )+(?=[A-Z])"
)
_WORD = re.compile(r"\S+")
_POSSESSIVE = re.compile(r" ?['’]s?$")
_PARTICLES = "of|the|for|and|de|la|von|van|der|da|di|du|del|al|bin|on|&|-|\\."
_PLAIN_NAME = re.compile(rf"\b[^\Wa-z]\S*( ({_PARTICLES}|[^\Wa-z]\S*)(?!\S))*")
# What may be a name that nobody marked: capitals inside a sentence, or a rare first word.
_CAPITALISED = re.compile(r"(?<!\w)[^\W\d_a-z]\w*")


def corpus(name: str, split: str) -> list[Document]:
    kind = name.partition("/")[0]
    documents = nestner.read(split_path(name, split))
    if kind == "gum":
        return [_from_mentions(document) for document in documents]
    if kind == "btc":
        # Such tweets have their tags on the wrong tokens.
        documents = [d for d in documents if all(re.search(r"[\w@#]", e.text) for e in d.entities)]
    documents = [_renamed(document, kind) for document in documents]
    return _without_unmarked_names(documents) if kind == "few-nerd" else documents


def _renamed(document: Document, kind: str) -> Document:
    # The same length, so that no offset moves.
    text = document.text.replace("``", '" ').replace("''", '" ')
    names = list(filter(None, (_name(text, each, kind) for each in document.entities)))
    names += [place for name in names for place in _places_inside(text, name)]
    return Document(text, names, annotated=Coverage(LOOKED_FOR[kind], flat=True))


def _places_inside(text: str, name: Entity) -> Iterator[Entity]:
    """A flat corpus would teach that "Oslo" is no place in "Oslo Airport"."""
    places = _towns_and_countries()
    if name.label not in ("LOC", "ORG", "EVENT") or text[name.start : name.end].lower() in places:
        return
    words = [word.span() for word in _WORD.finditer(text, name.start, name.end)]
    while words:
        start = words[0][0]
        ends = [end for _, end in words if text[start:end].lower() in places]
        if ends:
            yield Entity(start, ends[-1], "LOC")
        words = [word for word in words[1:] if not ends or word[0] > ends[-1]]


@cache
def _towns_and_countries() -> set[str]:
    """In lower case. A string counts if it is marked so more often than it is anything else."""
    documents = nestner.read(split_path("few-nerd/a", "train"))
    marked = Counter(
        e.text.lower()
        for document in documents
        for e in document.entities
        if e.label == "location-GPE" and not _is_adjective(e.text.title())
    )
    otherwise = Counter(w for each in documents for w in each.text.split() if w.islower())
    for document in nestner.read(split_path("re-docred", "train")) + documents:
        people = (e.text for e in document.entities if e.label.startswith(("PER", "person")))
        otherwise.update(word for name in people for word in name.lower().split())
    return {name for name, count in marked.items() if count > otherwise[name] and len(name) > 1}


def _is_adjective(written: str) -> bool:
    return bool(_ADJECTIVE.fullmatch(written)) and written not in _PLACES_LIKE_ADJECTIVES.split()


def _name(text: str, entity: Entity, kind: str) -> Entity | None:
    label = next((new for old, new in LABELS[kind].items() if fnmatch(entity.label, old)), None)
    start, end = entity.start, entity.end
    written = text[start:end]
    is_adjective = label == "LOC" and _is_adjective(written)
    if is_adjective or (label == "ORG" and _RELIGION.fullmatch(written)):
        label = OTHER if OTHER in LABELS[kind].values() else None
    if label in NAMES:
        opening = (label == "PER" and _TITLE.match(written)) or re.match("[#@] ?|the ", written)
        start += opening.end() if opening else 0
        end = start + len(_POSSESSIVE.sub("", text[start:end]))
    return Entity(start, end, label) if label and re.search(r"\w", text[start:end]) else None


def _from_mentions(document: Document) -> Document:
    """GUM marks whole noun phrases. One that is more than a plain name is left unknown."""
    text, entities, unknown = document.text, [], []
    for mention in document.entities:
        if (mention.meta or {}).get("mention") == "name" and (name := _name(text, mention, "gum")):
            start = name.start + len("The ") * text.startswith("The ", name.start)
            plain = _PLAIN_NAME.fullmatch(text, start, name.end)
            if (
                plain
                and " and " not in plain[0]
                and not (name.label == "PER" and " of " in plain[0])
            ):
                entities.append(Entity(start, name.end, name.label))
            else:
                unknown += [run.span() for run in _PLAIN_NAME.finditer(text, start, name.end)]
    unknown = [span for span in unknown if span not in {(e.start, e.end) for e in entities}]
    return Document(text, entities, annotated=Coverage(NAMES, _all_but(unknown, len(text))))


def _without_unmarked_names(documents: list[Document]) -> list[Document]:
    """Each part of Few-NERD has only some kinds of person, place and so on."""
    common = {word for document in documents for word in document.text.split() if word.islower()}
    common |= set(calendar.month_name)
    results = []
    for document in documents:
        unknown = [
            word.span()
            for word in _CAPITALISED.finditer(document.text)
            if word[0] not in common
            and (word.start() or word[0].lower() not in common)
            and not any(each.start <= word.start() < each.end for each in document.entities)
        ]
        stretches = _all_but(unknown, len(document.text)) if unknown else None
        results.append(
            replace(document, annotated=replace(document.annotated, stretches=stretches))
        )
    return results


def _all_but(spans: list[tuple[int, int]], length: int) -> list[tuple[int, int]]:
    edges = [0, *(edge for span in Coverage(None, spans).stretches for edge in span), length]
    return [(start, end) for start, end in zip(edges[::2], edges[1::2], strict=True) if start < end]

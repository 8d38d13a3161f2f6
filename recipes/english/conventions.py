"""The English corpora under one set of labels and conventions.

A name has no title, leading article or possessive. An adjective such as "French" is not a name.
"""

import calendar
import re
import sys
from dataclasses import replace
from fnmatch import fnmatch
from pathlib import Path

import nestner
from nestner import Coverage, Document, Entity

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "benchmarks"))
from harness import split_path

NAMES = ("PER", "ORG", "LOC")
THINGS = ("WORK", "EVENT", "PRODUCT")
# A name of some other kind.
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
    "re3d": {"Person": "PER", "Organisation": "ORG", "Location": "LOC"},
    "litbank": {"PER": "PER", "ORG": "ORG", "GPE": "LOC", "LOC": "LOC", "FAC": "LOC"},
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
    r"|Gov|Mayor|General|Captain|Pope|King|Queen|Prince|Princess|Doctor|Lady|Lord|Aunt|Uncle"
    r"|Colonel|Major|Madame|Monsieur|Father|Brother|Sister|Master|Judge|Rev|Foreign Minister)"
    r" ?\.? )+(?=[A-Z])"
)
_MORE_THAN_A_NAME = re.compile(r" of |,|Minister|Secretary|^(Mr|Mrs|Dr)\.?$")
_LISTED_PLACE = re.compile(r"[^,\s](?:[^,]*[^,\s])?")
_POSSESSIVE = re.compile(r" ?['’]s?$")
_PARTICLES = "of|the|for|and|de|la|von|van|der|da|di|du|del|al|bin|on|&|-|\\."
_PLAIN_NAME = re.compile(rf"\b[^\Wa-z]\S*( ({_PARTICLES}|[^\Wa-z]\S*)(?!\S))*")
# What may be a name that nobody marked: capitals inside a sentence, or a rare first word.
_CAPITALISED = re.compile(r"(?<!\w)[^\W\d_a-z]\w*")


def corpus(name: str, split: str) -> list[Document]:
    kind = name.partition("/")[0]
    documents = nestner.read(split_path(name, split))
    if kind in ("gum", "re3d", "litbank"):
        common = {word for each in documents for word in each.text.split() if word.islower()}
        return [_from_mentions(document, kind, common) for document in documents]
    if kind == "btc":
        # Such tweets have their tags on the wrong tokens.
        documents = [d for d in documents if all(re.search(r"[\w@#]", e.text) for e in d.entities)]
    documents = [_renamed(document, kind) for document in documents]
    return _without_unmarked_names(documents) if kind == "few-nerd" else documents


def _renamed(document: Document, kind: str) -> Document:
    # The same length, so that no offset moves.
    text = document.text.replace("``", '" ').replace("''", '" ')
    names = list(filter(None, (_name(text, each, kind) for each in document.entities)))
    # "Leeds, England" is two places.
    places = [each for each in names if each.label == "LOC"]
    parts = (part for each in places for part in _LISTED_PLACE.finditer(text, each.start, each.end))
    names = [e for e in names if e.label != "LOC"] + [Entity(*p.span(), "LOC") for p in parts]
    return Document(text, names, annotated=Coverage(LOOKED_FOR[kind], flat=True))


def is_adjective(written: str) -> bool:
    return bool(_ADJECTIVE.fullmatch(written)) and written not in _PLACES_LIKE_ADJECTIVES.split()


def _name(text: str, entity: Entity, kind: str) -> Entity | None:
    label = next((new for old, new in LABELS[kind].items() if fnmatch(entity.label, old)), None)
    start, end = entity.start, entity.end
    written = text[start:end]
    is_nationality = label == "LOC" and is_adjective(written)
    if is_nationality or (label == "ORG" and _RELIGION.fullmatch(written)):
        label = OTHER if OTHER in LABELS[kind].values() else None
    if label in NAMES:
        opening = (label == "PER" and _TITLE.match(written)) or re.match("[#@] ?|the ", written)
        start += opening.end() if opening else 0
        end = start + len(_POSSESSIVE.sub("", text[start:end]))
    return Entity(start, end, label) if label and re.search(r"\w", text[start:end]) else None


def _from_mentions(document: Document, kind: str, common: set[str]) -> Document:
    """These corpora mark whole noun phrases. One that is more than a plain name is left unknown.

    Only GUM says which are names. In the others, a `common` word such as "Mother" is none.
    """
    text, entities, unknown = document.text, set(), []
    for mention in document.entities:
        is_name = (mention.meta or {}).get("mention", "name") == "name"
        if not (is_name and (name := _name(text, mention, kind))):
            continue
        start = name.start + len("The ") * text.startswith("The ", name.start)
        plain = _PLAIN_NAME.fullmatch(text, start, name.end)
        if (
            plain
            and " and " not in plain[0]
            and not (name.label == "PER" and _MORE_THAN_A_NAME.search(plain[0]))
            and (kind == "gum" or not common.issuperset(plain[0].lower().split()))
        ):
            entities.add(Entity(start, name.end, name.label))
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

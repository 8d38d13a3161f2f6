"""The mentions that an index counts in one document."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from nestner.document import Document, Entity
from nestner.formats.notes import Notes
from nestner.index.names import PARTICLES, TITLES, bare_name, is_person, name_words
from nestner.relations import relations_of
from nestner.text.sentences import sentence_cuts

_TITLE_BEFORE = re.compile(r"\b([A-Z][\w'’]+)\.?\s{1,2}\Z")
_TITLE_REACH = 20
_DETERMINERS = frozenset(
    re.findall(
        r"\w+",
        """a an the this that these those my your his her its our their thy some any no every each
        all both another other such two three many several most one i you he she we they me him us
        them who nobody somebody everybody anybody someone everyone anyone""",
    )
)
_PLACE_OR_GROUP = re.compile(r"loc(ation)?|place|gpe|fac|veh|org(ani[sz]ation)?", re.I)
_CONTEXT = 120


class Mention(NamedTuple):
    """An entity as the index sees it. `text` has single spaces, and a person's title.

    `concepts` are pairs of an id and its preferred name. `sentence` counts from 1. `context` is
    what stands before the mention, its whole stretch, and what stands after it. `relations` have a
    label, the `number` of their tail and whether they are directed.
    """

    start: int
    end: int
    text: str
    label: str
    concepts: tuple[tuple[str, str], ...]
    is_negated: bool
    is_predicted: bool
    page: str
    sentence: int = 0
    context: tuple[str, str, str] = ("", "", "")
    number: int = 0
    relations: tuple[tuple[str, int, bool], ...] = ()


def mentions_of(document: Document, notes: Notes, *, descriptions: bool) -> list[Mention]:
    """All entities, but for the pieces of people's names and, unless wanted, descriptions."""
    mentions = []
    person = None
    relations, related = relations_of(document), defaultdict(list)
    numbers = {entity: number for number, entity in enumerate(document.entities) if relations}
    for each in relations:
        related[each.head].append((each.label, numbers[each.tail], each.is_directed))
    marks_descriptions = any(map(_starts_as_description, document.entities))
    for entity in document.entities:
        mention = _mention(entity, document.text)
        if numbers:
            mention = mention._replace(number=numbers[entity], relations=tuple(related[entity]))
        if person and entity.end <= person.end and _is_piece(entity, person):
            continue
        if marks_descriptions and _is_description(mention):
            if not descriptions and not mention.concepts:
                note = "left out {n} description{s} with no name, which --descriptions keeps"
                notes.count(note, example=repr(mention.text[:40]))
                continue
        elif is_person(entity.label):
            person = entity
        mentions.append(mention)
    return mentions


def with_sentences(mentions: list[Mention], document: Document) -> Iterator[Mention]:
    cuts = sentence_cuts(document)
    return (each._replace(sentence=bisect_right(cuts, each.start)) for each in mentions)


def with_context(mention: Mention, text: str) -> Mention:
    """With the whole words around it, and an ellipsis where the text goes on."""
    before = re.sub(r"\s+", " ", text[max(0, mention.start - _CONTEXT) : mention.start])
    after = re.sub(r"\s+", " ", text[mention.end : mention.end + _CONTEXT])
    if mention.start > _CONTEXT:
        before = "…" + re.sub(r"^\S{0,20} ", "", before)
    if mention.end + _CONTEXT < len(text):
        after = re.sub(r" \S{0,20}$", "", after) + "…"
    stretch = " ".join(text[mention.start : mention.end].split())
    return mention._replace(context=(before, stretch, after))


def _mention(entity: Entity, text: str) -> Mention:
    pieces = list(entity.pieces)
    # Many models leave the title out, which would make one name of Mr. and Mrs. Bennet.
    if is_person(entity.label):
        title = _TITLE_BEFORE.search(text, max(0, entity.start - _TITLE_REACH), entity.start)
        if title and _is_title(title):
            pieces[0] = title.start(), pieces[0][1]
    best = entity.concepts[0].score if entity.concepts else None
    values = {name if value is True else value for name, value in entity.attributes.items()}
    return Mention(
        pieces[0][0],
        entity.end,
        " ".join(word for start, end in pieces for word in text[start:end].split()),
        entity.label,
        # PubTator writes -1 for a mention that has no concept.
        tuple((c.id, c.name) for c in entity.concepts if c.score == best and c.id != "-1"),
        is_negated=any(str(value).lower() == "negated" for value in values),
        is_predicted=entity.score is not None,
        page=str(entity.meta.get("page") or ""),
    )


def _is_title(word: re.Match[str]) -> bool:
    """After a whole word, as in "said the Doctor. Silver laughed", a stop ends the sentence."""
    spelling = word[1].lower().replace("’", "'")
    is_whole_word = len(spelling) > 4 or spelling in ("sir", "miss", "lady", "lord", "king", "aunt")
    return spelling in TITLES and not (is_whole_word and "." in word[0])


def _is_piece(entity: Entity, person: Entity) -> bool:
    """Whether it is "Silver" in "John Silver", and not "York" in "Duke of York"."""
    if (entity.start, entity.end) == (person.start, person.end):
        return False
    return " of " not in person.text[: entity.start - person.start]


def _starts_as_description(entity: Entity) -> bool:
    """Where no person is called "his wife" or the like, a small letter is only a slip."""
    words = name_words(entity.text) if is_person(entity.label) else []
    return len(words) > 1 and words[0].lower() in _DETERMINERS and words[-1].islower()


def _is_description(mention: Mention) -> bool:
    if is_person(mention.label):
        return _describes_a_person(mention.text)
    first, *others = name_words(mention.text) or [""]
    has_name = not (first.islower() or first.lower() in _DETERMINERS)
    has_name = has_name or any(word[0].isupper() for word in others)
    return not has_name and _PLACE_OR_GROUP.fullmatch(mention.label) is not None


def _describes_a_person(text: str) -> bool:
    name = bare_name(text)
    words = name_words(name)
    if all(word.lower() in TITLES or word.lower() == "the" for word in words):
        return True
    if words[0].lower() in _DETERMINERS - {"the"} and f"{words[0]}." not in name:
        return True
    if words[0] in ("old", "young") and len(words) > 1:
        del words[0]
    has_small_word = any(word.islower() and word not in PARTICLES for word in words)
    return has_small_word or re.search(r"['’]s ", name) is not None

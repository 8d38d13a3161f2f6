"""Made-up letters, in which names stand on lines of their own.

The corpora have only running text, so a model would read a signature as one long name.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from random import Random

from conventions import NAMES

from nestner import Document, Entity

LETTERS = 3_000
_LONGEST_BODY = 120
_GREETINGS = ("", "", "", "Hi ", "Dear ", "Thanks ")
_CLOSINGS = ("Thanks ,", "Regards ,", "Best", "Thank you .", "Sincerely ,", "Cheers")


def letters(labelled: Sequence[Document]) -> Iterator[Document]:
    """Of these documents' short texts and sure names."""
    random, names = Random(0), defaultdict[str, list[Document]](list)
    for document in labelled:
        for each in document.entities:
            if each.label in NAMES and each.score > 0.9 and each.text.istitle():
                names[each.label].append(_cut_out(document, each))
    bodies = [each for each in labelled if len(each.text) < _LONGEST_BODY and not each.annotated]
    full_names = [each.text for each in names["PER"] if each.text.count(" ") == 1]

    def person(before: str = "", after: str = "") -> Document:
        name = random.choice(full_names)
        name = name.split()[0] if random.random() < 0.6 else name
        mark = Entity(len(before), len(before + name), "PER", 1.0)
        return Document(before + name + after, [mark])

    for _ in range(LETTERS):
        lines = [
            person(random.choice(_GREETINGS), random.choice(("", " ,", " ,", " :", " -"))),
            random.choice(bodies),
            Document(random.choice(_CLOSINGS)),
            person(),
            person(),
            *(random.choice(names[label]) for label in ("ORG", "LOC")),
            random.choice(bodies),
        ]
        yield _joined([line for line in lines if random.random() < 0.6])


def _cut_out(document: Document, name: Entity) -> Document:
    inside = (e for e in document.entities if name.start <= e.start and e.end <= name.end)
    return Document(name.text, [_moved(each, -name.start) for each in inside])


def _joined(lines: Sequence[Document]) -> Document:
    text, entities = "", []
    for line in lines:
        entities += [_moved(each, len(text)) for each in line.entities]
        text += line.text + "\n"
    return Document(text, entities)


def _moved(entity: Entity, by: int) -> Entity:
    return replace(entity, start=entity.start + by, end=entity.end + by)

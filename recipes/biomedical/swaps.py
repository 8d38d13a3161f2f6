"""Sentences with other diseases and chemicals in them, since the gold has few distinct names."""

import re
from collections.abc import Iterable, Iterator, Sequence
from random import Random

from conventions import CORPORA, WITH_DISEASES, corpus, sentences, with_inner_anatomy

from nestner import Document, Entity

SWAPPED_SHARE = 0.7
_SURE = 0.9
_PLAIN_NAME = re.compile(r"[A-Za-z][a-z'-]{4,}( [a-z][a-z'-]+){0,2}")
# The corpora often leave such a word outside the name.
_QUALIFIED = re.compile(
    r"(acute|chronic|adult|childhood|pediatric|primary|secondary|severe|mild|recurrent|malignant"
    r"|benign|idiopathic|obsolete|transient|\S+-induced) .*|.* (of|with|in|to|and) .*"
)


def swapped(answers: Iterable[Document]) -> Iterator[Document]:
    """The names are from the Disease Ontology, DrugProt, and the teacher's surest answers."""
    found = [e for answer in answers for e in answer.entities if e.score > _SURE]
    found += [e for document in corpus("drugprot", "train") for e in document.entities]
    terms = (CORPORA / "disease-terms" / "terms.tsv").read_text(encoding="utf-8").splitlines()
    listed = {"Disease": [line.partition("\t")[0] for line in terms], "Chemical": []}
    random, names = Random(0), {}
    for label, own in listed.items():
        names[label] = sorted(
            name
            for name in {*own, *(each.text for each in found if each.label == label)}
            if _PLAIN_NAME.fullmatch(name) and not _QUALIFIED.fullmatch(name.lower())
        )
    documents = (document for name in WITH_DISEASES for document in corpus(name, "train"))
    for piece in (piece for document in documents for piece in sentences(document)):
        # An abbreviation must stay with the name that it stands for.
        if piece.entities and not any(each.text.isupper() for each in piece.entities):
            yield with_inner_anatomy(_with_other_names(piece, names, random))


def _with_other_names(piece: Document, names: dict[str, Sequence[str]], random: Random) -> Document:
    text, entities, done = "", [], 0
    for each in piece.entities:
        if each.start < done:
            continue
        name = random.choice(names[each.label]) if random.random() < SWAPPED_SHARE else each.text
        text += piece.text[done : each.start]
        entities.append(Entity(len(text), len(text + name), each.label))
        text += name if text else name[0].upper() + name[1:]
        done = each.end
    return Document(text + piece.text[done:], entities, meta=piece.meta, annotated=piece.annotated)

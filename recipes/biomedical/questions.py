"""Chooses the text that the teacher will read:  python questions.py FOLDER

The teacher is slow, so it gets the sentences in which a first student doubts new names.
"""

import gzip
import sys
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from conventions import CORPORA, corpus, may_train_on, published, sentences
from gold_data import first_words

import nestner
from nestner import Document

WORDS = {"abstracts": 440_000, "trials": 200_000}
WORTH = {"Disease": 2.0, "Chemical": 2.0, "Gene": 0.4, "Species": 1.0, "Anatomy": 0.5}
LOWEST_SCORE = 0.05
SENTENCE_WORDS = range(5, 70)


def pools() -> dict[str, list[Document]]:
    """Of MedMentions and Chia, whose labels follow other conventions, only the text is used."""
    abstracts = [d for name in ("drugprot", "nlm-gene", "anatem") for d in corpus(name, "train")]
    abstracts += corpus("bionlp13cg", "train")
    raw = [d for split in ("dev", "test") for d in published("medmentions-types", split)]
    raw += published("chia", "train")
    abstracts += [Document(each.text) for each in raw if may_train_on(each)]
    with gzip.open(CORPORA / "raw" / "pmc-trials.txt.gz", "rt", encoding="utf-8") as lines:
        trials = list(map(Document, lines))
    return {"abstracts": abstracts, "trials": trials[::3]}


def most_doubted(
    documents: Iterable[Document], student: nestner.Tagger, seen: Counter[str]
) -> list[Document]:
    """The sentences in order. A name is worth less each time that it comes again."""
    distinct = {piece.text: piece for document in documents for piece in sentences(document)}
    pieces = [each for each in distinct.values() if len(each.text.split()) in SENTENCE_WORDS]
    worth = {}
    answers = student.pipe([each.text for each in pieces], threshold=LOWEST_SCORE)
    for piece, answer in zip(pieces, answers, strict=True):
        known = piece.annotated.labels if piece.annotated else ()
        found = [each for each in answer.entities if each.label not in known]
        seen.update({each.text.lower() for each in found})
        # Even a sure name is worth a little, since the student may be surely wrong.
        doubts = (WORTH[e.label] * e.score * (1.2 - e.score) / seen[e.text.lower()] for e in found)
        worth[piece.text] = sum(doubts) / (10 + len(piece.text.split()))
    return sorted(pieces, key=lambda each: -worth[each.text])


def main(folder: Path) -> None:
    student, seen = nestner.load(folder / "gold", threads=1), Counter[str]()
    asked = []
    for name, documents in pools().items():
        picked = first_words(most_doubted(documents, student, seen), WORDS[name])
        asked += [replace(each, meta={"corpus": name}) for each in picked]
    nestner.write(asked, folder / "questions.jsonl")


if __name__ == "__main__":
    main(Path(sys.argv[1]))

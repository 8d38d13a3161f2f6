"""Writes the annotated text that `biomedical` learns from:  python gold_data.py FOLDER"""

import sys
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import accumulate
from pathlib import Path
from random import Random

from conventions import corpus, sentences, with_inner_anatomy

import nestner
from nestner import Document

# The teacher's time grows with its words. These are from each corpus, in train and in dev.
TEACHERS_WORDS = {
    "bc5cdr": (None, 20_000),
    "ncbi-disease-linked": (None, 6_000),
    "bionlp13cg": (45_000, 2_000),
    "drugprot": (55_000, 2_000),
    "nlm-gene": (30_000, 1_500),
    "anatem": (45_000, 2_000),
    "linnaeus": (14_000, 0),
    "craft": (6_000, 0),
}
# The student reads these corpora in part, and the others whole.
STUDENTS_WORDS = {"drugprot": 200_000, "linnaeus": 35_000, "craft": 15_000}
# Disease and Chemical matter most, so their corpora have most say in epochs and thresholds.
STUDENTS_DEV_WORDS = {"bc5cdr": 25_000, "ncbi-disease-linked": 25_000}
OTHER_DEV_WORDS = 6_000


def first_words(documents: list[Document], words: int) -> list[Document]:
    so_far = accumulate(len(each.text.split()) for each in documents)
    return [each for each, total in zip(documents, so_far, strict=True) if total <= words]


def most_varied(documents: Iterable[Document], words: int) -> list[Document]:
    """Sentences, by preference those with names that no earlier one had."""
    pieces = [piece for document in documents for piece in sentences(document)]
    random, seen = Random(0), Counter[str]()
    random.shuffle(pieces)

    def priority(piece: Document) -> float:
        names = {each.text.lower() for each in piece.entities}
        seen.update(names)
        return random.random() / (0.1 + sum(1 / seen[name] ** 2 for name in sorted(names)))

    return first_words(sorted(pieces, key=priority), words)


def train_sample(documents: list[Document], words: int | None) -> list[Document]:
    return most_varied(documents, words) if words else documents


def main(folder: Path) -> None:
    files = defaultdict[str, list[Document]](list)
    for name, (train_words, dev_words) in TEACHERS_WORDS.items():
        train, dev = (list(map(with_inner_anatomy, corpus(name, s))) for s in ("train", "dev"))
        Random(0).shuffle(dev)
        files["teacher-train"] += train_sample(train, train_words)
        files["teacher-dev"] += first_words(dev, dev_words)
        files["gold-train"] += train_sample(train, STUDENTS_WORDS.get(name))
        files["gold-dev"] += first_words(dev, STUDENTS_DEV_WORDS.get(name, OTHER_DEV_WORDS))
    for name, documents in files.items():
        nestner.write(documents, folder / f"{name}.jsonl")


if __name__ == "__main__":
    main(Path(sys.argv[1]))

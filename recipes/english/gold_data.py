"""Writes the annotated text that `english` learns from:  python gold_data.py FOLDER"""

import sys
from dataclasses import replace
from itertools import accumulate
from pathlib import Path
from random import Random

from conventions import OTHER, THINGS, corpus

import nestner
from nestner import Document

# The teacher's time grows with its words. These are from each corpus, in train and in dev.
TEACHERS_WORDS = {
    "re-docred": (100_000, 3_000),
    "gum": (70_000, 2_000),
    "few-nerd/a": (55_000, 1_000),
    "few-nerd/c": (45_000, 1_000),
    "btc": (45_000, 1_500),
    "wnut17": (25_000, 1_500),
}
STUDENTS_CORPORA = (*TEACHERS_WORDS, "multiconer2")
STUDENTS_DEV_WORDS = 8_000


def sample(name: str, split: str, words: int) -> list[Document]:
    documents = corpus(name, split)
    random = Random(0)
    if name.startswith("few-nerd"):
        documents = [each for each in documents if each.annotated.stretches is None]

    def priority(document: Document) -> float:
        """The rare labels, and then any name, teach most in the time."""
        has_thing = any(entity.label in THINGS for entity in document.entities)
        return random.random() / (1 + bool(document.entities) + has_thing)

    documents.sort(key=priority)
    so_far = accumulate(len(each.text.split()) for each in documents)
    return [each for each, total in zip(documents, so_far, strict=True) if total <= words]


def for_student(name: str, document: Document) -> Document:
    """Few-NERD's other labels include plain nouns, such as diseases, which are no names."""
    names = (e for e in document.entities if e.label != OTHER or not e.text.islower())
    return replace(document.with_entities(names), meta={"corpus": name})


def main(folder: Path) -> None:
    for column, split in enumerate(("train", "dev")):
        parts = (sample(name, split, words[column]) for name, words in TEACHERS_WORDS.items())
        nestner.write([d for part in parts for d in part], folder / f"teacher-{split}.jsonl")
    train = (for_student(name, d) for name in STUDENTS_CORPORA for d in corpus(name, "train"))
    nestner.write(train, folder / "gold-train.jsonl")
    dev = (for_student(n, d) for n in TEACHERS_WORDS for d in sample(n, "dev", STUDENTS_DEV_WORDS))
    nestner.write(dev, folder / "gold-dev.jsonl")


if __name__ == "__main__":
    main(Path(sys.argv[1]))

"""Writes the annotated text that `english` learns from:  python gold_data.py FOLDER"""

import sys
from dataclasses import replace
from itertools import accumulate
from pathlib import Path
from random import Random

from conventions import OTHER, corpus
from inner_names import with_inner_names

import nestner
from nestner import Document
from nestner.text.markup import addresses

DEV_CORPORA = ("re-docred", "gum", "few-nerd/a", "few-nerd/c", "btc", "wnut17", "litbank")
CORPORA = (*DEV_CORPORA, "re3d", "multiconer2")
DEV_WORDS = 6_000


def dev_sample(name: str) -> list[Document]:
    documents = corpus(name, "dev")
    if name.startswith("few-nerd"):
        documents = [each for each in documents if each.annotated.stretches is None]
    Random(0).shuffle(documents)
    so_far = accumulate(len(each.text.split()) for each in documents)
    return [each for each, total in zip(documents, so_far, strict=True) if total <= DEV_WORDS]


def for_student(name: str, document: Document) -> Document:
    """Few-NERD's other labels include plain nouns, such as diseases, which are no names."""
    links = addresses(document.text, 0, len(document.text))
    names = (
        each
        for each in document.entities
        if (each.label != OTHER or not each.text.islower())
        and not any(start < each.end and each.start < end for start, end in links)
    )
    return replace(with_inner_names(document.with_entities(names)), meta={"corpus": name})


def main(folder: Path) -> None:
    train = (for_student(name, each) for name in CORPORA for each in corpus(name, "train"))
    nestner.write(train, folder / "gold-train.jsonl")
    dev = (for_student(name, each) for name in DEV_CORPORA for each in dev_sample(name))
    nestner.write(dev, folder / "gold-dev.jsonl")


if __name__ == "__main__":
    main(Path(sys.argv[1]))

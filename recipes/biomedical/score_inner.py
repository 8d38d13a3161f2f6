"""Scores the body parts inside diseases:  python score_inner.py MODEL

BioNNE-R marks them, and the model has not seen it. It has no test set, so this reads its dev set.
"""

import sys
from dataclasses import replace

from conventions import published

import nestner
from nestner.evaluation.partial_gold import within


def main(model: str) -> None:
    gold = published("bionne-r", "dev")
    answers = nestner.load(model, threads=1).pipe(each.text for each in gold)
    wanted, found = [], []
    for document, answer in zip(gold, answers, strict=True):
        in_disease = within(each for each in document.entities if each.label == "DISO")
        marked = (replace(e, label="Anatomy") for e in document.entities if e.label == "ANATOMY")
        given = (each for each in answer.entities if each.label == "Anatomy")
        wanted.append(answer.with_entities(filter(in_disease, marked)))
        found.append(answer.with_entities(filter(in_disease, given)))
    print(nestner.evaluate(wanted, found).overall)


if __name__ == "__main__":
    main(sys.argv[1])

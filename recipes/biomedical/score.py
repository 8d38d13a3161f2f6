"""Scores a model on each corpus's labels:  python score.py MODEL SPLIT [CORPUS...]

"Plain" counts every entity with one of the corpus's labels. The gold is flat, so "outermost"
leaves out those that lie inside another of them. AnatEM and BioNLP 2013 mark nothing inside a
tumour or a lesion, so there it also leaves out what lies inside a disease.
"""

import sys
from dataclasses import replace

from conventions import LABELS, corpus

import nestner


def main(model: str, split: str, *names: str) -> None:
    tagger = nestner.load(model, threads=1)
    print("| Corpus | Label | Precision | Recall | F1, outermost | F1, plain |")
    for name in names or LABELS:
        gold = [replace(each, annotated=None) for each in corpus(name, split)]
        if not gold:
            continue
        labels = set(LABELS[name].values())
        hosts = labels | ({"Disease"} if "Anatomy" in labels else set())
        plain = list(tagger.pipe([replace(each, entities=()) for each in gold], labels=hosts))
        outermost = [each.with_entities(_outermost(each.entities)) for each in plain]
        for wanted in [labels, *({label} for label in sorted(labels) if len(labels) > 1)]:
            flat, nested = (
                nestner.evaluate(_only(wanted, gold), _only(wanted, found)).overall
                for found in (outermost, plain)
            )
            scores = (flat.precision, flat.recall, flat.f1, nested.f1)
            cells = [name, ", ".join(sorted(wanted)), *(f"{100 * each:.1f}" for each in scores)]
            print("|", " | ".join(cells), "|", flush=True)


def _outermost(entities: tuple[nestner.Entity, ...]) -> list[nestner.Entity]:
    spans = {(each.start, each.end) for each in entities}
    return [
        each
        for each in entities
        if sum(start <= each.start and each.end <= end for start, end in spans) == 1
    ]


def _only(labels: set[str], documents: list[nestner.Document]) -> list[nestner.Document]:
    return [d.with_entities(e for e in d.entities if e.label in labels) for d in documents]


if __name__ == "__main__":
    main(*sys.argv[1:])

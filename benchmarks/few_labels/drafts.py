"""Drafts from a stand-in for a language model, which answers with the gold's strings.

    python -m benchmarks.few_labels.drafts placing [--split dev]
    python -m benchmarks.few_labels.drafts students --work FOLDER [--split dev]

`placing` scores the placed strings. `students` trains on a teacher that drops 30% of the entities
and mislabels 10% of the others. A finished model is kept in --work.
"""

import argparse
import logging
from dataclasses import replace
from pathlib import Path
from random import Random

import nestner
from benchmarks.few_labels.stand_in import listing, stand_in
from benchmarks.harness import points, split_path
from nestner.teachers.llm.teacher import asked_spans
from nestner.text.passages import part_of

DROPPED, MISLABELLED = 0.3, 0.1
PASSAGES, EPOCHS = 2_000, 15
TRAINING_SPLITS = {"genia": "train-complete", "germeval": "train"}


def every_mention(passage, labels):
    return [(entity.text, entity.label) for entity in passage.entities]


def each_string_once(passage, labels):
    return dict.fromkeys(every_mention(passage, labels))


def altered(passage, labels):
    return [(text.lower().replace("-", " "), x) for text, x in every_mention(passage, labels)]


def careless(passage, labels):
    chance = Random(passage.text)
    for text, label in every_mention(passage, labels):
        if chance.random() >= DROPPED:
            others = [each for each in labels if each != label]
            yield text, chance.choice(others) if chance.random() < MISLABELLED else label


def drafted(gold, teacher):
    """nestner gets only the texts. An entity that lies across two passages is lost."""
    labels = sorted({entity.label for each in gold for entity in each.entities})
    parts = (part_of(each, *span) for each in gold for span in asked_spans(each))
    passages = {part.text: part for part in parts}
    described = {"labels": dict.fromkeys(labels, "As in the corpus.")}
    with stand_in(lambda text: listing(teacher(passages[text], labels))) as server:
        model = nestner.LanguageModel(server.address, "stand-in", described)
        return nestner.draft([each.with_entities(()) for each in gold], model, count=None)


def f1(gold, predicted):
    return points(nestner.evaluate(gold, predicted).overall.f1)


def placing(given):
    for corpus in given.corpora or ("genia", "litbank", "chinese"):
        gold = nestner.read(split_path(corpus, given.split))
        scores = (f1(gold, drafted(gold, x)) for x in (every_mention, each_string_once, altered))
        print(f"| `{corpus}` | {' | '.join(scores)} |", flush=True)


def students(given):
    for corpus in given.corpora or TRAINING_SPLITS:
        train = nestner.read(split_path(corpus, TRAINING_SPLITS[corpus]))
        gold = Random(0).sample(list({each.text: each for each in train}.values()), PASSAGES)
        drafts = drafted(gold, careless)
        unmarked = [replace(each, meta={}, annotated=None) for each in drafts]
        test, scores = nestner.read(split_path(corpus, given.split)), [f1(gold, drafts)]
        for name, data in {"naive": unmarked, "student": drafts, "gold": gold}.items():
            folder = given.work / f"{corpus}-{name}"
            if not folder.exists():
                nestner.train(data, output=folder, epochs=EPOCHS, threads=1, resume=True)
            scores.append(f1(test, nestner.load(folder, threads=1).pipe(test)))
        print(f"| `{corpus}` | {' | '.join(scores)} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=["placing", "students"])
    parser.add_argument("--work", type=Path, default=Path("runs"))
    parser.add_argument("--split", choices=["dev", "test"], default="test")
    parser.add_argument("--corpora", nargs="+")
    given = parser.parse_args()
    logging.basicConfig(level=logging.WARNING)
    {"placing": placing, "students": students}[given.table](given)


if __name__ == "__main__":
    main()

"""What one new label, SHIP, from 100 sentences does to the old labels of `english`.

    python -m benchmarks.few_labels.new_label --work FOLDER

The cases differ in their training data:

    real        Few-NERD's sentences with ships, and no other label
    corrected   the real sentences with what `english` finds, less whatever overlaps a ship
    mixed       those, and 100 older ones with only what `english` finds, whose ships are unmarked

A finished model is kept in --work. Give another folder for other settings.
"""

import argparse
from pathlib import Path
from random import Random

import nestner
from benchmarks.accuracy.english import LABELS, comparable
from benchmarks.harness import points, split_path
from nestner import Entity
from nestner.config.keys import parse_assignment

CASES = ("real", "corrected", "mixed")
SENTENCES, DEV_SENTENCES = 100, 30


def with_ships(split):
    documents = (
        each.with_entities(
            Entity(e.start, e.end, "SHIP") for e in each.entities if e.label == "product-ship"
        )
        for each in nestner.read(split_path("few-nerd/a", split))
    )
    return [each for each in documents if each.entities]


def corrected(documents, english):
    for gold, found in zip(documents, english.pipe(documents), strict=True):
        apart = (
            Entity(e.start, e.end, e.label)
            for e in found.entities
            if not any(e.start < ship.end and ship.start < e.end for ship in gold.entities)
        )
        yield gold.with_entities([*gold.entities, *apart])


def data_of(case, ships, english):
    """Train and dev."""
    size = SENTENCES + DEV_SENTENCES
    documents = ships[:size]
    if case in ("corrected", "mixed"):
        documents = list(corrected(documents, english))
    older = list(english.pipe(ships[size : size + SENTENCES])) if case == "mixed" else []
    return older + documents[:SENTENCES], documents[SENTENCES:]


def on_other_text(tagger, gold):
    """F1 on people, organisations and places, and how many of those are called ships."""
    found, names = list(tagger.pipe(gold)), [comparable(each) for each in gold]
    old = [comparable(d.with_entities(e for e in d.entities if e.label != "SHIP")) for d in found]
    as_ships = 0
    for truth, answer in zip(names, found, strict=True):
        ships = {(e.start, e.end) for e in answer.entities if e.label == "SHIP"}
        as_ships += sum((e.start, e.end) in ships for e in truth.entities if e.label in LABELS)
    total = sum(len(each.entities) for each in names)
    return [points(nestner.evaluate(names, old).overall.f1), f"{as_ships} of {total}"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=CASES)
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--split", choices=("dev", "test"), default="test")
    given = parser.parse_args()
    english, settings = nestner.load("english", threads=1), dict(map(parse_assignment, given.set))
    other = nestner.read(
        split_path("wikigold" if given.split == "test" else "uner-english", given.split)
    )
    ships = with_ships("train")
    Random(0).shuffle(ships)
    # Few-NERD has few ships, so what is left of its training set scores them too.
    unseen = ships[2 * SENTENCES + DEV_SENTENCES :] + with_ships(given.split)
    print("| Data | Old labels, F1 | Old names called ships | Ships: precision | Recall |")
    print(f"| none | {' | '.join(on_other_text(english, other))} | | |", flush=True)
    for case in given.cases:
        if not (folder := given.work / case).exists():
            options = {"start_from": "english", "settings": settings, "threads": 1}
            nestner.train(*data_of(case, ships, english), output=folder, overwrite=True, **options)
        tagger = nestner.load(folder, threads=1)
        score = nestner.evaluate(unseen, tagger.pipe(unseen, labels=["SHIP"])).overall
        cells = [*on_other_text(tagger, other), points(score.precision), points(score.recall)]
        print(f"| {case} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()

"""One model on two corpora with different labels, against a model for each.

    python -m benchmarks.few_labels.partial_labels --work FOLDER

Each test set is scored on its own labels. A finished model is kept in --work.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import nestner
from benchmarks.harness import split_path

PARTS = ("few-nerd/a", "few-nerd/c")


def own(part, split):
    documents = nestner.read(split_path(part, split))
    labels = sorted({entity.label for each in documents for entity in each.entities})
    return [replace(each, annotated=nestner.Coverage(labels=labels)) for each in documents]


def model(parts, given):
    folder = given.work / "+".join(Path(part).name for part in parts)
    if not (folder / "config.json").exists():
        train, dev = ([d for part in parts for d in own(part, split)] for split in ("train", "dev"))
        nestner.train(train, dev, output=folder, epochs=given.epochs, threads=1, resume=True)
    return nestner.load(folder, threads=1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--epochs", type=int, default=2)
    given = parser.parse_args()
    for part in PARTS:
        gold, taggers = own(part, "test"), [model(each, given) for each in ([part], PARTS)]
        scores = (nestner.evaluate(gold, each.pipe(gold)).overall.f1 for each in taggers)
        print(f"| `{part}` | {' | '.join(f'{100 * each:.1f}' for each in scores)} |", flush=True)


if __name__ == "__main__":
    main()

"""Which rule for the threshold holds on new text: the best on dev, or half of dev's best F1.

    python -m benchmarks.accuracy.thresholds CORPUS=MODEL...

Each rule chooses on a random half of the dev set, and is scored on the other half.
"""

import argparse

import numpy as np

import nestner
from benchmarks.harness import split_path
from nestner.export.calibration import THRESHOLDS

HALVINGS = 1_000


def counts(gold, tagger):
    """[documents, thresholds, 2]: twice the right entities, and the found and the gold together."""
    rows = []
    for truth, document in zip(gold, tagger.pipe(gold, threshold=min(THRESHOLDS)), strict=True):
        right = set(truth.entities)
        kept = [
            [each in right for each in document.entities if each.score >= t] for t in THRESHOLDS
        ]
        rows.append([(2 * sum(own), len(own) + len(right)) for own in kept])
    return np.array(rows)


def f1_by_threshold(rows):
    right, total = rows.sum(axis=0).T
    return right / total


def held_out_scores(rows):
    random, scores = np.random.default_rng(0), []
    for _ in range(HALVINGS):
        choosing, scoring = map(f1_by_threshold, np.array_split(random.permutation(rows), 2))
        half = np.abs(np.array(THRESHOLDS) - choosing.max() / 2).argmin()
        scores.append(scoring[[choosing.argmax(), half, THRESHOLDS.index(0.5)]])
    return 100 * np.mean(scores, axis=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", metavar="CORPUS=MODEL")
    print("| Corpus | Entities | The best | Half the F1 | 0.5 |\n|---|---|---|---|---|")
    for given in parser.parse_args().models:
        corpus, model = given.split("=")
        gold = nestner.read(split_path(corpus, "dev"))
        scores = held_out_scores(counts(gold, nestner.load(model, threads=1)))
        entities = sum(len(document.entities) for document in gold)
        print(f"| `{corpus}` | {entities:,} | {' | '.join(f'{each:.2f}' for each in scores)} |")


if __name__ == "__main__":
    main()

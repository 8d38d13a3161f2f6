"""The loop of labelling, simulated: `nestner pick` against random choice, by the words read.

    python -m benchmarks.few_labels.picking germeval --work FOLDER

Both start from the same random sentences. A finished model is kept in --work.
"""

import argparse
from pathlib import Path
from random import Random

import numpy as np

import nestner
from benchmarks.harness import split_path
from nestner.inference.picking import most_useful

BUDGETS = (4_000, 8_000, 12_000, 17_000, 24_000)
DEV_SENTENCES = 400
EPOCHS = 10


def words(documents):
    return sum(len(document.text.split()) for document in documents)


def curve(strategy, given):
    """The words read and the F1, round by round."""
    pool, dev, scored = (
        nestner.read(split_path(given.corpus, split)) for split in ("train", "dev", given.split)
    )
    Random(given.seed).shuffle(pool)
    gold, labelled, tagger = {document.text: document for document in pool}, [], None
    for budget in BUDGETS:
        is_picked = tagger and strategy == "picked"
        offered = most_useful(tagger, pool, list(labelled)) if is_picked else pool[len(labelled) :]
        for document in offered:
            if words(labelled) >= budget:
                break
            labelled.append(gold[document.text])
        name = f"{given.corpus}-{given.seed}-{strategy if tagger else 'first'}-{budget}"
        if not (folder := given.work / name).exists():
            few = Random(0).sample(dev, DEV_SENTENCES)
            nestner.train(labelled, few, output=folder, epochs=EPOCHS, threads=1, resume=True)
        tagger = nestner.load(folder, threads=1)
        yield words(labelled), 100 * nestner.evaluate(scored, tagger.pipe(scored)).overall.f1


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--split", choices=("dev", "test"), default="test")
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    curves = {strategy: list(curve(strategy, given)) for strategy in ("random", "picked")}
    for strategy, points in curves.items():
        print(f"| `{given.corpus}` | {strategy} | {' | '.join(f'{f1:.1f}' for _, f1 in points)} |")
    (read, f1), (all_read, wanted) = zip(*curves["picked"], strict=True), curves["random"][-1]
    needed = np.interp(wanted, np.maximum.accumulate(f1), read, right=np.inf)
    print(f"Picking reaches random choice's last F1 with {needed / all_read:.2f} of the words.")


if __name__ == "__main__":
    main()

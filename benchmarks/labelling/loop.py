"""The loop of `nestner label`, simulated through its page's routes, against random choice.

    python -m benchmarks.labelling.loop germeval --work FOLDER
    python -m benchmarks.labelling.loop genia --labels RNA --work FOLDER

The user reads 0.7 of the words that random choice gets. Both give a fifth of their passages to
the test, and those count as read. Projects and models are kept in --work.
"""

import argparse
from itertools import accumulate
from pathlib import Path
from random import Random

import nestner
from benchmarks.harness import points, split_path
from benchmarks.labelling.client import numbered, user_of
from nestner.labelling.learning import QUICK_EPOCHS
from nestner.text.passages import part_of, passage_spans

SHARE = 0.7
POOL_WORDS = 200_000


def first_words(documents, words):
    totals = accumulate(len(each.text.split()) for each in documents)
    return [each for each, total in zip(documents, totals, strict=True) if total <= words]


def chosen_in_page(gold, words, project, every):
    if not (finished := project / "finished").exists():
        with user_of(project, gold, f"--retrain-every={every}") as user:
            while (
                words := words - len((shown := user.ask("open")["passage"])["text"].split())
            ) >= 0:
                if user.accept(shown)["status"]["is_busy"]:
                    user.wait_for_model()
        finished.touch()
    return nestner.read(project / "train.jsonl")


def chosen_at_random(gold, words, seed):
    # As in the page, the cuts are made without knowing the entities.
    pool = [part_of(x, *span) for x in gold for span in passage_spans(x.with_entities(()))]
    Random(seed).shuffle(pool)
    return [each for number, each in enumerate(first_words(pool, words), 1) if number % 5]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--labels", nargs="+")
    parser.add_argument("--words", type=int, default=12_000)
    parser.add_argument("--retrain-every", type=int, default=40)
    parser.add_argument("--split", choices=("dev", "test"), default="test")
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    gold, scored = (nestner.read(split_path(given.corpus, each)) for each in ("train", given.split))
    labels = given.labels or {entity.label for each in gold for entity in each.entities}
    Random(given.seed).shuffle(gold)
    gold, scored = numbered(first_words(gold, POOL_WORDS), labels), numbered(scored, labels)
    name = "-".join([given.corpus, *(given.labels or ()), str(given.words), str(given.seed)])
    fewer, project = round(SHARE * given.words), given.work / f"{name}-project"
    for choice, words, train in (
        ("random", given.words, chosen_at_random(gold, given.words, given.seed)),
        ("page", fewer, chosen_in_page(gold, fewer, project, given.retrain_every)),
    ):
        if not (model := given.work / f"{name}-{choice}").exists():
            nestner.train(train, output=model, epochs=QUICK_EPOCHS, threads=1, overwrite=True)
        f1 = nestner.evaluate(scored, nestner.load(model, threads=1).pipe(scored)).overall.f1
        entities = sum(len(each.entities) for each in train)
        print(f"| {name} | {choice} | {words:,} words | {entities} entities | {points(f1)} |")


if __name__ == "__main__":
    main()

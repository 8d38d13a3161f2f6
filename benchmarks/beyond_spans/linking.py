"""How well and how fast entities are linked to a vocabulary.

    python -m benchmarks.beyond_spans.linking [gold-spans] [end-to-end] [speed] [million]

With no part named, it runs all four. `--split dev` is for choosing settings.
"""

import argparse
import gzip
import os
import random
import sys
import tempfile
import time
from dataclasses import replace
from itertools import islice
from pathlib import Path

import nestner
from benchmarks.harness import CORPORA, measure, points, split_path, spread
from nestner.formats.options import ReadOptions
from nestner.steps.linking import Linking
from nestner.steps.negation import Negation

# A corpus, the label that is scored if not all are, and a vocabulary.
TASKS = {
    "NCBI, with `medic`": ("ncbi-disease-linked", None, "medic"),
    "`bc5cdr` diseases, with `medic`": ("bc5cdr", "Disease", "medic"),
    "`bc5cdr` chemicals, with `mesh`": ("bc5cdr", "Chemical", "mesh"),
}
OPEN = "import sys, nestner; nestner.load('genia', link=sys.argv[1:] or None)('Gouty T cells')"


def vocabulary(name):
    return split_path(name, "terms")


def rows(name):
    with gzip.open(vocabulary(name), "rt", encoding="utf-8") as lines:
        return [line.rstrip("\n").split("\t") for line in lines]


def main_ids():
    """MEDIC lists some of the corpora's ids only as alternatives to one of its own."""
    lines = (CORPORA / "medic" / "alternative-ids.tsv").read_text(encoding="utf-8").splitlines()
    own = {id for _, _, id in rows("medic")}
    return {other: id for other, id in map(str.split, lines) if other not in own}


def gold_of(corpus, split, label, renamed):
    return [
        document.with_entities(
            replace(each, concepts=[c._replace(id=renamed.get(c.id, c.id)) for c in each.concepts])
            for each in document.entities
            if label in (None, each.label)
        )
        for document in nestner.read(split_path(corpus, split))
    ]


def gold_spans(given):
    print("| Gold spans | Accuracy | Precision | Accuracy without training data |")
    for name, (corpus, label, names) in TASKS.items():
        renamed = main_ids() if names == "medic" else {}
        train, gold = (gold_of(corpus, split, label, renamed) for split in ("train", given.split))
        bare = [d.with_entities(replace(e, concepts=()) for e in d.entities) for d in gold]
        plain = Linking([(None, vocabulary(names))], ReadOptions())
        taught, untaught = (
            nestner.evaluate(gold, map(step, bare)).concepts["mentions"]
            for step in (plain.for_model((), Linking.learn(train)), plain)
        )
        figures = taught.recall, taught.precision, untaught.recall
        print(f"| {name} | {' | '.join(map(points, figures))} |")


def end_to_end(given):
    gold = nestner.read(split_path("bc5cdr", given.split))
    if given.split == "dev":
        gold = gold[4::5]  # `biomedical` has learned from the rest.
    tagger = nestner.load(given.model, link=vocabulary("mesh"), threads=1)
    print("| Concepts of | Precision | Recall | F1 |")
    for name, score in nestner.evaluate(gold, tagger.pipe(d.text for d in gold)).concepts.items():
        print(f"| {name} | {' | '.join(map(points, (score.precision, score.recall, score.f1)))} |")


def abstracts():
    """Texts that no bundled model has learned from."""
    with gzip.open(CORPORA / "raw" / "pubmed-abstracts.txt.gz", "rt", encoding="utf-8") as lines:
        return list(islice(lines, 3_000))


def cpu_seconds(lazy_documents):
    started = time.process_time()
    for _ in lazy_documents:
        pass
    return time.process_time() - started


def speed(given):
    """Each round loads the steps anew, so that they remember no mention."""
    texts = abstracts()
    plain, ratios = nestner.load(given.model, threads=1), []
    for _ in range(given.rounds):
        started = time.process_time()
        found = list(plain.pipe(texts))
        without = time.process_time() - started
        # `biomedical` has negation among its own steps, so the time of that is taken off.
        if "negation" in plain.steps:
            without -= cpu_seconds(map(Negation(), found))
        both = nestner.load(given.model, link=vocabulary("mesh"), negation=True, threads=1)
        ratios.append(without / cpu_seconds(both.pipe(texts)))
    tenths = spread([100 * each for each in ratios])
    print(f"With linking and negation: {tenths}% of the words per second, on {len(texts)} texts.")


def million(given):
    """MeSH's names, and copies of them with a further word, real or made up, to make a million."""
    chance, real = random.Random(0), rows("mesh")
    words = [word for name, _, _ in real for word in name.split()]
    with tempfile.TemporaryDirectory() as folder:
        os.environ["NESTNER_CACHE"] = folder
        large = Path(folder, "names.tsv")
        with large.open("w", encoding="utf-8") as file:
            file.writelines("\t".join(row) + "\n" for row in real)
            for number in range(1_000_000 - len(real)):
                name, label, _ = chance.choice(real)
                first, second = chance.choices(words, k=2)
                added = first[:4] + second[-5:] if number % 3 == 0 else first
                print(f"{name} {added}", label, f"X:{number // 3}", sep="\t", file=file)
        runs = {"No vocabulary": [], "First time": [large], "From the cache": [large]}
        for name, link in runs.items():
            cost = measure([sys.executable, "-c", OPEN, *link], threads=1)
            print(f"| {name} | {cost.cpu_seconds:.1f} s | {cost.peak_megabytes:.0f} MB |")


def main():
    # `million` comes first, because a child's peak memory counts from its parent's.
    parts = {
        each.__name__.replace("_", "-"): each for each in (million, gold_spans, end_to_end, speed)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART")
    parser.add_argument("--split", choices=["dev", "test"], default="test")
    parser.add_argument("--model", default="biomedical")
    parser.add_argument("--rounds", type=int, default=3)
    given = parser.parse_args()
    if unknown := set(given.parts) - set(parts):
        parser.error(f"{min(unknown)} is not one of {', '.join(parts)}")
    for name, part in parts.items():
        if name in (given.parts or parts):
            part(given)


if __name__ == "__main__":
    main()

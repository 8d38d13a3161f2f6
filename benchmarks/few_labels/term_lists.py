"""What a list of diseases finds in `ncbi-disease`: looked up, and as a model's only teacher.

    python -m benchmarks.few_labels.term_lists --work FOLDER [--split dev]

Then it times a list of a million terms, made of that list's words.
"""

import argparse
import random
import time
from pathlib import Path

import nestner
from benchmarks.harness import points, split_path

MILLION = 1_000_000


def diseases(split):
    documents = nestner.read(split_path("ncbi-disease", split))
    return [
        each.with_entities(nestner.Entity(e.start, e.end, "Disease") for e in each.entities)
        for each in documents
    ]


def seconds(job):
    started = time.process_time()
    return job(), time.process_time() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--split", choices=["dev", "test"], default="test")
    given = parser.parse_args()
    given.work.mkdir(parents=True, exist_ok=True)
    terms, model = split_path("disease-terms", "terms"), given.work / "from-terms"
    texts, gold = [each.text for each in diseases("train")], diseases(given.split)
    if not model.exists():
        nestner.train(texts, output=model, terms=terms, threads=1, resume=True)
    systems = {
        "Look-up, outermost matches": nestner.load(None, terms=terms),
        "A model from the list": nestner.load(model, threads=1),
    }
    for name, tagger in systems.items():
        score = nestner.evaluate(gold, tagger.pipe(gold, nesting="outermost")).overall
        print(f"| {name} | {' | '.join(map(points, (score.precision, score.recall, score.f1)))} |")
    if given.split == "dev":
        return
    words = sorted({w for line in terms.read_text().splitlines() for w in line.split()[:-1]})
    chance, large = random.Random(0), given.work / "Disease.txt"
    lines = (" ".join(chance.choices(words, k=chance.randint(2, 4))) for _ in range(MILLION))
    large.write_text("\n".join(lines).replace('"', "") + "\n")
    listed, loading = seconds(lambda: nestner.load(None, terms=large, threads=1))
    taggers = (nestner.load("genia", threads=1), listed)
    slow, quick = (seconds(lambda tagger=each: list(tagger.pipe(texts)))[1] for each in taggers)
    print(f"A million terms: {loading:.0f} s to load, {slow / quick:.1f} times genia in speed.")


if __name__ == "__main__":
    main()

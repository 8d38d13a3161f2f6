"""Negation and discontinuous entities: trains and scores the rows of their two tables.

    python -m benchmarks.beyond_spans.findings --work FOLDER [--only RUN...] [--train-only]

The same command resumes.
"""

import argparse
from pathlib import Path

import nestner
from benchmarks.beyond_spans.negation import rule_scores
from benchmarks.harness import NESTNER, measure, points, split_path

NEGATION = "--attributes=Assertion"
# A run whose name ends in -whole is not shown the discontinuous entities.
RUNS = {
    "nubes": f"nubes {NEGATION} --epochs=4",
    "ct-ebm-sp": f"ct-ebm-sp {NEGATION} --epochs=12",
    "negex": f"negex {NEGATION}",
    "craft": "craft --epochs=6",
    "craft-whole": "craft --epochs=6",
    "chia": f"chia {NEGATION} --epochs=10",
    "chia-whole": "chia --epochs=10",
}
NEGATED = ("nubes", "ct-ebm-sp", "negex")


def read(run, split):
    return list(nestner.read(split_path(RUNS[run].split()[0], split)))


def continuous(documents):
    return [each.with_entities(e for e in each.entities if not e.fragments) for each in documents]


def trained(run, work):
    output, (corpus, *flags) = work / run, RUNS[run].split()
    if not (output / "config.json").exists():
        train, dev = (split_path(corpus, split) for split in ("train", "dev"))
        if run.endswith("-whole"):
            train, dev = (work / f"{run}-{split}.jsonl" for split in ("train", "dev"))
            nestner.write(continuous(read(run, "train")), train, overwrite=True)
            nestner.write(continuous(read(run, "dev")), dev, overwrite=True)
        if (work / f"{run}.checkpoint").exists():
            flags.append("--resume")
        command = ["train", train, "--dev", dev, "-o", output, "--threads=1", *flags]
        measure([*NESTNER, *command], threads=1)
    return nestner.load(output, threads=1)


def negation_row(run, work):
    tagger, gold = trained(run, work), read(run, "test")
    report = nestner.evaluate(gold, tagger.pipe(gold), qualified=tagger.qualify(gold))
    scores = [each["Assertion=Negated"] for each in (report.attributes_on_gold, report.attributes)]
    cues = rule_scores(RUNS[run].split()[0], "test")["Negated"].f1
    ratios = (scores[0].f1, cues, scores[1].f1, report.overall.f1)
    return [run, f"{scores[0].support:,}", *map(points, ratios)]


def fragments_row(run, work):
    """The last two cells are the continuous entities' F1, with the others learned and without."""
    gold = read(run, "test")
    found = list(trained(run, work).pipe(gold))
    split = nestner.evaluate(gold, found).discontinuous
    ratios = [split.precision, split.recall, split.f1]
    for predicted in (found, trained(f"{run}-whole", work).pipe(gold)):
        ratios.append(nestner.evaluate(continuous(gold), continuous(predicted)).overall.f1)
    return [run, f"{split.support:,}", *map(points, ratios)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--only", nargs="+", choices=RUNS, default=RUNS)
    parser.add_argument("--train-only", action="store_true", help="score nothing on test")
    given = parser.parse_args()
    given.work.mkdir(parents=True, exist_ok=True)
    for run in given.only:
        if given.train_only or run.endswith("-whole"):
            trained(run, given.work)
        else:
            row = negation_row if run in NEGATED else fragments_row
            print(f"| {' | '.join(row(run, given.work))} |", flush=True)


if __name__ == "__main__":
    main()

"""Relations: trains the models of docs/relations.md, and prints their rows.

    python -m benchmarks.beyond_spans.relations --work FOLDER [--only RUN...] [--train-only]

The same command resumes.
"""

import argparse
import statistics
import time
from collections import Counter, defaultdict
from pathlib import Path

import nestner
from benchmarks.harness import NESTNER, measure, points, split_path
from nestner.evaluation.api import compare
from nestner.evaluation.relations import ALL, OVERLAPPING, relation_macro_f1
from nestner.relations import Relation, relations_of, with_relations

ACCURATE = "--preset=accurate --encoder="
# A run whose name ends in -plain learns no relations.
RUNS = {
    "conll04": f"conll04 {ACCURATE}FacebookAI/roberta-base",
    "scierc": f"scierc {ACCURATE}sentence-transformers/allenai-specter",
    "bionne-r": f"bionne-r {ACCURATE}sentence-transformers/allenai-specter",
    "chia-relations": "chia-relations --epochs=6",
    "chia-relations-plain": "chia-relations --epochs=6",
    "drugprot": "drugprot --epochs=3",
}
# These have no test set. They are scored on dev, and a tenth of train makes the choices.
SCORED_ON_DEV = ("bionne-r", "drugprot")
_LEAST_SHARES = [step / 20 for step in range(13)]
_SPEED_WORDS, _SPEED_REPEATS = 15_000, 7


def read(corpus, split):
    return list(nestner.read(split_path(corpus, split)))


def trained(run, work):
    output, (corpus, *flags) = work / run, RUNS[run].split()
    if not (output / "config.json").exists():
        if corpus not in SCORED_ON_DEV:
            flags += ["--dev", split_path(corpus, "dev")]
        if not run.endswith("-plain"):
            flags.append("--relations")
        if (work / f"{run}.checkpoint").exists():
            flags.append("--resume")
        command = ["train", split_path(corpus, "train"), "-o", output, "--threads=1", *flags]
        print(f"{run}: {measure([*NESTNER, *command], threads=1).cpu_seconds:.0f} CPU seconds")
    return nestner.load(output, threads=1)


class NearestPartner:
    """Links each entity to the nearest one in its line with each of its usual partners' labels.

    A rule says that one label, as the head or as the tail, takes the nearest entity of another. It
    gives the commonest relation of the two, and is usual if enough of its links in train are right.
    """

    def __init__(self, train):
        counts = defaultdict(Counter)
        for each in (relation for document in train for relation in relations_of(document)):
            counts[each.head.label, each.tail.label][each.label] += 1
        self.labels = {pair: own.most_common(1)[0][0] for pair, own in counts.items()}
        proposed = [list(self._proposed(document)) for document in train]
        gold = [{relation[:3] for relation in relations_of(document)} for document in train]
        tried, right = Counter(), Counter()
        for own, truth in zip(proposed, gold, strict=True):
            tried.update(rule for rule, _ in own)
            right.update(rule for rule, triple in own if triple in truth)

        def f1(rules):
            found = [{triple for rule, triple in own if rule in rules} for own in proposed]
            correct = sum(len(a & b) for a, b in zip(found, gold, strict=True))
            return 2 * correct / sum(map(len, found + gold))

        choices = ({r for r in tried if right[r] >= least * tried[r]} for least in _LEAST_SHARES)
        self.rules = max(choices, key=f1)

    def __call__(self, document):
        found = {triple: None for rule, triple in self._proposed(document) if rule in self.rules}
        return with_relations(document.with_links(()), (Relation(*triple) for triple in found))

    def _proposed(self, document):
        lines = defaultdict(list)
        for entity in document.entities:
            lines[document.text.count("\n", 0, entity.start)].append(entity)
        for line in lines.values():
            for entity in line:
                # Either side, or only one: "5 mg" may always follow its drug.
                for side in ("before", "after", "either"):
                    for other in _nearest_of_each_label(entity, line, side):
                        for head, tail in (entity, other), (other, entity):
                            if label := self.labels.get((head.label, tail.label)):
                                rule = head.label, tail.label, head is entity, side
                                yield rule, (head, label, tail)


def _nearest_of_each_label(entity, line, side):
    at = line.index(entity)
    others = line[:at] * (side != "after") + line[at + 1 :] * (side != "before")
    others.sort(key=lambda other: -max(other.start - entity.end, entity.start - other.end))
    return {other.label: other for other in others}.values()


def calibration_error(gold, predicted):
    """The mean gap between score and precision, in ten bins."""
    bins = defaultdict(list)
    for truth, document in zip(gold, predicted, strict=True):
        right = {each[:3] for each in relations_of(truth)}
        for each in relations_of(document):
            bins[min(9, int(10 * each.score))].append(each.score - (each[:3] in right))
    return sum(abs(sum(own)) for own in bins.values()) / sum(map(len, bins.values()))


def as_directed(documents):
    """As in the papers, a relation must point the way that the gold's does."""
    return [d.with_links(link._replace(value="") for link in d.links) for d in documents]


def print_scores(name, gold, predicted, on_gold):
    report = nestner.evaluate(gold, as_directed(predicted), qualified=as_directed(on_gold))
    scores, given = report.relations, report.relations_on_gold
    ratios = [report.overall.f1, scores[ALL].f1, given[ALL].f1, relation_macro_f1(given)]
    ratios.append(given[OVERLAPPING].f1 if OVERLAPPING in given else None)
    print(f"| {name} | {' | '.join(map(points, ratios))} |", flush=True)
    return report


def speed_ratios(tagger, plain, gold):
    """By CPU time, in turns."""
    texts, words = [], 0
    for document in gold:
        if words < _SPEED_WORDS:
            texts.append(document.text)
            words += len(document.text.split())

    def seconds(each):
        started = time.process_time()
        sum(1 for _ in each.pipe(texts))
        return time.process_time() - started

    return [seconds(plain) / seconds(tagger) for _ in range(1 + _SPEED_REPEATS)][1:]


def print_rows(run, work):
    tagger, corpus = trained(run, work), RUNS[run].split()[0]
    gold = read(corpus, "dev" if corpus in SCORED_ON_DEV else "test")
    found = list(tagger.pipe(gold))
    report = print_scores(run, gold, found, list(tagger.qualify(gold)))
    nearest = NearestPartner(read(corpus, "train"))
    print_scores("nearest partner", gold, map(nearest, found), map(nearest, gold))
    print("Errors:", {k: n for k, n in report.error_counts.items() if k.startswith("relation")})
    print("Calibration error:", points(calibration_error(gold, found)))
    if (work / f"{run}-plain" / "config.json").exists():
        plain = trained(f"{run}-plain", work)
        both = compare(gold, {"plain": plain.pipe(gold), run: found})
        print("Entities, against the plain model:", both.differences[run]["overall"])
        ratios = speed_ratios(tagger, plain, gold)
        print(f"Speed: {statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--only", nargs="+", choices=RUNS, default=RUNS)
    parser.add_argument("--train-only", action="store_true", help="score nothing on test")
    given = parser.parse_args()
    given.work.mkdir(parents=True, exist_ok=True)
    for run in given.only:
        trained(run, given.work)
    print("| Run | Entities | End to end | On gold | Macro, on gold | Overlapping, on gold |")
    for run in given.only:
        if not (given.train_only or run.endswith("-plain")):
            print_rows(run, given.work)


if __name__ == "__main__":
    main()

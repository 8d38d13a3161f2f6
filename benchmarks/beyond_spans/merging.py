"""How well `nestner index` merges the variants of a name, by pairs of mentions in a document.

python -m benchmarks.beyond_spans.merging [--split dev]
"""

import argparse
from collections import Counter
from itertools import combinations

import nestner
from benchmarks.harness import points, split_path
from nestner.evaluation.score import Score
from nestner.index.counting import Counting


def rows_of(document):
    """Each entity's row in an index of this document. One that the index leaves out has none."""
    ((_, counted),) = Counting().count([document])
    return {(mention.end, mention.label): row for row, mention in counted}


def scores(documents, label=None):
    """Those of equal strings, and of the index."""
    counts = {"Equal strings": Counter(), "`nestner index`": Counter()}
    for document in documents:
        rows = rows_of(document)
        entities = [each for each in document.entities if label in (None, each.label)]
        for one, other in combinations(entities, 2):
            is_same = one.meta["cluster"] == other.meta["cluster"]
            row, other_row = (rows.get((each.end, each.label)) for each in (one, other))
            counts["Equal strings"][one.text == other.text, is_same] += 1
            counts["`nestner index`"][row is not None and row == other_row, is_same] += 1
    return {
        name: Score(count[True, True], count[True, False], count[False, True])
        for name, count in counts.items()
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--split", choices=["train", "dev", "test"], default="test")
    documents = nestner.read(split_path("re-docred-clusters", parser.parse_args().split))
    for title, label in (("All", None), ("People", "PER")):
        for name, score in scores(documents, label).items():
            ratios = " | ".join(map(points, (score.precision, score.recall)))
            print(f"| {title} | {score.support:,} | {name} | {ratios} |")


if __name__ == "__main__":
    main()

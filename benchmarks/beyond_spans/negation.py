"""Negation by rule, on the gold spans of three corpora.

python -m benchmarks.beyond_spans.negation [--split dev]
"""

import argparse

import nestner
from benchmarks.harness import points, split_path
from nestner.evaluation.score import Score
from nestner.steps.negation import Negation

CORPORA = ("negex", "nubes", "ct-ebm-sp")
GOLD_VALUES = {"Negated": "Negated", "Uncertain": "Speculated"}
# Two corpora annotate the cues themselves, which would give the answer away.
CUE_LABELS = ("Marker", "Item", "_cue")


def without_cues(document):
    return document.with_entities(e for e in document.entities if not e.label.endswith(CUE_LABELS))


def rule_scores(corpus, split):
    """The score of each attribute that the rules give."""
    rules = Negation()
    documents = map(without_cues, nestner.read(split_path(corpus, split)))
    # The rules neither read nor change the gold's `Assertion`.
    marked = [entity.attributes for each in documents for entity in rules(each).entities]
    scores = {}
    for name, value in GOLD_VALUES.items():
        said = {at for at, each in enumerate(marked) if name in each}
        gold = {at for at, each in enumerate(marked) if value in each.get("Assertion", "")}
        scores[name] = Score(len(said & gold), len(said - gold), len(gold - said))
    return scores


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--split", choices=["train", "dev", "test"], default="test")
    split = parser.parse_args().split
    for corpus in CORPORA:
        negated, uncertain = rule_scores(corpus, split).values()
        ratios = [negated.precision, negated.recall, negated.f1]
        ratios.append(uncertain.f1 if uncertain.support else None)
        print(f"| `{corpus}` | {negated.support:,} | {' | '.join(map(points, ratios))} |")


if __name__ == "__main__":
    main()

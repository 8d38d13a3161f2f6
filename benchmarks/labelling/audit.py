"""How many planted mistakes `nestner audit` puts in its first rows.

    python -m benchmarks.labelling.audit genia --work FOLDER

A third of the mistakes are entities that were removed, a third have another label, and a third
have a word more or less. The corpus's own mistakes count against both rankings. The models'
predictions are kept in --work.
"""

import argparse
from collections import Counter
from dataclasses import replace
from functools import partial
from itertools import accumulate
from pathlib import Path
from random import Random

import nestner
from benchmarks.harness import split_path
from nestner.architectures.presets import resolve
from nestner.labelling.audit.folds import EPOCHS, FOLDS, held_out_predictions
from nestner.labelling.audit.suspects import suspects_in
from nestner.text.tokens import tokenize

WORDS = 45_000
KINDS = ("missing", "label", "boundary")


def sample(corpus, split):
    documents = nestner.read(split_path(corpus, split))
    totals = accumulate(len(each.text.split()) for each in documents)
    return [each for each, total in zip(documents, totals, strict=True) if total <= WORDS]


def moved(entity, text, random):
    words = [span for span in tokenize(text) if text[span[0]].isalnum()]
    starts, ends = zip(*words, strict=True)
    spans = [
        *((start, entity.end) for start in [s for s in starts if s < entity.start][-1:]),
        *(
            (start, entity.end)
            for start in [s for s in starts if entity.start < s < entity.end][:1]
        ),
        *((entity.start, end) for end in [e for e in ends if e > entity.end][:1]),
        *((entity.start, end) for end in [e for e in ends if entity.start < e < entity.end][-1:]),
    ]
    return nestner.Entity(*random.choice(spans), entity.label)


def planted(documents, count, seed):
    """The spoilt documents, and for each mistake its kind and the places that point to it."""
    random, spoilt, mistakes = Random(seed), list(documents), []
    entities = [(number, e) for number, each in enumerate(documents) for e in each.entities]
    labels = sorted({entity.label for _, entity in entities})
    for number, entity in random.sample(entities, len(entities)):
        kind, document = KINDS[len(mistakes) % len(KINDS)], spoilt[number]
        if kind == "label":
            wrong = [replace(entity, label=random.choice([x for x in labels if x != entity.label]))]
        else:
            wrong = [moved(entity, document.text, random)] if kind == "boundary" else []
        if set(wrong).isdisjoint([*document.entities, *documents[number].entities]):
            spoilt[number] = document.with_entities({*document.entities, *wrong} - {entity})
            mistakes.append((kind, {(number, e.start, e.end) for e in (entity, *wrong)}))
        if len(mistakes) == count:
            break
    return spoilt, mistakes


def by_margin(gold, predicted):
    """The plain ranking: how far each span's score is from what the gold says."""
    rows = []
    for number, (truth, found) in enumerate(zip(gold, predicted, strict=True)):
        scores = {entity: entity.score for entity in found.entities}
        for each in dict.fromkeys([*truth.entities, *scores]):
            margin = abs((each in truth.entities) - scores.get(each, 0))
            rows.append((margin, (number, each.start, each.end)))
    return list(dict.fromkeys(place for _, place in sorted(rows, key=lambda row: -row[0])))


def found_in(rows, mistakes):
    first = set(rows[: 2 * len(mistakes)])
    return Counter(kind for kind, places in mistakes if places & first)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--split", choices=("dev", "test"), default="test")
    parser.add_argument("--mistakes", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    gold, mistakes = planted(sample(given.corpus, given.split), given.mistakes, given.seed)
    kept = given.work / f"{given.corpus}-{given.split}-{given.mistakes}-{given.seed}.jsonl"
    if not kept.exists():
        settings = partial(resolve, None, None, {"training.epochs": EPOCHS}, None)
        nestner.write(held_out_predictions(gold, FOLDS, settings, threads=1), kept)
    predicted = nestner.read(kept)
    print(f"{len(gold):,} documents, {sum(len(each.entities) for each in gold):,} entities")
    audited = [(each.document, *each.span) for each in suspects_in(gold, predicted)]
    for name, rows in (("By margin", by_margin(gold, predicted)), ("`nestner audit`", audited)):
        found = found_in(rows, mistakes)
        print(
            f"| `{given.corpus}` | {name} |", found.total(), *(f"| {found[k]}" for k in KINDS), "|"
        )


if __name__ == "__main__":
    main()

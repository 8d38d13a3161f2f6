"""People, organisations and places in English text that a model has never seen.

    python -m benchmarks.accuracy.english english spacy:en_core_web_lg

Only outermost entities count, without a leading article or a possessive. A tweet's
@handles do not count.
"""

import argparse
import re
from dataclasses import replace

import nestner
from benchmarks.harness import split_path

LABELS = {"PER": "PER", "ORG": "ORG", "LOC": "LOC", "PERSON": "PER", "GPE": "LOC", "FAC": "LOC"}
_NAME = re.compile(r"(?:(?i:the) |# ?)?(.*?)(?: ?['’]s?)?", re.DOTALL)


def holds(outer, inner):
    is_longer = outer.end - outer.start > inner.end - inner.start
    return is_longer and outer.start <= inner.start and inner.end <= outer.end


def comparable(document):
    names = []
    for entity in document.entities:
        start, end = _NAME.fullmatch(document.text, entity.start, entity.end).span(1)
        is_handle = "@" in entity.text or document.text[:start].rstrip(" ").endswith("@")
        is_outermost = not any(holds(other, entity) for other in document.entities)
        if entity.label in LABELS and start < end and is_outermost and not is_handle:
            names.append(nestner.Entity(start, end, LABELS[entity.label]))
    return nestner.Document(document.text, names)


def tagger_of(system):
    if not system.startswith("spacy:"):
        return nestner.load(system, threads=1).pipe
    import spacy

    pipeline = spacy.load(system.removeprefix("spacy:"), enable=["ner"])
    return lambda texts: (
        nestner.Document(
            doc.text, [nestner.Entity(e.start_char, e.end_char, e.label_) for e in doc.ents]
        )
        for doc in pipeline.pipe(texts)
    )


def gold_sets(split):
    """`wikigold` has only a test set, so nothing is chosen on it."""
    for name in ["wikigold"] * (split == "test") + ["uner-english", "btc"]:
        yield name, nestner.read(split_path(name, split))
    name, gold = ("wikigold", "test") if split == "test" else ("uner-english", "dev")
    for case in (str.lower, str.upper):
        documents = nestner.read(split_path(name, gold))
        texts = ("".join(case(c) if c.isascii() else c for c in d.text) for d in documents)
        spans = ([replace(e, text=None) for e in d.entities] for d in documents)
        yield f"{name}, {case.__name__} case", list(map(nestner.Document, texts, spans))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("systems", nargs="+", help="A nestner model, or spacy:MODEL.")
    parser.add_argument("--split", choices=("dev", "test"), default="test")
    given = parser.parse_args()
    taggers = list(map(tagger_of, given.systems))
    for name, gold in gold_sets(given.split):
        cells = []
        for tag in taggers:
            found = [comparable(each) for each in tag([document.text for document in gold])]
            score = nestner.evaluate([comparable(each) for each in gold], found).overall
            cells.append(
                f"{100 * score.f1:.1f} ({100 * score.precision:.0f}, {100 * score.recall:.0f})"
            )
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()

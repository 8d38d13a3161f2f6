"""People, organisations and places in English text that a model has never seen.

    python -m benchmarks.accuracy.english english spacy:en_core_web_lg

Only outermost entities count, without a leading article or a possessive. A tweet's
@handles do not count. The last row scores the names that lie inside a longer entity.
"""

import argparse
import re
from dataclasses import replace
from itertools import cycle

import nestner
from benchmarks.harness import split_path

LABELS = {"PER": "PER", "ORG": "ORG", "LOC": "LOC", "PERSON": "PER", "GPE": "LOC", "FAC": "LOC"}
_NAME = re.compile(r"(?:(?i:the) |# ?)?(.*?)(?: ?['’]s?)?", re.DOTALL)
_MARKUP = ("**{}**", "_{}_", "[{}](https://example.com/page)", "*{}*", "`{}`", "__{}__")
_LIST_LINES = ("{name}", "- {name}", "{number}. {name}", "{field}: {name}")
_FIELDS = {"PER": ("Name", "Contact"), "ORG": ("Employer", "Supplier"), "LOC": ("Place", "From")}
_LIST_LENGTH = 5


def holds(outer, inner):
    is_longer = outer.end - outer.start > inner.end - inner.start
    return is_longer and outer.start <= inner.start and inner.end <= outer.end


def comparable(document, inner=False):
    names = []
    for entity in document.entities:
        start, end = _NAME.fullmatch(document.text, entity.start, entity.end).span(1)
        is_handle = "@" in entity.text or document.text[:start].rstrip(" ").endswith("@")
        is_outermost = not any(holds(other, entity) for other in document.entities)
        if entity.label in LABELS and start < end and is_outermost != inner and not is_handle:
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


def put_together(parts):
    """Each part is a text, or a text and its label."""
    text, entities = "", []
    for part in parts:
        if isinstance(part, tuple):
            part, label = part
            entities.append(nestner.Entity(len(text), len(text + part), label))
        text += part
    return nestner.Document(text, entities)


def in_markdown(documents):
    forms = cycle(_MARKUP)
    for document in map(comparable, documents):
        parts, reached = [], 0
        for name in document.entities:
            before, after = next(forms).split("{}")
            parts += [document.text[reached : name.start], before, (name.text, name.label), after]
            reached = name.end
        yield put_together([*parts, document.text[reached:]])


def in_lists(documents):
    """Each distinct name once, with no sentence around it. Only a form's field hints at a label."""
    names = list({(e.text, e.label): 0 for each in documents for e in comparable(each).entities})
    for first, line in zip(range(0, len(names), _LIST_LENGTH), cycle(_LIST_LINES)):
        parts = []
        for number, (name, label) in enumerate(names[first : first + _LIST_LENGTH], 1):
            opening = line.format(name="", number=number, field=_FIELDS[label][number % 2])
            parts += [opening, (name, label), "\n"]
        yield put_together(parts)


def gold_sets(split):
    """`wikigold` has only a test set, so nothing is chosen on it."""
    for name in ["wikigold"] * (split == "test") + ["uner-english", "btc"]:
        yield name, nestner.read(split_path(name, split))
    name, gold = ("wikigold", "test") if split == "test" else ("uner-english", "dev")
    documents = nestner.read(split_path(name, gold))
    for case in (str.lower, str.upper):
        texts = ("".join(case(c) if c.isascii() else c for c in d.text) for d in documents)
        spans = ([replace(e, text=None) for e in d.entities] for d in documents)
        yield f"{name}, {case.__name__} case", list(map(nestner.Document, texts, spans))
    yield f"{name}, in Markdown", list(in_markdown(documents))
    yield f"{name}, in lists", list(in_lists(documents))
    yield "ewt-nner, inner", nestner.read(split_path("ewt-nner", split))


def cell(name, gold, found):
    """F1, precision and recall."""
    both = ([comparable(each, name.endswith("inner")) for each in side] for side in (gold, found))
    score = nestner.evaluate(*both).overall
    written = f"{100 * score.f1:.1f} ({100 * score.precision:.0f}, {100 * score.recall:.0f})"
    if name.endswith("lists"):
        over = sum("\n" in entity.text for each in found for entity in each.entities)
        written += f", {over} over a line end"
    return written


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("systems", nargs="+", help="A nestner model, or spacy:MODEL.")
    parser.add_argument("--split", choices=("dev", "test"), default="test")
    given = parser.parse_args()
    taggers = list(map(tagger_of, given.systems))
    for name, gold in gold_sets(given.split):
        texts = [document.text for document in gold]
        cells = [cell(name, gold, list(tag(texts))) for tag in taggers]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()

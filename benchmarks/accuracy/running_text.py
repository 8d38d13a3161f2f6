"""Prints how F1 changes when a tokenised corpus is laid out as people write.

python -m benchmarks.accuracy.running_text genia=genia waiting-list=MODEL
"""

import argparse
import re
import textwrap
from itertools import accumulate

import nestner
from benchmarks.harness import split_path
from nestner import Document, Entity

# The spaces that a tokeniser adds: before closing marks, after opening ones, around hyphens
# and slashes, and inside numbers.
INVENTED_SPACE = re.compile(
    r" (?=[.,;:!?%)\]]|'s\b)|(?<=[(\[¿¡]) |(?<=\w) (?=[-/] \w)|(?<=\w [-/]) |(?<=\d [.,]) (?=\d)"
)


def detokenised(document: Document) -> Document:
    removed = {match.start() for match in INVENTED_SPACE.finditer(document.text)}
    kept = [index not in removed for index in range(len(document.text))]
    moved = list(accumulate(kept, initial=0))
    text = "".join(char for char, keep in zip(document.text, kept, strict=True) if keep)
    return Document(
        text, [Entity(moved[e.start], moved[e.end], e.label) for e in document.entities]
    )


def joined(documents: list[Document], separator: str | None = None) -> Document:
    """By default a sentence follows after a space, or on a new line if there is no full stop."""
    text, entities = "", []
    for document in documents:
        if text:
            text += separator or (" " if text[-1] in ".!?" else "\n")
        shift = len(text)
        entities += [Entity(e.start + shift, e.end + shift, e.label) for e in document.entities]
        text += document.text
    return Document(text, entities)


def wrapped(document: Document, width: int) -> Document:
    options = {"break_long_words": False, "break_on_hyphens": False}
    text = "\n".join(textwrap.fill(line, width, **options) for line in document.text.split("\n"))
    assert len(text) == len(document.text)
    return Document(text, [Entity(e.start, e.end, e.label) for e in document.entities])


def respelled(document: Document, spell) -> Document:
    """`spell` gives what stands for each word."""
    parts = [spell(part) for part in re.split(r"(\w+)", document.text)]
    ends = accumulate(map(len, re.split(r"(\w+)", document.text)), initial=0)
    moved = dict(zip(ends, accumulate(map(len, parts), initial=0), strict=True))

    def place(offset: int) -> int:
        before = max(end for end in moved if end <= offset)
        return moved[before] + offset - before

    entities = [Entity(place(e.start), place(e.end), e.label) for e in document.entities]
    return Document("".join(parts), entities)


UNTIDY = {
    "In capitals": str.upper,
    "In lower case": str.lower,
    "A zero-width space in each long word": lambda w: (
        w if len(w) < 6 or not w.isalpha() else f"{w[:3]}\u200b{w[3:]}"
    ),
}


def untidy(sentences: list[Document]) -> dict[str, list[Document]]:
    changed = {name: [respelled(s, spell) for s in sentences] for name, spell in UNTIDY.items()}
    return {"Tokenised sentences": sentences} | changed


def layouts(sentences: list[Document]) -> dict[str, list[Document]]:
    plain = [detokenised(sentence) for sentence in sentences]
    paragraphs = [joined(plain[start : start + 8]) for start in range(0, len(plain), 8)]
    return {
        "Tokenised sentences": sentences,
        "Ordinary punctuation": plain,
        "One document, in paragraphs of 8 sentences": [joined(paragraphs, "\n\n")],
        "The same, wrapped at 72 columns": [joined([wrapped(p, 72) for p in paragraphs], "\n\n")],
        "One document, a sentence a line": [joined(plain, "\n")],
        "One document, one paragraph": [joined(plain)],
    }


def scores(corpus: str, model: str, split: str, kinds) -> dict[str, float]:
    tagger = nestner.load(model)
    return {
        name: round(100 * nestner.evaluate(gold, tagger.pipe(gold)).overall.f1, 1)
        for name, gold in kinds(nestner.read(split_path(corpus, split))).items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", nargs="+", metavar="CORPUS=MODEL")
    parser.add_argument("--split", default="dev")
    parser.add_argument("--untidy", action="store_true", help="change the words, not the layout")
    arguments = parser.parse_args()
    pairs = [pair.split("=") for pair in arguments.pairs]
    kinds = untidy if arguments.untidy else layouts
    columns = [scores(corpus, model, arguments.split, kinds) for corpus, model in pairs]
    print("| Layout |", *(f"`{corpus}` |" for corpus, _ in pairs))
    print("|---" * (len(pairs) + 1) + "|")
    tokenised, *others = columns[0]
    print(f"| F1 on {tokenised.lower()} |", *(f"{f1[tokenised]} |" for f1 in columns))
    for name in others:
        print(f"| {name} |", *(f"{f1[name] - f1[tokenised]:+.1f} |" for f1 in columns))


if __name__ == "__main__":
    main()

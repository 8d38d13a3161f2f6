"""Times the scorer on generated corpora.

    python -m benchmarks.speed.scoring [--size 100000] [--repeats 3]

Each figure is the median of the repeats, for the whole report. The rows that name the command
include its start and the reading of both files.
"""

import argparse
import random
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median

import nestner
from benchmarks.harness import NESTNER, measure
from nestner import Document, Entity

LABELS = ("DNA", "RNA", "cell_line", "cell_type", "protein")
WORD = 6  # characters, with the space
SENTENCE = 25  # words

Corpora = tuple[list[Document], list[Document]]


def entity(start: int, end: int, label: str) -> Entity:
    return Entity(start * WORD, end * WORD - 1, label)


def words(chance: random.Random, count: int) -> str:
    return " ".join(f"w{chance.randrange(10_000):04}" for _ in range(count))


def sentences() -> Iterator[tuple[Document, Document]]:
    """Three entities a sentence on average, a third of them nested, and a third wrong."""
    chance = random.Random(0)
    while True:
        gold, predicted = [], []
        for start in chance.sample(range(0, SENTENCE - 5, 5), chance.randint(1, 4)):
            end = start + chance.randint(1, 4)
            inner = [(start, chance.randint(start + 1, end))] * (chance.random() < 0.2)
            for span in [(start, end), *inner]:
                label, luck = chance.choice(LABELS), chance.random()
                gold.append(entity(*span, label))
                if luck > 0.1:
                    guess = chance.choice(LABELS) if luck < 0.25 else label
                    predicted.append(entity(span[0], span[1] + (luck > 0.9), guess))
        text = words(chance, SENTENCE)
        yield Document(text, gold), Document(text, predicted)


def short_documents(size: int, weight: Callable[[Document], int]) -> Corpora:
    gold, predicted = [], []
    for left, right in sentences():
        if size <= 0:
            break
        size -= weight(left)
        gold.append(left)
        predicted.append(right)
    return gold, predicted


def joined(documents: list[Document]) -> list[Document]:
    step = SENTENCE * WORD
    entities = [
        Entity(each.start + number * step, each.end + number * step, each.label)
        for number, document in enumerate(documents)
        for each in document.entities
    ]
    return [Document(" ".join(document.text for document in documents), entities)]


def crossing_chain(size: int) -> Corpora:
    """Every span crosses the next, and every prediction is off by a word."""
    text = words(random.Random(0), 2 * size + 4)
    gold, predicted = (
        Document(text, [entity(2 * n + shift, 2 * n + shift + 3, "DNA") for n in range(size)])
        for shift in (0, 1)
    )
    return [gold], [predicted]


def time_library(corpora: Corpora, **options: bool) -> float:
    started = time.perf_counter()
    nestner.evaluate(*corpora, **options).to_dict()
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--size", type=int, default=100_000, help="sentences, or entities")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()

    def row(name: str, corpora: Corpora, run: Callable[[Corpora], float] = time_library) -> None:
        seconds = median(run(corpora) for _ in range(arguments.repeats))
        entities = sum(len(document.entities) for document in corpora[0])
        print(f"| {name} | {len(corpora[0]):,} | {entities:,} | {seconds:.2f} |", flush=True)

    print("| Case | Documents | Gold entities | Seconds |\n|---|---:|---:|---:|")
    many = short_documents(arguments.size, lambda document: 1)
    row("sentences", many)
    row("sentences, with intervals", many, lambda corpora: time_library(corpora, intervals=True))
    with tempfile.TemporaryDirectory() as folder:
        gold, predicted = Path(folder, "gold.jsonl"), Path(folder, "predicted.jsonl")
        nestner.write(many[0], gold)
        nestner.write(many[1], predicted)
        command = [*NESTNER, "evaluate", gold, "--pred", predicted, "--json"]
        row(
            "sentences, `nestner evaluate --json`",
            many,
            lambda _: measure(command, threads=1, stdout=subprocess.DEVNULL).seconds,
        )
    del many
    short = short_documents(arguments.size, lambda document: len(document.entities))
    row("short documents", short)
    row("the same as one document", (joined(short[0]), joined(short[1])))
    row("one chain of crossing spans, all wrong", crossing_chain(arguments.size))


if __name__ == "__main__":
    main()

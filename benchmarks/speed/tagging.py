"""Times models on the same raw text, taking turns, and prints each one's speed against the first.

    python -m benchmarks.speed.tagging TEXTS spancat:MODEL nestner:genia nestner:genia:2
    python -m benchmarks.speed.tagging TEXTS transformers:ENCODER nestner:INT8_MODEL --documents 200

A system is KIND:MODEL, with :CORES if it may have more than one. TEXTS is any readable file.
"""

import argparse
import statistics
import tempfile
from pathlib import Path

import nestner
from benchmarks.harness import spread, tagging


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("texts")
    parser.add_argument("systems", nargs="+")
    parser.add_argument("--documents", type=int, help="use only the first so many")
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    documents = nestner.read(arguments.texts)[: arguments.documents]
    words = sum(len(document.text.split()) for document in documents)
    seconds = {system: [] for system in arguments.systems}
    with tempfile.TemporaryDirectory() as folder:
        texts, output = Path(folder, "texts.jsonl"), Path(folder, "output.jsonl")
        nestner.write(documents, texts)
        for _ in range(arguments.rounds):
            for system, times in seconds.items():
                kind, model, *cores = system.split(":")
                times.append(tagging(kind, model, texts, output, *map(int, cores))[0])
    first = seconds[arguments.systems[0]]
    print("| System | Cores | Words/s | Ratio |\n|---|---|---|---|")
    for system, times in seconds.items():
        kind, model, cores = f"{system}:1".split(":")[:3]
        ratios = [theirs / own for theirs, own in zip(first, times, strict=True)]
        speed = words / statistics.median(times)
        print(f"| {kind} `{model}` | {cores} | {speed:,.0f} | {spread(ratios)} |")


if __name__ == "__main__":
    main()

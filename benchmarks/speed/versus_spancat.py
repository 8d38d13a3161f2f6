"""Trains nestner and spaCy's spancat on one corpus, and prints what each scores and costs.

    python -m benchmarks.speed.versus_spancat genia --work /tmp/versus-genia --language en

Both train on one thread. A system that has finished training in --work is not trained again.
Prediction is always timed anew, with the two systems taking turns.
"""

import argparse
import json
import statistics
import sys
from dataclasses import asdict
from pathlib import Path

import nestner
from benchmarks.harness import NESTNER, Cost, measure, split_path, spread, tagging

SYSTEMS = ("nestner", "spancat")


def prepare(corpus: str, work: Path) -> None:
    work.mkdir(parents=True, exist_ok=True)
    marker = work / "corpus.txt"
    if marker.exists() and marker.read_text() != corpus:
        sys.exit(f"{work} holds a run on {marker.read_text()}: choose another --work")
    marker.write_text(corpus)
    for split in ("train", "dev", "test"):
        if not (work / f"{split}.jsonl").exists():
            nestner.write(nestner.read(split_path(corpus, split)), work / f"{split}.jsonl")


def train_command(work: Path, output: Path) -> list:
    data = (work / "train.jsonl", "--dev", work / "dev.jsonl")
    return [*NESTNER, "train", *data, "-o", output, "--threads", 1, "--overwrite"]


def recorded(output: Path, command: list) -> Cost:
    record = output.with_name(f"{output.name}-training.json")
    if not record.exists():
        record.write_text(json.dumps(asdict(measure(command, threads=1))))
    return Cost(**json.loads(record.read_text()))


def train(system: str, work: Path, language: str) -> Cost:
    output, data = work / system, (work / "train.jsonl", work / "dev.jsonl")
    spancat = [sys.executable, Path(__file__).with_name("spancat.py"), *data, output, language]
    return recorded(output, train_command(work, output) if system == "nestner" else spancat)


def tag(system: str, work: Path) -> tuple[float, Cost]:
    model = work / "nestner" if system == "nestner" else work / "spancat" / "model"
    return tagging(system, model, work / "test.jsonl", work / f"{system}-test.jsonl")


def race(work: Path) -> None:
    """Whole runs of ever more epochs, until one has spancat's best dev F1."""
    best = json.loads((work / "spancat" / "best.json").read_text())
    dev = nestner.read(work / "dev.jsonl")
    for epochs in range(1, 15):
        folder = work / f"nestner-{epochs}"
        cost = recorded(folder, [*train_command(work, folder), "--epochs", epochs])
        f1 = nestner.evaluate(dev, nestner.load(folder).pipe(dev)).overall.f1 or 0
        if f1 >= best["f1"]:
            break
    print(
        f"spancat has its best dev F1, {100 * best['f1']:.1f}, after {best['cpu_seconds']:.0f} CPU "
        f"seconds. nestner has {100 * f1:.1f} with --epochs {epochs}, after {cost.cpu_seconds:.0f}."
    )


def compare(work: Path, training: dict[str, Cost], rounds: int) -> None:
    gold = nestner.read(work / "test.jsonl")
    words = sum(len(document.text.split()) for document in gold)
    runs = [{system: tag(system, work) for system in SYSTEMS} for _ in range(rounds)]
    print("| System | Test F1 | Training, min (CPU) | Training, MB | Words/s | Tagging, MB |")
    print("|---|---|---|---|---|---|")
    for system, cost in training.items():
        f1 = nestner.evaluate(gold, nestner.read(work / f"{system}-test.jsonl")).overall.f1 or 0
        speed = words / statistics.median(run[system][0] for run in runs)
        memory = max(run[system][1].peak_megabytes for run in runs)
        print(
            f"| {system} | {100 * f1:.1f} | {cost.seconds / 60:.1f} ({cost.cpu_seconds / 60:.1f}) "
            f"| {cost.peak_megabytes:,.0f} | {speed:,.0f} | {memory:,.0f} |"
        )
    print(f"\nSpeed ratio: {spread([run['spancat'][0] / run['nestner'][0] for run in runs])}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", help="a name under NESTNER_CORPORA, or a corpus folder")
    parser.add_argument("--work", type=Path, required=True, help="where models and logs go")
    parser.add_argument("--language", default="en", help="spaCy's code for the language")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--train-only", choices=SYSTEMS, help="train this system, then stop")
    arguments = parser.parse_args()
    prepare(arguments.corpus, arguments.work)
    systems = [arguments.train_only] if arguments.train_only else SYSTEMS
    training = {system: train(system, arguments.work, arguments.language) for system in systems}
    if not arguments.train_only:
        compare(arguments.work, training, arguments.rounds)
        race(arguments.work)


if __name__ == "__main__":
    main()

"""Times the Multiple LSTM-CRF of the paper's Table 3 in nestner and in Flair, on one thread.

    python -m venv flair && flair/bin/pip install flair==0.15.1 gensim
    python -m benchmarks.papers.versus_flair waiting-list --vectors FILE --python flair/bin/python

Each trains one network per label for one epoch, with a score on dev, and then tags the dev set.
Flair is given tokens, while nestner's time includes cutting the text and exporting the networks.
"""

import argparse
import json
import shutil
import tempfile
import time
from pathlib import Path

import nestner
from benchmarks.harness import ROOT, measure, split_path
from nestner.text.alignment import align
from nestner.text.flat_layers import crf_layers

RECIPE = ROOT / "recipes" / "papers" / "mlc.toml"


def as_tokens(documents: list[nestner.Document]) -> list[dict]:
    records = []
    for document in documents:
        paragraphs, placements = align(document)
        for number, paragraph in enumerate(paragraphs):
            spans = [each.span for each in placements if each.span and each.paragraph == number]
            records.append({"words": paragraph.words, "spans": crf_layers(spans, ())})
    return records


def time_nestner(splits: dict, vectors: Path, work: Path) -> tuple[float, float]:
    import nestner.training.run  # Flair's imports are not timed either.

    started = time.perf_counter()
    tagger = nestner.train(
        *(splits["train"], splits["dev"]),
        output=work / "nestner",
        config=RECIPE,
        settings={"embeddings.vectors": str(vectors)},
        epochs=1,
        threads=1,
    )
    trained = time.perf_counter()
    list(tagger.pipe(document.text for document in splits["timed"]))
    return trained - started, time.perf_counter() - trained


def time_flair(python: Path, work: Path) -> tuple[float, float]:
    with (work / "seconds.txt").open("w+") as seconds:
        measure([python, Path(__file__).with_name("flair_mlc.py"), work], threads=1, stdout=seconds)
        seconds.seek(0)
        training, prediction = map(float, seconds.read().split()[-2:])
    return training, prediction


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", help="a name under NESTNER_CORPORA, or a corpus folder")
    parser.add_argument("--vectors", type=Path, required=True, help="in word2vec's text format")
    parser.add_argument("--python", type=Path, required=True, help="of Flair's environment")
    parser.add_argument("--sentences", type=int, default=1000, help="how many to train on")
    arguments = parser.parse_args()
    train, dev = (nestner.read(split_path(arguments.corpus, name)) for name in ("train", "dev"))
    splits = {"train": train[: arguments.sentences], "dev": dev[:50], "timed": dev}
    with tempfile.TemporaryDirectory() as scratch:
        work = Path(scratch)
        shutil.copy(arguments.vectors, work / "vectors.txt")
        records = {name: as_tokens(documents) for name, documents in splits.items()}
        (work / "sentences.json").write_text(json.dumps(records))
        flair = time_flair(arguments.python, work)
        own = time_nestner(splits, arguments.vectors, work)
    print("| | nestner, s | Flair, s | Ratio |\n|---|---|---|---|")
    for task, ours, theirs in zip(("Training", "Prediction"), own, flair, strict=True):
        print(f"| {task} | {ours:.1f} | {theirs:.1f} | {theirs / ours:.1f} |")


if __name__ == "__main__":
    main()

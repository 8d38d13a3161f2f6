"""Trains the peer: spaCy's span categorizer, in its efficiency config with n-grams 1 to 8.

    python -m benchmarks.speed.spancat TRAIN.jsonl DEV.jsonl OUTPUT LANGUAGE

spaCy's own defaults decide when to stop. The threshold is chosen on dev, as nestner's is.
OUTPUT/best.json gets the best dev F1, and the CPU seconds after which spaCy had it.
"""

import json
import sys
import time
from pathlib import Path

import spacy
from spacy.cli.init_config import init_config
from spacy.cli.train import train
from spacy.tokens import DocBin

SPAN_GROUP = "sc"
THRESHOLDS = [step / 20 for step in range(2, 17)]


def read_records(path: Path) -> list[dict]:
    with path.open("rb") as lines:
        return [json.loads(line) for line in lines]


def write_docbin(records: list[dict], language: str, path: Path) -> None:
    blank = spacy.blank(language)
    docs = DocBin()
    for record in records:
        doc = blank.make_doc(record["text"])
        doc.spans[SPAN_GROUP] = [
            doc.char_span(entity["start"], entity["end"], entity["label"], alignment_mode="expand")
            for entity in record.get("entities", [])
        ]
        docs.add(doc)
    docs.to_disk(path)


def best_threshold(nlp: spacy.Language, dev: list[dict]) -> tuple[float, float]:
    """The threshold, and its F1."""
    nlp.get_pipe("spancat").cfg["threshold"] = THRESHOLDS[0]
    gold_count = sum(len(record.get("entities", [])) for record in dev)
    guesses = []
    for record, doc in zip(dev, nlp.pipe(record["text"] for record in dev), strict=True):
        gold = {(e["start"], e["end"], e["label"]) for e in record.get("entities", [])}
        spans = doc.spans[SPAN_GROUP]
        for span, score in zip(spans, spans.attrs["scores"], strict=True):
            guesses.append((score, (span.start_char, span.end_char, span.label_) in gold))

    def f1(threshold: float) -> float:
        kept = [right for score, right in guesses if score >= threshold]
        return 2 * sum(kept) / (len(kept) + gold_count)

    best = max(THRESHOLDS, key=f1)
    return best, f1(best)


def record_scores(config: dict) -> list[tuple[float, float]]:
    """The list fills with each dev score during training, and the CPU seconds until then."""
    scores = []

    def log_step(step: dict | None) -> None:
        if step:
            scores.append((step["score"], time.process_time()))
            print(f"step {step['step']}: dev F1 {100 * step['score']:.1f}", flush=True)

    spacy.registry.loggers("scores", func=lambda: lambda *_: (log_step, lambda: None))
    config["training"]["logger"] = {"@loggers": "scores"}
    return scores


def main(train_path: Path, dev_path: Path, output: Path, language: str) -> None:
    output.mkdir(parents=True, exist_ok=True)
    dev = read_records(dev_path)
    write_docbin(read_records(train_path), language, output / "train.spacy")
    write_docbin(dev, language, output / "dev.spacy")
    config = init_config(lang=language, pipeline=["spancat"], optimize="efficiency")
    config["components"]["spancat"]["suggester"]["sizes"] = list(range(1, 9))
    scores = record_scores(config)
    config.to_disk(output / "config.cfg")
    paths = {f"paths.{split}": str(output / f"{split}.spacy") for split in ("train", "dev")}
    train(output / "config.cfg", output, overrides=paths)
    nlp = spacy.load(output / "model-best")
    nlp.get_pipe("spancat").cfg["threshold"], f1 = best_threshold(nlp, dev)
    nlp.to_disk(output / "model")
    (output / "best.json").write_text(json.dumps({"f1": f1, "cpu_seconds": max(scores)[1]}))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), Path(sys.argv[3]), sys.argv[4])

"""The Multiple LSTM-CRF in Flair. Runs in Flair's own environment, which has no nestner.

    python benchmarks/papers/flair_mlc.py WORK

WORK holds `sentences.json` and `vectors.txt`. Prints the seconds of training and of prediction.
"""

import json
import logging
import sys
import time
from pathlib import Path

import flair
from flair.data import Corpus, Dictionary, Sentence
from flair.embeddings import CharacterEmbeddings, StackedEmbeddings, WordEmbeddings
from flair.models import SequenceTagger
from flair.trainers import ModelTrainer


def labelled(records: list[dict], label: str) -> list[Sentence]:
    sentences = []
    for record in records:
        sentences.append(Sentence(record["words"]))
        for start, end, name in record["spans"]:
            if name == label:
                sentences[-1][start:end].add_label("ner", label)
    return sentences


def train(splits: dict[str, list[dict]], label: str, work: Path) -> SequenceTagger:
    corpus = Corpus(
        *(labelled(splits[name], label) for name in ("train", "dev")), sample_missing_splits=False
    )
    alphabet = Dictionary()
    for letter in sorted({c for record in splits["train"] for c in "".join(record["words"])}):
        alphabet.add_item(letter)
    alphabet.save(work / "alphabet.pickle")
    words = WordEmbeddings(str(work / "vectors.txt"))
    letters = CharacterEmbeddings(str(work / "alphabet.pickle"), 25, 25)
    tagger = SequenceTagger(
        StackedEmbeddings([words, letters]),
        corpus.make_label_dictionary("ner", add_unk=False),
        "ner",
        tag_format="BIO",
        hidden_size=128,
        rnn_layers=3,
        dropout=0.3,
    )
    ModelTrainer(tagger, corpus).train(
        work / "flair", learning_rate=0.1, mini_batch_size=16, max_epochs=1, save_final_model=False
    )
    return tagger


def main(work: Path) -> None:
    flair.cache_root = work / "flair-cache"
    logging.getLogger("flair").setLevel(logging.ERROR)
    splits = json.loads((work / "sentences.json").read_text())
    labels = sorted({span[2] for record in splits["train"] for span in record["spans"]})
    started = time.perf_counter()
    taggers = [train(splits, label, work) for label in labels]
    trained = time.perf_counter()
    sentences = [Sentence(record["words"]) for record in splits["timed"]]
    for number, tagger in enumerate(taggers):
        tagger.predict(sentences, mini_batch_size=32, label_name=f"found-{number}")
    print(trained - started, time.perf_counter() - trained)


if __name__ == "__main__":
    main(Path(sys.argv[1]))

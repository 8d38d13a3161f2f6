"""Times one system on raw text, by default on one core, and writes its predictions.

    python benchmarks/speed/tag.py KIND MODEL TEXTS OUTPUT [CORES]

KIND is nestner, spancat, spacy or transformers. It prints the seconds that tagging took.
Loading is not timed, and no cache is warm.
"""

import json
import os
import sys
import time
from pathlib import Path

# spaCy's quickest of 16, 32, 64, 128 and its default of 1,000, which also needs most memory.
SPANCAT_BATCH = 32
TRANSFORMERS_BATCH = 16


def load_nestner(model: str, cores: int):
    import nestner

    tagger = nestner.load(model, threads=cores)
    return lambda texts: [
        [(entity.start, entity.end, entity.label) for entity in doc.entities]
        for doc in tagger.pipe(texts)
    ]


def load_spancat(model: str, cores: int):
    import spacy

    nlp = spacy.load(model)
    return lambda texts: [
        [(span.start_char, span.end_char, span.label_) for span in doc.spans["sc"]]
        for doc in nlp.pipe(texts, batch_size=SPANCAT_BATCH)
    ]


def load_spacy(model: str, cores: int):
    """A pretrained pipeline, with only its entity recogniser on."""
    import spacy

    nlp = spacy.load(model, enable=["ner"])
    return lambda texts: [
        [(span.start_char, span.end_char, span.label_) for span in doc.ents]
        for doc in nlp.pipe(texts, batch_size=SPANCAT_BATCH)
    ]


def load_transformers(model: str, cores: int):
    """The token-classification pipeline, on batches of similar lengths. Its new head is random."""
    import torch
    from transformers import AutoModelForTokenClassification, AutoTokenizer, pipeline

    torch.set_num_threads(cores)
    network = AutoModelForTokenClassification.from_pretrained(model, id2label={0: "O", 1: "B-X"})
    # It finds nothing, which spares it the work of grouping entities.
    network.classifier.bias.data[0] = 100
    tokenizer = AutoTokenizer.from_pretrained(model)
    tag = pipeline("ner", network, tokenizer=tokenizer, aggregation_strategy="simple", device="cpu")
    return lambda texts: [[] for _ in tag(sorted(texts, key=len), batch_size=TRANSFORMERS_BATCH)]


def main(system: str, model: str, source: str, output: str, cores: str = "1") -> None:
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: int(cores)])
    with Path(source).open("rb") as lines:
        texts = [json.loads(line)["text"] for line in lines]
    loaders = {"nestner": load_nestner, "spancat": load_spancat, "spacy": load_spacy}
    loaders["transformers"] = load_transformers
    tag = loaders[system](model, int(cores))
    started = time.perf_counter()
    predictions = tag(texts)
    print(time.perf_counter() - started)
    with Path(output).open("w") as lines:
        for text, spans in zip(texts, predictions, strict=True):
            entities = [dict(zip(("start", "end", "label"), span, strict=True)) for span in spans]
            print(json.dumps({"text": text, "entities": entities}), file=lines)


if __name__ == "__main__":
    main(*sys.argv[1:])

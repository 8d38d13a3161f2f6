"""The obvious baseline for few labels: a transformer, fine-tuned in full under a plain tag head.

    python -m benchmarks.few_labels.plain_tagger TRAIN DEV TEST [--encoder ID] [--seed N]

It uses only the Transformers library, on flat, tokenised sentences. nestner reads and scores them.
"""

import argparse
import copy
import json
import random
import time

import torch
from transformers import (
    AutoModelForTokenClassification,
    AutoTokenizer,
    get_linear_schedule_with_warmup,
)

import nestner

BATCH, RATE = 8, 5e-5
DEV_SENTENCES = 100


def tags_of(document):
    tags = ["O"] * len(document.tokens)
    for entity in document.entities:
        inside = [
            n for n, (start, _) in enumerate(document.tokens) if entity.start <= start < entity.end
        ]
        for number in inside:
            tags[number] = f"{'B' if number == inside[0] else 'I'}-{entity.label}"
    return tags


def encoded(tokenizer, documents):
    """The model's inputs, and the place of each token's first piece."""
    words = [[each.text[start:end] for start, end in each.tokens] for each in documents]
    inputs = tokenizer(words, is_split_into_words=True, padding=True, return_tensors="pt")
    firsts = [[inputs.word_ids(row).index(n) for n in range(len(w))] for row, w in enumerate(words)]
    return inputs, firsts


@torch.no_grad()
def f1_on(documents, model, tokenizer):
    model.eval()
    documents, predicted = sorted(documents, key=lambda each: len(each.text)), []
    for at in range(0, len(documents), BATCH):
        batch = documents[at : at + BATCH]
        inputs, firsts = encoded(tokenizer, batch)
        for document, best, first in zip(
            batch, model(**inputs).logits.argmax(2), firsts, strict=True
        ):
            spans, before = [], "O"
            for (start, end), number in zip(document.tokens, best[first].tolist(), strict=True):
                tag = model.config.id2label[number]
                if tag.startswith("I-") and tag[2:] == before[2:]:
                    spans[-1][1] = end
                elif tag != "O":
                    spans.append([start, end, tag[2:]])
                before = tag
            predicted.append(document.with_entities(nestner.Entity(*span) for span in spans))
    return 100 * nestner.evaluate(documents, predicted).overall.f1


def fine_tune(train, dev, encoder, seed):
    """The model of the best epoch on dev, its tokenizer and its dev F1."""
    torch.manual_seed(seed)
    chance = random.Random(seed)
    names = sorted({tag for document in train for tag in tags_of(document)})
    tokenizer = AutoTokenizer.from_pretrained(encoder, add_prefix_space=True)
    model = AutoModelForTokenClassification.from_pretrained(
        encoder, id2label=dict(enumerate(names))
    )
    optimizer = torch.optim.AdamW(model.parameters(), RATE, fused=True)
    epochs = max(8, 1_500 // len(train))
    steps = epochs * -(-len(train) // BATCH)
    schedule = get_linear_schedule_with_warmup(optimizer, steps // 10, steps)
    best_f1, best = -1, None
    for epoch in range(epochs):
        model.train()
        rows = sorted(train, key=lambda each: len(each.text) * chance.uniform(0.8, 1.2))
        batches = [rows[at : at + BATCH] for at in range(0, len(rows), BATCH)]
        for batch in chance.sample(batches, len(batches)):
            inputs, firsts = encoded(tokenizer, batch)
            labels = torch.full_like(inputs["input_ids"], -100)
            for row, document in enumerate(batch):
                labels[row, firsts[row]] = torch.tensor(list(map(names.index, tags_of(document))))
            model(**inputs, labels=labels).loss.backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimizer.step()
            schedule.step()
            optimizer.zero_grad()
        if epoch >= epochs // 2 and (f1 := f1_on(dev, model, tokenizer)) >= best_f1:
            best_f1, best = f1, copy.deepcopy(model)
    return best, tokenizer, best_f1


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("splits", nargs=3)
    parser.add_argument("--encoder", default="FacebookAI/roberta-base")
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    train, dev, test = (list(nestner.read(path)) for path in given.splits)
    model, tokenizer, dev_f1 = fine_tune(train, dev[:DEV_SENTENCES], given.encoder, given.seed)
    minutes = time.process_time() / 60
    print(json.dumps({"dev": dev_f1, "test": f1_on(test, model, tokenizer), "minutes": minutes}))


if __name__ == "__main__":
    main()

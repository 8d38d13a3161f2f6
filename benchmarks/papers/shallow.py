"""The shallow rows of the Boundary Regression paper's Table III, scored on the full test gold.

    pip install python-crfsuite scikit-learn
    python -m benchmarks.papers.shallow chinese

The taggers are CRFs over the tokens in a window of five. The paper does not list its features,
so these are our choice. Boundary assembling chooses its number of pairings on dev.
"""

import argparse
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import pycrfsuite
from sklearn.feature_extraction import FeatureHasher
from sklearn.linear_model import SGDClassifier

import nestner
from benchmarks.harness import split_path
from nestner.text.alignment import TokenSpan, align
from nestner.text.flat_layers import one_layer

Spans = list[TokenSpan]


class Sentence(NamedTuple):
    document: int
    words: list[str]
    offsets: list[tuple[int, int]]
    gold: Spans
    features: pycrfsuite.ItemSequence


def token_features(words: list[str], token: int) -> list[str]:
    near = [words[at] if 0 <= at < len(words) else "" for at in range(token - 2, token + 3)]
    grams = [(at, size) for size in (1, 2) for at in range(6 - size)] + [(1, 3)]
    kind = f"{words[token].isdigit()} {words[token].isalpha()} {words[token].istitle()}"
    return [kind, *(f"{at} {' '.join(near[at : at + size])}" for at, size in grams)]


def sentences_of(documents: list[nestner.Document]) -> list[Sentence]:
    sentences = []
    for number, document in enumerate(documents):
        paragraphs, placements = align(document)
        for place, paragraph in enumerate(paragraphs):
            words = paragraph.words
            gold = [each.span for each in placements if each.span and each.paragraph == place]
            features = pycrfsuite.ItemSequence(
                [token_features(words, t) for t in range(len(words))]
            )
            sentences.append(Sentence(number, words, paragraph.offsets, gold, features))
    return sentences


def train_crf(train: list[Sentence], select: Callable[[Spans], Spans]) -> Callable:
    """A flat tagger of the spans that `select` keeps."""
    trainer = pycrfsuite.Trainer(
        params={"c1": 0.05, "c2": 0.05, "max_iterations": 60}, verbose=False
    )
    for sentence in train:
        tags = ["O"] * len(sentence.words)
        for start, end, label in select(sentence.gold):
            tags[start:end] = [f"B{label}"] + [f"I{label}"] * (end - start - 1)
        trainer.append(sentence.features, tags)
    tagger = pycrfsuite.Tagger()
    with tempfile.TemporaryDirectory() as scratch:
        trainer.train(str(Path(scratch) / "crf"))
        tagger.open(str(Path(scratch) / "crf"))

    def tag(sentence: Sentence) -> Spans:
        spans: Spans = []
        for token, name in enumerate(tagger.tag(sentence.features)):
            if name[0] == "I" and spans and spans[-1][1:] == (token, name[1:]):
                spans[-1] = spans[-1]._replace(end=token + 1)
            elif name != "O":
                spans.append(TokenSpan(token, token + 1, name[1:]))
        return spans

    return tag


def union(*taggers: Callable) -> Callable:
    return lambda sentence: [span for tag in taggers for span in tag(sentence)]


def outermost_of(label: str, spans: Spans) -> Spans:
    return one_layer(span for span in spans if span.label == label)


def candidates(starts: set[int], ends: set[int], pairings: int) -> list[tuple[int, int]]:
    return [
        (s, end) for end in sorted(ends) for s in sorted(s for s in starts if s < end)[-pairings:]
    ]


def span_features(words: list[str], start: int, end: int) -> list[str]:
    inside, before, after = words[start:end], words[max(0, start - 2) : start], words[end : end + 2]
    parts = [inside, inside[:1], inside[:2], inside[-1:], inside[-2:], before, before[-1:], after]
    parts += [
        after[:1],
        inside[:1] + inside[-1:],
        before[-1:] + inside[:1],
        inside[-1:] + after[:1],
    ]
    named = [f"{number} {' '.join(part)}" for number, part in enumerate(parts)]
    return [*named, f"length {min(end - start, 12)}", *(f"has {word}" for word in inside)]


def train_assembler(
    train: list[Sentence], first: Callable, last: Callable, pairings: int
) -> Callable:
    """Maximum entropy over the pairs of boundaries: logistic regression, fitted by SGD."""
    hasher, examples, classes = FeatureHasher(2**20, input_type="string"), [], []
    for sentence in train:
        gold = {(start, end): label for start, end, label in sentence.gold}
        paired = candidates({start for start, _ in gold}, {end for _, end in gold}, pairings)
        for span in sorted({*paired, *gold}):
            examples.append(span_features(sentence.words, *span))
            classes.append(gold.get(span, ""))
    classifier = SGDClassifier("log_loss", alpha=1e-5, random_state=0)
    classifier.fit(hasher.transform(examples), classes)
    classifier.sparsify()

    def tag(sentence: Sentence) -> Spans:
        starts, ends = {s.start for s in first(sentence)}, {s.end for s in last(sentence)}
        if not (spans := candidates(starts, ends, pairings)):
            return []
        labels = classifier.predict(
            hasher.transform(span_features(sentence.words, *s) for s in spans)
        )
        return [
            TokenSpan(*span, str(label)) for span, label in zip(spans, labels, strict=True) if label
        ]

    return tag


def score(tag: Callable, documents: list[nestner.Document]):
    found: list[list[nestner.Entity]] = [[] for _ in documents]
    for sentence in sentences_of(documents):
        for start, end, label in tag(sentence):
            entity = nestner.Entity(sentence.offsets[start][0], sentence.offsets[end - 1][1], label)
            found[sentence.document].append(entity)
    return nestner.evaluate(
        documents, map(nestner.Document.with_entities, documents, found)
    ).overall


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", help="a name under NESTNER_CORPORA, or a corpus folder")
    corpus = parser.parse_args().corpus
    documents, dev, test = (nestner.read(split_path(corpus, s)) for s in ("train", "dev", "test"))
    train = sentences_of(documents)
    labels = sorted({span.label for sentence in train for span in sentence.gold})
    inner, outer = (train_crf(train, partial(one_layer, innermost=flag)) for flag in (True, False))
    first = train_crf(train, lambda spans: [TokenSpan(s.start, s.start + 1, "") for s in spans])
    last = train_crf(train, lambda spans: [TokenSpan(s.end - 1, s.end, "") for s in spans])
    assemblers = [train_assembler(train, first, last, pairings) for pairings in (1, 2, 3)]
    models = {
        "Innermost": inner,
        "Outermost": outer,
        "Cascading": union(*(train_crf(train, partial(outermost_of, label)) for label in labels)),
        "Layering": union(inner, outer),
        "Boundary assembling": max(assemblers, key=lambda tag: score(tag, dev).f1),
    }
    print("| Model | Precision | Recall | F1 |\n|---|---|---|---|")
    for name, tag in models.items():
        result = score(tag, test)
        cells = (
            f"{100 * (ratio or 0):.1f}" for ratio in (result.precision, result.recall, result.f1)
        )
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()

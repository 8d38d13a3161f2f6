"""How far back a character language model reads: its perplexity, by the words that it has seen.

python benchmarks/language_model_reach.py genia=runs/biomedical waiting-list=runs/spanish
"""

import argparse
from pathlib import Path

import torch
from harness import split_path
from torch.nn.functional import cross_entropy
from torch.nn.utils.rnn import pad_sequence

import nestner
from nestner.features.characters import Alphabet
from nestner.text.tokens import words_of
from nestner.training.pretrained.language_model_file import read_language_model

WORDS_BEFORE = (0, 1, 2, 8)
SAMPLE = 2000
UNSCORED = -100


def perplexity(model, encode, pairs):
    """Per character of each pair's word and the space after it, read from left to right."""
    texts = [torch.tensor(encode(" ".join(["", *before, word, ""]))) for before, word in pairs]
    targets = [text[1:].clone() for text in texts]
    for target, (_, word) in zip(targets, pairs, strict=True):
        target[: -len(word) - 1] = UNSCORED
    states = model.lstm.rightward(model.letters(pad_sequence(texts)[:-1]))[0]
    wanted = pad_sequence(targets, padding_value=UNSCORED).flatten()
    return cross_entropy(model.following(states).flatten(0, 1), wanted).exp().item()


@torch.no_grad()
def main(given=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pairs", nargs="+", metavar="CORPUS=FOLDER")
    for corpus, folder in (pair.split("=") for pair in parser.parse_args(given).pairs):
        model, alphabet = read_language_model(Path(folder))
        sentences = [words_of(each.text) for each in nestner.read(split_path(corpus, "dev"))]
        if corpus == "waiting-list":
            # As training does for text that is often typed in capitals.
            sentences = [[w.lower() if w.isupper() else w for w in words] for words in sentences]
        places = [(words, at) for words in sentences for at in range(max(WORDS_BEFORE), len(words))]
        places = places[:: 1 + len(places) // SAMPLE]
        samples = ([(words[at - n : at], words[at]) for words, at in places] for n in WORDS_BEFORE)
        cells = (f"{perplexity(model, Alphabet(alphabet).encode, each):.1f}" for each in samples)
        print(f"| `{corpus}` | `{Path(folder).name}` | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()

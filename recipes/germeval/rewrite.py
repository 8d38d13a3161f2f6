"""New German sentences for a teacher to label:  python rewrite.py TRAIN OUTPUT [WORDS]

The training set has few distinct names, and the encoder knows many. So it rewrites the short
sentences that have a name: most names and some other words are masked, and it draws others.
"""

import io
import sys
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random

import torch
from tokenizers import Encoding
from torch import Tensor, nn
from transformers import BertForMaskedLM, BertTokenizerFast

import nestner
from nestner import Document
from nestner.document import Span
from nestner.export.quantization import quantized
from nestner.inference.runtime import OnnxGraphs

ENCODER = "deepset/gbert-base"
WORDS = 400_000
_LONGEST_SENTENCE = 20
# The share of each kind of word that is replaced.
_OF_NAMES, _OF_NOUNS, _OF_OTHERS = 0.7, 0.4, 0.08
_BATCH = 32
_CAPITALISED, _LOWER_CASE, _CONTINUING, _UNUSED = range(4)


class States(nn.Module):
    def __init__(self, bert: nn.Module) -> None:
        super().__init__()
        self.bert = bert

    def forward(self, pieces: Tensor, mask: Tensor) -> Tensor:
        return self.bert(input_ids=pieces, attention_mask=mask).last_hidden_state

    def in_int8(self) -> OnnxGraphs:
        """Several times as quick. PyTorch's own int8 is too coarse to draw words with."""
        names, content = ["pieces", "mask"], io.BytesIO()
        with warnings.catch_warnings(action="ignore"):
            torch.onnx.export(
                self.eval(),
                (torch.tensor([[5, 6, 7], [8, 9, 0]]), torch.tensor([[1, 1, 1], [1, 1, 0]])),
                content,
                input_names=names,
                dynamic_axes={name: {0: "sentences", 1: "pieces"} for name in names},
                opset_version=17,
                dynamo=False,
            )
        return OnnxGraphs({"states": quantized(content.getvalue())})


def _kind(piece: str) -> int:
    if not piece.removeprefix("##").isalpha():
        return _UNUSED
    return _CONTINUING if piece[0] == "#" else _CAPITALISED if piece[0].isupper() else _LOWER_CASE


class Rewriter:
    def __init__(self) -> None:
        self._tokenizer = BertTokenizerFast.from_pretrained(ENCODER)
        model = BertForMaskedLM.from_pretrained(ENCODER, attn_implementation="eager").eval()
        self._run, self._guess = States(model.bert).in_int8(), model.cls
        self._spellings = self._tokenizer.convert_ids_to_tokens(range(model.config.vocab_size))
        self._kinds = torch.tensor(list(map(_kind, self._spellings)))
        self._random = Random(0)
        torch.manual_seed(0)

    def __call__(self, sentences: Sequence[Document]) -> Iterator[Document]:
        texts = [each.text for each in sentences]
        encoded = self._tokenizer(texts, padding=True, return_tensors="pt")
        pieces, mask = encoded["input_ids"], encoded["attention_mask"]
        chosen = list(map(self._chosen, sentences, encoded.encodings))
        kinds = torch.full_like(pieces, _UNUSED)
        for row, words in enumerate(chosen):
            for first, end in words.values():
                kinds[row, first:end] = self._kinds[pieces[row, first:end]]
        pieces[kinds != _UNUSED] = self._tokenizer.mask_token_id
        # A word's first piece is drawn before the others, so that they fit it.
        for places in (kinds < _CONTINUING, kinds == _CONTINUING):
            if (rows := places.any(dim=1)).any():
                pieces[places] = self._drawn(pieces[rows], mask[rows], places[rows], kinds[places])
        yield from map(self._spelled_anew, texts, chosen, pieces.tolist())

    def _chosen(self, sentence: Document, encoding: Encoding) -> dict[Span, Span]:
        """The words to replace: their characters, and their pieces."""
        chosen = {}
        for word in dict.fromkeys(each for each in encoding.word_ids if each is not None):
            (start, stop), (first, end) = (
                encoding.word_to_chars(word),
                encoding.word_to_tokens(word),
            )
            text = sentence.text[start:stop]
            if text[0].isupper() and any(e.start <= start < e.end for e in sentence.entities):
                rate = _OF_NAMES
            else:
                # Pieces that are drawn side by side may pass for a name, but for no other word.
                rate = 0 if end - first > 1 else _OF_NOUNS if text[0].isupper() else _OF_OTHERS
            if text.isalpha() and self._random.random() < rate:
                chosen[start, stop] = first, end
        return chosen

    @torch.no_grad()
    def _drawn(self, pieces: Tensor, mask: Tensor, places: Tensor, kinds: Tensor) -> Tensor:
        (states,) = self._run("states", {"pieces": pieces.numpy(), "mask": mask.numpy()})
        logits = self._guess(torch.from_numpy(states)[places])
        logits[self._kinds != kinds.unsqueeze(1)] = -torch.inf
        return torch.multinomial(logits.softmax(dim=1), 1).squeeze(1)

    def _spelled_anew(self, text: str, words: dict[Span, Span], pieces: list[int]) -> Document:
        for (start, stop), (first, end) in reversed(words.items()):
            word = "".join(self._spellings[piece].removeprefix("##") for piece in pieces[first:end])
            text = text[:start] + word + text[stop:]
        return Document(text)


def main(train: Path, output: Path, words: int = WORDS) -> None:
    usable = [d for d in nestner.read(train) if d.entities and len(d.tokens) <= _LONGEST_SENTENCE]
    count = round(words * len(usable) / sum(len(each.tokens) for each in usable))
    drawn = sorted(Random(0).choices(usable, k=count), key=lambda each: len(each.text))
    rewrite = Rewriter()
    batches = (drawn[first : first + _BATCH] for first in range(0, count, _BATCH))
    nestner.write((each for batch in batches for each in rewrite(batch)), output)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), *map(int, sys.argv[3:]))

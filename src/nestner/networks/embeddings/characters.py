"""Embeddings that read characters: of one word, or of the whole text."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from nestner.features.characters import LETTER_ROWS
from nestner.networks.embeddings.embedding import Embedding, Tensors
from nestner.networks.layers.lstm import MaskedBiLSTM, mirror_indices, outer_states

_LANGUAGE_MODEL_INPUTS = 64


class CharacterBiLSTM(Embedding):
    """The final states of two LSTMs that spell each word (Lample et al. 2016)."""

    inputs = ("letters", "letter_counts")

    def __init__(self, units: int) -> None:
        super().__init__(2 * units)
        self.letters = nn.Embedding(LETTER_ROWS, units)
        self.lstm = MaskedBiLSTM(units, units)

    def forward(self, features: Tensors) -> Tensor:
        letters, counts = features["letters"], features["letter_counts"]
        states = self.lstm(self.letters(letters.t()), mirror_indices(letters, counts))
        last = counts.unsqueeze(1) - 1
        return outer_states(states, torch.zeros_like(last), last).flatten(0, 1)


class LanguageModel(Embedding):
    """A forward and a backward character language model. A word's vector is the state of each
    just after it has read the word (Akbik et al. 2018)."""

    inputs = ("text", "text_lengths", "spaces")

    def __init__(self, characters: int, units: int) -> None:
        super().__init__(2 * units)
        self.letters = nn.Embedding(characters + 1, _LANGUAGE_MODEL_INPUTS)
        self.lstm = MaskedBiLSTM(_LANGUAGE_MODEL_INPUTS, units)
        self.following = nn.Linear(units, characters + 1)
        self.preceding = nn.Linear(units, characters + 1)

    def start_at_frequencies(self, counts: Sequence[int]) -> None:
        """`counts` has each known character's. From even odds, the same perplexity takes several
        times as many steps."""
        unknown = 1
        for guess in (self.following, self.preceding):
            guess.bias.data = torch.tensor([unknown, *counts]).log().log_softmax(dim=0)

    def forward(self, features: Tensors) -> Tensor:
        text, spaces = features["text"], features["spaces"]
        states = self.lstm(self.letters(text.t()), mirror_indices(text, features["text_lengths"]))
        return outer_states(states, spaces[:, :-1], spaces[:, 1:])

    def loss(self, text: Tensor) -> Tensor:
        """The mean cross-entropy per character of both directions. `text` is [C, B]."""
        directions = (
            (self.lstm.rightward, self.following, text),
            (self.lstm.leftward, self.preceding, text.flip(0)),
        )
        losses = []
        for lstm, guess, read in directions:
            logits = guess(lstm(self.letters(read[:-1]))[0])
            losses.append(functional.cross_entropy(logits.flatten(0, 1), read[1:].flatten()))
        return torch.stack(losses).mean()

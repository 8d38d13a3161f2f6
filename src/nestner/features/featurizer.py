"""All the inputs that a model's embeddings need."""

import json
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from nestner.config.settings import Config
from nestner.config.stack import transformer_mode
from nestner.decoding.graphs import Arrays
from nestner.features.batch import Batch, Tokens, batch_of, token_count
from nestner.features.characters import Alphabet, letters
from nestner.features.hashed import hashed_rows
from nestner.features.vocabulary import Vocabulary
from nestner.text.rules import MENDING

VOCABULARY_FILE = "vocabulary.json"
ALPHABET_FILE = "alphabet.json"
TOKENIZER_FILE = "tokenizer.json"
# The inputs with a row for each distinct word, of the embeddings that a network always trains.
WORD_INPUTS = ("rows", "letters", "letter_counts", "word_pieces")


def lookup_files(config: Config) -> list[str]:
    """The files of the model folder that turn words into numbers."""
    sources = {
        VOCABULARY_FILE: config.embeddings.vectors,
        ALPHABET_FILE: config.embeddings.language_model,
        TOKENIZER_FILE: transformer_mode(config),
    }
    return [name for name, source in sources.items() if source]


class Featurizer:
    def __init__(self, config: Config, files: Mapping[str, bytes]) -> None:
        chosen, tidies = config.embeddings, config.encoder.text_rules >= MENDING
        lower = bool(chosen.lower_capitals)
        self._steps: list[Callable[[Batch], Arrays]] = [Batch.arrays]
        self._word_steps: list[Callable[[Batch], Arrays]] = []
        self._length: Callable[[Tokens], int] = token_count
        if chosen.hashed:
            self._word_steps.append(partial(hashed_rows, table_rows=config.encoder.table_rows))
        if chosen.character_units:
            self._word_steps.append(letters)
        if chosen.vectors:
            self._steps.append(Vocabulary(json.loads(files[VOCABULARY_FILE])))
        if chosen.language_model:
            alphabet = json.loads(files[ALPHABET_FILE])
            self._steps.append(Alphabet(alphabet, lower_capitals=lower and tidies))
        if transformer_mode(config):
            # Imported late, to keep the start of the light models quick.
            from nestner.features.subwords import Subwords, WordPieces

            tokenizer = files[TOKENIZER_FILE].decode()
            if chosen.transformer == "static":
                self._word_steps.append(WordPieces(tokenizer, lower_capitals=lower, recases=tidies))
            else:
                subwords = Subwords(tokenizer, chosen)
                self._steps.append(subwords)
                self._length = subwords.count

    def length(self, window: Tokens) -> int:
        return self._length(window)

    def __call__(self, windows: Sequence[Tokens]) -> Arrays:
        batch = batch_of(windows)
        return {**self.of_words(batch), **self.of_windows(batch)}

    def of_words(self, batch: Batch) -> Arrays:
        """The `WORD_INPUTS`, which depend on nothing but `batch.distinct`."""
        return {name: array for step in self._word_steps for name, array in step(batch).items()}

    def of_windows(self, batch: Batch) -> Arrays:
        return {name: array for step in self._steps for name, array in step(batch).items()}

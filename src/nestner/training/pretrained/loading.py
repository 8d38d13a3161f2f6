"""Loading what the settings name: word vectors, a language model, a transformer."""

import json
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch
from msgspec.structs import replace

from nestner.config.settings import Config, EmbeddingsConfig
from nestner.config.stack import transformer_mode
from nestner.errors import NestnerError
from nestner.features.featurizer import ALPHABET_FILE, TOKENIZER_FILE, VOCABULARY_FILE
from nestner.features.vocabulary import Vocabulary
from nestner.log import log
from nestner.networks.embeddings.embedding import Embedding
from nestner.networks.embeddings.pieces import ProjectedTable, StaticPieces
from nestner.networks.embeddings.transformer import TransformerEmbeddings
from nestner.networks.embeddings.vectors import WordVectors
from nestner.text.rules import MENDING
from nestner.training.pretrained.hugging_face import Transformer, load_transformer
from nestner.training.pretrained.language_model_file import read_language_model
from nestner.training.pretrained.vector_file import read_vectors

_LEAST_COVERAGE = 0.05
_COPIES = 8
# Above this share, capitals are a habit of typing, and no longer mark abbreviations.
_USUAL_CAPITALS = 0.2


@dataclass
class Pretrained:
    """`files` are the model folder's lookup files. `config` is fitted to what was loaded."""

    config: Config
    embeddings: dict[str, Embedding] = field(default_factory=dict)
    files: dict[str, bytes] = field(default_factory=dict)


def load_pretrained(config: Config, words: list[str], skip: frozenset[str]) -> Pretrained:
    """`words` is the training text. The embeddings named in `skip` are not loaded."""
    chosen, loaded = config.embeddings, Pretrained(config)
    if chosen.vectors and "vectors" not in skip:
        path = Path(chosen.vectors).expanduser()
        known, table = read_vectors(path, chosen.vector_limit)
        _report_coverage(Vocabulary(known), words, path)
        unknown = np.zeros_like(table[:1])
        loaded.embeddings["vectors"] = WordVectors(torch.tensor(np.concatenate([unknown, table])))
        loaded.files[VOCABULARY_FILE] = json.dumps(known).encode()
    if chosen.language_model and "language_model" not in skip:
        model, alphabet = read_language_model(Path(chosen.language_model).expanduser())
        loaded.embeddings["language_model"] = model
        loaded.files[ALPHABET_FILE] = json.dumps(alphabet).encode()
        if config.encoder.text_rules >= MENDING:
            chosen = _suited_to(words, chosen)
    if transformer_mode(config) and not skip & {"transformer", "outermost"}:
        real_text = "tokens cut alone" not in chosen.former_ways
        transformer = load_transformer(config.encoder.name, real_text=real_text)
        chosen = _suited_to(words, _fitted(chosen, transformer))
        if chosen.transformer == "static":
            table, width = transformer.model.get_input_embeddings().weight, chosen.static_dimensions
            loaded.embeddings["pieces"] = StaticPieces(ProjectedTable(table, width), width)
        else:
            loaded.embeddings["transformer"] = TransformerEmbeddings(transformer.model, chosen)
            _report_memory(transformer.model, is_tuned=chosen.transformer != "frozen")
        loaded.files[TOKENIZER_FILE] = transformer.tokenizer_json.encode()
    loaded.config = replace(config, embeddings=chosen)
    return loaded


def _suited_to(words: list[str], chosen: EmbeddingsConfig) -> EmbeddingsConfig:
    if chosen.lower_capitals is not None:
        return chosen
    capitals = sum(word.isupper() for word in words)
    return replace(chosen, lower_capitals=capitals > _USUAL_CAPITALS * len(words))


def _fitted(chosen: EmbeddingsConfig, transformer: Transformer) -> EmbeddingsConfig:
    """These settings are upper limits, so that one preset serves encoders of every size."""
    depth = transformer.model.config.num_hidden_layers
    return replace(
        chosen,
        max_pieces=min(chosen.max_pieces, transformer.max_pieces),
        last_layers=min(chosen.last_layers, depth),
        tuned_layers=chosen.tuned_layers and min(chosen.tuned_layers, depth),
    )


def _report_memory(model: torch.nn.Module, *, is_tuned: bool) -> None:
    """Exporting makes copies of all weights. A tuned one has a gradient, two moments and a best."""
    copies = (_COPIES + 4 * (is_tuned and each.requires_grad) for each in model.parameters())
    size = sum(n * each.nbytes for n, each in zip(copies, model.parameters(), strict=True))
    log.info("With this encoder, the run needs about %.0f GB of memory.", 1 + size / 1e9)


def _report_coverage(vocabulary: Vocabulary, tokens: list[str], path: Path) -> None:
    words = [token for token in tokens if token.isalpha()] or tokens
    share = sum(vocabulary.row(word) > 0 for word in words) / len(words)
    if share < _LEAST_COVERAGE:
        raise NestnerError(
            f"these vectors cover only {share:.1%} of the training text's words. "
            "Give vectors of the same language, or make some with `nestner pretrain`.",
            path,
        )
    log.info("The word vectors cover %.1f%% of the training text's words.", 100 * share)

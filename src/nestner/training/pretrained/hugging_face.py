"""Loading a transformer and its tokenizer, from a folder or the Hugging Face Hub."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import torch

from nestner.errors import NestnerError
from nestner.log import log
from nestner.networks.embeddings.transformer import MOST_BYTES, exported_bytes

# An uncased vocabulary has capitals only in a few special tokens.
_CASED_SHARE = 0.05
_NO_CONVERSION = "DISABLE_SAFETENSORS_CONVERSION"


class Transformer(NamedTuple):
    model: Any
    tokenizer_json: str
    max_pieces: int


def load_transformer(name: str, *, real_text: bool = True) -> Transformer:
    """No code from the model's repository is run."""
    try:
        with _quiet(), _without_conversion():
            model_class, tokenizer_class = _classes(name)
            model, loading = model_class.from_pretrained(
                name, trust_remote_code=False, attn_implementation="eager", output_loading_info=True
            )
            tokenizer = tokenizer_class.from_pretrained(name, trust_remote_code=False)
            backend = tokenizer.backend_tokenizer
            if real_text:
                _keep_case(name, backend)
    except Exception as error:
        # Which errors escape depends on the model and on the version of the library.
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise NestnerError(
            f"cannot load the encoder {name!r}: {cause} Give 'light', a folder, or a Hugging "
            "Face Hub id such as google-bert/bert-base-cased."
        ) from None
    if backend.get_vocab_size() <= len(set(tokenizer.all_special_ids)):
        raise NestnerError(f"the encoder {name!r} lacks its tokenizer's files.")
    model = _loaded_encoder(name, model, set(loading["missing_keys"]))
    if (size := exported_bytes(model.to(torch.float32))) > MOST_BYTES:
        raise NestnerError(
            f"the encoder {name!r} would export to {size / 1e9:.1f} GB, and an ONNX file holds 2. "
            "Choose one of the size of xlm-roberta-large or smaller."
        )
    model.config.use_cache = False
    # RoBERTa's first two positions are reserved.
    positions = getattr(model.config, "max_position_embeddings", 514) - 2
    limit = min(positions, tokenizer.model_max_length)
    return Transformer(model.eval(), backend.to_str(), limit)


def _loaded_encoder(name: str, model: Any, missing: set[str]) -> Any:
    """Transformers gives random values to the weights that a file lacks."""
    encoder = model.get_encoder() if model.config.is_encoder_decoder else model
    used = set(map(id, encoder.parameters()))
    lacking = [
        key
        for key, weight in model.named_parameters()
        if key in missing and id(weight) in used and "pooler" not in key
    ]
    if lacking:
        raise NestnerError(
            f"the files of the encoder {name!r} lack {len(lacking)} of its weights, such as "
            f"{lacking[0]}. Save it again with Transformers' save_pretrained, or choose another."
        )
    return encoder


def _keep_case(name: str, tokenizer: Any) -> None:
    """Transformers lower-cases for a BERT that does not say otherwise, even if it is cased."""
    from transformers.models.auto.tokenization_auto import get_tokenizer_config

    pieces = [piece for piece in tokenizer.get_vocab() if not piece.startswith("[")]
    is_cased = sum(piece != piece.lower() for piece in pieces) > _CASED_SHARE * len(pieces)
    lowers = getattr(tokenizer.normalizer, "lowercase", False)
    if lowers and is_cased and "do_lower_case" not in get_tokenizer_config(name):
        log.info("The encoder's vocabulary is cased, so the text keeps its capitals.")
        tokenizer.normalizer.lowercase = False


def _classes(name: str) -> tuple[Any, Any]:
    """Early BERTs, such as deepset/gbert-base, do not state the type that the Auto classes need."""
    from transformers import AutoModel, AutoTokenizer, BertConfig, BertModel, BertTokenizerFast

    stated = BertConfig.get_config_dict(name)[0]
    is_bert = any(each.startswith("Bert") for each in stated.get("architectures") or ())
    if is_bert and "model_type" not in stated:
        return BertModel, BertTokenizerFast
    return AutoModel, AutoTokenizer


@contextmanager
def _without_conversion() -> Iterator[None]:
    """Or Transformers would ask the Hub to convert a repository's `.bin` weights."""
    previous = os.environ.get(_NO_CONVERSION)
    os.environ[_NO_CONVERSION] = "true"
    try:
        yield
    finally:
        if previous is None:
            del os.environ[_NO_CONVERSION]
        else:
            os.environ[_NO_CONVERSION] = previous


@contextmanager
def _quiet() -> Iterator[None]:
    """Without the report on the unused weights of the model's own head."""
    from transformers.utils import logging as their_log

    verbosity, had_bars = their_log.get_verbosity(), their_log.is_progress_bar_enabled()
    their_log.set_verbosity_error()
    their_log.disable_progress_bar()
    try:
        yield
    finally:
        their_log.set_verbosity(verbosity)
        if had_bars:
            their_log.enable_progress_bar()

"""Settings and pretrained parts that are small enough to train in a test."""

import string
from unittest.mock import patch

import torch
from conftest import ROOT
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

from nestner.config.settings import Config
from nestner.config.spec import ModelSpec
from nestner.training.loop import Loop

TRAIN, DEV = (ROOT / "examples" / "clinic" / f"{split}.jsonl" for split in ("train", "dev"))
TINY = {
    "encoder.table_rows": 2048,
    "encoder.dimensions": 32,
    "encoder.hidden_units": 32,
    "encoder.layers": 1,
    "head.hidden_units": 32,
    "training.learning_rate": 0.01,
    "training.epochs": 8,
    "training.trust_dev": True,
}
SPEC = ModelSpec(
    format_version=3,
    nestner_version="",
    labels=("X",),
    threshold=0.5,
    longest_entity=4,
    settings=Config(),
)


def assignments(settings):
    spelled = {True: "true", False: "false"}
    return [
        f"--set={key}={spelled[value] if isinstance(value, bool) else value}"
        for key, value in settings.items()
    ]


def until_memorised(epochs=10):
    """Within this context, training ends once dev has been perfect for so many epochs."""
    real = Loop._reason_to_stop

    def reason_to_stop(self):
        is_perfect = [epoch.f1 for epoch in self.progress.history[-epochs:]] == [1] * epochs
        return "Memorised." if is_perfect else real(self)

    return patch.object(Loop, "_reason_to_stop", reason_to_stop)


def write_transformer(folder):
    """A random BERT that spells words letter by letter, and reads only 32 pieces at a time."""
    from transformers import BertConfig, BertModel, PreTrainedTokenizerFast

    letters = string.ascii_lowercase + string.digits + string.punctuation
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", *letters, *(f"##{each}" for each in letters)]
    vocabulary = {piece: number for number, piece in enumerate(pieces)}
    tokenizer = Tokenizer(models.WordPiece(vocabulary, unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.BertNormalizer()
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    PreTrainedTokenizerFast(tokenizer_object=tokenizer, unk_token="[UNK]").save_pretrained(folder)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}
    config = BertConfig(
        vocab_size=len(pieces), num_hidden_layers=4, max_position_embeddings=34, **sizes
    )
    torch.manual_seed(0)
    BertModel(config).save_pretrained(folder)

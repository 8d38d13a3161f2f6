"""The encoders that people bring."""

import json
import shutil
from unittest.mock import Mock

import numpy as np
import pytest
import torch
from accelerate import Accelerator, PartialState
from accelerate.state import AcceleratorState
from safetensors.torch import save_file
from transformers import BertConfig, BertModel, ModernBertConfig, ModernBertModel, modeling_utils

import nestner
from nestner import NestnerError
from nestner.architectures.presets import resolve
from nestner.config.settings import EmbeddingsConfig
from nestner.export.onnx_graphs import OTHER_SAMPLE, export_embedding
from nestner.features.featurizer import Featurizer
from nestner.inference.runtime import OnnxGraphs
from nestner.networks.embeddings import transformer
from nestner.networks.embeddings.transformer import TransformerEmbeddings
from nestner.training.distributed import Processes
from nestner.training.optimizers import optimizers_for
from nestner.training.pretrained import hugging_face
from nestner.training.pretrained.loading import load_pretrained

SIZES = {"hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 2, "vocab_size": 8}


def first_piece(folder, **options):
    from tokenizers import Tokenizer

    stored = hugging_face.load_transformer(str(folder), **options).tokenizer_json
    return Tokenizer.from_str(stored).encode("Oslo", add_special_tokens=False).tokens[0]


def test_a_cased_bert_with_no_tokenizer_config_keeps_capitals(tmp_path):
    BertModel(BertConfig(num_hidden_layers=1, **SIZES)).save_pretrained(tmp_path)
    (tmp_path / "vocab.txt").write_text("[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\nOslo\noslo\na\n")
    assert first_piece(tmp_path) == "Oslo"
    assert first_piece(tmp_path, real_text=False) == "oslo"
    (tmp_path / "tokenizer_config.json").write_text(json.dumps({"do_lower_case": True}))
    assert first_piece(tmp_path) == "oslo"


def test_no_layer_of_a_model_that_normalises_first_drowns_the_others():
    ids = dict.fromkeys(
        ("pad_token_id", "bos_token_id", "eos_token_id", "cls_token_id", "sep_token_id"), 0
    )
    torch.manual_seed(0)
    model = ModernBertModel(ModernBertConfig(num_hidden_layers=3, **SIZES, **ids)).eval()
    model.layers[1].mlp.Wo.weight.data *= 1e6
    pieces = torch.tensor([[1, 2, 3]])

    def sizes(**settings):
        embedding = TransformerEmbeddings(model, EmbeddingsConfig(last_layers=3, **settings))
        return [each.std().item() for each in embedding._whole(pieces, pieces * 0 + 1).chunk(3, 2)]

    assert max(sizes()) < 1.1 * min(sizes())
    assert max(before := sizes(former_ways=("layers not normalised",))) > 10 * min(before)


@pytest.fixture
def loaded(pretrained):
    config = resolve(settings={"encoder.name": pretrained["encoder.name"]})
    return load_pretrained(config, ["a"], frozenset())


def test_a_large_encoder_is_exported_with_half_its_table(loaded, monkeypatch):
    embedding, featurize = loaded.embeddings["transformer"], Featurizer(loaded.config, loaded.files)
    embedding.attend_by("sdpa")
    whole = export_embedding("transformer", embedding, featurize)
    monkeypatch.setattr(transformer, "MOST_BYTES", transformer.exported_bytes(embedding.model))
    smaller = export_embedding("transformer", embedding, featurize)
    assert len(smaller) < len(whole)
    graphs, sample = OnnxGraphs({"whole": whole, "smaller": smaller}), featurize(OTHER_SAMPLE)
    np.testing.assert_allclose(graphs("smaller", sample)[0], graphs("whole", sample)[0], atol=1e-2)


def test_an_encoder_that_cannot_fit_is_refused(pretrained, monkeypatch):
    monkeypatch.setattr(hugging_face, "MOST_BYTES", 100)
    with pytest.raises(NestnerError, match="an ONNX file holds 2"):
        hugging_face.load_transformer(pretrained["encoder.name"])


@pytest.mark.parametrize("renamed", ["", "encoder.layer.0.output.dense.weight", "pooler"])
def test_an_encoder_whose_weights_do_not_load_is_refused(pretrained, tmp_path, renamed):
    folder = shutil.copytree(pretrained["encoder.name"], tmp_path / "bert")
    weights = BertModel.from_pretrained(folder).state_dict()
    stored = {f"x{len(key)}{key[::-1]}" if renamed in key else key: w for key, w in weights.items()}
    save_file(stored, folder / "model.safetensors", {"format": "pt"})
    if renamed == "pooler":
        assert hugging_face.load_transformer(str(folder)).model.config.model_type == "bert"
    else:
        with pytest.raises(NestnerError, match=f"lack .* of its weights, such as {renamed}"):
            hugging_face.load_transformer(str(folder))


def test_bin_weights_start_no_request_to_convert_them(pretrained, tmp_path, monkeypatch):
    """The Hub is a folder here: its repository org/bert has only `.bin` weights."""
    folder = shutil.copytree(pretrained["encoder.name"], tmp_path / "bert")
    torch.save(BertModel.from_pretrained(folder).state_dict(), folder / "pytorch_model.bin")
    (folder / "model.safetensors").unlink()
    started, resolve_files = [], modeling_utils._get_resolved_checkpoint_files

    def from_the_hub(*_, **options):
        return resolve_files(**options | {"pretrained_model_name_or_path": "org/bert"})

    def cached(_, name, **__):
        return str(folder / name) if (folder / name).exists() else None

    monkeypatch.setattr(modeling_utils, "_get_resolved_checkpoint_files", from_the_hub)
    monkeypatch.setattr(modeling_utils, "cached_file", cached)
    monkeypatch.setattr(modeling_utils, "has_file", lambda *_, **__: False)
    monkeypatch.setattr(modeling_utils, "Thread", lambda **_: Mock(start=lambda: started.append(1)))
    hugging_face.load_transformer(str(folder))
    assert not started
    BertModel.from_pretrained(folder)
    assert started


def test_training_leaves_accelerate_to_the_caller():
    Processes("cpu")
    assert not PartialState._shared_state
    try:
        assert Accelerator(cpu=True, mixed_precision="bf16").mixed_precision == "bf16"
        assert Processes("cpu").size == 1
    finally:
        AcceleratorState._reset_state(reset_partial_state=True)


def test_a_transformer_given_as_a_model_names_the_command_that_uses_it(pretrained, tmp_path):
    folder = shutil.copytree(pretrained["encoder.name"], tmp_path / "bert")
    with pytest.raises(NestnerError, match=f"--preset accurate --encoder {folder}"):
        nestner.load(folder)


def test_a_transformers_norms_and_biases_do_not_decay(loaded):
    network = torch.nn.ModuleDict(
        {"encoder": torch.nn.ModuleDict({"embeddings": torch.nn.ModuleDict(loaded.embeddings)})}
    )
    groups = optimizers_for(network, loaded.config)["dense"].param_groups
    decays = {(each.dim(), group["weight_decay"]) for group in groups for each in group["params"]}
    assert decays == {(1, 0.0), (2, 0.01)}

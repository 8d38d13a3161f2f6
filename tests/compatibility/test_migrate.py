"""Settings that no longer exist keep their meaning in the files that hold them."""

import json
import shutil

import pytest
from compatibility.stored_files import ARCHIVES

from nestner.architectures.presets import resolve
from nestner.storage.folder import read_spec

FORMER_DEFAULTS = """
encoder.tidy_text = true
embeddings.real_text = true
embeddings.normalise_layers = true
training.decay_transformer_norms = false
training.neighbour_loss_with_language_model = true
"""


def test_the_settings_file_of_an_earlier_experiment_opens(tmp_path):
    (tmp_path / "run.toml").write_text(FORMER_DEFAULTS)
    assert resolve(file=tmp_path / "run.toml") == resolve()


@pytest.mark.parametrize(
    ("section", "switch", "rules", "ways"),
    [
        ("encoder", "tidy_text", 0, ()),
        ("embeddings", "real_text", 1, ("tokens cut alone",)),
        ("embeddings", "normalise_layers", 1, ("layers not normalised",)),
    ],
)
def test_a_model_keeps_each_switch_that_it_had_off(tmp_path, section, switch, rules, ways):
    shutil.unpack_archive(ARCHIVES / "format-2.zip", tmp_path)
    config = tmp_path / "models" / "accurate" / "config.json"
    stored = json.loads(config.read_text())
    stored["settings"]["encoder"]["tidy_text"] = True
    stored["settings"][section][switch] = False
    config.write_text(json.dumps(stored))
    settings = read_spec(config.parent).settings
    assert (settings.encoder.text_rules, settings.embeddings.former_ways) == (rules, ways)

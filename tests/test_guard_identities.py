"""A file system may give a deleted input's identity to a new file."""

import shutil

import pytest

from nestner import NestnerError, guard


@pytest.mark.parametrize("heir_of", ["model", "model/config.json"])
def test_a_deleted_input_no_longer_stands_in_the_way(tmp_path, monkeypatch, heir_of):
    (tmp_path / "model").mkdir()
    (tmp_path / "model" / "config.json").touch()
    real, output = guard._identities, tmp_path / "best.toml"
    reused = real(tmp_path / heir_of)
    monkeypatch.setattr(guard, "_identities", lambda *at: reused if at == (output,) else real(*at))
    with guard.command():
        guard.reading(tmp_path / "model" / "config.json")
        with pytest.raises(NestnerError, match="input"):
            guard.check_folder(output)
        shutil.rmtree(tmp_path / "model")
        guard.check_folder(output)

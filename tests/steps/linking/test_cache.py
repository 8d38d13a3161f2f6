import random

import pytest

from nestner import Document, Entity, NestnerError
from nestner.formats.options import ReadOptions
from nestner.steps.linking import Linking, cache


@pytest.fixture(autouse=True)
def readings(tmp_path, monkeypatch):
    """The paths that were read, and not taken from the cache."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NESTNER_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(cache, "_FEWEST_NAMES", 2)
    paths, read_terms = [], cache.read_terms
    monkeypatch.setattr(
        cache, "read_terms", lambda path, *rest: paths.append(path) or read_terms(path, *rest)
    )
    (tmp_path / "names.tsv").write_text(
        "term\tlabel\tid\nGout\tDisease\tA\nAsthma\tDisease\tB\n", encoding="utf-8"
    )
    return paths


def gout(label=None, **options):
    step = Linking([(label, "names.tsv")], ReadOptions(**options))
    return step(Document("gout", [Entity(0, 4, "Disease")])).entities[0].concepts[0].id


def indexes(tmp_path):
    return list(tmp_path.glob("cache/*/*"))


def test_a_vocabulary_is_read_once_until_its_content_or_options_change(tmp_path, readings):
    assert (gout(), gout(), len(readings)) == ("A", "A", 1)
    assert (gout("Disease"), gout(encoding="cp1252"), len(readings)) == ("A", "A", 3)
    (tmp_path / "names.tsv").write_text(
        "term\tlabel\tid\nGout\tDisease\tB\nAsthma\tDisease\tA\n", encoding="utf-8"
    )
    assert gout() == "B"


def test_a_damaged_index_is_made_again(tmp_path, readings):
    gout()
    (index,) = indexes(tmp_path)
    whole, chance = index.read_bytes(), random.Random(0)
    damaged = [b"", b"text", whole[:-30], whole.replace(b"AB", b"BA")]
    for place in chance.sample(range(len(whole)), 60):
        damaged.append(whole[:place] + bytes([whole[place] ^ 0x55]) + whole[place + 1 :])
    for content in damaged:
        index.write_bytes(content)
        assert gout() == "A"
    readings.clear()
    assert (gout(), readings) == ("A", [])


def test_a_cache_that_cannot_be_written_costs_only_a_warning(tmp_path, caplog):
    (tmp_path / "cache").touch()
    assert gout() == "A"
    assert "Set NESTNER_CACHE" in caplog.text


def test_small_and_long_unused_vocabularies_are_not_kept(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "_MOST_INDEXES", 2)
    for label in "ABC":
        gout(label)
    assert len(indexes(tmp_path)) == 2
    kept = set(indexes(tmp_path))
    (tmp_path / "names.tsv").write_text("term\tlabel\tid\nGout\tDisease\tA\n", encoding="utf-8")
    assert (gout(), set(indexes(tmp_path))) == ("A", kept)


@pytest.mark.parametrize(("content", "message"), [(None, "names.tsv"), ("?\n", "no name")])
def test_a_vocabulary_without_names_is_refused(tmp_path, content, message):
    (path := tmp_path / "names.tsv").unlink()
    if content:
        path.write_text(content, encoding="utf-8")
    with pytest.raises(NestnerError, match=message):
        gout()

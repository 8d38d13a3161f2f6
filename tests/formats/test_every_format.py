"""What holds for all readers: detection, encodings, line ends, archives and damaged files."""

import gzip
import io
import json
import random
import zipfile
from contextlib import suppress

import pytest
from formats.examples import ENTITIES, EXAMPLES, found

import nestner
from nestner import NestnerError
from nestner.formats.api import stream_texts
from nestner.formats.generic.prose_files import KINDS
from nestner.formats.io import folders
from nestner.formats.registry import READERS

every_format = pytest.mark.parametrize("name", EXAMPLES)

SAVED_AS = {
    "utf-8": lambda text: text.encode(),
    "bom and crlf": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 with no mark": lambda text: text.encode("utf-16-be"),
    "windows-1252": lambda text: text.encode("cp1252"),
    "no final line end": lambda text: text.rstrip("\n").encode(),
    "blank lines at the end": lambda text: (text + "\n \n").encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
}


def saved(save, name, encode=str.encode):
    first, *_ = [save(encode(content), file) for file, content in EXAMPLES[name].items()]
    return first


def test_every_text_format_has_an_example():
    assert READERS.keys() - EXAMPLES.keys() == {"csv", "parquet", "spacy", "text", *KINDS}


@every_format
def test_a_format_is_detected_without_an_extension_however_it_was_saved(save, name):
    for way, encode in SAVED_AS.items():
        assert found(nestner.read(saved(save, name, encode))) == ENTITIES, way


@every_format
def test_naming_the_format_gives_the_same(save, name):
    path = saved(save, name)
    assert nestner.read(path, format=name) == nestner.read(path)


@every_format
def test_block_edges_change_nothing(save, monkeypatch, name):
    for way in ("bom and crlf", "utf-16", "windows-1252", "gzip"):
        path = saved(save, name, SAVED_AS[way])
        whole = nestner.read(path)
        with monkeypatch.context() as patch:
            patch.setattr(folders, "BLOCK_BYTES", 7)
            patch.setattr("nestner.formats.io.source.BLOCK_BYTES", 7)
            assert nestner.read(path) == whole, way


@every_format
def test_a_zip_reads_like_its_folder(save, name):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("__MACOSX/._a", b"\0\5\26\7")
        archive.writestr("README.md", "About this export")
        for file, content in EXAMPLES[name].items():
            archive.writestr(f"export/{file}", content)
    assert found(nestner.read(save(packed.getvalue(), "export.zip"))) == ENTITIES


@pytest.mark.parametrize("name", [name for name, files in EXAMPLES.items() if len(files) == 1])
def test_standard_input(monkeypatch, name):
    content = io.BytesIO(EXAMPLES[name]["a"].encode())
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(content))
    assert found(nestner.read("-")) == ENTITIES


@pytest.mark.parametrize("name", sorted(EXAMPLES.keys() - {"span-lines"}))
def test_annotated_files_give_their_texts_for_tagging(save, name):
    path = saved(save, name)
    assert [each.text for each in stream_texts(path)] == [each.text for each in nestner.read(path)]


SPLINTERS = [*b'\t\n\r "\\[]{}()<>|,;:#-_*09', b"\xff", b"\0", b"\\ud800", b"9" * 5000, b"-1", b"O"]
ODD_VALUES = [None, True, -1, 0, 2.5, 10**30, "", " ", "x", "\ud800", "²", [], [[]], [1], {}, [{}]]


def damaged(content, dice):
    content = bytearray(content)
    for _ in range(dice.randint(1, 3)):
        at, length = dice.randrange(len(content) + 1), dice.choice([0, 1, 1, 2, 5, 30, 9999])
        splinter, other = dice.choice(SPLINTERS), dice.randrange(len(content) + 1)
        splinter = bytes([splinter]) if isinstance(splinter, int) else splinter
        content[at : at + length] = dice.choice([b"", splinter, content[other : other + 20]])
    return bytes(content)


def with_odd_value(value, dice):
    if not value or not isinstance(value, dict | list) or dice.random() < 0.1:
        return dice.choice(ODD_VALUES)
    value = value.copy()
    key = dice.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if dice.random() < 0.1:
        del value[key]
    else:
        value[key] = with_odd_value(value[key], dice)
    return value


def survives(path, **options):
    """Reading may fail, but only with nestner's own error, and what it gives can be written."""
    with suppress(NestnerError):
        list(stream_texts(path))
    try:
        documents = nestner.read(path, **options)
    except NestnerError as error:
        return error.path is not None and len(str(error)) < 1000
    return all(each.text[e.start : e.end] == e.text for each in documents for e in each.entities)


@every_format
def test_a_damaged_file_raises_only_nestners_error(save, name, rounds):
    dice = random.Random(name)
    path = saved(save, name)
    for _ in range(rounds):
        content = damaged(EXAMPLES[name][path.name].encode(), dice)
        path.write_bytes(content)
        options = {"format": dice.choice([None, name]), "skip_bad": dice.random() < 0.2}
        assert survives(path, **options), content


@pytest.mark.parametrize("name", [n for n, f in EXAMPLES.items() if f.get("a", " ")[0] in "[{"])
def test_a_value_of_the_wrong_type_raises_only_nestners_error(save, name, rounds):
    dice, content = random.Random(name), EXAMPLES[name]["a"]
    record = json.loads(content)[0] if content[0] == "[" else json.loads(content.split("\n")[0])
    for _ in range(rounds):
        odd = with_odd_value(record, dice)
        assert survives(save([odd]), format=dice.choice([None, name])), odd


@pytest.mark.parametrize("suffix", [".zip", ".gz", ".spacy", ".parquet"])
def test_a_damaged_binary_file_raises_only_nestners_error(save, tmp_path, suffix, rounds):
    path, source = tmp_path / f"packed{suffix}", saved(save, "jsonl")
    if suffix == ".zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr(zipfile.ZipInfo("a.jsonl"), source.read_bytes(), zipfile.ZIP_DEFLATED)
    elif suffix == ".parquet":
        import pyarrow.json
        import pyarrow.parquet

        pyarrow.parquet.write_table(pyarrow.json.read_json(source), path)
    else:
        nestner.write(nestner.read(source), path)
    assert found(nestner.read(path)) == ENTITIES
    dice, whole = random.Random(suffix), path.read_bytes()
    for _ in range(rounds):
        content = bytearray(whole)
        content[dice.randrange(len(whole))] = dice.randrange(256)
        path.write_bytes(content if dice.random() < 0.8 else damaged(whole, dice))
        assert survives(path), path.read_bytes()

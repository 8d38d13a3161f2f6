import gzip
import io
import zipfile

import pytest

import nestner
from nestner import NestnerError
from nestner.charsets import decode
from nestner.formats.detection import detect
from nestner.formats.io import limits
from nestner.formats.io.folders import open_file
from nestner.formats.io.source import Reading

RECORD = '{"text": "%s", "entities": []}\n'


def zipped(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return packed.getvalue()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "nothing in it"),
        (b"\xef\xbb\xbf \r\n", "nothing in it"),
        (b"[]", "no annotated document"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "binary"),
        (b"%PDF-1.7\n", "nestner predict"),
        (b"Seen in Oslo today.\n", "nestner predict"),
        (b"Seen in Oslo, type O\nand sent home the next day\n", "nestner predict"),
        (zipped({"[Content_Types].xml": ""}), "Save it as .docx or PDF"),
        (zipped({"a": RECORD})[:-30], "zip file is damaged"),
        (gzip.compress(RECORD.encode() * 9, mtime=0)[:-9], "cut short"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_with_no_annotations_says_why(refusal, content, cause):
    message = refusal(content, "gold")
    assert "gold: " in message
    assert cause in message


def test_the_table_of_entities_is_no_corpus(refusal):
    assert "without their texts" in refusal('"document","start","end","label"\n', "found.csv")


def test_a_missing_file_and_an_empty_folder(tmp_path):
    with pytest.raises(NestnerError, match="gone: there is no such file"):
        nestner.read(tmp_path / "gone")
    with pytest.raises(NestnerError, match="no annotated document"):
        nestner.read(tmp_path)


def test_a_misspelt_format(refusal):
    assert "Did you mean 'doccano'" in refusal(RECORD, format="docano")


def test_a_damaged_file_in_a_folder_is_not_passed_over(save):
    save(RECORD % "a", "in/a.jsonl")
    folder = save("Traceback (most recent call last):", "in/b.jsonl").parent
    with pytest.raises(NestnerError, match=r"b\.jsonl, line 1"):
        nestner.read(folder)
    assert len(nestner.read(folder, skip_bad=True)) == 1


@pytest.mark.parametrize(
    ("text", "encoding"), [("Москва и Осло", "cp1251"), ("南京大学", "gb18030")]
)
def test_other_encodings_are_refused_unless_named(load, refusal, text, encoding):
    content = (RECORD % "a" * 100 + RECORD % text * 3).encode(encoding)
    assert "line 101: the bytes here are not valid utf-8" in refusal(content)
    assert load(content, encoding=encoding)[-1].text == text


@pytest.mark.parametrize(
    "text",
    [
        "„groß“",
        "«\xa0été\xa0»\xa0:",
        "Søren på Ærø",
        "AÇÃO ÉÈ",
        "5 µg at 37 °C ± 2",
        "Crohn’s",
        "Þórður",
        "a\xa0b",
    ],
)
def test_little_evidence_does_not_refuse_windows_1252(load, text):
    assert load((RECORD % text).encode("cp1252"))[0].text == text


def test_windows_1252_is_reported_even_when_it_starts_late(load, caplog):
    assert load((RECORD % "a" * 3000 + RECORD % "“Zoë”").encode("cp1252"))[-1].text == "“Zoë”"
    assert "read 1 file as Windows-1252" in caplog.text


def test_a_stray_byte_in_utf8_names_its_line(refusal):
    content = (RECORD % "Zoë and José").encode() + (RECORD % "Zoë").encode("cp1252")
    assert "line 2: the bytes here are not valid utf-8" in refusal(content)
    assert "line 102: the bytes" in refusal((RECORD % "Zoë").encode() * 100 + content)
    with pytest.raises(NestnerError, match="a, line 2"):
        decode(content, "a")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_a_whole_file_is_decoded_like_a_stream(encoding):
    assert decode("label = 'Zoë'\n".encode(encoding), "a") == "label = 'Zoë'\n"


def test_an_archive_past_the_limit_is_refused_before_it_is_parsed(monkeypatch, save):
    monkeypatch.setattr(limits, "EXPANDED_BYTES", 5_000_000)
    source = open_file(str(save(gzip.compress(b"\n" * 6_000_000))), Reading())
    monkeypatch.delattr("nestner.formats.io.source.Source._open")
    with pytest.raises(NestnerError, match="expands to more than"):
        detect(source)


@pytest.mark.parametrize("start", [b'{"text": "', b'[{"text": "', b"<set><article>"])
def test_the_limit_on_a_record(monkeypatch, refusal, start):
    monkeypatch.setattr(limits, "RECORD_BYTES", 100_000)
    assert "longer than the limit" in refusal(start + b"a" * 1_000_000)


@pytest.mark.parametrize("pack", [gzip.compress, lambda content: zipped({"a.jsonl": content})])
def test_the_limit_on_expansion(monkeypatch, refusal, pack):
    monkeypatch.setattr(limits, "EXPANDED_BYTES", 100_000)
    assert "expands to more than" in refusal(pack(b" " * 5_000_000))


@pytest.mark.parametrize("name", ["a.ann", "a.conll", "a.conllu", "a.json", "a.csv", "a.pubtator"])
@pytest.mark.parametrize("filler", [" ", '",', "=", "(", "1 "])
def test_a_long_monotonous_line_does_not_stall_a_pattern(save, refusal, name, filler):
    save("text", "a.txt")
    assert name in refusal("T1\tX" + filler * 15_000 + "x\n", name)


def test_a_zip_is_never_unpacked(load, tmp_path):
    assert len(load(zipped({"../../escaped.jsonl": RECORD % "a"}), "deep/er/a.zip")) == 1
    assert [file.name for file in tmp_path.rglob("*.*")] == ["a.zip"]


def test_a_missing_extra_gives_the_install_command(monkeypatch, refusal):
    monkeypatch.setattr("nestner.extras.find_spec", lambda module: None)
    assert '".[parquet]"' in refusal(b"PAR1\x15\0")

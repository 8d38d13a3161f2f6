import gzip

import numpy as np
import pytest
from gensim.models import KeyedVectors
from hypothesis import given
from hypothesis import strategies as st

from nestner import NestnerError
from nestner.training.pretrained.vector_file import read_vectors

WORDS = ["the", "Größe", "中", "12"]
TABLE = np.random.default_rng(0).normal(size=(4, 3)).astype(np.float32)


@pytest.mark.parametrize("name", ["vectors", "vectors.gz"])
@pytest.mark.parametrize("zipped", [False, True])
@pytest.mark.parametrize("options", [{}, {"binary": True}, {"write_header": False}])
def test_gensims_files_are_read(tmp_path, options, zipped, name):
    vectors, path = KeyedVectors(3), tmp_path / "vectors"
    vectors.add_vectors(WORDS, TABLE)
    vectors.save_word2vec_format(str(path), **options)
    if zipped:
        path.write_bytes(gzip.compress(path.read_bytes()))
    path = path.rename(tmp_path / name)
    words, table = read_vectors(path, 9)
    assert words == WORDS
    np.testing.assert_allclose(table, TABLE)
    assert read_vectors(path, 2)[0] == WORDS[:2]


@pytest.mark.parametrize(
    "content",
    [
        b"\xef\xbb\xbf2 2\r\na 1 2 \r\n. . . 3 4 \r\n\r\n",
        b"a\t1\t2\n. . .\t3\t4",
        b"2 2\na " + np.float32([1, 2]).tobytes() + b"\n. " + np.float32([3, 4]).tobytes() + b"\n",
    ],
)
def test_files_as_other_programs_save_them(tmp_path, content):
    (tmp_path / "vectors").write_bytes(content)
    words, table = read_vectors(tmp_path / "vectors", 9)
    assert ([word[0] for word in words], table.tolist()) == (["a", "."], [[1, 2], [3, 4]])


@pytest.mark.parametrize("one", [b"1\n", np.float32(1).tobytes()])
def test_words_may_be_repeated_or_in_windows_1252(tmp_path, one):
    entries = [word + b" " + one for word in (b"a", b"a", b"caf\xe9")]
    (tmp_path / "vectors").write_bytes(b"3 1\n" + b"".join(entries))
    words, table = read_vectors(tmp_path / "vectors", 9)
    assert (set(words), table.tolist()) == ({"a", "café"}, [[1]] * len(words))


@pytest.mark.parametrize("words", [["Größe", "für"], ["слово", "дом"], ["中国", "人"]])
def test_a_word_that_was_cut_in_a_letter_spoils_no_other(tmp_path, words):
    stored = [*map(str.encode, words), "aü".encode()[:-1]]
    (tmp_path / "vectors").write_bytes(b"".join(word + b" 1\n" for word in stored))
    assert read_vectors(tmp_path / "vectors", 9)[0][:2] == words


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "holds no vectors"),
        (b"a 1 2\nb 3\n", "line 2 has 1 numbers, and not 2"),
        (b"a 1 2\nb 3 4 5\n", "line 2 has 3 numbers, and not 2"),
        (b"2 3\na 1 2\nb 3 4\n", "line 2 has 2 numbers, and not 3"),
        (b"3 2\na 1 2\nb 3 4\n", "promises 3 vectors, but there are 2"),
        (b"a 1,5 2\n", "could not convert.*1,5"),
        (b"a 1 nan\n", "'a' holds NaN"),
        (b"a\nb\n", "line 1 has 0 numbers"),
        (b"1 2\na " + np.float32([1, 2]).tobytes()[:6], "unexpected end"),
        (b"\xba\x16\x4f\x2f\x0c\0\0\0", r"Give its \.vec file"),
        ("a 1 2".encode("utf-16"), "UTF-16"),
        (gzip.compress(b"a 1 2\n" * 9, mtime=0)[:-9], "cannot read"),
    ],
)
def test_bad_files_are_explained(tmp_path, content, message):
    (tmp_path / "vectors").write_bytes(content)
    with pytest.raises(NestnerError, match=f"vectors.*{message}"):
        read_vectors(tmp_path / "vectors", 99)


@given(st.lists(st.sampled_from([b"1", b"2", b" ", b"\n", b"a", b"\0", b"\xff", b"e99", b"."])))
def test_any_bytes_give_vectors_or_our_own_error(tmp_path_factory, pieces):
    path = tmp_path_factory.getbasetemp() / "fuzzed-vectors"
    path.write_bytes(b"".join(pieces))
    try:
        words, table = read_vectors(path, 9)
    except NestnerError:
        return
    assert len(words) == len(table) > 0
    assert np.isfinite(table).all()

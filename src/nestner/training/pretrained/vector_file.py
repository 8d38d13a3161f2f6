"""Reading word vectors: word2vec (text and binary), GloVe and fastText's `.vec`, or gzips."""

import gzip
import re
import zlib
from collections.abc import Iterator
from io import BufferedIOBase
from itertools import islice
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np
from numpy.typing import NDArray

from nestner.charsets import encoding_of
from nestner.errors import NestnerError
from nestner.log import log

Vector = NDArray[np.float32]

# Vectors are exported in half precision.
_LARGEST_VALUE = 65_000
_EXPECTED = "Give word2vec, GloVe or fastText .vec vectors."


def read_vectors(path: Path, limit: int) -> tuple[list[str], Vector]:
    """The first `limit` words, and their vectors. The files list frequent words first."""
    try:
        with path.open("rb") as probe:
            is_zipped = probe.read(2) == b"\x1f\x8b"
        with gzip.open(path) if is_zipped else path.open("rb") as stream:
            entries = list(islice(_entries(stream, limit + 1), limit + 1))
    except (OSError, EOFError, zlib.error, ValueError, MemoryError) as error:
        cause = getattr(error, "strerror", None) or error
        raise NestnerError(f"cannot read the word vectors: {cause}. {_EXPECTED}", path) from None
    if not entries:
        raise NestnerError(f"the file holds no vectors. {_EXPECTED}", path)
    if len(entries) > limit:
        note = "%s: using the first %d vectors (embeddings.vector_limit)."
        log.info(note, path, limit)
    # word2vec cuts long words in the middle of a letter, which must not stop the run.
    encoding = encoding_of(b" ".join(word for word, _ in entries if not word.isascii())) or "utf-8"
    words = [word.decode(encoding, errors="replace") for word, _ in entries[:limit]]
    table = np.stack([vector for _, vector in entries[:limit]])
    if len(bad := np.flatnonzero(~(np.abs(table) < _LARGEST_VALUE).all(axis=1))):
        raise NestnerError(f"the vector of {words[bad[0]]!r} holds NaN or a huge number.", path)
    return words, table


def _entries(stream: BufferedIOBase, limit: int) -> Iterator[tuple[bytes, Vector]]:
    start = stream.read(4096)
    stream.seek(3 if start.startswith(b"\xef\xbb\xbf") else 0)
    if start.startswith(b"\xba\x16\x4f\x2f"):
        raise ValueError("this is a whole fastText model. Give its .vec file")
    if start.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise ValueError("this is UTF-16 text. Save it as UTF-8")
    header = re.match(rb"(?:\xef\xbb\xbf)?[ \t]*(\d{1,12})[ \t]+([1-9]\d{0,4})[ \t\r]*\n", start)
    promised, width = map(int, header.groups()) if header else (0, 0)
    is_text = re.match(rb".*\n.*[ \t]-?\d\.\d{2,}\s", start)
    if header and not is_text and re.search(rb"[\x00-\x08\x0e-\x1f]", start):
        from gensim.models import KeyedVectors

        with TemporaryFile() as head:  # gensim takes no stream, and unzips by name
            head.write(stream.read(4096 + min(limit, promised) * (4 * width + 256)))
            head.seek(0)
            read = KeyedVectors.load_word2vec_format(
                head.fileno(), binary=True, encoding="latin-1", limit=limit
            )
        yield from ((word.encode("latin-1"), read[word]) for word in read.key_to_index)
        return
    # gensim's text reader refuses tabs and GloVe's words with spaces, and fills in a cut line.
    count = 0
    for number, line in islice(enumerate(stream, 1), bool(header), None):
        if fields := line.split():
            width, count = width or max(len(fields) - 1, 1), count + 1
            words = fields[:-width]
            # The word may be a bare space, but its last part is never a further number.
            is_long = len(words) > 1 and re.fullmatch(rb"[-+]?\d*\.?\d+(e[-+]?\d+)?", words[-1])
            if is_long or len(fields) + line[:1].isspace() <= width:
                raise ValueError(f"line {number} has {len(fields) - 1} numbers, and not {width}")
            with np.errstate(over="ignore"):
                vector = np.array(fields[-width:], dtype=np.float32)
            yield b" ".join(words), vector
    if header and count != promised:
        raise ValueError(f"the header promises {promised:,} vectors, but there are {count:,}")

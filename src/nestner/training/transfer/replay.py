"""Text of the earlier model's own kind, which a run sees again beside its new data."""

from pathlib import Path
from typing import NamedTuple

from nestner.document import Document
from nestner.formats.api import ReadOptions, stream_texts

# Sentences that were written for this purpose, each file for the bundled models of one kind.
SAMPLES = {path.stem: path for path in (Path(__file__).parent / "samples").glob("*.txt")}
SAMPLE_OF_BUNDLED = {
    "biomedical": "biomedical",
    "english": "english",
    "genia": "biomedical",
    "germeval": "german",
    "litbank": "english",
}
_HELD_OUT_EVERY = 5


class Replay(NamedTuple):
    """The texts that are `held_out` show how far the earlier answers moved."""

    learned: list[Document]
    held_out: list[Document]


def replay_texts(name: str) -> Replay:
    """`name` is that of a sample, or a file or folder of raw text, or else empty."""
    if name in SAMPLES:
        texts = [Document(line) for line in SAMPLES[name].read_text("utf-8").splitlines()]
    else:
        texts = [Document(each.text) for each in stream_texts(name, ReadOptions())] if name else []
    held_out = texts[_HELD_OUT_EVERY - 1 :: _HELD_OUT_EVERY]
    return Replay([each for n, each in enumerate(texts, 1) if n % _HELD_OUT_EVERY], held_out)

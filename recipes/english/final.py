"""Writes the student as the bundled model:  python final.py FOLDER OUTPUT"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec.structs import replace

import nestner
from nestner.export.deployment import write_int8
from nestner.storage.destination import Destination
from nestner.storage.folder import CARD_FILE, read_model

# Its own dev data chooses 0.3, and loses one point at this. The dev set of uner-english, a kind
# of text that it has not seen, gains three.
THRESHOLD = 0.5
TOLERANCE = 0.5


def main(folder: Path, output: Path) -> None:
    spec, files = read_model(folder / "student")
    card = (folder / "student" / CARD_FILE).read_text(encoding="utf-8")
    dev = nestner.read(folder / "gold-dev.jsonl")
    with TemporaryDirectory() as scratch:
        stricter = Destination(Path(scratch, "model"), resume=False, overwrite=False)
        stricter.save(replace(spec, threshold=THRESHOLD), files, card)
        write_int8(stricter.folder, dev, TOLERANCE, Destination(output, False, overwrite=True), 1)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))

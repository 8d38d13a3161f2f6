"""Writes the student as the bundled model:  python final.py FOLDER OUTPUT"""

import sys
from pathlib import Path

import nestner
from nestner.export.deployment import write_int8
from nestner.storage.destination import Destination

TOLERANCE = 0.5


def main(folder: Path, output: Path) -> None:
    dev = nestner.read(folder / "gold-dev.jsonl")
    write_int8(folder / "student", dev, TOLERANCE, Destination(output, False, overwrite=True), 1)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))

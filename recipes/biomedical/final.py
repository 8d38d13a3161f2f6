"""Writes the student as the bundled model:  python final.py FOLDER OUTPUT"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec.structs import replace

import nestner
from nestner.config.keys import with_settings
from nestner.export.deployment import write_int8
from nestner.storage.destination import Destination
from nestner.storage.folder import CARD_FILE, read_model

TOLERANCE = 0.5


def main(folder: Path, output: Path) -> None:
    spec, files = read_model(folder / "student")
    card = (folder / "student" / CARD_FILE).read_text(encoding="utf-8")
    # A run that starts from this model takes its settings, and its CPU may lack bfloat16.
    settings = with_settings(spec.settings, {"training.precision": "auto"}, None)
    dev = nestner.read(folder / "gold-dev.jsonl")
    with TemporaryDirectory() as scratch:
        portable = Destination(Path(scratch, "model"), resume=False, overwrite=False)
        portable.save(replace(spec, settings=settings), files, card)
        write_int8(portable.folder, dev, TOLERANCE, Destination(output, False, overwrite=True), 1)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))

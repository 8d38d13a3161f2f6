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

# Its own dev data chooses a lower one. This suits the dev sets of corpora that it has not seen.
THRESHOLD = 0.5
TOLERANCE = 0.5
STEPS = {
    "layout": {},
    "names": {
        "rivals": ["EVENT", "LOC", "MISC", "ORG", "PER", "PRODUCT", "WORK"],
        "person": "PER",
    },
    "overlaps": {"disjoint_labels": ["DATE", "EVENT", "MISC", "PER", "PRODUCT", "WORK"]},
}
# A run that starts from this model takes its settings, and these suited only its own run.
USUAL = {
    "training.precision": "auto",
    "training.learning_rate": 4e-3,
    "training.teacher_weight": 0.5,
    "training.checkpoint_seconds": 60.0,
}


def main(folder: Path, output: Path) -> None:
    spec, files = read_model(folder / "student")
    card = (folder / "student" / CARD_FILE).read_text(encoding="utf-8")
    settings = with_settings(spec.settings, USUAL, None)
    spec = replace(spec, threshold=THRESHOLD, steps=STEPS, settings=settings)
    dev = nestner.read(folder / "gold-dev.jsonl")
    with TemporaryDirectory() as scratch:
        finished = Destination(Path(scratch, "model"), resume=False, overwrite=False)
        finished.save(spec, files, card)
        write_int8(finished.folder, dev, TOLERANCE, Destination(output, False, overwrite=True), 1)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))

"""The teacher reads a part of the text:  python answers.py FOLDER PART PARTS

Its answers are kept, so that the parts can run side by side, and a student can be trained again.
"""

import sys
from pathlib import Path

from conventions import split_path

import nestner
from nestner import Document
from nestner.teachers.models import ModelTeacher

# Their labels follow other conventions, so only their text is used.
RAW_DOCUMENTS = {"re3d": None, "litbank": 30}


def asked(folder: Path) -> list[str]:
    """Not the sentences whose gold leaves it little to add."""
    texts = [
        each.text
        for each in nestner.read(folder / "gold-train.jsonl")
        if each.meta["corpus"] != "multiconer2"
        and not (each.meta["corpus"].startswith("few-nerd") and each.annotated.stretches is None)
    ]
    for name, most in RAW_DOCUMENTS.items():
        texts += [each.text for each in nestner.read(split_path(name, "train"))[:most]]
    return list(dict.fromkeys(texts))


def main(folder: Path, part: int, parts: int) -> None:
    teacher = ModelTeacher([folder / "teacher-int8"], threads=1)
    texts = list(map(Document, asked(folder)[part - 1 :: parts]))
    nestner.write(teacher.pipe(texts), folder / f"answers-{part}.jsonl")


if __name__ == "__main__":
    main(Path(sys.argv[1]), *map(int, sys.argv[2:]))

"""The first release's `english` reads the training text:  python answers.py FOLDER

It supplies the labels that a corpus did not look for. Its answers are kept, so that a student can
be trained again.
"""

import sys
from pathlib import Path

import nestner
from nestner import Document
from nestner.teachers.models import ModelTeacher


def main(folder: Path) -> None:
    gold = nestner.read(folder / "gold-train.jsonl")
    texts = dict.fromkeys(each.text for each in gold if each.meta["corpus"] != "multiconer2")
    teacher = ModelTeacher([folder / "first"], threads=1)
    nestner.write(teacher.pipe(list(map(Document, texts))), folder / "answers.jsonl")


if __name__ == "__main__":
    main(Path(sys.argv[1]))

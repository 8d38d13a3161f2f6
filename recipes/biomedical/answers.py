"""The teacher reads the chosen text:  python answers.py FOLDER

Its answers are kept in parts, so that a run can go on, and a student can be trained again.
"""

import sys
from pathlib import Path

import nestner
from nestner import Document
from nestner.teachers.models import ModelTeacher

PARTS = 10


def main(folder: Path) -> None:
    teacher = ModelTeacher([folder / "teacher-int8"], threads=1)
    asked = [Document(each.text) for each in nestner.read(folder / "questions.jsonl")]
    for part in range(PARTS):
        if not (path := folder / f"answers-{part}.jsonl").exists():
            nestner.write(teacher.pipe(asked[part::PARTS]), path)


if __name__ == "__main__":
    main(Path(sys.argv[1]))

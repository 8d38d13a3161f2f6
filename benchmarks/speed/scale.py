"""Time and peak memory of `nestner predict` as its input grows, and the wait for a first result.

python -m benchmarks.speed.scale
"""

import json
import subprocess
import tempfile
from pathlib import Path

from benchmarks.harness import NESTNER, ROOT, measure

ABSTRACT = (ROOT / "examples" / "abstract.txt").read_text().strip()


def write_document(path: Path, megabytes: int) -> None:
    """One paragraph with no line end, dense in entities: the hardest shape for memory."""
    with path.open("w") as file:
        for _ in range(megabytes * 1_000_000 // (len(ABSTRACT) + 1)):
            file.write(f"{ABSTRACT} ")


def write_stream(path: Path, texts: int) -> None:
    """Every text has words that no other has."""
    with path.open("w") as file:
        for number in range(texts):
            text = f"The ab{number} gene and the Q{number}x promoter are active in human T cells."
            print(json.dumps({"text": text}), file=file)


def main() -> None:
    starts = [
        measure([*NESTNER, "predict", "--text", ABSTRACT], threads=1, stdout=subprocess.DEVNULL)
        for _ in range(5)
    ]
    rows = [("one short text, start to exit", sorted(starts, key=lambda cost: cost.seconds)[2])]
    cases = [(f"one document of {size} MB", "txt", write_document, size) for size in (1, 10)]
    cases += [(f"{size:,} texts", "jsonl", write_stream, size) for size in (10_000, 100_000)]
    with tempfile.TemporaryDirectory() as folder:
        for name, suffix, write, size in cases:
            source, output = Path(folder, f"in.{suffix}"), Path(folder, "out.jsonl")
            write(source, size)
            command = [*NESTNER, "predict", source, "-o", output, "--overwrite"]
            rows.append((name, measure(command, threads=1)))
    print("| Input | Seconds | Peak MB |\n|---|---|---|")
    for name, cost in rows:
        print(f"| {name} | {cost.seconds:.2f} | {cost.peak_megabytes:.0f} |")


if __name__ == "__main__":
    main()

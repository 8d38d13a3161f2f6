"""What the benchmarks share: finding corpora, and measuring a child process."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import IO

ROOT = Path(__file__).resolve().parent.parent
CORPORA = Path(os.environ.get("NESTNER_CORPORA", ROOT.parent / "shared" / "corpora"))
NESTNER = [sys.executable, "-m", "nestner"]
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


@dataclass
class Cost:
    seconds: float
    cpu_seconds: float
    peak_megabytes: float


def split_path(corpus: str, split: str) -> Path:
    """The file or folder named `split` in a corpus folder, given by path or by name."""
    folder = Path(corpus) if Path(corpus).is_dir() else CORPORA / corpus
    found = [path for path in folder.glob(f"{split}*") if path.name.partition(".")[0] == split]
    if len(found) != 1:
        sys.exit(f"{folder} must hold one file or folder named {split}: see docs/corpora.md")
    return found[0]


def tagging(system: str, model, texts: Path, output: Path, cores: int = 1) -> tuple[float, Cost]:
    """The seconds that tag.py spends on tagging, and the cost of its whole process."""
    with tempfile.TemporaryFile("w+") as seconds:
        command = [
            sys.executable,
            ROOT / "benchmarks/speed/tag.py",
            system,
            model,
            texts,
            output,
            cores,
        ]
        cost = measure(command, threads=cores, stdout=seconds)
        seconds.seek(0)
        return float(seconds.read()), cost


def points(ratio: float | None) -> str:
    return "" if ratio is None else f"{100 * ratio:.1f}"


def spread(ratios: list[float]) -> str:
    return f"{statistics.median(ratios):.1f} ({min(ratios):.1f} to {max(ratios):.1f})"


def measure(command: list, *, threads: int, stdout: IO | None = None) -> Cost:
    """Run `command` to its end, with its numeric libraries held to `threads` threads."""
    environment = os.environ | dict.fromkeys(_THREAD_VARIABLES, str(threads))
    # These force old kernels on NumPy, which would slow the peer unfairly.
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        environment.pop(name, None)
    started = time.perf_counter()
    child = subprocess.Popen(list(map(str, command)), env=environment, stdout=stdout or sys.stderr)
    _, status, usage = os.wait4(child.pid, 0)
    seconds = time.perf_counter() - started
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        sys.exit(f"failed with status {child.returncode}: {' '.join(map(str, command))}")
    bytes_per_unit = 1 if sys.platform == "darwin" else 1024
    return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * bytes_per_unit / 1e6)

"""How long the page of `nestner label` waits for the next passage, while the model retrains.

python -m benchmarks.labelling.waits germeval -m germeval
"""

import argparse
import statistics
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import nestner
from benchmarks.harness import split_path
from benchmarks.labelling.client import numbered, user_of

PASSAGES = 200
# A person is slower, but the model is retrained all the while in either case.
PAUSE_SECONDS = 0.2


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("-m", "--model", required=True)
    given = parser.parse_args()
    gold = nestner.read(split_path(given.corpus, "train"))
    gold, waits = numbered(gold, {e.label for each in gold for e in each.entities}), []
    with TemporaryDirectory() as work, user_of(Path(work, "p"), gold, "-m", given.model) as user:
        shown = user.ask("open")["passage"]
        while len(waits) < PASSAGES:
            time.sleep(PAUSE_SECONDS)
            started = time.perf_counter()
            answer = user.accept(shown)
            if answer["status"]["is_busy"]:
                waits.append(1000 * (time.perf_counter() - started))
            shown = answer["passage"]
    print(f"Median {statistics.median(waits):.0f} ms, longest {max(waits):.0f} ms")


if __name__ == "__main__":
    main()

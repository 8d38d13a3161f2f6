"""Rebuilds a table of docs/benchmarks.md: trains and scores its rows, and prints it in Markdown.

    python -m benchmarks.tables accuracy --work FOLDER
    python -m benchmarks.tables accuracy --work FOLDER --only germeval-bundled

tables.toml declares the runs and the tables. The same command resumes: a finished run in --work
is kept, and an interrupted one goes on from its checkpoint.
"""

import argparse
import json
import re
import shlex
import statistics
import sys
import tomllib
from pathlib import Path
from string import Template

import nestner
from benchmarks.harness import CORPORA, NESTNER, ROOT, measure, points, split_path
from nestner.evaluation.api import compare
from nestner.storage.folder import read_spec
from nestner.storage.locate import locate

DECLARED = tomllib.loads((Path(__file__).with_name("tables.toml")).read_text(encoding="utf-8"))
RUNS = DECLARED["runs"]
AVERAGED = ("Dev F1", "Precision", "Recall", "Test F1", "Nested", "Whole nestings", "Calibration")
FOLDERS = {"CORPORA": CORPORA.resolve(), "RECIPES": ROOT / "recipes"}


class Work:
    """The run NAME has its model in the folder NAME, and its command and scores beside it."""

    def __init__(self, folder: Path, corpus: str | None, flags: str):
        self.folder, self.corpus, self.flags = folder, corpus, shlex.split(flags)
        folder.mkdir(parents=True, exist_ok=True)

    def split(self, name: str, split: str) -> Path:
        corpus = self.corpus or RUNS[name]["corpus"]
        return split_path(
            *DECLARED["corpora"].get(corpus, {}).get(split, (corpus, split))
        ).resolve()

    def model(self, name: str, seed: int = 0) -> Path:
        """The run's model. It is made first, after every run that it names as @OTHER."""
        if "bundled" in RUNS[name]:
            return locate(RUNS[name]["bundled"])
        verb, *words = shlex.split(RUNS[name]["command"])
        words = [Template(word).substitute(FOLDERS) for word in words]
        words = [re.sub(r"@([\w-]+)", lambda at: str(self.model(at[1])), word) for word in words]
        if verb == "train":
            words = [self.split(name, "train"), *words, *self.flags]
            if "seeds" in RUNS[name]:
                words.append(f"--seed={seed}")
        if verb == "pretrain":
            words += [split_path(*each.split("/")) for each in RUNS[name]["texts"]]
        else:
            words.append(f"--dev={self.split(name, 'dev')}")
        command = [verb, "--threads=1", *map(str, words)]
        output = self.folder / (f"{name}-{seed}" if seed else name)
        pinned, checkpoint = (Path(f"{output}.{each}") for each in ("command", "checkpoint"))
        if pinned.exists() and pinned.read_text() != shlex.join(command):
            sys.exit(f"{output} was started by another command: choose another --work")
        pinned.write_text(shlex.join(command))
        if not output.exists() or checkpoint.exists():
            resume = ["--resume"] if checkpoint.exists() and verb != "pretrain" else []
            measure([*NESTNER, *command, "-o", output, *resume], threads=1)
        return output

    def cells(self, name: str) -> dict[str, str]:
        """With several seeds, the scores are their mean, and the gains have their range."""
        runs = [self.record(name, seed) for seed in range(RUNS[name].get("seeds", 1))]
        cells = {"Corpus": f"`{RUNS[name]['corpus']}`"} | runs[0]
        if len(runs) > 1:
            scores = {key: [float(run[key]) for run in runs] for key in AVERAGED}
            cells |= {key: f"{statistics.fmean(each):.1f}" for key, each in scores.items()}
            cells["Seeds"] = f"{min(scores['Test F1'])} to {max(scores['Test F1'])}"
            del cells["95% interval"]
            if "over" in RUNS[name]:
                gains = sorted(float(run["Gain"].split()[0]) for run in runs)
                cells["Gain"] = f"{statistics.fmean(gains):+.1f} ({gains[0]} to {gains[-1]})"
        return cells

    def record(self, name: str, seed: int) -> dict[str, str]:
        model, record = self.model(name, seed), self.folder / f"{name}-{seed}.json"
        if not record.exists():
            record.write_text(json.dumps(self.scored(name, model, seed)))
        return json.loads(record.read_text())

    def scored(self, name: str, model: Path, seed: int) -> dict[str, str]:
        """A run `over` another also gets its gain in test F1, with a paired interval."""
        tagger = nestner.load(model)
        dev, gold = (nestner.read(self.split(name, split)) for split in ("dev", "test"))
        systems, gain = {}, ""
        if over := RUNS[name].get("over"):
            systems[over] = nestner.load(self.model(over, seed)).pipe(gold)
        comparison = compare(gold, systems | {name: tagger.pipe(gold)}, intervals=True)
        test = comparison.reports[name]
        if over:
            change = comparison.differences[name]["overall"]
            gain = f"{100 * change.f1:+.1f} ({' to '.join(map(points, change.interval))})"
        interval = " to ".join(map(points, test.overall.interval or ()))
        spec = read_spec(model)
        seconds, knows_dev = spec.training_seconds, spec.settings.training.refit
        on_dev = None if knows_dev else nestner.evaluate(dev, tagger.pipe(dev)).overall.f1
        return {
            "Dev F1": points(on_dev),
            "Precision": points(test.overall.precision),
            "Recall": points(test.overall.recall),
            "Test F1": points(test.overall.f1),
            "95% interval": interval,
            "Gain": gain,
            "Nested": points(test.nested.f1),
            "Whole nestings": points(test.nesting.f1),
            "Calibration": points(test.calibration.error),
            "Minutes": f"{seconds / 60:.0f}" if seconds else "",
        }


def main(given: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=DECLARED["tables"])
    parser.add_argument("--work", type=Path, required=True, help="where the models go")
    parser.add_argument("--only", nargs="+", choices=RUNS, metavar="RUN", help="these rows only")
    parser.add_argument("--corpus", help="for a trial: one small corpus in place of every other")
    parser.add_argument("--flags", default="", help="for a trial: more flags for every training")
    arguments = parser.parse_args(given)
    work = Work(arguments.work.resolve(), arguments.corpus, arguments.flags)
    table = DECLARED["tables"][arguments.table]
    rows = [row for row in table["rows"] if row["run"] in (arguments.only or RUNS)]
    cells = [work.cells(row["run"]) | row for row in rows]
    lines = [table["columns"], *([row.get(key, "") for key in table["columns"]] for row in cells)]
    header, *body = (f"| {' | '.join(line)} |" for line in lines)
    print(header, "|---" * len(table["columns"]) + "|", *body, sep="\n")


if __name__ == "__main__":
    main()

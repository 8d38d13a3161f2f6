"""`accurate` against a plain fine-tuning script, on CrossNER's domains with 100 dev sentences.

    python -m benchmarks.few_labels.crossner --work FOLDER --domains music --seeds 0

A finished run is kept in --work, so the same command resumes.
"""

import argparse
import json
import statistics
import sys
from pathlib import Path

import nestner
from benchmarks.harness import NESTNER, measure, split_path

DOMAINS = ("music", "ai", "politics", "science")
DEV_SENTENCES = 100
FLAGS = {
    "fast": [],
    "from-english": ["--start-from=english", "--set=training.keep_labels=false"],
    "accurate": ["--preset=accurate", "--encoder=FacebookAI/roberta-base"],
}
SYSTEMS = ("plain", *FLAGS, "student")
STUDENT = ["--lines", "--raw-words=300000", "--start-from=english", "--epochs=10"]


def command_for(system, domain, seed, work, few):
    """A student's teacher is the int8 export of `accurate`."""
    if system != "student":
        return ["train", *FLAGS[system]]
    result("accurate", domain, seed, work)
    teacher = work / f"accurate-{domain}-{seed}"
    if not (int8 := work / f"{teacher.name}-int8").exists():
        flags = ["--int8", f"--dev={few}", "--tolerance=2", "--threads=1"]
        measure([*NESTNER, "export", teacher, "-o", int8, *flags], threads=1)
    return ["distill", "--teacher", int8, "--raw", split_path("raw", "wikipedia-en"), *STUDENT]


def result(system, domain, seed, work):
    """Dev F1, test F1 and the CPU minutes of training."""
    model, record = work / f"{system}-{domain}-{seed}", work / f"{system}-{domain}-{seed}.json"
    if record.exists() and record.stat().st_size:
        return json.loads(record.read_text())
    train, dev, test = (split_path(f"crossner/{domain}", each) for each in ("train", "dev", "test"))
    if system == "plain":
        with record.open("w") as output:
            command = [
                sys.executable,
                Path(__file__).with_name("plain_tagger.py"),
                train,
                dev,
                test,
                f"--seed={seed}",
            ]
            measure(command, threads=1, stdout=output)
    else:
        few = work / f"dev-{domain}.jsonl"
        nestner.write(nestner.read(dev)[:DEV_SENTENCES], few, overwrite=True)
        flags = [f"--dev={few}", f"--seed={seed}", "--threads=1", "--overwrite"]
        command = command_for(system, domain, seed, work, few)
        cost = measure([*NESTNER, *command, train, "-o", model, *flags], threads=1)
        tagger, scores = nestner.load(model), {"minutes": cost.cpu_seconds / 60}
        for name, gold in (("dev", nestner.read(few)), ("test", nestner.read(test))):
            scores[name] = 100 * nestner.evaluate(gold, tagger.pipe(gold)).overall.f1
        record.write_text(json.dumps(scores))
    return json.loads(record.read_text())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--domains", nargs="+", choices=DOMAINS, default=DOMAINS)
    parser.add_argument("--systems", nargs="+", default=SYSTEMS, choices=SYSTEMS)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    given = parser.parse_args()
    given.work.mkdir(parents=True, exist_ok=True)
    for domain in given.domains:
        for system in given.systems:
            runs = [result(system, domain, seed, given.work) for seed in given.seeds]
            means = (
                statistics.fmean(run[key] for run in runs) for key in ("dev", "test", "minutes")
            )
            print(f"| `{domain}` | {system} | {' | '.join(f'{each:.1f}' for each in means)} |")


if __name__ == "__main__":
    main()

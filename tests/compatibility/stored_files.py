"""Makes one of everything that users store, with tiny networks, and zips it.

    PYTHONPATH=tests python -m compatibility.stored_files format-2

Run it when a format gets a new version. An older archive is never made again.
"""

import json
import shutil
import sys
from contextlib import chdir, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from labelling.running import ask, project_job, serving
from tiny import assignments, write_transformer
from toy_findings import findings

import nestner
from nestner import Concept, Document, Entity, Link
from nestner.architectures.registry import PRESETS
from nestner.cli.main import main
from nestner.training.step import Learner

ARCHIVES = Path(__file__).with_name("stored")
DOCUMENTS = [
    Document(
        "The Bank of Oslo opened.",
        [Entity(4, 16, "ORG"), Entity(12, 16, "LOC")],
        id="bank",
        meta={"year": 1816},
    ),
    Document("Köln FC won\r\n500€ in 南京.", [Entity(0, 7, "ORG"), Entity(0, 4, "LOC")]),
    Document("Rain fell on Bergen-Nord, as ever.", [Entity(13, 24, "LOC", 0.5)]),
]
FINDINGS = findings(12, 0)
_BANK, _OSLO = Entity(3, 15, "ORG"), Entity(11, 15, "LOC", concepts=[Concept("Q585")])
_LIES_IN = Link("R1", "relation", "in", (("Arg1", _BANK), ("Arg2", _OSLO)))
RELATED = [Document("No Bank of Oslo opened.", [_BANK, _OSLO], links=[_LIES_IN]), *DOCUMENTS[1:]]
SMALL = {
    "encoder.table_rows": 256,
    "encoder.dimensions": 12,
    "encoder.hidden_units": 12,
    "encoder.layers": 1,
    "encoder.dropout": 0,
    "encoder.feature_dropout": 0,
    "head.hidden_units": 12,
    "training.learning_rate": 0.03,
    "training.epochs": 60,
    "training.patience": 60,
    "training.precision": "float32",
}
MODELS = {name: [f"--preset={name}"] for name in PRESETS} | {
    "accurate": ["--preset=accurate", "--encoder=bert", "--set=encoder.projection=16"],
    "pyramid": ["--preset=pyramid", "--set=baselines.pyramid_levels=4"],
    "static": ["--encoder=bert", "--set=embeddings.transformer=static"],
    "stacked": [
        "--set=embeddings.vectors=pretrained/vectors.vec",
        "--set=embeddings.language_model=pretrained",
        "--set=embeddings.character_units=4",
    ],
}
# The others are kept as exports, which are half the size.
WITH_WEIGHTS = ("fast", "accurate", "mlc", "br", "stacked")
DATA = ("--dev=data.jsonl", "--threads=1")


def run(*arguments):
    try:
        main(list(arguments))
    except SystemExit as stopped:
        if stopped.code == 130:
            raise KeyboardInterrupt from None
        if stopped.code:
            raise


def training(output, *flags):
    return ["train", "data.jsonl", *DATA, "-o", output, *assignments(SMALL), *flags]


def answers(model):
    tagged = nestner.load(model, threads=1).pipe(nestner.read("data.jsonl"))
    return {
        f"{number} {entity.start} {entity.end} {entity.label}": entity.score
        for number, document in enumerate(tagged)
        for entity in document.entities
    }


def findings_answers():
    tagged = nestner.load("findings", threads=1).pipe(each.text for each in FINDINGS)
    return {
        f"{number} {e.pieces} {e.label} {e.attributes}": e.score + sum(e.attribute_scores.values())
        for number, document in enumerate(tagged)
        for e in document.entities
    }


def store_models():
    write_transformer("bert")
    nestner.write(DOCUMENTS * 30, "raw.jsonl")
    run("pretrain", "raw.jsonl", "-o", "pretrained", "--units=8", "--dimensions=4", "--epochs=1")
    for name, flags in MODELS.items():
        run(*training(f"models/{name}", *flags))
        if name not in WITH_WEIGHTS:
            shutil.move(f"models/{name}", "whole")
            run("export", "whole", "-o", f"models/{name}")
            shutil.rmtree("whole")
    nestner.write(FINDINGS, "findings.jsonl")
    both = ["--dev=findings.jsonl", "--attributes=Negated,Certainty", *assignments(SMALL)]
    run("train", "findings.jsonl", "--threads=1", "-o", "whole", *both, "--epochs=100")
    run("export", "whole", "-o", "findings")
    shutil.rmtree("whole")
    Path("findings.json").write_text(json.dumps(findings_answers(), indent=1))
    run("export", "models/accurate", "--int8", *DATA, "-o", "models/int8")
    run("ensemble", "models/fast", "models/br", *DATA, "-o", "models/ensemble")
    found = {model.name: answers(model) for model in sorted(Path("models").iterdir())}
    Path("answers.json").write_text(json.dumps(found, indent=1))


def composed_answers():
    """Of a model with relations, learned ids, steps, and an earlier network beside its own."""
    tagger = nestner.load("composed", threads=1, link="concepts.tsv")
    found = {}
    for number, document in enumerate(tagger.pipe(nestner.read("related.jsonl"))):
        for each in document.entities:
            ids = [concept.id for concept in each.concepts]
            found[f"{number} {each.pieces} {each.label} {each.attributes} {ids}"] = each.score
        for each in nestner.relations_of(document):
            found[f"{number} {each.head.pieces} {each.label} {each.tail.pieces}"] = each.score
    return found


def store_composed_model():
    nestner.write(RELATED, "related.jsonl")
    Path("concepts.tsv").write_text("Christiania\tLOC\tQ585\n")
    flags = ["--dev=related.jsonl", "--threads=1", "--relations", "--set=steps.negation=true"]
    run("train", "related.jsonl", "-o", "first", *flags, *assignments(SMALL), "--epochs=100")
    nestner.write([Document("Rain fell.", [Entity(0, 4, "WEATHER")])], "more.jsonl")
    run("train", "more.jsonl", "--threads=1", "-o", "whole", "--start-from=first")
    run("export", "whole", "-o", "composed")
    for name in ("first", "whole"):
        shutil.rmtree(name)
    Path("composed.json").write_text(json.dumps(composed_answers(), indent=1))


def store_project():
    with serving(project_job(Path("project"), DOCUMENTS[:1])) as server:
        key = ask(server, "open")["passage"]["key"]
        ask(server, "accept", key=key, marks=[{"start": 12, "end": 16, "label": "Ship"}])


def store_unfinished_run():
    arguments = training("unfinished", "--set=training.checkpoint_seconds=0")
    step, steps = Learner.step, iter(range(50))

    def step_until_stopped(*given):
        if next(steps, None) is None:
            raise KeyboardInterrupt
        return step(*given)

    with patch.object(Learner, "step", step_until_stopped), suppress(KeyboardInterrupt):
        run(*arguments)
    Path("unfinished.json").write_text(json.dumps(arguments))


if __name__ == "__main__":
    archive = (ARCHIVES / sys.argv[1]).absolute()
    if archive.with_suffix(".zip").exists():
        sys.exit(f"{archive.name} is already stored.")
    with TemporaryDirectory() as folder, chdir(folder):
        nestner.write(DOCUMENTS, "data.jsonl")
        store_models()
        store_composed_model()
        store_project()
        store_unfinished_run()
        shutil.make_archive(str(archive), "zip")

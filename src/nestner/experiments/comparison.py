"""Training several presets on one corpus, and scoring them with one scorer."""

import time
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from nestner.config.settings import Config
from nestner.document import Document
from nestner.errors import NestnerError
from nestner.evaluation.api import evaluate
from nestner.evaluation.runs import RunResult
from nestner.experiments.workspace import Workspace
from nestner.formats.api import write
from nestner.inference.tagger import load
from nestner.log import log
from nestner.storage.folder import read_spec


def compare_presets(
    workspace: Workspace, configs: Mapping[str, Config], seeds: int, test: Sequence[Document]
) -> tuple[dict[str, list[RunResult]], dict[str, str]]:
    """Each preset's runs, and the cause of each failure. A failure stops no other run."""
    results: dict[str, list[RunResult]] = {}
    failures: dict[str, str] = {}
    for seed in range(seeds):
        for preset, config in configs.items():
            name = f"{preset}-{seed}"
            try:
                workspace.model(name, replace(config, training=replace(config.training, seed=seed)))
            except Exception as error:
                failures[name] = str(error) if isinstance(error, NestnerError) else repr(error)
                log.warning("Run %s failed: %s", name, failures[name])
    # Afterwards, so that all are timed in one go.
    for preset in configs:
        for name in (f"{preset}-{seed}" for seed in range(seeds)):
            try:
                if name not in failures:
                    result = _tested(workspace, name, test)
                    results.setdefault(preset, []).append(result)
            except NestnerError as error:
                failures[name] = str(error)
    return results, failures


def _tested(workspace: Workspace, name: str, test: Sequence[Document]) -> RunResult:
    tagger = load(workspace.folder / name, threads=1)
    # The first pass fills the caches that models share, so that none gains from its turn.
    predicted = list(tagger.pipe(test))
    started = time.perf_counter()
    words = sum(len(document.text.split()) for document in tagger.pipe(test))
    speed = words / (time.perf_counter() - started)
    write(predicted, workspace.folder / f"{name}.jsonl", overwrite=True)
    seconds = read_spec(workspace.folder / name).training_seconds
    return RunResult(evaluate(test, predicted), seconds, speed)

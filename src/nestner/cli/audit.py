"""`nestner audit`."""

from collections import Counter
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from nestner import guard
from nestner.atomic import atomic_file
from nestner.cli.flags.groups import with_flag_groups
from nestner.cli.flags.training import Settings
from nestner.cli.flags.writing import Overwrite
from nestner.errors import NestnerError
from nestner.extras import require
from nestner.formats.api import ReadOptions, stream
from nestner.labelling.audit.folds import EPOCHS, FOLDS, held_out_predictions
from nestner.labelling.audit.suspects import suspects_in
from nestner.labelling.audit.table import suspects_csv
from nestner.log import log


@with_flag_groups
def audit(
    data: Annotated[str, Argument(metavar="DATA", help="Annotated text: a file or a folder.")],
    output: Annotated[Path, Option("--output", "-o", help="The table of suspects, as CSV.")],
    count: Annotated[int, Option("--count", "-n", min=1, help="The most rows to write.")] = 500,
    folds: Annotated[int, Option(min=2, help="How many models to train.")] = FOLDS,
    start_from: Annotated[
        str | None,
        Option(metavar="MODEL", help="One that never saw DATA. It helps if DATA is small."),
    ] = None,
    overwrite: Overwrite = False,
    *,
    settings: Settings,
    reading: ReadOptions,
) -> None:
    """Find the likely mistakes in annotated text, with models that did not train on it."""
    if output.suffix.lower() != ".csv":
        raise NestnerError("the suspects are written as a table. Name a .csv file.", output)
    guard.reading(data)
    guard.will_write(output)
    require("train", "An audit")
    gold = list(stream(data, reading))
    short = {} if "training.epochs" in settings.assigned else {"training.epochs": EPOCHS}
    resolved = partial(settings.resolve, None, short)
    predicted = held_out_predictions(gold, folds, resolved, start_from, settings.threads)
    suspects = suspects_in(gold, predicted)[:count]
    with atomic_file(output) as file:
        file.write(suspects_csv(suspects, gold).encode())
    kinds = Counter(each.kind for each in suspects).most_common()
    log.info("Suspects: %s.", ", ".join(f"{kind} {n:,}" for kind, n in kinds) or "none")
    if suspects:
        log.info("To correct them: nestner label %s --suspects %s -o corrected.jsonl", data, output)

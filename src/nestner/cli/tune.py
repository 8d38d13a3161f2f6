"""`nestner tune`."""

import sys
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Option

from nestner.cli.flags import training as options
from nestner.cli.flags.groups import with_flag_groups
from nestner.experiments.space import PAPER_SPACE, read_space
from nestner.experiments.workspace import Workspace
from nestner.extras import require
from nestner.formats.api import ReadOptions
from nestner.log import log
from nestner.views.tables import Table, as_text, percent, write_text


@with_flag_groups
def tune(
    data: options.Data,
    settings: options.Settings,
    output: Annotated[Path, Option("--output", "-o", help="A folder for the search.")],
    space: Annotated[
        Path | None, Option(help="A TOML file of ranges. By default, the MLC paper's Table 3.")
    ] = None,
    trials: Annotated[int, Option(min=1, help="How many in all.")] = 20,
    preset: options.Preset = None,
    *,
    reading: ReadOptions,
) -> None:
    """Search for good settings at random, judged on dev. The same command resumes the search."""
    base = settings.resolve(preset)
    ranges = read_space(space, base) if space else PAPER_SPACE
    # What the command line fixes is not searched.
    ranges = {key: values for key, values in ranges.items() if key not in settings.assigned}
    require("train", "Tuning")
    from nestner.experiments.search import BEST_SETTINGS, search

    workspace = Workspace(output, "tune", *data.read(reading), settings.threads)
    ranked = search(workspace, partial(settings.resolve, preset), ranges, trials)
    rows = [
        [trial.name, percent(trial.f1), *map(_short, trial.settings.values())] for trial in ranked
    ]
    header = ["Trial", "Dev F1", *(key.partition(".")[2] for key in ranges)]
    write_text(as_text(Table("Trials, best first", header, rows)) + "\n", sys.stdout)
    model, best = output / ranked[0].name, output / BEST_SETTINGS
    log.info("The best model is %s, and its settings are in %s.", model, best)


def _short(value: object) -> str:
    return f"{value:.3g}" if isinstance(value, float) else str(value)

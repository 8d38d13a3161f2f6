"""`nestner export`."""

import math
import sys
from typing import Annotated

from typer import Argument, Option

from nestner.cli.flags import training as options
from nestner.cli.flags.groups import with_flag_groups
from nestner.cli.flags.writing import Overwrite
from nestner.errors import NestnerError
from nestner.export.deployment import write_copy, write_int8
from nestner.extras import require
from nestner.formats.api import ReadOptions, stream
from nestner.inference.tagger import thread_count
from nestner.log import log
from nestner.storage.destination import Destination
from nestner.storage.locate import locate
from nestner.views.tables import Table, as_text, write_text


@with_flag_groups
def export(
    model: Annotated[str, Argument(metavar="MODEL", help="A folder, a bundled name or a Hub id.")],
    output: options.Output,
    int8: Annotated[bool, Option("--int8", help="Quantise it. This needs --dev.")] = False,
    dev: Annotated[str | None, Option(help="Annotated text that measures int8's effect.")] = None,
    tolerance: Annotated[
        float, Option(min=0, metavar="POINTS", help="The F1 that int8 may cost.")
    ] = 0.5,
    threads: options.TaggingThreads = None,
    overwrite: Overwrite = False,
    *,
    reading: ReadOptions,
) -> None:
    """Copy what a model needs to predict. With --int8, a transformer gets smaller and faster."""

    if int8 != (dev is not None):
        raise NestnerError("--int8 and --dev go together: the dev data measures what int8 costs.")
    if math.isnan(tolerance):
        raise NestnerError("--tolerance must be a number of F1 points, such as 0.5.")
    destination = Destination(output, resume=False, overwrite=overwrite)
    destination.check_output_of([model])
    if dev is None:
        write_copy(locate(model), destination)
    else:
        require("train", "Quantising")
        documents = list(stream(dev, reading))
        both = write_int8(locate(model), documents, tolerance, destination, thread_count(threads))
        rows = [
            [name, f"{each.points:.2f}", f"{each.words_per_second:,.0f}", f"{each.megabytes:,.1f}"]
            for name, each in zip(("as it was", "int8"), both, strict=True)
        ]
        write_text(
            as_text(Table("On dev", ["model", "F1", "words/s", "MB"], rows)) + "\n", sys.stdout
        )
    log.info("Saved the model in %s.", output)

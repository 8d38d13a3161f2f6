"""`nestner ensemble`."""

import sys
from typing import Annotated

from typer import Argument, Option

from nestner.cli.flags import training as options
from nestner.cli.flags.groups import with_flag_groups
from nestner.cli.flags.writing import Overwrite
from nestner.export.ensembling import write_ensemble
from nestner.formats.api import ReadOptions, stream
from nestner.inference.tagger import thread_count
from nestner.storage.destination import Destination
from nestner.views.report_text import print_report


@with_flag_groups
def ensemble(
    models: Annotated[list[str], Argument(metavar="MODEL...", help="Two or more, of any preset.")],
    output: options.Output,
    dev: Annotated[str, Option(help="Annotated text, which chooses the threshold.")],
    threads: options.TaggingThreads = None,
    overwrite: Overwrite = False,
    *,
    reading: ReadOptions,
) -> None:
    """Join models into one that averages their scores, and print its report on the dev data."""

    destination = Destination(output, resume=False, overwrite=overwrite)
    destination.check_output_of(models)
    documents = list(stream(dev, reading))
    print_report(write_ensemble(models, documents, destination, thread_count(threads)), sys.stdout)

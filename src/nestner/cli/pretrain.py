"""`nestner pretrain`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from nestner.cli.flags.groups import with_flag_groups
from nestner.cli.flags.training import Threads
from nestner.errors import NestnerError
from nestner.extras import require
from nestner.formats.api import ReadOptions, stream_texts
from nestner.log import log


@with_flag_groups
def pretrain(
    paths: Annotated[list[str], Argument(metavar="FILE...", help="Text. Labels are ignored.")],
    output: Annotated[Path, Option("--output", "-o", help="A new folder.")],
    units: Annotated[
        int, Option(min=0, help="The size of each language model. 0 trains none.")
    ] = 512,
    dimensions: Annotated[int, Option(min=0, help="The word vectors' size. 0 trains none.")] = 100,
    epochs: Annotated[int, Option(min=1, help="Passes over the text.")] = 10,
    max_minutes: Annotated[
        float | None, Option(min=0.001, help="A time limit for the language models.")
    ] = None,
    seed: Annotated[int, Option(min=0, max=2**32 - 1)] = 0,
    threads: Threads = None,
    *,
    reading: ReadOptions,
) -> None:
    """Train character language models and word vectors on raw text, for `train` to stack."""
    if not units and not dimensions:
        raise NestnerError("with --units 0 and --dimensions 0 there is nothing to train.")
    require("train", "Pretraining")
    from nestner.training.pretrained import pretraining

    documents = (document for path in paths for document in stream_texts(path, reading))
    plan = pretraining.Plan(units, dimensions, epochs, max_minutes, seed)
    pretraining.pretrain(documents, output, plan, threads)
    flags = [f"--set embeddings.language_model={output}"] * bool(units)
    flags += [f"--set embeddings.vectors={output / pretraining.VECTORS_FILE}"] * bool(dimensions)
    log.info("Saved. Pass this to nestner train: %s", " ".join(flags))

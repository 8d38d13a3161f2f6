"""`nestner train`."""

from dataclasses import replace
from functools import partial
from typing import Annotated

from typer import Option

from nestner.cli.flags import training as options
from nestner.cli.flags.groups import with_flag_groups
from nestner.cli.flags.terms import open_terms
from nestner.formats.api import ReadOptions, stream, stream_texts
from nestner.training.requests import train_model


@with_flag_groups
def train(
    data: options.Data,
    run: options.Run,
    settings: options.Settings,
    preset: options.Preset = None,
    encoder: options.Encoder = None,
    select_by: Annotated[
        str | None, Option(metavar="METRIC", help="The dev metric to maximise, such as nesting.")
    ] = None,
    attributes: Annotated[
        str | None, Option(metavar="LIST", help="Learn these too, as in Negated,Certainty.")
    ] = None,
    relations: Annotated[
        bool, Option("--relations", help="Learn the relations between entities too.")
    ] = False,
    add_to: Annotated[
        str | None,
        Option(metavar="MODEL", help="Add TRAIN's new labels, and change no other."),
    ] = None,
    start_from: Annotated[
        str | None, Option(metavar="MODEL", help="Go on from this model's weights and labels.")
    ] = None,
    terms: Annotated[
        list[str] | None,
        Option(metavar="[LABEL=]FILE", help="Learn from this list of terms; TRAIN is raw text."),
    ] = None,
    refit: options.Refit = False,
    *,
    reading: ReadOptions,
) -> None:
    """Train a model on annotated text, and say how it does on the dev data."""
    flags: dict[str, object] = {
        "encoder.name": encoder,
        "training.select_by": select_by,
        "training.refit": refit or None,
        "tasks.relations": relations or None,
    }
    if attributes is not None:
        flags["head.attributes"] = [name.strip() for name in attributes.split(",")]
    if terms:
        texts = stream_texts(data.train, reading)
        gold = None if data.dev is None else stream(data.dev, replace(reading, lines=False))
        request = run.request(texts, gold, settings, preset, flags)
    else:
        request = run.request(*data.streams(reading), settings, preset, flags)
    listed = partial(open_terms, terms, reading)
    data.print_summary(train_model(request, add_to=add_to, start_from=start_from, terms=listed))

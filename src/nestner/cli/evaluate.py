"""`nestner evaluate`: score models, or any tool's predictions, against a gold file."""

import gc
import json
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from nestner import guard
from nestner.atomic import atomic_file
from nestner.cli.flags.groups import with_flag_groups
from nestner.cli.flags.steps import AddedSteps
from nestner.cli.flags.writing import Overwrite
from nestner.errors import NestnerError
from nestner.evaluation.api import Comparison, compare
from nestner.formats.api import ReadOptions, stream
from nestner.log import log
from nestner.views.report.page import report_page
from nestner.views.report.spreadsheets import errors_csv, scores_csv
from nestner.views.report.tables import report_tables
from nestner.views.report_text import print_comparison
from nestner.views.tables import as_latex, as_markdown, column_names, short_names, write_text


class Style(StrEnum):
    table = "table"
    json = "json"
    csv = "csv"
    markdown = "markdown"
    latex = "latex"


@with_flag_groups
def evaluate(
    gold: Annotated[str, typer.Argument(metavar="GOLD", help="The right answers, in any format.")],
    pred: Annotated[
        list[str] | None,
        typer.Option("--pred", metavar="FILE", help="Predictions to score. Repeat it to compare."),
    ] = None,
    model: Annotated[
        list[str] | None,
        typer.Option(
            "--model", "-m", metavar="MODEL", help="A model to run. Repeat it to compare."
        ),
    ] = None,
    train: Annotated[
        str | None,
        typer.Option(
            metavar="FILE", help="Training data, to score seen and unseen entities apart."
        ),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="The same as --format json.")] = False,
    style: Annotated[
        Style | None, typer.Option("--format", help="How to print the scores.  [default: table]")
    ] = None,
    report: Annotated[
        Path | None,
        typer.Option(metavar="OUT.html", help="Write a page with plots and all errors."),
    ] = None,
    errors: Annotated[
        Path | None, typer.Option(metavar="OUT.csv", help="Write all errors as a table.")
    ] = None,
    examples: Annotated[
        int, typer.Option(min=0, metavar="N", help="Examples to print of each kind of error.")
    ] = 2,
    intervals: Annotated[
        bool, typer.Option("--intervals", help="Add 95% bootstrap intervals.")
    ] = False,
    resamples: Annotated[
        int, typer.Option(min=100, metavar="N", help="Random draws for intervals and tests.")
    ] = 1000,
    seed: Annotated[int, typer.Option(min=0, metavar="N", help="The seed of those draws.")] = 0,
    threads: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Threads for running a model.")
    ] = None,
    pred_from: Annotated[
        str | None,
        typer.Option(
            metavar="FORMAT", help="Read the predictions in this format, without the flags below."
        ),
    ] = None,
    overwrite: Overwrite = False,
    *,
    steps: AddedSteps,
    reading: ReadOptions,
) -> None:
    """Score models or predictions against a gold file, and explain the errors.

    Several systems are shown side by side, and tested against the first --pred, or else the
    first model. --terms, --link and --negation add to every model. Without a model, the lists of
    --terms are scored alone.
    """
    from nestner.inference.tagger import tagger_of

    files = pred or []
    models: Sequence[str | None] = model or ([None] if steps.terms else [])
    if not models and steps != AddedSteps():
        raise NestnerError("--link and --negation add to a model or a list. Add -m or --terms.")
    if not files and not models:
        raise NestnerError("there is nothing to score. Add --pred FILE, -m MODEL or --terms FILE.")
    if as_json and style not in (None, Style.json):
        raise NestnerError(f"--json and --format {style} contradict each other. Give one.")
    style = Style.json if as_json else style or Style.table
    if [gold, *files, train].count("-") > 1:
        raise NestnerError("standard input can be read only once. Name a file for the others.")
    guard.reading(gold, *files, train)
    guard.will_write(report, errors)
    pred_reading = reading if pred_from is None else ReadOptions(format=pred_from)
    if files and pred_from is None and reading != ReadOptions():
        # A flag meant for the gold alone, such as --offsets, could change the predictions unseen.
        log.info(
            "note: the reading flags apply to the predictions too. "
            "To read those without them, add --pred-from FORMAT."
        )

    with _rare_garbage_collection():
        documents = list(stream(gold, reading))
        training = None if train is None else list(stream(train, reading))
        paths = [*files, *("terms" if each is None else each for each in models)]
        for_programs = style in (Style.json, Style.csv)
        names = column_names(paths, shorten=False) if for_programs else short_names(paths)
        outputs = [stream(path, pred_reading) for path in files]
        added, qualified = steps.open(reading), {}
        for name, path in zip(names[len(files) :], models, strict=True):
            tagger = tagger_of(path, None, threads, added)
            outputs.append(tagger.pipe(document.with_entities(()) for document in documents))
            if tagger.attributes or tagger.relations or steps.link:
                qualified[name] = tagger.qualify(documents)
        comparison = compare(
            documents,
            dict(zip(names, outputs, strict=True)),
            qualified=qualified,
            train=training,
            intervals=intervals,
            resamples=resamples,
            seed=seed,
        )
    if report is not None:
        _save(report_page(comparison, f"Evaluation on {Path(gold).name}"), report, "utf-8")
    if errors is not None:
        # The byte-order mark tells a spreadsheet that this is UTF-8.
        _save(errors_csv(comparison), errors, "utf-8-sig")
    _print(comparison, style, examples)


@contextmanager
def _rare_garbage_collection() -> Iterator[None]:
    """A large corpus is millions of objects that all stay alive, so searching them is waste."""
    thresholds = gc.get_threshold()
    gc.set_threshold(1_000_000)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)


def _save(content: str, path: Path, encoding: str) -> None:
    with atomic_file(path) as file:
        file.write(content.encode(encoding))
    log.info("Wrote %s.", path)


def _print(comparison: Comparison, style: Style, examples: int) -> None:
    if style is Style.table:
        print_comparison(comparison, sys.stdout, examples=examples)
    elif style is Style.json:
        result = comparison if comparison.differences else comparison.reports[comparison.baseline]
        print(json.dumps(result.to_dict()))
    elif style is Style.csv:
        write_text(scores_csv(comparison), sys.stdout)
    else:
        draw = as_markdown if style is Style.markdown else as_latex
        write_text("\n\n".join(map(draw, report_tables(comparison))) + "\n", sys.stdout)

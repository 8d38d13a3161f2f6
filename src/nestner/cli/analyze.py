"""`nestner analyze`: a learning curve, and the Boundary Regression paper's Figures 5, 6 and 8."""

import sys
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, TypeVar

from typer import Argument, Option, Typer

from nestner import guard
from nestner.architectures.presets import resolve
from nestner.cli.flags import training as options
from nestner.cli.flags.groups import with_flag_groups
from nestner.cli.flags.writing import Overwrite
from nestner.config.settings import Config
from nestner.document import Document
from nestner.errors import NestnerError
from nestner.evaluation.score import Score
from nestner.experiments.box_studies import Box, boxes_in, require_boxes, score_with
from nestner.experiments.learning_curve import learning_curve
from nestner.experiments.workspace import Workspace
from nestner.extras import require
from nestner.formats.api import ReadOptions, stream
from nestner.inference.model import Model, open_model
from nestner.inference.tagger import thread_count
from nestner.log import log
from nestner.storage.destination import Destination
from nestner.storage.locate import locate
from nestner.text.windows import whole_paragraphs
from nestner.views.figures import check_figure_path, draw_boxes, draw_curves, draw_learning_curves
from nestner.views.tables import Table, as_text, column_names, percent, write_text

analyze = Typer(help="Plots: a learning curve, or Boundary Regression.", no_args_is_help=True)

Number = TypeVar("Number", int, float)
FigurePath = Annotated[Path, Option("--output", "-o", help="The figure: .png, .svg or .pdf.")]
Work = Annotated[Path, Option(help="A folder for the models. The same command resumes.")]
Values = Annotated[str, Option(metavar="LIST", help="The values to try.")]
BoxPreset = Annotated[str | None, Option(help="br, which is the default, br-interval or bbc.")]

_TENTHS = ",".join(str(step / 10) for step in range(1, 11))
_MOST_WORDS = 80


@analyze.command()
@with_flag_groups
def curve(
    data: options.Data,
    settings: options.Settings,
    output: FigurePath,
    work: Work,
    shares: Annotated[str, Option(metavar="LIST", help="The parts of TRAIN.")] = "0.125,0.25,0.5,1",
    preset: options.Preset = None,
    encoder: options.Encoder = None,
    overwrite: Overwrite = False,
    *,
    reading: ReadOptions,
) -> None:
    """Would more labels help? Trains on growing parts of TRAIN, and draws dev F1 for each label."""
    _check_output(output, data.train, data.dev)
    parts = _numbers(shares, float, "--shares")
    if not all(0 < share <= 1 for share in parts):
        raise NestnerError("--shares takes numbers above 0, up to 1.")
    config = settings.resolve(preset, {"encoder.name": encoder})
    require("train", "This analysis")
    workspace = Workspace(work, "curve", *data.read(reading), settings.threads)
    reports = learning_curve(workspace, config, parts)
    labels = [label for label, score in reports[max(reports)].labels.items() if score.support]
    curves = {"all labels": [report.overall.f1 for report in reports.values()]}
    curves |= {name: [report.labels[name].f1 for report in reports.values()] for name in labels}
    rows = [[name, *map(percent, scores)] for name, scores in curves.items()]
    table = Table("Dev F1, by training documents", ["label", *map(str, reports)], rows)
    write_text(as_text(table) + "\n", sys.stdout)
    draw_learning_curves(output, list(reports), curves)
    log.info("Wrote %s.", output)


@analyze.command()
@with_flag_groups
def gamma(
    data: options.Data,
    settings: options.Settings,
    output: FigurePath,
    work: Work,
    values: Values = _TENTHS,
    preset: BoxPreset = None,
    overwrite: Overwrite = False,
    *,
    reading: ReadOptions,
) -> None:
    """Dev scores against gamma, the overlap that makes a box positive. Trains a model for each."""
    _check_output(output, data.train, data.dev)
    base = _box_settings(preset, settings)
    configs = _with_each("boxes.gamma", values, base)

    workspace = Workspace(work, "gamma", *data.read(reading), settings.threads)
    scores = {
        value: workspace.dev_report(f"gamma-{value}", each).overall
        for value, each in configs.items()
    }
    _show(output, "γ", {preset or "Boundary Regression": scores})


@analyze.command()
@with_flag_groups
def nms(
    gold: Annotated[str, Argument(metavar="GOLD", help="Annotated text. Use dev to choose.")],
    models: Annotated[list[str], Option("--model", "-m", help="A trained model; repeatable.")],
    output: FigurePath,
    values: Values = f"0.0,{_TENTHS}",
    kind: Annotated[
        str | None, Option(help="blind, per-class or soft. By default, the model's own.")
    ] = None,
    threads: options.TaggingThreads = None,
    overwrite: Overwrite = False,
    *,
    reading: ReadOptions,
) -> None:
    """Scores against lambda, the overlap above which NMS deletes a box. Trains nothing."""
    _check_output(output, gold)
    documents, curves = list(stream(gold, reading)), {}
    if not any(document.entities for document in documents):
        raise NestnerError("there are no entities to score against.", gold)
    for name, path in zip(column_names(models, shorten=True), models, strict=True):
        model = open_model(locate(path))
        require_boxes(model.spec.settings)
        assert isinstance(model, Model)
        base = resolve(flags={"boxes.nms": kind}, base=model.spec.settings)
        curves[name] = {
            value: score_with(each.boxes, model, documents, thread_count(threads, 8))
            for value, each in _with_each("boxes.nms_lambda", values, base).items()
        }
    _show(output, "λ", curves)


@analyze.command()
@with_flag_groups
def boxes(
    data: options.Data,
    settings: options.Settings,
    output: FigurePath,
    text: Annotated[str, Option(help="The sentence to follow.")],
    at: Annotated[str, Option(metavar="LIST", help="The epochs to draw.")] = "0,1,2,5,10,20",
    preset: BoxPreset = None,
    overwrite: Overwrite = False,
    *,
    reading: ReadOptions,
) -> None:
    """Train a model, and draw one sentence's boxes as they move from epoch to epoch."""
    _check_output(output, data.train, data.dev)
    epochs = _numbers(at, int, "--at")
    if epochs[0] < 0:
        raise NestnerError("--at takes epochs from 0 up.")
    length = dict.fromkeys(("training.epochs", "training.patience"), max(1, epochs[-1]))
    config = resolve(settings=length, base=_box_settings(preset, settings))
    paragraphs = list(whole_paragraphs(Document(text), config.encoder.text_rules))
    if len(paragraphs) != 1 or len(paragraphs[0].words) > _MOST_WORDS:
        raise NestnerError(f"--text takes one sentence, of 1 to {_MOST_WORDS} tokens.")
    from nestner.training.run import run_training

    by_epoch: dict[int, list[Box]] = {}

    def watch(epoch: int, model: Model) -> None:
        if epoch in epochs:
            by_epoch[epoch] = boxes_in(paragraphs[0], model)

    with tempfile.TemporaryDirectory() as scratch:
        destination = Destination(Path(scratch) / "model", resume=False, overwrite=False)
        splits = data.read(reading)
        run_training(*splits, config, destination, settings.threads, watch=watch)
    if not by_epoch:
        raise NestnerError(f"training ended before epoch {epochs[0]}.")
    draw_boxes(output, paragraphs[0].words, by_epoch)
    log.info("Wrote %s.", output)


def _check_output(figure: Path, *inputs: str | None) -> None:
    check_figure_path(figure)
    guard.reading(*inputs)
    guard.will_write(figure)


def _box_settings(preset: str | None, settings: options.Settings) -> Config:
    config = settings.resolve(preset, base=resolve("br"))
    require_boxes(config)
    require("train", "This analysis")
    return config


def _with_each(key: str, values: str, base: Config) -> dict[float, Config]:
    numbers = _numbers(values, float, "--values")
    return {value: resolve(settings={key: value}, base=base) for value in numbers}


def _numbers(listed: str, parse: Callable[[str], Number], flag: str) -> list[Number]:
    try:
        return sorted(set(map(parse, listed.split(","))))
    except ValueError:
        raise NestnerError(f"{flag} takes numbers between commas, not {listed!r}.") from None


def _show(path: Path, axis: str, curves: Mapping[str, Mapping[float, Score]]) -> None:
    for name, scores in curves.items():
        rows = [
            [str(value), *map(percent, (score.precision, score.recall, score.f1))]
            for value, score in scores.items()
        ]
        table = Table(name, [axis, "Precision", "Recall", "F1"], rows)
        write_text(as_text(table) + "\n\n", sys.stdout)
    draw_curves(path, axis, curves)
    log.info("Wrote %s.", path)

"""The flags that say how to read a file, defined once for every command."""

import inspect
from typing import Annotated, Any

import typer

from nestner.cli.flags.writing import each_of
from nestner.formats.options import ReadOptions
from nestner.formats.registry import READERS

# For each field of ReadOptions: what its value is called, or None for a switch, and its help.
_HELP = {
    "format": ("FORMAT", f"The input's format, if not detected: {', '.join(sorted(READERS))}."),
    "lines": (None, "Read plain text as one document a line."),
    "text_column": ("COLUMN", "The column or key with the texts or tokens: a name or a number."),
    "id_column": ("NAME", "The column or key with the ids that results are joined back on."),
    "tag_columns": ("LIST", "The columns with tags, as in 3,4 or ner_tags."),
    "tag_names": ("LIST", "What numbered tags mean, as in O,B-PER,I-PER."),
    "span_keys": ("LIST", "A span's keys in JSON, as START,END,LABEL or START,END,LABEL,TEXT."),
    "ends": ("KIND", "Whether a span's end offset is exclusive or inclusive."),
    "layer": ("NAME", "The layer or span group, in a file with several."),
    "offsets": ("UNIT", "What the file's offsets count: code-points, utf-16, bytes or graphemes."),
    "encoding": ("NAME", "Needed only if not UTF-8, UTF-16 or Windows-1252."),
    "annotator": ("RULE", "Where annotators differ: latest, majority, union, or a name."),
    "keep_unlabelled": (None, "Read texts that nobody annotated as texts with no entity."),
    "skip_bad": (None, "Skip and count bad records, instead of stopping."),
    "own_labels": (None, "Each file or subfolder was annotated only for the labels that it has."),
    "term_columns": ("ROLES", "The columns of a term list, as in term=2,id=1,synonyms=4."),
}


def _flag(name: str, metavar: str | None, help: str) -> inspect.Parameter:
    flag = "--from" if name == "format" else f"--{name.replace('_', '-')}"
    option = typer.Option(flag, metavar=metavar, help=help, show_default=False)
    kind: Any = list[str] if name == "term_columns" else str
    # The prefix leaves a command free to have a `format` or a `lines` of its own.
    return inspect.Parameter(
        f"read_{name}",
        inspect.Parameter.KEYWORD_ONLY,
        default=None if metavar else False,
        annotation=Annotated[kind | None, option] if metavar else Annotated[bool, option],
    )


def read_options(**flags: Any) -> ReadOptions:
    given = {name: flags[f"read_{name}"] for name in _HELP}
    for name in ("tag_columns", "tag_names", "span_keys"):
        given[name] = tuple(each_of([given[name] or ""]))
    return ReadOptions(**{name: value for name, value in given.items() if value is not None})


read_options.__dict__["__signature__"] = inspect.Signature(
    [_flag(name, *described) for name, described in _HELP.items()]
)

"""Flags that several commands share are declared once, as the fields of a dataclass."""

import glob
import inspect
import os
from collections.abc import Callable
from dataclasses import is_dataclass
from functools import wraps
from typing import Any, get_args

from nestner.cli.flags.reading import read_options
from nestner.formats.options import ReadOptions


def with_flag_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Each argument whose type is a dataclass becomes a flag for each of its fields.

    In an argument that is shown as `FILE...`, wildcards are expanded: no shell on Windows does it.
    """
    signature = inspect.signature(command, eval_str=True)
    types = {name: each.annotation for name, each in signature.parameters.items()}
    groups: dict[str, Any] = {
        name: read_options if kind is ReadOptions else kind
        for name, kind in types.items()
        if is_dataclass(kind)
    }
    fields = {name: inspect.signature(kind).parameters for name, kind in groups.items()}
    file_lists = [name for name, kind in types.items() if _is_file_list(kind)]

    @wraps(command)
    def with_flags(**given: Any) -> None:
        for name, kind in groups.items():
            given[name] = kind(**{field: given.pop(field) for field in fields[name]})
        for name in file_lists:
            given[name] = given[name] and [path for each in given[name] for path in _matches(each)]
        command(**given)

    # Typer builds the command line from the signature and the annotations.
    parameters = [
        each.replace(kind=each.KEYWORD_ONLY)
        for name, own in signature.parameters.items()
        for each in (fields[name].values() if name in groups else [own])
    ]
    with_flags.__dict__["__signature__"] = signature.replace(parameters=parameters)
    with_flags.__annotations__ = {each.name: each.annotation for each in parameters}
    return with_flags


def _is_file_list(annotation: Any) -> bool:
    shown = [getattr(each, "metavar", None) or "" for each in get_args(annotation)]
    return any("FILE" in metavar and metavar.endswith("...") for metavar in shown)


def _matches(pattern: str) -> list[str]:
    """As on Windows, only * and ? are special. A name that exists is taken as it is."""
    if os.path.lexists(pattern):
        return [pattern]
    return sorted(glob.glob(pattern.replace("[", "[[]"))) or [pattern]  # noqa: PTH207

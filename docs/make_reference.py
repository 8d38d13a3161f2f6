"""Writes docs/reference.md from the docstrings:  python docs/make_reference.py"""

import inspect
import re
from pathlib import Path

import nestner
from nestner.evaluation.api import compare
from nestner.integrations.ray_data import predict_files

PAGE = Path(__file__).with_name("reference.md")
INTRODUCTION = """# Python reference

These names, and those that the other pages document, are the public API. Bad input raises \
`NestnerError`, and notes go to the logger `nestner`. `docs/make_reference.py` writes this page \
from the docstrings."""
_WIDTH = 100


def signature(name, function):
    parameters = [
        each.replace(annotation=each.empty)
        for each in inspect.signature(function).parameters.values()
        if each.name != "self"
    ]
    written = str(inspect.Signature(parameters))
    if len(name + written) > _WIDTH:
        written = "(\n    " + re.sub(r", (?=[\w*])", ",\n    ", written[1:-1]) + ",\n)"
    return f"```\n{name}{written}\n```"


def text_of(thing):
    """A docstring as Markdown: its lines are joined, and its arguments become a list."""
    text = inspect.getdoc(thing).replace("Args:\n", "")
    text = re.sub(r"^    (\w+): ", r"- `\1`: ", text, flags=re.M)
    return re.sub(r"(?<=\S)\n *(?=[^\s-])", " ", text)


def members(name, kind):
    for attribute, member in vars(kind).items():
        is_public = not attribute.startswith("_") or attribute == "__call__"
        function = member.fget if isinstance(member, property) else getattr(kind, attribute, None)
        if is_public and inspect.isroutine(function) and function.__doc__:
            title = f"{name}.{attribute}"
            if isinstance(member, property):
                yield f"**`{title}`**: {text_of(function)}"
            else:
                yield from (f"### {title}", signature(title, function), text_of(function))


def section(name, thing):
    yield f"## {name}"
    # A tagger comes from `load`, and is never built directly.
    if thing is not nestner.Tagger:
        yield signature(name, thing)
    yield text_of(thing)
    if inspect.isclass(thing):
        parts = list(members(name.rpartition(".")[2], thing))
        yield from sorted(parts, key=lambda part: not part.startswith("**"))


def reference():
    things = {f"nestner.{n}": getattr(nestner, n) for n in nestner.__all__ if n != "__version__"}
    things = dict(sorted(things.items(), key=lambda item: inspect.isclass(item[1])))
    things |= {f"{each.__module__}.{each.__name__}": each for each in (compare, predict_files)}
    parts = (part for name, thing in things.items() for part in section(name, thing))
    return "\n\n".join((INTRODUCTION, *parts)) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")

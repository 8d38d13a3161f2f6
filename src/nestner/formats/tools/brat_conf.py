"""brat's configuration files, and the names that they allow."""

import re
from collections import defaultdict
from collections.abc import Iterator

# For each section, each name's arguments, and the types or values that each argument takes.
Declared = defaultdict[str, defaultdict[str, defaultdict[str, set[str]]]]

# Without the line on overlaps brat refuses to nest.
NEW_ANNOTATION_CONF = (
    "[entities]\n\n[relations]\n<OVERLAP>\tArg1:<ENTITY>, Arg2:<ENTITY>, <OVL-TYPE>:<ANY>\n\n"
    "[events]\n\n[attributes]\n"
)
NEW_VISUAL_CONF = "[labels]\n\n[drawing]\n"
# brat refuses an identifier that does not start with a vocabulary's name and a colon.
NO_VOCABULARY = "nestner:"
# brat turns any other character of a name into "_". So "é" is written as _x00E9_.
_ESCAPE = re.compile("_x((?:10|[1-9A-F])?[0-9A-F]{4})_")
_UNSAFE_IN_NAME = re.compile("[^a-zA-Z0-9_-]|_(?=x[0-9A-F]{4})")
_UNSAFE_IN_VALUE = re.compile(r"[\s|,]|_(?=x[0-9A-F]{4})")


def escaped(name: str, *, is_value: bool = False) -> str:
    unsafe = _UNSAFE_IN_VALUE if is_value else _UNSAFE_IN_NAME
    return unsafe.sub(lambda each: f"_x{ord(each[0]):04X}_", name)


def unescaped(name: str) -> str:
    return _ESCAPE.sub(lambda each: chr(int(each[1], 16)), name) if "_x" in name else name


def declarations() -> Declared:
    return defaultdict(lambda: defaultdict(lambda: defaultdict(set)))


def names_in(conf: str, section: str) -> dict[str, int]:
    """The names that a section declares, each with the index of its line."""
    return {
        name: at for at, (where, name) in enumerate(_outline(conf)) if where == section and name
    }


def with_line(conf: str, section: str, line: str) -> str:
    """`conf` with a line at the end of a section."""
    lines = conf.splitlines()
    inside = [at for at, (where, _) in enumerate(_outline(conf)) if where == section and lines[at]]
    if not inside:
        return f"{conf}\n[{section}]\n{line}\n"
    lines.insert(inside[-1] + 1, line)
    return "\n".join(lines) + "\n"


def declaring(conf: str, declared: Declared) -> str:
    """`conf` with whatever it lacks. Its own lines stay, since people write these by hand."""
    for section, names in declared.items():
        known, lines, added = names_in(conf, section), conf.splitlines(), []
        for name, arguments in sorted(names.items()):
            line = lines[known[name]] if name in known else name
            for role, types in arguments.items():
                line = _with_argument(line, role, types)
            if name in known:
                lines[known[name]] = line
            else:
                added.append(line)
        conf = "\n".join(lines) + "\n"
        conf = with_line(conf, section, "\n".join(added)) if added else conf
    return conf


def _with_argument(line: str, role: str, types: set[str]) -> str:
    given = re.search(rf"[\s,]{re.escape(role.rstrip('*'))}(?:[?*+]|{{.*?}})?:([^\s,]*)", line)
    if not given:
        separator = ", " if ":" in line else "\t"
        return f"{line.rstrip()}{separator}{role}:{'|'.join(sorted(types))}"
    missing = () if "<" in given[1] else sorted(types.difference(given[1].split("|")))
    return "|".join([line[: given.end()], *missing]) + line[given.end() :]


def _outline(conf: str) -> Iterator[tuple[str, str]]:
    """Each line's section, and the name that it declares, if any."""
    section = ""
    for line in conf.splitlines():
        if heading := re.fullmatch(r"\s*\[(.*)\]\s*", line):
            section = heading[1]
        name = re.match(r"\s*!?([^\s|#\[]*)", line)
        yield section, name[1] if name else ""

"""Settings under dotted keys such as `training.epochs`: in files, in flags and in a `Config`."""

import tomllib
from collections.abc import Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, get_args, get_type_hints

import msgspec

from nestner import guard
from nestner.config.settings import Config
from nestner.errors import NestnerError, suggest
from nestner.migrate import migrate_settings

# Their keys are the names of steps and tasks, which training checks.
_OPEN_SECTIONS = ("steps", "tasks")


def parse_assignment(assignment: str) -> tuple[str, Any]:
    """Split `KEY=VALUE`. The value is TOML, except that text needs no quotes."""
    key, equals, value = (part.strip() for part in assignment.partition("="))
    if not equals:
        raise NestnerError(f"--set takes KEY=VALUE, as in training.epochs=5, not {assignment!r}.")
    try:
        return key, tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        return key, value


def as_settings(config: Config) -> dict[str, Any]:
    """Every setting under its dotted key."""
    return flatten(msgspec.to_builtins(config))


def with_ancestors(
    path: Path, heirs: tuple[Path, ...] = ()
) -> Iterator[tuple[Path, dict[str, Any]]]:
    if path.resolve() in heirs:
        raise NestnerError("this file extends itself. Remove the loop.", path)
    table = read_toml(path)
    parents = table.pop("extends", [])
    for parent in parents if isinstance(parents, list) else [parents]:
        if not isinstance(parent, str):
            raise NestnerError(f"extends takes the names of files, not {parent!r}.", path)
        yield from with_ancestors(path.parent / parent, (*heirs, path.resolve()))
    yield path, table


def read_toml(path: Path) -> dict[str, Any]:
    from nestner.charsets import decode  # which is slow to import

    try:
        guard.reading(path)
        return tomllib.loads(decode(path.read_bytes(), path))
    except OSError as error:
        raise NestnerError(f"cannot read the settings: {error.strerror}.", path) from None
    except tomllib.TOMLDecodeError as error:
        raise NestnerError(f"this is not valid TOML: {error}.", path) from None


def flatten(table: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat = {}
    for key, value in table.items():
        if isinstance(value, Mapping):
            flat.update(flatten(value, f"{prefix}{key}."))
        else:
            flat[f"{prefix}{key}"] = value
    return flat


def with_settings(
    config: Config, settings: dict[str, Any], file: str | PathLike[str] | None
) -> Config:
    known = as_settings(config)
    sections = msgspec.to_builtins(config)
    for key, value in migrate_settings(settings).items():
        section, name, *option = key.split(".") if "." in key else (key, "")
        if section in _OPEN_SECTIONS and len(option) <= 1 and name:
            config = _with_open_setting(config, key, value, file)
            sections = msgspec.to_builtins(config)
            continue
        if key not in known:
            same_name = [name for name in known if name.endswith(f".{key}")]
            hint = suggest(key, same_name or known)
            raise NestnerError(f"there is no setting {key!r}. {hint}", file)
        sections[section][name] = value
        try:
            config = msgspec.convert(sections, Config)
        except msgspec.ValidationError as error:
            reason = str(error).partition(" - at ")[0].replace("`", "") + "."
            choices = get_args(get_type_hints(type(getattr(config, section)))[name])
            if choices and isinstance(choices[0], str):
                reason = suggest(str(value), choices)
            cause = f"{key} cannot be {value!r}. {reason} See docs/settings.md."
            raise NestnerError(cause, file) from None
    return config


def _with_open_setting(
    config: Config, key: str, value: Any, file: str | PathLike[str] | None
) -> Config:
    section, name, *option = key.split(".")
    table = getattr(config, section)
    if option:
        value = (table[name] if isinstance(table.get(name), dict) else {}) | {option[0]: value}
    elif not isinstance(value, bool):
        raise NestnerError(f"{key} is true or false, not {value!r}.", file)
    elif value and isinstance(table.get(name), dict):
        return config  # it is on already, and keeps its options
    return msgspec.structs.replace(config, **{section: table | {name: value}})

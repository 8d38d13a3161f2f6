"""Building one `Config` from a preset, a TOML file and single settings, in that order, and back."""

import json
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from nestner.architectures.registry import ARCHITECTURES, PRESETS, architecture_of
from nestner.config.consistency import check_consistency
from nestner.config.keys import as_settings, flatten, with_ancestors, with_settings
from nestner.config.settings import Config
from nestner.config.whole_tuning import OF_TWO_PHASES, with_implied_settings
from nestner.errors import NestnerError, suggest
from nestner.tasks.registry import TASKS

DEFAULT_PRESET = "fast"


def resolve(
    preset: str | None = None,
    file: str | PathLike[str] | None = None,
    settings: Mapping[str, Any] | None = None,
    flags: Mapping[str, Any] | None = None,
    base: Config | None = None,
) -> Config:
    """Keys are dotted, as in `training.epochs`. The file may name a `preset`, and files that it
    `extends`.

    `flags` are settings that have an argument of their own, which is None unless it was given.
    `base` stands in for the default preset.
    """
    files = list(with_ancestors(Path(file))) if file is not None else []
    named = [(table.pop("preset"), path) for path, table in files if "preset" in table]
    config = base or PRESETS[DEFAULT_PRESET]
    for name, place in [(preset, None)] if preset else named:
        if str(name) not in PRESETS:
            raise NestnerError(f"there is no preset {name!r}. {suggest(str(name), PRESETS)}", place)
        config = PRESETS[name]
    for path, table in files:
        config = with_settings(config, flatten(table), path)
    given = {key: value for key, value in (flags or {}).items() if value is not None}
    given = flatten(settings or {}) | given
    config = with_settings(config, given, None)
    own = {*given, *(key for _, table in files for key in flatten(table))}
    for task in (task for name, task in TASKS.items() if config.tasks.get(name)):
        implied = {k: v for k, v in task.implied_settings(config).items() if k not in own}
        config = with_settings(config, implied, None)
    config = with_implied_settings(config, own)
    _check_own_settings(config)
    check_consistency(config)
    return config


def as_toml(config: Config) -> str:
    """A settings file that gives `config` again, apart from its card."""
    settings = as_settings(config)
    if config.training.tune_whole is None:
        # Only the preset can leave that choice open, and naming a layer would make it.
        others = {key: value for key, value in settings.items() if key not in OF_TWO_PHASES}
        settings = {"preset": "accurate", **others}
    return "".join(
        f"{key} = {json.dumps(value, ensure_ascii=False)}\n"
        for key, value in settings.items()
        if value is not None and not key.startswith("card.")
    )


def _check_own_settings(config: Config) -> None:
    chosen, defaults = architecture_of(config), as_settings(Config())
    for key, value in as_settings(config).items():
        for other in ARCHITECTURES.values():
            if (
                value != defaults.get(key, False)
                and other is not chosen
                and key.startswith(other.own_settings)
            ):
                raise NestnerError(f"{key} needs the preset {' or '.join(other.presets)}.")

"""Bringing what earlier releases stored up to date, so that no other module knows an old format.

Everything here works on plain JSON values, before they are checked.
"""

from collections.abc import Mapping, Sequence
from typing import Any

Stored = dict[str, Any]

# What nestner did before each of these settings existed, and so what a file that lacks it means.
_BEFORE_THE_SETTING = {
    "boxes.rescore": False,
    "embeddings.normalise_layers": False,
    "embeddings.real_text": False,
    "encoder.tidy_text": False,
    "head.fragments": False,
    "head.judge": False,
    "head.repeat_weight": 0.0,
    "training.decay_transformer_norms": True,
    "training.fully_annotated": True,
    "training.keep_network": False,
    "training.list_rate": 0.0,
    "training.neighbour_loss_with_language_model": False,
    "training.recase_rate": 0.0,
    "training.replay_text": "",
    "training.trust_dev": True,
}
# Switches that became `embeddings.former_ways`: the value of each that stands for the former way.
_FORMER_WAYS = {
    "embeddings.real_text": (False, "tokens cut alone"),
    "embeddings.normalise_layers": (False, "layers not normalised"),
    "training.decay_transformer_norms": (True, "norms decay"),
}
# Release 7fb5403 left these out of an experiment's files if they were still to be chosen.
_LEFT_OPEN = dict.fromkeys(("head.repeat_weight", "training.trust_dev", "training.tune_whole"))


def migrate_settings(settings: Mapping[str, Any]) -> Stored:
    """Dotted settings, with those that no longer exist in today's terms."""
    today = dict(settings)
    ways = [way for key, (was, way) in _FORMER_WAYS.items() if today.pop(key, None) is was]
    if ways:
        today["embeddings.former_ways"] = ways
    if today.pop("encoder.tidy_text", None) is False:
        today["encoder.text_rules"] = 0
    has_side_task = today.pop("training.neighbour_loss_with_language_model", True)
    if not has_side_task and today.get("embeddings.language_model"):
        today["training.neighbour_loss_weight"] = 0.0
    return today


def _trained_with(stored: Stored) -> Stored:
    """The dotted settings of an earlier release's model or checkpoint."""
    return {"encoder.text_rules": 1} | migrate_settings(_BEFORE_THE_SETTING | stored)


def migrate_model(spec: Stored) -> Stored:
    """The content of a model folder's `config.json`, in today's format."""
    if spec["format_version"] >= 3:
        return spec
    spec, tasks, steps = dict(spec), Stored(), Stored()
    sections, settings = spec["settings"].items(), dict[str, Stored]()
    dotted = {f"{part}.{name}": value for part, table in sections for name, value in table.items()}
    for key, value in _trained_with(dotted).items():
        section, name = key.split(".")
        settings.setdefault(section, {})[name] = value
    if spec.pop("fragments", False):
        tasks["fragments"] = {}
    if attributes := spec.pop("attributes", None):
        tasks["attributes"] = {"attributes": attributes}
    if settings["head"].get("abbreviations"):
        steps["abbreviations"] = {}
    if labels := spec.pop("disjoint_labels", None):
        steps["overlaps"] = {"disjoint_labels": labels}
    if weight := spec.pop("repeat_weight", None):
        steps["repeats"] = {"weight": weight}
    members = [migrate_model(member) for member in spec.get("members", ())]
    return spec | {"settings": settings, "tasks": tasks, "steps": steps, "members": members}


def migrate_checkpoint(version: int, started_with: Stored) -> tuple[Stored, Stored]:
    """The dotted settings of a stopped run, and those it keeps whatever today's presets say."""
    if version >= 2:
        return started_with, {} if "head.judge" in started_with else {"head.judge": False}
    settings = _trained_with(started_with)
    kept = {key: value for key, value in settings.items() if value != started_with.get(key)}
    if "training.tune_whole" not in started_with:
        kept |= {"training.tune_whole": False, "training.epochs": started_with["training.epochs"]}
    if "boxes.rescore" not in started_with:
        # The presets' λ rose when boxes came to be rescored.
        kept["boxes.nms_lambda"] = started_with["boxes.nms_lambda"]
    return settings, kept


def migrate_experiment(pinned: Stored) -> tuple[Stored, Stored]:
    """The dotted settings of a run in an experiment's folder, and those that its series keeps."""
    if "encoder.text_rules" in pinned:
        return pinned, {}
    pinned = _LEFT_OPEN | pinned
    settings = _trained_with(pinned)
    return settings, {key: value for key, value in settings.items() if key not in pinned}


def has_comparable_data(checkpoint_version: int, tasks: Sequence[str]) -> bool:
    """Version 1 took its checksum of the data from another form of what the tasks learn."""
    return checkpoint_version >= 2 or not tasks


def migrate_weight_name(name: str) -> str:
    """In the graphs of the first release's `genia`, the hashed table is the only embedding."""
    name = name.replace(".embeddings.table", ".embeddings.hashed.table")
    return name.replace(".norm.", ".norms.hashed.")

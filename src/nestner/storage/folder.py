"""The model folder: `config.json`, and the ONNX graphs and lookup files that it vouches for."""

import re
import shlex
from collections.abc import Mapping
from hashlib import sha256
from pathlib import Path
from typing import TypeVar

import msgspec

from nestner import guard
from nestner.architectures.registry import architecture_of, parts_of
from nestner.config.spec import ModelSpec
from nestner.config.stack import frozen_embeddings
from nestner.errors import NestnerError
from nestner.features.featurizer import lookup_files
from nestner.migrate import migrate_model
from nestner.steps.registry import STEPS, steps_of
from nestner.tasks.registry import TASKS, tasks_of

T = TypeVar("T")

FORMAT_VERSION = 3
CONFIG_FILE = "config.json"
WEIGHTS_FILE = "model.safetensors"
CARD_FILE = "README.md"
WORD_GRAPH = "words"
# Of the file in which a step keeps what it learned from the training data.
LEARNED_SUFFIX = ".learned"
_REMEDY = "Copy or train the model again."


class _Header(msgspec.Struct):
    format_version: int
    nestner_version: str
    sha256: dict[str, str] = {}


def graph_file(graph: str) -> str:
    return f"{graph}.onnx"


def listed_files(folder: Path) -> set[str] | None:
    """The files that the config vouches for, or None if this is not a model folder."""
    try:
        return set(msgspec.json.decode((folder / CONFIG_FILE).read_bytes(), type=_Header).sha256)
    except (OSError, ValueError, msgspec.MsgspecError):
        return None


def graph_names(spec: ModelSpec) -> list[str]:
    graphs = architecture_of(spec.settings).graphs(spec)
    own = [part.prefix + name for part in parts_of(spec) for name in graphs]
    return frozen_embeddings(spec.settings) + [WORD_GRAPH] * spec.word_graph + own


def model_files(spec: ModelSpec) -> list[str]:
    """What prediction reads, besides the config."""
    if spec.members:
        return [
            start + name for start, member in spec.member_parts() for name in model_files(member)
        ]
    learned = [name + LEARNED_SUFFIX for name in spec.learned_steps]
    return [*map(graph_file, graph_names(spec)), *lookup_files(spec.settings), *learned]


def learned_file(step: str, files: Mapping[str, bytes]) -> bytes | None:
    """What a step learned. An ensemble has that of its first member with such a file."""
    return next((files[name] for name in files if name.endswith(step + LEARNED_SUFFIX)), None)


def files_of(prefix: str, files: Mapping[str, T]) -> dict[str, T]:
    """One part's files or weights, under the names that it knows."""
    return {
        name.removeprefix(prefix): content
        for name, content in files.items()
        if name.startswith(prefix)
    }


def write_model(folder: Path, spec: ModelSpec, files: dict[str, bytes]) -> None:
    for name, content in files.items():
        (folder / name).write_bytes(content)
    digests = {name: sha256(content).hexdigest() for name, content in files.items()}
    stored = msgspec.structs.replace(spec, format_version=FORMAT_VERSION, sha256=digests)
    content = msgspec.json.encode(stored)
    (folder / CONFIG_FILE).write_bytes(msgspec.json.format(content) + b"\n")


def read_model(folder: Path) -> tuple[ModelSpec, dict[str, bytes]]:
    """The spec and the model's files, checked. No other file of the folder is ever opened."""
    spec = read_spec(folder)
    guard.reading(*(folder / name for name in (CONFIG_FILE, CARD_FILE, WEIGHTS_FILE, *spec.sha256)))
    files = {name: _read(folder / name) for name in model_files(spec)}
    for name, content in files.items():
        if sha256(content).hexdigest() != spec.sha256.get(name):
            raise NestnerError(f"damaged: it does not match its checksum. {_REMEDY}", folder / name)
    return spec, files


def read_spec(folder: Path) -> ModelSpec:
    path = folder / CONFIG_FILE
    if not path.exists():
        raise NestnerError(
            f"this is not a model folder: it has no {CONFIG_FILE}. "
            "Give a folder that `nestner train` wrote.",
            path.parent,
        )
    content = _read(path).removeprefix(b"\xef\xbb\xbf")
    check_is_no_encoder(content, folder)
    try:
        header = msgspec.json.decode(content, type=_Header)
        if not 1 <= header.format_version <= FORMAT_VERSION:
            raise NestnerError(
                f"nestner {header.nestner_version} wrote this model in format "
                f"{header.format_version}, and this release reads up to format {FORMAT_VERSION}. "
                "Upgrade nestner.",
                path,
            )
        spec = msgspec.convert(migrate_model(msgspec.json.decode(content)), ModelSpec)
        _check_labels(spec)
        _check_steps_and_tasks(spec, path)
        return spec
    except (ValueError, msgspec.MsgspecError, KeyError, TypeError, AttributeError) as error:
        raise NestnerError(f"damaged, or not nestner's: {error}. {_REMEDY}", path) from None


def check_is_no_encoder(config: bytes, name: str | Path) -> None:
    if b'"nestner_version"' not in config and re.search(b'"(model_type|architectures)"', config):
        raise NestnerError(
            "this is a Transformers model, not a nestner model. It can be the encoder of one: "
            f"nestner train DATA -o my-model --preset accurate --encoder {shlex.quote(str(name))}",
            name,
        )


def _check_steps_and_tasks(spec: ModelSpec, path: Path) -> None:
    named = (*spec.steps, *spec.learned_steps, *spec.tasks)
    if unknown := [name for name in named if name not in STEPS and name not in TASKS]:
        raise NestnerError(f"this release has no {unknown[0]!r}. Upgrade nestner.", path)
    steps_of(spec)
    tasks_of(spec)
    for member in spec.members:
        _check_steps_and_tasks(member, path)


def _check_labels(spec: ModelSpec) -> None:
    is_grouped = architecture_of(spec.settings).groups is not None
    grouped = {label for group in spec.groups for label in group}
    if grouped != (set(spec.labels) if is_grouped else set()):
        raise ValueError("its groups do not match its labels")
    if spec.members and set(spec.labels) != {n for each in spec.members for n in each.labels}:
        raise ValueError("its members do not match its labels")
    in_scopes = sorted(label for scope in spec.scopes for label in scope.labels)
    if spec.scopes and (len(spec.scopes), in_scopes) != (len(spec.members), sorted(spec.labels)):
        raise ValueError("its scopes do not match its members and labels")
    if any(set(scope.shared) - (set(spec.labels) - set(scope.labels)) for scope in spec.scopes):
        raise ValueError("its scopes share a label that no other member has")
    for member in spec.members:
        _check_labels(member)


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise NestnerError(f"cannot read: {error.strerror}. {_REMEDY}", path) from None

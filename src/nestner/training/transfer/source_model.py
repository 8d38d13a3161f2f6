"""A finished model that a new run starts from, or adds labels to."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from msgspec.structs import replace

from nestner.architectures.registry import architecture_of, has_network_per_group
from nestner.config.keys import as_settings
from nestner.config.settings import Config, CrfConfig
from nestner.config.spec import ModelSpec
from nestner.config.stack import frozen_embeddings, trained_embeddings
from nestner.errors import NestnerError
from nestner.features.featurizer import lookup_files
from nestner.storage.folder import LEARNED_SUFFIX, WEIGHTS_FILE, graph_file, read_model
from nestner.storage.locate import locate

# The new run may change only the settings whose keys hold one of these.
_FREE_WHEN_EXTENDED = ("training.", "card.", "crf.groups", "steps.")
_FREE = (
    *(*_FREE_WHEN_EXTENDED, "dropout", "tasks.", "head.fragments", "head.attributes"),
    *("head.threshold", "head.repeat_weight", "head.abbreviations"),
    *("head.token_loss_weight", "head.max_entity_tokens"),
)


@dataclass(frozen=True)
class SourceModel:
    """If it `is_extended`, its networks stay as they are, and new labels get new ones."""

    folder: Path
    spec: ModelSpec
    files: dict[str, bytes]
    is_extended: bool

    @property
    def settings(self) -> Config:
        """Its own, with the run's length left to the new data."""
        config = self.spec.settings
        training = replace(config.training, max_minutes=None, trust_dev=None, refit=False)
        if training.schedule == "linear" and not training.frozen_epochs:
            training = replace(training, epochs=None, batch_tokens=None, patience=None)
        if not (self.folder / WEIGHTS_FILE).exists() and not self.is_extended:
            # Somebody else's model: its credit and licence carry over, but not its description.
            config = replace(config, card=replace(config.card, description="", notice=""))
        if self.is_extended:
            # The threshold is kept, so that the earlier labels' answers do not change.
            head = replace(config.head, threshold=self.spec.threshold)
            config = replace(config, head=head, crf=CrfConfig())
        return replace(config, training=training)

    @property
    def shared_files(self) -> dict[str, bytes]:
        """The lookup files and the frozen embeddings, which the new run takes as they are."""
        config = self.spec.settings
        names = [*lookup_files(config), *map(graph_file, frozen_embeddings(config))]
        return {name: self.files[name] for name in names}

    @property
    def learned_files(self) -> dict[str, bytes]:
        """What its steps learned, which stands unless they learn from the new data."""
        return {name: file for name, file in self.files.items() if name.endswith(LEARNED_SUFFIX)}

    def check(self, config: Config) -> None:
        before, free = (
            as_settings(self.settings),
            _FREE_WHEN_EXTENDED if self.is_extended else _FREE,
        )
        for key, value in as_settings(config).items():
            if value != before.get(key) and not any(part in key for part in free):
                cause = f"{key} must stay {before[key]!r}, as the earlier model has it."
                raise NestnerError(cause, self.folder)


def _has_weights_in_graphs(spec: ModelSpec) -> bool:
    config = spec.settings
    return (
        architecture_of(config).has_weights_in_graphs
        and not (spec.members or spec.tasks)
        and {"hashed", "pieces"}.issuperset(trained_embeddings(config))
    )


def open_source(
    add_to: str | PathLike[str] | None, start_from: str | PathLike[str] | None
) -> SourceModel | None:
    if (model := start_from if add_to is None else add_to) is None:
        return None
    if add_to is not None and start_from is not None:
        raise NestnerError("give a model to add to, or one to start from, not both.")
    folder = locate(model)
    spec, files = read_model(folder)
    has_weights = not spec.members and not spec.int8 and (folder / WEIGHTS_FILE).exists()
    if add_to is None and not has_weights and not _has_weights_in_graphs(spec):
        raise NestnerError(
            f"training cannot go on from this: it has no {WEIGHTS_FILE}, which only a plain "
            "`fast` model can do without. Give a folder that `nestner train` wrote, or make this "
            "one the teacher of `nestner distill`.",
            model,
        )
    if add_to is not None and not has_network_per_group(spec):
        raise NestnerError(
            "labels can be added only to a model of the preset mlc, whose labels have "
            "networks of their own. For other models, use --start-from.",
            model,
        )
    if add_to is not None and spec.int8:
        raise NestnerError("add labels to the model that this was exported from.", model)
    return SourceModel(folder, spec, files, is_extended=add_to is not None)

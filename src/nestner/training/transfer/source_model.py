"""A finished model that a new run starts from, or adds labels to."""

from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path

from msgspec.structs import replace

from nestner.architectures.registry import architecture_of, has_network_per_group
from nestner.config.keys import as_settings
from nestner.config.settings import Config, CrfConfig, TrainingConfig
from nestner.config.spec import ModelSpec
from nestner.config.stack import frozen_embeddings, trained_embeddings
from nestner.errors import NestnerError
from nestner.features.featurizer import lookup_files
from nestner.inference.finder import Finder
from nestner.inference.model import exported_model
from nestner.storage.folder import LEARNED_SUFFIX, WEIGHTS_FILE, files_of, graph_file, read_model
from nestner.storage.locate import BUNDLED, locate
from nestner.training.transfer.replay import SAMPLE_OF_BUNDLED, SAMPLES

# The new run may change only the settings whose keys hold one of these.
_FREE_WHEN_EXTENDED = ("training.", "card.", "crf.groups", "steps.")
_FREE = (
    *(*_FREE_WHEN_EXTENDED, "dropout", "tasks.", "head.fragments", "head.attributes"),
    *("head.threshold", "head.repeat_weight", "head.abbreviations"),
    *("head.token_loss_weight", "head.max_entity_tokens", "head.judge"),
)
# These settings of training were about the earlier run and its data.
_NOT_INHERITED = (
    *("max_minutes", "trust_dev", "refit"),
    *("keep_labels", "keep_network", "fully_annotated"),
)


@dataclass(frozen=True)
class SourceModel:
    """`spec` and `files` are those of its newest member, if the `whole` model keeps earlier ones.

    If it `is_added_to`, the run learns only the labels that it lacks.
    """

    folder: Path
    spec: ModelSpec
    files: dict[str, bytes]
    whole: ModelSpec
    whole_files: dict[str, bytes]
    is_added_to: bool

    @property
    def is_extended(self) -> bool:
        """Whether the new labels' networks join its own, and share its frozen embeddings."""
        return self.is_added_to and has_network_per_group(self.spec) and not self.whole.scopes

    @cached_property
    def model(self) -> Finder:
        return exported_model(self.whole, self.whole_files, self.folder)

    @property
    def settings(self) -> Config:
        """Its own, with the run's length left to the new data."""
        config = self.spec.settings
        defaults = {name: getattr(TrainingConfig(), name) for name in _NOT_INHERITED}
        training = replace(config.training, **defaults)
        if self.folder.parent == BUNDLED:
            training = replace(training, replay_text=SAMPLE_OF_BUNDLED.get(self.folder.name, ""))
        elif training.replay_text not in SAMPLES:
            # The file was at hand where that model was trained.
            training = replace(training, replay_text="")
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
        if self.is_added_to and not self.is_extended:
            for name in ("keep_labels", "keep_network"):
                if not getattr(config.training, name):
                    raise NestnerError(f"training.{name} = false goes only with --start-from.")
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
    whole, whole_files = read_model(folder)
    prefix, spec = whole.member_parts()[0] if whole.scopes else ("", whole)
    source = SourceModel(
        folder, spec, files_of(prefix, whole_files), whole, whole_files, add_to is not None
    )
    has_weights = not spec.members and not spec.int8 and (folder / WEIGHTS_FILE).exists()
    if not source.is_extended and not has_weights and not _has_weights_in_graphs(spec):
        raise NestnerError(
            f"training cannot go on from this: it has no {WEIGHTS_FILE}, which only a plain "
            "`fast` model can do without. Give a folder that `nestner train` wrote, or make this "
            "one the teacher of `nestner distill`.",
            model,
        )
    if source.is_extended and spec.int8:
        raise NestnerError("add labels to the model that this was exported from.", model)
    return source

"""Trained models as one teacher."""

from collections.abc import Iterable, Iterator, Sequence
from os import PathLike
from typing import Any

from msgspec.structs import replace

from nestner.config.stack import transformer_mode
from nestner.document import Document
from nestner.inference.ensemble import Ensemble, ensemble_spec
from nestner.inference.model import open_model
from nestner.inference.pipeline import annotate
from nestner.steps.abbreviations import Abbreviations
from nestner.steps.overlaps import Overlaps
from nestner.storage.locate import locate
from nestner.tasks.registry import tasks_of

_LOWEST_SCORE = 0.02


class ModelTeacher:
    def __init__(self, models: Sequence[str | PathLike[str]], threads: int) -> None:
        members = [open_model(locate(model)) for model in models]
        spec = ensemble_spec([each.spec for each in members])
        # How the teachers rate an entity's rivals is part of the lesson.
        steps = {name: options for name, options in spec.steps.items() if name != Overlaps.name}
        self._model, self._threads = Ensemble(replace(spec, steps=steps), members), threads
        self.labels, self.tasks = spec.labels, tasks_of(spec)
        self.description = f"{len(members)} teacher model(s)"

    def student_settings(self) -> dict[str, Any]:
        """A student learns all that the teachers know, and has the first one's subword table."""
        spec = self._model.spec
        settings: dict[str, Any] = {"head.fragments": False}
        settings["head.abbreviations"] = Abbreviations.name in spec.steps
        for task in self.tasks:
            settings |= task.settings()
        for teacher in reversed(spec.single_models()):
            settings |= {"steps": teacher.settings.steps | settings.get("steps", {})}
            if transformer_mode(teacher.settings):
                name = teacher.settings.encoder.name
                settings |= {"encoder.name": name, "embeddings.transformer": "static"}
        return settings

    def pipe(self, documents: Iterable[Document]) -> Iterator[Document]:
        return annotate(documents, self._model, _LOWEST_SCORE, self._threads)

"""Where a run writes, and the rules that keep it from destroying anything."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from nestner import guard
from nestner.atomic import atomic_folder, check_folder_is_free, remove_dead_drafts
from nestner.config.spec import ModelSpec
from nestner.errors import NestnerError
from nestner.storage.folder import (
    CARD_FILE,
    CONFIG_FILE,
    WEIGHTS_FILE,
    listed_files,
    write_model,
)

_MODEL_FILES = {CONFIG_FILE, WEIGHTS_FILE, CARD_FILE, ".DS_Store"}


@dataclass(frozen=True)
class Destination:
    folder: Path
    resume: bool
    overwrite: bool

    @property
    def checkpoint(self) -> Path:
        """Beside the folder, because the folder only ever holds a finished model."""
        return self._beside("checkpoint")

    @property
    def answers(self) -> Path:
        """Where a language model's answers are kept, if one is the teacher."""
        return self._beside("answers")

    def has_checkpoint(self) -> bool:
        return bool(self._stage_files())

    def remove_checkpoint(self) -> None:
        """Only what a run wrote is deleted."""
        for file in self._stage_files():
            file.unlink()
        with suppress(OSError):
            self.checkpoint.rmdir()

    def check(self) -> None:
        self.check_folder()
        if self.checkpoint.is_file():
            raise NestnerError("this file is in the checkpoint's way. Move it.", self.checkpoint)
        if self.has_checkpoint() and not (self.resume or self.overwrite):
            raise NestnerError(
                "an unfinished run is here. Pass --resume to go on, or --overwrite to start over.",
                self.checkpoint,
            )

    def check_folder(self) -> None:
        """Only a model is ever replaced, and only when asked."""
        check_folder_is_free(self.folder, overwrite=True)
        names = {path.name for path in self.folder.iterdir()} if self.folder.is_dir() else set()
        if not names:
            return
        listed = listed_files(self.folder)
        if listed is None:
            raise NestnerError("the folder holds something else. Choose a new one.", self.folder)
        if not self.overwrite:
            raise NestnerError(
                "a finished model is already here. Choose another folder, or pass --overwrite.",
                self.folder,
            )
        if others := sorted(names - _MODEL_FILES - listed):
            raise NestnerError(
                f"replacing this model would also delete {others[0]!r}. Move that away first.",
                self.folder,
            )

    def check_output_of(self, models: Iterable[str | Path]) -> None:
        """A model that is made from others never replaces one of them."""
        if any(Path(model).resolve() == self.folder.resolve() for model in models):
            raise NestnerError("this is also a model to read. Choose a new folder.", self.folder)
        self.check_folder()

    def save(
        self, spec: ModelSpec, files: dict[str, bytes], card: str, weights: bytes | None = None
    ) -> None:
        self.check_folder()
        with atomic_folder(self.folder, overwrite=self.overwrite) as draft:
            write_model(draft, spec, files)
            (draft / CARD_FILE).write_bytes(card.encode(errors="backslashreplace"))
            if weights is not None:
                (draft / WEIGHTS_FILE).write_bytes(weights)

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Keep other runs out, and find out now if the place cannot be written to."""
        from filelock import FileLock, Timeout

        path = self._beside("lock")
        lock = FileLock(path)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            lock.acquire(timeout=0)
        except Timeout:
            raise NestnerError("another run is training into this folder.", self.folder) from None
        except OSError as error:
            raise NestnerError(f"cannot write: {error.strerror}.", self.folder) from None
        try:
            self.check()
            guard.keeps_state_in(self.checkpoint)
            remove_dead_drafts(self.checkpoint, "stage-*")
            yield
        finally:
            with suppress(OSError):
                path.unlink()
            lock.release()

    def _stage_files(self) -> list[Path]:
        return sorted(self.checkpoint.glob("stage-*.safetensors"))

    def _beside(self, suffix: str) -> Path:
        folder = self.folder.resolve()
        return folder.with_name(f"{folder.name}.{suffix}")

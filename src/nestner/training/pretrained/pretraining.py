"""Learning from raw text: character language models, and word vectors."""

import math
import tempfile
import time
from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from hashlib import file_digest
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from nestner.atomic import atomic_folder, check_folder_is_free
from nestner.document import Document
from nestner.errors import NestnerError
from nestner.features.characters import Alphabet, spelled
from nestner.log import log
from nestner.networks.embeddings.characters import LanguageModel
from nestner.networks.precision import has_bfloat16, mixed_precision
from nestner.storage.checkpoint import Checkpoints, Progress, RunIdentity
from nestner.storage.destination import Destination
from nestner.storage.folder import files_of
from nestner.text.windows import windows
from nestner.training.distributed import Processes
from nestner.training.interrupts import deferred_interrupt
from nestner.training.optimizers import optimizer_states, restore_optimizers
from nestner.training.pretrained.language_model_file import (
    LANGUAGE_MODEL_FILE,
    language_model_bytes,
)
from nestner.training.progress import clock, progress_bar
from nestner.training.schedule import rate_factor
from nestner.training.torch_settings import torch_threads

VECTORS_FILE = "vectors.vec"
_MOST_CHARACTERS = 4000
_LEAST_TEXT = 2000
# Few rows, because in minutes on a CPU it is the number of steps that counts.
_ROWS, _ROW_LENGTH = 16, 96
_LEARNING_RATE = 8e-3
_UNITS_AT_FULL_RATE, _STEPS_AT_FULL_RATE = 512, 256
_HELD_OUT_SHARE, _MOST_HELD_OUT = 0.05, 50_000
_REPORTS = 10
_SECONDS_BETWEEN_SAVES = 60
# The checkpoint's stages.
_VECTORS, _LANGUAGE_MODEL = 1, 2
_NOT_EMPTY = "the folder is not empty. Choose another."


@dataclass(frozen=True)
class Plan:
    """A size of 0 leaves that product out."""

    units: int
    dimensions: int
    epochs: int
    max_minutes: float | None
    seed: int


class _Output(Destination):
    def check(self) -> None:
        """Only what an interrupted run saved is ever replaced."""
        check_folder_is_free(self.folder, overwrite=True)
        own = {VECTORS_FILE, LANGUAGE_MODEL_FILE} if self.has_checkpoint() else set()
        if any(path.name not in own for path in self.folder.glob("*")):
            raise NestnerError(_NOT_EMPTY, self.folder)


def pretrain(documents: Iterable[Document], output: Path, plan: Plan, threads: int | None) -> None:
    """An unfinished run on the same text and with the same plan goes on."""
    processes, place = Processes("auto"), _Output(output, resume=True, overwrite=False)
    with (
        place.claimed(),
        torch_threads(threads, processes) as workers,
        tempfile.TemporaryDirectory() as scratch,
        atomic_folder(output, overwrite=True) as draft,
    ):
        lines, is_finished = Path(scratch) / "tokens.txt", True
        counts = _write_tokens(documents, lines)
        store = _checkpoints(place, lines, plan)
        if plan.dimensions and store.has(_VECTORS):
            store.load(_VECTORS)[1]["file"].numpy().tofile(draft / VECTORS_FILE)
        elif plan.dimensions:
            _train_vectors(lines, draft / VECTORS_FILE, plan, workers)
            saved = torch.from_numpy(np.fromfile(draft / VECTORS_FILE, np.uint8))
            store.save(_VECTORS, Progress(), {"file": saved})
        if plan.units:
            common = counts.most_common(_MOST_CHARACTERS)
            alphabet = "".join(character for character, count in common if count > 1)
            text = _encoded(lines, alphabet)
            torch.manual_seed(plan.seed)
            model = LanguageModel(len(alphabet), plan.units)
            model.start_at_frequencies([counts[character] for character in alphabet])
            model.to(processes.device)
            is_finished = _train_language_model(model, text, plan, store, processes.device)
            (draft / LANGUAGE_MODEL_FILE).write_bytes(language_model_bytes(model, alphabet))
    if is_finished:
        place.remove_checkpoint()


def _checkpoints(place: Destination, lines: Path, plan: Plan) -> Checkpoints:
    with lines.open("rb") as file:
        data = file_digest(file, "sha256").hexdigest()
    store = Checkpoints(
        place.checkpoint, RunIdentity(data, asdict(replace(plan, max_minutes=None)))
    )
    try:
        for stage in filter(store.has, (_VECTORS, _LANGUAGE_MODEL)):
            store.load(stage)
    except NestnerError:
        if any(place.folder.glob("*")):
            raise NestnerError(_NOT_EMPTY, place.folder) from None
        log.warning("An unfinished run here had other text or flags, so this one starts anew.")
        place.remove_checkpoint()
    return store


def _write_tokens(documents: Iterable[Document], path: Path) -> Counter[str]:
    """The text as the models will see it, a window a line. Returns its characters' counts."""
    counts: Counter[str] = Counter()
    with path.open("w", encoding="utf-8", errors="replace", newline="\n") as file:
        for document in documents:
            for window in windows(document, 1000, 1):
                line = " ".join(spelled(window.words[window.owned.start : window.owned.stop]))
                counts.update(line)
                file.write(line + "\n")
    if counts.total() < _LEAST_TEXT:
        raise NestnerError(
            f"there are only {counts.total():,} characters of text. Give at least {_LEAST_TEXT:,}; "
            "millions work best."
        )
    return counts


def _train_vectors(lines: Path, output: Path, plan: Plan, workers: int) -> None:
    from gensim.models import Word2Vec
    from gensim.models.word2vec import LineSentence

    model = Word2Vec(
        vector_size=plan.dimensions, sg=1, min_count=2, workers=workers, seed=plan.seed
    )
    model.build_vocab(LineSentence(str(lines)))
    if not len(model.wv):
        raise NestnerError("no word occurs twice. Give more text, or pass --dimensions 0.")
    model.train(LineSentence(str(lines)), total_examples=model.corpus_count, epochs=plan.epochs)
    model.wv.save_word2vec_format(str(output))
    log.info("Learned the vectors of %s words.", f"{len(model.wv):,}")


def _encoded(lines: Path, alphabet: str) -> NDArray[np.int16]:
    encode = Alphabet(alphabet).encode
    with lines.open(encoding="utf-8", newline="\n") as file:
        return np.concatenate([np.array(encode(line[:-1] + " "), np.int16) for line in file])


def _train_language_model(
    model: LanguageModel,
    text: NDArray[np.int16],
    plan: Plan,
    store: Checkpoints,
    device: torch.device,
) -> bool:
    """Whether it finished. Each step reads from random places, with no state carried over."""
    held_out = min(max(int(_HELD_OUT_SHARE * len(text)), 2 * _ROW_LENGTH), _MOST_HELD_OUT)
    text, dev = text[:-held_out], text[-held_out:]
    dev_rows = _rows(dev, np.arange(0, len(dev) - _ROW_LENGTH, _ROW_LENGTH), device)
    random = np.random.default_rng(plan.seed)
    optimizer = torch.optim.AdamW(model.parameters(), fused=True)
    # PyTorch's LSTM on CUDA would take float16 instead, which needs its loss scaled.
    before, in_bfloat16 = Progress(), device.type == "cpu" and has_bfloat16(device)
    if store.has(_LANGUAGE_MODEL):
        before, tensors = store.load(_LANGUAGE_MODEL)
        model.load_state_dict(files_of("now/", tensors))
        restore_optimizers({"all": optimizer}, tensors)
        log.info("Resuming after %s.", clock(before.seconds))
    steps = math.ceil(plan.epochs * len(text) / (_ROWS * _ROW_LENGTH))
    limit, started = 60 * (plan.max_minutes or math.inf), time.monotonic() - before.seconds
    reported, next_save = 0, before.seconds + _SECONDS_BETWEEN_SAVES
    with deferred_interrupt() as interrupted, progress_bar(visible=True) as show:
        for step in range(1, steps + 1):
            starts = random.integers(len(text) - _ROW_LENGTH, size=_ROWS)
            if step <= before.batch:
                continue
            done = max((step - 0.5) / steps, (time.monotonic() - started) / limit)
            optimizer.param_groups[0]["lr"] = highest_rate(plan.units, step) * rate_factor(done, 0)
            optimizer.zero_grad()
            with mixed_precision(device, enabled=in_bfloat16):
                loss = model.loss(_rows(text, starts, device))
            loss.backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimizer.step()
            spent = time.monotonic() - started
            show("Language model", done, max(0, spent / done - spent))
            if interrupted.is_set() or spent >= next_save:
                now = {f"now/{name}": each for name, each in model.state_dict().items()}
                state = now | optimizer_states({"all": optimizer})
                store.save(_LANGUAGE_MODEL, Progress(batch=step, seconds=spent), state)
                next_save = spent + _SECONDS_BETWEEN_SAVES
            is_last = step == steps or spent >= limit or interrupted.is_set()
            if is_last or int(done * _REPORTS) > reported:
                reported = int(done * _REPORTS)
                with torch.no_grad():
                    perplexity = model.loss(dev_rows).exp().item()
                log.info(
                    "Held-out perplexity per character %.2f, %s spent", perplexity, clock(spent)
                )
            if is_last:
                break
    if interrupted.is_set():
        log.warning("Interrupted, and saved as far as it got. The same command goes on.")
    return not interrupted.is_set()


def highest_rate(units: int, step: int) -> float:
    """At the full rate a wide model diverges, and in a long run the weights grow until the gates
    saturate."""
    by_width, by_step = (_UNITS_AT_FULL_RATE / units) ** 2, math.sqrt(_STEPS_AT_FULL_RATE / step)
    return _LEARNING_RATE * min(1, by_width, by_step)


def _rows(text: NDArray[np.int16], starts: NDArray[np.int64], device: torch.device) -> torch.Tensor:
    """[C, B]."""
    return torch.from_numpy(text[starts + np.arange(_ROW_LENGTH + 1)[:, None]]).long().to(device)

"""From what a user asks of `nestner label` to a job."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from nestner import guard
from nestner.document import Document
from nestner.errors import NestnerError
from nestner.evaluation.attribute_values import value_name
from nestner.inference.picking import labelled_keys, wording_key
from nestner.inference.tagger import Tagger
from nestner.labelling.audit.review import Review
from nestner.labelling.audit.table import read_suspects
from nestner.labelling.collection import Collection, entries_of
from nestner.labelling.job import Job, Value
from nestner.labelling.labelling_job import Labelling
from nestner.labelling.progress import Progress
from nestner.labelling.project import Project, only_writer, open_project
from nestner.labelling.retraining import Retraining
from nestner.log import log


@dataclass(frozen=True)
class Wishes:
    """What is left empty is as it was at the project's last start."""

    labels: Sequence[str] = ()
    attributes: Sequence[str] = ()
    passage_words: int | None = None
    model: Path | None = None
    terms: Tagger | None = None
    retrain_every: int | None = None
    threads: int = 1


@contextmanager
def labelling(
    folder: Path, texts: Iterable[Document], drafts: Sequence[Document], wishes: Wishes
) -> Iterator[Job]:
    guard.keeps_state_in(folder)
    with open_project(folder) as project:
        setup = project.progress.setup
        labels, values = _labels(project, drafts, wishes)
        words = setup.passage_words if wishes.passage_words is None else wishes.passage_words
        if project.test.documents and words != setup.passage_words:
            raise NestnerError(
                "with passages of another length, the test's sentences would be trained on. "
                "Leave out --passage-words.",
                folder,
            )
        drafted = list(entries_of(drafts, words, set()))
        collection = Collection(
            chain(drafted, entries_of(texts, words, labelled_keys(drafts, words)))
        )
        if not collection.size:
            raise NestnerError("the texts are empty, so there is nothing to label.")
        log.info("The texts have %s passages.", f"{collection.size:,}")
        setup.labels, setup.passage_words = labels, words
        setup.attributes = [value_name(*each) for each in values]
        project.progress.save()
        keys = [wording_key(each.passage.text) for each in drafted]
        retraining = Retraining(project, labels, wishes.model, wishes.retrain_every, wishes.threads)
        with closing(retraining):
            yield Labelling(project, collection, keys, labels, values, retraining, wishes.terms)


def _labels(
    project: Project, drafts: Sequence[Document], wishes: Wishes
) -> tuple[list[str], list[Value]]:
    """Those that are in use cannot be dropped."""
    setup, accepted = project.progress.setup, project.accepted()
    labels, names = wishes.labels or setup.labels, wishes.attributes or setup.attributes
    values: list[Value] = [(x[0], x[2] or True) for x in (name.partition("=") for name in names)]
    if not all(name for name, _ in values):
        raise NestnerError("an attribute is a name, or NAME=VALUE, as in Negated,Who=family.")
    used = [entity for each in accepted for entity in each.entities]
    if not labels:
        used += (entity for each in drafts for entity in each.entities)
        taggers = [
            each for each in (wishes.model and Tagger(wishes.model, "", 1), wishes.terms) if each
        ]
        labels = [label for each in taggers for label in each.labels]
        values += (
            (k, v or True) for each in taggers for k, own in each.attributes.items() for v in own
        )
    labels = list(dict.fromkeys([*labels, *sorted({each.label for each in used})]))
    values += ((name, value or True) for each in used for name, value in each.attributes.items())
    if not labels:
        raise NestnerError("say what to mark, as in --labels Ship,Occupation.")
    return labels, list(dict.fromkeys(values))


@contextmanager
def reviewing(gold: list[Document], suspects: Path, output: Path) -> Iterator[Job]:
    """An output that has its progress beside it is gone on with."""
    found, progress = list(read_suspects(suspects, gold)), beside(output, "progress.json")
    if not found:
        raise NestnerError("the table has no suspect.", suspects)
    if output.suffix.lower() != ".jsonl":
        raise NestnerError("corrections are written as JSON Lines. Name a .jsonl file.", output)
    guard.check_folder(output)
    with only_writer(beside(output, "lock"), output):
        if not (output.exists() and progress.exists()):
            guard.will_write(output)
            output.unlink(missing_ok=True)
            progress.unlink(missing_ok=True)
        guard.keeps_state_in(output)
        guard.keeps_state_in(progress)
        (kept := Progress.read(progress)).save()
        yield Review(gold, found, output, kept)


def beside(output: Path, ending: str) -> Path:
    return output.with_name(f".{output.name}.{ending}")

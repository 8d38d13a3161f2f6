"""A teacher's scores as a student's soft targets."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from nestner.architectures.registry import architecture_of
from nestner.config.settings import Config
from nestner.document import Document, Entity, Span
from nestner.errors import NestnerError
from nestner.evaluation.partial_gold import judged
from nestner.log import log
from nestner.teachers.annotator import Annotator
from nestner.teachers.drafts import without_slips
from nestner.training.data.corpus import Corpus, examples_of
from nestner.training.progress import progress_meter

# A text, and its tokens if a file gave them.
_Question = tuple[str, tuple[Span, ...] | None]


@dataclass(frozen=True)
class Teaching:
    """A teacher, and the text that only it labels."""

    teacher: Annotator
    raw: Sequence[Document]
    _answers: dict[_Question, Document] = field(default_factory=dict, init=False)

    def check(self, config: Config) -> None:
        if not architecture_of(config).learns_soft_targets:
            raise NestnerError("a student must be a span model, such as the preset fast.")
        if not self.raw and not config.training.teacher_weight:
            raise NestnerError("with training.teacher_weight = 0, the teachers need --raw text.")

    def taught(self, corpus: Corpus, config: Config) -> Corpus:
        self._check_labels(corpus.labels)
        known = {task.name: task for task in self.teacher.tasks}
        tasks = tuple(task.taught_by(known.get(task.name)) for task in corpus.tasks)
        held_out = {document.text for document in corpus.dev}
        raw = [document for document in self.raw if document.text not in held_out]
        if left_out := len(self.raw) - len(raw):
            log.warning("%d of the raw texts are dev texts too, and are left out.", left_out)
        share = config.training.teacher_weight
        asked = [Document(d.text, id=d.id, tokens=d.tokens) for d in corpus.lessons if share]
        answers = self._answered(asked + raw)
        mixed = [
            with_targets(gold, next(answers) if share else gold, share, corpus.labels)
            for gold in corpus.lessons
        ]
        of_raw = without_slips(list(answers))
        mixed += [with_targets(answer, answer, 1.0, corpus.labels) for answer in of_raw]
        examples = examples_of(mixed, config, corpus.longest_entity, tasks, soft=True).examples
        origin = f"It was distilled from {self.teacher.description}"
        origin += f", also on {len(raw):,} documents of raw text." if raw else "."
        origin = " ".join(filter(None, (corpus.origin, origin)))
        return replace(corpus, examples=examples, origin=origin, tasks=tasks)

    def _answered(self, asked: Sequence[Document]) -> Iterator[Document]:
        """A teacher is slow, so a refit asks it only about the dev data."""
        new = {_question(each): each for each in asked if _question(each) not in self._answers}
        log.info("The teachers read %s documents.", f"{len(new):,}")
        answers = self.teacher.pipe(_WithProgress(list(new.values())))
        self._answers.update(zip(new, answers, strict=True))
        return (self._answers[_question(each)] for each in asked)

    def _check_labels(self, labels: tuple[str, ...]) -> None:
        known = self.teacher.labels
        if lacking := [label for label in labels if label not in known]:
            raise NestnerError(
                f"no teacher knows {', '.join(lacking)}, so the student would learn to miss it. "
                f"They know {', '.join(known)}. Train a teacher on this data."
            )
        if others := [label for label in known if label not in labels]:
            log.warning("The data lacks %s, so the student will not learn it.", ", ".join(others))


def _question(document: Document) -> _Question:
    return document.text, document.tokens


def with_targets(
    gold: Document, answer: Document, share: float, labels: tuple[str, ...]
) -> Document:
    """Each entity's score is its target: `share` of the teacher's score, and the rest the gold.

    Where the gold is not annotated, the teacher alone decides. A teacher that is itself unsure of
    some text has no say beside gold.
    """
    if answer.annotated and answer is not gold:
        answer, share = gold, 0.0
    targets: dict[Entity, float] = defaultdict(float, dict.fromkeys(gold.entities, 1 - share))
    looked_for = set(judged(gold, answer).entities)
    for entity in answer.entities:
        score = 1.0 if entity.score is None else entity.score
        targets[entity] += (share if entity in looked_for else 1) * score
    entities = (replace(e, score=target) for e, target in targets.items() if e.label in labels)
    return replace(gold, entities=tuple(entities), annotated=answer.annotated)


@dataclass
class _WithProgress:
    """Texts are taken a chunk at a time, so one is taken when all before it are answered.

    Counting the answers would charge a whole chunk's time to the first of them.
    """

    asked: Sequence[Document]

    def __len__(self) -> int:
        return len(self.asked)

    def __iter__(self) -> Iterator[Document]:
        with progress_meter("Teachers", sum(len(each.text) + 1 for each in self.asked)) as advance:
            for document in self.asked:
                advance(len(document.text) + 1)
                yield document

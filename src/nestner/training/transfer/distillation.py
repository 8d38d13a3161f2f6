"""Teachers' scores as a student's targets."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from msgspec import structs

from nestner.architectures.presets import resolve
from nestner.config.settings import Config
from nestner.config.spec import Attribute
from nestner.config.stack import transformer_mode
from nestner.document import Document, Entity
from nestner.errors import NestnerError
from nestner.evaluation.partial_gold import judged
from nestner.inference.ensemble import Ensemble, ensemble_spec
from nestner.inference.finder import Finder
from nestner.inference.model import open_model
from nestner.inference.pipeline import annotate
from nestner.inference.tagger import locate
from nestner.log import log
from nestner.training.data.corpus import Corpus, examples_of
from nestner.training.progress import progress_meter

_LOWEST_SCORE = 0.02


@dataclass(frozen=True)
class Teaching:
    """The teachers as one model, and the text that only they label."""

    teacher: Finder
    raw: Sequence[Document]

    @classmethod
    def open(cls, models: Sequence[str], raw: Iterable[Document]) -> "Teaching":
        members = [open_model(locate(model)) for model in models]
        # How the teachers rate an entity's rivals is part of the lesson.
        spec = structs.replace(ensemble_spec([each.spec for each in members]), disjoint_labels=())
        return cls(Ensemble(spec, members), list(raw))

    @property
    def settings(self) -> Config:
        """A `fast` student of all that the teachers know, with the first one's subword table."""
        spec = self.teacher.spec
        settings = {"head.fragments": spec.fragments, "head.attributes": self._attributes}
        settings["head.abbreviations"] = spec.settings.head.abbreviations
        for teacher in reversed(spec.single_models()):
            if transformer_mode(teacher.settings):
                name = teacher.settings.encoder.name
                settings |= {"encoder.name": name, "embeddings.transformer": "static"}
        return resolve(settings=settings)

    @property
    def _attributes(self) -> list[str]:
        return [attribute.name for attribute in self.teacher.spec.attributes]

    def check(self, config: Config) -> None:
        if config.head.architecture != "span":
            raise NestnerError("a student must be a span model, such as the preset fast.")
        if lacking := [name for name in config.head.attributes if name not in self._attributes]:
            raise NestnerError(f"no teacher knows the attribute {lacking[0]!r}. Train one with it.")
        if not self.raw and not config.training.teacher_weight:
            raise NestnerError("with training.teacher_weight = 0, the teachers need --raw text.")

    def taught(self, corpus: Corpus, config: Config, threads: int) -> Corpus:
        self._check_labels(corpus.labels)
        held_out = {document.text for document in corpus.dev}
        raw = [document for document in self.raw if document.text not in held_out]
        if left_out := len(self.raw) - len(raw):
            log.warning("%d of the raw texts are dev texts too, and are left out.", left_out)
        share = config.training.teacher_weight
        asked = [*(corpus.train if share else []), *raw]
        log.info("The teachers read %s documents.", f"{len(asked):,}")
        answers = annotate(_WithProgress(asked), self.teacher, _LOWEST_SCORE, threads)
        mixed = [
            with_targets(gold, next(answers) if share else gold, share, corpus.labels)
            for gold in corpus.train
        ]
        mixed += [with_targets(answer, answer, 1.0, corpus.labels) for answer in answers]
        examples, _ = examples_of(mixed, config, corpus.longest_entity, soft=True)
        origin = f"It was distilled from {len(self.teacher.spec.members)} teacher model(s)"
        origin += f", also on {len(raw):,} documents of raw text." if raw else "."
        origin = " ".join(filter(None, (corpus.origin, origin)))
        attributes = tuple(map(self._with_teachers_values, corpus.attributes))
        return replace(corpus, examples=examples, origin=origin, attributes=attributes)

    def _with_teachers_values(self, own: Attribute) -> Attribute:
        """A value that the data lacks would otherwise be learned as the attribute's absence."""
        (known,) = (each for each in self.teacher.spec.attributes if each.name == own.name)
        return Attribute(own.name, tuple(dict.fromkeys((*own.values, *known.values))))

    def _check_labels(self, labels: tuple[str, ...]) -> None:
        known = self.teacher.spec.labels
        if lacking := [label for label in labels if label not in known]:
            raise NestnerError(
                f"no teacher knows {', '.join(lacking)}, so the student would learn to miss it. "
                f"They know {', '.join(known)}. Train a teacher on this data."
            )
        if others := [label for label in known if label not in labels]:
            log.warning("The data lacks %s, so the student will not learn it.", ", ".join(others))


def with_targets(
    gold: Document, answer: Document, share: float, labels: tuple[str, ...]
) -> Document:
    """Each entity's score is its target: `share` of the teachers' score, and the rest the gold.

    Where the gold is not annotated, the teachers alone decide.
    """
    targets: dict[Entity, float] = defaultdict(float, dict.fromkeys(gold.entities, 1 - share))
    looked_for = set(judged(gold, answer).entities)
    for entity in answer.entities:
        targets[entity] += (share if entity in looked_for else 1) * (entity.score or 0)
    entities = (replace(e, score=target) for e, target in targets.items() if e.label in labels)
    return replace(gold, entities=tuple(entities), annotated=None if share else gold.annotated)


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

"""Trains `english`, from the weights of its first release:  python student.py FOLDER [PASSES]"""

import logging
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random

from conventions import NAMES, OTHER, THINGS, is_adjective
from inner_names import with_inner_names, without_guessed_parts
from msgspec import structs
from templates import Filled, Writer

import nestner
from nestner import Document, Entity
from nestner.architectures.presets import resolve
from nestner.config.keys import with_settings
from nestner.config.settings import Config
from nestner.storage.destination import Destination
from nestner.text.rules import LAYOUT
from nestner.training.data.corpus import Corpus, examples_of
from nestner.training.run import run_training
from nestner.training.transfer.distillation import with_targets
from nestner.training.transfer.source_model import open_source

HERE = Path(__file__).parent
PASSES = 4
# In each pass: how often every template is filled, and how many sentences get other names.
ROUNDS = 30
RENAMED = 8_000
_LONGEST_RENAMED = 200
_STAND_INS = {
    "PER": ("{person}", "{first}", "{last}"),
    "ORG": ("{firm}", "{org}", "{known}", "{shop}"),
    "LOC": ("{place}", "{town}", "{site}"),
}
_SURE_OF_OTHER = 0.8


@dataclass
class Lessons:
    """Stands in for the teachers of `nestner distill`.

    The run has one epoch of several passes, so that each pass has made-up text of its own.
    """

    answers: dict[str, Document]
    passes: int

    def check(self, config: Config) -> None:
        pass

    def taught(self, corpus: Corpus, config: Config) -> Corpus:
        real = [self._completed(each, corpus.labels, config) for each in corpus.train]
        random = Random(0)
        writer = Writer(_harvested(corpus.train), random)
        written = map(with_inner_names, writer.passages(ROUNDS * self.passes))
        made_up = [*written, *_renamed(real, RENAMED * self.passes, writer, random)]
        kept, fresh = (
            examples_of(each, config, corpus.longest_entity, (), soft=True).examples
            for each in (real, made_up)
        )
        origin = f"That epoch read the corpora {self.passes} times, beside model-written text."
        return replace(corpus, examples=kept * self.passes + fresh, origin=origin)

    def _completed(self, gold: Document, labels: tuple[str, ...], config: Config) -> Document:
        """The gold, with the teacher's scores for what nobody looked for."""
        if not (answer := self.answers.get(gold.text)):
            return with_targets(gold, gold.with_entities(()), 0, labels)
        gold = _told_apart(_with_others_known(gold), answer)
        answer = _beside(gold, answer)
        taught = with_targets(gold, answer, config.training.teacher_weight, labels)
        return without_guessed_parts(_other_as_last_resort(taught), gold)


def _with_others_known(gold: Document) -> Document:
    """Few-NERD's stretches hold no unmarked name of any kind."""
    if not gold.meta["corpus"].startswith("few-nerd"):
        return gold
    return replace(gold, annotated=replace(gold.annotated, labels=(*gold.annotated.labels, OTHER)))


def _told_apart(gold: Document, answer: Document) -> Document:
    """Re-DocRED's "other" includes works, events and products. The teacher says which it is."""
    if gold.meta["corpus"] != "re-docred":
        return gold
    things = {(e.start, e.end): e for e in answer.entities if e.label in THINGS and e.score > 0.5}
    entities = (things.get((e.start, e.end), e) if e.label == OTHER else e for e in gold.entities)
    return replace(gold, entities=tuple(entities))


def _beside(gold: Document, answer: Document) -> Document:
    """The teacher gives no second label to a marked name. And it takes too many capitalised words
    for "other" names, so there it must be sure."""
    marked = {(each.start, each.end): each.label for each in gold.entities}

    def stands(entity: Entity) -> bool:
        if label := marked.get((entity.start, entity.end)):
            return entity.label == label or gold.annotated.has_label(entity.label)
        return entity.label != OTHER or entity.score > _SURE_OF_OTHER or is_adjective(entity.text)

    return answer.with_entities(filter(stands, answer.entities))


def _other_as_last_resort(document: Document) -> Document:
    taken = Counter[tuple[int, int]]()
    for each in document.entities:
        taken[each.start, each.end] += each.score * (each.label != OTHER)

    def rescored(entity: Entity) -> Entity:
        left = 0 if entity.text.islower() else entity.score - taken[entity.start, entity.end]
        return replace(entity, score=max(left, 0)) if entity.label == OTHER else entity

    return replace(document, entities=[e for e in map(rescored, document.entities) if e.score])


def _harvested(gold: Sequence[Document]) -> dict[str, list[str]]:
    """Plain names from the corpora, for the templates."""
    names = {
        (entity.label, *entity.text.split())
        for document in gold
        if document.meta["corpus"] in ("re-docred", "few-nerd/a", "few-nerd/c")
        for entity in document.entities
        if entity.text.istitle() and entity.text.replace(" ", "").isalpha()
    }
    people = [name for name in names if name[0] == "PER" and len(name) == 3]
    return {
        "first": sorted({first for _, first, _ in people if len(first) > 2}),
        "last": sorted({last for _, _, last in people if len(last) > 2}),
        "town": sorted(name[1] for name in names if name[0] == "LOC" and len(name) == 2),
    }


def _renamed(
    real: Sequence[Document], count: int, writer: Writer, random: Random
) -> Iterator[Document]:
    """Real sentences with other names, which only the words around them can give away."""
    usable = [
        each
        for each in real
        if len(each.text) < _LONGEST_RENAMED
        and not each.annotated
        and each.meta["corpus"] != "btc"
        and any(map(_is_sure_name, each.entities))
    ]
    for document in random.choices(usable, k=count):
        name = random.choice(list(filter(_is_sure_name, document.entities)))
        if any(e.score > 0.5 and _holds(e, name) for e in document.entities):
            continue
        stand_in = writer.filled(random.choice(_STAND_INS[name.label]), {})
        before, after = Filled(document.text[: name.start]), Filled(document.text[name.end :])
        text, spans = before.then(stand_in).then(after)
        by = len(text) - len(document.text)
        entities = [Entity(*span, 1.0) for span in set(spans)]
        entities += [each for each in document.entities if each.end <= name.start]
        entities += [
            Entity(each.start + by, each.end + by, each.label, each.score)
            for each in document.entities
            if each.start >= name.end
        ]
        yield Document(text, entities)


def _is_sure_name(entity: Entity) -> bool:
    return entity.label in NAMES and entity.score > 0.9


def _holds(outer: Entity, inner: Entity) -> bool:
    return outer.start <= inner.start and inner.end <= outer.end and outer.text != inner.text


def main(folder: Path, passes: int = PASSES) -> None:
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    train, dev = (nestner.read(folder / f"gold-{split}.jsonl") for split in ("train", "dev"))
    lessons = Lessons({each.text: each for each in nestner.read(folder / "answers.jsonl")}, passes)
    source = open_source(None, folder / "first")
    # A run keeps the rules for text of the model that it starts from.
    settings = with_settings(source.spec.settings, {"encoder.text_rules": LAYOUT}, None)
    source = replace(source, spec=structs.replace(source.spec, settings=settings))
    config = resolve(file=HERE / "student.toml", base=source.settings)
    destination = Destination(folder / "student", resume=True, overwrite=False)
    run_training(train, dev, config, destination, 1, source=source, teaching=lessons)


if __name__ == "__main__":
    main(Path(sys.argv[1]), *map(int, sys.argv[2:]))

"""Trains `english` on the gold and on the teacher's kept answers:  python student.py FOLDER"""

import logging
import sys
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

from conventions import OTHER, THINGS
from letters import letters

import nestner
from nestner import Document, Entity
from nestner.architectures.presets import resolve
from nestner.config.settings import Config
from nestner.storage.destination import Destination
from nestner.training.data.corpus import Corpus, examples_of
from nestner.training.run import run_training
from nestner.training.transfer.distillation import with_targets
from nestner.training.transfer.source_model import open_source

HERE = Path(__file__).parent


@dataclass
class KeptAnswers:
    """Stands in for the teachers of `nestner distill`."""

    answers: dict[str, Document]

    def check(self, config: Config) -> None:
        pass

    def taught(self, corpus: Corpus, config: Config) -> Corpus:
        share, labels = config.training.teacher_weight, corpus.labels
        annotated = {document.text for document in corpus.train}
        documents = [
            with_targets(_told_apart(gold, answer), answer, share, labels)
            if (answer := self.answers.get(gold.text))
            else with_targets(gold, gold.with_entities(()), 0, labels)
            for gold in map(_with_others_known, corpus.train)
        ]
        documents += [each for text, each in self.answers.items() if text not in annotated]
        documents = list(map(_other_as_last_resort, documents))
        documents += letters(documents)
        examples = examples_of(documents, config, corpus.longest_entity, (), soft=True).examples
        origin = "It was distilled from a teacher that was trained on a part of the same data."
        return replace(corpus, examples=examples, origin=origin)


def _with_others_known(gold: Document) -> Document:
    """Few-NERD's stretches hold no unmarked name of any kind."""
    if not gold.meta["corpus"].startswith("few-nerd"):
        return gold
    return replace(gold, annotated=replace(gold.annotated, labels=(*gold.annotated.labels, OTHER)))


def _other_as_last_resort(document: Document) -> Document:
    """The teacher learned what is not "other" from Wikipedia alone, and gives it too freely."""
    taken = Counter[tuple[int, int]]()
    for each in document.entities:
        taken[each.start, each.end] += each.score * (each.label != OTHER)

    def rescored(entity: Entity) -> Entity:
        left = 0 if entity.text.islower() else entity.score - taken[entity.start, entity.end]
        return replace(entity, score=max(left, 0)) if entity.label == OTHER else entity

    return replace(document, entities=[e for e in map(rescored, document.entities) if e.score])


def _told_apart(gold: Document, answer: Document) -> Document:
    """Re-DocRED's "other" includes works, events and products. The teacher says which it is."""
    if gold.meta["corpus"] != "re-docred":
        return gold
    things = {(e.start, e.end): e for e in answer.entities if e.label in THINGS and e.score > 0.5}
    entities = (things.get((e.start, e.end), e) if e.label == OTHER else e for e in gold.entities)
    return replace(gold, entities=tuple(entities))


def main(folder: Path) -> None:
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    train, dev = (nestner.read(folder / f"gold-{split}.jsonl") for split in ("train", "dev"))
    kept = (each for path in sorted(folder.glob("answers-*.jsonl")) for each in nestner.read(path))
    teaching = KeptAnswers({each.text: each for each in kept})
    source = open_source(None, folder / "gold")
    config = resolve(file=HERE / "student.toml", base=source.settings)
    destination = Destination(folder / "student", resume=True, overwrite=False)
    run_training(train, dev, config, destination, 1, source=source, teaching=teaching)


if __name__ == "__main__":
    main(Path(sys.argv[1]))

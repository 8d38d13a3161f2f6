"""Trains `biomedical` on the gold and on the teacher's kept answers:  python student.py FOLDER"""

import logging
import sys
from dataclasses import dataclass, replace
from pathlib import Path

from conventions import WITH_DISEASES, body_parts_in
from swaps import swapped

import nestner
from nestner import Document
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

    questions: list[Document]
    answers: dict[str, Document]

    def check(self, config: Config) -> None:
        pass

    def taught(self, corpus: Corpus, config: Config) -> Corpus:
        documents = []
        for asked in self.questions:
            answer = _with_inner_anatomy(self.answers[asked.text])
            share = config.training.teacher_weight if asked.annotated else 1
            documents.append(with_targets(asked, answer, share, corpus.labels))
        unread = [each for each in corpus.train if each.text not in self.answers]
        # Diseases are the hardest label, so their corpora are read twice.
        unread += [each for each in unread if each.meta["corpus"] in WITH_DISEASES]
        for gold in (*unread, *swapped(self.answers.values())):
            documents.append(gold.with_entities(replace(each, score=1) for each in gold.entities))
        examples = examples_of(documents, config, corpus.longest_entity, soft=True).examples
        origin = "It was distilled from a teacher that was trained on a part of the same data."
        return replace(corpus, examples=examples, origin=origin)


def _with_inner_anatomy(answer: Document) -> Document:
    """A listed body part in a disease's name is at least as sure as the disease."""
    scores = {each: each.score for each in answer.entities}
    for disease in (each for each in answer.entities if each.label == "Disease"):
        for part in body_parts_in(answer.text, disease.start, disease.end):
            scores[part] = max(scores.get(part, 0), disease.score)
    return answer.with_entities(replace(each, score=score) for each, score in scores.items())


def main(folder: Path) -> None:
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    train, dev = (nestner.read(folder / f"gold-{split}.jsonl") for split in ("train", "dev"))
    kept = (each for path in sorted(folder.glob("answers-*.jsonl")) for each in nestner.read(path))
    teaching = KeptAnswers(nestner.read(folder / "questions.jsonl"), {d.text: d for d in kept})
    source = open_source(None, folder / "gold")
    config = resolve(file=HERE / "student.toml", base=source.settings)
    destination = Destination(folder / "student", resume=True, overwrite=False)
    run_training(train, dev, config, destination, 1, source=source, teaching=teaching)


if __name__ == "__main__":
    main(Path(sys.argv[1]))

"""How far a new model's answers have moved from those of the model that it started from."""

from collections.abc import Sequence

from nestner.document import Document
from nestner.inference.finder import Finder
from nestner.inference.pipeline import annotate


def drift(earlier: Finder, now: Finder, texts: Sequence[Document], threads: int) -> str:
    """A sentence without its start, about the labels and attributes that both models have."""
    bare = [Document(each.text, tokens=each.tokens) for each in texts]
    before, after = (
        {
            (number, entity.pieces, entity.label): entity.attributes
            for number, document in enumerate(annotate(bare, model, model.spec.threshold, threads))
            for entity in document.entities
            if entity.label in now.spec.labels
        }
        for model in (earlier, now)
    )
    old = {key for key in after if key[2] in earlier.spec.labels}
    stayed = old & before.keys()
    sentence = f"{len(stayed):,} of the earlier model's {len(before):,} entities stay"
    sentence += f", and {len(old - stayed):,} are added to its labels."
    names = {name for own in before.values() for name in own}
    if names:
        changed = sum(any(before[k].get(n) != after[k].get(n) for n in names) for k in stayed)
        sentence += f" An attribute changed on {changed:,}."
    if set(now.spec.labels) - set(earlier.spec.labels):
        newly_labelled = {key[:2] for key in after.keys() - old}
        sentence += f" A new label is on {sum(key[:2] in newly_labelled for key in before):,}."
    return sentence

"""Made-up lists and forms. A corpus of sentences never shows that a line can end an entity."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce
from itertools import islice
from random import Random

from nestner.text.flat_layers import one_layer
from nestner.training.data.examples import SENTENCE_ENDS, Example, joined

_MOST_ITEMS = 6
_LONGEST_ITEM = 30
_SENTENCE_SHARE = 0.15
_BULLETS = "--*•"


def lists(examples: Sequence[Example], rate: float, random: Random) -> Iterator[Example]:
    """The share `rate` of the examples each give a line: one of their entities, or themselves."""
    chosen = [each for each in examples if random.random() < rate]
    random.shuffle(chosen)
    keys = [word.capitalize() for each in chosen for word in _plain_words(each)] or ["1"]
    items = filter(None, (_item(each, random) for each in chosen))
    while some := list(islice(items, random.randint(1, _MOST_ITEMS))):
        numbered = [[str(number), "."] for number in range(1, len(some) + 1)]
        bulleted = [[random.choice(_BULLETS)]] * len(some)
        fields = [[random.choice(keys), ":"] for _ in some]
        plain = [list[str]()] * len(some)
        openings = random.choice([plain, numbered, bulleted, fields])
        lines = [
            joined(Example(words, [], [], glued=[1] * (len(words) > 1)), item, new_line=False)
            if words
            else item
            for words, item in zip(openings, some, strict=True)
        ]
        yield reduce(lambda above, line: joined(above, line, new_line=True), lines)


def _plain_words(example: Example) -> Iterator[str]:
    """A field's name. Long words outside the entities are mostly nouns and verbs."""
    taken = {token for start, end, _ in example.spans for token in range(start, end)}
    for token, word in enumerate(example.words):
        if len(word) > 3 and word.islower() and token not in taken:
            yield word


def _item(example: Example, random: Random) -> Example | None:
    certain = (span for span in example.spans if example.soft_targets.get(span, 1) > 0.5)
    if not (outermost := one_layer(certain)):
        return None
    if random.random() > _SENTENCE_SHARE:
        start, end, _ = random.choice(outermost)
        # What a task says about an entity, such as that it is negated, needs the words around it.
        touching = [
            mark
            for marks in example.marks.values()
            for mark in marks
            if mark.extent[0] < end and start < mark.extent[1]
        ]
        if not any(mark.value or len(mark.spans) > 1 for mark in touching):
            return _part(example, start, end)
    length = len(example.words)
    length -= length > 1 and example.words[-1] in SENTENCE_ENDS
    return _part(example, 0, length) if length <= _LONGEST_ITEM else None


def _part(example: Example, start: int, end: int) -> Example:
    def holds(first: int, last: int, *_: object) -> bool:
        return start <= first and last <= end

    return replace(
        example,
        words=example.words[start:end],
        breaks=[token - start for token in example.breaks if start < token < end],
        glued=[token - start for token in example.glued if start < token < end],
        spans=[span.shifted(-start) for span in example.spans if holds(*span)],
        flat_entities=[span.shifted(-start) for span in example.flat_entities if holds(*span)],
        soft_targets={s.shifted(-start): p for s, p in example.soft_targets.items() if holds(*s)},
        marks={
            task: [mark.shifted(-start) for mark in marks if holds(*mark.extent)]
            for task, marks in example.marks.items()
        },
        unannotated=[
            each._replace(start=max(each.start, start), end=min(each.end, end)).shifted(-start)
            for each in example.unannotated
            if each.start < end and start < each.end
        ],
    )

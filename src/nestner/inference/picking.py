"""Choosing what to label next: the texts with the most doubt in them for their length."""

from collections import Counter
from collections.abc import Iterable, Iterator
from heapq import heapify, heappop, heapreplace
from math import fsum

from nestner.document import Document
from nestner.features.spelling import plain_form
from nestner.inference.tagger import Tagger
from nestner.log import log
from nestner.text.tokens import words_of

_LOWEST_SCORE = 0.02
# What a string is still worth each time that it has been picked.
_REPEATED = 0.3
# Opening a text costs as much as reading this many tokens, so that no heading wins by one.
_OPENING_TOKENS = 10


def most_useful(
    tagger: Tagger, raw: Iterable[Document], labelled: Iterable[Document]
) -> Iterator[Document]:
    """Best first, without their entities. Each text comes once, and none that is `labelled`."""
    pool = [
        (found.with_entities(()), _doubts(found), len(words_of(found.text)) + _OPENING_TOKENS)
        for found in tagger.pipe(_new(raw, labelled), threshold=_LOWEST_SCORE)
    ]
    picked = Counter[str]()

    def rank(number: int) -> tuple[float, int]:
        _, doubts, cost = pool[number]
        return -fsum(d * _REPEATED ** picked[text] for text, d in doubts.items()) / cost, number

    # A pick only lowers the others' worth, so one that is still first when rated again is best.
    waiting = list(map(rank, range(len(pool))))
    heapify(waiting)
    while waiting:
        if (current := rank(waiting[0][1])) != waiting[0]:
            heapreplace(waiting, current)
            continue
        document, doubts, _ = pool[heappop(waiting)[1]]
        picked.update(doubts.keys())
        yield document


def _doubts(found: Document) -> dict[str, float]:
    """Of each string: how likely the model is to be wrong about it, where that is likeliest."""
    doubts: dict[str, float] = {}
    for entity in found.entities:
        text, score = entity.text.casefold(), entity.score or 0.0
        doubts[text] = max(doubts.get(text, 0.0), min(score, 1 - score))
    return doubts


def _new(raw: Iterable[Document], labelled: Iterable[Document]) -> Iterator[Document]:
    seen, repeats = {"", *map(_wording, labelled)}, 0
    for document in raw:
        if (wording := _wording(document)) in seen:
            repeats += 1
            continue
        seen.add(wording)
        yield document
    if repeats:
        log.info("Left out %s texts that are labelled, repeated or empty.", f"{repeats:,}")


def _wording(document: Document) -> str:
    """The same for a text and for its tokenised copy."""
    return "".join(plain_form(document.text).casefold().split())

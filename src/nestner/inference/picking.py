"""Choosing what to label next: the passages that would teach the most for their length."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from hashlib import blake2b
from heapq import heapify, heappop, heappush, heapreplace
from itertools import pairwise
from math import fsum, log1p
from typing import TypeVar

from nestner.document import Document
from nestner.features.spelling import plain_form
from nestner.inference.tagger import Tagger
from nestner.log import log
from nestner.text.passages import PASSAGE_WORDS, passage_spans, passages
from nestner.text.sentences import sentence_cuts
from nestner.text.tokens import words_of

# So many passages are held at a time, however large the collection is.
MOST_HELD = 20_000
LOWEST_SCORE = 0.02
# The keys of wordings are below this, so that a page's script holds them exactly.
KEY_RANGE = 2**52
# What a string is still worth each time that it has been picked.
_REPEATED = 0.3
# Opening a passage costs as much as reading this many tokens, so that no heading wins by one.
_OPENING_TOKENS = 10

# What labelling a passage would be worth, for each string in it.
Worth = Mapping[str, float]
_Item = TypeVar("_Item")


def most_useful(
    tagger: Tagger,
    raw: Iterable[Document],
    labelled: Iterable[Document] = (),
    words: int = PASSAGE_WORDS,
    most: int = MOST_HELD,
    labels: Sequence[str] | None = None,
) -> Iterator[Document]:
    """The passages that the model doubts most, best first and without their entities."""
    found = tagger.pipe(new_passages(raw, labelled, words), threshold=LOWEST_SCORE, labels=labels)
    rated = ((each.with_entities(()), doubts(each)) for each in found)
    pool = _best(rated, lambda each: fsum(each[1].values()) / _cost(each[0]), lambda x: x[0], most)
    return best_first(pool)


def varied(
    raw: Iterable[Document],
    labelled: Iterable[Document] = (),
    words: int = PASSAGE_WORDS,
    most: int = MOST_HELD,
) -> Iterator[Document]:
    """With no model: first the passages with the most words that none before them had."""
    pool = at_random(raw, labelled, words, most)
    return best_first(list(zip(pool, common_words(pool), strict=True)))


def at_random(
    raw: Iterable[Document],
    labelled: Iterable[Document] = (),
    words: int = PASSAGE_WORDS,
    most: int = MOST_HELD,
) -> list[Document]:
    """A uniform sample of the passages, whose order depends only on their wording."""
    found = new_passages(raw, labelled, words)
    return _best(found, lambda each: -wording_key(each.text), lambda each: each, most)


def best_first(pool: Sequence[tuple[Document, Worth]]) -> Iterator[Document]:
    """A string counts for less each time that it is picked, which keeps the choice varied."""
    picked = Counter[str]()
    costs = [_cost(document) for document, _ in pool]

    def rank(number: int) -> tuple[float, int]:
        worth = fsum(each * _REPEATED ** picked[text] for text, each in pool[number][1].items())
        return -worth / costs[number], number

    # A pick only lowers the others' worth, so one that is still first when rated again is best.
    waiting = list(map(rank, range(len(pool))))
    heapify(waiting)
    while waiting:
        if (current := rank(waiting[0][1])) != waiting[0]:
            heapreplace(waiting, current)
            continue
        document, worth = pool[heappop(waiting)[1]]
        picked.update(worth.keys())
        yield document


def doubts(found: Document) -> dict[str, float]:
    """How likely the model is to be wrong about each string, where that is likeliest."""
    by_string: dict[str, float] = {}
    for entity in found.entities:
        text, score = entity.text.casefold(), entity.score or 0.0
        by_string[text] = max(by_string.get(text, 0.0), min(score, 1 - score))
    return by_string


def common_words(pool: Sequence[Document]) -> list[Worth]:
    """A word is worth more if more passages have it, so that misprints do not win."""
    shared: dict[str, str] = {}
    own = [
        list({shared.setdefault(w, w): 0 for w in words_of(each.text.casefold()) if w[0].isalpha()})
        for each in pool
    ]
    worth = {word: log1p(n) for word, n in Counter(w for each in own for w in each).items()}
    return [{word: worth[word] for word in each} for each in own]


def new_passages(
    raw: Iterable[Document], labelled: Iterable[Document], words: int
) -> Iterator[Document]:
    """The passages of `raw`, but for those that are labelled, however that text was cut."""
    done, left_out = labelled_keys(labelled, words), 0
    for document in raw:
        is_done = bool(done) and wording_key(document.text) in done
        for passage in passages(document, words):
            if is_done or is_labelled(passage, done):
                left_out += 1
            else:
                yield passage
    if left_out:
        log.info("Left out %s passages that are labelled.", f"{left_out:,}")


def labelled_keys(labelled: Iterable[Document], words: int) -> set[int]:
    """The wording of each document, and of each of its passages and sentences."""
    keys: set[int] = set()
    for document in labelled:
        spans = [(0, len(document.text)), *passage_spans(document, words)]
        keys.update(wording_key(document.text[start:end]) for start, end in spans)
        keys.update(_sentence_keys(document))
    return keys


def is_labelled(passage: Document, keys: set[int]) -> bool:
    return bool(keys) and (
        wording_key(passage.text) in keys or keys.issuperset(_sentence_keys(passage))
    )


def _sentence_keys(document: Document) -> Iterator[int]:
    sentences = (document.text[start:end] for start, end in pairwise(sentence_cuts(document)))
    return map(wording_key, filter(str.strip, sentences))


def wording_key(text: str) -> int:
    """A number that is the same for a text and for its tokenised copy."""
    wording = "".join(plain_form(text).casefold().split()).encode(errors="surrogatepass")
    return int.from_bytes(blake2b(wording, digest_size=8).digest()) // (2**64 // KEY_RANGE)


def _cost(passage: Document) -> int:
    return len(words_of(passage.text)) + _OPENING_TOKENS


def _best(
    items: Iterable[_Item],
    rating: Callable[[_Item], float],
    passage_of: Callable[[_Item], Document],
    most: int,
) -> list[_Item]:
    """The `most` highest, best first, with each wording once. Of equals, the earlier wins."""
    held: list[tuple[float, int, int, _Item]] = []
    keys: set[int] = set()
    for number, item in enumerate(items):
        rated = rating(item)
        if len(held) == most and rated <= held[0][0]:
            continue
        if (key := wording_key(passage_of(item).text)) not in keys:
            keys.add(key)
            heappush(held, (rated, -number, key, item))
            if len(held) > most:
                keys.remove(heappop(held)[2])
    return [entry[3] for entry in sorted(held, reverse=True)]

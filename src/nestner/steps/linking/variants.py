"""Words that can stand for each other: by their spelling, or as a vocabulary's synonyms show."""

from array import array
from collections import Counter
from collections.abc import Iterator, Sequence
from os.path import commonprefix
from zlib import crc32

import numpy as np

from nestner.steps.linking.arrays import Array, Groups, Texts, count_distinct

_SHORTEST_WORD = 5
MOST_VARIANTS = 8
_LEAST_SHARED_TRIGRAMS = 0.5
_LEAST_SIMILARITY = 0.55
_LEAST_PERCENT = 40
_SYNONYMS_COMPARED = 6


def index_trigrams(words: Sequence[str]) -> tuple[Groups, Array]:
    """The words that have each character trigram, and how many trigrams each word has."""
    trigrams, counts = array("q"), array("i")
    for word in words:
        own = _trigrams(word)
        trigrams.extend(own)
        counts.append(len(own))
    owners = np.repeat(np.arange(len(words), dtype=np.int32), counts)
    return Groups.of(np.array(trigrams), owners), np.array(counts)


def spelled_alike(
    word: str, words: Texts, by_trigram: Groups, trigram_counts: Array
) -> Iterator[tuple[int, float]]:
    """The numbers of the words that share most of its trigrams, each with a similarity.

    A shared beginning counts too: "hypertensive" is a form of "hypertension", and "hypotension"
    is not.
    """
    if not (own := _trigrams(word)):
        return
    for number, shared in Counter(by_trigram.gathered(sorted(own))).most_common(2 * MOST_VARIANTS):
        dice = 2 * shared / (len(own) + trigram_counts.item(number))
        if dice < _LEAST_SHARED_TRIGRAMS:
            continue
        other = words.at(number)
        beginning = 2 * len(commonprefix([word, other])) / (len(word) + len(other))  # noqa: RUF071
        similarity = (dice + 3 * beginning) / 4
        if similarity >= _LEAST_SIMILARITY:
            yield number, similarity


def substitutes_among(words: Array, concepts: Array, rests: Array, concept_counts: Array) -> Groups:
    """For each word, those that replace it in synonyms, as "kidney" does in "renal failure".

    The first three arrays have an item for each word of each name: its number, the name's concept,
    and a hash of the name's other words. Values are words with a similarity in percent, best first.
    """
    order = np.lexsort((rests, concepts))
    words, concepts, rests = words[order], concepts[order], rests[order]
    pairs, witnesses = [], []
    for gap in range(1, _SYNONYMS_COMPARED):
        same = (concepts[gap:] == concepts[:-gap]) & (rests[gap:] == rests[:-gap])
        left, right = words[gap:][same], words[:-gap][same]
        pairs += [left * len(concept_counts) + right, right * len(concept_counts) + left]
        witnesses += [concepts[gap:][same]] * 2
    distinct, numbers = np.unique(np.concatenate(pairs), return_inverse=True)
    counts = count_distinct(numbers, np.concatenate(witnesses))
    left, right = np.divmod(distinct, len(concept_counts))
    # The share of the words' concepts that show the pair, with less trust where those are few.
    share = (counts - 0.5) / (np.sqrt(concept_counts[left] * concept_counts[right]) + 2)
    percent = (90 * share**0.2).astype(np.int64)
    kept = np.flatnonzero(percent >= _LEAST_PERCENT)
    kept = kept[np.argsort(-percent[kept], kind="stable")]
    return Groups.of(left[kept], np.stack([right, percent], axis=1)[kept].astype(np.int32))


def _trigrams(word: str) -> set[int]:
    """A number or a short word has none, because one changed character makes it another.

    The hashes take in the word's first letters, so that only words that begin alike are compared.
    """
    if len(word) < _SHORTEST_WORD or word.isdigit():
        return set()
    padded, seed = f" {word} ", crc32(word[:3].encode())
    return {crc32(padded[start : start + 3].encode(), seed) for start in range(len(word))}

"""One epoch's batches: the examples, and the variations of them that it learns from too."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from math import inf
from random import Random

from nestner.config.settings import TrainingConfig
from nestner.features.batch import token_count
from nestner.training.data.examples import LONG, SENTENCE_ENDS, Example, joined
from nestner.training.data.lists import lists


def epoch_batches(
    examples: Sequence[Example],
    config: TrainingConfig,
    random: Random,
    length: Callable[[Example], int] = token_count,
) -> list[list[Example]]:
    """One epoch, in shuffled batches of similar lengths: every example, some recased, and lists."""
    rows = [_vary_breaks(row, random) for row in _join_some(examples, config.join_rate, random)]
    if config.list_rate:
        rows += lists(examples, config.list_rate, random)
    if config.recase_rate:
        rows += _recased_copies(rows, config.recase_rate, random)
    rows.sort(key=lambda row: length(row) * random.uniform(0.95, 1.05))
    batches: list[list[Example]] = [[]]
    most_rows = config.batch_sentences or inf
    most_tokens = inf if config.batch_sentences else config.batch_tokens or inf
    tokens = 0
    for row in rows:
        if len(batches[-1]) >= most_rows or tokens >= most_tokens:
            batches.append([])
            tokens = 0
        batches[-1].append(row)
        tokens += len(row.words)
    random.shuffle(batches)
    return batches


def _join_some(examples: Sequence[Example], rate: float, random: Random) -> list[Example]:
    """Run neighbours together, so that a corpus of sentences also teaches running text."""
    rows: list[Example] = []
    for example in examples:
        if not rows or random.random() >= rate or len(rows[-1].words) > LONG:
            rows.append(example)
            continue
        rows[-1] = joined(rows[-1], example, new_line=example.break_before is not False)
    return rows


def _recased_copies(rows: Sequence[Example], rate: float, random: Random) -> list[Example]:
    """Headlines, forms and transcripts have no case to go by. Copies cost clean text nothing."""
    copies = []
    for row in rows:
        if random.random() < rate:
            words = list(map(random.choice((str.lower, str.upper)), row.words))
            if words != row.words:
                copies.append(replace(row, words=words))
    return copies


def _vary_breaks(row: Example, random: Random) -> Example:
    """After a sentence's end, a new line is a matter of layout: it is mostly dropped."""
    if not row.breaks:
        return row
    breaks = [
        token
        for token in row.breaks
        if SENTENCE_ENDS.isdisjoint(row.words[max(token - 2, 0) : token]) or random.random() < 0.3
    ]
    return replace(row, breaks=breaks)

"""How far apart related entities lie, and which relations a model cannot reach."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from nestner.config.settings import Config
from nestner.document import Document
from nestner.log import log
from nestner.relations import Relation, relations_of
from nestner.tasks.relations.kinds import Kind
from nestner.tasks.relations.pairs import MOST_PARTNERS
from nestner.text.alignment import align

_REACHED_SHARE = 0.995
_LEAST_REACH, _MOST_REACH = 32, 128


class Measured(NamedTuple):
    """`tokens` run from the first of its entities' to the last. A `flaw` puts it out of reach."""

    relation: Relation
    tokens: int
    flaw: str = ""


def measured(documents: Iterable[Document], config: Config) -> Iterator[Measured]:
    for document in documents:
        if not (relations := relations_of(document)):
            continue
        placements = align(document, config.encoder.text_rules)[1]
        places = {each.entity: (number, each) for number, each in enumerate(placements)}
        for relation in relations:
            (number, head), (other, tail) = places[relation.head], places[relation.tail]
            if number == other:
                yield Measured(relation, 0, "join an entity to itself")
            elif not (head.span and tail.span) or head.paragraph != tail.paragraph:
                yield Measured(relation, 0, "run across a blank line")
            elif abs(number - other) > MOST_PARTNERS:
                yield Measured(relation, 0, f"pass over {MOST_PARTNERS} entities or more")
            else:
                start, end = (
                    min(head.span.start, tail.span.start),
                    max(head.span.end, tail.span.end),
                )
                yield Measured(relation, end - start)


def usual_reach(relations: Sequence[Measured]) -> int:
    """A few far relations are not worth the many pairs that it would take to find them."""
    tokens = [each.tokens for each in relations] or [0]
    usual = np.quantile(tokens, _REACHED_SHARE, method="higher")
    return int(np.clip(usual, _LEAST_REACH, _MOST_REACH))


def report_reach(
    relations: Sequence[Measured], kinds: Sequence[Kind], reach: int, part: str
) -> None:
    joins = {(kind.label, *pair) for kind in kinds for pair in kind.joins}
    joins |= {(kind.label, b, a) for kind in kinds if not kind.is_directed for a, b in kind.joins}
    missed, examples = Counter[str](), dict[str, Relation]()
    for relation, tokens, flaw in relations:
        if tokens > reach:
            flaw = f"span more than {reach} tokens (tasks.relations.reach)"
        elif not flaw and (relation.label, relation.head.label, relation.tail.label) not in joins:
            flaw = "join labels that no training example of that relation joins"
        if flaw:
            missed[flaw] += 1
            examples.setdefault(flaw, relation)
    if not missed:
        log.info("%s: %d relations, all within the model's reach.", part, len(relations))
        return
    log.warning(
        "%s: the model cannot reach %d of %d relations, and scoring counts those as missed:",
        *(part, missed.total(), len(relations)),
    )
    for flaw, count in missed.most_common():
        head, label, tail, *_ = examples[flaw]
        log.warning(
            "  %d %s, such as %r %s %r.", count, flaw, head.text[:30], label, tail.text[:30]
        )

"""An evaluation on the terminal."""

from collections.abc import Iterator
from itertools import pairwise
from typing import TextIO

from nestner.document import Entity
from nestner.evaluation.near_misses import ERROR_KINDS, Mistake
from nestner.evaluation.relations import RELATION_ERROR_KINDS, RelationMistake
from nestner.evaluation.report import Comparison, Report
from nestner.views.captions import abridged, sentence_of
from nestner.views.escaping import printable
from nestner.views.report.tables import report_tables
from nestner.views.tables import as_text, write_text

_CONTEXT = 30
_LONGEST_ENTITY = 80


def print_report(report: Report, file: TextIO, *, examples: int = 0) -> None:
    """Write the report's tables. Only `examples`, the number per kind of error, shows any text."""
    print_comparison(Comparison({"": report}, {}), file, examples=examples)


def print_comparison(comparison: Comparison, file: TextIO, *, examples: int = 0) -> None:
    blocks = [as_text(table) for table in report_tables(comparison)]
    for system, report in comparison.reports.items():
        blocks += _examples(report, f" in {system}" * (len(comparison.reports) > 1), examples)
    write_text("\n\n".join(blocks) + "\n", file)


def _examples(report: Report, whose: str, most: int) -> Iterator[str]:
    every: list[Mistake | RelationMistake] = [*report.errors, *report.relation_errors]
    for kind, name in (ERROR_KINDS | RELATION_ERROR_KINDS).items():
        errors = [error for error in every if error.kind == kind]
        shown = min(most, len(errors))
        if shown:
            lines = [f"Examples{whose}: {name} ({shown} of {len(errors):,})"]
            # Spread over the corpus, since neighbouring errors tend to repeat each other.
            for index in range(shown):
                lines += _example(errors[index * len(errors) // shown])
            yield "\n".join(map(printable, lines))


def _example(error: Mistake | RelationMistake) -> Iterator[str]:
    yield f"  {error.place}"
    if isinstance(error, RelationMistake):
        stretch = error.document.text[slice(*error.span)]
        yield f"    {'text':<9}  {abridged(' '.join(stretch.split()), 2 * _LONGEST_ENTITY)}"
        for role, relation in ("gold", error.gold), ("predicted", error.predicted):
            if relation is not None:
                yield f"    {role:<9}  {sentence_of(relation, scored=True, plain=True)}"
        return
    for role, entity in ("gold", error.gold), ("predicted", error.predicted):
        if entity is not None:
            yield f"    {role:<9}  {_in_context(error, entity)}"


def _in_context(error: Mistake, entity: Entity) -> str:
    text, (first, last) = error.document.text, error.span
    start = max(0, first - _CONTEXT, entity.start - _LONGEST_ENTITY)
    end = min(len(text), last + _CONTEXT, entity.end + _LONGEST_ENTITY)
    # A gap lies outside the brackets: "[left] and right [lung]".
    edges = [edge for piece in entity.pieces for edge in piece]
    stretches = [abridged(text[left:right], _LONGEST_ENTITY) for left, right in pairwise(edges)]
    inside = "".join(f"]{each}[" if index % 2 else each for index, each in enumerate(stretches))
    before = "..." * (start > 0) + text[start : entity.start]
    after = text[entity.end : end] + "..." * (end < len(text))
    return " ".join(f"{before}[{inside}]({entity.label}){after}".split())

"""An evaluation for a spreadsheet: one row per score, or one per error."""

from collections.abc import Iterator

from nestner.document import Entity
from nestner.evaluation.report import Comparison
from nestner.relations import Relation
from nestner.views.captions import sentence_of
from nestner.views.report.tables import SECTIONS
from nestner.views.tables import as_csv

_Row = list[str | float | None]

_SCORE_COLUMNS = (
    "system section name precision recall f1 support f1_low f1_high "
    "difference difference_low difference_high p_value"
)
_ERROR_COLUMNS = (
    "system document id kind gold_label gold_start gold_end gold_text "
    "predicted_label predicted_start predicted_end predicted_text score context "
    "gold_pieces predicted_pieces"
)
_CONTEXT = 60


def scores_csv(comparison: Comparison) -> str:
    header = _SCORE_COLUMNS.split()
    rows = (row + [None] * (len(header) - len(row)) for row in _score_rows(comparison))
    return as_csv([header, *rows])


def errors_csv(comparison: Comparison) -> str:
    rows: list[_Row] = [[*_ERROR_COLUMNS.split()]]
    for system, report in comparison.reports.items():
        for error in report.errors:
            start, end = error.span
            context = error.document.text[max(0, start - _CONTEXT) : end + _CONTEXT]
            rows.append(
                [
                    *(system, error.position + 1, error.document.id, error.kind),
                    *_entity_cells(error.gold),
                    *_entity_cells(error.predicted),
                    error.predicted.score if error.predicted else None,
                    " ".join(context.split()),
                    *(_pieces(each) for each in (error.gold, error.predicted)),
                ]
            )
        for wrong in report.relation_errors:
            start, end = wrong.span
            context = wrong.document.text[max(0, start - _CONTEXT) : end + _CONTEXT]
            rows.append(
                [
                    *(system, wrong.position + 1, wrong.document.id, wrong.kind),
                    *_relation_cells(wrong.gold),
                    *_relation_cells(wrong.predicted),
                    wrong.predicted.score if wrong.predicted else None,
                    *(" ".join(context.split()), "", ""),
                ]
            )
    return as_csv(rows)


def _relation_cells(relation: Relation | None) -> _Row:
    return (
        [None] * 4 if relation is None else [relation.label, *relation.span, sentence_of(relation)]
    )


def _score_rows(comparison: Comparison) -> Iterator[_Row]:
    for system, report in comparison.reports.items():
        for section in SECTIONS:
            for name, score in getattr(report, section).items():
                row: _Row = [system, section, name, score.precision, score.recall, score.f1]
                row += [score.support, *(score.interval or (None, None))]
                if section == "metrics" and system in comparison.differences:
                    change = comparison.differences[system][name]
                    row += [change.f1, *(change.interval or (None, None)), change.p_value]
                yield row
            if section == "metrics":
                yield [system, section, "macro", None, None, report.macro_f1]


def _pieces(entity: Entity | None) -> str:
    """As brat writes them, and only for a discontinuous entity."""
    return ";".join(f"{start} {end}" for start, end in (entity.fragments if entity else ()))


def _entity_cells(entity: Entity | None) -> _Row:
    return [None] * 4 if entity is None else [entity.label, entity.start, entity.end, entity.text]

"""An evaluation as one self-contained page.

The errors travel as data, and a script draws one screenful at a time, so the page stays quick
however many there are.
"""

import json
import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from operator import attrgetter
from string import Template
from typing import Any

from nestner.document import Document, Entity, Span
from nestner.evaluation.near_misses import Mistake
from nestner.evaluation.relations import ALL, OVERLAPPING, RelationMistake
from nestner.evaluation.report import Comparison
from nestner.evaluation.score import Score
from nestner.relations import Relation
from nestner.views.captions import abridged, quoted, sentence_of
from nestner.views.escaping import html_text, page_text
from nestner.views.report.tables import ScoreTable, report_tables
from nestner.views.tables import Table, short_names
from nestner.views.web.drawing import Pen, offsets_of
from nestner.views.web.frame import asset, framed

_AnyMistake = Mistake | RelationMistake
_CONTEXT = 70
_LONGEST_PIECE = 400
_NEIGHBOURS = 6
_NEIGHBOURS_SEARCHED = 40


def report_page(comparison: Comparison, title: str) -> str:
    """The metrics, their plots, and every error with the gold above the prediction."""
    names = dict(zip(comparison.reports, short_names(list(comparison.reports)), strict=True))
    comparison = Comparison(
        {names[name]: report for name, report in comparison.reports.items()},
        {names[name]: change for name, change in comparison.differences.items()},
    )
    pen = Pen(label for report in comparison.reports.values() for label in report.labels)
    related = {label for report in comparison.reports.values() for label in report.relations}
    related -= {ALL, OVERLAPPING}
    data = {
        "kinds": comparison.error_kinds,
        "labels": list(map(page_text, dict.fromkeys([*pen.colours, *sorted(related)]))),
        "systems": list(_systems(comparison, pen)),
    }
    written = json.dumps(data, ensure_ascii=False, separators=(",", ":"))
    body = Template(asset("report.html")).substitute(
        documents=f"{comparison.reports[comparison.baseline].documents:,}",
        scores="".join(map(_section, report_tables(comparison))),
        # Only these two can end a script element, or keep it from ending.
        data=written.replace("</", "<\\/").replace("<!", "\\u003c!"),
    )
    colours = (f".nn-{pen.numbers[name]}{{--colour:{each}}}" for name, each in pen.colours.items())
    style = "".join([asset("document.css"), asset("report.css"), *colours])
    return "".join(framed(title, [body], style, asset("report.js")))


def _section(table: Table) -> str:
    bars = [_bar(*each) for each in table.bars] if isinstance(table, ScoreTable) else []
    rows: list[str] = []
    above = None
    for row, bar in zip_longest([table.header, *table.rows], ["", *bars], fillvalue=""):
        tag = "td" if rows else "th"
        cells = (
            f"<{tag}{' class=name' * (index < table.text_columns)}>{html_text(cell)}</{tag}>"
            for index, cell in enumerate(row)
        )
        further = isinstance(table, ScoreTable) and len(rows) > 1 and row[0] == above
        rows.append(f"<tr{' class=further' * further}>{''.join(cells)}{bar}</tr>")
        above = row[0]
    return (
        f'<section><h2>{html_text(table.title)}</h2><div class="scroll"><table>{"".join(rows)}'
        f'</table></div><p class="faint">{html_text(table.note)}</p></section>\n'
    )


def _bar(system: int, score: Score) -> str:
    """F1 as a bar, with a whisker where it has an interval."""
    marks = "" if score.f1 is None else f'<i style="width:{score.f1:.1%}"></i>'
    if score.interval is not None:
        marks += f'<b style="left:{score.interval[0]:.1%};right:{1 - score.interval[1]:.1%}"></b>'
    return f'<td class="bar system-{system % 4}"><div>{marks}</div></td>'


def _systems(comparison: Comparison, pen: Pen) -> Iterator[dict[str, Any]]:
    wrong = {
        name: {
            (error.position, entity)
            for error in report.errors
            for entity in (error.gold, error.predicted)
        }
        for name, report in comparison.reports.items()
    }
    for name, report in comparison.reports.items():
        errors = [_error(error, pen) for error in report.errors]
        for error, drawn in zip(report.errors, errors, strict=True):
            disputed = error.position, error.gold or error.predicted
            if len(right := [other for other in wrong if disputed not in wrong[other]]) == 1:
                drawn["only"] = page_text(right[0])
        errors += [_relation_error(error, pen) for error in report.relation_errors]
        yield {"name": page_text(name), "errors": errors}


def _error(error: Mistake, pen: Pen) -> dict[str, Any]:
    text, (first, last) = error.document.text, error.span

    def side(entity: Entity | None, document: Document) -> dict[str, Any]:
        others = [
            pen.marked(text, [each], (each.start, each.end), _one_line)
            for each in _neighbours(document, first, last, entity)
        ]
        if entity is None:
            return {"others": others}
        score = "" if entity.score is None else f", score {entity.score:.2f}"
        return {
            "label": page_text(entity.label),
            "text": page_text(_one_line(quoted(entity))),
            "html": _in_context(error, pen, [entity]),
            "detail": offsets_of(entity) + score,
            "others": others,
        }

    gold = side(error.gold, error.document)
    return _with_sides(error, gold, side(error.predicted, error.predicted_document))


def _relation_error(error: RelationMistake, pen: Pen) -> dict[str, Any]:
    def side(relation: Relation | None) -> dict[str, Any]:
        if relation is None:
            return {"others": []}
        head, tail = relation.head, relation.tail
        score = "" if relation.score is None else f", score {relation.score:.2f}"
        return {
            "label": page_text(relation.label),
            "text": page_text(sentence_of(relation)),
            "html": _in_context(error, pen, [*dict.fromkeys((head, tail))], [relation]),
            "detail": f"{offsets_of(head)} to {offsets_of(tail)}{score}",
            "others": [],
        }

    return _with_sides(error, side(error.gold), side(error.predicted))


def _with_sides(error: _AnyMistake, gold: object, predicted: object) -> dict[str, Any]:
    before, (start, end), after = _context(error)
    return {
        "kind": error.kind,
        "place": page_text(error.place),
        "context": before + page_text(_one_line(error.document.text[start:end])) + after,
        "gold": gold,
        "predicted": predicted,
    }


def _in_context(
    error: _AnyMistake, pen: Pen, entities: Sequence[Entity], relations: Sequence[Relation] = ()
) -> str:
    before, window, after = _context(error)
    return before + pen.marked(error.document.text, entities, window, _one_line, relations) + after


def _context(error: _AnyMistake) -> tuple[str, Span, str]:
    """The stretch around an error, with an ellipsis on each side where the text goes on."""
    length, (first, last) = len(error.document.text), error.span
    start, end = max(0, first - _CONTEXT), min(length, last + _CONTEXT)
    return "…" * (start > 0), (start, end), "…" * (end < length)


def _neighbours(document: Document, start: int, end: int, but: Entity | None) -> list[Entity]:
    """Some other entities that overlap the span. They often explain the error."""
    middle = bisect_left(document.entities, start, key=attrgetter("start"))
    near = document.entities[max(0, middle - _NEIGHBOURS_SEARCHED) : middle + _NEIGHBOURS + 1]
    others = [each for each in near if each.start < end and start < each.end and each is not but]
    return others[:_NEIGHBOURS]


def _one_line(text: str) -> str:
    return re.sub(r"[\t\r\n\u2028\u2029]+", " ", abridged(text, _LONGEST_PIECE))

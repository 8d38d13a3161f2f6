"""An evaluation as tables, which the terminal, Markdown, LaTeX and the page all share."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from nestner.evaluation.relations import relation_macro_f1
from nestner.evaluation.report import Comparison, Difference, Report
from nestner.evaluation.score import Score
from nestner.views.tables import UNDEFINED, Table, percent

# Each section's title, and what its rows are.
SECTIONS = {
    "metrics": ("Metrics", "metric"),
    "role_matched": ("Role-matched metrics", "role"),
    "labels": ("By label", "label"),
    "attributes": ("Attributes, end to end", "value"),
    "attributes_on_gold": ("Attributes, on gold spans", "value"),
    "concepts": ("Concepts, end to end", "concepts of"),
    "concepts_on_gold": ("Concepts, on gold spans", "concepts of"),
    "relations": ("Relations, end to end", "relation"),
    "relations_on_gold": ("Relations, on gold entities", "relation"),
    "lengths": ("By length", "tokens"),
    "depths": ("By depth", "depth"),
    "novelty": ("By presence in the training set", "entities"),
}

_NOTES = {
    "metrics": "Percentages. A dash is undefined: there was nothing to count.\n"
    "me: several labels on a span. ndt, nst: nestings of different types, of the same type.",
    "role_matched": "An entity counts only if it has the same role on both sides.",
    "attributes": "The entity and the value must both be right.",
    "attributes_on_gold": "The model is given the gold's entities, and chooses only their values.",
    "concepts": "mentions: the entity and all its ids must be right.\n"
    "documents: each id counts once in a document, wherever it was found.",
    "concepts_on_gold": "The model is given the gold's entities. Recall of mentions is accuracy.",
    "relations": "The label, any direction and both entities must be right.\n"
    "overlapping: pairs whose entities nest or cross.",
    "relations_on_gold": "The model is given the gold's entities, and only relates them.",
}
_NOTHING = "(none)"
_MOST_LABELS_IN_A_GRID = 12


@dataclass(frozen=True)
class ScoreTable(Table):
    """`bars` has, for the rows that a page plots, the system's number and its score."""

    bars: Sequence[tuple[int, Score]] = ()


def report_tables(comparison: Comparison) -> Iterator[Table]:
    for section in SECTIONS:
        table = _score_table(comparison, section)
        if table.rows:
            yield table
        if section == "metrics":
            yield from _difference_tables(comparison)
    yield from _calibration_tables(comparison)
    yield from _error_tables(comparison)


def _score_table(comparison: Comparison, section: str) -> ScoreTable:
    """A row for each name and system, though not every system has a score for every name."""
    title, heading = SECTIONS[section]
    reports = comparison.reports
    scores = {system: getattr(report, section) for system, report in reports.items()}
    names = list(dict.fromkeys(name for each in scores.values() for name in each))
    if section == "labels":
        names.sort()
    elif section in ("lengths", "depths"):
        names.sort(key=lambda name: int(name.rstrip("+").split()[0]))
    rows, bars = [["system", heading, "precision", "recall", "F1", "support"]], []
    for name in names:
        for number, system in enumerate(reports):
            score = scores[system].get(name, Score(0, 0, 0))
            ratios = percent(score.precision), percent(score.recall), _f1(score)
            rows.append([system, name, *ratios, f"{score.support:,}"])
            bars.append((number, score))
    note = _NOTES.get(section, "")
    if section == "metrics":
        rows += [[name, "macro", "", "", percent(reports[name].macro_f1), ""] for name in reports]
        if any(report.overall.interval for report in reports.values()):
            note += "\nIn brackets: the 95% bootstrap interval."
    if section.startswith("relations") and names:
        rows += [[n, "(macro)", "", "", percent(relation_macro_f1(scores[n])), ""] for n in reports]
    several = len(reports) > 1
    header, *rows = ([name, *[system] * several, *cells] for system, name, *cells in rows)
    return ScoreTable(title, header, rows, note, 1 + several, bars)


def _difference_tables(comparison: Comparison) -> Iterator[Table]:
    for system, differences in comparison.differences.items():
        yield Table(
            f"{system} minus {comparison.baseline}",
            ["metric", "F1 difference", "95% interval", "p"],
            [[name, *_difference(each)] for name, each in differences.items()],
            "p: two-sided paired randomisation test, not corrected for multiple comparisons.",
        )


def _calibration_tables(comparison: Comparison) -> Iterator[Table]:
    for system, report in comparison.reports.items():
        if bins := report.calibration.bins:
            yield Table(
                "Calibration" + f" of {system}" * (len(comparison.reports) > 1),
                ["score", "mean score", "precision", "predicted"],
                [
                    [f"{low:.1f} to {high:.1f}", percent(mean), percent(right), f"{count:,}"]
                    for low, high, count, mean, right in bins
                ],
                f"Calibration error, the mean gap: {percent(report.calibration.error)} points.",
            )


def _error_tables(comparison: Comparison) -> Iterator[Table]:
    reports = comparison.reports
    counts = [report.error_counts for report in reports.values()]
    yield Table(
        "Errors",
        ["kind", *(reports if len(reports) > 1 else ["count"])],
        [
            [name, *(f"{each.get(kind, 0):,}" for each in counts)]
            for kind, name in comparison.error_kinds.items()
        ],
    )
    for system, report in reports.items():
        if report.errors:
            yield _confusion(report, "Label confusion" + f" of {system}" * (len(reports) > 1))


def _confusion(report: Report, title: str) -> Table:
    if len(report.labels) > _MOST_LABELS_IN_A_GRID:
        cells = sorted(report.confusion.items(), key=lambda cell: -cell[1])
        rows = [
            [gold or _NOTHING, predicted or _NOTHING, f"{count:,}"]
            for (gold, predicted), count in cells
            if gold != predicted
        ]
        return Table(title, ["gold", "predicted", "count"], rows, text_columns=2)
    labels = [*report.labels, None]
    return Table(
        title,
        ["gold", *(label or _NOTHING for label in labels)],
        [
            [gold or _NOTHING, *(f"{report.confusion.get((gold, each), 0):,}" for each in labels)]
            for gold in labels
        ],
        "Rows are gold and columns predicted. The diagonal includes wrong boundaries.",
    )


def _f1(score: Score) -> str:
    if score.interval is None:
        return percent(score.f1)
    return f"{percent(score.f1)} [{', '.join(map(percent, score.interval))}]"


def _difference(difference: Difference) -> list[str]:
    change, ends, p_value = difference.f1, difference.interval, difference.p_value
    return [
        UNDEFINED if change is None else f"{100 * change:+.1f}",
        UNDEFINED if ends is None else f"[{100 * ends[0]:+.1f}, {100 * ends[1]:+.1f}]",
        UNDEFINED if p_value is None else "<0.001" if p_value < 0.001 else f"{p_value:.3f}",
    ]

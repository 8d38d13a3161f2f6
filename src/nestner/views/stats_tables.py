"""Corpus statistics as tables, with a column per file."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from nestner.corpus_stats import CorpusStats
from nestner.evaluation.agreement import TeamAgreement
from nestner.evaluation.data_checks import Finding
from nestner.views.escaping import printable
from nestner.views.tables import UNDEFINED, Table, percent

_LAST_LENGTH, _LAST_DEPTH = 15, 8
_BAR = 30


def _average(value: float | None) -> str:
    return UNDEFINED if value is None else f"{value:.1f}"


_ROWS: dict[str, Callable[[CorpusStats], int | str]] = {
    "documents": lambda stats: stats.documents,
    "tokens": lambda stats: stats.tokens,
    "sentences": lambda stats: stats.sentences,
    "average sentence length": lambda stats: _average(stats.average_sentence_length),
    "entities": lambda stats: stats.entities,
    "average entity length": lambda stats: _average(stats.average_entity_length),
    "nested entities (%)": lambda stats: percent(stats.nested_share),
    "nested entities": lambda stats: stats.nested,
    "  different type": lambda stats: stats.different_type,
    "  same type": lambda stats: stats.same_type,
    "  multi-label": lambda stats: stats.multi_label,
    "nestings": lambda stats: stats.nestings,
    "crossing entities": lambda stats: stats.crossing,
    "discontinuous entities": lambda stats: stats.discontinuous,
}


def stats_tables(files: Mapping[str, CorpusStats], *, ceilings: bool) -> Iterator[Table]:
    corpora = list(files.values())
    yield Table(
        "Corpus",
        ["", *files],
        [[name, *(_cell(value(each)) for each in corpora)] for name, value in _ROWS.items()],
        "Lengths are in tokens. Where a file marks no sentences, each line counts as one.",
    )
    labels = sorted({label for each in corpora for label in each.labels})
    if not labels:
        return
    by_label = {label: [each.labels.get(label, 0) for each in corpora] for label in labels}
    yield _distribution("Entities by label", ["label", *files], by_label)
    for title, heading, counts in (
        ("Entities by attribute", "attribute", [each.attributes for each in corpora]),
        ("Relations by label", "relation", [each.relations for each in corpora]),
    ):
        if names := sorted({name for own in counts for name in own}):
            rows = [[name, *(_cell(own.get(name, 0)) for own in counts)] for name in names]
            yield Table(title, [heading, *files], rows)
    lengths = _binned([each.lengths for each in corpora], _LAST_LENGTH)
    yield _distribution("Entities by length", ["tokens", *files], lengths)
    depths = _binned([each.depths for each in corpora], _LAST_DEPTH)
    yield _distribution("Entities by depth", ["depth", *files], depths)
    yield _ceilings(files, every_preset=ceilings)


def agreement_tables(name: str, team: TeamAgreement) -> Iterator[Table]:
    rows = {" and ".join(pair): agreement for pair, agreement in team.pairs.items()}
    if len(rows) > 1:
        rows["all pairs"] = team.pooled
    yield Table(
        f"Agreement between the annotators of {name}",
        ["annotators", "documents", "F1", "lenient F1"],
        [
            [pair, f"{each.documents:,}", percent(each.f1), percent(each.lenient_f1)]
            for pair, each in rows.items()
        ],
    )
    if team.pooled.labels:
        yield Table(
            f"Agreement by label in {name}",
            ["label", "F1"],
            [[label, percent(f1)] for label, f1 in team.pooled.labels.items()],
        )


def findings_text(findings: Sequence[Finding]) -> str:
    lines = ["Checks"] if findings else ["Checks", "No problem found."]
    for finding in findings:
        lines.append(f"{finding.summary}: {finding.count:,}")
        lines += [f"  {example}" for example in finding.examples]
        if finding.count > len(finding.examples):
            lines.append(f"  ... --list {finding.check} gives them all")
    return "\n".join(map(printable, lines))


def _cell(value: int | str) -> str:
    return f"{value:,}" if isinstance(value, int) else value


def _binned(counts: Sequence[Mapping[int, int]], last: int) -> dict[str, list[int]]:
    top = max(value for each in counts for value in each)
    rows = {
        str(value): [each.get(value, 0) for each in counts]
        for value in range(1, min(top, last) + 1)
    }
    if top > last:
        rows[f"{last + 1}+"] = [
            sum(times for value, times in each.items() if value > last) for each in counts
        ]
    return rows


def _distribution(title: str, header: list[str], rows: Mapping[str, list[int]]) -> Table:
    """Counts, and a bar for each row's share of all the entities."""
    totals = [sum(counts) for counts in rows.values()]
    everything, highest = sum(totals), max(totals)
    return Table(
        title,
        [*header, "%", ""],
        [
            [
                name,
                *map(_cell, counts),
                percent(total / everything),
                ("#" * round(_BAR * total / highest)).ljust(_BAR),
            ]
            for (name, counts), total in zip(rows.items(), totals, strict=True)
        ],
    )


def _ceilings(files: Mapping[str, CorpusStats], *, every_preset: bool) -> Table:
    rows = []
    for preset in next(iter(files.values())).reach if every_preset else ["fast"]:
        reaches = [each.reach[preset] for each in files.values()]
        rows.append([preset, *(_ceiling(each.ceiling) for each in reaches)])
        for reason in sorted({reason for each in reaches for reason in each.missed}):
            rows.append(
                [f"  entities that {reason}", *(_cell(each.missed[reason]) for each in reaches)]
            )
    note = "The recall, in percent, of a model that learned perfectly, and what it cannot return."
    note += "" if every_preset else "\n--ceilings gives it for every preset."
    return Table("Recall ceiling", ["preset", *files], rows, note)


def _ceiling(ratio: float | None) -> str:
    """Never rounded up to 100, which would hide the entities that are out of reach."""
    return percent(ratio if ratio is None or ratio == 1 else min(ratio, 0.999))

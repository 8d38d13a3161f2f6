"""`nestner stats`: describe labelled files, and check them."""

import json
import sys
from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated

import typer

from nestner.cli.flags.groups import with_flag_groups
from nestner.corpus_stats import corpus_stats
from nestner.document import Document
from nestner.errors import NestnerError, suggest
from nestner.evaluation.agreement import TeamAgreement, annotator_agreement
from nestner.evaluation.data_checks import CHECKS, Finding, check_data
from nestner.formats.api import ReadOptions, read_annotators, stream
from nestner.log import log
from nestner.views.escaping import printable
from nestner.views.stats_tables import agreement_tables, findings_text, stats_tables
from nestner.views.tables import as_text, column_names, write_text


@with_flag_groups
def stats(
    paths: Annotated[
        list[str], typer.Argument(metavar="FILE...", help="Labelled files, folders or zips.")
    ],
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    check: Annotated[
        str | None,
        typer.Option("--list", metavar="CHECK", help=f"List every case of: {', '.join(CHECKS)}."),
    ] = None,
    ceilings: Annotated[
        bool, typer.Option("--ceilings", help="Give the recall ceiling of every preset.")
    ] = False,
    *,
    reading: ReadOptions,
) -> None:
    """Check the data for problems, and count entities and their nesting.

    Give all the splits at once to have them checked against each other. The training file is
    the one with "train" in its name, or else the first.
    """
    if check not in (None, *CHECKS):
        raise NestnerError(f"there is no check {check!r}. {suggest(str(check), CHECKS)}")
    files: dict[str, list[Document]] = {}
    teams: dict[str, TeamAgreement | None] = {}
    for name, path in zip(column_names(paths, shorten=not as_json), paths, strict=True):
        files[name], teams[name] = _read(path, reading)
    findings = check_data(files)
    if check is not None:
        _list([each for each in findings if each.check == check], as_json)
        return
    findings = [each.in_short() for each in findings]
    counts = {name: corpus_stats(documents) for name, documents in files.items()}
    if as_json:
        described = {
            name: counts[name].to_dict() | {"agreement": team.to_dict() if team else None}
            for name, team in teams.items()
        }
        print(json.dumps({"files": described, "checks": [asdict(each) for each in findings]}))
        return
    tables = list(stats_tables(counts, ceilings=ceilings))
    for name, team in teams.items():
        if team is not None:
            tables += agreement_tables(name, team)
    write_text("\n\n".join([findings_text(findings), *map(as_text, tables)]) + "\n", sys.stdout)


def _list(findings: list[Finding], as_json: bool) -> None:
    if as_json:
        print(json.dumps({"checks": [asdict(each) for each in findings]}))
        return
    for finding in findings:
        log.info("%s: %s", finding.summary, f"{finding.count:,}")
        write_text("".join(f"{printable(case)}\n" for case in finding.examples), sys.stdout)
    if not findings:
        log.info("No case found.")


def _read(path: str, reading: ReadOptions) -> tuple[list[Document], TeamAgreement | None]:
    if path == "-" or not (Path(path).is_file() or Path(path).is_dir()):
        documents = list(stream(path, reading))
        log.info("note: a pipe is read only once, so annotators' agreement is not measured.")
        return documents, None
    team = annotator_agreement(read_annotators(path, reading))
    try:
        return list(stream(path, reading)), team
    except NestnerError:
        if team is None or reading.annotator is not None:
            raise
    # A team looks at its agreement before it can choose a rule, so none is demanded here.
    documents = list(stream(path, replace(reading, annotator="latest")))
    log.info("note: the counts are for --annotator latest. Other commands ask for a rule.")
    return documents, team

"""`nestner split`"""

from pathlib import Path
from typing import Annotated

import typer

from nestner import guard
from nestner.atomic import atomic_folder
from nestner.cli.flags.groups import with_flag_groups
from nestner.cli.flags.writing import OutputFormat, Overwrite
from nestner.formats.api import ReadOptions, stream
from nestner.formats.registry import WRITERS, format_name
from nestner.formats.splitting import split_documents
from nestner.formats.tools import brat_output
from nestner.formats.writing import check_only_holds, write_documents
from nestner.log import log


@with_flag_groups
def split(
    source: Annotated[str, typer.Argument(metavar="IN", help="A file, a folder, a zip, or -.")],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="The folder for the parts.")
    ],
    dev: Annotated[float, typer.Option(metavar="SHARE", help="The share for dev.")] = 0.1,
    test: Annotated[float, typer.Option(metavar="SHARE", help="The share for test.")] = 0.1,
    by: Annotated[
        str | None,
        typer.Option(metavar="KEY", help="Keep documents together by this key, as in patient."),
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="Another seed, another split.")] = 0,
    to: OutputFormat = None,
    overwrite: Overwrite = False,
    *,
    reading: ReadOptions,
) -> None:
    """Split annotated data into train, dev and test, by document or by a key."""
    name = format_name(to or "jsonl", writing=True)
    guard.reading(source)
    check_only_holds(output, _is_part)
    with atomic_folder(output, overwrite=overwrite) as draft:
        parts = split_documents(list(stream(source, reading)), dev=dev, test=test, by=by, seed=seed)
        files = {part: part + WRITERS[name].suffix for part in parts}
        for part, file in files.items():
            write_documents(parts[part], str(draft / file), name, place=str(output / file))
    labels = {part: {e.label for each in parts[part] for e in each.entities} for part in parts}
    trained_on = {document.text for document in parts["train"]}
    for part, documents in parts.items():
        entities = sum(len(document.entities) for document in documents)
        log.info(f"{output / files[part]}: documents {len(documents):,}, entities {entities:,}")
        if unseen := labels[part] - labels["train"]:
            log.warning("  labels that train lacks: %s", ", ".join(sorted(unseen)))
        if part != "train" and (shared := sum(each.text in trained_on for each in documents)):
            log.warning("  texts that are also in train, under another %s: %s", by, shared)


def _is_part(path: Path) -> bool:
    if path.is_dir() and not all(map(brat_output.is_written, path.iterdir())):
        return False
    suffixes = {writer.suffix for writer in WRITERS.values() if path.is_dir() != bool(writer.write)}
    return path.stem in ("train", "dev", "test") and path.suffix in suffixes

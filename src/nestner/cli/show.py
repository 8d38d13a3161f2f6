"""`nestner show`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from nestner import guard
from nestner.cli.flags.groups import with_flag_groups
from nestner.cli.flags.writing import Overwrite
from nestner.errors import NestnerError
from nestner.formats.api import ReadOptions
from nestner.log import log


@with_flag_groups
def show(
    file: Annotated[str, Argument(help="A file, a folder, or - for standard input.")],
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="OUT.html", help="Write one HTML page.")
    ] = None,
    overwrite: Overwrite = False,
    *,
    reading: ReadOptions,
) -> None:
    """Draw documents with their entities, on the terminal or as an HTML page."""
    from nestner.atomic import atomic_file
    from nestner.formats.api import stream
    from nestner.views.html import documents_page
    from nestner.views.terminal import draw_all

    documents = stream(file, reading)
    if output is None:
        draw_all(documents)
        return
    # This also keeps a slip of the hand from replacing annotations with their picture.
    if output.suffix.lower() not in (".html", ".htm"):
        raise NestnerError("the output is a web page. Give a name that ends in .html.", output)
    guard.reading(file)
    guard.will_write(output)
    title = "standard input" if file == "-" else Path(file).name or file
    pieces = documents_page(list(documents), title)
    with atomic_file(output) as page:
        page.writelines(piece.encode() for piece in pieces)
    log.info("Wrote %s.", output)

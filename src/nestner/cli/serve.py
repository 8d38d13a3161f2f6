"""`nestner serve`."""

import os
import sys
from functools import partial
from pathlib import PurePath
from typing import Annotated

from typer import Option

from nestner.cli.flags.groups import with_flag_groups
from nestner.cli.flags.steps import AddedSteps
from nestner.cli.flags.terms import MODEL_HELP, TermColumns
from nestner.errors import NestnerError
from nestner.extras import require
from nestner.formats.options import ReadOptions

_KEY_VARIABLE = "NESTNER_API_KEY"


@with_flag_groups
def serve(
    model: Annotated[str | None, Option("--model", "-m", help=MODEL_HELP)] = None,
    revision: Annotated[str | None, Option(help="A Hub model's branch, tag or commit.")] = None,
    host: Annotated[str, Option(help="0.0.0.0 lets other machines in.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="0 takes a free port.")] = 8000,
    api_key: Annotated[
        str | None, Option(help=f"The key that clients must send. Safer in ${_KEY_VARIABLE}.")
    ] = None,
    threshold: Annotated[
        float | None, Option(help="The lowest score to return. By default, the model's own.")
    ] = None,
    threads: Annotated[
        int | None, Option(help="Of each worker. By default, its share of the cores, up to 8.")
    ] = None,
    workers: Annotated[int, Option(min=1, help="Processes, each with a copy of the model.")] = 1,
    max_bytes: Annotated[int, Option(min=1, help="The largest request body.")] = 2_000_000,
    max_queue: Annotated[int, Option(min=1, help="The most requests that may wait.")] = 128,
    allow_host: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Also answer for this site, such as a proxy's; repeatable."),
    ] = None,
    term_columns: TermColumns = None,
    encoding: Annotated[str | None, Option(help="Of the term lists and vocabularies.")] = None,
    *,
    steps: AddedSteps,
) -> None:
    """Serve a model over HTTP: POST /predict, a page to try it, and a Label Studio backend."""
    api_key = _checked_key(os.environ.get(_KEY_VARIABLE) if api_key is None else api_key)
    require("serve", "The server")
    from nestner.inference.tagger import thread_count
    from nestner.integrations.server.app import open_app
    from nestner.integrations.server.guards import Gate
    from nestner.integrations.server.running import run
    from nestner.storage.locate import locate

    if threads is None and workers > 1:
        threads = min(thread_count(None), max(1, thread_count(None, sys.maxsize) // workers))
    model = steps.model_name(model)
    opener = partial(
        open_app,
        None if model is None else locate(model, revision),
        # Clients see the name, and have no need of the path.
        "terms" if model is None else PurePath(model).name or model,
        Gate(api_key, max_bytes),
        threads=threads,
        threshold=threshold,
        max_queue=max_queue,
        steps=steps.open(ReadOptions(term_columns=tuple(term_columns or ()), encoding=encoding)),
    )
    run(
        opener,
        host,
        port,
        workers=workers,
        has_key=api_key is not None,
        allowed_hosts=allow_host or (),
    )


def _checked_key(key: str | None) -> str | None:
    # An empty key is usually a secret that failed to load, and must not leave the server open.
    if key is not None and not (key and all("!" <= character <= "~" for character in key)):
        raise NestnerError(
            "the API key must be one or more ASCII characters, without spaces. "
            f"Check --api-key and {_KEY_VARIABLE}."
        )
    return key

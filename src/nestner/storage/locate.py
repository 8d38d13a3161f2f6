"""Finding a model's folder from its name."""

import os
import re
from pathlib import Path

from nestner.errors import NestnerError
from nestner.log import log
from nestner.storage.folder import CONFIG_FILE

DEFAULT_MODEL = "genia"
BUNDLED = Path(__file__).parent.parent / "bundled"
_HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)


def locate(model: str | os.PathLike[str], revision: str | None = None) -> Path:
    """The folder of a model, which is downloaded first if it is on the Hub."""
    path = Path(model)
    bundled = sorted(config.parent.name for config in BUNDLED.glob(f"*/{CONFIG_FILE}"))
    if isinstance(model, str) and model in bundled:
        if not (path / CONFIG_FILE).exists():
            path = BUNDLED / model
        else:
            log.warning("%r is the folder here. Rename it to use the bundled model.", model)
    elif isinstance(model, str) and _HUB_ID.fullmatch(model) and not path.parent.exists():
        # With the parent folder at hand this is a mistyped path, which must not leave the machine.
        from nestner.storage.hub import download

        return download(model, revision)
    if not path.is_dir():
        raise NestnerError(
            f"there is no such model folder. Give a folder that `nestner train` wrote, "
            f"a Hub id such as org/model, or a bundled model: {', '.join(bundled)}.",
            model,
        )
    if revision is not None:
        raise NestnerError("a revision applies only to a model on the Hugging Face Hub.", model)
    return path

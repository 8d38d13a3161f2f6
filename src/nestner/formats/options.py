"""The choices that a user can make about reading."""

from collections.abc import Iterable
from dataclasses import dataclass

from nestner.errors import NestnerError, suggest
from nestner.text.offsets import UNITS, Unit


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """Each field is a flag of the command line, described in docs/formats.md or docs/tables.md.

    A column is given by its number, from 1, or by its name in the header.
    """

    format: str | None = None
    tag_columns: tuple[int | str, ...] = ()
    tag_names: tuple[str, ...] = ()
    text_column: int | str | None = None
    id_column: str | None = None
    span_keys: tuple[str, ...] = ()
    ends: str | None = None
    layer: str | None = None
    offsets: Unit | None = None
    encoding: str | None = None
    annotator: str | None = None
    keep_unlabelled: bool = False
    skip_bad: bool = False
    own_labels: bool = False
    lines: bool = False
    term_columns: Iterable[str] = ()

    def __post_init__(self) -> None:
        given = self.term_columns
        object.__setattr__(self, "term_columns", (given,) if isinstance(given, str) else (*given,))
        if self.offsets is not None and self.offsets not in UNITS:
            raise NestnerError(
                f"{self.offsets!r} is no unit of offsets. {suggest(str(self.offsets), UNITS)}"
            )
        if self.ends not in (None, "exclusive", "inclusive"):
            raise NestnerError(f"--ends is exclusive or inclusive, not {self.ends!r}.")
        if len(self.span_keys) not in (0, 3, 4):
            raise NestnerError(
                "--span-keys names the start, the end, the label and maybe the text."
            )
        if self.encoding is not None:
            try:
                "a".encode(self.encoding)
            except (LookupError, ValueError):
                raise NestnerError(
                    f"{self.encoding!r} is no text encoding. "
                    "Give a name such as utf-8, utf-16, cp1252 or gb18030."
                ) from None

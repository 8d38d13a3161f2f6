"""Bounds far above real use, which stop a damaged or hostile file early."""

from nestner.errors import NestnerError

RECORD_BYTES = 200_000_000
NESTING = 100
ARCHIVE_MEMBERS = 1_000_000
# An archive may expand to the larger of these two.
EXPANDED_BYTES = 100_000_000
EXPANSION_RATIO = 250
# A sheet may span this many cells, or a hundred for each that is filled.
SHEET_CELLS = 5_000_000


def check_record_size(size: int, path: str, line: int | None) -> None:
    if size > RECORD_BYTES:
        cause = f"one record is longer than the limit of {RECORD_BYTES:,} bytes."
        raise NestnerError(f"{cause} Split it into several documents.", path, line)


def most_expanded(packed: int) -> int:
    return max(EXPANDED_BYTES, EXPANSION_RATIO * packed)


def check_expansion(packed: int, expanded: int, path: str) -> None:
    if expanded > most_expanded(packed):
        raise NestnerError(
            f"the file expands to more than {EXPANSION_RATIO} times its size. "
            "If you trust it, unpack it, or save its content as CSV or JSON Lines.",
            path,
        )


def too_deep() -> NestnerError:
    return NestnerError(f"the record is nested more than {NESTING} levels deep. Flatten it.")

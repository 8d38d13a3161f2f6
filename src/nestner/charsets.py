"""The one place that decides how a user's bytes become text."""

import codecs
import re
from contextlib import suppress
from pathlib import Path

from nestner.errors import NestnerError

WINDOWS_1252 = "Windows-1252"
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
# Any bytes pass for Windows-1252. These would be garbled in it: a character of UTF-8,
# or a word of another script.
_GARBLED = re.compile(
    rb"[\xc2-\xc5][\x80-\xbf]|\xe2[\x80-\x89][\x80-\xbf]|\xf0\x9f|([\xa1-\xff])(?!\1)[\xa1-\xff]{4}"
)


def is_utf8(sample: bytes) -> bool:
    """The sample may end inside a character."""
    try:
        text = codecs.getincrementaldecoder("utf-8")().decode(sample)
    except UnicodeDecodeError:
        return False
    # "café" in Windows-1252 ends like the start of a character, too.
    return "\0" not in text and (sample.isascii() or not text.isascii())


def encoding_of(sample: bytes) -> str | None:
    """UTF-8, UTF-16, UTF-32 or Windows-1252, or None for bytes that are no text.

    Text in any other encoding counts as UTF-8, so that decoding stops at its first wrong byte.
    """
    if is_utf8(sample):  # chardet would double the time for small files
        return "utf-8-sig" if sample.startswith(codecs.BOM_UTF8) else "utf-8"
    import chardet  # slow to import

    found = chardet.detect(sample, max_bytes=len(sample) or 1, include_encodings=_ENCODINGS)
    name = found["encoding"]
    if name is None and b"\0" in sample:
        return None
    if name in (None, "ascii") or (name == WINDOWS_1252 and _GARBLED.search(sample)):
        return "utf-8"
    return name


def decode(content: bytes, path: str | Path | None = None, stated: str | None = None) -> str:
    """The text of a whole file, whose `path` is for the error.

    Pages and e-mail state their encoding, and go on stating it when they are saved in another.
    """
    if stated:
        is_western = stated.lower() in ("iso-8859-1", "latin1", "us-ascii")
        encodings = [WINDOWS_1252 if is_western else stated]
        for encoding in encodings if content.isascii() else ["utf-8-sig", *encodings]:
            with suppress(ValueError, LookupError):
                return content.decode(encoding)
    encoding = encoding_of(content) or "utf-8"
    try:
        return content.decode(encoding)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        cause = f"the bytes here are not valid {encoding}. Save the file as UTF-8."
        raise NestnerError(cause, path, line) from None

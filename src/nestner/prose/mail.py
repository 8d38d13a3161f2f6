"""E-mail, through Python's own parser: the subject and the body, with the rest as metadata."""

from collections.abc import Iterator
from typing import Any

from nestner.charsets import decode
from nestner.errors import NestnerError
from nestner.prose import web_page
from nestner.prose.extracted import Prose, as_paragraphs

_HEADERS = ("from", "to", "cc", "date")


def read(content: bytes, encoding: str | None) -> Prose:
    from email import message_from_bytes, policy

    message = message_from_bytes(content.removeprefix(b"\xef\xbb\xbf"), policy=policy.default)
    unread: list[str] = []
    try:
        meta = {name: str(message[name]) for name in _HEADERS if name in message}
        return Prose(as_paragraphs(_texts(message, encoding, unread)), meta, unread)
    except (ValueError, IndexError, AttributeError):  # as the parser raises for some headers
        raise NestnerError("the e-mail is damaged. Save it again from the mail program.") from None


def _texts(part: Any, encoding: str | None, unread: list[str]) -> Iterator[str]:
    """A forwarded message is read too. Other attachments are added to `unread`."""
    yield str(part.get("subject", ""))
    kind = part.get_content_type()
    if part.is_multipart():
        inner = part.get_payload()
        if kind == "multipart/alternative":  # some programs leave the plain version as a stub
            inner = filter(None, [part.get_body(("html", "plain"))])
        for each in inner:
            yield from _texts(each, encoding, unread)
    elif kind in ("text/plain", "text/html") and not part.is_attachment():
        text = decode(part.get_payload(decode=True), stated=part.get_content_charset(encoding))
        yield web_page.text_of(text) if kind == "text/html" else text.replace("\r\n", "\n")
    elif part.is_attachment() or part.get_content_maintype() != "image":
        unread.append(f"the attachment {part.get_filename(kind)!r}")

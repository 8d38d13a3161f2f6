"""Markup, which a network does not see, and addresses, each of which it sees as one token."""

import re
from collections.abc import Iterable, Iterator

from nestner.document import Span

# What a network reads for an address. Signs, so that even a model that never met one sees no name.
EMAIL_WORD, URL_WORD = "@@", "://"

_DOMAINS = "com|org|net|edu|gov|io|info|co|ly|me|be|eu|uk|de|fr|es"
# A pattern that starts with a set of characters is searched for several times as quickly.
_SIGN = re.compile(rf"[*_`~<\]@/.](?:(?<![/.])|(?<=:/)/|(?<=[wW]{{3}}\.)|(?<=\.)(?:{_DOMAINS})/)")
_ADDRESS_SIGN = re.compile(rf"[@/.](?:(?<=@)|(?<=:/)/|(?<=[wW]{{3}}\.)|(?<=\.)(?:{_DOMAINS})/)")

# Every repetition is bounded or cannot start again inside itself, so the time stays linear.
_HOST = r"(?:[^\W_][\w-]{0,62}+\.){1,8}"
# Text in a script with no spaces may go on straight after a URL.
_IN_PATH = r"""[^\s<>()\[\]"`|“”«»\u2e80-\ud7ff\uff00-\uffef]"""
_PATH = rf"(?:{_IN_PATH}|\({_IN_PATH}{{0,80}}+\))+(?<![.,;:!?'’*_~])"
_ADDRESS = re.compile(
    rf"(?<![A-Za-z0-9])(?=[A-Za-z0-9])(?:"
    rf"(?P<email>(?:mailto:)?[\w.+%'-]{{1,64}}+@{_HOST}[A-Za-z]{{2,24}}+)"
    rf"|(?i:(?:https?|ftps?|file)://|www\.(?=\w)){_PATH}"
    rf"|{_HOST}(?:{_DOMAINS})/(?=\w){_PATH})"
)
# Only a pair around words is markup. So `HLA-B*27`, `CYP2D6 *1/*4`, `*p<0.05` and `___` are text.
_EMPHASIS = re.compile(
    r"(?<![^\W_])(?<![/\\])(?P<open>\*{1,3}+|_{1,3}+|``?+|~~)(?<!\*{4})(?<!_{4})"
    r"(?![\s,;:)/=<>`~]|[pP] ?[<=>≤])"
    r"(?:(?!(?P=open)).){1,300}+(?<![\s/(])(?P<close>(?P=open))(?![^\W_]|/)",
    re.DOTALL,
)
_LINK = re.compile(r"(?P<open>!?\[)[^\[\]]{1,300}+(?P<close>\])\((?=[^\s()]{0,300}?[/.#:]\w)")
# Not `sub` and `sup`, which are parts of names such as Ca<sup>2+</sup>.
_TAG = re.compile(
    r"</?(?:a|b|i|u|em|strong|span|mark|code|cite|font|small)"
    r"""(?:\s++[\w-]++=(?:"[^"<>]*+"|'[^'<>]*+'))*+>""",
    re.IGNORECASE,
)


def may_have_markup(text: str, start: int, end: int) -> bool:
    """Or an address. Most text has neither, and this tells it quickly."""
    return _SIGN.search(text, start, end) is not None


def has_address(text: str) -> bool:
    return bool(addresses(text, 0, len(text)))


def addresses(text: str, start: int, end: int) -> dict[Span, str]:
    """The e-mail addresses and URLs in `text[start:end]`, each with the word that stands for it."""
    if not _ADDRESS_SIGN.search(text, start, end):
        return {}
    found = _ADDRESS.finditer(text, start, end)
    return {each.span(): EMAIL_WORD if each["email"] else URL_WORD for each in found}


def markup(text: str, start: int, end: int) -> list[Span]:
    """Markdown's emphasis and the brackets of its links, and HTML's tags for the same. In order."""
    found = [tag.span() for tag in _TAG.finditer(text, start, end)]
    for pattern in (_EMPHASIS, _LINK):
        # The search goes on inside each pair, which may hold another.
        at, closers = start, set[int]()
        while pair := pattern.search(text, at, end):
            if pair.start() not in closers:
                found += [pair.span("open"), pair.span("close")]
                closers.update(range(*pair.span("close")))
            at = pair.end("open")
    return sorted(found)


def without_markup(tokens: Iterable[Span], hidden: Iterable[Span]) -> Iterator[Span]:
    coming = iter(hidden)
    mark = next(coming, None)
    for token in tokens:
        while mark and mark[1] <= token[0]:
            mark = next(coming, None)
        if not mark or token[0] < mark[0]:
            yield token


def with_whole_addresses(tokens: Iterable[Span], found: Iterable[Span]) -> Iterator[Span]:
    """An address is a token even inside markup, so that a model can learn to find them all."""
    coming = iter(found)
    address, reached = next(coming, None), 0
    for token in tokens:
        while address and address[0] < token[1]:
            yield address
            reached = address[1]
            address = next(coming, None)
        if token[0] >= reached:
            yield token
    if address:
        yield address
        yield from coming

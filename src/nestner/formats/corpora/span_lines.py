"""Span lines: a line of tokens, maybe a line of POS tags, then `start,end TYPE|...`."""

import re
from collections.abc import Iterator
from itertools import groupby

from nestner.document import Document
from nestner.errors import NestnerError
from nestner.formats.io.source import Source
from nestner.formats.notes import shown
from nestner.formats.spans.offsets import RawSpan
from nestner.formats.spans.tokenised import Sentence, join

# A second pair of numbers, where there is one, is the head.
_SPAN = re.compile(r"(\d{1,9}),(\d{1,9})(?:,\d+,\d+)? (?:G#)?(\S+)")


def looks_like_span_lines(source: Source) -> bool:
    """Prose can have a line such as `1,5 mg`, so tagging asks for several that fit."""
    blocks = [
        list(lines) for filled, lines in groupby(map(str.strip, source.head_lines), bool) if filled
    ]
    fitting = 0
    for block in blocks:
        mentions = _mentions(block[-1]) if len(block) in (2, 3) else None
        words = len(block[0].split())
        fitting += bool(mentions) and all(
            start < end <= words for each in mentions or () for start, end in each.parts
        )
    if source.reading.for_tagging and max(map(len, blocks), default=0) > 3:
        return False
    return fitting >= max(len(blocks) / 5, 5 if source.reading.for_tagging else 1)


def read(source: Source) -> Iterator[Document]:
    for (first, tokens), *rest in source.paragraphs():
        with source.record(first):
            words = list(filter(None, re.split("[ \t]", tokens)))
            mentions = None
            for position, (source.line, line) in enumerate(rest):
                is_last = position == len(rest) - 1
                mentions = _mentions(line) if is_last else None
                is_pos = position == 0 and len(line.split()) == len(words)
                if mentions is None and (not is_pos or re.match(r"\d+,\d+ ", line)):
                    raise NestnerError(
                        f"{shown(line)} is neither a POS tag for each token, nor spans such as "
                        "0,2 DNA|3,4 protein. A blank line must end each sentence."
                    )
            yield join([Sentence(words, mentions or [])], source)


def _mentions(line: str) -> list[RawSpan] | None:
    mentions = []
    for span in line.strip().split("|"):
        match = _SPAN.fullmatch(span.strip())
        if match is None:
            return None
        mentions.append(RawSpan(((int(match[1]), int(match[2])),), match[3]))
    return mentions

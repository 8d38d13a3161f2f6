"""OntoNotes 5: the CoNLL-2012 columns (`*_conll`), and the inline tags of `*.name`."""

import html
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from operator import itemgetter

from nestner.document import Document
from nestner.errors import NestnerError
from nestner.formats.corpora import tagged_xml
from nestner.formats.io.source import Source
from nestner.formats.notes import shown
from nestner.formats.spans.annotators import Item, Task
from nestner.formats.spans.offsets import RawSpan
from nestner.formats.spans.tokenised import Sentence, join

_WORD, _NAMES = 3, 10
_BRACKETS = re.compile(r"((?:\([^()*]+)*)\*?(\)*)")
_ESCAPES = {
    **{"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}"},
    **{"-LAB-": "<", "-RAB-": ">", "-AMP-": "&"},
}
_ESCAPE = re.compile("|".join(_ESCAPES))
_NO_NAMES = (
    "left out {n} document{s} with no name at all, as part of OntoNotes was never annotated for "
    "names; --keep-unlabelled keeps them"
)


def looks_like_ontonotes(source: Source) -> bool:
    if source.opening.startswith("<DOC DOCNO="):
        return source.suffix == ".name" or "<ENAMEX" in source.head
    return source.opening.startswith("#begin document (")


def read(source: Source) -> Iterator[Item]:
    return _read_inline(source) if source.opening.startswith("<") else _read_columns(source)


def _read_columns(source: Source) -> Iterator[Item]:
    for name, part in groupby(_sentences(source), itemgetter(0)):
        document = join([each for _, each in part], source, id=name, mark_sentences=True)
        yield document if document.entities else Task(document, why_empty=_NO_NAMES)


def _sentences(source: Source) -> Iterator[tuple[str, Sentence]]:
    for paragraph in source.paragraphs():
        if rows := [(at, line.split()) for at, line in paragraph if not line.startswith("#")]:
            with source.record(rows[0][0]):
                yield "/".join(rows[0][1][:2]), _sentence(rows)


def _sentence(rows: list[tuple[int, list[str]]]) -> Sentence:
    words, mentions = [], []
    opened: list[tuple[int, str]] = []
    for position, (line, cells) in enumerate(rows):
        brackets = _BRACKETS.fullmatch(cells[_NAMES]) if len(cells) > _NAMES else None
        if brackets is None or len(brackets[2]) > len(opened) + brackets[1].count("("):
            raise NestnerError(
                "column 11 must hold the names, in matching brackets such as (ORG* and *).",
                line=line,
            )
        if cells[_WORD] == "[WORD]":
            raise NestnerError(
                "this is a skeleton file, without the words. Make the *_conll files with the "
                "CoNLL-2012 script skeleton2conll.sh.",
                line=line,
            )
        word = re.sub(r"^/(?=[.?-]$)", "", cells[_WORD])
        words.append(_ESCAPE.sub(lambda match: _ESCAPES[match[0]], word))
        opened += [(position, label) for label in brackets[1].split("(")[1:]]
        for _ in brackets[2]:
            start, label = opened.pop()
            mentions.append(RawSpan(((start, position + 1),), label))
    if opened:
        start, label = opened[0]
        raise NestnerError(f"the name {shown(label)} is never closed. Add *).", line=rows[start][0])
    return Sentence(words, mentions)


def _read_inline(source: Source) -> Iterator[Item]:
    """The tags are those of MUC, and each line is a sentence."""
    content = "\n".join(filter(None, map(str.strip, source.lines())))
    content = _ESCAPE.sub(lambda match: html.escape(_ESCAPES[match[0]]), content)
    for item in tagged_xml.parse(content, source):
        if isinstance(item, Document) and item.text:
            yield replace(item, sentences=tuple(x.span() for x in re.finditer(".+", item.text)))

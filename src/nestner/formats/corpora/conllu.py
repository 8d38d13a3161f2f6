"""CoNLL-U with entities in its last column: `Entity=` brackets, or tags such as `NE=B-LOC`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import accumulate
from typing import NamedTuple

from nestner.document import Document, Span
from nestner.errors import NestnerError
from nestner.formats.io.source import Source
from nestner.formats.notes import shown
from nestner.formats.spans import tags
from nestner.formats.spans.offsets import RawSpan
from nestner.formats.spans.tokenised import Sentence, join

_ROW = re.compile(r"\d+([-.]\d+)?\t(?:[^\t]*\t){5}(?:\d+|_)\t(?:[^\t]*\t){2}(_|[^\t=]*=[^\t]*)\t*")
_COMMENT = re.compile(r"#\s*(newdoc|global\.Entity|sent_id|text(?= ?=))\b[^=]*=?(.*)")
_PLACE = re.compile(r"(\d{1,9})(?:([-.])(\d{1,9}))?")
_BRACKET = re.compile(r"(\()?([^()]+)(\))?")
_PART = re.compile(r"(.*)\[(\d{1,6})/(\d{1,6})\]")
# NameTag lists the entities that a word is in, each with its number: NE=P_1-pf_2.
_NUMBERED = re.compile(r"(?![BIESLU]-)(.{1,99}?)_(\d+)(?:-|$)")
_TAG_KEYS = ("NE", "NER", "ner", "name")

_Paragraph = list[tuple[int, str]]


def looks_like_conllu(source: Source) -> bool:
    rows = [line for line in source.head_lines if line.strip() and not line.startswith("#")]
    if not rows or _ROW.fullmatch(rows[0]) is None:
        return False
    # A file of ten columns may keep its tags in one of their own.
    return not any("\tO\t" in row for row in rows[:20]) or "Entity=" in source.head


def read(source: Source) -> Iterator[Document]:
    names: list[str] = []
    has_entities = False
    for name, paragraphs in _documents(source):
        with source.record(paragraphs[0][0][0]):
            brackets = _Brackets(names, source)
            sentences = [_sentence(paragraph, brackets) for paragraph in paragraphs]
            mentions = brackets.finish()
            document = join(sentences, source, id=name, mark_sentences=True, across=mentions)
            has_entities = has_entities or bool(document.entities)
            if document.text:
                yield document
    if not has_entities:
        source.line = None
        source.note_ignored("found no Entity= in {n} CoNLL-U file{s}")


def _documents(source: Source) -> Iterator[tuple[str | None, list[_Paragraph]]]:
    """The sentences under each `# newdoc`. Before the first, each sentence is a document."""
    name: str | None = None
    held: list[_Paragraph] = []
    for paragraph in source.paragraphs():
        comments = (_COMMENT.match(line) for _, line in paragraph if line.startswith("#"))
        said = {each[1]: each[2].strip() or None for each in comments if each}
        if "newdoc" in said or (source.is_one_document and not held):
            if held:
                yield name, held
            name, held = said.get("newdoc"), [paragraph]
        elif held:
            held.append(paragraph)
        else:
            yield said.get("sent_id"), [paragraph]
    if held:
        yield name, held


class _Token(NamedTuple):
    """A row, and the rows of the words that it stands for, as "del" does for "de" and "el"."""

    form: str
    line: int
    misc: dict[str, str]
    words: list["_Token"]


def _sentence(paragraph: _Paragraph, brackets: "_Brackets") -> Sentence:
    words: list[str] = []
    column, lines, glued, text = [], [], set(), ""
    named: dict[tuple[str, str], Span] = {}
    for token in _tokens(paragraph, brackets):
        if not token.line:
            text = token.form
            continue
        start, tag = brackets.position, "O"
        brackets.position += bool(token.form)
        for row in (token, *token.words) if token.misc or token.words else ():
            brackets.source.line = row.line
            brackets.read(row.misc.get("Entity", ""), start if row.form else brackets.position)
            given = next((row.misc[key] for key in _TAG_KEYS if key in row.misc), "O")
            if given != "O" and _NUMBERED.match(given) and token.form:
                for key in _NUMBERED.findall(given):
                    named[key] = named.get(key, (len(words), 0))[0], len(words) + 1
            elif tag == "O":
                tag = given
        if token.form:
            if token.misc.get("SpaceAfter") == "No":
                glued.add(len(words))
            words.append(token.form)
            column.append(tag)
            lines.append(token.line)
    mentions = [RawSpan([span], label) for (label, _), span in named.items()]
    if text and "".join(words) == "".join(text.split()):  # not every file has SpaceAfter
        spaces = set(accumulate(map(len, text.split())))
        glued = {at for at, end in enumerate(accumulate(map(len, words))) if end not in spaces}
    return Sentence(words, mentions + tags.decode(column, brackets.source, lines), glued)


def _tokens(paragraph: _Paragraph, brackets: "_Brackets") -> Iterator[_Token]:
    """The sentence's text, with no line, then its tokens. A row such as 3.1 has no form."""
    tokens: list[_Token] = []
    last_in_range = 0
    for number, line in paragraph:
        if line.startswith("#"):
            if comment := _COMMENT.match(line):
                if comment[1] == "global.Entity":
                    brackets.names[:] = comment[2].strip().split("-")
                elif comment[1] == "text":
                    yield _Token(comment[2], 0, {}, [])
            continue
        cells = line.rstrip("\t ").split("\t")
        if len(cells) != 10 or not cells[1] or not (place := _PLACE.fullmatch(cells[0])):
            cause = f"{shown(line)} is no CoNLL-U row, which has a number and nine more columns."
            raise NestnerError(cause, line=number)
        misc = {} if cells[9] == "_" else dict(x.partition("=")[::2] for x in cells[9].split("|"))
        token = _Token("" if place[2] == "." else cells[1], number, misc, [])
        inside = last_in_range and int(place[1]) <= last_in_range
        (tokens[-1].words if inside else tokens).append(token)
        last_in_range = int(place[3]) if place[2] == "-" else last_in_range * bool(inside)
    for token in tokens:
        # The words of "Kim's" are written out, so each may be in an entity or not.
        is_spelt_out = token.words and "".join(word.form for word in token.words) == token.form
        if is_spelt_out and token.misc.keys().isdisjoint((*_TAG_KEYS, "Entity")):
            for word in token.words:
                word.misc["SpaceAfter"] = "No"
            token.words[-1].misc["SpaceAfter"] = token.misc.get("SpaceAfter", "")
            yield from token.words
        else:
            yield token


@dataclass
class _Brackets:
    """Pairs the brackets of one document. `names` are the fields of an opening one."""

    names: list[str]
    source: Source
    position: int = 0
    mentions: list[RawSpan] = field(default_factory=list)
    opened: dict[str, list[tuple[int, str, int | None]]] = field(default_factory=dict)
    fragments: dict[str, list[Span]] = field(default_factory=dict)

    def read(self, value: str, start: int) -> None:
        for opens, content, closes in _BRACKET.findall(value):
            key, label = self._fields(content.split("-"))
            if not (opens or closes):
                raise NestnerError(f"{shown(value)} must be in brackets, as in Entity=(1-place).")
            if opens:
                self.opened.setdefault(key, []).append((start, label, self.source.line))
            if closes:
                if not self.opened.get(key):
                    raise NestnerError(f"{shown(content + ')')} closes no open mention.")
                self._close(key, *self.opened[key].pop())

    def finish(self) -> list[RawSpan]:
        for key, stack in self.opened.items():
            if stack:
                raise NestnerError(f"the mention {shown(key)} is never closed.", line=stack[0][2])
        if self.fragments:
            raise NestnerError(f"the mention {shown(next(iter(self.fragments)))} lacks a part.")
        return self.mentions

    def _fields(self, values: list[str]) -> tuple[str, str]:
        """What pairs a bracket with its partner, and the type."""
        numbered = re.match(r"[a-z]?\d", values[0])
        names = self.names or (["eid", "etype"] if numbered else ["etype", "eid"])
        named = dict(zip(names, values, strict=False))
        key = named.get("eid") or named.get("GRP") or values[0]
        return key, named.get("etype") or named.get("entity") or ""

    def _close(self, key: str, start: int, label: str, line: int | None) -> None:
        parts = [(start, self.position)] if start < self.position else []
        if part := _PART.fullmatch(key):
            self.fragments.setdefault(part[1], []).extend(parts)
            if part[2] != part[3]:
                return
            parts = self.fragments.pop(part[1])
        if not label:  # in CorefUD, a mention that only corefers
            self.source.note_ignored("left out {n} mention{s} with no entity type")
        elif parts:
            self.mentions.append(RawSpan(parts, label, line=line))
        else:
            self.source.note_ignored("dropped {n} mention{s} of words that are not in the text")

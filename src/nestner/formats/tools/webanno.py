"""WebAnno TSV 3, as WebAnno and INCEpTION export it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, repeat
from typing import NamedTuple

from nestner.document import Concept, Document, Span
from nestner.errors import NestnerError
from nestner.formats.io.source import Source
from nestner.formats.notes import listed, shown
from nestner.formats.spans.annotators import Item, Task
from nestner.formats.spans.offsets import RawSpan, distinct, make_entity, padding, relations
from nestner.text.offsets import Counting, OffsetMap

_ROW = re.compile(r"\d+-\d+(\.\d+)?\t(\d{1,12})-(\d{1,12})\t")
_VALUE = re.compile(r"((?:\\.|[^\\|\[])*)(?:\[(\d+)\])?(?:\||$)")
_LAYER = re.compile(r"#T_(SP|CH|RL)=(.*)")
# The first row of a relation's source, and the ids of its source and its target, or 0 for none.
_SOURCE = re.compile(r"(\d+-\d+(?:\.\d+)?)(?:\[(\d+)_(\d+)\])?")
_ESCAPED = {"t": "\t", "n": "\n", "r": "\r", "f": "\f", "b": "\b"}
_CUT_SHORT = "the sentence lacks some of its tokens. Export the file again."
_LABEL_FEATURES = ("value", "label", "entity", "type")
# Slots, and the types that fill slots.
_NO_ATTRIBUTE = re.compile(r"^ROLE_|\.")
# Built-in span layers that hold no entities.
_LINGUISTIC = {"POS", "Lemma", "Stem", "MorphologicalFeatures", "Chunk", "SurfaceForm", "Token"}

# Spans, chains or relations; then the layer's name and its features.
_Layer = tuple[str, list[str]]


class _Column(NamedTuple):
    """`label` is set for a layer with no feature, whose spans are named after it.

    `features` are the layer's other columns, which hold attributes.
    """

    number: int
    label: str | None = None
    features: tuple[tuple[str, int], ...] = ()


class _RelationColumns(NamedTuple):
    """A relation stands in the first row of its target. With no `labels`, it has the `name`."""

    name: str
    labels: int | None
    sources: int


@dataclass
class _Sentence:
    line: int
    texts: list[str] = field(default_factory=list)
    rows: list[tuple[int, re.Match[str], list[str]]] = field(default_factory=list)


def read(source: Source) -> Iterator[Item]:
    with source.record():
        layers, sentences = _parse(source)
        source.line = None
        spans = [each for kind, each in layers if kind == "SP"]
        column = None if source.reading.for_tagging else _label_column(spans, source)
        related = list(_relation_columns(layers, column)) if column else []
        name = str(source.relative.parent / source.relative.stem)
        document = _document(sentences, column, related, None if name == "." else name, source)
        yield Task(document) if column is None else document


def _parse(source: Source) -> tuple[list[_Layer], list[_Sentence]]:
    layers: list[_Layer] = []
    sentences: list[_Sentence] = []
    for number, line in enumerate(source.lines(), 1):
        if layer := _LAYER.match(line):
            layers.append((layer[1], layer[2].strip().rstrip("|").split("|")))
        elif line.startswith("#Text="):
            if not sentences or sentences[-1].rows:
                sentences.append(_Sentence(number))
            sentences[-1].texts.append(_unescaped(line.removeprefix("#Text=").rstrip("\t")))
        elif (row := _ROW.match(line)) and sentences:
            sentences[-1].rows.append((number, row, line.split("\t")))
        elif line.strip() and not line.startswith("#"):
            raise NestnerError(
                f"{shown(line)} is no row of WebAnno TSV 3, which has a #Text= line and then rows "
                "such as 1-1, 0-4, the token. A spreadsheet turns those into dates: export again.",
                line=number,
            )
    return layers, sentences


def _label_column(layers: list[list[str]], source: Source) -> _Column | None:
    """The column of the labels. None in a file that has no annotation of the wanted layer."""
    choices: dict[str, dict[str, _Column]] = {}
    index = 3
    for full_name, *features in layers:
        name = full_name.rpartition(".")[2]
        plain = [
            (each, at) for at, each in enumerate(features, index) if not _NO_ATTRIBUTE.search(each)
        ]
        own = {
            f"{name}.{each}": _Column(at, None, tuple(x for x in plain if x[1] != at))
            for at, each in enumerate(features, index)
        }
        choices[name] = own or {name: _Column(index, name)}
        index += len(features) or 1
    columns = {name: column for each in choices.values() for name, column in each.items()}
    source.found_layers([*choices, *columns])
    wanted = source.options.layer
    if wanted in columns:
        return columns[wanted]
    names = [name for name in choices if name == wanted or not (wanted or name in _LINGUISTIC)]
    if not names:
        return None
    if len(names) > 1:
        raise NestnerError(f"the file has the span layers {listed(names)}. Choose with --layer.")
    features = [each for each in choices[names[0]] if not each.endswith(".identifier")]
    usual = [each for each in features if each.partition(".")[2].lower() in _LABEL_FEATURES]
    if len(usual or features) != 1:
        raise NestnerError(
            f"the labels may be in any of {listed(choices[names[0]])}. Choose with --layer."
        )
    return columns[(usual or features)[0]]


def _relation_columns(layers: list[_Layer], column: _Column) -> Iterator[_RelationColumns]:
    """Of the relation layers on the column's own layer."""
    index, own = 3, ""
    for kind, (name, *features) in layers:
        if kind == "SP" and index <= column.number:
            own = name
        if kind == "RL" and f"BT_{own}" in features:
            numbers = {each: at for at, each in enumerate(features, index)}
            sources = numbers.pop(f"BT_{own}")
            usual = (at for each, at in numbers.items() if each.lower() in _LABEL_FEATURES)
            labels = next(chain(usual, numbers.values()), None)
            yield _RelationColumns(name.rpartition(".")[2], labels, sources)
        index += len(features) or 1


def _relations(
    sentences: list[_Sentence], layer: _RelationColumns, source: Source
) -> Iterator[tuple[str, str, str]]:
    """A span is known by its id, or else by its row."""
    for source.line, _, cells in (row for sentence in sentences for row in sentence.rows):
        cell = cells[layer.sources].strip() if layer.sources < len(cells) else ""
        if cell in ("", "_"):
            continue
        values = _values(cells, _Column(layer.labels), source) if layer.labels else ()
        labels = chain((label for _, label in values), repeat(""))
        for each, label in zip(cell.split("|"), labels, strict=False):
            if not (found := _SOURCE.fullmatch(each)):
                raise NestnerError(
                    f"column {layer.sources + 1} must hold _ or where relations start, such as "
                    f"1-2, not {shown(cell)}."
                )
            row, head, tail = found.groups("0")
            yield (
                row if head == "0" else head,
                cells[0] if tail == "0" else tail,
                label or layer.name,
            )
    source.line = None


def _document(
    sentences: list[_Sentence],
    column: _Column | None,
    related: list[_RelationColumns],
    name: str | None,
    source: Source,
) -> Document:
    pieces: list[str] = []
    tokens: list[Span] = []
    bounds: list[Span] = []
    spans: dict[object, tuple[int, int, str]] = {}
    attributes: dict[object, dict[str, str | bool]] = {}
    ids: dict[object, object] = {}
    length = their_end = 0
    for sentence in sentences:
        text = "\n".join(sentence.texts)
        if not sentence.rows or not text:
            raise NestnerError(_CUT_SHORT, line=sentence.line)
        # What stood between sentences is not in the file, only how long it was.
        pieces += [padding(int(sentence.rows[0][1][2]) - their_end, first=not length), text]
        start = length + len(pieces[-2])
        length = start + len(text)
        bounds.append((start, length))
        for (source.line, row, cells), (left, right) in zip(
            sentence.rows, _locate(sentence, text), strict=True
        ):
            if not row[1]:
                tokens += [(start + left, start + right)] if left < right else []
                their_end = int(row[3])
            for at, (key, label) in enumerate(_values(cells, column, source) if column else ()):
                if key not in spans and column and column.features:
                    attributes[key] = _attributes(cells, column, at, source)
                ids[key] = key[0] if isinstance(key, tuple) and type(key[0]) is str else cells[0]
                first, last, _ = spans.get(key, (start + left, start + right, label))
                spans[key] = (min(first, start + left), max(last, start + right), label)
    source.line = None
    text = "".join(pieces)
    entities = []
    for key, (start, end, label) in spans.items():
        source.note("dropped {n} span{s} with no label or no width", not label or start == end)
        if label and start < end:
            features = attributes.get(key, {})
            linked = (Concept(str(features.pop("identifier"))),) if "identifier" in features else ()
            mention = RawSpan((), label, attributes=features, concepts=linked, id=ids[key])
            entities.append(make_entity(text, [(start, end)], mention, source))
    pairs = [each for layer in related for each in _relations(sentences, layer, source)]
    kept, links = distinct(entities, source), relations(pairs, source)
    return Document(text, kept, id=name, tokens=tokens, sentences=bounds, links=links)


def _locate(sentence: _Sentence, text: str) -> Iterator[Span]:
    """Each row's place in the sentence, found by its text. Only parts of tokens need offsets."""
    start = end = their_start = 0
    for line, row, cells in sentence.rows:
        # INCEpTION escapes the #Text= line but not always the token, whose length tells.
        is_as_written = len(cells[2]) == int(row[3]) - int(row[2])
        word = cells[2] if is_as_written else _unescaped(cells[2])
        if row[1]:
            offsets = OffsetMap(text[start:end], Counting("utf-16"))
            inset = offsets.to_code_points(int(row[2]) - their_start)
            found = -1 if inset is None else start + inset
            word = "" if row[2] == row[3] else word
        else:
            start = found = text.find(word, end) if word or row[2] == row[3] else -1
            if any(map(str.isalnum, text[end : max(found, 0)])):  # a row before it is missing
                found = -1
            end, their_start = start + len(word), int(row[2])
        if found < 0 or not text.startswith(word, found):
            raise NestnerError(
                f"the token {shown(word)} is not at its place in the sentence's #Text= line. "
                "Was the file edited? Export it again.",
                line=line,
            )
        yield found, found + len(word)
    if any(map(str.isalnum, text[end:])):
        raise NestnerError(_CUT_SHORT, line=sentence.rows[-1][0])


def _values(cells: list[str], column: _Column, source: Source) -> Iterator[tuple[object, str]]:
    """The annotations of one cell: what joins each to its other tokens, and its label."""
    cell = cells[column.number].strip() if column.number < len(cells) else ""
    if cell == "_":
        return
    position = 0
    while position < len(cell) or not cell:
        value = _VALUE.match(cell, position)
        if value is None or not value[0]:
            raise NestnerError(
                f"column {column.number + 1} must hold _ or labels, not {shown(cell)}."
            )
        label = "" if value[1] == "*" else _unescaped(value[1])
        yield (value[2], label) if value[2] else (source.line, position), column.label or label
        position = value.end()


def _attributes(
    cells: list[str], column: _Column, at: int, source: Source
) -> dict[str, str | bool]:
    """Stacked annotations have the same order in every column of their layer."""
    found: dict[str, str | bool] = {}
    for name, number in column.features:
        filled = number < len(cells) and cells[number].strip()
        values = [value for _, value in _values(cells, _Column(number), source)] if filled else []
        if at < len(values) and values[at] not in ("", "false"):
            found[name] = values[at] == "true" or values[at]
    return found


def _unescaped(text: str) -> str:
    return re.sub(r"\\(.)", lambda match: _ESCAPED.get(match[1], match[1]), text)

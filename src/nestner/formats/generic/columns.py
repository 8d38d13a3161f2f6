"""CoNLL-style files: a token a row, with one column of tags for each layer of nesting."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice, pairwise

from nestner.document import Document
from nestner.errors import NestnerError
from nestner.formats.generic.column_layout import (
    DOCUMENT_MARK,
    Layout,
    find_layout,
    is_comment,
    is_document_mark,
    is_tag,
)
from nestner.formats.io.source import Source
from nestner.formats.notes import Notes, shown
from nestner.formats.spans import tags
from nestner.formats.spans.tokenised import SPACING_CHANGED, Sentence, Tokens, join

_ID_COMMENT = re.compile(r"#\s*(?:newdoc id|sent_id|id|(?:hipe2022:)?document_id)\s*=\s*+(.*\S)")


@dataclass
class _Rows:
    """The rows of one sentence, or none where a document starts."""

    id: str | None = None
    starts_document: bool = False
    lines: list[int] = field(default_factory=list)
    cells: list[list[str]] = field(default_factory=list)


def read(source: Source) -> Iterator[Document]:
    layout = find_layout(source)
    sentences: list[Sentence] = []
    document_id = None
    for rows in _sentence_rows(source, layout):
        if rows.starts_document:
            if sentences:
                yield join(sentences, source, id=document_id, mark_sentences=True)
            sentences, document_id = [], rows.id
            continue
        with source.record(rows.lines[0]):
            sentence = _sentence(rows, layout, source)
            if layout.has_documents:
                sentences.append(sentence)
            else:
                yield join([sentence], source, id=rows.id)
    if sentences:
        yield join(sentences, source, id=document_id, mark_sentences=True)


def _sentence_rows(source: Source, layout: Layout) -> Iterator[_Rows]:
    rows, split = _Rows(), layout.dialect.split
    groups: dict[int, str] = {}
    lines = islice(enumerate(source.lines(), 1), layout.above, None)
    for number, line in _joined(lines) if layout.dialect.separator in ",;" else lines:
        cells = split(line)
        if not any(cells) or cells == layout.header:
            if rows.cells:
                yield rows
                rows = _Rows()
            continue
        if "#" in line or DOCUMENT_MARK in line:
            named = _ID_COMMENT.match(line)
            if is_document_mark(line, cells):
                if rows.cells:
                    yield rows
                yield _Rows(named[1] if named else None, starts_document=True)
                rows = _Rows()
                continue
            if _is_comment(line, cells, layout, inside_sentence=bool(rows.cells)):
                rows.id = named[1] if named and not rows.cells else rows.id
                continue
        for at in layout.groups:
            if at < len(cells) and cells[at] and cells[at] != groups.get(at):
                groups[at] = cells[at]
                if rows.cells:
                    yield rows
                    rows = _Rows()
                if at == layout.document_group:
                    yield _Rows(cells[at], starts_document=True)
        if "" in cells and _is_white_space(line, cells, layout):
            source.note_ignored("left out {n} token{s} of white space")
            continue
        rows.lines.append(number)
        rows.cells.append(cells)
        if layout.misc and "EndOfSentence" in cells[-1]:
            yield rows
            rows = _Rows()
    if rows.cells:
        yield rows


def _joined(lines: Iterator[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    """A quoted token of line ends, which spaCy's tokeniser makes, becomes one of a space."""
    for number, line in lines:
        if line.endswith('"') and line[-2:-1] in ",;" and line.count('"') == 1:
            yield number, f"{line} {next((rest for _, rest in lines if rest.strip()), '')}"
        else:
            yield number, line


def _is_white_space(line: str, cells: list[str], layout: Layout) -> bool:
    """Whether the token is only spaces, and no entity starts or ends with it."""
    if len(cells) != layout.width or not layout.dialect.split(line, "")[layout.token].isspace():
        return False
    return all(cells[at] in tags.OUTSIDE or cells[at].startswith("I-") for at in layout.tags)


def _is_comment(line: str, cells: list[str], layout: Layout, *, inside_sentence: bool) -> bool:
    if not line.startswith(("#", '"#')):
        return False
    if layout.token > 0 and not layout.groups:  # a row starts with a number or a tag
        return True
    if len(cells) != layout.width:
        # `#tag` is a token with the wrong number of tags, if it has any or is inside a sentence.
        if line[1:2] == " ":
            return not inside_sentence or is_comment(line, cells)
        return not inside_sentence and is_comment(line, cells) and is_comment(line, line.split())
    bare_labels = layout.dialect.separator != " " or all(cells[at].isupper() for at in layout.tags)
    if bare_labels and " " not in cells[0] and all(cells[at] for at in layout.tags):
        return False
    return is_comment(line, cells)


def _sentence(rows: _Rows, layout: Layout, source: Source) -> Sentence:
    table, tag_columns = rows.cells, layout.tags
    if set(map(len, table)) != {layout.width}:
        if not source.options.tag_columns and (padded := _padded(table, layout)):
            table, tag_columns = padded, list(range(layout.tags[0], len(padded[0])))
            source.note("read {n} sentence{s} with more or fewer tag columns than the others")
        else:
            table = [_mended(*row, layout, source) for row in zip(table, rows.lines, strict=True)]
    columns = list(zip(*table, strict=True))
    for at in (layout.token, *layout.must_be_filled):
        if "" in columns[at]:
            kind = "token" if at == layout.token else "tag"
            raise NestnerError(
                f"the {kind} in column {at + 1} is missing. Fill it in, or remove the row.",
                line=rows.lines[columns[at].index("")],
            )
    mentions = []
    for at in tag_columns:
        if names := source.options.tag_names:
            is_number = re.compile("[0-9]{1,9}").fullmatch
            columns[at] = tuple(
                tags.named(int(x), names) if is_number(x) else x for x in columns[at]
            )
        found = tags.decode(columns[at], source, rows.lines)
        mentions += found
        for start in (mention.parts[0][0] for mention in found if layout.opens_with_b):
            if columns[at][start].startswith("I-") and "|" not in columns[at][start]:
                source.line = rows.lines[start]
                source.note_ignored("opened an entity at {n} I- tag{s} with no B- before")
    misc = columns[layout.misc] if layout.misc and layout.misc < len(columns) else ()
    glued = {at for at, x in enumerate(misc) if "NoSpaceAfter" in x or "SpaceAfter=No" in x}
    return Sentence(columns[layout.token], mentions, glued)


def _padded(table: list[list[str]], layout: Layout) -> list[list[str]] | None:
    """Some files give a sentence, or a row, only the layers that it needs."""
    first = layout.tags[0]
    if layout.token > first or layout.tags != list(range(first, first + len(layout.tags))):
        return None
    if all(len(cells) > layout.tags[-1] and not any(cells[layout.width :]) for cells in table):
        return None  # only empty cells differ
    rows = [cells[: max(at for at, cell in enumerate(cells) if cell) + 1] for cells in table]
    if not all(len(cells) > first and all(map(is_tag, cells[first:])) for cells in rows):
        return None
    if first - 1 != layout.token and any(is_tag(cells[first - 1]) for cells in rows):
        return None  # a column before the tags is missing
    narrowest, widest = min(map(len, rows)), max(map(len, rows))
    if any(len(cells) > narrowest and cells[-1] == "O" for cells in rows):
        return None  # this file does write out its empty layers, so a short row has lost one
    return [cells + ["O"] * (max(widest, layout.tags[-1] + 1) - len(cells)) for cells in rows]


def _mended(cells: list[str], line: int, layout: Layout, source: Source) -> list[str]:
    """A row of the wrong width, where only one reading of it is possible."""
    extra = len(cells) - layout.width
    if extra >= 0 and not any(cells[layout.width :]):
        return cells[: layout.width]
    needed = max([layout.token, *layout.must_be_filled]) + 1
    if extra < 0 and len(cells) >= needed and layout.must_be_filled:
        aligned = all(is_tag(cells[at]) for at in layout.must_be_filled)
        if aligned:
            return cells + [""] * -extra
    stop = layout.token + extra + 1
    if extra > 0 and layout.dialect.separator == " " and not any(map(is_tag, cells[1:stop])):
        source.line = line
        source.note("read {n} token{s} with a space inside")
        return [*cells[: layout.token], " ".join(cells[layout.token : stop]), *cells[stop:]]
    raise NestnerError(
        f"the row {shown(layout.dialect.separator.join(cells))} has {len(cells)} "
        f"column{'s' * (len(cells) != 1)}, where the others have {layout.width}. "
        "Give every row a token and all its tags, with the same separator.",
        line=line,
    )


def write(documents: Iterable[Document], notes: Notes) -> Iterator[str]:
    """Tab-separated IOB2. The deepest nesting sets the width, so output waits for the end."""
    tagged = []
    for document in documents:
        sentences = _tagged_sentences(document, notes)
        notes.count("left out {n} empty text{s}, which columns cannot hold", not sentences)
        if sentences:
            tagged.append(sentences)
    width = max([2, *(len(table) for sentences in tagged for table in sentences)])
    needs_marks = any(len(sentences) > 1 for sentences in tagged)
    for sentences in tagged:
        if needs_marks:
            yield DOCUMENT_MARK + "\tO" * (width - 1) + "\n\n"
        for table in sentences:
            end = "\tO" * (width - len(table)) + "\n"
            yield "".join("\t".join(row) + end for row in zip(*table, strict=True)) + "\n"


def _tagged_sentences(document: Document, notes: Notes) -> list[list[list[str]]]:
    """For each sentence: its words, then its columns of tags."""
    tokens = Tokens(document, notes)
    if not tokens.words and not document.entities:
        return []
    for word in tokens.words:
        if word == DOCUMENT_MARK or (word.startswith("#") and " " in word) or "\0" in word:
            raise NestnerError(f"columns cannot hold the token {shown(word)}. Write JSON Lines.")
    spans = [(*tokens.range_of_entity(entity), entity.label) for entity in document.entities]
    columns = [tokens.words, *tags.encode(spans, len(tokens.words))]
    if document.sentences:
        starts = {tokens.range_of(start, end)[0] for start, end in document.sentences}
    else:
        gaps = enumerate(pairwise(tokens.spans), 1)
        starts = {at for at, (a, b) in gaps if "\n" in document.text[a[1] : b[0]]}
    # A sentence never ends inside an entity.
    starts -= {at for start, end, _ in spans for at in range(start + 1, end)}
    cuts = sorted(starts | {0, len(tokens.words)})
    sentences = [[column[a:b] for column in columns] for a, b in pairwise(cuts)]
    if "\n".join(" ".join(table[0]) for table in sentences) != document.text:
        notes.count(SPACING_CHANGED)
    return sentences

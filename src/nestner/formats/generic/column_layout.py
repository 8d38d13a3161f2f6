"""Works out a column file: its separator, its header, and which columns hold tokens and tags."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise, takewhile

from nestner.errors import NestnerError
from nestner.formats.io.rows import (
    Dialect,
    Table,
    best_dialect,
    column_index,
    find_header,
    with_quoting,
)
from nestner.formats.io.source import Source
from nestner.formats.notes import listed
from nestner.formats.spans import tags

DOCUMENT_MARK = "-DOCSTART-"
_DOCUMENT_START = re.compile(r"# newdoc|-DOCSTART- |# ?(hipe2022:)?document_id ?=")
_TOKEN_NAME = re.compile(r"(?i)(tokens?|words?|form|text)")
_TAG_NAME = re.compile(r"(?i).*(tag|label|ner|entit|layer|level|bio|iob).*|ne")
_GROUP_NAME = re.compile(r"(?i)(sent(ence)?|doc(ument)?)[ _-]?(#|id|idx|no|nr|num(ber)?)?")
_PHRASES = {"NP", "VP", "PP", "ADVP", "ADJP", "SBAR", "PRT", "CONJP", "INTJ", "LST", "UCP"}
_HIPE = ("NE-COARSE-LIT", "NE-NESTED")
_NUMBER = re.compile(r"[0-9]+([-.][0-9]+)?")
_DIALECTS = [Dialect(separator, of_tokens=True) for separator in "\t,; "]


@dataclass(frozen=True)
class Layout:
    """Columns count from 0. A change in a column of `groups` ends a sentence."""

    dialect: Dialect
    header: list[str]
    above: int
    width: int
    token: int
    tags: list[int]
    groups: list[int]
    document_group: int | None
    must_be_filled: list[int]
    has_documents: bool
    opens_with_b: bool
    misc: int | None


def is_tag(cell: str) -> bool:
    return cell == "O" or tags.is_prefixed(cell)


def _is_evidence(cell: str) -> bool:
    """A tag that is unlikely to be a word, as the untyped `I` and `B` are."""
    return cell == "O" or (len(cell) > 2 and tags.is_prefixed(cell))


def is_comment(line: str, cells: Sequence[str]) -> bool:
    """Real tokens start with `#` too, but their rows end in tags."""
    if not line.startswith(("#", '"#')):
        return False
    if re.match(r'"?#\s*[\w:.]+( id| columns)? ?= ', line):
        return True
    return not any(map(is_tag, cells[1:]))


def looks_like_columns(source: Source) -> bool:
    """For tagging the evidence must be strong, because a line of prose can end in `B-cells`."""
    dialect, _, above, _ = _find_table(source)
    rows = _rows(source.head_lines[above:], dialect)
    width, regular = Counter(map(len, rows)).most_common(1)[0] if rows else (0, 0)
    if width < 2:
        return False
    columns = list(zip(*(row for row in rows if len(row) == width), strict=True))
    tag_column = max(columns, key=lambda column: sum(map(_is_evidence, column)))
    share = sum(map(_is_evidence, tag_column)) / regular
    words = next((column for column in columns if column is not tag_column), ())
    if len(rows) >= 5 and sum(" " in word for word in words) > regular / 2:
        return False  # a table of texts
    has_tabs = dialect.separator == "\t"
    if not source.reading.for_tagging:
        has_labels = has_tabs and (share > 0 or (width == 2 and "".join(columns[1]).isupper()))
        tagged = sum(any(map(_is_evidence, row)) for row in rows)
        return has_labels or (share >= 0.5 and tagged > len(rows) / 2)
    if share < 0.8 or regular < 0.9 * len(rows):
        return False
    if has_tabs and len(rows) > 1 and not any(" " in word for word in words):
        return "O" in tag_column or len(rows) >= 5
    has_entity = any(map(tags.is_prefixed, tag_column))
    return "O" in tag_column and len(rows) >= (5 if has_entity else 30)


def find_layout(source: Source) -> Layout:
    dialect, header, above, _ = _find_table(source)
    titles = _rows(source.head_lines[: max(above - 1, 0)], dialect)
    source.note("ignored {n} line{s} above the header", len(titles))
    if header and not any(map(_TOKEN_NAME.fullmatch, header)):
        source.note("took the first row of {n} file{s} as its header", example=listed(header))
    census = _Census(source, dialect, above, header)
    options = source.options
    if options.tag_columns:
        tag_columns = [column_index(each, header, census.width) for each in options.tag_columns]
    elif _HIPE[0] in header and len(header) <= census.width:
        tag_columns = [at for at, name in enumerate(header) if name in _HIPE]
        note = "read the coarse and nested columns of {n} HIPE file{s}; --tag-columns names others"
        source.note_ignored(note)
    elif options.tag_names and all(map(str.isdecimal, census.values[-1])):
        tag_columns = [census.width - 1]
    else:
        tag_columns = _tag_columns(census, header, source)
    sample = _rows(source.head_lines[above:], dialect)
    sample = [row for row in sample if len(row) == census.width]
    groups = [at for at, name in enumerate(header) if _GROUP_NAME.fullmatch(name)]
    if options.text_column is not None:
        token = column_index(options.text_column, header, census.width)
    else:
        token = _token_column(sample, header, tag_columns, groups, census.width)
    if token in tag_columns:
        raise NestnerError(f"column {token + 1} cannot hold both the tokens and the tags.")
    if not header:
        before = range(min(token, *tag_columns))
        groups = [at for at in before if _seldom_changes([row[at] for row in sample])]
    groups = [at for at in groups if at != token]
    _note_bare_labels([census.values[at] for at in tag_columns], source)
    document_group = next((at for at in groups if header and header[at][0] in "Dd"), None)
    # Label Studio writes one -DOCSTART- at the top, -X- in every row, and a task a block.
    is_label_studio = census.marks == 1 and census.width == 4 and set(census.values[1]) == {"-X-"}
    note = "read {n} CoNLL export{s} of Label Studio, which has no inner entities: its JSON has"
    source.note_ignored(note, is_label_studio)
    has_marks = census.marks > is_label_studio
    return Layout(
        dialect,
        header,
        above,
        census.width,
        token,
        tag_columns,
        groups,
        document_group,
        must_be_filled=[at for at in tag_columns if census.values[at]["O"]],
        has_documents=has_marks or document_group is not None or source.is_one_document,
        opens_with_b=_opens_with_b(sample, tag_columns),
        misc=header.index("MISC") if "MISC" in header else None,
    )


def _rows(lines: Iterable[str], dialect: Dialect) -> list[list[str]]:
    split = ((line, dialect.split(line)) for line in lines if DOCUMENT_MARK not in line)
    return [cells for line, cells in split if any(cells) and not is_comment(line, cells)]


def _has_tag(cells: list[str]) -> bool:
    return len(cells) > 1 and any(map(_is_evidence, cells))


def _find_table(source: Source) -> Table:
    lines = source.head_lines[:400]
    # With only bare labels, any separator that every row has will do.
    usable = (each for each in _DIALECTS if all(len(row) > 1 for row in _rows(lines, each)))
    dialect = best_dialect(lines, _has_tag, _DIALECTS) or next(usable, _DIALECTS[0])
    dialect = with_quoting(dialect, source)
    # A number counts the columns, and may as well be a numbered tag or a token.
    given = {*source.options.tag_columns, source.options.text_column}
    named = {name for name in given if not str(name).isdecimal()}

    def is_header(cells: list[str], titles: int) -> bool:
        if cells[0].startswith("#") or not any(map(_TOKEN_NAME.fullmatch, cells)):
            return not named.isdisjoint(cells)
        return len(cells) > 2 or any(map(_TAG_NAME.fullmatch, cells))

    untagged = takewhile(lambda line: not _has_tag(dialect.split(line)), lines[:20])
    return find_header(untagged, is_header, [dialect]) or _unknown_header(lines, dialect)


def _unknown_header(lines: list[str], dialect: Dialect) -> Table:
    """A header in any language: a first row with words, used nowhere else, above prefixed tags."""
    rows = _rows(lines, dialect)
    if len(rows) > 1 and len(rows[0]) == len(rows[1]) and rows[0] == dialect.split(lines[0]):
        names, below = rows[0], {cell for row in rows[1:] for cell in row[1:]}
        is_row = any(map(is_tag, names)) or names[-1].isupper() or names[-1] in below
        if not is_row and any(map(tags.is_prefixed, below)):
            return Table(dialect, names, above=1)
    return Table(dialect, [])


class _Census:
    """What every column holds. The whole file counts, since a deep layer may start late."""

    def __init__(self, source: Source, dialect: Dialect, above: int, header: list[str]) -> None:
        self.marks = 0
        by_width: dict[int, list[Counter[str]]] = {}
        lines = islice(source.lines(peek=True), above, None)
        while batch := Counter(islice(lines, 200_000)):
            for line, times in batch.items():
                cells = dialect.split(line)
                if ("#" in line or DOCUMENT_MARK in line) and is_document_mark(line, cells):
                    self.marks += times
                elif any(cells) and cells != header and not is_comment(line, cells):
                    _tally(by_width, cells, times)
        if not by_width:
            raise NestnerError("there is no row with a token and a tag.")
        self.width = max(by_width, key=lambda width: (width > 1, by_width[width][0].total()))
        self.values = by_width[self.width]
        self.rows = self.values[0].total()


def is_document_mark(line: str, cells: Sequence[str]) -> bool:
    return DOCUMENT_MARK in cells[:2] or _DOCUMENT_START.match(line) is not None


def _tally(by_width: dict[int, list[Counter[str]]], cells: list[str], times: int) -> None:
    if len(cells) not in by_width:
        by_width[len(cells)] = [Counter() for _ in cells]
    for values, cell in zip(by_width[len(cells)], cells, strict=True):
        # Past a few thousand kinds the column holds words, which need not be remembered.
        values[cell if len(values) < 5000 or cell in values else "word"] += times


def _tag_columns(census: _Census, header: list[str], source: Source) -> list[int]:
    found = []
    for at, values in enumerate(census.values):
        if not _holds_tags(values, at):
            continue
        labels = {value[2:] for value in values if tags.is_prefixed(value)}
        if "NP" in labels and labels <= _PHRASES and at < census.width - 1:
            source.note_ignored(
                f"ignored column {at + 1}, which holds phrase chunks, in {{n}} file{{s}}"
            )
        else:
            found.append(at)
    last_at = max(at for at, values in enumerate(census.values) if at == 0 or any(values))
    last = census.values[last_at]
    first = census.values[0]
    if last_at in found and not (census.rows > 3 and len(first) > 1 and all(map(is_tag, first))):
        found = [at for at in found if at]  # the words only happen to read like tags
    if not found and last_at and len(last) < 200:
        bare_labels = last_at == 1 and "".join(last).isupper()
        found = [last_at] if bare_labels or any(map(_is_evidence, last)) else []
    if not found:
        raise NestnerError(
            "no column holds tags such as B-LOC and O. Name the tag columns with --tag-columns, "
            "numbered tags with --tag-names, or another format with --from."
        )
    names = [header[at] for at in found if at < len(header)]
    if len(names) > 1 and any(re.search("(?i)pred", name) for name in names):
        raise NestnerError(
            f"the columns {listed(names)} may be layers of nesting, or gold and predicted tags. "
            "Choose with --tag-columns."
        )
    return found


def _holds_tags(values: Counter[str], column: int) -> bool:
    if not any(map(_is_evidence, values)):
        return False
    filled = {value: times for value, times in values.items() if value not in tags.OUTSIDE - {"O"}}
    if sum(times for value, times in filled.items() if is_tag(value)) >= sum(filled.values()) / 2:
        return True
    # A layer whose O is misspelt must be reported, not passed over. It has few other values.
    return column > 0 and sum(map(tags.is_prefixed, filled)) >= len(filled) / 2


def _opens_with_b(sample: list[list[str]], tag_columns: list[int]) -> bool:
    """Whether this is IOB2. In IOB1 an entity after an O opens with I-, which is no slip there."""
    rows = pairwise([["O"] * (max(tag_columns) + 1), *sample])
    openings = Counter(b[at][:2] for a, b in rows for at in tag_columns if a[at] == "O")
    return openings["B-"] > openings["I-"]


def _note_bare_labels(columns: list[Counter[str]], source: Source) -> None:
    """Among prefixed tags, a bare label may as well be a slip."""
    values = sum(columns, Counter[str]())
    bare = [value for value in values if value not in tags.OUTSIDE and not is_tag(value)]
    if bare and any(map(tags.is_prefixed, values)):
        times = sum(values[value] for value in bare)
        source.note_ignored("read {n} tag{s} with no B- or I- as a label", times, listed(bare))


def _token_column(
    sample: list[list[str]],
    header: list[str],
    tag_columns: list[int],
    groups: list[int],
    width: int,
) -> int:
    others = [at for at in range(width) if at not in tag_columns and at not in groups]
    named = [at for at in others if at < len(header) and _TOKEN_NAME.fullmatch(header[at])]
    others = named[:1] or [at for at in others if at < min(tag_columns)] or others
    if not others:
        raise NestnerError("every column holds tags or numbers, and none the tokens. Add them.")
    for at in others[:-1]:
        cells = [row[at] for row in sample]
        if not all(map(_NUMBER.fullmatch, cells)) and not _seldom_changes(cells):
            return at
    return others[-1]


def _seldom_changes(cells: list[str]) -> bool:
    """True of the name or the number of a sentence, and never of running text."""
    return len(cells) >= 4 and sum(a != b for a, b in pairwise(cells)) < len(cells) / 3

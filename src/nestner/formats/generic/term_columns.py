"""Which column of a term list is which: as the user says, as its header says, or as is plain.

A layout is written as for --term-columns, such as "term=2,id=1,synonyms=4".
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from nestner.errors import NestnerError
from nestner.formats.io.rows import column_index

MARKS = {"bars": "|", "semicolons": ";", "commas": ","}
_NAME = "(name|term|symbol)"
# For each role, its headings from the surest down.
_HEADINGS = {
    "term": (
        f"(preferred|pref|approved|canonical) (symbol|{_NAME}|label)",
        "terms?|text|pattern|str|symbol",
        "names?",
        f"(?!.*(alias|alt|prev|parent|source|group|type|class|category|file)).* {_NAME}",
        "synonym|(long )?description|title|words?|phrases?|keywords?",
    ),
    "label": ("label", "(entity )?type", "category"),
    "id": (
        "(concept|class|hgnc) id",
        "id|identifier",
        "code|cui",
        "(?!alt|parent|tax).* (id|code)",
    ),
}
_SYNONYMS = re.compile(
    f"(exact )?synonyms?|alias(es)?|variants?|(abbreviation|acronym)s?|(approved )?{_NAME}s?|"
    f"(alias|alt(ernate|ernative)?|other|prev(ious)?) ?({_NAME}|label)s?"
)
# The values that mark a row as no longer in use.
_RETIRED = {
    "active": "0|false|no",
    "(is )?(obsolete|deprecated)": "1|true|yes",
    "status": ".*withdrawn|obsolete|retired|inactive",
}
# Vocabularies with no header, or a misleading one, by their first line with tabs between cells.
_KNOWN = {
    r"C?\d+\t[A-Z]{3}(\t[^\t]*){17}": "term=15,id=1,17=N",  # UMLS's MRCONSO
    r"\d+(\t[^\t]*){3}(\t-?[\d.]+){2}\t[A-Z]?(\t[^\t]*){12}": (  # GeoNames
        "term=2,id=1,synonyms=3+4,between=commas"
    ),
    r"(?i)id\tcompound_id\t.*": "term=name,id=compound_id",  # ChEBI's names
}
# Unlike these, a gene such as TP53 is a term.
_CODE = re.compile(r"[A-Za-z]\w*:\S+|[A-Za-z]{0,8}[_-]?\d{3}\S*|[A-Z]?\d[\dA-Z.]*")
_HAS_DIGIT = re.compile(r"\S*\d\S*|[A-Za-z]\w*:\S+")
_FEW_ROWS = 20


@dataclass
class Columns:
    """They count from 0. A row is read only if its cells match the patterns in `filters`."""

    term: list[int] = field(default_factory=list)
    label: list[int] = field(default_factory=list)
    id: list[int] = field(default_factory=list)
    synonyms: list[int] = field(default_factory=list)
    filters: dict[int, re.Pattern[str]] = field(default_factory=dict)
    between: str = ""


def plain_heading(cell: str) -> str:
    """`DiseaseID` and `disease_id` are both "disease id"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", cell[:100])
    return " ".join(re.findall(r"[^\W_]+", spaced.lower()))


def is_header(cells: list[str], titles: int) -> bool:
    """Below the first line, one heading alone may well be a term."""
    names = list(map(plain_heading, cells))
    if len(cells) == 1:
        is_heading = re.fullmatch("terms?|text|names?|pattern|synonyms?", names[0])
        return bool(is_heading) and not titles and not cells[0].startswith("#")
    if not titles and re.fullmatch("terms?|text|names?", names[0]):
        return True
    roles = [role for role in _HEADINGS if _called(role, names)]
    has_synonyms = any(name.startswith("synonym") for name in names)
    # Beside a code, too, it may.
    needed = 2 if titles or any(map(_CODE.fullmatch, cells)) else 1
    return len(roles) + has_synonyms >= needed


def known_layout(first_row: Sequence[str]) -> str:
    line = "\t".join(first_row)
    return next((layout for form, layout in _KNOWN.items() if re.fullmatch(form, line)), "")


def as_given(layout: str, header: Sequence[str], width: int) -> Columns:
    columns = Columns()
    for part in layout.split(","):
        key, _, value = map(str.strip, part.partition("="))
        if key in (*_HEADINGS, "synonyms") and value:
            names = value.split("+") if key == "synonyms" else [value]
            setattr(columns, key, [column_index(name.strip(), header, width) for name in names])
        elif key == "between" and value in MARKS:
            columns.between = MARKS[value]
        elif value and key != "between":
            wanted = "|".join(map(re.escape, value.split("+")))
            columns.filters[column_index(key, header, width)] = re.compile(wanted)
        else:
            raise NestnerError(f"--term-columns takes roles such as term=2,id=1, not {part!r}.")
    if not columns.term:
        raise NestnerError("--term-columns must name the terms' column, as in term=2,id=1.")
    return columns


def by_header(header: Sequence[str], sample: Sequence[Sequence[str]]) -> Columns | None:
    """None unless one column is surely the terms', and at most one the ids'."""
    names = list(map(plain_heading, header))
    columns = Columns(**{role: _called(role, names) for role in _HEADINGS})  # type: ignore[arg-type]
    if len({names[at].rpartition(" ")[0] for at in columns.term}) == 1:
        # "Gene symbol" and "Gene name" both name a gene, and "Gene id" is then its id.
        columns.term, columns.synonyms = columns.term[:1], columns.term[1:]
        own_id = f"{names[columns.term[0]].rpartition(' ')[0]} id"
        columns.id = [names.index(own_id)] if own_id in names else columns.id
    columns.synonyms += [at for at, name in enumerate(names) if _SYNONYMS.fullmatch(name)]
    columns.synonyms = sorted({*columns.synonyms} - {*columns.term})
    if not columns.id:
        taken = {*columns.term, *columns.label, *columns.synonyms}
        others = {at: _filled(sample, at) for at in range(len(names)) if at not in taken}
        # Plain numbers may as well be counts.
        coded = [at for at, x in others.items() if _all(_CODE, x) and not _all("[\\d.]+", x)]
        columns.id = coded if len(coded) == 1 else []
    if "approved symbol" in names:
        columns.between = ","  # HGNC's custom downloads
    for heading, values in _RETIRED.items():
        for at in (at for at, name in enumerate(names) if re.fullmatch(heading, name)):
            columns.filters[at] = re.compile(f"(?is)(?!({values})$).*")
    return columns if len(columns.term) == 1 and len(columns.id) <= 1 else None


def by_content(sample: Sequence[Sequence[str]], width: int, is_spaced: bool) -> Columns | None:
    """With no header: a term with its label, its id or both, or a code with its term.

    `is_spaced` says that the separator may be punctuation inside a term.
    """
    if width == 1:
        return Columns([0])
    cells = [_filled(sample, at) for at in range(width)]
    if any(_has_heading(column) for column in cells[1:]):
        return None
    kinds = "code" if _all(_CODE, cells[0]) else "name"
    # A few rows may each have a label of their own, unless the first column is of codes or labels.
    may_be_terms = sum(bool(_CODE.fullmatch(cell)) for cell in cells[0]) <= len(cells[0]) / 2
    may_be_terms &= len(sample) < 3 or len(set(cells[0])) >= len(set(cells[1]))
    for column in cells[1:3]:
        repeats = len(set(column)) <= len(column) / 2
        if _all(_HAS_DIGIT, column) or (kinds.endswith("label") and _all(r"\S+", column)):
            kinds += " code"
        elif repeats or (may_be_terms and len(column) < _FEW_ROWS and not is_spaced):
            kinds += " label"
        else:
            kinds += " name"
    if kinds == "name code code" and len(set(cells[1])) < len(set(cells[2])):
        kinds = "name label code"  # as with UMLS's semantic types, such as T047
    return {
        "name label": Columns([0], [1]),
        "code label": Columns([0], [1]),
        "name code": Columns([0], id=[1]),
        "code name": Columns([1], id=[0]),
        "name label code": Columns([0], [1], [2]),
        "code label code": Columns([0], [1], [2]),
        "name code label": Columns([0], [2], [1]) if width == 3 else None,
    }.get(kinds)


def _called(role: str, names: Sequence[str]) -> list[int]:
    """The columns that have the role's surest heading among these."""
    for heading in _HEADINGS[role]:
        if found := [at for at, name in enumerate(names) if re.fullmatch(heading, name)]:
            return found
    return []


def _filled(sample: Sequence[Sequence[str]], at: int) -> list[str]:
    return [row[at] for row in sample if at < len(row) and row[at]]


def _all(form: re.Pattern[str] | str, cells: Sequence[str]) -> bool:
    """Whether nearly all of the cells have this form."""
    return sum(bool(re.fullmatch(form, cell)) for cell in cells) > 0.9 * len(cells)


def _has_heading(column: Sequence[str]) -> bool:
    """Whether its first cell is unlike the rest: no code above codes, or a label used once."""
    if _all(_CODE, column[1:]):
        return not _CODE.fullmatch(column[0])
    once = [cell for cell, times in Counter(column).items() if times == 1]
    return len(column) > _FEW_ROWS / 2 and once == [column[0]]

"""Tags to spans and back. One decoder reads IOB1, IOB2, BIOES, BILOU, BMES and bare labels."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from nestner.errors import NestnerError
from nestner.formats.io.source import Source
from nestner.formats.notes import shown
from nestner.formats.spans.offsets import RawSpan

OUTSIDE = frozenset({"O", "_", "-", ""})
UNTYPED_LABEL = "ENTITY"
_PREFIXED = re.compile(r"(?:([BIESLUM])-|([BI])_|([bi])-)(.*)", re.DOTALL)
_STACKED = re.compile(r"[|+](?=[BIESLU]-|O(?:[|+]|$))")
_SYNONYMS = {"L": "E", "U": "S", "M": "I"}


def is_prefixed(tag: str) -> bool:
    return tag in ("B", "I") or _PREFIXED.fullmatch(tag) is not None


@lru_cache(maxsize=4096)
def parse(tag: str) -> tuple[tuple[str, str], ...]:
    """The role (B, I, E, S or O) and the label of each layer in a tag such as `I-ORG|B-LOC`."""
    return tuple(_parse_layer(layer) for layer in _STACKED.split(tag))


def _parse_layer(tag: str) -> tuple[str, str]:
    if tag in OUTSIDE:
        return "O", ""
    if tag in ("B", "I", "E", "S"):
        return tag, UNTYPED_LABEL
    if match := _PREFIXED.fullmatch(tag):
        role, label = (match[1] or match[2] or match[3]).upper(), match[4].strip()
        if not label:
            raise NestnerError(f"the tag {shown(tag)} has no label. Write it as in {role}-LOC.")
        return _SYNONYMS.get(role, role), label
    if tag == "o" or not any(map(str.isalpha, tag)):
        raise NestnerError(
            f"{shown(tag)} is no tag. Outside an entity, write the capital O."
            + " If the tags are numbered, give their names with --tag-names." * tag.isdecimal()
        )
    if re.search(r"[-_][BI]$|^[BI] ", tag):
        raise NestnerError(f"{shown(tag)} is no tag. Write the position first, as in B-LOC.")
    return "I", tag


def named(number: int, names: Sequence[str]) -> str:
    if not 0 <= number < len(names):
        raise NestnerError(f"the tag {shown(number)} is not among the {len(names)} of --tag-names.")
    return names[number]


def decode(
    tags: Sequence[str], source: Source, lines: Sequence[int] | None = None
) -> list[RawSpan]:
    """The spans of one column of tags. An `I-` that continues nothing opens an entity."""
    spans: list[tuple[int, int, str]] = []
    opened: dict[int, int] = {}  # from a layer to its span that may still grow
    for position, tag in enumerate(tags):
        if tag == "O":
            continue
        try:
            layers = parse(tag)
        except NestnerError as error:
            raise NestnerError(error.cause, line=lines[position] if lines else None) from None
        for layer, (role, label) in enumerate(layers):
            if role == "O":
                continue
            last = opened.get(layer)
            if role in "IE" and last is not None and spans[last][1:] == (position, label):
                spans[last] = (spans[last][0], position + 1, label)
            elif tag == "I-O":
                source.note_ignored("read {n} I-O tag{s} as O")
                continue
            else:
                opened[layer] = len(spans)
                spans.append((position, position + 1, label))
            if role in "ES":
                del opened[layer]
    return [RawSpan(((start, end),), label) for start, end, label in spans]


def encode(spans: Iterable[tuple[int, int, str]], length: int) -> list[list[str]]:
    """As few IOB2 columns as hold the spans, outermost first."""
    columns: list[list[str]] = []
    for start, end, label in sorted(spans, key=lambda span: (span[0], -span[1], span[2])):
        if parse(f"B-{label}") != (("B", label),) or re.search("[\t\r\n]", label):
            raise NestnerError(
                f"a tag cannot hold the label {shown(label)}. Rename it, or write JSON Lines."
            )
        free = next((column for column in columns if column[start] == "O"), None)
        if free is None:
            columns.append(free := ["O"] * length)
        free[start:end] = [f"B-{label}"] + [f"I-{label}"] * (end - start - 1)
    return columns

"""From a file's character offsets to entities: checked, converted and trimmed in one place."""

import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import product
from typing import Any
from unicodedata import category

from msgspec import Struct, structs

from nestner.document import Concept, Entity, Link, Span
from nestner.errors import NestnerError
from nestner.formats.io.source import Source
from nestner.formats.notes import shown
from nestner.formats.spans.details import DETAIL_KEYS, take_attributes, take_concepts
from nestner.text.offsets import CODE_POINTS, LINE_ENDS, UNITS, Counting, OffsetMap, Unit

# Scripts written without spaces, in which any position may be the edge of a word.
_UNSPACED = re.compile("[\u0e00-\u109f\u1780-\u17ff\u2e80-\ud7af\U00020000-\U0003ffff]")
_MOST_PADDING = 1000
# After this many records against a unit, it is no longer tried.
_SETTLED = -20
# The characters that UTF-16 counts twice.
ASTRAL = re.compile("[\U00010000-\U0010ffff]")

Parts = Sequence[Span]


class RawSpan(Struct, frozen=True):
    """A span as a file gives it. `surface` is the file's own copy of the covered text.

    It has `parts`, which are several if it is discontinuous, and an `id` if relations may name it.
    """

    parts: Parts
    label: str
    surface: str | None = None
    score: float | None = None
    meta: Mapping[str, Any] | None = None
    line: int | None = None
    attributes: Mapping[str, str | bool] | None = None
    attribute_scores: Mapping[str, float] | None = None
    concepts: tuple[Concept, ...] = ()
    id: Hashable = None


def place(
    text: str,
    mentions: Sequence[RawSpan],
    source: Source,
    *,
    usual_unit: Unit = "code-points",
    unit_is_stated: bool = False,
    had_bom: bool = False,
) -> list[Entity]:
    """The entities of `mentions`, whose offsets the format usually counts in `usual_unit`."""
    if source.reading.for_tagging:
        return []
    unit = source.options.offsets or usual_unit
    if source.options.ends == "inclusive":
        mentions = _inclusive(mentions)
    if unit == "code-points" and all(_fits(text, each.parts, each) for each in mentions):
        found = [make_entity(text, each.parts, each, source) for each in mentions]
    else:
        locate = partial(_locate, text, source, unit, unit_is_stated, had_bom)

        def as_inclusive() -> list[Parts]:
            source.note(
                "read the ends of {n} span{s} as inclusive, as their text shows", len(mentions)
            )
            return locate(_inclusive(mentions))

        may_include = not source.options.ends and all(map(_is_short, mentions))
        attempts: list[Callable[[], list[Parts]]] = [partial(locate, mentions)]
        if may_include:
            attempts.append(as_inclusive)
        located = source.reading.notes.first_sound(attempts)
        found = [make_entity(text, *pair, source) for pair in zip(located, mentions, strict=True)]
    return distinct(found, source)


def _is_short(mention: RawSpan) -> bool:
    """Whether a span has too little room for its own text, in the smallest unit."""
    size = len((mention.surface or "").encode(errors="replace"))
    return sum(end - start for start, end in mention.parts) < size


def _inclusive(mentions: Sequence[RawSpan]) -> list[RawSpan]:
    return [structs.replace(x, parts=[(a, b + 1) for a, b in x.parts]) for x in mentions]


def check_ends(text: str, mentions: Sequence[RawSpan], source: Source) -> None:
    """Stop where spans with no text of their own all lack just the last letter of a word."""
    ends = [each.parts[-1] for each in mentions if each.surface is None and each.parts]
    look_inclusive = bool(ends) and all(
        (start == end or is_inside_word(text, end)) and not is_inside_word(text, end + 1)
        for start, end in ends
    )
    if mentions and not source.options.ends:
        source.votes["inclusive"] += 1 if look_inclusive else -1
        if look_inclusive and source.votes["inclusive"] > 0:  # one name may end before an s
            raise NestnerError(
                "the spans have no text of their own, and are whole words only if they include "
                "their ends. Say what the ends are with --ends inclusive or --ends exclusive."
            )


def check_unit(text: str, mentions: Sequence[RawSpan], unit: Unit, source: Source) -> None:
    """Stop where spans with no text of their own are whole words only if counted in `unit`.

    It is no matter for one record: in the others both readings may be words, and one is wrong.
    """
    if source.options.offsets or source.votes[unit] < _SETTLED or text.isascii():
        return
    if unit == "utf-16" and not ASTRAL.search(text):
        return
    spans = [x.parts for x in mentions if x.surface is None and _fits(text, x.parts, x)]
    if source.options.ends == "inclusive":
        spans = [[(start, min(end + 1, len(text))) for start, end in parts] for parts in spans]
    offsets = OffsetMap(text, Counting(unit))
    is_sound = _are_whole_words(text, spans)
    is_better = _are_whole_words(text, [_converted(parts, offsets) for parts in spans])
    source.votes[unit] += is_better - is_sound
    if is_better and not is_sound and source.votes[unit] > 0:
        raise NestnerError(
            f"the spans have no text of their own, and are whole words only as {Counting(unit)}. "
            f"Say what the offsets count, with --offsets {unit} or --offsets code-points.",
            source.name,
            source.line,
        )


def make_entity(text: str, parts: Parts, mention: RawSpan, source: Source) -> Entity | None:
    """An entity over `parts`, without white space at its edges. None if nothing else is left."""
    start, end = parts[0]
    fragments: tuple[Span, ...] = ()
    if len(parts) > 1 or text[start].isspace() or text[end - 1].isspace():
        source.line = mention.line or source.line
        joined = _joined(text, parts)
        trimmed = [span for span in (_trimmed(text, *part) for part in joined) if span]
        if not trimmed:
            source.note("dropped {n} span{s} of white space only")
            return None
        source.note("trimmed white space from {n} span{s}", trimmed != joined)
        start, end = trimmed[0][0], trimmed[-1][1]
        if len(trimmed) > 1:
            fragments = tuple(trimmed)
            source.note("read {n} discontinuous span{s}, with the fragments")
    attributes, concepts = mention.attributes, mention.concepts
    meta = dict(mention.meta) if mention.meta else None
    if meta and not DETAIL_KEYS.isdisjoint(meta):
        attributes = take_attributes(meta) | dict(attributes or {})
        concepts = concepts or take_concepts(meta)
    entity = Entity(
        start,
        end,
        mention.label.strip(),
        mention.score,
        text=text[start:end],
        fragments=fragments,
        attributes=attributes or None,
        attribute_scores=mention.attribute_scores,
        concepts=concepts,
        meta=meta,
    )
    if mention.id is not None:
        source.entities_by_id[mention.id] = entity
    return entity


def relations(given: Iterable[tuple[Hashable, Hashable, str]], source: Source) -> list[Link]:
    """Links between the spans that were just placed, each given by two ids and a label."""
    named, source.entities_by_id = source.entities_by_id, {}
    links: list[Link] = []
    for head, tail, label in given:
        if head in named and tail in named:
            arguments = ("Arg1", named[head]), ("Arg2", named[tail])
            links.append(Link(f"R{len(links) + 1}", "relation", label or "related", arguments))
        else:
            source.note_ignored("left out {n} relation{s} of something that is no entity")
    return links


def padding(gap: int, *, first: bool) -> str:
    """White space in place of text that a file left out, so that its offsets still hold."""
    if gap > _MOST_PADDING:
        gap = 0
    return " " * gap if first else " " * (gap - 1) + "\n"


def distinct(found: Iterable[Entity | None], source: Source) -> list[Entity]:
    """Count the repeats, which a `Document` keeps once."""
    entities = [each for each in found if each is not None]
    if len(entities) > 1:
        repeats = len(entities) - len({(e.start, e.end, e.label, e.fragments) for e in entities})
        if repeats:
            source.note("merged {n} repeated span{s} with the same label", repeats)
    return entities


def _joined(text: str, parts: Parts) -> list[Span]:
    """Fragments that overlap, or that only white space separates, are one fragment."""
    joined: list[Span] = []
    for start, end in sorted(parts):
        if joined and not text[joined[-1][1] : start].strip():
            joined[-1] = (joined[-1][0], max(end, joined[-1][1]))
        else:
            joined.append((start, end))
    return joined


def _trimmed(text: str, start: int, end: int) -> Span | None:
    covered = text[start:end]
    kept = covered.strip()
    start += len(covered) - len(covered.lstrip())
    return (start, start + len(kept)) if kept else None


def _fits(text: str, parts: Parts | None, mention: RawSpan) -> bool:
    """Whether `parts` lie in the text, and cover what the file says that they cover."""
    if parts is None:
        return False
    if len(parts) == 1:
        start, end = parts[0]
        if not 0 <= start < end <= len(text):
            return False
        if mention.surface is None or text[start:end] == mention.surface:
            return True
    elif not all(0 <= start < end <= len(text) for start, end in parts):
        return False
    if mention.surface is None:
        return True
    if mention.surface == text[min(parts)[0] : max(end for _, end in parts)]:
        return True
    # Tools write a line break in their copy as a space or as an escape, and may trim it.
    # PubTator corpora blank its quotation marks.
    covered = " ".join(text[start:end] for start, end in parts)
    return mention.surface == covered.replace('"', " ") or covered.split() in (
        mention.surface.split(),
        mention.surface.replace("\\n", " ").split(),
    )


def _locate(
    text: str,
    source: Source,
    unit: Unit,
    unit_is_stated: bool,
    had_bom: bool,
    mentions: Sequence[RawSpan],
) -> list[Parts]:
    """The parts of each mention in code points, under the counting that the evidence supports."""
    for mention in mentions:
        for start, end in mention.parts:
            if not 0 <= start < end:
                raise NestnerError(
                    f"the span {start}-{end} is impossible: it must start at 0 or later, "
                    "and end after its start. Correct or remove it.",
                    line=mention.line,
                )
    unit_is_stated = unit_is_stated or source.options.offsets is not None
    readings = dict(_readings(text, mentions, unit, unit_is_stated, had_bom))
    usual = Counting(unit)
    fitting = {
        counting: [_fits(text, *pair) for pair in zip(reading, mentions, strict=True)]
        for counting, reading in readings.items()
    }
    if any(mention.surface is not None for mention in mentions):
        ranked = sorted(readings, key=lambda counting: -sum(fitting[counting]))
    elif unit == "code-points" or unit_is_stated:
        ranked = [usual]
    else:
        ranked = [_most_word_like(text, readings, usual)]
    located = []
    for number, mention in enumerate(mentions):
        # Spans that were imported and spans that were drawn may differ in unit, in one text.
        candidates = ranked if mention.surface is not None else ranked[:1]
        counting = next((each for each in candidates if fitting[each][number]), None)
        parts = readings[counting or usual][number]
        if counting is None or parts is None:
            raise _misfit(text, mention, parts, usual)
        source.line = mention.line or source.line
        if list(parts) != list(mention.parts):
            source.note(f"converted the offsets of {{n}} span{{s}} from {counting}")
        elif counting != usual and parts != readings[usual][number] and mention.surface is None:
            source.note(
                f"read {{n}} span{{s}} as code points, since they cut words as {usual}; "
                "--offsets sets the unit"
            )
        located.append(parts)
    return located


def _readings(
    text: str, mentions: Sequence[RawSpan], unit: Unit, unit_is_given: bool, had_bom: bool
) -> Iterator[tuple[Counting, list[Parts | None]]]:
    """Each counting worth trying, the usual one first, and where it puts the mentions."""
    others = [] if unit_is_given else [each for each in UNITS if each != unit]
    checkable = all(mention.surface is not None for mention in mentions)
    uncheckable = all(mention.surface is None for mention in mentions)
    for bom, line_ends, each_unit in product({False, had_bom}, LINE_ENDS, [unit, *others]):
        counting = Counting(each_unit, line_ends, bom)
        if each_unit != unit and text.isascii() and not bom:
            continue
        if line_ends != "as-written" and "\n" not in text:
            continue
        offsets = OffsetMap(text, counting)
        reading = [_converted(mention.parts, offsets) for mention in mentions]
        yield counting, reading
        if checkable and all(_fits(text, *pair) for pair in zip(reading, mentions, strict=True)):
            return
        if uncheckable and counting == Counting(unit) and _are_whole_words(text, reading):
            return


def _converted(parts: Parts, offsets: OffsetMap) -> Parts | None:
    converted = []
    for given_start, given_end in parts:
        start, end = offsets.to_code_points(given_start), offsets.to_code_points(given_end)
        if start is None or end is None:
            return None
        converted.append((start, end))
    return converted


def _most_word_like(
    text: str, readings: Mapping[Counting, list[Parts | None]], usual: Counting
) -> Counting:
    """With no surface text to check: the usual counting, unless only another gives whole words."""
    for counting in (
        usual,
        CODE_POINTS,
        Counting("graphemes"),
        Counting(usual.unit, "crlf-as-one"),
    ):
        if counting in readings and _are_whole_words(text, readings[counting]):
            return counting
    return usual


def _are_whole_words(text: str, reading: Sequence[Parts | None]) -> bool:
    return all(parts and _is_whole_words(text, *parts[0]) for parts in reading)


def _is_whole_words(text: str, start: int, end: int) -> bool:
    if text[start].isspace() or text[end - 1].isspace():
        return False
    return not (is_inside_word(text, start) or is_inside_word(text, end))


def is_inside_word(text: str, at: int) -> bool:
    if not 0 < at < len(text) or text[at] == " ":
        return False
    before, after = text[at - 1], text[at]
    kinds = category(before)[0] + category(after)[0]
    return kinds[1] == "M" or (set(kinds) <= set("LMN") and not _UNSPACED.search(before + after))


def _misfit(text: str, mention: RawSpan, parts: Parts | None, usual: Counting) -> NestnerError:
    span = ";".join(f"{start}-{end}" for start, end in mention.parts)
    if parts is not None:
        covered = " ".join(text[start:end] for start, end in parts)
        cause = (
            f"the span {span} covers {shown(covered)}, but its text is given as "
            f"{shown(mention.surface)}. Was the text edited after it was annotated? "
            "Restore the text, or correct the offsets."
        )
    else:
        cause = (
            f"the span {span}, counted in {usual}, ends after its text of {len(text)} characters "
            "or cuts a character. Correct it, or set the unit with --offsets."
        )
    return NestnerError(cause, line=mention.line)

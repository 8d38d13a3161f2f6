"""A text as markup: each entity underlined at its own depth, and followed by its tag.

After the tag comes an arrow for each relation that the entity is the head of. Neither holds text
of its own. The stylesheet writes it from attributes, so that searching and copying see the text
alone.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import regex

from nestner.document import Entity, Span
from nestner.evaluation.attribute_values import value_name
from nestner.relations import Relation
from nestner.views.captions import abridged, arrow, caption, quoted
from nestner.views.escaping import html_text, page_text
from nestner.views.palette import label_colours

_LETTER = r"(?P<l>\p{Bidi_Class=L})|(?P<r>\p{Bidi_Class=R})|(?P<al>\p{Bidi_Class=AL})"
_FIRST_LETTER, _LAST_LETTER = regex.compile(_LETTER), regex.compile(rf"(?r){_LETTER}|\n")
_RIGHT_TO_LEFT = regex.compile(r"[\p{Bidi_Class=R}\p{Bidi_Class=AL}\u202b\u2067]")
_LOOKING_BACK = 200
_LONGEST_QUOTE = 80
_LONGEST_UNBROKEN = 32


class _Stroke(NamedTuple):
    """The line under an entity, or under one of its pieces or gaps."""

    start: int
    end: int
    lane: int
    opening: str
    tag: str


class Pen:
    """Styles know a label by its number, so no text of the user's enters a stylesheet."""

    def __init__(self, labels: Iterable[str]) -> None:
        self.colours = label_colours(labels)
        self.numbers = {label: number for number, label in enumerate(self.colours)}

    def marked(
        self,
        text: str,
        entities: Sequence[Entity],
        window: Span,
        shorten: Callable[[str], str] = str,
        relations: Iterable[Relation] = (),
    ) -> str:
        """The text in `window`. `shorten` may abridge what lies between two boundaries."""
        arrows: dict[Entity, str] = defaultdict(str)
        for relation in relations:
            arrows[relation.head] += self._arrow(relation)
        mixed = _RIGHT_TO_LEFT.search(text, *window) is not None
        strokes = [
            stroke
            for entity, lane in _lanes(entities).items()
            for stroke in self._strokes(text, entity, lane, mixed, arrows.get(entity, ""))
        ]
        waiting = sorted(strokes, key=lambda stroke: (-stroke.start, stroke.lane))
        opened: list[_Stroke] = []
        parts = []
        position = window[0]
        for boundary in sorted({window[1], *(edge for each in strokes for edge in each[:2])}):
            parts.append(self.plain(shorten(text[position:boundary]), position))
            position = boundary
            # Elements cannot cross, so one that outlasts another around it is opened again.
            ending = [each for each in opened if each.end == boundary]
            for stroke in sorted(ending, key=lambda stroke: stroke.lane):
                depth = opened.index(stroke)
                parts.append(stroke.tag + "</span>" * (len(opened) - depth))
                del opened[depth]
                parts += [crossing.opening for crossing in opened[depth:]]
            while waiting and waiting[-1].start == boundary:
                opened.append(waiting.pop())
                parts.append(opened[-1].opening)
        return "".join(parts)

    def plain(self, stretch: str, start: int) -> str:
        """The markup of what lies between two boundaries."""
        return html_text(stretch)

    def data_of(self, entity: Entity) -> str:
        """What a page's script can know of an entity, as attributes of its line and its tag."""
        data = "" if entity.score is None else f' data-score="{entity.score}"'
        if values := [page_text(value_name(*each)) for each in entity.attributes.items()]:
            data += f' data-values="{html_text(json.dumps(values))}"'
        return data

    def _arrow(self, relation: Relation) -> str:
        """It goes with either entity's label, and with the relation's score."""
        head, tail = (self.numbers[each.label] for each in (relation.head, relation.tail))
        label, scored = (html_text(arrow(relation, scored=each)) for each in (False, True))
        score = "" if relation.score is None else f' data-score="{relation.score}"'
        return (
            f'<span class="nn-arrow nn-from-{head} nn-{tail}" data-label="{label}" '
            f'data-scored="{scored}" title="{scored}, {offsets_of(relation.tail)}"{score}></span>'
        )

    def _strokes(
        self, text: str, entity: Entity, lane: int, mixed: bool, arrows: str
    ) -> Iterator[_Stroke]:
        number, pieces = self.numbers[entity.label], entity.pieces
        parts = f" ({len(pieces)} parts)" * (len(pieces) > 1)
        label, scored = (html_text(caption(entity, scored=each)) + parts for each in (False, True))
        detail = offsets_of(entity)
        if parts:
            detail += html_text(f", \u2068{abridged(quoted(entity), _LONGEST_QUOTE)}\u2069")
        data = self.data_of(entity)
        classes = _direction(text, entity) if mixed else ""
        classes += " nn-long" * (len(scored) > _LONGEST_UNBROKEN)
        tag = (
            f'<span class="nn-tag nn-{number}{classes}" tabindex="0" data-label="{label}" '
            f'data-scored="{scored}" data-detail="{detail}"{data}></span>{arrows}'
        )
        # Gaps and pieces take turns, even where a file's pieces overlap or stray.
        edges = [entity.start, *(min(edge, entity.end) for piece in pieces for edge in piece)]
        for index, (start, end) in enumerate(pairwise(accumulate([*edges, entity.end], max))):
            if start < end:
                opening = (
                    f'<span class="nn-entity nn-{number}{" nn-gap" * (1 - index % 2)}" '
                    f'style="--lane:{lane}" title="{scored}, {detail}"{data}>'
                )
                yield _Stroke(start, end, lane, opening, tag * (end == entity.end))


def offsets_of(entity: Entity) -> str:
    return " + ".join(f"{start}–{end}" for start, end in entity.pieces)


def _direction(text: str, entity: Entity) -> str:
    """The class that keeps a tag beside its entity's last letter.

    Left alone, a tag follows the paragraph's direction, and so lands at the far end of a phrase
    that runs the other way. That is right only for an entity that itself turns around.
    """
    first = _FIRST_LETTER.search(text, entity.start, entity.end)
    last = _LAST_LETTER.search(text, max(0, entity.start - _LOOKING_BACK), entity.end)
    if not (last and last.lastgroup) or (first and bool(first["l"]) != bool(last["l"])):
        return ""
    return f" nn-{last.lastgroup}"


def _lanes(entities: Sequence[Entity]) -> dict[Entity, int]:
    """How far under the text each line lies: deeper than all it holds, level with none it meets."""
    lanes: dict[Entity, int] = {}
    earlier: list[Entity] = []
    # By end, an entity comes after all that it holds, and those that it meets are the latest.
    for entity in sorted(entities, key=lambda entity: (entity.end, -entity.start)):
        lane, taken = 0, set()
        for other in reversed(earlier):
            if other.end <= entity.start:
                break
            taken.add(lanes[other])
            if other.start >= entity.start:
                lane = max(lane, lanes[other] + 1)
        while lane in taken:
            lane += 1
        lanes[entity] = lane
        earlier.append(entity)
    return lanes

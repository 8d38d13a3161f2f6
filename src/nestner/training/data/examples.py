"""Cutting paragraphs into the examples that the network learns from, and joining those."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, groupby, pairwise, starmap
from typing import NamedTuple

from nestner.coverage import Coverage
from nestner.document import Span
from nestner.text.alignment import Mark, TokenSpan
from nestner.text.windows import Window

SENTENCE_ENDS = frozenset(".!?。！？।؟…")
# A paragraph longer than this is cut, at sentence ends where it has them, because batches of
# many short rows train faster.
LONG = 128


class Unannotated(NamedTuple):
    """Tokens in which nobody looked for any label but the `known` ones."""

    start: int
    end: int
    known: tuple[str, ...]

    def shifted(self, by: int) -> "Unannotated":
        return Unannotated(self.start + by, self.end + by, self.known)


@dataclass(slots=True)
class Example:
    """Tokens and their gold. `breaks` and `glued` are as in `Window`.

    `break_before` says whether a line break came before a piece that continues the previous
    example's paragraph; it is None at the start of a paragraph. `seams` has the tokens at which
    other examples were joined on. `soft_targets` has the targets of the spans that are not certain.
    Nobody looked for other labels inside the `flat_entities`. `marks` are what each task learns.
    `missed` is the share of the entities that its annotator is taken to have overlooked.
    """

    words: list[str]
    breaks: list[int]
    spans: list[TokenSpan]
    break_before: bool | None = None
    seams: tuple[int, ...] = ()
    soft_targets: dict[TokenSpan, float] = field(default_factory=dict)
    unannotated: list[Unannotated] = field(default_factory=list)
    marks: dict[str, list[Mark]] = field(default_factory=dict)
    glued: list[int] = field(default_factory=list)
    flat_entities: list[TokenSpan] = field(default_factory=list)
    missed: float = 0.0


def cut_paragraph(
    paragraph: Window,
    spans: Mapping[TokenSpan, float],
    shortest: int,
    marks: Sequence[tuple[str, Mark]] = (),
    coverage: Coverage | None = None,
) -> Iterator[Example]:
    """Pieces of a paragraph, of at least `shortest` tokens. No cut runs through an entity.

    `spans` has each span's target, which is 1 for gold. A mark comes with its task's name.
    """
    breaks, glued = set(paragraph.breaks), set(paragraph.glued)
    waiting = sorted(spans, reverse=True)
    uncut = [*(span[:2] for span in spans), *(mark.extent for _, mark in marks)]
    coming = sorted(marks, key=lambda each: each[1].extent[0])[::-1]
    for start, end in pairwise(_cuts(paragraph.words, breaks, uncut, shortest)):
        inside = {}
        while waiting and waiting[-1].start < end:
            span = waiting.pop()
            inside[span.shifted(-start)] = spans[span]
        own: dict[str, list[Mark]] = {}
        while coming and coming[-1][1].extent[0] < end:
            task, mark = coming.pop()
            own.setdefault(task, []).append(mark.shifted(-start))
        yield Example(
            paragraph.words[start:end],
            [token - start for token in range(start + 1, end) if token in breaks],
            list(inside),
            start in breaks if start else None,
            glued=[token - start for token in range(start + 1, end) if token in glued],
            soft_targets={span: target for span, target in inside.items() if target < 1},
            marks=own,
            unannotated=list(_unannotated(paragraph.offsets[start:end], coverage))
            if coverage
            else [],
            flat_entities=list(inside) if coverage and coverage.flat else [],
        )


def _unannotated(offsets: list[Span], coverage: Coverage) -> Iterator[Unannotated]:
    start = 0
    for is_covered, run in groupby(starmap(coverage.has_span, offsets)):
        end = start + len(list(run))
        if (known := coverage.labels if is_covered else ()) is not None:
            yield Unannotated(start, end, known)
        start = end


def _cuts(words: list[str], breaks: set[int], spans: Collection[Span], shortest: int) -> list[int]:
    cuts, longest = [0], max(LONG, 2 * shortest)
    if len(words) > longest:
        opened = [0] * (len(words) + 1)
        for start, end in spans:
            opened[start + 1] += 1
            opened[end] -= 1
        for token, entities_across in enumerate(accumulate(opened[:-shortest])):
            length = token - cuts[-1]
            if entities_across or length < shortest:
                continue
            # A short word before a full stop may be an abbreviation.
            ends_sentence = words[token - 1] in SENTENCE_ENDS and (
                words[token - 1] != "." or (len(words[token - 2]) > 3 and words[token].istitle())
            )
            if token in breaks or ends_sentence or length >= longest:
                cuts.append(token)
    return [*cuts, len(words)]


def joined(left: Example, right: Example, *, new_line: bool) -> Example:
    seam = len(left.words)
    at_seam = [seam] if new_line else []
    marks = dict(left.marks)
    for task, own in right.marks.items():
        marks[task] = marks.get(task, []) + [mark.shifted(seam) for mark in own]
    return Example(
        left.words + right.words,
        left.breaks + at_seam + [token + seam for token in right.breaks],
        left.spans + [span.shifted(seam) for span in right.spans],
        seams=(*left.seams, seam),
        glued=left.glued + [token + seam for token in right.glued],
        soft_targets=left.soft_targets
        | {span.shifted(seam): p for span, p in right.soft_targets.items()},
        unannotated=left.unannotated + [each.shifted(seam) for each in right.unannotated],
        marks=marks,
        flat_entities=left.flat_entities + [span.shifted(seam) for span in right.flat_entities],
        missed=max(left.missed, right.missed),
    )

"""Boundary Regression's vectorised steps, and the baselines' candidates, against loops."""

from itertools import product

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from msgspec import structs
from tiny import SPEC

from nestner.architectures.boxes.decoder import decode, moved, proposals
from nestner.architectures.boxes.head import in_box_lengths, landed, location_loss, offset_targets
from nestner.architectures.boxes.matching import UNMATCHED, match, training_boxes
from nestner.architectures.boxes.suppression import suppress
from nestner.architectures.layered.decoder import Units
from nestner.config.settings import BoxesConfig, Config
from nestner.decoding.classified import pairings
from nestner.text.alignment import TokenSpan
from nestner.text.flat_layers import without_crossing

SPANS = [(window, a, b) for window in (0, 1) for a in range(9) for b in range(a, 9)]
labelled = st.lists(st.tuples(st.sampled_from(SPANS), st.integers(0, 1)), unique=True, max_size=12)
length_sets = st.lists(st.integers(1, 10), unique=True, min_size=1, max_size=3)


def rows_of(entities):
    return np.array(sorted((*span, label) for span, label in entities), dtype=int).reshape(-1, 4)


def iou(left, right):
    a, b = ({(box[0], token) for token in range(box[1], box[2] + 1)} for box in (left, right))
    return len(a & b) / len(a | b)


@given(length_sets)
def test_proposals_stay_inside_their_window(lengths):
    expected = [s for s in SPANS if s[2] - s[1] + 1 in lengths and s[2] < (9, 4)[s[0]]]
    assert sorted(map(tuple, proposals(np.array([9, 4]), lengths).tolist())) == expected


@given(st.sampled_from(SPANS), st.sampled_from(SPANS), st.booleans())
def test_the_target_offsets_move_a_box_onto_its_gold(box, gold, by_gold):
    wanted = offset_targets(torch.tensor([box]), torch.tensor([gold]), by_gold=by_gold)
    offsets = in_box_lengths(wanted, by_gold=by_gold).numpy()
    assert np.ravel(moved(np.array([box]), offsets)) == pytest.approx(
        [gold[1], gold[2] + 1], abs=1e-4
    )


@given(st.sampled_from(SPANS), st.floats(-3, 3, width=32), st.floats(-6, 6, width=32))
def test_a_box_is_scored_again_where_the_decoder_puts_it(box, shift, growth):
    offsets = torch.tensor([[shift, growth]])
    (start,), (end,) = moved(np.array([box]), offsets.numpy())
    first, last = max(round(start), 0), min(round(end), 9) - 1
    _, *found = landed(torch.tensor([box]), offsets, torch.tensor([9, 9]))[0].tolist()
    assert 0 <= found[0] <= found[1] < 9
    if first <= last and all(abs(edge % 1 - 0.5) > 1e-4 for edge in (start, end)):
        assert found == [first, last]


@pytest.mark.parametrize(
    ("changed", "wanted"),
    [
        ({}, [(0, 2), (4, 4)]),
        ({"background_wins": True}, [(0, 2)]),
        ({"round_before_nms": False}, [(0, 1), (0, 2), (4, 4)]),
    ],
)
def test_the_papers_decoding_can_be_restored(changed, wanted):
    """Rounded, the first two boxes overlap by 2/3. As they land, by 1.6/3.4."""
    config = Config(boxes=BoxesConfig(lengths=(1,), rescore=True, **changed))
    spec = structs.replace(SPEC, settings=config, longest_entity=9)
    chances = np.array([[1 - p, p] for p in (0.9, 0.8, 0, 0, 0.4)])
    offsets = np.array([[0, np.log(3.4)], [-1, np.log(1.6)], *[[0, 0]] * 3])
    found = decode(lambda *_: (chances, offsets), {"lengths": np.array([5])}, spec, 0.3)
    assert sorted((span.first, span.last) for span in found) == wanted


def test_the_location_loss_is_averaged_per_gold():
    offsets = torch.tensor([[0.5, 0.0], [0.0, 3.0], [1.0, -1.0]])
    loss = location_loss(offsets, torch.zeros(3, 2), torch.tensor([2, 2, 0]))
    assert loss.item() == (0.125 + 2.5) / 2 + (0.5 + 0.5)


@given(labelled, length_sets, st.sampled_from([0.1, 0.6, 0.7, 1]), st.booleans(), st.booleans())
def test_matching_agrees_with_a_loop(entities, lengths, gamma, add_gold, every):
    config = BoxesConfig(tuple(lengths), add_gold, gamma=gamma, match_every_gold=every)
    gold = rows_of(entities)
    boxes, is_added = training_boxes(np.array([9, 9]), gold, config)
    wanted = {s for s in SPANS if s[2] - s[1] + 1 in lengths} | {s for s, _ in entities if add_gold}
    assert sorted(map(tuple, boxes.tolist())) == sorted(wanted)
    expected = []
    for box in boxes:
        best = max(range(len(gold)), key=lambda number: iou(box, gold[number]), default=None)
        expected.append(best if best is not None and iou(box, gold[best]) >= gamma else UNMATCHED)
    proposed = np.flatnonzero(~is_added)
    for number, entity in enumerate(gold if every else []):
        free = [box for box in proposed if expected[box] == UNMATCHED and iou(boxes[box], entity)]
        if free and all(expected[box] != number for box in proposed):
            expected[max(free, key=lambda box: iou(boxes[box], entity))] = number
    assert match(boxes, is_added, gold, config).tolist() == expected


@given(labelled, st.sampled_from(["blind", "per-class", "soft"]), st.sampled_from([0, 0.3, 0.6, 1]))
def test_suppression_agrees_with_the_papers_loop(entities, kind, limit):
    boxes = rows_of(entities)
    scores = np.random.default_rng(len(boxes)).uniform(0.1, 1, len(boxes))
    expected, waiting = scores.copy(), set(range(len(boxes)))
    while waiting:
        best = max(waiting, key=expected.__getitem__)
        waiting.remove(best)
        for other in waiting if expected[best] else ():
            competes = kind != "per-class" or boxes[best, 3] == boxes[other, 3]
            if competes and iou(boxes[best], boxes[other]) > limit:
                expected[other] *= 0.6 if kind == "soft" else 0
    config = BoxesConfig(nms=kind, nms_lambda=limit)
    assert suppress(boxes, scores, config).tolist() == pytest.approx(expected.tolist())


@given(st.integers(0, 999), st.integers(1, 9), st.integers(1, 9))
def test_each_end_pairs_with_its_nearest_starts(seed, longest, most):
    marks = np.random.default_rng(seed).random((2, 9, 2)) < 0.4
    expected = []
    for window, last in product(range(2), range(9)):
        near = [t for t in range(last, max(last - longest, -1), -1) if marks[window, t, 0]]
        expected += [[window, first, last] for first in near[:most] if marks[window, last, 1]]
    assert pairings(marks, longest, most).tolist() == expected


@given(labelled)
def test_crossing_spans_are_dropped_shortest_first(entities):
    spans = {TokenSpan(first, last + 1, str(label)) for (_, first, last), label in entities}
    kept = []
    for span in sorted(spans, key=lambda span: (span.start - span.end, span)):
        pairs = [pair for other in kept for pair in ((span, other), (other, span))]
        if not any(a.start < b.start < a.end < b.end for a, b in pairs):
            kept.append(span)
    assert without_crossing(spans) == kept


def test_merged_units_remember_their_tokens():
    units, rows, weights = Units.of_tokens(np.array([3, 5])).merged(
        np.array([[1, 1, 2], [1, 3, 3]])
    )
    assert (rows.tolist(), units.lengths.tolist()) == ([1], [4])
    assert (weights @ np.arange(5)).tolist() == [[0, 1.5, 3, 4]]
    units = units.merged(np.array([[0, 0, 1]]))[0]
    assert (units.window.tolist(), units.first.tolist()) == ([1], [[0, 3, 4]])
    assert units.last.tolist() == [[2, 3, 4]]

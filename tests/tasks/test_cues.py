import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from nestner.features.batch import batch_of
from nestner.tasks.attributes.cues import cues
from nestner.training.data.examples import Example

KINDS = {"No": {0}, "negative": {0, 1}, "excluded": {1}, "if": {2}, "pain": set(), "but": set()}
rows = st.lists(st.tuples(st.sampled_from(list(KINDS)), st.booleans()), min_size=1, max_size=7)


def walked(row, token, step):
    reaches, nearness = [0.0] * 3, [0.0] * 3
    other = token + step
    while 0 <= other < len(row) and row[other][0] != "but" and not row[max(other, other - step)][1]:
        for kind in KINDS[row[other][0]]:
            reaches[kind], nearness[kind] = 1, max(nearness[kind], abs(other - token) ** -0.5)
        other += step
    return reaches + nearness


@given(st.lists(rows, min_size=1, max_size=3))
def test_a_cue_reaches_as_far_as_its_clause_and_its_line(batch):
    windows = [
        Example([word for word, _ in row], [n for n, each in enumerate(row) if n and each[1]], [])
        for row in batch
    ]
    for row, found in zip(batch, cues(batch_of(windows))["cues"], strict=True):
        expected = [walked(row, token, -1) + walked(row, token, 1) for token in range(len(row))]
        np.testing.assert_allclose(found[: len(row)], expected, rtol=1e-6)


def test_a_field_that_is_answered_with_a_cue_has_that_cue_before_it():
    text = "Rash : No Cough : Yes Pain : no change Fever : none"
    form = Example(text.split(), [3, 6, 10], [])
    negates_next = cues(batch_of([form]), reads_forms=True)["cues"][0, :, 0]
    names = {form.words[token]: negates_next[token] for token in (0, *form.breaks)}
    assert names == {"Rash": 1, "Cough": 0, "Pain": 0, "Fever": 1}
    assert not cues(batch_of([form]))["cues"][0, 0, 0]

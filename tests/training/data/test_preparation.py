from collections import Counter
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nestner import Document, Entity
from nestner.architectures.presets import resolve
from nestner.config.settings import TrainingConfig
from nestner.training.data.corpus import prepare, split_off_dev
from nestner.training.data.epochs import epoch_batches
from nestner.training.schedule import rate_factor


@given(st.integers(0, 999), st.integers(2, 700), st.sampled_from([0, 0.5, 0.9]))
def test_cutting_and_joining_lose_no_token_and_move_no_entity(seed, length, join_rate):
    random = Random(seed)
    words = ["." if random.random() < 0.05 else f"Word{n}" for n in range(length)]
    text, tokens = "", []
    for word in words:
        tokens.append((len(text), len(text) + len(word)))
        text += word + random.choice("         \n")
    starts = random.choices(range(length), k=1 + length // 20)
    entities = [
        Entity(tokens[start][0], tokens[min(start + random.randrange(45), length - 1)][1], "X")
        for start in starts
    ]
    document = Document(text, entities)
    examples = prepare([document], [document], resolve()).examples
    config = TrainingConfig(batch_tokens=100, join_rate=join_rate)
    rows = [row for batch in epoch_batches(examples, config, random) for row in batch]
    assert Counter(word for row in rows for word in row.words) == Counter(words)
    assert sorted(row.words[span.start : span.end] for row in rows for span in row.spans) == sorted(
        entity.text.split() for entity in document.entities
    )


def test_recased_copies_come_on_top_of_the_text_and_keep_its_entities():
    documents = [Document(f"In Oslo {n}", [Entity(3, 7, "LOC")]) for n in range(400)]
    examples = prepare(documents, documents, resolve()).examples
    config = TrainingConfig(batch_tokens=100, join_rate=0, recase_rate=0.5)
    rows = [row for batch in epoch_batches(examples, config, Random(0)) for row in batch]
    marked = Counter(row.words[span.start] for row in rows for span in row.spans)
    assert marked["Oslo"] == 400
    assert marked == pytest.approx({"Oslo": 400, "OSLO": 100, "oslo": 100}, abs=30)


@pytest.mark.parametrize("seed", range(10))
def test_the_dev_part_shares_no_text_and_takes_no_label_away(seed):
    labels = [*"AAAAAAAAAA", *"BCDEFGHIJK"]
    documents = [Document(f"text {n}", [Entity(0, 4, label)]) for n, label in enumerate(labels)]
    train, dev = split_off_dev(documents * 2, 0.2, seed)
    assert (len(train), len(dev)) == (32, 8)
    assert not {document.text for document in train} & {document.text for document in dev}
    assert {document.entities[0].label for document in train} == set(labels)


def test_a_single_document_is_its_own_dev_data_with_a_warning(caplog):
    documents = [Document("Oslo", [Entity(0, 4, "LOC")])]
    assert split_off_dev(documents, 0.1, 0) == (documents, documents)
    assert "far too high" in caplog.text


def test_only_a_near_time_limit_changes_the_rate():
    assert all(rate_factor(done / 10, 0.69) == rate_factor(done / 10, 0) for done in range(11))
    assert rate_factor(0.1, 0.99) < 0.05 < rate_factor(0.1, 0)


def test_entities_that_snap_to_the_same_tokens_are_learned_once():
    document = Document("New Yorker", [Entity(0, 8, "X"), Entity(0, 10, "X")])
    (example,) = prepare([document], [document], resolve("mlc")).examples
    assert example.spans == [(0, 2, "X")]

"""Cutting documents into passages."""

import textwrap

from hypothesis import given
from hypothesis import strategies as st

from nestner import Coverage, Document, Entity
from nestner.text.passages import passages
from nestner.text.tokens import words_of

SENTENCES = [f"The crew of boat {n} rowed out to the reef before dawn." for n in range(9)]


def texts(text, words):
    return [" ".join(each.text.split()) for each in passages(Document(text), words)]


def test_wrapped_text_is_cut_at_sentences_and_paragraphs():
    first, second = " ".join(SENTENCES[:4]), SENTENCES[4]
    book = f"CHAPTER I\n\n{textwrap.fill(first, 40)}\n\n{second}\r\n\r\n{SENTENCES[5]}\n"
    assert texts(book, 20) == [
        " ".join(["CHAPTER I", *SENTENCES[:2]]),
        " ".join(SENTENCES[2:4]),
        *SENTENCES[4:6],
    ]


def test_a_short_last_sentence_stays_with_its_paragraph():
    assert texts(f"{SENTENCES[0]} {SENTENCES[1]} They sank.", 10)[-1].endswith("dawn. They sank.")


def test_a_short_document_is_kept_as_it_is():
    document = Document(f" {SENTENCES[0]}\n", id="log")
    assert list(passages(document)) == [document]
    assert len(list(passages(Document(" ".join(SENTENCES)), 0))) == 1
    assert list(passages(Document(" \n"))) == []


def test_text_with_no_full_stop_is_still_cut():
    assert {len(each.split()) for each in texts("one two three, " * 30, 4)} == {15}
    assert max(map(len, texts("南京大学" * 100, 10))) == 50


def test_a_passage_of_a_passage_knows_its_place_in_the_document():
    book = Document(" ".join(SENTENCES), id="book", annotated=Coverage(["A"], [(0, 120)]))
    part = next(passages(list(passages(book, 24))[1], 10))
    start = book.text.index(SENTENCES[2])
    assert part.meta == {"passage_of": "book", "passage_start": start}
    assert part.id == f"book:{start}-{start + len(SENTENCES[2])}"
    assert part.annotated == Coverage(["A"], [(0, 120 - start)])


@given(
    st.lists(st.sampled_from(["Ab", "c", ". ", " ", "\n", "\n\n", "南", "。", ","]), max_size=80),
    st.integers(1, 6),
    st.randoms(),
)
def test_no_word_and_no_entity_is_lost(pieces, words, random):
    text = "".join(pieces)
    letters = [at for at, each in enumerate(text) if not each.isspace()]
    ends = [sorted(random.choices(letters, k=2)) for _ in range(2 * bool(letters))]
    document = Document(text, [Entity(first, last + 1, "A") for first, last in ends])
    parts = [(each.meta.get("passage_start", 0), each) for each in passages(document, words)]
    assert all(text[at:].startswith(each.text) for at, each in parts)
    assert [word for _, each in parts for word in words_of(each.text)] == words_of(text)
    found = [(e.start + at, e.end + at) for at, each in parts for e in each.entities]
    assert found == [(e.start, e.end) for e in document.entities]

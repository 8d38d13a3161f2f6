"""From a language model's strings to spans."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nestner import Document
from nestner.teachers.llm.placing import Listed, place


def placed(text, *strings):
    """A string may end in its label, after a slash."""
    listed = [Listed(*f"{each}/X".split("/")[:2]) for each in strings]
    entities = Document(text, place(Document(text), listed)[0]).entities
    return [(e.start, e.text) if e.label == "X" else (e.start, e.text, e.label) for e in entities]


@pytest.mark.parametrize(
    ("text", "string", "expected"),
    [
        ("the IL - 2 gene", "IL-2", "IL - 2"),
        ("the NF-kappa B site", "NF kappa B", "NF-kappa B"),
        ("in New\r\nYork now", "New York", "New\r\nYork"),
        ("THE PEQUOD sailed", "Pequod", "PEQUOD"),
        ("at St. Mary’s today", "St. Mary's", "St. Mary’s"),
        ("nach Zu\u0308rich", "Zürich", "Zu\u0308rich"),
        ("nach Zürich", "Zurich", "Zürich"),
        ("the Pequod sailed", '"Pequod".', "Pequod"),
        ("Berlins Museen", "Berlin", "Berlins"),
        ("a renal tumour grew", "renal tumor", "renal tumour"),
        ("🚀 他在南京大学", "南京", "南京"),
        ("C++ and C", "C++", "C++"),
    ],
)
def test_a_slightly_altered_string_is_placed(text, string, expected):
    assert placed(text, string) == [(text.index(expected), expected)]


@pytest.mark.parametrize(
    "string", ["interleukin-4 gene", "Iraq", "leukin", "", " ", "?", "Iran " * 2000]
)
def test_another_string_is_not(string):
    listed = [Listed(string, "X")]
    assert place(Document("The interleukin-2 gene in Iran"), listed) == ([], listed)


def test_strings_nest_and_share_a_span():
    assert placed("the Bank of Oslo", "Bank of Oslo", "Oslo", "Oslo/CITY") == [
        (4, "Bank of Oslo"),
        (12, "Oslo", "CITY"),
        (12, "Oslo"),
    ]


def test_a_string_that_is_listed_once_is_marked_wherever_it_stands_alone():
    assert placed("Oslo, Oslo Bank, Oslo", "Oslo", "Oslo Bank/ORG") == [
        (0, "Oslo"),
        (6, "Oslo Bank", "ORG"),
        (17, "Oslo"),
    ]


def test_the_order_tells_repeats_apart():
    text = "Paris met Ann in Paris"
    assert placed(text, "Paris/PER", "Ann", "Paris/LOC") == [
        (0, "Paris", "PER"),
        (10, "Ann"),
        (17, "Paris", "LOC"),
    ]
    assert placed("May I see Ann, Ann or May", "Ann", "Ann", "May")[-1] == (22, "May")
    assert (0, "May") not in placed("May I see Ann, Ann or May", "Ann", "Ann", "May")


def test_case_is_ignored_only_where_it_must_be():
    assert placed("Tell us of the US", "US") == [(15, "US")]
    assert placed("The king saw the king", "the king", "the king") == [
        (0, "The king"),
        (13, "the king"),
    ]


_words = st.lists(st.sampled_from(["a", "bb", "Cc", "-", "南"]), min_size=1, max_size=12)


@given(_words, st.lists(st.tuples(st.integers(0, 11), st.integers(1, 3)), max_size=6))
def test_every_listed_mention_gets_a_place_with_its_own_words(words, spans):
    strings = [
        " ".join(words[at : at + size]) for at, size in set(spans) if at + size <= len(words)
    ]
    found = [text for _, text in placed(" ".join(words), *strings)]
    assert set(found) == set(strings)
    assert all(found.count(each) >= strings.count(each) for each in strings)

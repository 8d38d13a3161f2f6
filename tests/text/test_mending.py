"""Untidy text gives the words of the clean text, with offsets into its own."""

from random import Random

import pytest

from nestner import Document
from nestner.text.windows import whole_paragraphs, windows


def window(text, **given):
    (only,) = whole_paragraphs(Document(text, **given))
    return only


@pytest.mark.parametrize(
    "inside", ["\u200b", "\ufeff", "\u200e\u200b", "\u00ad", "\u00ad\n", "-\n", "- \r\n  ", "‐\n"]
)
def test_a_broken_word_is_one(inside):
    text = f"Die Stadt Augs{inside}burg, seit je{inside}her"
    found = window(text)
    assert found.words == ["Die", "Stadt", "Augsburg", ",", "seit", "jeher"]
    assert text[slice(*found.offsets[2])] == f"Augs{inside}burg"
    assert found.breaks == []


@pytest.mark.parametrize(
    "text",
    ["IL-\n2", "NF-\nkappa", "anti-\nCD4", "T-\ncell", "a -\nlist", "他\u200b在", "TNF\u200bα"],
)
def test_what_is_not_one_word_stays_apart(text):
    (plain,) = whole_paragraphs(Document(text), rules=0)
    assert window(text) == plain


def test_a_corpus_own_tokens_are_not_joined():
    assert window("ab\u200bcd", tokens=[(0, 2), (3, 5)]).words == ["ab", "cd"]


@pytest.mark.parametrize(("prefix", "name"), [("ب", "بيروت"), ("وب", "دمشق"), ("וב", "לונדון")])
def test_a_name_has_the_same_tokens_after_a_prefix(prefix, name):
    assert window(prefix + name).words == [*prefix, *window(name).words]


@pytest.mark.parametrize("seed", range(30))
def test_invisible_characters_change_no_word(seed):
    random = Random(seed)
    clean = "".join(random.choices(["ab", "Ü", "7", " ", "-", ".", "α", "他", "\n"], k=150))
    clean = clean.replace("-\n", "-")
    dirty = "".join(each + random.choice(["", "\u200b"]) * each.isalnum() for each in clean)
    found, wanted = (list(windows(Document(text), 16, 1)) for text in (dirty, clean))
    assert [each.words for each in found] == [each.words for each in wanted]

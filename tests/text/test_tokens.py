import unicodedata

import pytest
import regex
from hypothesis import given, settings
from hypothesis import strategies as st

from nestner.text.tokens import tokenize

TRICKY = "aZ9 -.\n\r\t\u00ad\u200b\u200d\u0301\ufe0f\u20e3éκж南ですーสีसीता्한🚀👩🏽🇳🇴\ufffd"
texts = st.text(TRICKY, max_size=30) | st.text(max_size=20)


def words(text, given=None):
    return [text[start:end] for start, end in tokenize(text, given)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("anti-CD4 (IL-2).", "anti - CD4 ( IL - 2 ) ."),
        ("TNFα 500mg", "TNF α 500 mg"),
        ("सीता दिल्ली गई", "सीता दिल्ली गई"),
        ("他在南京大学读AI。", "他 在 南 京 大 学 读 AI 。"),
        ("서울에서", "서 울 에 서"),
        ("Cafe\u0301 Rene\u0301", "Cafe\u0301 Rene\u0301"),
        ("Ber\u00adlin \u00ad \u200b Bonn", "Ber\u00adlin Bonn"),
        ("\ufeffHi👩🏽‍🔬🇳🇴!", "Hi 👩🏽‍🔬 🇳🇴 !"),
        ("می\u200cروم", "می\u200cروم"),
    ],
)
def test_cuts(text, expected):
    assert words(text) == expected.split(" ")


def test_given_tokens_are_cut_further_and_never_joined():
    assert words("Berlinreise IL-2", [(0, 6), (6, 11), (12, 16)]) == [
        *("Berlin", "reise"),
        *("IL", "-", "2"),
    ]


@given(texts)
@settings(max_examples=400)
def test_every_letter_and_digit_is_in_one_token_and_no_grapheme_is_cut(text):
    tokens = list(tokenize(text))
    covered = [index for start, end in tokens for index in range(start, end)]
    assert covered == sorted(set(covered))
    assert {index for index, char in enumerate(text) if char.isalnum()} <= set(covered)
    # A mark on a space or on an invisible character has no letter to stay with.
    graphemes = [m for m in regex.finditer(r"\X", text) if not regex.match(r"[\s\p{Cf}]", m[0])]
    inside = {offset for match in graphemes for offset in range(match.start() + 1, match.end())}
    assert inside.isdisjoint(offset for token in tokens for offset in token)


@given(st.text(st.characters(max_codepoint=127), max_size=30), st.integers(0, 5))
@settings(max_examples=300)
def test_the_quick_way_for_ascii_cuts_as_the_general_one(text, start):
    general = list(tokenize(f"{text} é", None, min(start, len(text))))[:-1]
    assert list(tokenize(text, None, min(start, len(text)))) == general


@given(texts)
def test_spaces_between_tokens_change_nothing(text):
    assert words(" ".join(words(text))) == words(text)


@given(st.text("aé ñÅ한が-1", max_size=20))
def test_composed_and_decomposed_text_is_cut_alike(text):
    decomposed = unicodedata.normalize("NFD", text)
    assert [unicodedata.normalize("NFC", word) for word in words(decomposed)] == words(text)

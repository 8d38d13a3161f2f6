"""Texts that break other tools. A model overfitted on them must return exactly their spans."""

import unicodedata

import pytest
from tiny import until_memorised

import nestner
from nestner import Document, Entity

TITLE = " ".join(f"{word}{number}" for number in range(10) for word in ("Of", "the", "old", "sea"))
LIBRARY = [(0, 23, "ORG"), (0, 15, "ORG"), (0, 4, "LOC")]


def case(text, *spans, **given):
    return Document(text, [Entity(*span) for span in spans], **given)


def library_after(words):
    shift = 5 * words
    spans = [(start + shift, end + shift, label) for start, end, label in LIBRARY]
    return case("rain " * words + "Oslo University Library" + " rain" * 50, *spans)


CASES = {
    "crlf": case("Seen.\r\nOk.\r\nQuito won", (12, 17, "LOC")),
    "combining marks": case("Cafe\u0301 Rene\u0301 opens", (0, 11, "ORG"), (6, 11, "PER")),
    "vowel signs": case("सीता दिल्ली गई", (5, 11, "LOC")),
    "case changes length": case("İİ met Ada", (7, 10, "PER")),
    "two spaces": case("to  Accra", (4, 9, "LOC")),
    "invisible token": case(
        "Bo \u200b visits Kyiv",
        *((0, 2, "PER"), (12, 16, "LOC")),
        tokens=[(0, 2), (3, 4), (5, 11), (12, 16)],
    ),
    "odd characters": case("Ulm \u00ad \ufffd \ue000 Bonn", (0, 3, "LOC"), (10, 14, "LOC")),
    "lone surrogate": case("\ud83d Lima", (2, 6, "LOC")),
    "no spaces": case("他在南京大学读AI。", (2, 6, "ORG"), (2, 4, "LOC")),
    "after a hyphen": case("anti-CD4 cells", (5, 8, "TEST")),
    "long entity": case(f"Read {TITLE} today", (5, 5 + len(TITLE), "WORK")),
    "shared span": case("HIV test", (0, 3, "DISEASE"), (0, 3, "ABBR"), (0, 8, "TEST")),
    "crossing": case("acute renal failure", (0, 11, "DISEASE"), (6, 19, "DISEASE")),
    "same label nested": library_after(20),
    "over a line end": case("Port\nLouis", (0, 10, "LOC")),
    "over a full stop": case("Insuf. Renal seen", (0, 12, "DISEASE")),
    "zero-width space": case("Augs\u200bburg won", (0, 9, "LOC")),
    "hyphenated": case("to Frank-\nfurt", (3, 14, "LOC")),
    "Arabic prefix": case("الطقس جميل ببيروت", (12, 17, "LOC")),
    "Hebrew prefixes": case("גר ובלונדון", (5, 11, "LOC")),
    "after many sentences": case("It rained. " * 8 + "Then Nairobi called.", (93, 100, "LOC")),
}


@pytest.fixture(scope="module")
def tagger(tmp_path_factory):
    documents = list(CASES.values())
    output = tmp_path_factory.mktemp("cases") / "model"
    with until_memorised():
        return nestner.train(documents * 3, documents, output=output, threads=1)


@pytest.mark.parametrize("name", CASES)
def test_the_default_settings_learn(tagger, name):
    assert tagger(CASES[name].with_entities([])) == CASES[name]


def test_composed_text_gets_the_same_entities(tagger):
    text = CASES["combining marks"].text
    composed = tagger(unicodedata.normalize("NFC", text)).entities
    assert [(e.text, e.score) for e in composed] == [
        (unicodedata.normalize("NFC", e.text), e.score) for e in tagger(text).entities
    ]
    assert len(composed) == 2


def test_a_long_text_is_not_truncated(tagger):
    document = tagger("It rained. " * 400 + "Then Nairobi called.")
    assert document.entities == (Entity(4405, 4412, "LOC"),)


def test_nested_entities_survive_every_window_edge(tagger):
    gold = [library_after(words) for words in range(290, 400)]
    assert list(tagger.pipe(document.text for document in gold)) == gold


def test_empty_texts_keep_their_places(tagger):
    texts = ["", " \n", "\u200b", "to  Accra"]
    found = [(document.text, len(document.entities)) for document in tagger.pipe(texts)]
    assert found == list(zip(texts, [0, 0, 0, 1], strict=True))
    assert list(tagger.pipe([])) == []

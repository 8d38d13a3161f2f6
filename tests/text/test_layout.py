import re
import textwrap
from dataclasses import replace
from itertools import pairwise
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nestner import Document, Entity
from nestner.architectures.presets import resolve
from nestner.architectures.reach import unreachable
from nestner.steps.layout import Layout
from nestner.text import markup
from nestner.text.alignment import Mark, TokenSpan
from nestner.text.rules import MENDING
from nestner.text.windows import whole_paragraphs
from nestner.training.data.examples import Example, Unannotated
from nestner.training.data.lists import lists


def read(text, *rules):
    return " ".join(w for each in whole_paragraphs(Document(text), *rules) for w in each.words)


def after_breaks(text, *rules):
    return [w.words[token] for w in whole_paragraphs(Document(text), *rules) for token in w.breaks]


def marked(text, **labels):
    entities = [Entity(text.index(s), text.index(s) + len(s), n) for n, s in labels.items()]
    return Document(text, entities)


@pytest.mark.parametrize(
    "form",
    ["**{}**", "*{}*", "_{}_", "__{}__", "***{}***", "**_{}_**", "`{}`", "~~{}~~", "<b>{}</b>"],
)
def test_markup_is_not_read(form):
    text = (
        f"{form.format('Nora Quist')}'s firm ({form.format('Siemens')}) is in {form.format('A')}."
    )
    assert read(text) == "Nora Quist ' s firm ( Siemens ) is in A ."
    assert read(text, MENDING) != read(text)


@pytest.mark.parametrize(
    "text",
    [
        "HLA-A*0201 and HLA-B*27",
        "CYP2D6 *1/*4 or *2/*17, CYP2C19*2 and *3",
        "*p<0.05, **p<0.01, ***p<0.001 (0.3*, 0.4**)",
        "Mr. ___ saw Dr. ___ on ____",
        "NM_000546 and snake_case_name, 2 * 3 * 4",
        "Ca<sup>2+</sup> <5 mg, a <b and c> d",
        "2 tabs @ night, 5mg@0800, mg/dl, @anna",
        "`` quoted '' and `this' or `that'",
        "[3H](thymidine) and Amazon.com",
        "* one\n* two",
    ],
)
def test_signs_with_other_uses_stay(text):
    assert read(text) == read(text, MENDING)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Ask anna.o'neill+x@mail.example.co.uk.", "Ask @@ ."),
        ("Anna <anna_w@example.org>, josé@example.es", "Anna < @@ > , @@"),
        ("(see https://example.com/a_(b)/_c_?d=e), **www.example.org**!", "( see :// ) , :// !"),
        ("Oslo | linkedin.com/in/nora", "Oslo | ://"),
        ("[Nora Quist](https://example.com/nora) left", "Nora Quist ( :// ) left"),
        ('<a href="https://example.com">Nora</a>', ":// Nora"),
        ("见https://example.com/a北京", "见 :// 北 京"),
    ],
)
def test_an_address_is_one_token(text, words):
    assert read(text) == words


PIECES = [
    "*",
    "**",
    "_",
    " ",
    "\n",
    "a",
    "é",
    "@",
    "b.com",
    "/",
    "www.",
    "http://",
    "<b>",
    "[",
    "](",
]


@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_the_quick_signs_miss_nothing_and_tokens_stay_in_order(text):
    slow = [each.span() for each in markup._ADDRESS.finditer(text)]
    assert list(markup.addresses(text, 0, len(text))) == slow
    if slow or markup.markup(text, 0, len(text)):
        assert markup.may_have_markup(text, 0, len(text))
    tokens = [token for each in whole_paragraphs(Document(text)) for token in each.offsets]
    assert all(left[1] <= right[0] for left, right in pairwise(tokens))
    letters = {each.start() for each in re.finditer("[aé]", text)}
    assert letters <= {at for token in tokens for at in range(*token)}


@pytest.mark.parametrize(
    "text",
    [
        "Oslo\nBergen\nLondon\nParis",
        "Name: Nora Quist\nEmployer: Siemens\nCity: Leeds",
        "Customers:\n1. Google\n2. Microsoft\n3. Siemens",
        "Harlow Analytics Inc.\nBrightwater Holdings\nBank of Oslo Ltd.",
        "West Virginia Intercollegiate Athletic Conference\nNCAA Division II\n"
        "National Aerospace Education Center of the Northern Region\nBridgeport",
        "chest pain on exertion\nshortness of breath\nswelling of the ankles",
        "- a long item that goes on and on, for more than fifty letters\n" * 3,
        "Reason: a long field that goes on and on, for more than fifty letters\n" * 3,
    ],
)
def test_the_lines_of_lists_and_forms_are_not_wrapped(text):
    assert len(after_breaks(text)) == len(text.splitlines()) - 1
    assert len(after_breaks(text, MENDING)) < len(text.splitlines()) - 1


def test_gold_inside_an_address_is_counted():
    document = marked("Ask anna@example.org or bo@example.org", PER="anna", MAIL="bo@example.org")
    (reach,) = unreachable([document], {"fast": resolve()}).values()
    assert reach.missed == {"start or end inside an e-mail address or a URL": 1}


def test_only_the_labels_that_the_gold_shows_cross_lines_or_hold_addresses():
    text = "Employer: Siemens\nCity: Leeds\nMail: a@example.org"
    gold = marked(text, ADDRESS="Siemens\nCity", MAIL="a@example.org", ORG="Siemens")
    step = Layout(**Layout.planned(resolve(), [gold], (), None))
    wrong = marked(text, ORG="Siemens\nCity", PER="a@example.org")
    assert step(gold.with_entities([*gold.entities, *wrong.entities])) == gold
    wrapped = textwrap.fill("The board met with Nora Quist on an ordinary Monday.", 24)
    assert step(marked(wrapped, PER="Nora\nQuist")).entities
    assert Layout.planned(resolve(settings={"encoder.text_rules": 1}), [gold], (), None) is None


def test_made_up_lists_keep_the_gold_and_what_a_task_needs():
    bank, oslo, rash = TokenSpan(1, 4, "ORG"), TokenSpan(3, 4, "LOC"), TokenSpan(1, 2, "SIGN")
    firm = Example(["The", "Bank", "of", "Oslo", "failed", "."], [], [bank, oslo])
    firm = replace(firm, soft_targets={oslo: 0.7}, unannotated=[Unannotated(3, 6, ())])
    negated = {"attributes": [Mark((rash,), 1.0, {("Negated", True): 1.0})]}
    finding = Example(["no", "rash", "."], [], [rash], marks=negated)
    rows = list(lists([firm, finding] * 40, 1.0, Random(0)))
    assert sum(len(row.breaks) + 1 for row in rows) == 80
    assert {"-", "1", "Failed", "Bank"} <= {row.words[0] for row in rows}
    for row in rows:
        found = {(" ".join(row.words[s.start : s.end]), s.label) for s in row.spans}
        assert found <= {("Bank of Oslo", "ORG"), ("Oslo", "LOC"), ("rash", "SIGN")}
        assert len(row.spans) == 2 * row.words.count("Oslo") + row.words.count("rash")
        marks = row.marks.get("attributes", [])
        assert [row.words[m.extent[0] - 1] for m in marks] == ["no"] * row.words.count("rash")
        for unsure in (row.soft_targets, row.unannotated):
            assert [row.words[each.start] for each in unsure] == ["Oslo"] * row.words.count("Oslo")

"""Relations on the terminal, on the pages, in the errors and in an index."""

import csv
import io

import pytest
from rich.console import Console

import nestner
from nestner import Document, Entity
from nestner.relations import Relation, with_relations
from nestner.views.html import document_fragment
from nestner.views.terminal import draw

CANCER, LUNG, RASH = Entity(0, 11, "Disease"), Entity(0, 4, "Organ"), Entity(20, 24, "Sign")
BARE = Document("lung cancer. It has rash.", [CANCER, LUNG, RASH], id="a")
GOLD = with_relations(BARE, [Relation(CANCER, "Site", LUNG), Relation(CANCER, "<i>Has", RASH)])
FOUND = with_relations(BARE, [Relation(LUNG, "<i>Has", RASH, 0.7)])


@pytest.mark.parametrize(
    ("encoding", "row"),
    [("utf-8", "  lung ─<i>Has 0.70→ rash"), ("ascii", "  lung -<i>Has 0.70-> rash")],
)
def test_the_terminal_writes_them_under_their_line(encoding, row):
    screen = io.TextIOWrapper(io.BytesIO(), encoding)
    draw(FOUND, Console(file=screen, width=60))
    screen.seek(0)
    assert screen.read().splitlines()[-2] == row


def test_a_page_has_an_arrow_after_the_head():
    page = document_fragment(FOUND)
    assert page.index('data-label="Organ"') < page.index('data-scored="─&lt;i&gt;Has 0.70→ rash"')
    assert "<i>" not in page
    assert "Relations" not in document_fragment(BARE)


def test_the_errors_are_listed_everywhere(tmp_path, cli):
    gold, found, page, errors = (tmp_path / x for x in ("g.jsonl", "f.jsonl", "r.html", "e.csv"))
    nestner.write([GOLD], gold)
    nestner.write([FOUND], found)
    printed = cli("evaluate", gold, "--pred", found, "--report", page, "--errors", errors).out
    assert "Examples: relation between unrelated entities (1 of 1)" in printed
    assert "(overlapping)" in printed
    rows = list(csv.DictReader(errors.read_text("utf-8-sig").splitlines()))
    assert [row["gold_text"] or row["predicted_text"] for row in rows] == [
        "lung cancer ─Site→ lung",
        "lung ─<i>Has→ rash",
        "lung cancer ─<i>Has→ rash",
    ]
    assert page.read_text().count('"kind":"relation-') == 3


def test_an_index_counts_them_though_nested_or_in_two_sentences(tmp_path, cli):
    pairs = nestner.build_index([GOLD, GOLD], pairs="sentence").pairs
    assert [(x.first.name, x.second.name, x.relations, x.reverse_relations) for x in pairs] == [
        ("lung", "lung cancer", {}, {"Site": 2}),
        ("lung cancer", "rash", {"<i>Has": 2}, {}),
    ]
    nestner.write([GOLD], tmp_path / "gold.jsonl")
    assert '"Site (1)"' in cli("index", tmp_path / "gold.jsonl", "--pairs").out

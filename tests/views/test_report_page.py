import pytest
from browser import assert_readable, chromium, page  # noqa: F401
from evaluation.builders import document

from nestner.evaluation.api import compare
from nestner.views.report.page import report_page

MARKUP = "</script><img src=x onerror=alert(1)><!--"


@pytest.fixture
def show(page, tmp_path):  # noqa: F811
    def open_report(gold, systems, title="gold"):
        path = tmp_path / "report.html"
        path.write_text(report_page(compare(gold, systems, resamples=100), title), encoding="utf-8")
        page.goto(path.as_uri())
        return page

    return open_report


def test_markup_in_texts_labels_and_names_stays_text(show):
    text = f"🚀 {MARKUP} Bank of Oslo"
    end = len(text)
    gold = [document([(end - 12, end, MARKUP), (end - 4, end, "LOC")], text, id=MARKUP)]
    predicted = [document([(end - 12, end - 8, MARKUP), (end - 4, end, "LOC")], text)]
    tab = show(gold, {"<img src=x>": predicted, "other": gold}, MARKUP)
    assert tab.locator("img").count() == 0
    assert tab.title() == tab.locator("h1").text_content() == MARKUP
    assert tab.locator(".gold .nn-text").text_content() == text
    assert tab.locator(".nn-text .nn-entity").all_text_contents() == ["Bank of Oslo", "Bank"]
    assert tab.locator(".notes .nn-entity").all_text_contents() == ["Oslo", "Oslo"]
    assert tab.locator(".nn-tag").first.get_attribute("data-label") == MARKUP
    assert MARKUP in tab.locator("td").all_text_contents()
    widths = "bars => bars.slice(0, 2).map(bar => bar.style.width)"
    assert tab.locator(".bar i").evaluate_all(widths) == ["50%", "100%"]
    tab.locator("#kinds tr", has_text=MARKUP).get_by_role("link").first.click()
    tab.reload()
    assert (tab.input_value("#label"), tab.text_content("#shown")) == (MARKUP, "1–1 of 1")


def test_thousands_of_errors_are_filtered_and_drawn_a_page_at_a_time(show):
    versions = [
        [(0, 4, "LOC")],
        [(0, 4, "ORG")],
        [(0, 2, "LOC")],
        [],
        [(0, 4, "LOC"), (5, 8, "PER")],
    ]
    gold = [document(versions[0], f"Oslo and #{number}.") for number in range(1500)]
    predicted = [document(versions[number % 5], each.text) for number, each in enumerate(gold)]
    tab = show(gold, {"flawed": predicted, "perfect": gold})
    status, errors = tab.locator("#shown"), tab.locator("#errors li")
    assert (status.text_content(), errors.count()) == ("1–50 of 1,200", 50)

    tab.select_option("#label", label="LOC")
    assert status.text_content() == "1–50 of 900"
    tab.select_option("#kind", label="missed")
    tab.click("#next")
    assert status.text_content() == "51–100 of 300"
    assert "#253." in errors.first.text_content()
    assert set(tab.locator("#errors b").all_text_contents()) == {"missed"}
    tab.fill("#text", "#1498.")
    assert (status.text_content(), tab.is_disabled("#next")) == ("1–1 of 1", True)
    tab.select_option("#system", label="perfect")
    assert (status.text_content(), errors.count()) == ("No errors", 0)


@pytest.fixture
def genes(show):
    """Two systems. Only the old one finds T cells, and only the new one finds IL - 2."""
    texts = ["IL - 2 binds"] * 3 + ["IL-2 binds", "T cells grow", "p53 and IL - 2"]
    gold = [[(0, 6, "protein")]] * 3 + [[(0, 4, "protein")], [(0, 7, "cell")], [(0, 3, "DNA")]]
    old = [[], [], [(0, 6, "DNA")], [], gold[4], []]
    new = [*gold[:3], [], [(2, 7, "cell")], []]
    gold, old, new = (list(map(document, side, texts)) for side in (gold, old, new))
    return show(gold, {"/runs/old/model": old, "/runs/today/new/model": new})


def cells(tab, table):
    return [row.locator("th, td").all_text_contents() for row in tab.locator(f"{table} tr").all()]


def view(tab):
    filters = [tab.input_value(f"#{name}") for name in ("system", "kind", "label", "text")]
    return filters, [place.split()[1] for place in tab.locator("#errors b + bdi").all_inner_texts()]


def test_a_link_reload_and_back_give_the_view_that_the_filters_show(genes):
    everything = view(genes)
    genes.select_option("#kind", "missed")
    missed = view(genes)
    genes.locator("#text").press_sequentially("binds")
    searched, link = view(genes), genes.url
    assert searched == (["old/model", "missed", "", "binds"], ["1", "2", "4"])
    genes.reload()
    assert view(genes) == searched
    genes.goto("about:blank")
    for expected in searched, missed, everything:
        genes.go_back()
        assert view(genes) == expected
    genes.goto("about:blank")
    genes.goto(link + "&label=absent&page=9")
    assert view(genes) == searched
    assert genes.locator("#filters").bounding_box()["y"] == pytest.approx(0, abs=1)


def test_every_count_opens_as_many_errors(genes):
    assert cells(genes, "#kinds")[1:] == [
        ["all labels", "1", "0", "0", "4", "0", "5"],
        ["DNA", "1", "0", "0", "1", "0", "2"],
        ["protein", "1", "0", "0", "3", "0", "4"],
    ]
    assert cells(genes, "#recurring")[1:] == [["IL - 2", "missed, protein", "4"]]
    opened = genes.evaluate("""() => [...document.querySelectorAll("#summaries a")].map(link => {
        location.hash = link.hash;
        return [link.textContent, document.querySelectorAll("#errors li").length];
    })""")
    assert len(opened) == 14
    assert all(int(count) == listed for count, listed in opened)


def test_two_systems_have_short_names_all_ratios_and_the_entities_that_only_one_finds(genes):
    assert cells(genes, "section:first-of-type")[:3] == [
        ["metric", "system", "precision", "recall", "F1", "support"],
        ["overall", "old/model", "50.0", "16.7", "25.0", "6", ""],
        ["overall", "new/model", "75.0", "50.0", "60.0", "6", ""],
    ]
    assert cells(genes, "#alone") == [
        ["label", "old/model", "new/model"],
        ["all labels", "1", "3"],
        ["cell", "1", "0"],
        ["protein", "0", "3"],
    ]
    genes.select_option("#only", "old/model")
    assert view(genes) == (["new/model", "", "", ""], ["5"])
    assert_readable(genes)


def test_a_search_ignores_tokenising_and_lists_the_words_own_errors_first(genes):
    for words in "IL-2", "il - 2", "IL\u20112":
        genes.fill("#text", words)
        assert view(genes)[1] == ["1", "2", "3", "4", "6"]
    genes.fill("#text", "2bin")
    assert view(genes)[1] == []
    genes.select_option("#system", "new/model")
    genes.fill("#text", "s")
    assert view(genes)[1] == ["5", "4"]


def test_avoiding_a_false_entity_is_being_right_and_case_does_not_split_a_string(show):
    texts = ["Cells grow", "cells die", "CELLS live"]
    gold = [document([(6, 9, "B")], text) for text in texts]
    eager = [document([(0, 5, "A"), (6, 9, "B")], text) for text in texts]
    tab = show(gold, {"eager": eager, "right": gold})
    assert cells(tab, "#alone")[1:] == [["all labels", "0", "3"], ["A", "0", "3"]]
    assert [row[::2] for row in cells(tab, "#recurring")[1:]] == [["Cells", "3"]]


def test_a_link_that_is_pasted_into_an_open_tab_goes_to_its_list(genes):
    genes.goto(genes.url + "#kind=missed")
    genes.wait_for_function("() => scrollY > 0")
    assert genes.locator("#list").bounding_box()["y"] < genes.viewport_size["height"] / 2

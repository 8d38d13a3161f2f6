import pytest
from browser import chromium, page  # noqa: F401

import nestner
from nestner import Document, Entity
from nestner.views.html import documents_page


@pytest.fixture
def notes(tmp_path):
    bank = Document("Bank of Oslo <&>", [Entity(0, 12, "ORG"), Entity(8, 12, "LOC")], id="a1")
    nestner.write([bank, Document("南京", [Entity(0, 2, "LOC")])], tmp_path / "notes.jsonl")
    return tmp_path / "notes.jsonl"


def test_a_pipe_gets_the_drawing_without_colour(cli, notes, monkeypatch):
    monkeypatch.delenv("FORCE_COLOR", raising=False)
    outcome = cli("show", notes)
    assert outcome.code == 0
    assert outcome.out == (
        "a1\nBank of Oslo <&>\n        └──┘ LOC\n└── ORG ───┘\n\n南京\n└──┘ LOC\n\n"
    )


def test_other_formats_are_drawn_too(cli, tmp_path):
    (tmp_path / "a.conll").write_text("Port\tB-LOC\nLouis\tI-LOC\nwins\tO\n")
    assert cli("show", tmp_path / "a.conll").out.startswith("Port Louis wins\n")


def test_the_page_holds_every_document_under_one_legend(cli, notes, tmp_path):
    assert cli("show", notes, "-o", tmp_path / "notes.html").code == 0
    html = (tmp_path / "notes.html").read_text(encoding="utf-8")
    assert html.count('class="nn-text"') == 2
    assert html.count("<bdi>LOC</bdi> <span>2</span>") == 1
    assert " &lt;&amp;&gt;" in html


def test_the_page_never_replaces_annotations(cli, notes):
    before = notes.read_bytes()
    outcome = cli("show", notes, "-o", notes)
    assert outcome.code == 1
    assert "ends in .html" in outcome.err
    assert notes.read_bytes() == before


def test_a_bad_line_is_named_and_leaves_no_page(cli, notes, tmp_path):
    with notes.open("a") as stream:
        stream.write("{broken\n")
    outcome = cli("show", notes, "-o", tmp_path / "notes.html")
    assert outcome.code == 1
    assert "notes.jsonl, line 3" in outcome.err
    assert list(tmp_path.iterdir()) == [notes]


def test_a_label_keeps_its_colour_from_one_document_to_the_next(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("COLORTERM", "truecolor")
    monkeypatch.delenv("NO_COLOR", raising=False)
    entities = [Entity(0, 1, f"L{number}") for number in range(10)]
    documents = [Document("x", entities), *(Document("x", [each]) for each in entities)]
    nestner.write(documents, tmp_path / "a.jsonl")
    marks = [line for line in cli("show", tmp_path / "a.jsonl").out.splitlines() if "L" in line]
    assert "\x1b[" in marks[0]
    assert marks[:10] == marks[10:]


@pytest.fixture
def corpus(page, tmp_path):  # noqa: F811
    """A page of documents whose heights no guess could get right."""
    documents = [
        Document("some words\n" * (1 + number % 7 * 9), [Entity(0, 4, "A")], id=f"é #{number}")
        for number in range(400)
    ]
    (tmp_path / "a.html").write_text("".join(documents_page(documents, "a")), encoding="utf-8")
    page.goto((tmp_path / "a.html").as_uri())
    return page


def wait_for_place(tab, number, distance=0):
    """Until the address names the document, and it lies `distance` above the legend's edge."""
    tab.wait_for_function(
        """([id, distance]) => location.hash === `#${id}` && history.state && Math.abs(
            document.querySelector(".nn-legend").offsetHeight - distance
            - document.getElementById(id).getBoundingClientRect().top) < 2""",
        arg=[f"doc-%C3%A9%20%23{number}", distance],
    )


def test_each_document_has_an_address_that_end_reload_and_back_keep(corpus):
    corpus.locator("nav a").nth(202).click()
    wait_for_place(corpus, 202)
    link = corpus.url
    corpus.evaluate("scrollBy(0, 900)")
    corpus.wait_for_function("() => history.state.distance > 800")
    corpus.reload()
    wait_for_place(corpus, 202, 900)
    corpus.locator("nav a").nth(17).click()
    wait_for_place(corpus, 17)
    corpus.go_back()
    wait_for_place(corpus, 202, 900)
    corpus.keyboard.press("End")
    wait_for_place(corpus, 399)
    assert corpus.text_content("summary") == "Documents: 400 of 400"
    corpus.goto("about:blank")
    corpus.goto(link)
    wait_for_place(corpus, 202)


def test_on_a_phone_the_list_folds_away(corpus):
    corpus.set_viewport_size({"width": 360, "height": 640})
    corpus.locator("details:not([open]) summary").click()
    corpus.locator("nav a").nth(30).click()
    wait_for_place(corpus, 30)
    assert not corpus.locator("nav a").first.is_visible()


def test_documents_are_addressed_by_number_unless_all_ids_differ():
    html = "".join(documents_page([Document("a", id="x"), Document("b", id="x")], "a"))
    assert 'id="doc-1"' in html
    assert 'id="doc-2"' in html


def test_a_document_near_the_top_is_the_place_and_the_legend_does_not_move_it(corpus):
    corpus.locator("nav a").nth(202).click()
    wait_for_place(corpus, 202)
    corpus.evaluate("scrollBy(0, -10)")
    corpus.wait_for_function("() => history.state.distance < -8 || history.state.distance > 8")
    assert corpus.url.endswith("202")
    corpus.evaluate("scrollBy(0, 310)")
    wait_for_place(corpus, 202, 300)
    name = corpus.locator(".nn-legend bdi").bounding_box()
    corpus.mouse.click(name["x"] + 2, name["y"] + 2)
    assert not corpus.is_checked(".nn-legend input")
    wait_for_place(corpus, 202, 300)


def test_turning_a_phone_keeps_the_share_of_the_document_that_was_read(page, tmp_path):  # noqa: F811
    documents = [Document("some words " * 400, [Entity(0, 4, "A")]) for _ in range(30)]
    (tmp_path / "a.html").write_text("".join(documents_page(documents, "a")), encoding="utf-8")
    page.set_viewport_size({"width": 360, "height": 900})
    page.goto((tmp_path / "a.html").as_uri() + "#doc-20")
    page.wait_for_function("() => history.state")
    page.mouse.wheel(0, page.locator("#doc-20").bounding_box()["height"] * 0.7)
    before = page.wait_for_function("() => history.state.distance > 999 && history.state.distance")
    page.set_viewport_size({"width": 900, "height": 360})
    page.wait_for_function("before => history.state.distance !== before", arg=before)
    box = page.locator("#doc-20").bounding_box()
    assert -box["y"] / box["height"] == pytest.approx(0.68, abs=0.04)


def test_entities_are_filtered_by_attribute_and_by_score_and_back_keeps_both(page, tmp_path):  # noqa: F811
    entities = [
        Entity(0, 1, "A", 0.9, attributes={"Negated": True}),
        Entity(2, 3, "A", 0.3, attributes={"Negated": True, "Who": "<b>"}),
        Entity(4, 5, "A", 0.9),
    ]
    html = "".join(documents_page([Document("a b c", entities)], "a"))
    (tmp_path / "a.html").write_text(html, encoding="utf-8")
    page.goto((tmp_path / "a.html").as_uri())
    shown = page.locator(".nn-entity:not(.left-out)")
    for choice, wanted in [("not Negated", ["c"]), ("Who=<b>", ["b"]), ("Negated", ["a", "b"])]:
        page.get_by_label("Attribute").select_option(label=choice)
        assert shown.all_text_contents() == wanted
    page.get_by_label("Threshold").fill("0.5")
    assert page.text_content(".nn-legend span") == "1"
    page.goto("about:blank")
    page.go_back()
    assert page.get_by_label("Threshold").input_value() == "0.5"
    assert shown.all_text_contents() == ["a"]

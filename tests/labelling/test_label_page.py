"""The labelling page, in Chromium."""

import pytest
from browser import assert_readable, chromium, page  # noqa: F401
from labelling.running import project_job, serving, without_training

import nestner
from nestner import Concept, Coverage, Document, Entity, Link
from nestner.labelling.audit.suspects import BOUNDARY, Suspect
from nestner.labelling.audit.table import suspects_csv
from nestner.labelling.opening import reviewing

# Before the words lie an emoji, a line end and a control character, which a page counts otherwise.
TEXT = "🚀\r\n\x1b<b> The old captain of the Sea Witch hailed another captain."


def settled(tab):
    tab.wait_for_selector("body[aria-busy=false]")
    return tab


def press(tab, keys):
    for key in keys.split():
        tab.keyboard.press(key)
    settled(tab)


def tags(tab):
    return tab.locator(".nn-tag").evaluate_all("all => all.map(each => each.dataset.label)")


def accepted(folder):
    documents = nestner.read(folder / "train.jsonl")
    return [(e.text, e.label, *e.attributes) for each in documents for e in each.entities]


def word(tab, text):
    return tab.locator("[data-word]", has_text=text).first


@pytest.fixture
def tab(page, tmp_path):  # noqa: F811
    job = project_job(tmp_path, [Document(TEXT, id="<i>log")], attributes=["Old"])
    with without_training(), serving(job) as server:
        page.goto(server.url)
        yield settled(page)


def test_everything_can_be_done_by_keyboard(tab, tmp_path):
    press(tab, "f s e 1 Shift+ArrowRight")  # mark, and move the end
    press(tab, "f c a Space Shift+ArrowRight Shift+ArrowRight Shift+ArrowRight 1 2")  # across
    press(tab, "Shift+Alt+ArrowLeft Shift+Digit1")  # move the start, and add a second label
    press(tab, "f c a 2 q r")  # inside, with an attribute, and its repeat
    press(tab, "End ArrowLeft ArrowLeft 1 x z Shift+Z")  # delete, undo and redo
    assert_readable(tab)
    assert "pip install" in tab.text_content("#lines")
    assert not (tmp_path / "train.jsonl").exists()
    press(tab, "Enter")
    assert tab.is_visible("#finished")
    assert accepted(tmp_path) == [
        ("old captain of the Sea", "Job"),
        ("old captain of the Sea", "Ship"),
        ("captain", "Job", "Old"),
        ("Sea Witch", "Ship"),
        ("captain", "Job"),
    ]
    (saved,) = nestner.read(tmp_path / "train.jsonl")
    assert (saved.text, saved.annotated) == (TEXT, Coverage(["Job", "Ship"]))
    press(tab, "b Tab x Tab x Enter")
    assert len(accepted(tmp_path)) == 3
    press(tab, "b Shift+S")
    assert (tmp_path / "train.jsonl").read_text() == ""
    press(tab, "b")
    assert (tab.text_content("#state"), len(tags(tab))) == ("Skipped", 3)


def test_the_mouse_marks_and_a_reload_or_a_second_tab_loses_nothing(tab, tmp_path):
    other = tab.context.new_page()
    other.goto(tab.url)
    settled(other)
    word(tab, "Sea").drag_to(word(tab, "Witch"))
    tab.get_by_role("button", name="1 Ship").click()
    word(tab, "of").click(modifiers=["Shift"])
    settled(tab).reload()
    assert tags(settled(tab)) == ["Ship"]
    assert tab.locator("#text b, #place i").count() == 0
    press(other, "f c a 2")
    assert "Another tab" in other.text_content("#error")
    press(other, "Enter")
    assert accepted(tmp_path) == [("captain", "Job"), ("of the Sea Witch", "Ship")]


def test_suggestions_search_and_a_restart(page, tmp_path):  # noqa: F811
    draft = Document("A brig met a cook.", [Entity(2, 6, "Ship"), Entity(13, 17, "Ship")])
    texts = [Document("The brig sank."), Document("Two schooners came."), Document("It rained.")]
    with serving(project_job(tmp_path, texts, [draft])) as server:
        page.goto(server.url)
        assert settled(page).locator(".nn-tag[data-suggested]").count() == 2
        assert_readable(page)
    press(page, "Tab Tab 2 Enter")
    assert "does not answer" in page.text_content("#error")
    with serving(project_job(tmp_path, texts, [draft]), server.server_address[1]):
        press(page, "Enter")
        assert accepted(tmp_path) == [("brig", "Ship"), ("cook", "Job")]
        page.get_by_role("button", name="More").first.click()
        assert "your earlier marks" in settled(page).text_content("#selected")
        press(page, "s /")
        page.keyboard.type("schoon*\n")
        press(page, "1 Enter")
        assert accepted(tmp_path)[2:] == [("schooners", "Ship")]
        assert "No passage is left" in page.text_content("#seeking")


def test_a_suspect_is_corrected_in_a_copy_that_keeps_identifiers_and_relations(page, tmp_path):  # noqa: F811
    text = (
        "Nothing happened on that day, or so they all said.\n\n" * 2
        + "Aspirin eases heart failure."
    )
    drug, short = Entity(104, 111, "Drug"), Entity(124, 131, "Disease", concepts=[Concept("D1")])
    treats = Link("R1", "relation", "treats", (("Arg1", drug), ("Arg2", short)))
    gold, whole = [Document(text, [drug, short], links=[treats])], Entity(118, 131, "Disease")
    suspect = Suspect(0, BOUNDARY, gold[0].entities[1], whole, 1)
    (table := tmp_path / "suspects.csv").write_text(suspects_csv([suspect], gold), "utf-8")
    with serving(reviewing(gold, table, tmp_path / "new.jsonl")) as server:
        page.goto(server.url)
        assert "“heart failure” as Disease instead" in settled(page).text_content("#note")
        press(page, "a Enter")
        assert "1 of 1 suspects" in page.text_content("#lines")
    (corrected,) = nestner.read(tmp_path / "new.jsonl")
    assert corrected.entities == (drug, whole)
    assert corrected.entities[1].concepts == (Concept("D1"),)
    assert corrected.links[0].arguments[1] == ("Arg2", whole)

import gzip
import json
import shutil
from itertools import count

import pytest
from browser import assert_readable, chromium, page  # noqa: F401
from fastapi.testclient import TestClient
from integrations.serving import HeldModel, app_of, in_thread, until
from playwright.sync_api import expect

import nestner
from nestner.inference.tagger import Tagger
from nestner.integrations.server import metrics
from nestner.storage.locate import locate
from nestner.views.palette import label_colours

MARKUP = "<img src=x onerror=alert(1)></script>$model"


def first_colour(label):
    return label_colours([label])[label]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """The bundled model, with labels that hold markup and a formula, and all want one colour."""
    folder = shutil.copytree(locate("genia"), tmp_path_factory.mktemp("model") / "marked")
    config = json.loads((folder / "config.json").read_text(encoding="utf-8"))
    config["labels"] = [
        next(
            name
            for n in count()
            if first_colour(name := f"={label} {n} {MARKUP}") == first_colour("")
        )
        for label in config["labels"]
    ]
    (folder / "config.json").write_text(json.dumps(config), encoding="utf-8")
    return folder


@pytest.fixture(scope="module")
def marked(model):
    return Tagger(model, "<i>", 1)


@pytest.fixture(scope="module")
def server(chromium, marked):  # noqa: F811
    with in_thread(app_of(marked, key="sesame", max_bytes=1000)) as served:
        yield served


@pytest.fixture
def tab(page):  # noqa: F811
    return page


@pytest.fixture
def opened(tab, server):
    tab.goto(server.url)
    tab.get_by_label("API key").fill("sesame")
    return tab


def text_box(tab):
    return tab.get_by_label("Text", exact=True)


def status(tab):
    expect(tab.locator("#results")).to_have_attribute("aria-busy", "false")
    return tab.locator("#status").text_content()


def tags(tab):
    status(tab)
    return sorted(
        tab.locator(".nn-tag:visible").evaluate_all("all => all.map(t => t.dataset.label)")
    )


def rows(tab):
    status(tab)
    cells = "all => all.map(row => [...row.cells].map(cell => cell.textContent))"
    return tab.locator("#rows tr").evaluate_all(cells)


def downloaded(tab, kind):
    status(tab)
    with tab.expect_download() as started:
        tab.get_by_role("button", name=f"Download {kind}").click()
    return started.value.path().read_bytes()


def open_file(tab, name, content):
    with tab.expect_file_chooser() as asked:
        tab.get_by_role("button", name="Open a file").click()
    asked.value.set_files({"name": name, "mimeType": "text/plain", "buffer": content})


def test_a_person_types_moves_the_threshold_and_filters(opened, marked, texts):
    text = f"{texts[0]} {MARKUP}"

    def labels(threshold):
        return sorted(entity.label for entity in marked(text, threshold=threshold).entities)

    text_box(opened).fill(text)
    assert tags(opened) == labels(None) != labels(1)
    assert rows(opened) == [
        [each.text, each.label, f"{each.score:.2f}", str(each.start), str(each.end)]
        for each in marked(text).entities
    ]
    assert opened.locator("img, i").count() == 0
    assert opened.locator("header b").text_content() == "<i>"
    assert_readable(opened)

    hidden = labels(None)[0]
    opened.locator(".nn-legend").get_by_label(hidden).uncheck()
    for level in ("1", "0.05"):
        opened.get_by_label("Threshold").fill(level)
        shown = [label for label in labels(float(level)) if label != hidden]
        assert tags(opened) == sorted(row[1] for row in rows(opened)) == shown
    assert opened.locator("#level").text_content() == "0.05"
    assert not opened.get_by_label("Scores").is_checked()


def test_a_label_keeps_its_colour_when_the_threshold_moves(opened, texts):
    text_box(opened).fill(f"{texts[0]} {texts[3]}")
    seen = []
    for level in ("0", "0.5", "0.95"):
        opened.get_by_label("Threshold").fill(level)
        status(opened)
        pairs = "all => all.map(tag => [tag.dataset.label, getComputedStyle(tag).backgroundColor])"
        seen.append(dict(opened.locator(".nn-tag").evaluate_all(pairs)))
    assert seen[0].items() > seen[1].items() >= seen[2].items()
    assert seen[2]


def test_each_refusal_names_its_cause_in_place_of_stale_entities(opened, texts):
    text_box(opened).fill(texts[0])
    for key, message in [
        ("", "Enter the API key."),
        ("wrong", "The API key is wrong."),
        ("sesamę", "The API key is wrong: a key has only ASCII characters, and no space."),
    ]:
        opened.get_by_label("API key").fill(" sesame ")
        assert tags(opened)
        opened.get_by_label("API key").fill(key)
        assert (status(opened), tags(opened), rows(opened)) == (message, [], [])
    assert_readable(opened)
    opened.get_by_label("API key").fill("sesame")
    text_box(opened).fill("long " * 300)
    assert "too much text: the server takes 1,000 bytes" in status(opened)


def test_a_proxys_answer_is_named_and_can_be_retried(opened, texts):
    text_box(opened).fill(texts[0])
    status(opened)
    for code, cause in [
        (502, "cannot reach"),
        (413, "less text"),
        (504, "gave up"),
        (200, "sign in"),
    ]:
        opened.route(
            "**/page/drawing",
            lambda route, _, code=code: route.fulfill(status=code, body="<h1>nginx</h1>"),
            times=1,
        )
        text_box(opened).press("x")
        assert f"A proxy answered in the server's place, with {code}." in status(opened)
        assert cause in status(opened)
    opened.get_by_role("button", name="Try again").click()
    assert tags(opened)
    expect(opened.get_by_role("button", name="Try again")).to_be_hidden()


def test_it_shows_that_it_works_times_out_and_tries_again(tab, tagger, texts):
    held = HeldModel(tagger)
    tab.clock.install()
    with in_thread(app_of(held.tagger)) as served:
        tab.goto(served.url)
        text_box(tab).fill(texts[0])
        expect(tab.get_by_role("progressbar")).to_be_visible()
        expect(tab.locator("#status")).to_have_text("Working…")
        expect(tab.locator("#csv")).to_be_disabled()
        while not held.batches:
            tab.wait_for_timeout(20)  # requests pass only while Playwright runs
        tab.clock.fast_forward(61_000)
        assert status(tab).startswith("No answer within 60 seconds.")
        until(lambda: metrics.QUEUE.collect()[0].samples[0].value == 0)
        held.released.set()
        tab.get_by_role("button", name="Try again").click()
        assert tags(tab)
        expect(tab.get_by_role("progressbar")).to_be_hidden()


def test_a_reload_keeps_the_text_in_that_tab_only_and_never_the_key(opened, server, texts):
    text_box(opened).fill(texts[0])
    assert tags(opened)
    opened.reload()
    expect(text_box(opened)).to_have_value(texts[0])
    assert status(opened) == "Enter the API key."
    other = opened.context.new_page()
    other.goto(server.url)
    expect(other.locator("header b")).to_have_text("<i>")
    assert text_box(other).input_value() == ""
    assert opened.evaluate("[localStorage.length, document.cookie]") == [0, ""]


def test_after_a_restart_with_another_model_it_starts_afresh(tab, tagger, marked):
    with in_thread(app_of(tagger, key="old")) as served:
        tab.goto(served.url)
        tab.get_by_label("API key").fill("old")
        tab.get_by_role("button", name="Try an example").click()
        assert len(set(tags(tab))) >= 4
        tab.get_by_label("Threshold").fill("1")
        assert not tags(tab)
    text_box(tab).press("x")
    assert status(tab).startswith("The server does not answer.")
    with in_thread(app_of(marked, version="2", key="new", threshold=0.25), served.address[1]):
        tab.get_by_role("button", name="Try again").click()
        assert status(tab) == "Enter the API key."
        expect(tab.locator("#notice")).to_contain_text("The server has changed")
        expect(tab.locator("header b")).to_have_text("<i>")
        assert tab.locator("#level").text_content() == "0.25"
        tab.get_by_label("API key").fill("new")
        expected = marked(text_box(tab).input_value(), threshold=0.25).entities
        assert tags(tab) == sorted(entity.label for entity in expected)


def test_downloads_are_what_predict_writes(opened, model, texts, cli, tmp_path):
    def assert_as_predict(*arguments):
        for kind in ("csv", "json"):
            output = tmp_path / f"out.{kind}"
            output.unlink(missing_ok=True)
            assert cli("predict", *arguments, "-m", model, "-o", output).code == 0
            assert downloaded(opened, kind.upper()) == output.read_bytes()
        assert rows(opened)

    text_box(opened).fill(f"🚀 {texts[0]}")
    opened.get_by_label("Threshold").fill("0.1")
    assert_as_predict("--text", f"🚀 {texts[0]}", "--threshold", 0.1)
    assert b",\"'=DNA" in downloaded(opened, "CSV")

    for encoding in ("utf-8-sig", "utf-16", "cp1252"):
        note = tmp_path / f"{encoding}.txt"
        note.write_bytes(f"Résumé – café\r\n\r\n{texts[0]}\r\n{texts[3]}".encode(encoding))
        open_file(opened, note.name, note.read_bytes())
        expect(opened.locator("#status")).to_contain_text(f"entities in {note.name}")
        assert text_box(opened).input_value().startswith("Résumé – café\n")
        assert opened.get_by_text("read as Windows-1252").is_visible() == (encoding == "cp1252")
        assert_as_predict(note, "--threshold", 0.1)


def test_pieces_and_attributes_are_listed_and_downloaded(opened, qualified, model, cli):
    text_box(opened).fill(qualified.text)
    assert rows(opened) == [
        ["left ... lung", "DNA", "Negated 0.91", "", "0.80", "3", "21"],
        ["right lung", "DNA", "Certainty=<low> 0.75", "", "0.70", "11", "21"],
        ["right lung", "RNA", "", "<D1> Lung 0.50", "0.60", "11", "21"],
    ]
    assert_readable(opened)
    for kind in ("csv", "json"):
        written = cli("predict", "--text", qualified.text, "-m", model, "--to", kind).out
        assert downloaded(opened, kind.upper()).decode() == written
        assert "0.91" in written


def test_the_csv_has_the_columns_that_the_model_could_fill(tagger, cli, monkeypatch):
    monkeypatch.setattr(Tagger, "attributes", {"Negated": (True,)})
    monkeypatch.setattr(Tagger, "finds_fragments", True)
    answer = TestClient(app_of(tagger)).post("/page/drawing", json={"text": "IL-2 gene"})
    assert answer.json()["csv"] == cli("predict", "--text", "IL-2 gene", "--to", "csv").out
    assert "Negated score" in answer.json()["csv"]


def test_a_file_that_cannot_be_used_leaves_the_text_and_the_page_goes_on(opened):
    text_box(opened).fill("IL-2")
    for content, cause in [
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "not plain text"),
        (b"a" * 739, "may have 738 bytes at most"),
        (gzip.compress(b"a" * 10_000), "not plain text"),
    ]:
        open_file(opened, "note.txt", content)
        expect(opened.locator("#fileNote")).to_contain_text(cause)
        assert text_box(opened).input_value() == "IL-2"
    assert tags(opened)
    opened.get_by_label("Threshold").fill("1")
    assert status(opened) == "0 entities"
    assert_readable(opened)
    open_file(opened, "largest.txt", b"a" * 738)
    expect(opened.locator("#status")).to_have_text("0 entities in largest.txt")
    expect(opened.locator("#fileNote")).to_be_hidden()


def test_typed_text_comes_back_after_an_example_a_file_and_a_reload(opened):
    undo = opened.get_by_role("button", name="Bring back my text")
    text_box(opened).fill("my own words")
    status(opened)
    expect(undo).to_be_hidden()
    opened.get_by_role("button", name="Try an example").click()
    open_file(opened, "note.txt", b"from a file")
    expect(text_box(opened)).to_have_value("from a file")
    text_box(opened).fill("from a file, edited")
    opened.reload()
    for text in ("my own words", "from a file, edited"):
        undo.click()
        expect(text_box(opened)).to_have_value(text)


def test_a_lists_match_shows_its_source_and_identifier_under_the_downloads(tab, tmp_path):
    (terms := tmp_path / "terms.tsv").write_text("term\tlabel\tid\ngout\tDisease\tD1\n")
    with in_thread(app_of(nestner.load(terms=terms))) as served:
        tab.goto(served.url)
        text_box(tab).fill("He has gout.")
        (row,) = rows(tab)
        shown = dict(zip(tab.locator("#header th").all_text_contents(), row, strict=True))
        assert (shown["Concept"].split()[0], shown["Found by"]) == ("D1", "terms")
        assert tab.locator("#csv").bounding_box()["y"] < tab.locator("#drawing").bounding_box()["y"]


def test_a_long_table_is_cut_and_its_download_is_whole(tab, tagger, texts):
    with in_thread(app_of(tagger, threshold=0)) as served:
        tab.goto(served.url)
        text_box(tab).fill(" ".join([texts[0]] * 30))
        total = len(json.loads(downloaded(tab, "JSON"))[0]["entities"])
        assert len(rows(tab)) == 1000 < total
        expect(tab.locator("#unlisted")).to_contain_text(f"1,000 of {total:,} are listed")

"""In these texts, [x] is a person, [x|LABEL] another entity, and [x|LABEL|ID] a linked one."""

import csv
import io
import json
import random
import re
import tracemalloc
from collections import Counter
from itertools import combinations

import pytest
from browser import assert_readable, chromium, page  # noqa: F401

import nestner
from nestner import Concept, Document, Entity, NestnerError, build_index
from nestner.views.index.tables import entry_rows


def tagged(marked, score=None):
    text, entities, starts = "", [], []
    for opens, closes, other in re.findall(r"(\[)|((?:\|[^\]]*)?\])|(.)", marked, re.S):
        if opens:
            starts.append(len(text))
        elif closes:
            label, *ids = closes[1:-1].split("|")
            concepts = [Concept(id) for id in ids]
            entities.append(
                Entity(starts.pop(), len(text), label or "PER", score, concepts=concepts)
            )
        text += other
    return Document(text, entities)


def groups(*texts, **options):
    entries = build_index(map(tagged, texts), **options).entries
    return sorted(sorted(entry.variants) for entry in entries)


def listed(names):
    return "; ".join(f"[{name}]" for name in names)


@pytest.mark.parametrize(
    "people",
    [
        "Long John Silver = John Silver = Silver = SILVER = Silver's = Mr. Silver = J. Silver",
        "John Silver = Silver, Captain Silver, Mr. Silver",
        "John Smith = John, Mary Smith = Mary, Smith",
        "Mr. Bennet, Mrs. Bennet, Miss Bennet, Bennet",
        "Elizabeth Bennet = Elizabeth = Miss Elizabeth, Mr. Bennet",
        "Elizabeth Bennet, Mrs. Bennet",
        "Xanthe Bennet, Mr. Bennet",
        "Paul Morel, Mr. Morel, Mrs. Morel, Morel",
        "Mrs. Morel, Morel",
        "Jim Hawkins = Hawkins = Poor Jim, Mrs. Hawkins",
        "Mrs. Almira Todd = Mrs. Todd",
        "John Dashwood = Mr. John Dashwood, Mrs. John Dashwood",
        "Lady Catherine de Bourgh = Lady Catherine, Miss de Bourgh",
        "Dr. Livesey = Doctor Livesey = Livesey",
        "John Smith Jr., John Smith, Henry VIII = King Henry VIII, Henry VII",
        "Adam J. Patch, Adam Ulysses Patch, Adam Patch",
        "Beatrice Amory Blaine = Beatrice Blaine, Amory",
        "Vincent van Gogh = van Gogh, José Martí = Jose Marti, Joan of Arc = Joan",
        "Young Jolyon, Old Jolyon",
        "Newland Archer, Mrs. Newland Archer, Mrs. Archer",
        "Mrs. Rachel Lynde = Rachel Lynde = Mrs. Rachel",
        "Sir Walter Elliot, William Walter Elliot",
        "Madame St. Aubert, M. St. Aubert",
        "Gabriel Oak = Farmer Oak = Oak, Buck = demesne Buck",
    ],
)
def test_one_persons_names_merge_and_two_people_never_do(people):
    right = sorted(sorted(person.split(" = ")) for person in people.split(", "))
    names = [name for person in right for name in person]
    assert groups(listed(names)) == groups(listed(reversed(names))) == right


def test_a_title_that_the_model_left_out_still_tells_people_apart():
    text = "Mr. [Bennet] and Mrs.\n[Bennet] saw the Doctor. [Long] came."
    assert groups(text) == [["Long"], ["Mr. Bennet"], ["Mrs. Bennet"]]


def test_a_surname_holds_in_its_own_text_and_a_full_name_in_all():
    texts = (
        "[Long John Silver], [John Silver], [Silver]",
        "[Mr. Jim Gray], [John Silver]",
        "[Silver], [Jim Gray]",
    )
    assert groups(*texts) == [
        ["Jim Gray", "Mr. Jim Gray"],
        ["John Silver", "Long John Silver", "Silver"],
        ["Silver"],
    ]
    silver, _ = build_index(map(tagged, texts), one_work=True).entries
    assert silver[:5] == ("John Silver", "PER", "", 5, 3)


def test_a_row_names_its_first_documents():
    documents = [tagged("[Kitty] and [Kitty]"), tagged("[Jane]"), *[tagged("[Kitty]")] * 22]
    kitty, jane = build_index(documents).entries
    assert jane.found_in == {"2": 1}
    assert kitty.found_in == {"1": 2} | {str(number): 1 for number in range(3, 22)}
    assert entry_rows([kitty])[1][-1].endswith("| 21 (1) | 3 more")


def test_a_predicted_acronym_has_the_label_of_its_long_form():
    text = "[Cystic fibrosis|Disease|1] ([CF|Gene|1]) is rare. [CF|Gene|1], [CF|Gene|1]"
    (entry,) = build_index([tagged(text, score=0.9)], labels=["Disease"]).entries
    assert entry.labels == {"Disease": 4}
    assert build_index([tagged(text)]).entries[0].labels == {"Gene": 3, "Disease": 1}


def test_an_inner_name_of_the_same_thing_counts_once():
    text = "[John [Silver]], [Mary [Silver|MISC]], the [Duke of [York|LOC]], [acute [gout|D|1]|D|1]"
    counts = {each.name: each.mentions for each in build_index([tagged(text)]).entries}
    assert counts == dict.fromkeys(
        ["John Silver", "Mary Silver", "Duke of York", "York", "acute gout"], 1
    )


def test_descriptions_of_people_are_left_out_and_counted(caplog):
    text = "[His wife], [[Jim]'s mother], [a friend of [Mr. Gray]], [my dear Jim], [the Captain]"
    assert groups(text) == [["Jim", "my dear Jim"], ["Mr. Gray"]]
    assert "left out 4 descriptions" in caplog.text
    assert len(groups(text, descriptions=True)) == 6
    assert groups("[justin bieber] in [paris|LOC]") == [["justin bieber"], ["paris"]]
    assert groups("[a man] [here|LOC] [The inn|FAC] [the Alps|LOC] [gout|D]") == [
        ["gout"],
        ["the Alps"],
    ]


def test_acronyms_plurals_and_short_forms_merge():
    assert groups(
        "[Cystic fibrosis|D] ([CF|D]) and [seizures|D].",
        "[CF|D] ([cardiac failure|D]), [cystic fibrosis|D] and a [seizure|D].",
        "The [Supreme Court|ORG] of [the United States|LOC]. The [U.S.|LOC] [Court|ORG].",
        "[Sudan|LOC] and [South Sudan|LOC]; [CD4+|G] and [CD4-|G]",
    ) == [
        *(
            ["CD4+"],
            ["CD4-"],
            ["CF", "Cystic fibrosis", "cystic fibrosis"],
            ["CF", "cardiac failure"],
        ),
        *(["Court", "Supreme Court"], ["South Sudan"], ["Sudan"], ["U.S.", "the United States"]),
        ["seizure", "seizures"],
    ]


def test_a_models_rare_label_is_outvoted_but_an_annotators_is_not():
    def rows(texts, score):
        entries = build_index(tagged(text, score) for text in texts).entries
        return [each.labels for each in entries]

    texts = ["[Silver]"] * 3 + ["[Silver|MISC]"]
    assert rows(texts, 0.9) == rows([" ".join(texts)], 0.9) == [{"PER": 3, "MISC": 1}]
    assert rows(texts, None) == [{"PER": 3}, {"MISC": 1}]
    assert rows(["[Paris] [Paris] [Paris|LOC]"], 0.9) == [{"PER": 2}, {"LOC": 1}]


def test_concepts_are_rows_with_their_negated_mentions():
    gout, runner_up = Concept("D1", "Gout", 0.9), Concept("D2", "Pseudogout", 0.5)
    first = [
        Entity(0, 7, "Disease", concepts=[gout, runner_up], attributes={"Negated": True}),
        Entity(8, 12, "Disease", concepts=[gout], attributes={"Assertion": "Negated"}),
        Entity(13, 17, "Disease", attributes={"Uncertain": True}),
    ]
    documents = [
        Document("podagra gout GOUT", first),
        tagged("[both|Disease|D1|D3] [x|Disease|-1]"),
    ]
    assert [each[:6] for each in build_index(documents).entries] == [
        ("Gout", "Disease", "D1", 4, 2, 2),
        ("both", "Disease", "D3", 1, 1, 0),
        ("x", "Disease", "", 1, 1, 0),
    ]


@pytest.mark.parametrize("unit", ["sentence", "document"])
def test_pairs_are_those_of_the_obvious_count(unit):
    chance = random.Random(0)
    documents = [
        [chance.choices(["Ash", "Birch", "Cedar", "Elder", "Fir"], k=3) for _ in range(3)]
        for _ in range(20)
    ]
    units = [each for own in documents for each in (own if unit == "sentence" else [sum(own, [])])]  # noqa: RUF017
    right = Counter(frozenset(pair) for names in units for pair in combinations(set(names), 2))
    texts = (". ".join(map(listed, sentences)) for sentences in documents)
    pairs = build_index(map(tagged, texts), pairs=unit).pairs
    assert {
        frozenset((each.first.name, each.second.name)): each.together for each in pairs
    } == right


def test_a_name_inside_another_is_no_pair_with_it():
    document = tagged("[[lung|A] cancer|D] in Mrs. [Gray]. [Jim] left.")
    pairs = build_index([document], pairs="sentence").pairs
    assert [(each.first.name, each.second.name) for each in pairs] == [
        ("Mrs. Gray", "lung"),
        ("Mrs. Gray", "lung cancer"),
    ]


def test_memory_does_not_grow_with_the_texts():
    document = tagged("[John Silver] met [Jim]. " * 5 + "and so on " * 2000)

    def peak(copies):
        tracemalloc.start()
        build_index(
            (Document(f"{document.text}{n}", document.entities) for n in range(copies)),
            pairs="sentence",
        )
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    peak(1)
    assert peak(100) < 20 * len(document.text)  # Python's own free lists grow a little


def test_bad_arguments_are_named():
    with pytest.raises(NestnerError, match="by sentence or by document"):
        build_index([], pairs="page")
    with pytest.raises(NestnerError, match=r"no entity has the label 'PERS'.*PER"):
        build_index([tagged("[Jim]")], labels=["PERS"])
    with pytest.raises(NestnerError, match="made from documents"):
        build_index(["Jim"])
    with pytest.raises(NestnerError, match="at most 2,000"):
        build_index([tagged(" ".join(f"[n{n}|X]" for n in range(2001)))], pairs="document")


HOSTILE = "</script><img src=x onerror=alert(1)>"


@pytest.fixture
def found(tmp_path):
    negated = Entity(
        3,
        7,
        "Disease",
        concepts=[Concept("D1", "Gout")],
        attributes={"Negated": True},
        meta={"page": 7},
    )
    documents = [
        tagged("[John Silver] met [Zoë]. Then [Silver] left [Bristol|LOC]."),
        tagged(f"[=1+1;=2|LOC] and [{HOSTILE}|<b>] \x1b[x|LOC] [podagra|Disease|D1]"),
        Document("No gout.", [negated], id=HOSTILE),
    ]
    nestner.write(documents, tmp_path / "found.jsonl")
    return tmp_path / "found.jsonl"


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text.removeprefix("\ufeff"))))


def test_the_command_writes_a_table_that_is_safe_in_a_spreadsheet(cli, found, tmp_path):
    output = tmp_path / "index.csv"
    assert cli("index", found, "-o", output).code == 0
    rows = rows_of(output.read_text("utf-8"))
    counts, where = ["2", "2", "1"], f"2 (1) | {HOSTILE} (1)"
    assert [*rows[0].values()] == [
        "Gout",
        "Disease",
        "D1",
        *counts,
        "podagra (1) | gout (1)",
        "",
        where,
    ]
    assert "'=1+1;'=2" in [row["name"] for row in rows]
    assert rows_of(cli("index", found).out) == rows
    assert "--overwrite" in cli("index", found, "-o", output).err
    assert ".csv or an .html" in cli("index", found, "-o", tmp_path / "index.jsonl").err


def test_the_command_counts_pairs_over_several_files(cli, found, tmp_path):
    (tmp_path / "more.jsonl").write_text(json.dumps(tagged("[Zoë]. [John Silver].").to_dict()))
    command = "index", found, tmp_path / "more.jsonl", "--pairs", "--labels", "PER"
    (row,) = rows_of(cli(*command).out)
    assert (row["name"], row["other name"], row["sentences"]) == ("John Silver", "Zoë", "1")
    assert rows_of(cli(*command, "--by", "document").out)[0]["documents"] == "2"


def test_the_page_finds_a_name_and_shows_its_mentions(cli, found, tmp_path, page):  # noqa: F811
    from playwright.sync_api import expect

    assert cli("index", found, "--pairs", "-o", tmp_path / "index.html").code == 0
    page.goto((tmp_path / "index.html").as_uri())
    page.get_by_role("button", name="Negated (1)", exact=True).click()
    expect(page.locator(".mention")).to_have_text(["No goutnegated. (page 7)"])
    expect(page.locator("h3")).to_have_text([HOSTILE])
    assert_readable(page)

    page.fill("#search", "zoe")
    page.press("#search", "Enter")
    expect(page.locator("h2")).to_have_text("Zoë PER")
    page.locator("main a").click()
    expect(page.locator("mark")).to_have_text(["John Silver", "Silver"])
    page.go_back()
    expect(page.locator("h2")).to_have_text("Zoë PER")

    page.fill("#search", "")
    page.select_option("#label", "<b>")
    page.locator("#names a").click()
    expect(page.locator("mark")).to_have_text([HOSTILE])
    assert page.locator("img, b").count() == 0


def test_the_page_counts_the_relations_of_two_names(cli, tmp_path, page):  # noqa: F811
    drug, disease = Entity(0, 7, "Drug"), Entity(15, 19, "Disease")
    treats = nestner.Link("R1", "relation", "treats", (("Arg1", drug), ("Arg2", disease)))
    found = Document("Aspirin treats gout.", [drug, disease], links=[treats])
    nestner.write([found], data := tmp_path / "found.jsonl")
    assert cli("index", data, "--pairs", "-o", tmp_path / "index.html").code == 0
    page.goto((tmp_path / "index.html").as_uri())
    assert "(1; treats: 1)" in page.text_content("main")

"""Lists of terms: reading them, looking them up, and learning from them."""

import json
import pickle
from random import Random

import pytest
from tiny import TINY, assignments

import nestner
from nestner import Entity, NestnerError
from nestner.steps.abbreviations.definitions import with_abbreviations

TEXT = "All of ALL: BREAST  cancer, Crohn’s and IL - 2, not cancerous."
PATTERNS = [
    {"label": "Disease", "pattern": [{"LOWER": "breast"}, {"lower": "cancer"}], "id": "D1"},
    {"label": "Disease", "pattern": "cancer", "id": "D2"},
    {"label": "Disease", "pattern": "CROHN"},
]


@pytest.fixture
def listed(tmp_path):
    def write(content, name="Disease.txt", encoding="utf-8"):
        (tmp_path / name).write_bytes(content.encode(encoding))
        return tmp_path / name

    return write


def found(terms, text=TEXT):
    entities = nestner.load(None, terms=terms)(text).entities
    return [
        (each.text, each.label, "|".join(c.id for c in each.concepts) or None) for each in entities
    ]


@pytest.mark.parametrize(
    ("name", "content", "encoding"),
    [
        ("a.tsv", "breast cancer\tDisease\tD1\ncancer\tDisease\tD2", "utf-8"),
        (
            "a.txt",
            "Term\tLabel\tID\r\nBreast cancer\tDisease\tD1\r\ncancer\tDisease\tD2\r\n",
            "utf-16",
        ),
        (
            "a.csv",
            'code;type;name;x\nD1;Disease;"breast cancer";\n\nD2; Disease ;cancer;1',
            "utf-8-sig",
        ),
        ("Disease.csv", "sep=,\nOur list,\n\nid,term\nD1,BREAST CANCER\nD2,cancer\n,\n", "cp1252"),
        ("a.jsonl", "\n".join(map(json.dumps, PATTERNS)), "utf-8"),
        ("a.json", json.dumps(PATTERNS, indent=1), "utf-8"),
    ],
)
def test_every_kind_of_list_gives_nested_matches_with_ids(listed, name, content, encoding):
    expected = [("BREAST  cancer", "Disease", "D1"), ("cancer", "Disease", "D2")]
    assert found(listed(content, name, encoding)) == expected


def test_case_matters_only_to_abbreviations_and_typing_never(listed):
    terms = {"X": listed("ALL\ncrohn's\nIL-2\nIl-2, no\nNot")}
    assert [text for text, *_ in found(terms)] == ["ALL", "Crohn’s", "IL - 2", "not"]


def test_a_term_with_two_labels_or_ids_keeps_them_all(listed):
    terms = listed("cancer\tDisease\tD1\ncancer\tSign\nCancer\tDisease\tD2\ncancer\tDisease\tD1")
    assert found(terms) == [("cancer", "Disease", "D1|D2"), ("cancer", "Sign", None)]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.txt", "\n", "no term"),
        ("a.csv", "gout\n1,4-dioxane", "does not fit"),
        ("a.csv", '"gout\nflu\n', "no valid table"),
        ("a.csv", "word,label\ngout,A", "no column of terms"),
        ("a.tsv", "".join(f"t{n}\tD{n}\n" for n in range(600)), "identifiers"),
        ("a.jsonl", '{"label": "A", "pattern": [{"POS": "NOUN"}]}', "is a rule"),
        ("a.jsonl", '{"label": "A", "pattern": [{"LOWER": "a", "OP": "+"}]}', "is a rule"),
    ],
)
def test_a_bad_list_is_refused_by_name(listed, name, content, cause):
    with pytest.raises(NestnerError, match=cause) as error:
        found(listed(content, name))
    assert name in str(error.value)


@pytest.mark.parametrize("seed", range(5))
def test_the_look_up_equals_trying_every_span_even_across_windows(listed, seed):
    random = Random(seed)
    terms = {" ".join(random.choices("abc", k=random.randint(1, 5))) for _ in range(12)}
    text = " ".join(random.choices("abc", k=9_000))
    starts = range(0, len(text), 2)
    expected = {(n, n + len(term)) for n in starts for term in terms if text.startswith(term, n)}
    entities = nestner.load(None, terms=listed("\n".join(terms)))(text).entities
    assert {(each.start, each.end) for each in entities} == expected


def test_beside_a_model_each_entity_says_who_found_it(listed, tagger, texts):
    own = tagger(texts[0]).entities
    shared = own[0]
    both = nestner.load(terms=listed(f"{shared.text}\t{shared.label}\tP1\nrises\tVerb"), threads=1)
    sources = {each: each.meta["found_by"] for each in both(texts[0]).entities}
    rises = Entity(texts[0].index("rises"), texts[0].index(" in act"), "Verb")
    assert sources == dict.fromkeys(own, "model") | {shared: "both", rises: "terms"}
    assert pickle.loads(pickle.dumps(both))(texts[0], labels=["Verb"]).entities == (rises,)


def test_the_command_looks_up_alone_unless_a_model_is_named(listed, cli):
    command = ["predict", "--text", "IL-2 gene in gout", "--terms", f"Sign={listed('gout')}"]
    alone = cli(*command, "--to=csv")
    header, row = alone.out.splitlines()
    assert header.endswith('"found_by","term_id"')
    assert row.endswith('"Sign","gout",1.0,"terms",""')
    assert not alone.err
    assert '"found_by":"model"' in cli(*command, "-m", "genia").out


def test_an_abbreviation_takes_the_label_of_what_it_stands_for():
    text = "CF-like signs: cystic fibrosis (CF) and gout (see GT), gout (XY). CF, CFTR, cf."
    entities = [Entity(15, 30, "D", 0.8), Entity(40, 44, "D", 0.9), Entity(55, 59, "D", 0.9)]
    added = with_abbreviations(text, entities)[3:]
    assert [(each.start, each.end, each.score) for each in added] == [
        (start, start + 2, 0.8) for start in (0, 32, 66)
    ]


def test_a_model_from_raw_text_finds_what_the_list_lacks(listed, tmp_path, cli):
    random = Random(0)
    names = [f"{''.join(random.choices('abcdeghklmn', k=5))}itis" for _ in range(60)]
    others = ["Nothing else was seen .", "The ward was full on Monday ."]
    lines = [f"Patient {n} has {random.choice(names)} today . {others[n % 2]}" for n in range(150)]
    raw, terms = listed("\n".join(lines), "raw.txt"), listed("\n".join(names[:50]))
    flags = ["--lines", "--terms", terms, "--threads=1", *assignments(TINY)]
    outcome = cli("train", raw, "-o", tmp_path / "model", *flags)
    assert "only against the list" in outcome.err
    assert "nestner pick TEXT" in outcome.out
    assert "only against a list" in (tmp_path / "model" / "README.md").read_text()
    entities = nestner.load(tmp_path / "model")(
        f"Patient 7 has hemolitis today . {others[0]}"
    ).entities
    assert [(each.text, each.label) for each in entities] == [("hemolitis", "Disease")]
    with pytest.raises(NestnerError, match="no term occurs"):
        nestner.train(others, output=tmp_path / "other", terms=terms)

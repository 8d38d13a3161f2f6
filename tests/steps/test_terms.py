"""Lists of terms: reading them, looking them up, and learning from them."""

import json
import pickle
import re
from random import Random

import pytest
from tiny import TINY, assignments

import nestner
from nestner import Concept, Entity, NestnerError
from nestner.steps.abbreviations.definitions import with_abbreviations
from nestner.storage.folder import read_spec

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


def matched(listed, terms, text):
    return [each for each, *_ in found(listed(terms), text)]


@pytest.mark.parametrize(
    ("terms", "text", "expected"),
    [
        ("X-ray\nT-cell\nB12", "x-ray, X-Ray, t-cell, b12", ["x-ray", "X-Ray", "t-cell"]),
        ("CHARGE\nLUNG CANCER", "free of charge, CHARGE, lung cancer", ["CHARGE", "lung cancer"]),
        ("LUNG CANCER\nDIABETES MELLITUS\nHEPATITIS\nASTHMA\nALL", "all asthma", ["asthma"]),
        (
            "beta blocker\nx-ray",
            "beta-blocker, x ray, x-\nray",
            ["beta-blocker", "x ray", "x-\nray"],
        ),
        ("chest pain", "chest - pain, chest—pain, chest--pain", []),
        ("CD4-\nCD4 cell", "CD4- cell", ["CD4-"]),
        ("seizure\nheart attack", "Seizures, heart attacks", ["Seizures", "heart attacks"]),
        ("artery\nvirus\nembolus", "arteries viruses emboli", ["arteries", "viruses", "emboli"]),
        ("metastasis\nvertebra", "metastases in vertebrae", ["metastases", "vertebrae"]),
        ("NSAID\nAID\nit", "NSAIDs for AIDS, its aids", ["NSAIDs"]),
        ("William\nRash", "Rashes, said Dr Williams", ["Rashes"]),
        ("chest pain", "Site: chest\nPain: none", []),
        ("chest pain", "site: chest\npain: none", []),
        ("heart failure", "Normal heart\nFailure to gain weight", []),
        ("heart failure", "The scan on Monday showed a normal heart\nFailure to gain weight", []),
        ("heart-failure", "- she has a normal heart\n- failure to thrive", []),
        ("chest pain", "She told the nurse about her chest\r\npain at night.", ["chest\r\npain"]),
        ("Bank of Oslo", "She worked for many years at the Bank of\nOslo.", ["Bank of\nOslo"]),
    ],
)
def test_the_forms_of_a_term(listed, terms, text, expected):
    assert matched(listed, terms, text) == expected


def test_a_plural_that_is_listed_has_its_own_id(listed):
    assert found(listed("shingle\tD1\nshingles\tD2"), "shingles") == [("shingles", "Disease", "D2")]


def test_a_pattern_matches_a_word_that_spacy_cuts(listed):
    pattern = {"label": "A", "pattern": [{"LOWER": "ca"}, {"LOWER": "n't"}]}
    assert matched(listed, json.dumps(pattern), "I can’t.") == ["can’t"]


@pytest.mark.parametrize(
    "definition", ["cystic fibrosis (CF)", "CF (cystic fibrosis)", "cystic fibrosis [CF]"]
)
def test_a_defined_abbreviation_has_its_long_forms_concepts(listed, definition):
    terms = listed("mucoviscidosis\tD1\ncystic fibrosis\tD1\nfibrosis\tD2\nCF\tD3")
    entities = nestner.load(None, terms=terms)(
        f"In {definition}, CF-like signs. CFTR, cf."
    ).entities
    concepts = [each.concepts for each in entities if each.text.startswith(("CF", "cf"))]
    assert concepts == [(Concept("D1", "mucoviscidosis", 1.0),)] * 2


def test_an_abbreviation_of_more_than_the_term_is_no_match(listed):
    assert matched(listed, "cancer", "The World Congress on Cancer (WCC) met.") == ["Cancer"]


def test_a_term_may_have_very_many_ids(listed):
    terms = listed("".join(f"gout\tD{n}\n" for n in range(20_000)))
    assert len(nestner.load(None, terms=terms)("gout").entities[0].concepts) == 20_000


@pytest.mark.parametrize("seed", range(5))
def test_the_look_up_equals_trying_every_span_even_across_windows(listed, seed):
    random = Random(seed)

    def phrase(length):
        words = random.choices(["arm", "leg", "toe"], k=length)
        return "".join(word + random.choice("  -") for word in words)[:-1]

    terms = {phrase(random.randint(1, 5)) for _ in range(12)}
    text = re.sub("arm", lambda _: random.choice(["arm", "arms"]), phrase(6_000))
    spaced = text.replace("-", " ") + " "
    forms = {term.replace("-", " ") + ending for term in terms for ending in ("", "s")}
    starts = [word.start() for word in re.finditer(r"\w+", text)]
    expected = {(n, n + len(x)) for n in starts for x in forms if spaced.startswith(f"{x} ", n)}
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
    assert header.endswith('"found_by","concept id","concept name","concept score"')
    assert row.endswith('"Sign","gout",1.0,"terms","","",""')
    assert "read 1 term, labelled 'Sign', such as 'gout'" in alone.err
    assert '"found_by":"model"' in cli(*command, "-m", "genia").out


def test_the_flags_for_reading_reach_the_list(listed, cli):
    terms = listed("Choroba;Kod\nżółtaczka;R17\n", "a.csv", "cp1250")
    flags = ["--terms", terms, "--encoding=cp1250", "--term-columns=term=Choroba,id=Kod"]
    row = cli("predict", "--text", "żółtaczka", "--to=csv", *flags).out.splitlines()[1]
    assert row.endswith('"R17","żółtaczka",1.0')


def test_only_new_models_follow_a_definition_in_either_order():
    text, long_form = "CF (cystic fibrosis). CF", Entity(4, 19, "D", 0.8)
    assert with_abbreviations(text, [long_form]) == [long_form]
    added = with_abbreviations(text, [long_form], either_order=True)[1:]
    assert added == [Entity(0, 2, "D"), Entity(22, 24, "D")]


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


def test_a_list_teaches_for_few_epochs_but_a_stopped_run_keeps_its_own(
    listed, tmp_path, monkeypatch
):
    texts = [f"Patient {number} has gout today ." for number in range(20)]
    settings = {key: value for key, value in TINY.items() if key != "training.epochs"}
    options = {"terms": listed("gout\nasthma"), "settings": settings, "threads": 1}
    nestner.train(texts, output=tmp_path / "new", **options)
    assert read_spec(tmp_path / "new").settings.training.epochs == 8
    with monkeypatch.context() as patch:
        patch.setattr("nestner.training.run.finish_run", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            nestner.train(texts, output=tmp_path / "stopped", epochs=2, **options)
    nestner.train(texts, output=tmp_path / "stopped", resume=True, **options)
    assert read_spec(tmp_path / "stopped").settings.training.epochs == 2

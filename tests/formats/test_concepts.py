import json

import pytest

import nestner
from nestner import Document, Entity
from nestner.document import Concept, Link

GOUT = {"start": 0, "end": 4, "label": "Disease", "text": "Gout"}
# Users keep these files. Whatever else changes, this line must go on reading as it does.
VERSION_3 = (
    '{"text":"Gout hurts","entities":[{"start":0,"end":4,"label":"Disease","text":"Gout",'
    '"nestner":{"concepts":[{"id":"MESH:D006073","name":"Gout","score":0.75},{"id":"M10","score":0.0}]}}],'
    '"nestner":{"version":3,"links":[{"id":"R1","kind":"relation","label":"Is","arguments":'
    '[["Arg1",{"start":0,"end":4,"label":"Disease"}]],"score":0.0}]}}\n'
)


def concepts(documents):
    return [list(entity.concepts) for each in documents for entity in each.entities]


def test_version_3_reads_and_is_written_the_same(load, tmp_path):
    documents = load(VERSION_3)
    assert concepts(documents) == [[("MESH:D006073", "Gout", 0.75), ("M10", "", 0.0)]]
    assert documents[0].links[0].score == 0.0
    nestner.write(documents, tmp_path / "out.jsonl")
    assert (tmp_path / "out.jsonl").read_text() == VERSION_3


def test_a_scored_link_alone_needs_version_3():
    gout = Entity(0, 4, "Disease")
    link = Link("R1", "relation", "Is", (("Arg1", gout),), score=0.5)
    assert Document("Gout", [gout], links=[link]).to_dict()["nestner"]["version"] == 3


def test_normalisations_of_version_2_become_concepts(load, tmp_path):
    def link(id, value, label="Reference"):
        return {"id": id, "kind": "normalisation", "label": label, "value": value} | {
            "arguments": [["", GOUT]]
        }

    note = {"id": "#1", "kind": "note", "label": "Notes", "text": "?", "arguments": [["", "N2"]]}
    links = [link("N1", "A:1"), link("N2", "A:2"), link("N3", "A:3", "Broader"), note]
    documents = load(
        [{"text": "Gout", "entities": [GOUT], "nestner": {"version": 2, "links": links}}]
    )
    assert concepts(documents) == [[Concept("A:1"), Concept("A:2"), Concept("A:3")]]
    assert [each.id for each in documents[0].links] == ["N2", "N3", "#1"]
    nestner.write(documents, tmp_path / "out", format="brat")
    assert (tmp_path / "out/000001.ann").read_text().count("A:") == 3


@pytest.mark.parametrize(
    ("keys", "ids", "meta"),
    [
        ({"kb_id": "Q1"}, ["Q1"], {}),
        ({"kb_id": ""}, [], {}),
        ({"concept": "D1|D2"}, ["D1", "D2"], {}),
        ({"concept": "joint pain"}, [], {"concept": "joint pain"}),
        ({"found_by": "terms", "term_id": "a|b"}, ["a", "b"], {"found_by": "terms"}),
        ({"term_id": "mine"}, [], {"term_id": "mine"}),
    ],
)
@pytest.mark.parametrize("key", ["entities", "mentions"])
def test_identifiers_under_plain_keys(load, key, keys, ids, meta):
    (entity,) = load([{"text": "Gout", key: [GOUT | keys]}])[0].entities
    assert ([each.id for each in entity.concepts], entity.meta) == (ids, meta)


@pytest.mark.parametrize(
    ("given", "attributes", "left"),
    [
        ({"Negated": True, "Grade": 2}, {"Negated": True, "Grade": "2"}, None),
        ({"Side": "left", "Negated": False}, {"Side": "left"}, {"Negated": False}),
        (["Negated", {"a": 1}], {"Negated": True}, [{"a": 1}]),
        ("chronic", {}, "chronic"),
    ],
)
def test_a_plain_attributes_key(load, given, attributes, left):
    (document,) = load([{"text": "Gout", "entities": [GOUT | {"attributes": given}]}])
    for read in (document, Document.from_dict(document.to_dict())):
        (entity,) = read.entities
        assert (entity.attributes, entity.meta.get("attributes")) == (attributes, left)


@pytest.mark.parametrize(
    ("field", "ids"),
    [
        ("D1|D2", ["D1", "D2"]),
        (" D1+OMIM:2", ["D1", "OMIM:2"]),
        ("672;675", ["672", "675"]),
        ("D1|-1", ["D1"]),
        ("-", []),
        ("c|SUB|C|93|T", ["c|SUB|C|93|T"]),
    ],
)
def test_the_identifiers_of_pubtator_and_bioc(load, field, ids):
    annotation = {"infons": {"type": "X", "MESH": field}, "locations": [{"offset": 0, "length": 4}]}
    bioc = json.dumps({"passages": [{"offset": 0, "text": "Gout", "annotations": [annotation]}]})
    for content in (f"1|t|Gout\n1\t0\t4\tGout\tX\t{field}\n", bioc):
        assert concepts(load(content)) == [list(map(Concept, ids))]


@pytest.mark.parametrize("format", ["brat", "pubtator", "spacy", "parquet"])
def test_writers_keep_the_best_identifiers_and_count_the_rest(tmp_path, caplog, format):
    pytest.importorskip({"spacy": "spacy", "parquet": "pyarrow"}.get(format, "json"))
    chosen = Entity(0, 4, "A", concepts=[Concept("MESH:D1"), Concept("M10")])
    ranked = Entity(5, 10, "B", concepts=[Concept("D2", "Pain", 0.9), Concept("D3", "Ache", 0.1)])
    nestner.write([Document("Gout hurts", [chosen, ranked])], tmp_path / "out", format=format)
    ids = [[each.id for each in found] for found in concepts(nestner.read(tmp_path / "out"))]
    assert ids == [["MESH:D1", "M10"], ["D2", "D3"] if format == "parquet" else ["D2"]]
    assert ("runners-up of 1 span" in caplog.text) == (format != "parquet")

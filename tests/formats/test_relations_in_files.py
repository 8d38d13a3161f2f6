"""Relations in the formats that can hold them."""

import json

import pytest
from toy_relations import notes

import nestner
from nestner import Document, Entity, NestnerError
from nestner.relations import Relation, relations_of, with_relations

WEBANNO = """#FORMAT=WebAnno TSV 3.3
#T_SP=de.tudarmstadt.ukp.dkpro.core.api.lexmorph.type.pos.POS|PosValue
#T_SP=webanno.custom.Term|value
#T_RL=de.tudarmstadt.ukp.dkpro.core.api.syntax.type.dependency.Dependency|DependencyType|\
BT_de.tudarmstadt.ukp.dkpro.core.api.lexmorph.type.pos.POS
#T_RL=webanno.custom.Link|sure|label|BT_webanno.custom.Term


#Text=lung cancer hurts
1-1\t0-4\tlung\tNN\tDisease[1]|Organ[2]\tnn\t1-2\ttrue\tSite\t1-1[1_2]\t
1-2\t5-11\tcancer\tNN\tDisease[1]\t_\t_\t_\t_\t_\t
1-3\t12-17\thurts\tVB\tSign\t_\t_\ttrue|true\tCauses|*\t1-1[1_0]|1-1[2_0]\t
"""


def triples(document):
    return {(each.head.text, each.label, each.tail.text) for each in relations_of(document)}


@pytest.mark.parametrize("name", ["jsonl", "parquet", "brat", "doccano", "label-studio", "prodigy"])
def test_they_read_back(tmp_path, caplog, name):
    whole = (each for each in notes(12, 0) if not any(e.fragments for e in each.entities))
    documents = [Document("No rash.", [Entity(3, 7, "Sign")]), *whole]
    nestner.write(documents, tmp_path / "out", format=name)
    assert "cannot hold" not in caplog.text
    again = {each.text: triples(each) for each in nestner.read(tmp_path / "out", format=name)}
    assert again == {each.text: triples(each) for each in documents}


def test_no_direction_is_declared_to_brat_and_to_label_studio(tmp_path):
    a, b = Entity(0, 1, "X"), Entity(2, 3, "X")
    document = with_relations(Document("a b", [a, b]), [Relation(a, "Or", b, 0.5, False)])
    nestner.write([document], tmp_path / "brat", format="brat")
    assert "<REL-TYPE>:symmetric" in (tmp_path / "brat" / "annotation.conf").read_text()
    assert next((tmp_path / "brat").glob("*.ann")).read_text().endswith("Or Arg1:T1 Arg2:T2\n")
    nestner.write([document], tmp_path / "tasks.json", format="label-studio")
    (task,) = json.loads((tmp_path / "tasks.json").read_text())
    assert task["predictions"][0]["result"][-1]["direction"] == "bi"
    assert '<Relation value="Or"' in (tmp_path / "tasks.labelling-config.xml").read_text()


def test_webanno_has_them_in_the_row_of_their_target(tmp_path):
    (path := tmp_path / "a.tsv").write_text(WEBANNO)
    assert triples(*nestner.read(path)) == {
        ("lung cancer", "Site", "lung"),
        ("lung cancer", "Causes", "hurts"),
        ("lung", "Link", "hurts"),
    }
    path.write_text(WEBANNO.replace("1-1[1_2]", "Jan 1"))
    with pytest.raises(NestnerError, match="where relations start"):
        nestner.read(path)


@pytest.mark.parametrize(("rule", "labels"), [("union", "ABC"), ("majority", "A")])
def test_the_rule_for_annotators_applies_to_them(tmp_path, rule, labels):
    spans = [{"start": at, "end": at + 1, "label": "X"} for at in (0, 2, 4)]
    tasks = [
        {
            "text": "a b c",
            "spans": spans[:count],
            "relations": [{"head_span": spans[0], "child_span": spans[1], "label": x} for x in own],
            "answer": "accept",
            "_input_hash": 1,
            "_annotator_id": own,
        }
        for own, count in (("AB", 2), ("A", 3), ("C", 3))
    ]
    (path := tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, tasks)))
    assert triples(*nestner.read(path, annotator=rule)) == {("a", x, "b") for x in labels}

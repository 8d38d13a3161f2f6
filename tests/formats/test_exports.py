"""Files as tools export them. Those in files/label-studio are the untouched exports of Label
Studio 1.23.2; their texts are invented and model-labelled."""

from pathlib import Path

import pytest
from formats.examples import found, spans

import nestner
from nestner.formats.api import stream_texts

FILES = Path(__file__).with_name("files")
INES = [(0, 10, "PER"), (20, 25, "LOC")]
LUMO = [(0, 9, "ORG"), (20, 25, "LOC")]


@pytest.mark.parametrize(
    ("name", "expected", "note"),
    [
        ("bigbio-kb.jsonl", [[(0, 7, "Chemical"), (37, 50, "Disease")]], ""),
        ("bioc-bytes-fragments.xml", [[(25, 48, "Disease")]], "from UTF-8 bytes"),
        ("bioc-passage-offset.xml", [[(0, 15, "Disease"), (48, 58, "Chemical")]], "recounted"),
        ("cmeee-exclusive.json", [[(2, 6, "sym"), (2, 4, "bod")]], ""),
        ("conllu-multiword.conllu", [[(7, 20, "ORG"), (25, 29, "LOC")]], ""),
        ("conllu-tag-on-range.conllu", [[(7, 20, "ORG")]], ""),
        ("hipe-coarse-and-fine.tsv", [[(5, 9, "pers"), (16, 20, "pers")]], "--tag-columns"),
        ("i-o-tag.conll", [[(0, 4, "PER"), (14, 19, "LOC")]], "read 2 I-O tags as O"),
        ("inception-conll-project.zip", [INES], "took the curated version"),
        ("label-studio-export.conll", [INES[:1], [(0, 5, "LOC")], [(8, 13, "LOC")]], "no inner"),
        ("label-studio-export.csv", [INES, LUMO], ""),
        ("label-studio-taxonomy.json", [[(0, 10, "Agent/Person"), (20, 25, "Place/City")]], ""),
        ("ner-annotator.json", [INES, LUMO[1:]], "left out 1 record with only null"),
        ("prodigy-two-passes.jsonl", [INES], "joined the passes"),
        ("spacy-pairs.jsonl", [INES, LUMO[1:]], ""),
        ("spacy-to-json-spans.jsonl", [LUMO], ""),
        ("spacy-unannotated.spacy", [INES, []], "left out 1 text never annotated"),
        ("webanno-backslash.tsv", [[(0, 3, "PER"), (10, 17, "PATH")]], ""),
    ],
)
def test_the_entities_and_the_note(caplog, name, expected, note):
    assert list(map(spans, nestner.read(FILES / name))) == expected
    assert note in caplog.text if note else not caplog.messages


@pytest.mark.parametrize(
    ("name", "id", "text"),
    [
        ("conllu-multiword.conllu", "1", "Vio el Museo del Mar, en Vigo."),
        ("conllu-tag-on-range.conllu", "1", "Vio el Museo del Mar."),
        ("hipe-coarse-and-fine.tsv", "page_1", "Here Ovid names Juno."),
        ("webanno-backslash.tsv", "webanno-backslash", "Kim saved C:\\temp today"),
        ("quote-opens-cell.tsv", "1", '"Hello," said Anna in Oslo.'),
    ],
)
def test_the_text_as_written(name, id, text):
    assert [(each.id, each.text) for each in stream_texts(FILES / name)] == [(id, text)]


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("numbered-tags.conll", "--tag-names"),
        ("other-as-outside.tsv", "no token is outside an entity. If 'OTHER' means no entity"),
        ("prodigy-binary-review.jsonl", "yes-or-no answer"),
        ("prodigy-later-reject.jsonl", "left out 1 text that a reviewer rejected"),
        ("subword-x-tags.conll", "word pieces"),
        ("uima-cas.json", "WebAnno TSV 3"),
        ("uima-cas.xmi", "WebAnno TSV 3"),
    ],
)
def test_what_cannot_be_read_rightly_says_why(cli, name, said):
    outcome = cli("convert", FILES / name, "-")
    assert said in " ".join(outcome.err.split())
    assert outcome.code == (name != "other-as-outside.tsv")


@pytest.mark.parametrize("columns", [[2], ["2"], []])
def test_numbered_tags_in_columns(columns):
    path = FILES / "numbered-tags.conll"
    documents = nestner.read(path, tag_columns=columns, tag_names="O,B-PER,B-LOC")
    assert found(documents) == [("Ines", "PER"), ("Tartu", "LOC")]


def test_a_quotation_does_not_join_the_rows_of_a_tsv():
    assert [each.id for each in stream_texts(FILES / "quote-spans-rows.tsv")] == list("1234")


@pytest.mark.parametrize(
    ("name", "options"),
    [
        *((f"export{end}", {}) for end in (".json", "-all-tasks.json", ".min.json", ".csv")),
        ("export.csv", {"tag_columns": ["label"]}),
        ("export.csv", {"format": "csv"}),
        ("export.csv", {"format": "label-studio"}),
    ],
)
def test_label_studios_own_exports(name, options):
    documents = nestner.read(FILES / "label-studio" / name, **options)
    assert documents == nestner.read(FILES / "label-studio/expected.jsonl")
    assert {entity.score for each in documents for entity in each.entities} == {None}


def test_label_studios_conll_has_a_task_a_block():
    assert len(nestner.read(FILES / "label-studio/export.conll")) == 7


def test_submitted_work_goes_back_as_annotations(tmp_path):
    documents = nestner.read(FILES / "label-studio-accepted-predictions.json")
    nestner.write(documents, tmp_path / "back.json", format="label-studio")
    assert len(documents) == 3
    assert nestner.read(tmp_path / "back.json") == documents

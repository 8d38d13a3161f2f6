import pickle
import subprocess
import sys

import pytest

import nestner
from nestner import Document, Entity, NestnerError

spacy = pytest.importorskip("spacy")


def pipeline(**config):
    nlp = spacy.blank("en")
    nlp.add_pipe("nestner", config={"threads": 1, **config})
    return nlp


def as_document(doc, key="sc"):
    group = doc.spans[key]
    found = zip(group, group.attrs["offsets"], group.attrs["scores"], strict=True)
    return Document(doc.text, [Entity(*place, span.label_, score) for span, place, score in found])


def test_spans_are_the_taggers_entities(tagger, texts, assert_same):
    nlp = pipeline(threshold=0.1, spans_key="nested")
    expected = list(tagger.pipe(texts, threshold=0.1))
    assert_same([as_document(nlp(text), "nested") for text in texts], expected)
    assert_same([as_document(doc, "nested") for doc in nlp.pipe(iter(texts))], expected)
    assert nlp.pipe_labels["nestner"] == list(tagger.labels)


def test_a_span_that_cuts_a_token_is_widened_listed_and_noted_once(tagger, texts, caplog):
    text, component = texts[0], pipeline().get_pipe("nestner")
    whole = spacy.tokens.Doc(spacy.blank("en").vocab, words=[text], spaces=[False])
    entities = tagger(text).entities
    component(whole)
    group = component(whole).spans["sc"]
    assert entities
    assert [(span.text, span.label_) for span in group] == [(text, e.label) for e in entities]
    assert group.attrs["widened"] == list(range(len(entities)))
    assert as_document(whole).entities == entities
    assert caplog.text.count("widened to whole tokens") == 1


def test_only_spans_that_differ_from_their_entities_count_as_widened(texts):
    doc = pipeline(threshold=0.05)(" ".join(texts))
    group = doc.spans["sc"]
    exact = [[span.start_char, span.end_char] for span in group]
    assert exact
    assert group.attrs["widened"] == [
        number for number, place in enumerate(group.attrs["offsets"]) if place != exact[number]
    ]


def test_pipelines_and_docs_survive_saving(tagger, texts, tmp_path, assert_same):
    nlp = pipeline(threshold=0.1)
    nlp.to_disk(tmp_path)
    docs = [spacy.load(tmp_path)(texts[0]), pickle.loads(pickle.dumps(nlp))(texts[0])]
    docs.append(spacy.tokens.Doc(nlp.vocab).from_bytes(docs[0].to_bytes()))
    assert_same(map(as_document, docs), [tagger(texts[0], threshold=0.1)] * 3)


def test_each_span_has_its_own_pieces_and_attributes_after_filtering_and_saving(qualified):
    doc = pipeline()(qualified.text)
    doc.spans["sc"] = list(doc.spans["sc"])[::-1]
    for each in (doc, spacy.tokens.Doc(spacy.blank("en").vocab).from_bytes(doc.to_bytes())):
        assert [list(span._.nestner.values()) for span in each.spans["sc"]] == [
            [[], {}, {}, [{"id": "<D1>", "name": "Lung", "score": 0.5}]],
            [[], {"Certainty": "<low>"}, {"Certainty": 0.75}, []],
            [[[3, 7], [17, 21]], {"Negated": True}, {"Negated": 0.91}, []],
        ]
    assert doc.spans["sc"][0].kb_id_ == "<D1>"


def test_joined_docs_keep_each_spans_details(qualified):
    joined = spacy.tokens.Doc.from_docs(list(pipeline().pipe([qualified.text] * 2)))
    details = [span._.nestner for span in joined.spans["sc"]]
    assert details[1:3] == details[4:]
    assert details[3] == details[0] | {"fragments": [[25, 29], [39, 43]]}
    assert details[3]["attributes"] == {"Negated": True}


def test_details_that_an_earlier_version_stored_are_read_and_lost_ones_are_an_error(qualified):
    doc = pipeline()(qualified.text)
    span = doc.spans["sc"][0]
    doc.user_data.clear()
    with pytest.raises(NestnerError, match="store_user_data=True"):
        _ = span._.nestner
    stored = {"fragments": [[3, 7], [17, 21]], "attributes": {"A": True}, "attribute_scores": {}}
    doc.user_data["nestner:sc:0"] = stored
    assert span._.nestner == stored | {"concepts": []}


def test_a_docbin_of_its_docs_is_read_with_pieces_and_attributes(qualified, tmp_path):
    docs = spacy.tokens.DocBin(docs=[pipeline()(qualified.text)], store_user_data=True)
    docs.to_disk(tmp_path / "a.spacy")
    (read,) = nestner.read(tmp_path / "a.spacy")
    assert read.to_dict()["entities"] == qualified.to_dict()["entities"]


def test_mistakes_show_when_the_component_is_added():
    with pytest.raises(NestnerError, match="no such model"):
        pipeline(model="absent")
    with pytest.raises(NestnerError, match="from 0 to 1"):
        pipeline(threshold=50.0)


def test_the_entry_point_costs_other_pipelines_nothing():
    code = (
        "import sys, spacy; nlp = spacy.blank('en'); assert nlp.has_factory('nestner'); "
        "assert not {'onnxruntime', 'nestner.inference'} & set(sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, check=False)
    assert done.returncode == 0, done.stderr


def test_a_saved_pipeline_keeps_its_lists_its_vocabulary_and_its_negation(tmp_path):
    (tmp_path / "terms.txt").write_text("gout\n")
    (tmp_path / "names.csv").write_text("term,label,id\nGout,Disease,V:1\n")
    terms, link = {"Disease": str(tmp_path / "terms.txt")}, str(tmp_path / "names.csv")
    nlp = pipeline(model=None, terms=terms, link=link, negation=True)
    nlp.to_disk(tmp_path / "saved")
    for each in nlp, spacy.load(tmp_path / "saved"), pickle.loads(pickle.dumps(nlp)):
        doc = each("She has no gout.")
        (span,) = doc.spans["sc"]
        assert (span.kb_id_, span._.nestner["attributes"]) == ("V:1", {"Negated": True})
        assert span._.nestner["concepts"] == [{"id": "V:1", "name": "Gout", "score": 1}]

"""The traps of the formats in which corpora are published."""

import json

import pytest
from formats.examples import EXAMPLES, found, spans

import nestner
from nestner import NestnerError

WEBANNO = "#FORMAT=WebAnno TSV 3.3\n#T_SP=custom.Span|label\n\n\n"


def conllu(*rows):
    return "".join(f"{at}\t{word}\t_\t_\t_\t_\t_\t_\t_\t{misc}\n" for at, word, misc in rows)


def test_pubtator_relations_are_no_mentions(load, caplog):
    (document,) = load(
        "1|t|A|B gene\n1|a|and flu\n1\t13\t16\tflu\tDisease\tD1\tflu\t\n"
        "1\tAssociation\t12\t15\tNovel\n1\tCID\tD1\tD2\n"
    )
    assert (document.text, spans(document)) == ("A|B gene\nand flu", [(13, 16, "Disease")])
    assert document.entities[0].concepts == (("D1", "", None),)
    assert "ignored 2 relations" in caplog.text


@pytest.mark.parametrize(
    "row", ["2\t0\t3\tflu\tD", "1\t0\t3\tflu", "1\t0\tx\tflu\tD", "1 0 3 flu D"]
)
def test_a_bad_pubtator_row(refusal, row):
    assert "line 3: " in refusal(f"1|t|flu\n1|a|\n{row}\n")


def test_bioc_json_in_bytes_with_sentences_and_fragments(load):
    def annotation(text, *locations):
        places = [{"offset": offset, "length": length} for offset, length in locations]
        return {"infons": {"type": "X"}, "text": text, "locations": places}

    sentence = {
        "offset": 9,
        "text": "β-cell and T cell",
        "annotations": [annotation("T cell", (21, 6))],
    }
    passages = [
        {"offset": 0, "text": "a and b", "annotations": [annotation("a b", (0, 1), (6, 1))]},
        {"offset": 9, "sentences": [sentence], "annotations": [annotation("")]},
    ]
    (document,) = load([{"documents": [{"id": "1", "passages": passages}]}])
    assert found([document]) == [("a and b", "X"), ("T cell", "X")]
    assert document.entities[0].fragments == ((0, 1), (6, 7))


def test_bioc_without_passages(load, refusal):
    places = [{"offset": 0, "length": 3}]
    record = {"passages": [], "annotations": [{"infons": {"type": "X"}, "locations": places}]}
    assert found(load([{**record, "text": "flu"}])) == [("flu", "X")]
    assert "no passage has the text" in refusal([record])


def test_a_huge_offset_pads_nothing(load):
    passages = [{"offset": 0, "text": "a"}, {"offset": 10**15, "text": "b"}]
    assert load([{"passages": passages}])[0].text == "a\nb"


def test_a_genia_coordination_is_one_entity(load):
    (document,) = load(
        '<set><article><sentence><cons sem="(AND G#cell G#cell)"><cons lex="B*">B</cons> &amp; '
        "<cons>T</cons> <cons>cells</cons></cons></sentence></article></set>"
    )
    assert found([document]) == [("B & T cells", "cell")]


@pytest.mark.parametrize(
    "doctype",
    [
        '[<!ENTITY a "aaaa"><!ENTITY x "&a;&a;&a;">]',
        '[<!ENTITY x SYSTEM "secret.txt">]',
        'SYSTEM "secret.dtd"',
    ],
)
def test_xml_entities_are_neither_fetched_nor_expanded(save, refusal, doctype):
    save("private", "secret.txt")
    save('<!ENTITY x "private">', "secret.dtd")
    content = f"<!DOCTYPE set {doctype}>\n<set><article><sentence>&x;</sentence></article></set>"
    assert "neither fetches nor expands" in refusal(content)


def test_deep_or_cut_xml(refusal):
    assert "100 levels" in refusal(
        "<set><article><sentence>" + "<a>" * 5000 + "</a>" * 5000 + "</sentence></article></set>"
    )
    assert "line 2: this is not well-formed XML" in refusal("<set>\n<article><sentence>a</article>")


@pytest.mark.parametrize(("start", "text"), [(12, "AT&amp;T in Oslo"), (8, "AT&T in Oslo")])
def test_ace_counts_an_ampersand_either_way(save, start, text):
    def mention(first, last, surface):
        charseq = f'<charseq START="{first}" END="{last}">{surface}</charseq>'
        return f"<entity_mention><extent>{charseq}</extent></entity_mention>"

    save("<TEXT>AT&amp;T in Oslo</TEXT>", "a.sgm")
    entity = mention(0, start - 5, "AT&amp;T") + mention(start, start + 3, "Oslo")
    content = f'<source_file><document><entity TYPE="X">{entity}</entity></document></source_file>'
    (document,) = nestner.read(save(content, "a.apf.xml").parent)
    assert (document.text, spans(document)) == (
        text,
        [(0, start - 4, "X"), (start, start + 4, "X")],
    )


def test_ontonotes_name_files(load):
    (document,) = load(
        '<DOC DOCNO="nw/a">\n<ENAMEX TYPE="ORG">A -AMP- B of <ENAMEX TYPE="GPE">Oslo</ENAMEX>'
        '</ENAMEX>\n<ENAMEX TYPE="PERSON" S_OFF="5">anti-Kim</ENAMEX> -LRB-\n</DOC>\n'
    )
    assert found([document]) == [("A & B of Oslo", "ORG"), ("Oslo", "GPE"), ("Kim", "PERSON")]


def test_ontonotes_skeletons_and_documents_without_names(load, refusal, caplog):
    content = EXAMPLES["ontonotes"]["a"]
    assert "skeleton" in refusal(content.replace("Bank", "[WORD]"))
    assert "line 2: the name 'ORG' is never closed" in refusal(content.replace("(LOC))", "(LOC)"))
    assert len(load(content + "#begin document (pt/b);\npt/b 0 0 Amen UH * - - - - * -\n")) == 1
    assert "left out 1 document with no name" in caplog.text


def test_webanno_neighbours_parts_of_tokens_and_escapes(load):
    (document,) = load(
        WEBANNO + "#Text=Oslo Rome\n#Text=🚀Berlinreise \\[\n"
        "1-1\t2-6\tOslo\tLOC\n1-2\t7-11\tRome\tLOC\n1-3\t12-25\t🚀Berlinreise\t_\n"
        "1-3.1\t14-20\tBerlin\tA\\|B\\_C\n1-4\t26-27\t\\[\t*\n\n#Text=Next\n2-1\t30-34\tNext\t_\n"
    )
    assert document.text == "  Oslo Rome\n🚀Berlinreise [  \nNext"
    assert found([document]) == [("Oslo", "LOC"), ("Rome", "LOC"), ("Berlin", "A|B_C")]


@pytest.mark.parametrize("row", ["1-2\t5-7\tof", "1-4\t15-18\twon", "2-2\t23-27\tleft"])
def test_a_webanno_file_that_has_lost_a_row(refusal, row):
    lines = EXAMPLES["webanno"]["a"].splitlines(keepends=True)
    assert "Export" in refusal("".join(line for line in lines if not line.startswith(row)))


def test_webanno_layers(load, refusal):
    content = (
        "#FORMAT=WebAnno TSV 3.3\n#T_SP=pos.POS|PosValue\n#T_SP=custom.Drug|\n"
        "#T_SP=custom.Finding|kind|sure\n\n#Text=Ice\n1-1\t0-3\tIce\tNN\t*\tcold\tyes\n"
    )
    assert "'Drug', 'Finding'. Choose with --layer" in refusal(content)
    assert "'Finding.kind', 'Finding.sure'" in refusal(content, layer="Finding")
    assert found(load(content, layer="Finding.kind")) == [("Ice", "cold")]
    assert found(load(content, layer="Drug")) == [("Ice", "Drug")]
    assert "Did you mean 'Drug'" in refusal(content, layer="Drugs")


def test_conllu_ranges_empty_nodes_fragments_and_sentence_edges(load, caplog):
    (document,) = load(
        "# newdoc\n"
        + conllu(("1-2", "del", "_"), (1, "de", "Entity=(e1[1/2]-a)"), (2, "el", "_"))
        + conllu(("2.1", "#", "Entity=(e2-b)"), (3, "mar", "Entity=(e1[2/2]-a)(e3-c"))
        + "\n"
        + conllu((1, "y", "Entity=e3)"), (2, "Oslo", "NE=B-LOC"))
    )
    assert found([document]) == [("del mar", "a"), ("mar\ny", "c"), ("Oslo", "LOC")]
    assert "dropped 1 mention" in caplog.text


def test_conllu_with_the_type_first(load):
    rows = conllu((1, "New", "Entity=(place-1-NYC"), (2, "York", "Entity=place-1-NYC)"))
    assert found(load("# global.Entity = entity-GRP-identity\n" + rows)) == [("New York", "place")]


def test_conllu_brackets_must_pair(refusal):
    assert "line 1: the mention 'e1' is never closed" in refusal(conllu((1, "a", "Entity=(e1-x")))
    assert "closes no open mention" in refusal(conllu((1, "a", "Entity=e1)")))


def test_w2ner_lists_tokens_not_a_range(load):
    words = ["left", "and", "right", "knee"]
    (document,) = load([{"sentence": words, "ner": [{"index": [0, 3], "type": "ANAT"}]}])
    assert document.entities[0].fragments == ((0, 4), (15, 19))


def test_offsets_that_may_count_tokens_or_characters(load, refusal):
    entities = [{"start": 0, "end": 1, "type": "LOC"}]
    record = {"text": "Oslo won", "tokens": ["Oslo", "won"], "entities": entities}
    assert "--from spert" in refusal([record])
    assert found(load([record], format="spert")) == [("Oslo", "LOC")]


def test_a_token_range_outside_the_sentence(refusal):
    assert "does not fit" in refusal([{"tokenized_text": ["a"], "ner": [[0, 1, "X"]]}])


def test_numbered_tags_need_their_names(load, refusal):
    record = {"id": "0", "tokens": ["Oslo", "won"], "pos_tags": [7, 9], "ner_tags": [1, 0]}
    assert "--tag-names" in refusal([record])
    assert "not among" in refusal([record], tag_names=["O"])
    assert found(load([record], tag_names=["O", "B-LOC"])) == [("Oslo", "LOC")]
    assert "2 tokens, but 1 tags" in refusal([{**record, "ner_tags": ["O"]}])


def test_parquet_holds_the_names_of_its_tags(tmp_path):
    import pyarrow.parquet

    feature = {"feature": {"names": ["O", "B-LOC"], "_type": "ClassLabel"}, "_type": "List"}
    table = pyarrow.table({"tokens": [["Oslo", "won"]], "ner_tags": [[1, 0]]})
    described = {"huggingface": json.dumps({"info": {"features": {"ner_tags": feature}}})}
    pyarrow.parquet.write_table(table.replace_schema_metadata(described), tmp_path / "train")
    assert found(nestner.read(tmp_path / "train")) == [("Oslo", "LOC")]


def test_a_docbin_that_spacy_made(tmp_path):
    import spacy
    from spacy.tokens import DocBin

    doc = spacy.blank("en")("Bank of  Oslo")
    doc.ents = [doc.char_span(9, 13, "GPE")]
    doc.spans["nested"] = [doc.char_span(0, 13, "ORG"), doc.char_span(9, 13, "LOC")]
    DocBin(docs=[doc]).to_disk(tmp_path / "train")
    with pytest.raises(NestnerError, match=r"'ents', 'nested'\. Choose with --layer"):
        nestner.read(tmp_path / "train")
    assert found(nestner.read(tmp_path / "train", layer="ents")) == [("Oslo", "GPE")]
    assert spans(nestner.read(tmp_path / "train", layer="nested")[0]) == [
        (0, 13, "ORG"),
        (9, 13, "LOC"),
    ]


def test_conllu_words_that_are_spelt_out_stay_apart(load):
    rows = conllu(("1-2", "Kim's", "SpaceAfter=No"), (1, "Kim", "NE=B-PER"), (2, "'s", "_"))
    (document,) = load(rows + conllu((3, ".", "_")))
    assert (document.text, found([document])) == ("Kim's.", [("Kim", "PER")])
    rows = conllu((1, "Oslo", "NE=B-LOC"), (2, ",", "_"), (3, "yes", "_"))
    assert load("# text = Oslo, yes\n# text_en = x\n" + rows)[0].text == "Oslo, yes"


def test_nametags_nested_entities(load):
    rows = conllu((1, "Jan", "NE=P_1-pf_2"), (2, "Hus", "NE=P_1-ps_3"), (3, "Praha", "NE=g__4"))
    assert found(load(rows)) == [("Jan Hus", "P"), ("Jan", "pf"), ("Hus", "ps"), ("Praha", "g_")]


def test_corefud_mentions_with_no_type_are_no_entities(load, caplog):
    rows = conllu((1, "it", "Entity=(e1--1)"), (2, "Oslo", "Entity=(e2-place-1)"))
    assert found(load("# global.Entity = eid-etype-head\n" + rows)) == [("Oslo", "place")]
    assert "left out 1 mention with no entity type" in caplog.text

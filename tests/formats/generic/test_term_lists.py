"""Term lists in the layouts of real vocabularies. The rows themselves are invented."""

import gzip
import logging

import pytest
from formats.generic.test_tables import workbook

from nestner import NestnerError
from nestner.formats.generic.term_lists import read_terms
from nestner.formats.options import ReadOptions


@pytest.fixture
def terms(save):
    def read(content, name="Kind.txt", *columns, **options):
        options = ReadOptions(term_columns=columns, **options)
        return list(read_terms(str(save(content, name)), None, options))

    return read


def with_ids(terms):
    return ", ".join(f"{each.text}={each.id}" for each in terms)


GEONAMES = "\t60.1\t-10.2\tP\tPPL\tNO\t\t01\t\t\t\t200\t\t90\tEurope/Oslo\t2020-01-01\n"
OBO = r"""format-version: 1.2
date: 05:20:2021 12:00

[Term]
id: HP:1 ! a comment
name: sore throat {source="x"}
xref: xref (ILX:1)
synonym: "throat \"pain\"" EXACT layperson [ORCID:a b]
synonym: "pain" BROAD []
exact_synonym: "pharyngodynia" []
[Term]
id: HP:2
name: vapours
is_obsolete: true

[Typedef]
id: part_of
name: part of
"""
LAYOUTS = {
    "hp.obo": (OBO, 'sore throat=HP:1, throat "pain"=HP:1, pharyngodynia=HP:1'),
    "MRCONSO.RRF": (
        'C0000001|ENG|P|L1|PF|S1|Y|A1||M1|D1|MSH|MH|D1|"Blue" toe, left|0|N|256|\n'
        "C0000001|ENG|S|L2|PF|S2|Y|A2||M1|D1|MSH|ET|D1|Old name|0|O||\n"
        "C0000002|ENG|P|L3|PF|S3|Y|A3||M2|D2|MSH|MH|D2|1,2-Diol|0|N||\n",
        '"Blue" toe, left=C0000001, 1,2-Diol=C0000002',
    ),
    "sct2_Description_Snapshot-en.txt": (
        "id\teffectiveTime\tactive\tmoduleId\tconceptId\tlanguageCode\ttypeId\tterm\tcaseSignificanceId\r\n"
        "11\t20020131\t1\t9007\t123\ten\t9009\tGout\t9002\r\n"
        "12\t20020131\t0\t9007\t123\ten\t9009\tPodagra NOS\t9002\r\n",
        "Gout=123",
    ),
    "icd10cm_codes.txt": (
        "X100    Mumps, mild\nX101    Measles\nX10XXXA Gout\n",
        "Mumps, mild=X100, Measles=X101, Gout=X10XXXA",
    ),
    "icd10cm_order.txt": (
        "".join(f"0000{n} X1{n}     1 {'Short':60} Long {n}\n" for n in range(3)),
        "Long 0=X10, Long 1=X11, Long 2=X12",
    ),
    "icd.csv": ('X10,"Mumps"\nX11.2,"Whooping cough"\n', "Mumps=X10, Whooping cough=X11.2"),
    "icd.txt": ("X10|Mumps, mild\nX11|Gout\n", "Mumps, mild=X10, Gout=X11"),
    "described.csv": ("ICD-10 Code,Description\nX10,Mumps\n", "Mumps=X10"),
    "hgnc_complete_set.txt": (
        "hgnc_id\tsymbol\tname\tlocus_type\tstatus\talias_symbol\tgene_group_id\tentrez_id\n"
        'HGNC:5\tAB1\talpha, one\tgene\tApproved\t"X1|X2"\t3\t9\n'
        "HGNC:6\tAB2\tentry withdrawn\tgene\tEntry Withdrawn\t\t\t\n",
        "AB1=HGNC:5, alpha, one=HGNC:5, X1=HGNC:5, X2=HGNC:5",
    ),
    "hgnc_custom.txt": (
        "HGNC ID\tApproved symbol\tApproved name\tAlias symbols\tAlias names\tNCBI Gene ID\n"
        'HGNC:5\tAB1\talpha, one\tX1, X2\t"a, b", "c"\t9\n',
        "AB1=HGNC:5, alpha, one=HGNC:5, X1=HGNC:5, X2=HGNC:5, a, b=HGNC:5, c=HGNC:5",
    ),
    "gene_info": (
        "#tax_id\tGeneID\tSymbol\tLocusTag\tSynonyms\tdescription\ttype_of_gene\n"
        "9606\t1\tAB1\t-\tX1|X2\talpha\tprotein-coding\n9606\t2\tAB2\t-\t-\tbeta\tpseudo\n",
        "AB1=1, X1=1, X2=1, AB2=2",
    ),
    "cities500.txt": (
        f"9001\tÅskvik\tAskvik\tAskwik,Asquique{GEONAMES}9002\tIsby\tIsby\t{GEONAMES}",
        "Åskvik=9001, Askvik=9001, Askwik=9001, Asquique=9001, Isby=9002",
    ),
    "countryInfo.txt": (
        "# Regions\t\t\n#\t\t\n#Code\tNumber\tName\nAS\t001\tAskeland\n",
        "Askeland=AS",
    ),
    "CTD_diseases.tsv": (
        "# A vocabulary, by name, id, and more\n#\n" * 15
        + "# DiseaseName\tDiseaseID\tAltDiseaseIDs\tParentIDs\tSynonyms\n#\n"
        + 'Rubella\tMESH:D1\tDO:7\tMESH:D0\t"German" Rash|Rash, Three-Day\n',
        'Rubella=MESH:D1, "German" Rash=MESH:D1, Rash, Three-Day=MESH:D1',
    ),
    "CTD_genes.csv": (
        "# Fields:\n# GeneSymbol,GeneName,GeneID,AltGeneIDs,Synonyms\n#\nAB1,alpha,7,8|9,X1\n",
        "AB1=7, alpha=7, X1=7",
    ),
    "chebi_names.tsv": (
        "ID\tCOMPOUND_ID\tTYPE\tSOURCE\tNAME\tADAPTED\tLANGUAGE\n1\t153\tSYNONYM\tKEGG\twater\tF\ten\n",
        "water=153",
    ),
    "bioportal.csv": (
        "Class ID,Preferred Label,Synonyms,Definitions,Obsolete,CUI\n"
        'http://example.org/1,gout,podagra,"Of\njoints",false,C1\nhttp://example.org/2,old,,,true,\n',
        "gout=http://example.org/1, podagra=http://example.org/1",
    ),
    "CONCEPT.csv": (
        "concept_id\tconcept_name\tdomain_id\tconcept_class_id\tconcept_code\n7\tGout\tCondition\tF\t90\n",
        "Gout=7",
    ),
    "medcat.csv": ("cui,name,name_status\nK1,mumps|parotitis,P\n", "mumps=K1, parotitis=K1"),
    "synonyms.csv": ("name,id,synonyms\nflu,K3,grippe; ILI\n", "flu=K3, grippe=K3, ILI=K3"),
    "unnamed-id.csv": ("term,MeSH,count\ngout,D004,12\n", "gout=D004"),
    "term-and-id.tsv": ("gout\tD004\nflu\tD001|D002\n", "gout=D004, flu=D001, flu=D002"),
    "commas.tsv": ("gout,D004\nflu,D001\n", "gout=D004, flu=D001"),
    "titled.tsv": ("Our list\n\ngout\tD004\nflu\tD001\n", "gout=D004, flu=D001"),
    "quotes.txt": ('"Old" Harbour\n# a comment\n#MeToo\n', '"Old" Harbour=, #MeToo='),
    "commas.txt": ("Smith, Ann\nLee, Kim\n", "Smith, Ann=, Lee, Kim="),
    "chemicals.txt": ("1,4-dioxane\n1,3-diene\n", "1,4-dioxane=, 1,3-diene="),
    "years.txt": ("1984 Games\n1988 Games\n1992 Games\n", "1984 Games=, 1988 Games=, 1992 Games="),
    "places.xlsx": (
        workbook(About=[["Made on Monday"]], List=[["Places"], ["id", "name"], [7, "Isby"]]),
        "Isby=7",
    ),
    "column.xlsx": (workbook(List=[["a; b"], ["c; d"]]), "a; b=, c; d="),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_a_vocabulary_gives_its_names_with_their_ids(terms, name):
    content, expected = LAYOUTS[name]
    found = terms(content, name)
    assert with_ids(found) == expected
    assert {each.label for each in found} == {name.partition(".")[0]}


@pytest.mark.parametrize(
    "content",
    [
        "term,label\ngout,Disease\nTP53,Gene\n",
        "gout,Disease\nTP53,Gene\n",
        "gout\tDisease\tD1\nTP53\tGene\t7157\n",
        "gout\tDisease\tgout\nTP53\tGene\tp\n",
        "gout\tD1\tDisease\nTP53\tG2\tGene\n",
    ],
)
def test_labels(terms, content):
    assert [each[:2] for each in terms(content)] == [("gout", "Disease"), ("TP53", "Gene")]


@pytest.mark.parametrize(
    ("content", "row", "columns", "expected"),
    [
        ("Disease,ICD10\ngout,M10\n", "'Disease', 'ICD10'", "term=Disease,id=ICD10", "gout=M10"),
        ("Wort,Art\n" + "a,A\n" * 10, "'Wort', 'Art'", "term=Wort", ", ".join(["a="] * 10)),
        ("diabetes, type 2\ngout\n", "'diabetes', 'type 2'", "lines", "diabetes, type 2=, gout="),
        ("pain, left\nflu, mild\n", "'pain', 'left'", "lines", "pain, left=, flu, mild="),
        ("x10,mumps\nX11,flu\nX12,gout\n", "'x10'", "term=2,id=1", "mumps=x10, flu=X11, gout=X12"),
        ("Dx,gout\nDx,flu\nRx,salt\n", "'Dx', 'gout'", "term=2,label=1", "gout=, flu=, salt="),
        ("id,label\nD1,gout\n", "'id', 'label'", "term=label,id=id", "gout=D1"),
        ("first name,last name\nAnn,Lee\n", "'first name'", "term=2", "Lee="),
        ("name,mesh id,omim id\ngout,D1,7\n", "'omim id'", "term=name,id=3", "gout=7"),
        ("X1,en,gout\nX1,de,Gicht\n", "'X1', 'en', 'gout'", "term=3,id=1,2=de", "Gicht=X1"),
        (
            'name,synonyms\nflu,"grippe, ILI"\n',
            "commas in column 2",
            "term=1,synonyms=2,between=commas",
            "flu=, grippe=, ILI=",
        ),
    ],
)
def test_unclear_columns_stop_the_read_and_the_flag_mends_it(
    terms, content, row, columns, expected
):
    with pytest.raises(NestnerError, match=f"a.csv: .*{row}.*--term-columns"):
        terms(content, "a.csv")
    assert with_ids(terms(content, "a.csv", columns)) == expected


def test_a_stray_tab_or_fence_does_not_change_how_a_list_is_read(terms):
    content = "```csv\nX10,mumps\nX11,bad\tflu\nX12,gout\n```\n"
    assert with_ids(terms(content, "a.csv")) == "mumps=X10, bad\tflu=X11, gout=X12"
    with pytest.raises(NestnerError, match="not valid JSON"):
        terms('// exported\n{"label": "Dx", "pattern": "gout"}\n', "a.jsonl")


def test_the_flag_may_be_for_one_file(terms):
    columns = ["lists/a.csv:term=2", "b.csv:term=1,id=2"]
    assert with_ids(terms("x,y\n", "a.csv", *columns)) == "y="
    assert with_ids(terms(gzip.compress(b"x,y\n"), "b.csv.gz", *columns)) == "x=y"
    assert with_ids(terms("id,term\nx,y\n", "c.csv", *columns)) == "y=x"


@pytest.mark.parametrize(
    ("name", "content", "columns", "cause"),
    [
        ("a.txt", "\n", (), "no term"),
        ("a.csv", "term\ngout\n1,4-dioxane", (), "line 3: .*does not fit"),
        ("a.csv", '"gout\nflu\n', (), "not valid CSV"),
        ("a.csv", "term,type\n" + "".join(f"t,D{n}\n" for n in range(600)), (), "identifiers"),
        ("a.csv", "gout,A", ["id=2"], "must name the terms"),
        ("a.csv", "gout,A", ["term=3"], "no column 3"),
        ("a.csv", "gout,A", ["2"], "takes roles"),
        ("a.owl", "Prefix(:=<x>)", (), "robot convert"),
        ("a", '<?xml version="1.0"?>\n<rdf:RDF>', (), "robot convert"),
        ("a.json", '{"graphs": []}', (), "robot convert"),
        ("a.jsonl", '{"label": "A", "pattern": [{"POS": "NOUN"}]}', (), "is a rule"),
        ("a.jsonl", '{"label": "A", "pattern": [{"LOWER": "a", "OP": "+"}]}', (), "is a rule"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_list_is_refused_by_name(terms, name, content, columns, cause):
    with pytest.raises(NestnerError, match=cause) as error:
        terms(content, name, *columns)
    assert name in str(error.value)


def test_the_first_name_of_an_id_is_its_preferred_one(terms):
    found = terms("gout\tD1\nflu\tD2\npodagra\tD1\nrash\n")
    assert [each.name for each in found] == ["gout", "flu", "gout", ""]


@pytest.mark.parametrize("saved_as", ["cp1250", "utf-8"])
def test_the_texts_encoding_holds_for_a_list_that_is_not_utf8(terms, saved_as):
    assert with_ids(terms("żółtaczka\n".encode(saved_as), encoding="cp1250")) == "żółtaczka="


def test_one_line_says_what_was_read(terms, caplog):
    caplog.set_level(logging.INFO)
    terms("gout\tDisease\tD1\nTP53\tGene\tG1\n")
    assert (
        "read 2 terms, labelled 'Disease', 'Gene', such as 'gout' with the id 'D1'" in caplog.text
    )

import pytest
from formats.examples import found

from nestner.formats.api import stream_texts

HEADER = (
    "<teiHeader><fileDesc><author><persName>An Editor</persName></author></fileDesc></teiHeader>"
)


def tei(body, id="a"):
    return (
        f'<TEI xmlns="http://www.tei-c.org/ns/1.0" xml:id="{id}">{HEADER}\n'
        f"<text><body>{body}</body></text></TEI>"
    )


def test_an_edition_gives_its_running_text_and_names(load, caplog):
    body = """
      <opener><dateline><placeName ref="#isby geo:7">Is-
        <lb break="no"/>by</placeName>, <date when="1871-05-03">3 May</date></dateline></opener>
      <!-- <persName>Nobody</persName> -->
      <p>The <orgName type="firm">Bank<note>Of <rs type="person">her aunt</rs>.</note> of
        <pb n="2"/><fw>LETTERS</fw><placeName>Isby</placeName></orgName> wrote&nbsp;to<lb/>
        <persName key="p1"> <choice>
          <expan>Doctor</expan> <abbr>Dr</abbr>
        </choice> <hi>H</hi>olm </persName><del><persName>Lund</persName></del>.</p>"""
    prolog = '<?xml version="1.0"?>\n<?xml-model href="tei_all.rng"?>\n<!DOCTYPE TEI SYSTEM "t">\n'
    (document,) = load(prolog + tei(body), "letter.xml")
    assert document.text == "Is-by, 3 May\nThe Bank of Isby wrote\xa0to Dr Holm .\nOf her aunt."
    assert found([document]) == [
        ("Is-by", "placeName"),
        ("3 May", "date"),
        ("Bank of Isby", "orgName"),
        ("Isby", "placeName"),
        ("Dr Holm", "persName"),
        ("her aunt", "person"),
    ]
    place, date, bank, _, person, _ = document.entities
    assert [each.id for each in (*place.concepts, *person.concepts)] == ["#isby", "geo:7", "p1"]
    assert (date.meta, bank.meta) == ({"when": "1871-05-03"}, {"type": "firm"})
    assert [message.partition(": ")[2] for message in caplog.messages] == [
        "left out 1 name outside the running text."
    ]


def test_a_corpus_with_a_prefix_and_a_text_that_marks_no_name(save, load, caplog):
    corpus = (
        f"<teiCorpus>{HEADER}{tei('<p>Rain</p>')}{tei('<l><name>Ida</name></l>', 'b')}</teiCorpus>"
    )
    prefixed = corpus.replace("<", "<t:").replace("<t:/", "</t:").replace("xmlns", "xmlns:t")
    prefixed = prefixed.replace("<t:teiCorpus>", '<t:teiCorpus xmlns:t="tei">')
    for content in (corpus, prefixed):
        assert [(each.id, each.text) for each in load(content)] == [("b", "Ida")]
        assert [each.text for each in stream_texts(save(content))] == ["Rain", "Ida"]
    assert "1 text never annotated" in caplog.text


def test_the_user_may_name_the_elements(load, refusal):
    content = tei("<p><persName>Ida</persName> read <title>Emma</title></p>")
    assert found(load(content, layer="title,rs")) == [("Emma", "title")]
    assert "Did you mean 'title'" in refusal(content, layer="tittle", keep_unlabelled=True)
    own = "<notes><doc><PERSON>Ida</PERSON> left</doc><doc>Rain</doc></notes>"
    assert "--from xml --layer" in refusal(own)
    assert "'PERSON', 'doc', 'notes'" in refusal(own, format="xml")
    documents = load(own, format="xml", layer="PERSON")
    assert (len(documents), found(documents)) == (2, [("Ida", "PERSON")])


def test_sgml_with_several_roots_and_bare_marks(load):
    first, second = load(
        '<DOC>\n<DOCNO> n1 </DOCNO>\n<HL><ENAMEX TYPE="ORG">A&B &AMP; Co</ENAMEX> fell</HL>\n'
        '<TEXT>\nBy < <NUMEX TYPE="PERCENT">3%</NUMEX>\n\n<TIMEX TYPE="DATE">today</TIMEX>\n'
        "</TEXT></DOC>\n<DOC><TEXT>Rain</TEXT></DOC>\n"
    )
    assert (first.id, first.text, second.text) == ("n1", "A&B & Co fell\nBy < 3%\n\ntoday", "Rain")
    assert found([first]) == [("A&B & Co", "ORG"), ("3%", "PERCENT"), ("today", "DATE")]


@pytest.mark.parametrize(
    "content",
    [
        'Seen in <ENAMEX TYPE="LOC">Isby</ENAMEX>\n',
        '<ROOT><RECORD ID="1"><TEXT>\nSeen in <PHI TYPE="LOC">Isby</PHI>\n</TEXT></RECORD></ROOT>',
    ],
)
def test_other_inline_tags(load, content):
    (document,) = load(content)
    assert (document.text, found([document])) == ("Seen in Isby", [("Isby", "LOC")])


def test_tags_beside_the_text(load, refusal, caplog):
    content = (
        '<?xml version="1.0" ?>\n<Notes>\n<TEXT><![CDATA[\nNo D&C.\nleft and right knee]]></TEXT>\n'
        '<TAGS><EVENT id="E0" start="4" end="7" text="D&C" polarity="NEG" type="TEST" comment=""/>'
        '<SITE id="S0" spans="9~13,24~28" text="left ... knee" comment="sure"/>\n'
        '<SMOKER id="D0" start="-1" end="-1"/>\n'
        '<TLINK id="L0" fromID="E0" toID="S0" type="OVERLAP"/></TAGS></Notes>'
    )
    (document,) = load(content, "7.xml")
    test, site = document.entities
    assert (document.id, test.text, test.label) == ("7", "D&C", "TEST")
    assert (test.attributes, site.fragments) == ({"polarity": "NEG"}, ((9, 13), (24, 28)))
    assert (test.meta, site.meta) == ({"element": "EVENT"}, {"comment": "sure"})
    assert document.links[0][1:4] == ("relation", "OVERLAP", (("Arg1", test), ("Arg2", site)))
    assert "ignored 1 tag with no offsets" in caplog.text
    assert "but its text is given as" in refusal(content.replace("No D", "Not D"))


def test_entities_of_the_files_own_are_not_expanded(refusal):
    content = '<!DOCTYPE TEI [<!ENTITY x SYSTEM "secret.txt">]>' + tei("<p><name>&x;</name></p>")
    assert "neither fetches nor expands" in refusal(content)
    assert "neither fetches nor expands" in refusal(tei("<p><name>&unknown;</name></p>"))

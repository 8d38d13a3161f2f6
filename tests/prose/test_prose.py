"""PDF, Word, HTML and e-mail give their prose, or say why they cannot."""

import io
import zipfile
from email.message import EmailMessage

import docx
import pytest
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml.ns import nsdecls
from docx.oxml.parser import parse_xml

import nestner
from nestner import Document, Entity, NestnerError
from nestner.formats.api import ReadOptions, stream_texts
from nestner.prose.places import with_places
from nestner.text.passages import part_of

PICTURE = "q 600 0 0 800 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI Q "


def lines(*texts):
    return "BT /F 12 Tf 14 TL 50 700 Td " + " ".join(f"({text}) '" for text in texts) + " ET"


def pdf(*pages, field=""):
    """A PDF with these contents. `field` is typed into a form on every page."""
    font = "/Font << /F << /Type /Font /Subtype /Type1 /BaseFont /Helvetica >> >>"
    form = f"/AcroForm << /Fields [3 0 R] /DR << {font} >> >>" if field else ""
    kids = " ".join(f"{4 + 2 * number} 0 R" for number in range(len(pages)))
    objects = [
        f"<< /Type /Catalog /Pages 2 0 R {form} >>",
        f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} >>",
        "<< /Type /Annot /Subtype /Widget /FT /Tx /T (name) /F 4 /Rect [50 100 300 130] "
        f"/DA (/F 12 Tf) /V ({field}) >>",
    ]
    for content in pages:
        objects += [
            f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 600 800] /Resources << {font} >> "
            f"/Contents {len(objects) + 2} 0 R /Annots [{'3 0 R' if field else ''}] >>",
            f"<< /Length {len(content)} >>\nstream\n{content}\nendstream",
        ]
    body = "".join(f"{at} 0 obj\n{each}\nendobj\n" for at, each in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer\n<< /Root 1 0 R >>\n%%EOF\n".encode()


def saved(document):
    stream = io.BytesIO()
    document.save(stream)
    return stream.getvalue()


@pytest.fixture
def read(tmp_path):
    def one(content, name, **options):
        (tmp_path / name).write_bytes(content)
        (document,) = stream_texts(tmp_path / name, ReadOptions(**options))
        return document

    return one


@pytest.mark.parametrize("name", ["a.pdf", "a"])
def test_a_pdf_has_pages_and_lines(read, name):
    content = pdf(lines("Seen in", "Oslo"), "", lines("Ida had a tran-", "sient rash in Bergen"))
    document = read(content, name)
    assert document.text == "Seen in\nOslo\n\n\f\n\n\fIda had a tran-\nsient rash in Bergen"
    starts = map(document.text.index, ("Seen", "Oslo", "Ida", "Bergen"))
    placed = with_places(document.with_entities(Entity(at, at + 3, "X") for at in starts))
    places = [(each.meta["page"], each.meta["line"]) for each in placed.entities]
    assert places == [(1, 1), (1, 2), (3, 1), (3, 2)]


def test_only_an_extracted_text_gets_places():
    plain = Document("a\nb", [Entity(2, 3, "X")])
    assert with_places(plain).entities[0].meta == {}
    extracted = Document(plain.text, plain.entities, meta={"extracted_from": "docx"})
    assert with_places(extracted).entities[0].meta == {"line": 2}
    assert with_places(part_of(extracted, 2, 3)).entities[0].meta == {}


def test_what_was_typed_into_a_form_is_read(read):
    assert read(pdf(lines("Name:"), field="Ida Holm"), "a.pdf").text == "Name:\nIda Holm"


@pytest.mark.parametrize("page", [PICTURE, PICTURE + lines("Scanned on Monday")])
def test_a_scan_is_an_error_and_a_scanned_page_is_named(read, caplog, page):
    with pytest.raises(NestnerError, match=r"a\.pdf: the PDF is a scan"):
        read(pdf(page, ""), "a.pdf")
    assert read(pdf(lines("Oslo"), page), "a.pdf").text.strip() == "Oslo"
    assert "page 2, a scan" in caplog.text


def test_a_scan_whose_text_was_recognised_is_read(read):
    assert read(pdf(PICTURE + lines(*["Seen in Oslo."] * 9)), "a.pdf").text.count("Oslo") == 9


def test_a_word_file_reads_as_it_is_shown(read):
    document = docx.Document()
    document.sections[0].header.paragraphs[0].text = "Patient: Ida Holm"
    paragraph = document.add_paragraph("Seen in Os")
    paragraph.add_run("lo").bold = True
    box = "<w:txbxContent><w:p><w:r><w:t>In a box</w:t></w:r></w:p></w:txbxContent>"
    for xml in (
        "<w:del %s><w:r><w:delText>Paris</w:delText><w:tab/></w:r></w:del>",
        "<w:moveFrom %s><w:r><w:t>Rome</w:t></w:r></w:moveFrom>",
        '<w:ins %s><w:r><w:t xml:space="preserve"> for TNF</w:t><w:noBreakHyphen/></w:r></w:ins>',
        '<w:sdt %s><w:r><w:sym w:font="Symbol" w:char="F061"/></w:r></w:sdt>',
        f"<w:r %s><Choice>{box}</Choice><Fallback>{box}</Fallback></w:r>",
    ):
        paragraph._p.append(parse_xml(xml % nsdecls("w")))
    cells = document.add_table(2, 2).rows[0].cells
    cells[0].merge(cells[1]).text = "Bergen"
    notes = f"<w:footnotes {nsdecls('w')}><w:p><w:r><w:t>A note</w:t></w:r></w:p></w:footnotes>"
    part = Part(PackURI("/word/footnotes.xml"), "application/xml", notes.encode())
    document.part.relate_to(part, docx.opc.constants.RELATIONSHIP_TYPE.FOOTNOTES)
    expected = ["Patient: Ida Holm", "Seen in Oslo for TNF-α", "In a box", "Bergen", "A note"]
    for name in ("a.docx", "a"):
        assert read(saved(document), name).text.split("\n\n") == expected


@pytest.mark.parametrize(
    ("stated", "saved_as"),
    [("utf-8", "utf-8"), ("iso-8859-1", "cp1252"), ("windows-1252", "utf-8"), ("", "utf-16")],
)
def test_a_page_reads_as_a_browser_shows_it(read, stated, saved_as):
    page = (
        f'<!DOCTYPE html><meta charset="{stated}"><title>Tromsø</title><style>p {{}}</style>'
        "<script>go('Paris')</script><p><b>I</b>da’s<!-- Rome --> <a href=x>Bank\n  of</a> "
        "&Aring;s<br> Next<table><td>One<td>Two</table><pre>a\nb</pre></body></html>Late"
    )
    expected = ["Tromsø", "Ida’s Bank of Ås\nNext", "One", "Two", "a\nb", "Late"]
    assert read(page.encode(saved_as), "a.html").text.split("\n\n") == expected


def test_a_page_states_its_encoding_and_may_never_close_its_tags(read):
    page = "<html><meta charset=koi8-r>" + "<font>Москва " * 500
    assert read(page.encode("koi8-r"), "a.htm").text.count("Москва") == 500


@pytest.mark.parametrize("name", ["a.eml", "a"])
def test_an_email_gives_its_subject_and_one_version_of_its_body(read, caplog, name):
    forwarded, message = EmailMessage(), EmailMessage()
    forwarded["Subject"] = "Earlier"
    forwarded.set_content("Żory", charset="iso-8859-2", cte="quoted-printable")
    message["From"], message["Subject"] = "Zoë <zoe@example.org>", "Tromsø"
    message.set_content("See the other version.")
    message.add_alternative("<p>Seen in <i>Ås</i></p>", subtype="html", cte="base64")
    message.add_attachment(b"x", "application", "pdf", filename="cv.pdf")
    message.add_attachment(forwarded)
    document = read(bytes(message), name)
    assert document.text.split("\n\n") == ["Tromsø", "Seen in Ås", "Earlier", "Żory"]
    assert document.meta == {"extracted_from": "eml", "from": "Zoë <zoe@example.org>"}
    assert "the attachment 'cv.pdf'" in caplog.text


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.pdf", b"%PDF-1.4\nhalf", "PDF is damaged"),
        ("a.pdf", pdf(""), "no text in it"),
        ("a.docx", b"\xd0\xcf\x11\xe0\0\0", "Word file is damaged"),
        ("a.docx", saved(docx.Document())[:-99], "damaged"),
        ("a.html", b"<html><script>load()</script></html>", "no text in it"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_with_no_prose_says_why(read, name, content, cause):
    with pytest.raises(NestnerError, match=f"{name}: .*{cause}"):
        read(content, name)


def test_a_bad_file_in_a_zip_is_named_and_stops_no_other(tmp_path, caplog):
    document = docx.Document()
    document.add_paragraph("Bergen")
    files = {"a.pdf": pdf(PICTURE), "b.pdf": b"%PDF-", "c.docx": saved(document), "d.txt": "Oslo"}
    with zipfile.ZipFile(path := tmp_path / "all.zip", "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    texts = stream_texts(path)
    assert [next(texts).text, next(texts).text] == ["Bergen", "Oslo"]
    with pytest.raises(NestnerError, match=r"2 of 4\. --skip-bad"):
        next(texts)
    caplog.clear()
    kept = stream_texts(path, ReadOptions(skip_bad=True))
    assert [each.id for each in kept] == ["c.docx", "d.txt"]
    assert [("a.pdf" in x, "b.pdf" in x) for x in caplog.messages[:2]] == [(1, 0), (0, 1)]


def test_python_reads_a_document_once_its_format_is_named(tmp_path):
    (path := tmp_path / "a.pdf").write_bytes(pdf(lines("Oslo")))
    with pytest.raises(NestnerError, match="no annotations"):
        nestner.read(path)
    assert nestner.read(path, format="pdf")[0].text == "Oslo"

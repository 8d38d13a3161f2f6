"""Workbooks, quoting, and what lies beside the texts in a folder."""

import csv
import io
import random
import zipfile
from decimal import Decimal
from html import escape

import pytest
from formats.examples import found

import nestner
from nestner import Concept, Document, Entity, NestnerError
from nestner.formats.api import ReadOptions, stream_texts


def workbook(styles="", **sheets):
    """A sheet is its rows, or its XML."""

    def cell(value):
        if isinstance(value, str):
            return f'<c t="inlineStr"><is><t>{escape(value)}</t></is></c>'
        return f"<c><v>{value}</v></c>"

    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        listed = "".join(f'<sheet name="{name}" r:id="{name}"/>' for name in sheets)
        links = "".join(
            f'<Relationship Id="{x}" Type="{RELATION}/worksheet" Target="worksheets/{x}.xml"/>'
            for x in sheets
        )
        main = f'<Relationship Id="w" Type="{RELATION}/officeDocument" Target="xl/workbook.xml"/>'
        archive.writestr("_rels/.rels", f"<Relationships>{main}</Relationships>")
        archive.writestr(
            "xl/workbook.xml",
            f'<workbook xmlns:r="{RELATION}"><sheets>{listed}</sheets></workbook>',
        )
        archive.writestr("xl/_rels/workbook.xml.rels", f"<Relationships>{links}</Relationships>")
        archive.writestr("xl/styles.xml", f"<styleSheet>{styles}</styleSheet>")
        for name, rows in sheets.items():
            data = "".join(f"<row>{''.join(map(cell, row))}</row>" for row in rows)
            xml = rows if isinstance(rows, str) else f"<sheetData>{data}</sheetData>"
            archive.writestr(f"xl/worksheets/{name}.xml", f"<worksheet>{xml}</worksheet>")
    return packed.getvalue()


RELATION = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
NOTES = [["Export"], ["id", "text", "dose"], [7, 'Zoë said "no",\nthen left', 2.5]]
NOTE = Document('Zoë said "no",\nthen left', id="7", meta={"dose": "2.5"})


@pytest.mark.parametrize("name", ["notes.xlsx", "notes"])
def test_a_workbook(save, name):
    assert list(stream_texts(save(workbook(Notes=NOTES), name))) == [NOTE]


def test_other_sheets_are_counted(save, caplog):
    path = save(workbook(About=[["Made on Monday"]], Notes=NOTES), "in/notes.xlsx")
    assert list(stream_texts(path)) == list(stream_texts(path.parent)) == [NOTE]
    assert "ignored 1 table with no column of texts" in caplog.text


def test_a_workbook_with_a_token_a_row(load):
    rows = [["token", "tag"], ["In", "O"], [1999, "B-DATE"]]
    assert found(load(workbook(Gold=rows), "gold.xlsx")) == [("1999", "DATE")]


def sheet(*cells, after=""):
    """A header, and then the XML of each cell, from A2 on."""
    header = [f'<c r="{at}1" t="str"><v>{x}</v></c>' for at, x in [("A", "id"), ("B", "text")]]
    return f"<sheetData><row>{''.join([*header, *cells])}</row></sheetData>{after}"


def test_an_id_is_read_as_it_is_shown(save):
    styles = (
        '<numFmts><numFmt numFmtId="164" formatCode="000000"/></numFmts>'
        '<cellXfs><xf numFmtId="0"/><xf numFmtId="164"/></cellXfs>'
    )
    cells = sheet(
        '<c r="A2" s="1"><v>123</v></c><c r="B2"><v>1</v></c><c r="B3"><v>2</v></c>',
        '<c r="A4" s="0"><v>7</v></c><c r="B4"><v>3</v></c><c r="XFD900000" s="1"/>',
        after='<mergeCells><mergeCell ref="A2:A3"/></mergeCells>',
    )
    documents = stream_texts(save(workbook(styles, A=cells), "a.xlsx"))
    assert [each.id for each in documents] == ["000123", "000123", "7"]


def test_cells_with_no_value_are_named(save, caplog):
    cells = sheet(
        '<c r="A2"><v>1</v></c><c r="B2" t="e"><f>-gout</f><v>#NAME?</v></c>',
        '<c r="B3"><f>A1</f></c><c r="B4"><f>A1</f><v></v></c><c r="B5"><f t="shared"/><v/></c>',
        '<c r="B6"><f>A2</f><v>1</v></c><c r="B7" t="str"><f>""</f><v></v></c>',
    )
    list(stream_texts(save(workbook(A=cells), "a.xlsx")))
    assert "read 4 cells with an error" in caplog.text
    assert "sheet A, B2, B3, B4, B5)" in caplog.text


def test_a_far_cell_is_refused(refusal):
    far = workbook(A=sheet('<c r="F1048576"><v>1</v></c>'))
    assert "reaches to F1048576" in refusal(far, "a.xlsx")


def test_a_blank_row_keeps_its_number(save):
    path = save('text\nhas gout\n""\nflu\n\nlung cancer\n\n\n', "a.csv")
    assert [each.text for each in stream_texts(path)] == ["has gout", "", "flu", "", "lung cancer"]


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("""tokens,ner_tags\n"['In', 'Oslo']","['O', 'B-LOC']"\n""", {}),
        ("""id,text,tags\n1,"['In', 'Oslo']","['O', 'B-LOC']"\n""", {}),
        ("""tokens,ner_tags\n['In' 'Oslo'],"['O'\n 'B-LOC']"\n""", {}),
        ("""tokens,ner_tags\n['In' 'Oslo'],[0 1]\n""", {"tag_names": ["O", "B-LOC"]}),
        ("Sentence,Word,Tag\n1,In,O\n1, ,O\n1,Oslo,B-LOC\n", {}),
        ('Word,Tag\nIn,O\n"\n\n",O\nOslo,B-LOC\n', {}),
    ],
)
def test_tokens_as_data_frames_write_them(load, content, options):
    (document,) = load(content, "a.csv", **options)
    assert (document.text, found([document])) == ("In Oslo", [("Oslo", "LOC")])


def test_the_table_of_entities_has_concepts_and_all_of_the_users_columns(tmp_path):
    concepts = [Concept("D1", "gout", 1.0), Concept("D2", "podagra", 0.5)]
    entities = [Entity(0, 4, "A", concepts=concepts), Entity(0, 4, "B", concepts=[Concept("D3")])]
    meta = {"label": "positive", "input label": "x", "document": "a.pdf"}
    nestner.write([Document("gout", entities, meta=meta)], tmp_path / "a.csv")
    first, second = csv.DictReader((tmp_path / "a.csv").read_text("utf-8-sig").splitlines())
    columns = ["concept id", "concept name", "concept score"]
    assert [first[name] for name in columns] == ["D1|D2", "gout|podagra", "1.0|0.5"]
    assert [second[name] for name in columns] == ["D3", "", ""]
    columns = ["label", "input input label", "input label", "input document"]
    assert [first[name] for name in columns] == ["A", "positive", "x", "a.pdf"]


def test_a_folder_of_parquet_is_what_pyarrow_reads(tmp_path):
    import pyarrow.dataset
    import pyarrow.parquet

    table = pyarrow.table({"text": [*"abc"], "site": ["x/y z", "b", None], "year": [2020, 7, 7]})
    pyarrow.parquet.write_to_dataset(table, tmp_path, ["site", "year"])
    pyarrow.parquet.write_metadata(table.schema, tmp_path / "_common_metadata")
    pyarrow.parquet.write_to_dataset(table, tmp_path / "_temporary")
    (tmp_path / "_committed_1").write_text('{"added": []}')
    expected = pyarrow.dataset.dataset(tmp_path, partitioning="hive").to_table().to_pylist()
    assert [{"text": each.text, **each.meta} for each in stream_texts(tmp_path)] == expected
    assert len(expected) == 3


def test_parquet_ids_that_are_decimals(tmp_path):
    import pyarrow.parquet

    ids = ["7", "123456789012345678", "123456789012345679"]
    table = pyarrow.table({"id": list(map(Decimal, ids)), "text": [*"abc"]})
    pyarrow.parquet.write_table(table, tmp_path / "a.parquet")
    assert [each.id for each in stream_texts(tmp_path / "a.parquet")] == ids


@pytest.mark.parametrize("store_schema", [True, False])
def test_a_parquet_value_that_fills_every_row_is_refused(tmp_path, monkeypatch, store_schema):
    import pyarrow.parquet

    monkeypatch.setattr("nestner.formats.io.limits.EXPANDED_BYTES", 1_000_000)
    texts = pyarrow.DictionaryArray.from_arrays([0] * 500, ["a" * 200_000])
    path = tmp_path / "a.parquet"
    table = pyarrow.table({"text": texts})
    pyarrow.parquet.write_table(table, path, compression="zstd", store_schema=store_schema)
    with pytest.raises(NestnerError, match="expands"):
        next(stream_texts(path))


def test_a_damaged_workbook(refusal):
    assert "workbook" in refusal(workbook(A=NOTES).replace(b"xl/work", b"xl/walk"), "a.xlsx")


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL, None])
def test_a_tsv_reads_back_with_or_without_quoting(save, quoting):
    dice = random.Random(0)
    pieces = ['"', "a", "b c", ",", '." '] + ["\n", "\t"] * (quoting is not None)
    for _ in range(40):
        texts = ["".join(dice.choices(pieces, k=4)) for _ in range(5)]
        rows, table = [("id", "text"), *enumerate(texts)], io.StringIO()
        if quoting is None:
            table.writelines(f"{at}\t{text}\n" for at, text in rows)
        else:
            csv.writer(table, delimiter="\t", quoting=quoting).writerows(rows)
        assert [each.text for each in stream_texts(save(table.getvalue(), "a.tsv"))] == texts


@pytest.mark.parametrize("column", [None, "note"])
def test_a_stray_table_does_not_stop_a_folder_of_texts(save, caplog, column):
    save("file,ward\na.txt,B\n", "in/index.csv")
    folder = save("Seen", "in/a.txt").parent
    assert [each.text for each in stream_texts(folder, ReadOptions(text_column=column))] == ["Seen"]
    assert "ignored 1 table with no column of texts" in caplog.text


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "<p>Seen in Oslo.</p>\n"),
        ("a", '<?xml version="1.0"?>\n<note>Seen'),
        ("a", "From kim@example.org Mon Jan  5 10:00:00 2026\nSubject: Oslo\n\nSeen"),
    ],
)
def test_markup_is_tagged_only_on_request(save, name, content):
    path = save(content, f"in/{name}")
    for given in (path, path.parent):
        with pytest.raises(NestnerError, match="XML or other markup"):
            list(stream_texts(given))
    assert [each.text for each in stream_texts(path, ReadOptions(format="text"))] == [content]

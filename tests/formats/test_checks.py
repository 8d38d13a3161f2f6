"""What is said after any read: signs of a misreading, bad records, and ids."""

import pytest

from nestner import NestnerError
from nestner.formats.api import ReadOptions, stream_texts


def marked(*spans, text="Ines Varga moved to Tartu today"):
    return {"text": text, "entities": [{"start": a, "end": b, "label": x} for a, b, x in spans]}


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ([marked((0, 4, "B-PER"), (5, 10, "I-PER"))], "2 spans with a tag as label"),
        ([marked((11, 16, "O"))], "--drop O"),
        ([marked((0, 3, "PER"), (5, 9, "PER"), (20, 24, "LOC"))], "--ends inclusive mends it"),
        ("a\tB-x\tB-x.1\nb\tO\tO\nc\tB-y\tB-y.2\n", "only restate each other"),
        ("In\tB-PER\n##es\tI-PER\nle\tO\n##ft\tO\n", "word pieces"),
        ([{**marked(), "gold": [[0, 4, "PER"]]}], "metadata seems to hold spans"),
    ],
)
def test_a_sign_of_a_misreading_is_reported(load, caplog, content, said):
    load(content)
    assert said in caplog.text


@pytest.mark.parametrize("label", ['["PER"]', "['B-PER', 'O']", "[0, 1]", "[B-PER, O]", '{"a": 1}'])
def test_a_list_as_a_label_stops_the_run(refusal, label):
    assert "is a list or an object" in refusal([marked((0, 4, label))])


def test_garbled_letters_stop_the_run_only_if_the_gold_has_shifted(load, refusal, save, caplog):
    garbled = "MÃ¼ller in KÃ¶ln"
    assert "have shifted" in refusal([marked((0, 6, "PER"), (10, 14, "LOC"), text=garbled)])
    sound = '{"text": "Müller in Köln", "entities": [{"start": 0, "end": 6, "label": "PER"}]}'
    assert "have shifted" in refusal(sound, encoding="cp1252")
    assert len(load([marked((0, 7, "PER"), (11, 16, "LOC"), text=garbled)])) == 1
    assert "letters are garbled" in caplog.text
    predicted = {"text": garbled, "entities": [{"start": 0, "end": 6, "label": "X", "score": 0.6}]}
    assert len(load([predicted, marked((0, 1, "PER"), text="Â\u0301")])) == 2


def test_sound_data_gets_no_warning(load, caplog):
    load([marked((0, 4, "B-cell"), (0, 4, "PER"), (5, 10, "E-mail"), (20, 25, "[LOC]"))])
    assert not caplog.messages


def test_a_flag_is_suggested_only_if_it_is_sound(load, refusal, caplog):
    load([marked((0, 2, "PER"), (5, 7, "PER"), (20, 22, "LOC"))])
    load("".join(f"term{at}\tDISEASE\n\n" for at in range(9)))
    assert len(caplog.messages) == 2
    assert "--" not in caplog.text
    assert "--skip-bad" not in refusal([marked((0, 99, "X"))] * 5 + [marked()])


def test_an_error_counts_the_bad_records(refusal):
    message = refusal([marked(), marked((0, 99, "X")), marked()] * 3)
    assert "line 2: " in message
    assert message.endswith("Bad records: 3 of 9. --skip-bad leaves them out.")


def test_nothing_is_given_after_a_bad_record(save):
    texts = stream_texts(save('{"text": "a"}\n{"text": 1}\n{"text": "b"}\n'))
    assert next(texts).text == "a"
    with pytest.raises(NestnerError, match="1 of 3"):
        next(texts)


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.csv", "id,MRN,text\n1,007,a\n"), ("a.jsonl", [{"id": 1, "MRN": "007", "text": "a"}])],
)
def test_the_column_of_ids(save, name, content):
    path = save(content, name)
    (document,) = stream_texts(path, ReadOptions(id_column="mrn"))
    assert (document.id, document.meta) == ("007", {"id": "1", "MRN": "007"})
    with pytest.raises(NestnerError, match=r"no 'key' for --id-column. It has 'id', 'MRN'"):
        list(stream_texts(path, ReadOptions(id_column="key")))


def test_repeated_ids_are_reported(save, caplog):
    list(stream_texts(save("id,text\n1,a\n1,b\n", "a.csv")))
    assert "met 1 id a second time" in caplog.text


def test_files_of_one_name_get_different_ids(save):
    def ids(*paths):
        return [each.id for path in paths for each in stream_texts(path, among=paths)]

    a, b, c = (save("x", name) for name in ("d1/a.txt", "d2/a.txt", "d2/b.txt"))
    assert ids(a, b) == ["d1/a.txt", "d2/a.txt"]
    assert ids(a.parent, b.parent) == ["d1/a.txt", "d2/a.txt", "d2/b.txt"]
    assert ids(b, c) == ["a.txt", "b.txt"]


@pytest.mark.parametrize(("text", "is_html"), [("<p>p53</p>", True), ("<Name> is < 3", False)])
def test_html_inside_a_table_is_not_tagged_in_silence(save, caplog, text, is_html):
    assert len(list(stream_texts(save(f"text\n{text}\n", "a.csv")))) == 1
    assert ("HTML was tagged as prose" in caplog.text) == is_html


@pytest.mark.parametrize("others", [[], ["a.txt"]])
def test_a_text_to_tag_may_be_called_licence(save, others):
    paths = [save("Oslo", f"in/{name}") for name in [*others, "licence.txt"]]
    assert [each.id for each in stream_texts(paths[0].parent)] == [*others, "licence.txt"]


def test_a_stray_json_file_among_texts_names_the_remedy(save):
    save("p53", "in/a.txt")
    with pytest.raises(NestnerError, match="--skip-bad"):
        list(stream_texts(save([{"project": "x"}], "in/about.json").parent))

"""Finding mistakes in labelled text."""

import csv
import io
from collections import defaultdict
from functools import partial

import pytest
from labelling.running import ask, serving
from tiny import TINY, TRAIN, assignments

import nestner
from nestner import Coverage, Document, Entity, NestnerError
from nestner.architectures.presets import resolve
from nestner.labelling.audit import folds
from nestner.labelling.audit.suspects import suspects_in
from nestner.labelling.audit.table import read_suspects, suspects_csv
from nestner.labelling.opening import reviewing

TEXT = "=Zoë gave aspirin for heart failure."
DRUG, DISEASE = Entity(10, 17, "-Drug"), Entity(22, 35, "Disease")
MISTAKES = {
    "missing entity": [DISEASE],
    "labelled in two ways": [Entity(10, 17, "Disease"), DISEASE],
    "wrong boundary": [DRUG, Entity(28, 35, "Disease")],
}


@pytest.fixture(scope="module")
def audited():
    """The first documents have one mistake each, and nobody looked for drugs in the next."""
    gold = [Document(TEXT, each, id="007") for each in MISTAKES.values()]
    gold += [Document(TEXT, [DISEASE], annotated=Coverage(["Disease"]))]
    gold += [Document(TEXT, [DRUG, DISEASE])] * 40
    found = [
        Entity(10, 17, "-Drug", 0.9),
        Entity(22, 35, "Disease", 0.9),
        Entity(5, 9, "-Drug", 0.1),
    ]
    return gold, suspects_in(gold, [Document(TEXT, found)] * len(gold))


def test_each_mistake_has_one_row_with_its_kind_and_its_remedy(audited):
    found = sorted((each.document, each.kind, each.suggested) for each in audited[1])
    assert found == list(zip(range(3), MISTAKES, [DRUG, DRUG, DISEASE], strict=True))


@pytest.mark.parametrize(
    ("separator", "encoding"), [(",", "utf-8-sig"), (";", "cp1252"), ("\t", "utf-16")]
)
def test_the_table_comes_back_from_a_spreadsheet(audited, tmp_path, separator, encoding):
    gold, suspects = audited
    header, *rows = csv.reader(io.StringIO(suspects_csv(suspects, gold)[1:]))
    assert not any(cell.startswith(("=", "-D")) for row in rows for cell in row)
    with (path := tmp_path / "saved.csv").open("w", encoding=encoding, newline="") as file:
        csv.writer(file, delimiter=separator).writerows([header, *rows[:0:-1], [""] * len(header)])
    assert [each[:4] for each in read_suspects(path, gold)] == [x[:4] for x in suspects[:0:-1]]
    with pytest.raises(NestnerError, match=r"line \d: this row does not fit"):
        list(read_suspects(path, [Document(TEXT[::-1], [Entity(0, 1, DRUG.label)])] * 9))


def test_a_review_goes_on_where_it_stopped(audited, tmp_path):
    gold, suspects = audited
    (table := tmp_path / "suspects.csv").write_text(suspects_csv(suspects, gold), "utf-8")
    for _ in suspects:
        with serving(reviewing(gold, table, tmp_path / "new.jsonl")) as server:
            passage = ask(server, "open")["passage"]
            ask(server, "accept", **passage | {"marks": passage["proposal"]})
    corrected = nestner.read(tmp_path / "new.jsonl")
    assert {each.entities for each in corrected[:3]} == {(DRUG, DISEASE)}
    assert corrected[3:] == gold[3:]


@pytest.mark.parametrize("is_one_book", [False, True])
def test_no_text_is_predicted_by_a_model_that_trained_on_it(monkeypatch, is_one_book):
    seen, texts = [], [f"Text {n} " + "and so on " * 30 for n in range(9)]

    class Memorising:
        def __init__(self, *_): ...

        def annotate(self, documents, *_):
            assert not {each.text for each in documents} & {each.text for each in seen[-1]}
            return (each.with_entities([Entity(0, 4, "A", 0.5)]) for each in documents)

    monkeypatch.setattr(folds, "train_model", lambda request, **_: seen.append(request.train))
    monkeypatch.setattr(folds, "open_model", str)
    monkeypatch.setattr(folds, "Pipeline", Memorising)
    gold = [Document("\n\n".join(texts))] if is_one_book else list(map(Document, texts * 2))
    predicted = folds.held_out_predictions(gold, 3, partial(resolve, None, None, None, None))
    assert [e.text for each in predicted for e in each.entities] == ["Text"] * (
        9 if is_one_book else 18
    )


def test_the_command_finds_removed_entities_and_replaces_nothing(cli, tmp_path):
    gold = nestner.read(TRAIN)[:150]
    places = defaultdict(list)
    for n, entity in ((n, entity) for n, each in enumerate(gold) for entity in each.entities):
        places[entity.text, entity.label].append((n, entity))
    # One use of each of the commonest strings: a mistake that is made consistently cannot be found.
    removed = [own[0] for own in sorted(places.values(), key=len)[-5:]]
    lost = {(n + 1, entity.start, entity.end) for n, entity in removed}
    for n, entity in removed:
        gold[n] = gold[n].with_entities(set(gold[n].entities) - {entity})
    nestner.write(gold, data := tmp_path / "data.jsonl")
    command = ("audit", data, "-o", table := tmp_path / "suspects.csv", "--folds=2", "--threads=1")
    settings = TINY | {"training.batch_tokens": 100, "training.epochs": 12}
    assert cli(*command, "-n", 10, *assignments(settings)).code == 0
    rows = list(csv.DictReader(io.StringIO(table.read_text("utf-8-sig"))))
    found = {tuple(int(row[name]) for name in ("document_number", "start", "end")) for row in rows}
    assert len(found & lost) >= 4
    assert "--overwrite" in cli(*command).err
    review = ("label", data, "--suspects", table, "--port=0", "-o")
    assert "replace an input" in cli(*review, data, "--overwrite").err
    (other := tmp_path / "other.jsonl").write_text("mine")
    assert "--overwrite" in cli(*review, other).err
    assert other.read_text() == "mine"

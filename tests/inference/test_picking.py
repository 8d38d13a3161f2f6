"""Choosing what to label next."""

import json
from random import Random

import pytest

import nestner
from nestner import Document, Entity
from nestner.inference.picking import at_random, most_useful, varied


class Doubtful:
    """Finds each word that has a score."""

    def __init__(self, scores):
        self.scores = scores

    def pipe(self, documents, threshold, labels):
        for document in documents:
            words = [(3 * n, w) for n, w in enumerate(document.text.split()) if w in self.scores]
            yield document.with_entities(Entity(n, n + 2, "A", self.scores[w]) for n, w in words)


def order(scores, texts, labelled=()):
    found = most_useful(Doubtful(scores), map(Document, texts), map(Document, labelled))
    return [document.text for document in found]


def test_doubt_comes_first_and_a_repeated_one_later():
    scores = {"aa": 0.5, "bb": 0.7, "cc": 0.99}
    assert order(scores, ["cc xx", "bb xx", "aa xx", "aa yy"]) == [
        "aa xx",
        "bb xx",
        "aa yy",
        "cc xx",
    ]


def test_a_text_comes_once_and_not_if_it_is_labelled():
    texts = ["It's IL-2.", "New.", "new .", " "]
    assert order({}, texts, labelled=["It ’s IL - 2 ."]) == ["New."]


def test_labelled_text_is_left_out_however_it_was_cut():
    sentences = [f"Boat number {n} left the harbour at dawn." for n in range(12)]
    book, done = Document(" ".join(sentences)), Document(" ".join(sentences[:9]))
    left = at_random([book], [done], words=16)
    assert {each.text for each in left} == {" ".join(sentences[8:10]), " ".join(sentences[10:])}


def test_only_the_best_are_held():
    texts = [f"{word} {number}" for number in range(30) for word in ("aa", "bb", "cc", "aa")]
    raw, tagger = list(map(Document, texts)), Doubtful({"aa": 0.5, "bb": 0.1})
    assert [each.text for each in most_useful(tagger, raw, most=5)] == texts[:20:4]
    assert at_random(raw, most=7) == at_random(raw[::-1])[:7]
    assert len(at_random(raw)) == 90


def test_without_a_model_new_words_come_first():
    texts = ["red fox runs", "runs red fox", "fox red runs", "blue whale dives"]
    assert [each.text for each in varied(map(Document, texts))].index(texts[-1]) == 1


@pytest.mark.parametrize("seed", range(10))
def test_the_order_is_that_of_rating_all_texts_again_after_each_pick(seed):
    random = Random(seed)
    scores = {2 * letter: random.random() for letter in "abcdefgh"}
    texts = list(
        {" ".join(random.sample(list(scores), random.randint(1, 4))): 0 for _ in range(25)}
    )
    left, wanted = list(texts), []

    def worth(text):
        before, words = " ".join(wanted).split(), text.split()
        doubt = sum(min(scores[w], 1 - scores[w]) * 0.3 ** before.count(w) for w in words)
        return round(doubt / (len(words) + 10), 12)

    left.sort(key=worth, reverse=True)
    while left:
        wanted.append(max(left, key=worth))
        left.remove(wanted[-1])
    assert order(scores, texts) == wanted


@pytest.fixture
def raw(tmp_path, texts):
    (path := tmp_path / "raw.txt").write_text("\n".join([texts[0], texts[3], "It rained."] * 2))
    return path


def test_label_studio_gets_predictions_and_the_next_round_leaves_them_out(cli, tmp_path, raw):
    common, tasks = ("pick", raw, "--lines", "-m", "genia"), tmp_path / "tasks.json"
    assert cli(*common, "-n", 2, "-o", tasks, "--to", "label-studio").code == 0
    written = json.loads(tasks.read_text())
    assert [bool(task["predictions"][0]["result"]) for task in written] == [True, True]
    assert not any(task.get("annotations") for task in written)
    assert '"cell_line"' in (tmp_path / "tasks.labelling-config.xml").read_text()
    outcome = cli(*common, "--labelled", tasks, "-o", tmp_path / "next", "--to", "brat")
    assert "all that there were" in outcome.err
    assert [each.read_text().strip() for each in tmp_path.glob("next/*.txt")] == ["It rained."]


def test_a_text_with_no_span_in_doccanos_export_is_not_picked_again(cli, tmp_path, raw):
    (done := tmp_path / "done.jsonl").write_text('{"id": 1, "text": "It rained.", "label": []}')
    cli("pick", raw, "--lines", "-m", "genia", "--labelled", done, "-o", tmp_path / "next.jsonl")
    picked = [each.text for each in nestner.read(tmp_path / "next.jsonl")]
    assert (len(picked), "It rained." in picked) == (2, False)


def test_nothing_is_lost(cli, tmp_path, raw):
    common = ("pick", raw, "--lines", "-m", "genia", "-o")
    cli(*common, done := tmp_path / "done.jsonl")
    before = done.read_bytes()
    assert "no text left" in cli(*common, tmp_path / "next.jsonl", "--labelled", done).err
    assert cli(*common, done, "--labelled", done).code == 1
    assert done.read_bytes() == before
    assert not (tmp_path / "next.jsonl").exists()


def test_a_book_is_searched_and_passages_like_the_marked_ones_are_sought(cli, tmp_path):
    dull = [f"It rained for {n} days, and nobody left the house at all." for n in range(40)]
    ships = [
        f"At dawn they all went aboard the {name} and sailed." for name in ("Ada", "Bess", "Cora")
    ]
    (book := tmp_path / "book.txt").write_text("\n\n".join([*dull[:20], *ships, *dull[20:]]))

    def picked(*flags):
        outcome = cli("pick", book, "-o", tmp_path / "out.jsonl", "--overwrite", *flags)
        return outcome.err if outcome.code else nestner.read(tmp_path / "out.jsonl")

    (found,) = picked("--search", "THE ad*, whale")
    assert (found.text, found.meta["passage_start"]) == (ships[0], book.read_text().index(ships[0]))
    nestner.write([found.with_entities([Entity(33, 36, "Ship")])], done := tmp_path / "done.jsonl")
    assert {each.text for each in picked("--more=Ship", "--labelled", done, "-n2")} == {*ships[1:]}
    assert "some entities of 'Job'" in picked("--more=Job", "--labelled", done)
    assert "needs a word" in picked("--search", '"')

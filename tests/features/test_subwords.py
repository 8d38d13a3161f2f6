"""A transformer gets the pieces of the real text, and each token those that overlap it."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Tokenizer, models, pre_tokenizers, processors, trainers

from nestner import Document
from nestner.config.settings import EmbeddingsConfig
from nestner.features.batch import batch_of
from nestner.features.subwords import Subwords, WordPieces
from nestner.text.windows import whole_paragraphs

PARTS = ["南京", "市", "it's", "IL-2", "500mg", "é", "🙂", ".", " ", "  ", "\n"]


@pytest.fixture(scope="module", params=[pre_tokenizers.Metaspace, pre_tokenizers.ByteLevel])
def tokenizer(request):
    made = Tokenizer(models.BPE(unk_token="?"))
    made.pre_tokenizer = request.param()
    trainer = trainers.BpeTrainer(special_tokens=["<s>", "</s>", "?"], show_progress=False)
    made.train_from_iterator(["南京市 it's IL-2 500mg . a é"] * 3, trainer)
    made.post_processor = processors.RobertaProcessing(("</s>", 1), ("<s>", 0), trim_offsets=True)
    return made


def window_of(text):
    return next(whole_paragraphs(Document(text)))


@given(st.lists(st.sampled_from(PARTS), max_size=12))
def test_the_pieces_are_those_of_the_whole_text(tokenizer, parts):
    text = "a" + "".join(parts).replace("\n", "\na")
    plain = " " + " ".join(text.split())
    whole = tokenizer.encode(plain, add_special_tokens=False)
    pieces, pairs = Subwords(tokenizer.to_str(), EmbeddingsConfig()).pieces(window_of(text))
    assert pieces == whole.ids
    tokens = window_of(plain).offsets
    for token, (start, end) in enumerate(tokens):
        touching = {n for n, (a, b) in enumerate(whole.offsets) if a < end and b > start and a < b}
        others = {piece for piece, owner in pairs if owner == token} ^ touching
        assert touching
        assert not "".join(plain[slice(*whole.offsets[piece])] for piece in others).strip()


def test_a_released_model_still_cuts_each_token_alone(tokenizer):
    def read(**settings):
        subwords = Subwords(tokenizer.to_str(), EmbeddingsConfig(**settings))
        return subwords(batch_of([window_of("南京市")]))

    real, alone = read(), read(real_text=False)
    assert real["piece_places"].tolist() == [[1, 1, 1]]
    assert real["piece_words"].tolist() == [[0, 1, 2]]
    assert alone["pieces"].size > real["pieces"].size + 1


@pytest.mark.parametrize(
    ("word", "read_as"),
    [("OSLO", "Oslo"), ("oslo", "Oslo"), ("RAIN", "rain"), ("Rain", "Rain"), ("US", "US")],
)
def test_a_table_reads_a_word_of_one_case_in_the_case_that_it_knows(word, read_as):
    made = Tokenizer(models.BPE())
    made.pre_tokenizer = pre_tokenizers.ByteLevel()
    trainer = trainers.BpeTrainer(initial_alphabet=list("OSLRAIN o"), show_progress=False)
    made.train_from_iterator([" Oslo rain US us"] * 3, trainer)

    def pieces(text, recases):
        table = WordPieces(made.to_str(), lower_capitals=False, recases=recases)
        return table(batch_of([window_of(text)]))["word_pieces"].tolist()

    assert pieces(word, recases=True) == pieces(read_as, recases=False)
    assert (pieces(word, recases=False) == pieces(read_as, recases=False)) is (word == read_as)

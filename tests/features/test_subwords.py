"""A transformer gets the pieces of the real text, and each token those that overlap it."""

from copy import copy

import pytest
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors, trainers

from nestner import Document
from nestner.config.settings import EmbeddingsConfig
from nestner.features.batch import batch_of
from nestner.features.subword_tokenizer import SubwordTokenizer
from nestner.features.subwords import Subwords, WordPieces
from nestner.text.windows import whole_paragraphs

PARTS = ["南京", "市", "it's", "IL-2", "500mg", "é", "🙂", ".", " ", "  ", "\n"]
TOKENS = ["南", "京", "市", "it", "'", "s", "IL", "-", "2", "500", "mg", "é", "🙂", "☃", "."]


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

    real, alone = read(), read(former_ways=("tokens cut alone",))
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


@pytest.fixture(scope="module", params=["WordPiece", "Unigram", "bytes"])
def with_unknown_pieces(request):
    if request.param == "WordPiece":
        made = Tokenizer(models.WordPiece(unk_token="[UNK]"))
        made.normalizer = normalizers.BertNormalizer()
        made.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
        trainer = trainers.WordPieceTrainer(special_tokens=["[UNK]"], show_progress=False)
    elif request.param == "Unigram":
        made = Tokenizer(models.Unigram())
        made.pre_tokenizer = pre_tokenizers.Metaspace()
        trainer = trainers.UnigramTrainer(unk_token="?", special_tokens=["?"], show_progress=False)
    else:
        made = Tokenizer(models.BPE())
        made.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
        alphabet = pre_tokenizers.ByteLevel.alphabet()
        trainer = trainers.BpeTrainer(initial_alphabet=alphabet, show_progress=False)
    made.train_from_iterator(["南京市 it's IL-2 500mg 500mg. a é 南京"] * 3, trainer)
    return SubwordTokenizer(made.to_str())


@given(st.lists(st.tuples(st.booleans(), st.sampled_from(TOKENS)), max_size=12))
def test_pieces_find_their_tokens_without_the_offsets_that_tokenizers_1_lacks(
    with_unknown_pieces, parts
):
    tokens = [" a", *(f" {word}" if is_spaced else word for is_spaced, word in parts)]
    without = copy(with_unknown_pieces)
    without._gives_offsets = False
    assert without.aligned(tokens) == with_unknown_pieces.aligned(tokens)

"""A stored `tokenizer.json`, which gives the same pieces before and after tokenizers 1.0.

Both are in use: a plain install gets the newest, and Transformers needs an older one.
"""

import re
from bisect import bisect_left, bisect_right
from functools import cached_property
from itertools import accumulate
from typing import Any

import msgspec
from tokenizers import Tokenizer

_ONE_BYTE = re.compile(r"<0x[0-9A-F]{2}>")


class _Marks(msgspec.Struct):
    """How a vocabulary marks an unknown piece, and a piece's place in its word."""

    unk_token: str | None = None
    unk_id: int | None = None
    continuing_subword_prefix: str | None = None
    end_of_word_suffix: str | None = None


class _Stored(msgspec.Struct):
    model: _Marks


class SubwordTokenizer:
    """Cuts text into pieces, with no truncation and no padding."""

    def __init__(self, tokenizer_json: str) -> None:
        self._json = tokenizer_json
        tokenizer: Any = Tokenizer.from_str(tokenizer_json)
        self._gives_offsets = not hasattr(tokenizer, "compile")
        if self._gives_offsets:
            tokenizer.no_truncation()
            tokenizer.no_padding()
        else:
            tokenizer.truncation = tokenizer.padding = None
            tokenizer = tokenizer.compile()
        self._tokenizer = tokenizer

    def ids(self, text: str) -> list[int]:
        ids: list[int] = self._tokenizer.encode(text, add_special_tokens=False).ids
        return ids

    def frame(self) -> tuple[list[int], list[int]]:
        """The special pieces that go before a text, and those that go after it."""
        framed, plain = self._tokenizer.encode("a").ids, self.ids("a")
        start = framed.index(plain[0])
        return framed[:start], framed[start + len(plain) :]

    def aligned(self, tokens: list[str]) -> tuple[list[int], list[tuple[int, int]]]:
        """The pieces of the joined `tokens`, and each pair of a piece and a token that overlap.

        A token includes the space before it, which some pieces are or begin with.
        """
        text, ends = "".join(tokens), list(accumulate(map(len, tokens)))
        if not self._gives_offsets:
            return self._aligned_without_offsets(text, ends)
        encoding = self._tokenizer.encode(text, add_special_tokens=False)
        pairs = [
            (piece, token)
            for piece, (start, end) in enumerate(encoding.offsets)
            for token in range(bisect_right(ends, min(start, end - 1)), bisect_left(ends, end) + 1)
        ]
        return encoding.ids, pairs

    def _aligned_without_offsets(
        self, text: str, ends: list[int]
    ) -> tuple[list[int], list[tuple[int, int]]]:
        whole = self.ids(text)
        pairs, first = [], 0
        for token, end in enumerate(ends):
            begun, is_cut = self._pieces_before(end, text, whole)
            pairs += [(piece, token) for piece in range(first, begun)]
            first = begun - 1 if is_cut else begun
        return whole, sorted(pairs)

    def _pieces_before(self, end: int, text: str, whole: list[int]) -> tuple[int, bool]:
        """How many pieces of the `whole` text begin before `end`, and whether the last goes on.

        The text up to `end` may be cut differently, but its pieces spell the same letters.
        """
        head = self.ids(text[:end])
        shared = len(head)
        while head[:shared] != whole[:shared]:
            shared -= 1
        if shared == len(head):
            may_go_on = head[-1:] == [self._unknown] and text[end : end + 1].strip() != ""
            return shared, may_go_on and self.ids(text[: end + 1]) == head
        if whole[shared : shared + 1] == [self._unknown]:
            return shared + 1, True
        begun, letters = shared, sum(map(self._length, head[shared:]))
        while letters > 0 and begun < len(whole):
            letters -= self._length(whole[begun])
            begun += 1
        return begun, letters < 0

    def _length(self, piece: int) -> int:
        spelled: str = self._tokenizer.id_to_token(piece)
        if _ONE_BYTE.fullmatch(spelled):
            return 1
        spelled = spelled.replace("▁", "").removeprefix(self._marks.continuing_subword_prefix or "")
        return len(spelled.removesuffix(self._marks.end_of_word_suffix or "").encode())

    @cached_property
    def _marks(self) -> _Marks:
        return msgspec.json.decode(self._json, type=_Stored).model

    @cached_property
    def _unknown(self) -> int | None:
        name = self._marks.unk_token
        return self._tokenizer.token_to_id(name) if name else self._marks.unk_id

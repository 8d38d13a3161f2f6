"""Looking up a list of terms in text, on whole tokens, with nested matches kept.

A dictionary of token sequences is all that this takes. An Aho-Corasick automaton of a million
terms took ten times as long to build, and seven times the memory.
"""

import os
from collections.abc import Iterable, Iterator, Mapping
from hashlib import sha256

from nestner.document import Document, Entity
from nestner.errors import NestnerError
from nestner.features.spelling import plain_form
from nestner.formats.generic.term_lists import Term, read_terms
from nestner.formats.options import ReadOptions
from nestner.log import log
from nestner.text.tokens import words_of
from nestner.text.windows import windows

Path = str | os.PathLike[str]
# One file, several, or a file for each label.
TermFiles = Path | Iterable[Path] | Mapping[str, Path]

LONGEST_TERM = 48
_LONGEST_ABBREVIATION = 5
_WINDOW_TOKENS = 4_096

# A label, an identifier, and the spelling if case matters.
_Entry = tuple[str, str, str]


class Terms:
    def __init__(self, terms: Iterable[Term]) -> None:
        self._entries: dict[str, tuple[_Entry, ...]] = {}
        self._beginnings: set[str] = set()
        labels, unusable = dict[str, str](), 0
        for text, label, id, keeps_case in terms:
            words = _words(text)
            if not 0 < len(words) <= LONGEST_TERM:
                unusable += 1
                continue
            spelling = " ".join(words)
            if keeps_case is None:
                keeps_case = _is_abbreviation(text)
            # One copy of each label's name.
            entry = (labels.setdefault(label, label), id, spelling if keeps_case else "")
            key = spelling.casefold()
            if entry not in (others := self._entries.get(key, ())):
                self._entries[key] = (*others, entry)
            while (key := key.rpartition(" ")[0]) and key not in self._beginnings:
                self._beginnings.add(key)
        if not labels:
            raise NestnerError(f"no term has from 1 to {LONGEST_TERM} words.")
        if unusable:
            log.warning("Left out %d terms with no word or over %d.", unusable, LONGEST_TERM)
        self.labels = tuple(sorted(labels))

    @classmethod
    def read(cls, files: Iterable[tuple[str | None, Path]], options: ReadOptions) -> "Terms":
        """Each file may have a label for all its terms."""
        return cls(t for label, path in files for t in read_terms(os.fspath(path), label, options))

    def __iter__(self) -> Iterator[tuple[str, str]]:
        """Each term's tokens, with spaces between, and its label."""
        for key, entries in self._entries.items():
            yield from dict.fromkeys((spelling or key, label) for label, _, spelling in entries)

    def digest(self) -> bytes:
        return sha256(ascii(self._entries).encode()).digest()

    def find(self, document: Document) -> Iterator[Entity]:
        for window in windows(document, _WINDOW_TOKENS, LONGEST_TERM):
            words = [word if word.isascii() else plain_form(word) for word in window.words]
            for first, last, entries in self._matches(words, window.owned):
                spelling, ids = " ".join(words[first : last + 1]), dict[str, list[str]]()
                for label, id, needed in entries:
                    if needed in ("", spelling):
                        ids.setdefault(label, []).append(id)
                for label, own in ids.items():
                    meta = {"found_by": "terms"}
                    if joined := "|".join(dict.fromkeys(filter(None, own))):
                        meta["term_id"] = joined
                    start, end = window.offsets[first][0], window.offsets[last][1]
                    yield Entity(start, end, label, 1.0, meta=meta)

    def _matches(
        self, words: list[str], firsts: range
    ) -> Iterator[tuple[int, int, tuple[_Entry, ...]]]:
        keys, entries, beginnings = list(map(str.casefold, words)), self._entries, self._beginnings
        for first in firsts:
            key, last = keys[first], first
            while True:
                if key in entries:
                    yield first, last, entries[key]
                if key not in beginnings or (last := last + 1) == len(keys):
                    break
                key = f"{key} {keys[last]}"


def labelled_files(files: TermFiles) -> list[tuple[str | None, Path]]:
    if isinstance(files, Mapping):
        return list(files.items())
    return [(None, each) for each in ([files] if isinstance(files, str | os.PathLike) else files)]


def _words(term: str) -> list[str]:
    if not term.isascii():
        return list(map(plain_form, words_of(term)))
    return term.split() if term.replace(" ", "").isalpha() else words_of(term)


def _is_abbreviation(term: str) -> bool:
    """`ALL` is not `all`, but a list that has `LUNG CANCER` or `Gout` means any case."""
    if " " in term or sum(map(str.isalpha, term)) > _LONGEST_ABBREVIATION:
        return False
    rest = term[1:] if term[1:].isalpha() else term
    return rest != rest.lower()

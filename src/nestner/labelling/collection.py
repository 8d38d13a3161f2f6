"""All the passages of the texts, in a nameless file, where they can be searched."""

import pickle
import re
import sqlite3
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Mapping
from math import log
from typing import NamedTuple

from nestner.document import Document
from nestner.errors import NestnerError
from nestner.features.spelling import plain_form
from nestner.inference.picking import KEY_RANGE, is_labelled, wording_key
from nestner.text.passages import part_of, passage_spans
from nestner.text.tokens import words_of

_CONTEXT = 200
# A commoner phrase is looked for in a random part of the passages, which keeps seeking quick.
_MOST_MATCHES = 1_000


class Entry(NamedTuple):
    """A passage, with the text on either side of it."""

    passage: Document
    before: str = ""
    after: str = ""


def search_words(text: str) -> list[str]:
    return [word for word in words_of(plain_form(text).casefold()) if word[0].isalnum()]


class Collection:
    """A passage's key comes from its wording, so each is here once, and their order is random."""

    def __init__(self, entries: Iterable[Entry]) -> None:
        # Two threads read it at once, and must not share a statement.
        self._base = base = sqlite3.connect("", check_same_thread=False, cached_statements=0)
        rows = (
            (
                wording_key(text := entry.passage.text),
                " ".join(search_words(text)),
                pickle.dumps(entry),
            )
            for entry in entries
        )
        try:
            base.execute("CREATE TABLE passages (key INTEGER UNIQUE, words, entry)")
            base.execute("CREATE VIRTUAL TABLE found USING fts5(words, content='')")
            base.executemany("INSERT OR IGNORE INTO passages VALUES (?, ?, ?)", rows)
            base.execute(
                "INSERT INTO found(rowid, words) SELECT key, words FROM passages ORDER BY 1"
            )
            base.commit()
        except sqlite3.OperationalError as error:
            raise NestnerError(
                f"cannot index the texts in the temporary folder: {error}."
            ) from None
        self.size: int = base.execute("SELECT count(*) FROM passages").fetchone()[0]

    def get(self, key: int) -> Entry | None:
        row = self._base.execute("SELECT entry FROM passages WHERE key = ?", (key,)).fetchone()
        return pickle.loads(row[0]) if row else None

    def passages(self, keys: Iterable[int]) -> Iterator[Document]:
        return (entry.passage for entry in map(self.get, keys) if entry)

    def keys(self, after: int = -1) -> Iterator[int]:
        rows = self._base.execute("SELECT key FROM passages WHERE key > ? ORDER BY key", (after,))
        return (key for (key,) in rows)

    def search(self, query: str) -> Iterator[int]:
        """Commas part alternatives, and a star ends a word's beginning: "the brig, schoon*"."""
        phrases = [
            f'"{" ".join(words)}"' + "*" * each.rstrip().endswith("*")
            for each in query.split(",")
            if (words := search_words(each))
        ]
        if not phrases:
            raise NestnerError("a search needs a word or a number.")
        return (key for (key,) in self._matches(" OR ".join(phrases)))

    def with_phrases(
        self, weights: Mapping[str, float], but: Container[int], most: int
    ) -> list[int]:
        """The passages with the most weight in them, where a rare phrase counts for more."""
        totals = Counter[int]()
        for phrase, weight in weights.items():
            if keys := [key for (key,) in self._matches(f'"{phrase}"').fetchmany(_MOST_MATCHES)]:
                searched = keys[-1] / KEY_RANGE if len(keys) == _MOST_MATCHES else 1
                worth = weight * log(1 + searched * self.size / len(keys))
                totals.update({key: worth for key in keys if key not in but})
        return [key for key, _ in totals.most_common(most)]

    def _matches(self, query: str) -> sqlite3.Cursor:
        return self._base.execute("SELECT rowid FROM found(?) ORDER BY rowid", (query,))


def entries_of(documents: Iterable[Document], words: int, but: set[int]) -> Iterator[Entry]:
    """The documents' passages, but for those that `labelled_keys` gave."""
    for document in documents:
        text, spans = document.text, passage_spans(document, words)
        for start, end in spans if wording_key(text) not in but else ():
            passage = document if len(spans) == 1 else part_of(document, start, end)
            if not is_labelled(passage, but):
                yield Entry(passage, *context_of(text, start, end))


def context_of(text: str, start: int, end: int) -> tuple[str, str]:
    """The text on either side of a passage, without a word that the limit cuts."""
    before, after = text[max(0, start - _CONTEXT) : start], text[end : end + _CONTEXT]
    if start > _CONTEXT:
        before = "…" + re.sub(r"^\S{1,30}\s", " ", before)
    if end + _CONTEXT < len(text):
        after = re.sub(r"\s\S{1,30}\Z", " ", after) + "…"
    return before, after

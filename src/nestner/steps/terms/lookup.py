"""Looking up a list of terms in text, on whole tokens, with nested matches kept.

A dictionary of token sequences is all that this takes. An Aho-Corasick automaton of a million
terms took ten times as long to build, and seven times the memory.
"""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from hashlib import sha256
from itertools import chain, islice, pairwise

from nestner.document import Concept, Document, Entity
from nestner.errors import NestnerError
from nestner.features.spelling import plain_form
from nestner.formats.generic.term_lists import Term, read_terms
from nestner.formats.options import ReadOptions
from nestner.log import log
from nestner.steps.abbreviations.definitions import defined_entities, uses
from nestner.steps.terms import forms
from nestner.text.tokens import words_of
from nestner.text.windows import Window, windows

Path = str | os.PathLike[str]
# One file, several, or a file for each label.
TermFiles = Path | Iterable[Path] | Mapping[str, Path]

LONGEST_TERM = 48
_WINDOW_TOKENS = 4_096
_SAMPLED_TERMS = 1_000

# A label, an id, its preferred name, the term's tokens with spaces between, whether their case
# matters, and whether the term's plural matches too.
_Entry = tuple[str, str, str, str, bool, bool]


class Terms:
    """A term's key is its tokens in lower case, without the hyphens between them."""

    def __init__(self, terms: Iterable[Term]) -> None:
        self._entries: dict[str, tuple[_Entry] | dict[_Entry, None]] = {}
        self._beginnings: set[str] = set()
        labels, last_words, unusable = set(), set(), 0
        for text, label, id, keeps_case, name in terms:
            words = _words(text)
            if not 0 < len(words) <= LONGEST_TERM:
                unusable += 1
                continue
            if (spelling := " ".join(words)) == text:
                spelling = text  # one copy
            key = _unhyphenated(spelling).casefold()
            is_cased = forms.is_abbreviation(text) if keeps_case is None else keeps_case
            entry = (label, id, name or text, spelling, is_cased, keeps_case is None)
            labels.add(label)
            last_words.add(words[-1])
            if (others := self._entries.get(key)) is None:
                self._entries[key] = (entry,)
            elif isinstance(others, dict):
                others[entry] = None
            else:
                self._entries[key] = dict.fromkeys([*others, entry])
            while (key := key.rpartition(" ")[0]) and key not in self._beginnings:
                self._beginnings.add(key)
        if not labels:
            raise NestnerError(f"no term has from 1 to {LONGEST_TERM} words.")
        if unusable:
            log.warning("Left out %d terms with no word or over %d.", unusable, LONGEST_TERM)
        self.labels = tuple(sorted(labels))
        self._last_words = set(map(str.casefold, last_words))

    @classmethod
    def read(cls, files: Iterable[tuple[str | None, Path]], options: ReadOptions) -> "Terms":
        """Each file may have a label for all its terms."""
        lists = (read_terms(os.fspath(path), label, options) for label, path in files)
        return cls(chain.from_iterable(map(_out_of_capitals, lists)))

    def __iter__(self) -> Iterator[tuple[str, str]]:
        """Each term's tokens, with spaces between, and its label. Case is kept where it matters."""
        for entries in self._entries.values():
            yield from dict.fromkeys(
                (spelling if is_cased else spelling.casefold(), label)
                for label, _, _, spelling, is_cased, _ in entries
            )

    def digest(self) -> bytes:
        return sha256(ascii(self._entries).encode()).digest()

    def find(self, document: Document) -> Iterator[Entity]:
        """The matches. What the text defines an abbreviation as goes before what the list says."""
        found = list(self._listed(document))
        defined = defined_entities(document.text, found)
        for short, long_forms in list(defined.items()):
            defined.setdefault(short[:-1] if short.endswith("s") else f"{short}s", long_forms)
        places = {
            span: short
            for short, span in (uses(document.text, defined) if defined else ())
            if not short.islower()
        }
        yield from (each for each in found if (each.start, each.end) not in places)
        for (start, end), short in places.items():
            for each in defined[short]:
                yield replace(each, start=start, end=end, text="", meta=dict(each.meta))

    def _listed(self, document: Document) -> Iterator[Entity]:
        # With a hyphen between each two of its words, a term has twice as many tokens.
        for window in windows(document, _WINDOW_TOKENS, 2 * LONGEST_TERM, rules=0):
            words = [word if word.isascii() else plain_form(word) for word in window.words]
            for first, last, entries, is_plural in self._matches(words, window.owned):
                concepts: dict[str, dict[str, Concept]] = {}
                for entry in entries:
                    if _is_spelled(entry, words, first, last, is_plural) and (
                        first == last or _is_unbroken(entry, document.text, window, first, last)
                    ):
                        label, id, name = entry[:3]
                        own = concepts.setdefault(label, {})
                        if id:
                            own.setdefault(id, Concept(id, name, 1.0))
                start, end = window.offsets[first][0], window.offsets[last][1]
                for label, own in concepts.items():
                    meta = {"found_by": "terms"}
                    yield Entity(start, end, label, 1.0, concepts=own.values(), meta=meta)

    def _matches(
        self, words: list[str], firsts: range
    ) -> Iterator[tuple[int, int, Collection[_Entry], bool]]:
        """Each span's first and last token, its entries, and whether it is their plural."""
        keys, entries, beginnings = list(map(str.casefold, words)), self._entries, self._beginnings
        singulars = {
            key: known
            for key in set(keys)
            if key.endswith(forms.PLURAL_ENDINGS)
            and (known := [each for each in forms.singulars(key) if each in self._last_words])
        }
        openers = {key for key in set(keys) if key in entries or key in beginnings} | {*singulars}
        for first in (at for at in firsts if keys[at] in openers):
            before, last = "", first
            while True:
                key = before + keys[last]
                if key in entries:
                    yield first, last, entries[key], False
                if keys[last] in singulars:
                    exact = entries.get(key, ())
                    labels = {x[0] for x in exact if _is_spelled(x, words, first, last, False)}
                    listed = (entries.get(before + word, ()) for word in singulars[keys[last]])
                    if plural := [x for each in listed for x in each if x[0] not in labels]:
                        yield first, last, plural, True
                if key not in beginnings or (last := last + 1) == len(keys):
                    break
                before = f"{key} "
                if keys[last] == "-":
                    if f"{before}-" in entries:  # as in "CD4-"
                        yield first, last, entries[f"{before}-"], False
                    if (last := last + 1) == len(keys):
                        break


def labelled_files(files: TermFiles) -> list[tuple[str | None, Path]]:
    if isinstance(files, Mapping):
        return list(files.items())
    return [(None, each) for each in ([files] if isinstance(files, str | os.PathLike) else files)]


def _words(term: str) -> list[str]:
    if not term.isascii():
        return list(map(plain_form, words_of(term)))
    return term.split() if term.replace(" ", "").isalpha() else words_of(term)


def _unhyphenated(tokens: str) -> str:
    return tokens.replace(" - ", " ")


def _out_of_capitals(terms: Iterator[Term]) -> Iterator[Term]:
    """In a list that is written in capitals throughout, ASTHMA is a word."""
    first = list(islice(terms, _SAMPLED_TERMS))
    long = [x.text for x in first if len(x.text) > forms.LONGEST_IN_CAPITALS]
    if len(long) < 3 or sum(map(str.isupper, long)) < 0.9 * len(long):
        return chain(first, terms)
    return (
        x._replace(text=x.text.title())
        if x.keeps_case is None and x.text.isalpha() and len(x.text) > forms.LONGEST_ABBREVIATION
        else x
        for x in chain(first, terms)
    )


def _is_spelled(entry: _Entry, words: list[str], first: int, last: int, is_plural: bool) -> bool:
    *_, spelling, is_cased, has_plural = entry
    if is_plural and not has_plural:
        return False
    if is_cased:
        written = _unhyphenated(" ".join(words[first : last + 1]))
        return written == _unhyphenated(spelling) + ("s" if is_plural else "")
    if not is_plural:
        return True
    singular = spelling.rpartition(" ")[2]
    # Inside a sentence, "Williams" is another name, and not the plural of "William".
    is_name = first == last and singular.istitle() and words[last].istitle()
    return len(singular) > 2 and not (is_name and first and words[first - 1] not in ".:?!")


def _is_unbroken(entry: _Entry, text: str, window: Window, first: int, last: int) -> bool:
    """Whether no dash, and no end of a field or a list's item, lies between these tokens."""
    offsets, words, spelling = window.offsets, window.words, entry[3]
    between = text[offsets[first][1] : offsets[last][0]]
    if between == " " or (between.isascii() and between.isprintable() and "-" not in between):
        return True
    tokens = [
        at for at in range(first, last + 1) if at in (first, last) or plain_form(words[at]) != "-"
    ]
    for left, right in pairwise(tokens):
        end, start = offsets[left][1], offsets[right][0]
        if forms.is_hyphen(text[end:start]):
            continue
        if right > left + 1 and " - " not in spelling:
            return False
        if forms.has_line_end(text, end, start):
            rises = words[left].islower() and words[right].istitle()
            changes_case = rises and f"{words[left]} {words[right]}" not in spelling
            is_deliberate = left + 1 in window.breaks
            if is_deliberate or not forms.is_wrapped(text, end, start, changes_case=changes_case):
                return False
    return True

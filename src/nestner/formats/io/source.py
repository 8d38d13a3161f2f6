"""One input, whether a file, a pipe or a member of an archive, as bytes, text or lines."""

import codecs
import gzip
import io
import re
import zlib
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import chain, groupby, repeat
from pathlib import Path, PurePosixPath
from typing import BinaryIO, TextIO, cast

from msgspec import Struct

from nestner.charsets import WINDOWS_1252, encoding_of
from nestner.document import Entity
from nestner.errors import NestnerError, suggest
from nestner.formats.io import limits
from nestner.formats.notes import Notes
from nestner.formats.options import ReadOptions
from nestner.log import log

BLOCK_BYTES = 1 << 16
SAMPLE_BYTES = 1 << 22
_HEAD_CHARACTERS = 1 << 15
_ACCENTED = re.compile(rb"[\x80-\xff]")
_MARKS = {codecs.BOM_UTF8: "utf-8-sig", codecs.BOM_LE: "utf-16", codecs.BOM_BE: "utf-16"}


@dataclass
class BadRecords:
    """A read goes on past its first bad record, so that the error can say how many there are.

    `stops` says that it gives no more documents. Among files to tag, a bad one stops no other.
    """

    first: NestnerError | None = None
    count: int = 0
    good: int = 0
    stops: bool = False

    def error(self) -> NestnerError:
        assert self.first is not None
        share = f" Bad records: {self.count:,} of {self.count + self.good:,}."
        # Where most are bad, the file is being misread, and what is left would be no corpus.
        remedy = " --skip-bad leaves them out." if self.good >= self.count or not self.stops else ""
        cause = self.first.cause + (share + remedy if self.count + self.good > 1 else "")
        return NestnerError(cause, self.first.path, self.first.line)


@dataclass
class Reading:
    """What the files of one read share. `for_tagging` says that only the texts are needed.

    `corpus` names the file or subfolder of a collection that is being read.
    """

    options: ReadOptions = field(default_factory=ReadOptions)
    for_tagging: bool = False
    notes: Notes = field(default_factory=Notes)
    layers: set[str] = field(default_factory=set)
    bad: BadRecords | None = None
    id_prefix: str = ""
    corpus: str = ""

    def check_layer(self) -> None:
        """A misspelt layer would read as a corpus with no entity."""
        layer = self.options.layer
        if layer is None or layer in self.layers or self.for_tagging:
            return
        if self.layers:
            raise NestnerError(f"there is no layer {layer!r}. {suggest(layer, self.layers)}")
        self.notes.count("--layer changed nothing, since there are no layers here")


class Source:
    """`name` is for messages. `relative` is the path inside the folder or archive being read."""

    def __init__(
        self, name: str, relative: str, raw_blocks: Callable[[], Iterable[bytes]], reading: Reading
    ) -> None:
        self.name = name
        self.relative = PurePosixPath(relative.removesuffix(".gz"))
        self.suffix = self.relative.suffix.lower()
        self.reading = reading
        self.options = reading.options
        self.found_layers = reading.layers.update
        self.file: Path | None = None
        self.line: int | None = None
        self.text_key: str | None = None
        self.span_lists: set[str] = set()
        self.votes: Counter[str] = Counter()  # for each flag that the offsets may need
        self.entities_by_id: dict[Hashable, Entity] = {}
        self.is_one_document = False
        self.records = 0
        self.neighbours: dict[PurePosixPath, Source] = {}
        self._raw_blocks = raw_blocks
        self._peeking = True
        self._record_bytes = 0

    @property
    def id(self) -> str | None:
        """The id of a text that is this whole file."""
        return None if isinstance(self, Pipe) else f"{self.reading.id_prefix}{self.relative}"

    def neighbour(self, own_suffix: str, suffix: str) -> "Source | None":
        """The file beside this one whose name differs only in its ending."""
        stem = self.relative.name[: -len(own_suffix)]
        find, named = self.neighbours.get, self.relative.with_name
        return find(named(stem + suffix)) or find(named(stem + suffix.upper()))

    def release(self) -> None:
        """Forget what detection kept, since a folder's sources all live until it has been read."""
        for name in ("sample", "head", "head_lines", "opening"):
            self.__dict__.pop(name, None)

    def blocks(self, *, peek: bool = False) -> Iterator[bytes]:
        """The bytes from the start. A pipe can be read again only after a `peek`."""
        self._peeking = peek
        try:
            blocks = iter(self._raw_blocks())
            first = next(blocks, b"")
            whole = chain([first], blocks)
            yield from _gunzip(whole, self.name) if first.startswith(b"\x1f\x8b") else whole
        except OSError as error:
            raise NestnerError(f"cannot read: {error.strerror or error}.", self.name) from error

    @cached_property
    def sample(self) -> bytes:
        """The first bytes: of a pipe, only those that have arrived."""
        sample = bytearray()
        for block in self.blocks(peek=True):
            sample += block
            if len(sample) >= SAMPLE_BYTES or isinstance(self, Pipe):
                break
        return bytes(sample)

    @property
    def had_bom(self) -> bool:
        return self.sample.startswith(tuple(_MARKS))

    @cached_property
    def encoding(self) -> str | None:
        """None for a file that is not text."""
        if given := self.options.encoding:  # the names of _MARKS make Python drop the mark
            return _MARKS.get(self.sample[:3]) or _MARKS.get(self.sample[:2]) or given
        name = encoding_of(self.sample)
        if name == WINDOWS_1252 and (word := _ACCENTED.search(self.sample)):
            note = "read {n} file{s} as Windows-1252, not UTF-8; --encoding names another"
            around = self.sample[max(word.start() - 8, 0) : word.end() + 8]
            self.note(note, example=repr(around.decode(name, "replace")))
        return name

    def seekable(self) -> BinaryIO:
        """The content for a reader that jumps about in it. Only a plain file stays on disk."""
        if self.file is not None and self.sample.startswith(next(iter(self._raw_blocks()), b"")):
            return self.file.open("rb")
        return io.BytesIO(b"".join(self.blocks()))

    @contextmanager
    def _open(self, newline: str | None, peek: bool, *, by_line: bool = False) -> Iterator[TextIO]:
        encoding = self.encoding or "utf-8"
        is_all = len(self.sample) < SAMPLE_BYTES and not isinstance(self, Pipe)
        blocks = iter([self.sample]) if is_all else self.blocks(peek=peek)
        lines_before = self._record_bytes = 0

        def watched() -> Iterator[bytes]:  # the wrapper has no limit, and knows no line numbers
            nonlocal lines_before
            for block in filter(None, blocks):
                ends_record = by_line and (b"\n" in block or b"\r" in block)
                self._record_bytes = 0 if ends_record else self._record_bytes + len(block)
                limits.check_record_size(self._record_bytes, self.name, lines_before + 1)
                yield block
                lines_before += block.count(b"\n")

        try:
            yield io.TextIOWrapper(cast(BinaryIO, _Stream(watched())), encoding, newline=newline)
        except UnicodeError as error:
            before = error.object[: error.start] if isinstance(error, UnicodeDecodeError) else b""
            raise NestnerError(
                f"the bytes here are not valid {encoding}. Correct them, or name the file's "
                "encoding with --encoding, as in --encoding cp1251.",
                self.name,
                lines_before + before.count(b"\n") + 1,
            ) from None

    def chunks(self) -> Iterator[str]:
        """The text in pieces, with its line ends as they are."""
        with self._open("", peek=False) as stream:
            yield from iter(partial(stream.read, BLOCK_BYTES), "")

    def text(self) -> str:
        return "".join(self.chunks())

    @cached_property
    def head(self) -> str:
        """Enough of the start to recognise a format."""
        with self._open(None, peek=True) as stream:
            return stream.read(_HEAD_CHARACTERS)

    @cached_property
    def head_lines(self) -> list[str]:
        lines = self.head.split("\n")
        return lines[:-1] if len(self.head) == _HEAD_CHARACTERS and len(lines) > 1 else lines

    @cached_property
    def opening(self) -> str:
        """The first line with content: it never waits for a second."""
        with self._open(None, peek=True) as stream:
            lines = iter(partial(stream.readline, _HEAD_CHARACTERS), "")
            return next(filter(None, map(str.lstrip, lines)), "").rstrip("\n")

    def lines(self, *, keep_ends: bool = False, peek: bool = False) -> Iterator[str]:
        """Only CR, LF and CRLF end a line. Real tokens hold U+0085 and U+2028."""

        def batches() -> Iterator[Iterable[str]]:
            with self._open("" if keep_ends else None, peek, by_line=True) as stream:
                while batch := stream.readlines(1 if isinstance(self, Pipe) else BLOCK_BYTES):
                    yield batch if keep_ends else map(str.rstrip, batch, repeat("\n"))

        return chain.from_iterable(batches())

    def sections(self, start: re.Pattern[str]) -> Iterator[list[tuple[int, str]]]:
        """The numbered lines with content, cut before each that matches `start`."""
        section: list[tuple[int, str]] = []
        for number, line in enumerate(self.lines(), 1):
            if section and start.match(line):
                yield section
                section = []
            if line.strip():
                section.append((number, line))
        yield from filter(None, [section])

    def paragraphs(self) -> Iterator[list[tuple[int, str]]]:
        """The numbered lines between blank lines."""
        groups = groupby(enumerate(self.lines(), 1), lambda pair: not pair[1].strip(" \t"))
        return (list(lines) for is_blank, lines in groups if not is_blank)

    def record(
        self, line: int | None = None, number: int | None = None, *, is_file: bool = False
    ) -> "_Record":
        """A block that reads one record, or one file of a folder. An error in it gets its place,
        and the record is counted as bad. A record of several lines keeps `line` up to date.
        """
        self.line, self._record_bytes = line, 0
        self.records += 1
        return _Record(self, number, is_file, self.records)

    def note_ignored(self, note: str, times: int = 1, example: str = "") -> None:
        """A note on annotations left out, which is no news to someone who only tags the texts."""
        if not self.reading.for_tagging:
            self.note(note, times, example)

    def note(self, note: str, times: int = 1, example: str = "") -> None:
        if not times:
            return
        place = [str(self.relative)] if len(self.neighbours) > 1 else []
        if self.line is not None:
            place.append(f"line {self.line}")
        self.reading.notes.count(note, times, ", ".join([*place, example] if example else place))


class Pipe(Source):
    """An input that can be read only once. What detection has looked at is kept and replayed."""

    def __init__(self, name: str, blocks: Iterator[bytes], reading: Reading) -> None:
        super().__init__(name, "", self._replay, reading)
        self._unread = blocks
        self._kept: list[bytes] = []

    def _replay(self) -> Iterator[bytes]:
        yield from self._kept
        for block in self._unread:
            if self._peeking:
                self._kept.append(block)
            yield block


class _Record(Struct):
    source: Source
    number: int | None
    is_file: bool
    serial: int

    def __enter__(self) -> None:
        return None

    def __exit__(self, kind: object, raised: BaseException | None, traceback: object) -> bool:
        source, bad = self.source, self.source.reading.bad
        if raised is None and bad is not None:  # a record with records inside is not counted
            bad.good += not self.is_file and source.records == self.serial
        if not isinstance(raised, (NestnerError, RecursionError)):
            return False
        error = raised if isinstance(raised, NestnerError) else limits.too_deep()
        if error.path is None:
            cause = f"record {self.number}: {error.cause}" if self.number else error.cause
            error = NestnerError(cause, source.name, error.line or source.line)
        elif not self.is_file:
            return False  # the file itself has failed, so more than this record would be lost
        is_whole_file = self.is_file or not (source.line or self.number)
        is_one_of_many = is_whole_file and source.reading.for_tagging and len(source.neighbours) > 1
        if is_one_of_many:
            log.warning("%s", error)
        if source.options.skip_bad:
            skipped = "{n} bad file{s}" if is_whole_file else "{n} bad record{s}"
            skipped = f"the rest of {skipped}" if self.is_file else skipped
            example = "" if is_one_of_many else str(error)
            source.reading.notes.count(f"skipped {skipped}", example=example)
        elif bad is None or isinstance(source, Pipe):  # a pipe may never end
            remedy = " --skip-bad leaves such records out." if bad and bad.good else ""
            raise NestnerError(error.cause + remedy, error.path, error.line) from None
        else:
            bad.first, bad.count = bad.first or error, bad.count + 1
            bad.stops = bad.stops or not is_one_of_many
        return True


class _Stream(io.BufferedIOBase):
    """Blocks as a file. A read ends with its block, so it never waits for more of a pipe."""

    def __init__(self, blocks: Iterator[bytes]) -> None:
        self.count = 0
        self._blocks = blocks
        self._rest = io.BytesIO()

    def readable(self) -> bool:
        return True

    def read1(self, size: int = -1) -> bytes:
        return next(self._blocks, b"")

    def read(self, size: int | None = -1) -> bytes:
        if not (block := self._rest.read(size)):
            self._rest = io.BytesIO(self.read1())
            block = self._rest.read(size)
        self.count += len(block)
        return block


def _gunzip(blocks: Iterator[bytes], path: str) -> Iterator[bytes]:
    packed, held = _Stream(blocks), []
    try:
        with gzip.open(packed) as file:
            while block := file.read1(16 * BLOCK_BYTES):
                limits.check_expansion(packed.count, file.tell(), path)
                held.append(block)
                # What may yet pass the limit waits, since unpacking is quick and parsing is not.
                if file.tell() <= limits.EXPANSION_RATIO * packed.count:
                    yield from held
                    held.clear()
    except EOFError:
        raise NestnerError("the gzip file is cut short. Get a new copy.", path) from None
    except (gzip.BadGzipFile, zlib.error):
        raise NestnerError("the gzip file is damaged. Get a new copy.", path) from None
    yield from held

"""From a path to its sources: a file, standard input, or every file of a folder or a zip."""

import os
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from itertools import takewhile
from pathlib import Path, PurePosixPath
from typing import IO
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from nestner import guard
from nestner.errors import NestnerError
from nestner.formats.io import limits
from nestner.formats.io.source import BLOCK_BYTES, Pipe, Reading, Source

STANDARD_INPUT = "standard input"
# Formats that keep a text and its annotations in two files.
_PARTNERS = {".ann": ".txt", ".txt": ".ann", ".apf.xml": ".sgm", ".sgm": ".apf.xml"}
_CLUTTER = ("__MACOSX", "Thumbs.db", "desktop.ini")


def open_file(path: str, reading: Reading) -> Source:
    if path == "-":
        return Pipe(STANDARD_INPUT, _standard_input(), reading)
    file = Path(path)
    if not file.exists():
        remedy = "Download it first." if "://" in path else "Check the path."
        raise NestnerError(f"there is no such file or folder. {remedy}", path)
    if not file.is_file():
        return Pipe(path, _file_blocks(file), reading)
    files = [file]
    for suffix, other in _PARTNERS.items():
        if file.name.lower().endswith(suffix):
            stem = file.name[: -len(suffix)]
            partners = (file.with_name(stem + ending) for ending in (other, other.upper()))
            files += [partner for partner in partners if partner.is_file()][:1]
    return _as_neighbours([_on_disk(each, each.name, reading) for each in files])[0]


def open_folder(folder: Path, reading: Reading) -> list[Source]:
    def refuse(error: OSError) -> None:
        raise NestnerError(f"cannot read: {error.strerror}.", error.filename)

    sources, visited = [], {folder.resolve()}
    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        # A link may lead back to a folder that has been read.
        real = {Path(parent, name).resolve(): name for name in sorted(folders, reverse=True)}
        folders[:] = [name for at, name in real.items() if at not in visited and _is_data(name)]
        folders[:] = [name for name in folders if not guard.is_output(Path(parent, name))]
        visited.update(real)
        here = Path(parent)
        inside = "".join(f"{part}/" for part in here.relative_to(folder).parts)
        for file in map(here.joinpath, filter(_is_data, names)):
            if guard.is_output(file):
                reading.notes.count(
                    "did not read the output, which is in this folder", example=file.name
                )
            elif file.is_file() or not file.exists():  # a broken link is an error, once read
                sources.append(_on_disk(file, inside + file.name, reading))
    return _in_order(sources)


def distinct_prefix(path: str, among: tuple[str, ...]) -> str:
    """What tells the files of `path` from those of the other paths: d1/ for d1/a.txt."""
    if len(among) < 2 or path == "-":
        return ""
    own, shared = _folder_of(path), _shared_depth(among)
    return "".join(f"{name}/" for name in own[shared:])


def _folder_of(path: str) -> tuple[str, ...]:
    given = Path(path)
    is_folder = given.is_dir() or given.suffix.lower() == ".zip"
    return (given if is_folder else given.parent).resolve().parts


@lru_cache(maxsize=1)
def _shared_depth(paths: tuple[str, ...]) -> int:
    levels = zip(*(_folder_of(path) for path in paths if path != "-"), strict=False)
    return len(list(takewhile(lambda names: len(set(names)) == 1, levels)))


def is_zip(source: Source) -> bool:
    return source.sample.startswith((b"PK\x03\x04", b"PK\x05\x06"))


@contextmanager
def open_zip(source: Source, *, is_office: bool = False) -> Iterator[list[Source]]:
    """The members are never unpacked, so their names reach no disk."""
    with source.seekable() as stream:
        with _naming_zip_errors(source.name):
            archive = ZipFile(stream)
        if not is_office and {"[Content_Types].xml", "mimetype"} & {*archive.namelist()}:
            cause = "this is a word processor's file or the like. Save it as .docx or PDF."
            raise NestnerError(cause, source.name)
        yield _members(archive, stream.seek(0, os.SEEK_END), source)


def _members(archive: ZipFile, size: int, source: Source) -> list[Source]:
    members = archive.infolist()
    if len(members) > limits.ARCHIVE_MEMBERS:
        raise NestnerError(
            f"the archive has more than {limits.ARCHIVE_MEMBERS:,} files. Split it.", source.name
        )
    # ZipFile yields no more than a member's stated size.
    limits.check_expansion(size, sum(each.file_size for each in members), source.name)
    sources = []
    for member in members:
        relative = member.filename.replace("\\", "/")
        parts = PurePosixPath(relative).parts
        if parts and not relative.endswith("/") and all(map(_is_data, parts)):
            name = f"{source.name}/{relative}"
            blocks = partial(_member_blocks, archive, member, name)
            sources.append(Source(name, relative, blocks, source.reading))
    return _in_order(sources)


def _on_disk(file: Path, relative: str, reading: Reading) -> Source:
    source = Source(str(file), relative, partial(_file_blocks, file), reading)
    source.file = file
    return source


def _is_data(name: str) -> bool:
    return name == ".." or not (name.startswith((".", "~$")) or name in _CLUTTER)


def _in_order(sources: list[Source]) -> list[Source]:
    """Beside Parquet, a name that starts with _ is the writer's own, as pyarrow has it."""
    roots = {at for each in sources if each.suffix == ".parquet" for at in each.relative.parents}
    kept = []
    for source in sorted(sources, key=lambda source: source.relative.parts):
        steps = (source.relative, *source.relative.parents) if roots else ()
        if not any(step.name.startswith("_") and step.parent in roots for step in steps):
            kept.append(source)
        elif source.suffix:
            note = "ignored {n} file{s} beside Parquet, under a name that starts with _"
            source.note(note, example=str(source.relative))
    return _as_neighbours(kept)


def _as_neighbours(sources: list[Source]) -> list[Source]:
    by_path = {source.relative: source for source in sources}
    for source in sources:
        source.neighbours = by_path
    return sources


def _stream_blocks(stream: IO[bytes]) -> Iterator[bytes]:
    # `read1` returns what a pipe has now, where `read` would wait for a full block.
    return iter(partial(getattr(stream, "read1", stream.read), BLOCK_BYTES), b"")


def _file_blocks(file: Path) -> Iterator[bytes]:
    with file.open("rb", buffering=0) as stream:
        yield from _stream_blocks(stream)


def _standard_input() -> Iterator[bytes]:
    if hasattr(sys.stdin, "buffer"):
        yield from _stream_blocks(sys.stdin.buffer)
    elif sys.stdin is not None:
        yield from (line.encode("utf-8", "surrogatepass") for line in sys.stdin)


def _member_blocks(archive: ZipFile, member: ZipInfo, name: str) -> Iterator[bytes]:
    # ZipFile expands the other methods without a bound.
    if member.flag_bits & 1 or member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
        raise NestnerError("the file is encrypted or unusually packed. Unpack it first.", name)
    with _naming_zip_errors(name), archive.open(member) as stream:
        for block in iter(partial(stream.read, BLOCK_BYTES), b""):
            if stream.tell() == len(block) and block.startswith(b"\x1f\x8b"):
                raise NestnerError("this is an archive in an archive. Unpack the outer one.", name)
            yield block


@contextmanager
def _naming_zip_errors(name: str) -> Iterator[None]:
    try:
        yield
    except (BadZipFile, zlib.error, EOFError, ValueError, OverflowError, RuntimeError) as error:
        raise NestnerError(f"the zip file is damaged ({error}). Get a new copy.", name) from None

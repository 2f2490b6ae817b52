"""Looking inside gzip and zip. Members go to temporary files, so memory does not depend on them."""

import gzip
import io
import lzma
import mmap
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import PurePosixPath
from typing import IO

import webencodings

from arrivals.shared.base import limits
from arrivals.shared.base.errors import Invalid
from arrivals.shared.formats.interface import Body, Stream

GZIP = b"\x1f\x8b"
_ZIP = (b"PK\x03\x04", b"PK\x05\x06")
_DAMAGED = (gzip.BadGzipFile, zipfile.BadZipFile, EOFError, zlib.error, lzma.LZMAError, OSError)
_MOST_LEVELS = 3


def mapped(file: IO[bytes]) -> Body:
    """The file's content. It stays readable after the file is closed."""
    size = file.seek(0, io.SEEK_END)
    return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if size else b""


def in_utf8(body: Body) -> Body:
    """The body, copied only if its byte order mark names another encoding."""
    blocks = iter(partial(Stream(body).read, 4 * limits.KB), b"")
    texts, encoding = webencodings.iter_decode(blocks, webencodings.UTF8)
    if encoding.name == "utf-8":
        return body
    with tempfile.TemporaryFile() as copy:
        copy.writelines(map(str.encode, texts))
        return mapped(copy)


def is_packed(body: Body) -> bool:
    return body[:2] == GZIP or body[:4] in _ZIP


def check_depth(level: int) -> None:
    if level == _MOST_LEVELS:
        raise Invalid("too_deep", None, f"archives are nested more than {_MOST_LEVELS} deep")


@dataclass(slots=True)
class Unpacker:
    """The limits hold for everything that one unpacker expands, at any depth."""

    bytes_left: int = limits.EXPANDED_BYTES
    members_left: int = limits.MEMBERS

    def files(self, body: Body, name: str = "", level: int = 0) -> Iterator[tuple[str, Body]]:
        """Each plain file in order of name, or the body itself if it is not packed."""
        if not is_packed(body):
            yield name, in_utf8(body)
            return
        check_depth(level)
        if body[:2] == GZIP:
            yield from self.files(self.gunzip(body), name.removesuffix(".gz"), level + 1)
            return
        archive = self.open_zip(body)
        for member in self.members(archive):
            yield from self.files(self.extract(archive, member), member.filename, level + 1)

    def gunzip(self, body: Body) -> Body:
        return self._expand(gzip.GzipFile(fileobj=Stream(body)), "gzip")

    def open_zip(self, body: Body) -> zipfile.ZipFile:
        try:
            return zipfile.ZipFile(Stream(body))
        except (*_DAMAGED, NotImplementedError, ValueError):
            raise Invalid("invalid_zip", None, "the zip is damaged or cut short") from None

    def members(self, archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
        found = [
            each
            for each in archive.infolist()
            if not each.is_dir()
            and not any(p.startswith((".", "__MACOSX")) for p in PurePosixPath(each.filename).parts)
        ]
        self.members_left -= len(found)
        if self.members_left < 0:
            raise Invalid("too_large", None, f"holds more than {limits.MEMBERS:,} files")
        if sum(each.file_size for each in found) > self.bytes_left:
            raise _too_large()
        return sorted(found, key=lambda each: each.filename)

    def head(self, archive: zipfile.ZipFile, member: zipfile.ZipInfo, size: int) -> bytes:
        try:
            with archive.open(member) as file:
                return file.read(size)
        except (*_DAMAGED, RuntimeError):
            return b""  # `extract` says what is wrong

    def extract(self, archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Body:
        return self._expand(_opened(archive, member), "zip")

    def checked(self, archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> IO[bytes]:
        """The member as a stream. Damage shows only at its end, so it is first read through."""
        for _ in self._blocks(_opened(archive, member), "zip"):
            pass
        return _opened(archive, member)

    def _blocks(self, source: IO[bytes] | gzip.GzipFile, kind: str) -> Iterator[bytes]:
        try:
            while block := source.read(limits.MB):
                self.bytes_left -= len(block)
                if self.bytes_left < 0:
                    raise _too_large()
                yield block
        except _DAMAGED:
            raise Invalid(f"invalid_{kind}", None, f"the {kind} is damaged or cut short") from None

    def _expand(self, source: IO[bytes] | gzip.GzipFile, kind: str) -> Body:
        blocks = self._blocks(source, kind)
        first = next(blocks, b"")
        if len(first) < limits.MB:
            return first
        with tempfile.TemporaryFile() as plain:
            plain.writelines(chain([first], blocks))
            return mapped(plain)


def _opened(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> IO[bytes]:
    try:
        return archive.open(member)
    except (*_DAMAGED, RuntimeError):
        message = "a file in the zip is damaged, has a password, or uses an unusual compression"
        raise Invalid("invalid_zip", None, message) from None


def _too_large() -> Invalid:
    return Invalid(
        "too_large", None, f"expands to more than {limits.EXPANDED_BYTES // limits.GB} GB"
    )

"""What every format provides."""

import io
import traceback
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from mmap import MADV_DONTNEED, mmap
from pathlib import Path
from typing import Any, TypeVar

from msgspec import Struct

from arrivals.schemas.work import Observation
from arrivals.shared.base import limits
from arrivals.shared.base.errors import Invalid
from arrivals.shared.formats.context import Context

Body = bytes | mmap
T = TypeVar("T")
# The hint of an import that is read by the present rules. Those of release 0.1.0 lack it, and
# until they are replayed they keep its rules: the feed's mapping first, and plain time names only.
BY_CONTENT = {"recognition": "2"}
_RELEASE_BYTES = 16 * 2**20


def release(body: Body) -> None:
    """Let the system drop the pages that were read, so a large body is never all resident."""
    if isinstance(body, mmap):
        body.madvise(MADV_DONTNEED)


class Stream(io.RawIOBase):
    """A body as a file, without copying it and with a position of its own."""

    def __init__(self, body: Body) -> None:
        self._body, self._at = body, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        self._at = max(offset + (0, self._at, len(self._body))[whence], 0)
        return self._at

    def readinto(self, buffer: Any) -> int:
        block = self._body[self._at : self._at + len(buffer)]
        buffer[: len(block)] = block
        if (self._at + len(block)) // _RELEASE_BYTES != self._at // _RELEASE_BYTES:
            release(self._body)
        self._at += len(block)
        return len(block)


class Rejected(Struct):
    """A record that cannot be accepted, or with `rest`, the body from that record on.

    `metric` narrows it to one of several metrics that the record should have given. `text` is the
    record's source, where the format has no `texts`.
    """

    record: int
    reason: str
    field: str | None
    message: str
    rest: bool = False
    metric: str | None = None
    text: bytes | None = None

    @property
    def detail(self) -> str:
        """The field and what is wrong with it, safe to print."""
        text = f"{self.field or ''} {self.message}".strip()
        return text if text.isprintable() else ascii(text)[1:-1]

    @classmethod
    def because(
        cls, record: int, error: BaseException, *, rest: bool = False, metric: str | None = None
    ) -> "Rejected":
        if isinstance(error, Invalid):
            return cls(record, error.reason, error.field, error.message, rest, metric)
        # The error's own text is left out, because it may quote a secret.
        frame = traceback.extract_tb(error.__traceback__)[-1]
        place = f"{Path(frame.filename).name}:{frame.lineno}"
        message = f"the parser raised {type(error).__name__} at {place}"
        return cls(record, "parser_error", None, message, rest, metric)


class Ignored(Struct):
    """A record that rightly holds no observation. `note` says why, in one word."""

    record: int
    note: str
    metric: str | None = None


Item = Observation | Rejected | Ignored


def _whole(body: Body, context: Context) -> Iterator[bytes]:
    return iter(())


@dataclass(frozen=True, slots=True)
class Format:
    """A parser. It reads no clock or network, so a body always gives the same items.

    `parse` yields items in record order; raising `Invalid` rejects the rest of the body. `texts`
    yields each record's source for dead letters, which otherwise hold the whole body. `reply` is
    the JSON that the sending app expects with a 200. Raise `version` when the output changes.
    With `numbers_conflicts`, different records with one identity get a sequence and are all kept.
    """

    name: str
    version: int
    parse: Callable[[Body, Context], Iterable[Item]]
    texts: Callable[[Body, Context], Iterator[bytes]] = _whole
    reply: bytes | None = None
    empty_is_routine: bool = False
    takes_query: bool = False
    numbers_conflicts: bool = False


def each_record(
    records: Iterable[T], convert: Callable[[int, T], Iterable[Item]]
) -> Iterator[Item]:
    """Convert records one by one, so that an error in one rejects only that one."""
    for number, record in enumerate(records):
        try:
            yield from convert(number, record)
        except Exception as error:
            yield Rejected.because(number, error)


# A record's source, and the function that turns it into items.
Record = tuple[Any, Callable[[Context, int, Any], Iterable[Item]]]


def converting(records: Iterable[Record], context: Context) -> Iterator[Item]:
    """Like `each_record`, for bodies that hold several kinds of record."""
    for number, (source, convert) in enumerate(records):
        try:
            yield from convert(context, number, source)
        except Exception as error:
            rejected = Rejected.because(number, error)
            rejected.text = _text(source)[: limits.LETTER_BYTES + 1]
            yield rejected


def _text(source: Any) -> bytes:
    if isinstance(source, bytes):
        return source
    if hasattr(source, "tag"):
        from lxml import etree

        return bytes(etree.tostring(source, with_tail=False))
    return ascii(source).encode()


def of_records(
    name: str, version: int, records: Callable[[Body, Context], Iterable[Record]], **options: Any
) -> Format:
    def parse(body: Body, context: Context) -> Iterator[Item]:
        return converting(records(body, context), context)

    def texts(body: Body, context: Context) -> Iterator[bytes]:
        return (_text(source) for source, _ in records(body, context))

    return Format(name, version, parse, texts, numbers_conflicts=True, **options)

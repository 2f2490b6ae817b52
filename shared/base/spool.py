"""A list of messages in a temporary file, for jobs whose size must not set their memory."""

import tempfile
from collections.abc import Iterator
from typing import Generic, TypeVar

import msgspec

T = TypeVar("T")


class Spool(Generic[T]):
    def __init__(self, kind: type[T]) -> None:
        self._file = tempfile.TemporaryFile(buffering=256 * 1024)  # noqa: SIM115
        self._encode = msgspec.msgpack.Encoder().encode
        self._decode = msgspec.msgpack.Decoder(kind).decode
        self.size = 0

    def __del__(self) -> None:
        self._file.close()

    def append(self, item: T) -> None:
        data = self._encode(item)
        if self._file.tell() != self.size:
            self._file.seek(self.size)
        self.size += self._file.write(len(data).to_bytes(4)) + self._file.write(data)

    def __iter__(self) -> Iterator[T]:
        """Setting `size` back to an earlier value forgets what was appended since."""
        self._file.seek(0)
        while self._file.tell() < self.size:
            yield self._decode(self._file.read(int.from_bytes(self._file.read(4))))

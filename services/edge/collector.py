"""The client: write to the buffer first, and delete from it only after an acknowledgement."""

import json
import logging
import random
import re
import threading
import time
import uuid
from collections.abc import Callable, Iterable, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from urllib.parse import quote

from arrivals.services.edge.buffer import Buffer, Request
from arrivals.services.edge.endpoints import Endpoint

journal = logging.getLogger("arrivals.edge")
SIZED_FOR_SECONDS = 7 * 86400
LARGEST_BODY = 64 * 2**20
_LONGEST_PAUSE = 60
# How long a fallback stays first in line, before the preferred endpoint is tried again.
_FALLBACK_SECONDS = 60
# A record with a time under another name must be refused for that, not dated now.
_NAMES_A_TIME = re.compile(r"(?!updated.?at|time.?zone)(?:.*(?:time|date|stamp|_at$)|tst?$|start$)")
_QUERY_SAFE = "".join(map(chr, range(33, 127))).replace("#", "")


def stamped(record: Mapping[str, Any], now: float) -> bytes:
    """Fix what a later retry must not change: when it was captured, and which version it is."""
    captured = datetime.fromtimestamp(now, UTC).isoformat(timespec="microseconds")
    names = {str(name).lower() for name in record}
    added: dict[str, Any] = {"updated_at": captured}
    deleted = any(str(name).lower() == "deleted" and value for name, value in record.items())
    if not deleted and not any(map(_NAMES_A_TIME.match, names)):
        added |= {"timestamp": captured, "source_record_id": str(uuid.uuid4())}
    added = {name: value for name, value in added.items() if name not in names}
    return json.dumps({**record, **added}, separators=(",", ":"), default=_written).encode()


def _written(value: object) -> str:
    if isinstance(value, datetime):
        return value.isoformat()
    raise TypeError(f"{type(value).__name__} cannot be sent as JSON")


class Collector:
    """Buffers one feed's data, and sends it from a background thread while used with `with`."""

    def __init__(
        self,
        buffer: str | Path,
        endpoints: Iterable[str],
        token: str | None = None,
        *,
        most_bytes: int = 2**30,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self._endpoints = [Endpoint(url, token) for url in endpoints]
        if not self._endpoints:
            raise ValueError("at least one endpoint is needed")
        self._buffer, self._clock = Buffer(Path(buffer), most_bytes), clock
        self._wake, self._closing = threading.Event(), threading.Event()
        self._sending = threading.Lock()
        self._thread = threading.Thread(target=self._keep_sending, daemon=True)
        self._preferred, self._preferred_until = 0, 0.0
        self._last_capture = 0.0

    def add(self, *records: Mapping[str, Any]) -> None:
        """Store native records. On return they are on disk; else `BufferFull` is raised."""
        self.add_captures([records])

    def add_captures(self, captures: Iterable[Iterable[Mapping[str, Any]]]) -> None:
        """Like `add` for each in turn, in one transaction. A later one may edit an earlier one."""
        self._buffer.add(
            (now, True, Request(stamped(record, now)))
            for records in captures
            for now in [self.capture_time()]
            for record in records
        )
        self._wake.set()

    def capture_time(self) -> float:
        self._last_capture = max(self._clock(), self._last_capture + 2e-6)
        return self._last_capture

    def add_body(self, body: bytes, query: str = "", headers: dict[str, str] | None = None) -> None:
        """Store a request in the feed's own format. `ValueError` if it could never be sent."""
        request = Request(body, quote(query, _QUERY_SAFE, "latin-1"), headers or {})
        if len(body) > LARGEST_BODY:
            raise ValueError(f"a body may have {LARGEST_BODY >> 20} MB; use arrivals import")
        if not all(each.isascii() and each.isprintable() for each in request.headers.values()):
            raise ValueError("a header must be printable ASCII")
        if all(reasons := [each.cannot_carry(request) for each in self._endpoints]):
            raise ValueError(f"{reasons[0]}; add the feed's url as an endpoint")
        self._buffer.add([(self._clock(), False, request)])
        self._wake.set()

    def waiting(self) -> int:
        return self._buffer.waiting()[0]

    def flush(self) -> bool:
        """Send until the buffer is empty, or no endpoint answers. True if it is empty."""
        with self._sending:
            while not self._closing.is_set() and (batch := self._buffer.oldest()):
                if not self._send(batch.request):
                    return False
                self._buffer.acknowledge(batch)
        return not self._closing.is_set()

    def _send(self, request: Request) -> bool:
        first = self._preferred if time.monotonic() < self._preferred_until else 0
        problems = []
        for index in sorted(range(len(self._endpoints)), key=lambda each: each != first):
            endpoint = self._endpoints[index]
            try:
                endpoint.send(request)
            except Exception as error:
                problems.append(f"{endpoint.shown}: {str(error) or type(error).__name__}")
                continue
            if index != first:
                self._preferred, self._preferred_until = index, time.monotonic() + _FALLBACK_SECONDS
            return True
        count, oldest = self._buffer.waiting()
        waited = self._clock() - (oldest or self._clock())
        level = logging.ERROR if waited > SIZED_FOR_SECONDS else logging.WARNING
        days, why = waited / 86400, "; ".join(problems)
        journal.log(level, "%d entries kept, the oldest for %.1f days; %s", count, days, why)
        return False

    def _keep_sending(self) -> None:
        pause = 0.0
        while not self._closing.is_set():
            self._wake.clear()
            try:
                done = self.flush()
            except Exception:
                journal.exception("the buffer cannot be read")
                done = False
            pause = 0 if done else min(2 * pause + 0.25, _LONGEST_PAUSE)
            # Other processes may add to the buffer too, so an idle one is still looked at.
            self._wake.wait(5) if done else self._closing.wait(pause * random.uniform(0.5, 1))

    def __enter__(self) -> "Collector":
        self._thread.start()
        return self

    def __exit__(self, error: object, *_: object) -> None:
        """One last attempt. Whatever is left stays in the buffer for the next run."""
        if error is None:
            self.flush()
        self.close()

    def close(self) -> None:
        self._closing.set()
        self._wake.set()
        with self._sending:
            self._buffer.close()

"""Proving that receipt can store. Real deliveries do while they flow, and otherwise a canary."""

import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from time import monotonic
from typing import IO

import msgspec

from arrivals.schemas.log import Canary, ClockStep
from arrivals.shared.base import limits
from arrivals.shared.base.errors import Unavailable
from arrivals.shared.base.journal import describe, journal
from arrivals.shared.base.names import CLOCK_STEP, received_micros
from arrivals.shared.base.outages import OUTAGES
from arrivals.shared.broker import streams, subjects
from arrivals.shared.broker.access import Access
from arrivals.shared.broker.connection import check_connected
from arrivals.shared.broker.log import Log, remove
from arrivals.shared.broker.objects import Objects
from arrivals.shared.model.health import CANARY_SECONDS, Refusing

_OVERLOAD_REMEMBERED = 15


class Proof:
    def __init__(self, log: Log, access: Access) -> None:
        self._log, self._access = log, access
        self._due = 0.0
        self._latest = 0
        self._refused: tuple[float, int, str] | None = None  # since when, how many bytes, and why
        self._upload: tuple[float, int, str] | None = None  # the same, for a large body
        self._overload = 0.0, 0.0, ""  # the first such refusal, the last, and why

    @property
    def can_store(self) -> bool:
        return self._due > 0 and self._refused is None

    def refusing(self) -> Refusing | None:
        if failed := self._refused or self._upload:
            return Refusing(monotonic() - failed[0], failed[2])
        first, last, why = self._overload
        if first < last and monotonic() - last < _OVERLOAD_REMEMBERED:
            return Refusing(last - first, why)
        return None

    def overloaded(self, why: str) -> Unavailable:
        (first, last, _), now = self._overload, monotonic()
        self._overload = first if now - last < _OVERLOAD_REMEMBERED else now, now, why
        return Unavailable(why)

    @contextmanager
    def storing(self, size: int) -> Iterator[None]:
        """A nearly full log still takes small writes, so only one as large ends a refusal."""
        began = monotonic()
        try:
            yield
        except OUTAGES as error:
            since, most, _ = self._refused or (began, 0, "")
            self._refused = since, max(size, most), describe(error)
            raise
        self._due = began + CANARY_SECONDS
        if self._refused and size >= self._refused[1]:
            self._refused = None

    @contextmanager
    def uploading(self, spool: IO[bytes]) -> Iterator[None]:
        """Around a write to the temporary folder or the object store, which a canary skips."""
        try:
            yield
        except OUTAGES as error:
            since = self._upload[0] if self._upload else monotonic()
            self._upload = since, spool.tell(), f"{describe(error)}, for a large body"
            raise

    async def _try_upload(self, size: int) -> None:
        if shutil.disk_usage(tempfile.gettempdir()).free > size + limits.MESSAGE_BYTES:
            await Objects(self._log).try_writing()
            self._upload = None

    async def follow_clock(self) -> bool:
        """Note a step back in the log, ahead of any delivery from after it. True at any step."""
        now, before = time.time_ns() // 1000, self._latest or await self._last_stamp()
        if now < before - CLOCK_STEP:
            await self._log.append(subjects.CLOCK, ClockStep(before + CLOCK_STEP))
            journal.warning("clock_stepped_back", seconds=(before - now) // 1_000_000)
            self._latest = now
        else:
            self._latest = max(now, before)
        return not before - CLOCK_STEP <= now <= before + 3 * CLOCK_STEP

    async def _last_stamp(self) -> int:
        """The clock may have stepped while no receipt was running."""
        stamps = [0]
        for subject in (subjects.BUNDLE, subjects.CANARY):
            if entry := await self._log.last(subject):
                stamps += [received_micros(each.id) for each in entry.deliveries()]
                stamps += [event.sent] if isinstance(event := entry.event(), Canary) else []
        return max(stamps)

    async def one_pass(self) -> None:
        stepped = self._log.client.is_connected and await self.follow_clock()
        if self._upload and not self._refused:
            with suppress(*OUTAGES):
                await self._try_upload(self._upload[1])
        if not (stepped or self._refused or monotonic() >= self._due):
            return
        if self._refused and (size := self._refused[1]):
            position = await self._send(size)
            await remove(self._log.client, streams.LOG, position, overwrite=False)
        await self._tidy(await self._send(0))

    async def _send(self, size: int) -> int:
        with self.storing(size):
            check_connected(self._log.client)
            await self._access.check_whole(fresh=True)
            canary = msgspec.json.encode(Canary(time.time_ns() // 1000, " " * size))
            return (await self._log.js.publish(subjects.CANARY, canary)).seq

    async def _tidy(self, newest: int) -> None:
        """Remove earlier canaries. The oldest that validation has not taken shows its backlog."""
        floor = (await streams.backlog(self._log.js, streams.VALIDATION)).floor
        earlier = [e.position async for e in self._log.following(subjects.CANARY)]
        oldest_waiting = min((each for each in earlier if each >= floor), default=None)
        for position in earlier:
            if position < newest and position != oldest_waiting:
                await remove(self._log.client, streams.LOG, position, overwrite=False)

"""Commit's watch over the two stores: it writes only while they belong together."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from time import monotonic

import asyncpg

from arrivals.shared.backups.catching_up import catch_up
from arrivals.shared.base import home
from arrivals.shared.base.errors import Mismatch
from arrivals.shared.base.outages import OUTAGES
from arrivals.shared.broker import streams
from arrivals.shared.hosting.connections import Connections
from arrivals.shared.hosting.runtime import Runtime
from arrivals.shared.instance import pairing
from arrivals.shared.store import database, instance
from arrivals.shared.store.database import Pool

_BEAT_SECONDS = 1
_PROOF_KEEPS = 5
# Receipt doubts a broker whose count has gone back, until it sees the count move.
_LONGEST_WITHOUT = 15


class Stores:
    def __init__(self, runtime: Runtime, pool: Pool) -> None:
        self._runtime, self._pool = runtime, pool
        self._checked_until = self._beat_at = self._proven_at = self._landed_at = 0.0
        self._due = False
        self._reconnects = self._checked_with = 0

    async def _check(self, *, beat: bool = False) -> None:
        client = self._runtime.client
        reconnects = client.stats["reconnects"]
        async with self._pool.acquire() as connection:
            even = await pairing.is_even(connection, client)
        if not even:
            await self.pair()
        elif beat:
            await self._beat()
        self._checked_until, self._checked_with = monotonic() + _BEAT_SECONDS, reconnects

    async def pair(self) -> None:
        """On a connection of its own, since an erasure may take longer than a commit should."""
        settings = self._runtime.settings
        async with (
            database.connect(home.database_url(settings), database.may_stall(60)) as connection,
            Connections(settings, self._runtime.client, connection) as via,
        ):
            await pairing.pair(via)

    async def one_pass(self) -> None:
        """No work comes from a broker that has lost its streams, so this must not wait for any."""
        if self._reconnects != (count := self._runtime.client.stats["reconnects"]):
            await streams.ensure(self._runtime.js, self._runtime.settings)
            self._reconnects = count
        with suppress(Mismatch):  # it is on record, and the watchdog tells it
            overdue = monotonic() > self._beat_at + _LONGEST_WITHOUT
            await self._check(beat=self._due or self._has_proof or overdue)

    @asynccontextmanager
    async def writing(self) -> AsyncIterator[None]:
        """Around a batch. A beat follows it soon, so that a database without it shows as older."""
        reconnected = self._checked_with != self._runtime.client.stats["reconnects"]
        if (began := monotonic()) > self._checked_until or reconnected:
            await self._check()
        try:
            yield
        except BaseException:
            self._checked_until = 0
            raise
        self._due |= self._beat_at < began

    async def landed(self) -> None:
        """Work has travelled the whole pipeline, which is what health rests on."""
        self._landed_at = monotonic()
        if self._landed_at > self._proven_at + _BEAT_SECONDS:
            await self._beat()

    @property
    def _has_proof(self) -> bool:
        """Work that lands between beats counts at the next, as the clock may have stepped."""
        return self._landed_at > max(self._proven_at, monotonic() - _PROOF_KEEPS)

    async def _beat(self) -> None:
        began, proven = monotonic(), self._has_proof
        with suppress(asyncpg.LockNotAvailableError):  # someone else is at it
            async with self._pool.acquire() as connection:
                self._due = await pairing.beat(connection, self._runtime.client, proven=proven)
            self._beat_at = monotonic()
            if proven:
                self._proven_at = began

    async def catch_up_if_due(self) -> None:
        """Also from a loop, since the message that asks for it can go with a lost broker."""
        async with self._pool.acquire() as connection:
            ours = await instance.read(connection)
        if ours.catching_up and not ours.mismatch:
            async with Connections(self._runtime.settings, self._runtime.client) as via:
                await catch_up(via)

    async def close(self) -> None:
        """It takes two beats for any earlier copy of the broker to show as older."""
        with suppress(asyncpg.PostgresError, *OUTAGES):
            async with asyncio.timeout(2):
                for _ in range(2 if self._runtime.connected() else 0):
                    await self._beat()

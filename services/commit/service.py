"""The commit service: VALID and BULK in, PostgreSQL out. The ack follows the transaction."""

import asyncio
from collections import defaultdict
from datetime import timedelta
from time import monotonic

import asyncpg
import msgspec
from nats.aio.msg import Msg

from arrivals.schemas.events import Committed
from arrivals.schemas.work import Chunk, CorrectionsDue, Deferred, Letter, Work
from arrivals.services.commit.stores import Stores
from arrivals.shared.base import limits, telemetry
from arrivals.shared.base.journal import describe, journal
from arrivals.shared.base.names import received_at
from arrivals.shared.base.timestamps import utc_now
from arrivals.shared.base.tracing import stage
from arrivals.shared.broker import streams, subjects, work
from arrivals.shared.broker.log import Log
from arrivals.shared.corrections.applying import turn
from arrivals.shared.hosting.consuming import consume
from arrivals.shared.hosting.pools import open_pool
from arrivals.shared.hosting.runtime import Runtime
from arrivals.shared.store import database, deliveries, feeds
from arrivals.shared.store.commit import Committer
from arrivals.shared.store.database import Pool

_BUSY_SECONDS = 1
_WORTH_SPLITTING = 256 * limits.KB
_LANES = 4
_ONE_FEEDS_TROUBLE = (asyncpg.LockNotAvailableError, asyncpg.UniqueViolationError)


class Writer:
    def __init__(self, runtime: Runtime, pool: Pool, stores: Stores) -> None:
        self._runtime, self._stores = runtime, stores
        self._pool = pool
        self._committer = Committer(timedelta(days=runtime.settings.dead_letter_days))
        self._busy_until: dict[str, float] = {}

    async def live(self, messages: list[Msg]) -> None:
        async with self._stores.writing():
            await self._commit_or_park(await self._unpack(messages))
            await self._stores.landed()

    async def _commit_or_park(self, chunks: list[Chunk]) -> None:
        """A feed that is locked, or whose rows are damaged, must not hold up the others."""
        self._busy_until = {f: t for f, t in self._busy_until.items() if t > monotonic()}
        try:
            await self._side_by_side([each for each in chunks if each.feed not in self._busy_until])
        except _ONE_FEEDS_TROUBLE:
            by_feed = defaultdict(list)
            for chunk in chunks:
                by_feed[chunk.feed].append(chunk)
            for feed in by_feed.keys() - self._busy_until.keys():
                try:
                    await self._commit(by_feed[feed])
                except _ONE_FEEDS_TROUBLE:
                    self._busy_until[feed] = monotonic() + _BUSY_SECONDS
        if chunks:
            oldest = received_at(min(each.delivery for each in chunks))
            telemetry.COMMIT_LAG.observe((utc_now() - oldest).total_seconds())
        parked = [each for each in chunks if each.feed in self._busy_until]
        await self._defer([Deferred(each.delivery, each.feed, each.backfill) for each in parked])
        await work.publish(self._runtime.js, subjects.BULK_COMMIT, parked)

    async def _side_by_side(self, chunks: list[Chunk]) -> None:
        """Split a large group by feeds, so that one part is merged while another is written."""
        count = _LANES if sum(len(each.observations) for each in chunks) > _WORTH_SPLITTING else 1
        lanes: list[list[Chunk]] = [[] for _ in range(count)]
        names = {name: n for n, name in enumerate({each.feed for each in chunks})}
        for each in chunks:
            lanes[names[each.feed] % count].append(each)
        commits = []
        for lane in lanes:
            # Started together, they would all merge first and then all wait for PostgreSQL.
            merged = asyncio.Event()
            commits.append(asyncio.create_task(self._commit(lane, merged)))
            await merged.wait()
        for outcome in await asyncio.gather(*commits, return_exceptions=True):
            if outcome is not None:
                raise outcome

    async def bulk(self, messages: list[Msg]) -> None:
        async with self._stores.writing():
            await self._commit(await self._unpack(messages))

    async def correct(self, messages: list[Msg]) -> None:
        """A correction that ran before its deliveries were back would count as done."""
        await self._stores.pair()  # which waits for whoever is just finding the database older
        async with self._stores.writing():
            await self._stores.catch_up_if_due()
            for message in messages:
                if isinstance(due := work.decode_corrections_due(message.data), CorrectionsDue):
                    log = Log(self._runtime.client)
                    async with turn(self._runtime.settings, log, due.feed) as held:
                        await held.apply_due()

    async def _defer(self, notices: list[Deferred]) -> None:
        if notices:
            async with self._pool.acquire() as connection:
                await deliveries.defer(connection, notices, now=utc_now())

    async def _unpack(self, messages: list[Msg]) -> list[Chunk]:
        found = [work.decode_work(message.data) for message in messages]
        await self._defer([each for each in found if isinstance(each, Deferred)])
        decoded = [each for each in found if isinstance(each, Work)]
        if settings := [event for each in decoded for event in each.settings]:
            async with self._pool.acquire() as connection:
                await feeds.configure(connection, settings)
        return [chunk for each in decoded for chunk in each.chunks]

    async def _commit(self, chunks: list[Chunk], merged: asyncio.Event | None = None) -> None:
        merged = merged or asyncio.Event()
        try:
            if not chunks:
                return
            with stage("commit", chunks):
                async with self._pool.acquire() as connection:
                    cursors = await self._committer.commit(
                        connection, chunks, now=utc_now(), on_merged=merged.set
                    )
        except asyncpg.CheckViolationError:
            self._committer.partitions.forget()
            raise
        except (asyncpg.DataError, msgspec.ValidationError, OverflowError) as error:
            # Validation should make this impossible. If not, one chunk must not block the rest.
            if len(chunks) > 1:
                await self._commit(chunks[: len(chunks) // 2])
                await self._commit(chunks[len(chunks) // 2 :])
            elif chunks[0].extent:
                journal.error(
                    "unstorable", delivery=chunks[0].delivery.hex(), error=describe(error)
                )
                await self._commit([_refused(chunks[0], error)])
            else:
                raise
            return
        finally:
            merged.set()
        if cursors:
            event = msgspec.json.encode(Committed(cursors))
            await self._runtime.client.publish(subjects.COMMITTED, event)


def _refused(chunk: Chunk, error: Exception) -> Chunk:
    name = f"{chunk.delivery.hex()}-{chunk.number}"
    detail = f"the parser gave observations that cannot be stored: {type(error).__name__}"
    count = len(msgspec.msgpack.decode(chunk.observations))
    letter = Letter(name, "parser_error", detail, None, None, count, [])
    return msgspec.structs.replace(
        chunk, observations=work.encode([]), extent=None, letters=[*chunk.letters, letter]
    )


async def start(runtime: Runtime) -> None:
    pool = await open_pool(runtime, _LANES + 1, database.BY_KEY | {"lock_timeout": "300ms"})
    stores = Stores(runtime, pool)
    runtime.every("stores", 3, stores.one_pass)
    runtime.every("catching up", 15, stores.catch_up_if_due)
    runtime.stack.push_async_callback(stores.close)
    writer = Writer(runtime, pool, stores)
    consume(runtime, streams.COMMIT, writer.live, 2 * limits.MB, most_rest=0.1)
    consume(runtime, streams.BULK_COMMIT, writer.bulk, limits.MB)
    consume(runtime, streams.CORRECTIONS, writer.correct)

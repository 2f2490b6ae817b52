"""Deleting on purpose: a feed's old rows, and all that is held about a person."""

from contextlib import suppress
from datetime import datetime, timedelta

import asyncpg

from arrivals.shared.base.timestamps import EARLIEST, instant
from arrivals.shared.store import archives, corrections, feeds, instance, watermarks
from arrivals.shared.store.database import Connection

# Let one command at a time take messages out of LOG, until its connection ends.
_TURN = "SELECT pg_advisory_lock(hashtext('arrivals.removal'))"
# Keep LOG whole until this connection ends.
_HOLD_OFF = "SELECT pg_advisory_lock_shared(hashtext('arrivals.removal'))"
_SERIES = "series_id = ANY(ARRAY(SELECT id FROM series WHERE feed_id = ANY($1)))"
# How many of some feeds' rows lie before a time.
_COUNT_OLD = (
    f"SELECT count(*) FROM observation WHERE {_SERIES} AND event_time < $2 AND deleted IS NULL"
)
# Delete those, with their tombstones.
_DROP_OLD = f"DELETE FROM observation WHERE {_SERIES} AND event_time < $2"
# Forget where their source ids were.
_DROP_SOURCE_IDS = "DELETE FROM source_record WHERE feed_id = ANY($1) AND event_time < $2"
# The partitions that hold something and lie before every feed's horizon.
_EXPIRED_PARTITIONS = """
SELECT quote_ident(name) FROM partition
WHERE ends <= (SELECT min(coalesce(horizon, '-infinity')) FROM feed)
    AND pg_relation_size(quote_ident(name)::regclass) > 0
"""
_THEIRS = "starts_with({}, $1 || '.')"
# Lock a person's feeds.
_FEEDS = f"SELECT id FROM feed WHERE {_THEIRS.format('name')} ORDER BY name FOR UPDATE"
_BY_FEED_ID = (
    "source_record", "change", "delivery", "dead_letter", "feed_day", "correction", "workout_part",
    "departure", "rhythms_judged", "silence", "series",
)  # fmt: skip
_BY_NAME = {
    "incident": "feed", "alert": "feed", "workout": "feed", "deferred": "feed", "feed": "name",
}  # fmt: skip
# Forget our copies of a person's settings and corrections.
_THEIR_COPIES = r"""
DELETE FROM broker_copy
WHERE substring(subject FROM '^arrivals\.log\.(?:settings\.feed|correction)\.([^.]+)') = $1
"""
# Whether a person has a feed from before a time.
_PREDATES = f"SELECT true FROM feed WHERE {_THEIRS.format('name')} AND created_at <= $2"
# The feeds that still have rows behind their horizon.
_UNDROPPED = """
SELECT name, horizon FROM feed f WHERE horizon IS NOT NULL AND EXISTS (
    SELECT FROM series s JOIN observation o ON o.series_id = s.id
    WHERE s.feed_id = f.id AND o.event_time < f.horizon AND o.deleted IS NULL)
"""


async def take_turn(connection: Connection) -> None:
    await connection.execute(_TURN)


async def hold_off(connection: Connection) -> None:
    await connection.execute(_HOLD_OFF)


async def count_old(connection: Connection, feed_id: int, before: datetime) -> int:
    return int(await connection.fetchval(_COUNT_OLD, [feed_id], before))


async def empty_partitions(connection: Connection) -> int:
    """Those that lie wholly before every feed's horizon. This gives their space back at once."""
    emptied = 0
    for (name,) in await connection.fetch(_EXPIRED_PARTITIONS):
        # Commits would queue behind a lock that waits for a reader. The rows can be deleted.
        with suppress(asyncpg.LockNotAvailableError):
            async with connection.transaction():
                await connection.execute(f"SET LOCAL lock_timeout = '200ms'; LOCK {name}")
                if name in [row[0] for row in await connection.fetch(_EXPIRED_PARTITIONS)]:
                    await connection.execute(f"TRUNCATE {name}")
                    emptied += 1
    return emptied


async def drop_old(connection: Connection, name: str, before: datetime, *, now: datetime) -> None:
    """The feed's horizon is set already, so commits add only tombstones before it meanwhile."""
    feed_id = (await feeds.read(connection, name)).id
    span = instant(EARLIEST), before - timedelta(microseconds=1)
    await corrections.take_turn(connection, feed_id)
    async with connection.transaction():
        for query in (_DROP_OLD, _DROP_SOURCE_IDS):
            await connection.execute(query, [feed_id], before)
        feed = (await feeds.lock(connection, [name], now=now))[name]
        # One that lost its entry in source_record above could never be found again.
        await connection.execute(_DROP_OLD, [feed_id], before)
        await watermarks.rewritten(connection, feed, span, now)


async def stop_sources(connection: Connection, person: str) -> None:
    """Connectors with their tokens, watched archives, and the person's own alert routes."""
    await connection.execute(f"DELETE FROM connector WHERE {_THEIRS.format('feed')}", person)
    await connection.execute("DELETE FROM route WHERE split_part(scope, '.', 1) = $1", person)
    for archive in await archives.listed(connection):
        if (archive.settings.feed or "").startswith(f"{person}."):
            await archives.remove(connection, archive.name)


async def erase(connection: Connection, person: str) -> tuple[int, int]:
    """Delete a person's rows from every table. Returns the numbers of feeds and observations."""
    async with connection.transaction():
        ids = [row[0] for row in await connection.fetch(_FEEDS, person)]
        deleted = await connection.execute(f"DELETE FROM observation WHERE {_SERIES}", ids)
        for table in _BY_FEED_ID:
            await connection.execute(f"DELETE FROM {table} WHERE feed_id = ANY($1)", ids)
        for table, column in _BY_NAME.items():
            await connection.execute(f"DELETE FROM {table} WHERE {_THEIRS.format(column)}", person)
    async with connection.transaction():
        await instance.read(connection, lock=True)  # or a copy that is being taken would stay
        await connection.execute(_THEIR_COPIES, person)
    return len(ids), int(deleted.split()[-1])


async def predates(connection: Connection, person: str, erased_at: datetime) -> bool:
    return bool(await connection.fetchval(_PREDATES, person, erased_at))


async def undropped(connection: Connection) -> dict[str, datetime]:
    return {row["name"]: row["horizon"] for row in await connection.fetch(_UNDROPPED)}

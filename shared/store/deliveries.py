"""The `delivery` table: one account for each delivery."""

from collections.abc import Collection, Iterable
from datetime import datetime
from typing import Any

from msgspec.structs import astuple

from arrivals.shared.model.accounting import Account
from arrivals.shared.store.database import Connection

_LOAD = "SELECT * FROM delivery WHERE id = ANY($1)"
_REMOVE = "DELETE FROM delivery WHERE id = ANY($1)"
_ADD = "INSERT INTO delivery SELECT * FROM unnest($1::delivery[])"
_REPORT = """
SELECT encode(d.id, 'hex') AS id, f.name AS feed,
    CASE WHEN undone THEN 'undone' WHEN chunks = cardinality(chunks_done) THEN 'committed'
        ELSE 'committing' END AS state,
    batch, backfill, size AS byte_count, encode(sha256, 'hex') AS sha256, parser_version,
    receipt(d.id) AS received_at, d.validated_at, d.committed_at,
    first_event AS first_event_time, last_event AS last_event_time,
    new + updated + duplicate + rejected + ignored AS records,
    new, updated, duplicate, rejected, ignored, note,
    ARRAY(SELECT l.id FROM dead_letter l WHERE l.feed_id = f.id AND l.delivery = d.id
        ORDER BY l.record) AS dead_letters
FROM delivery d JOIN feed f ON f.id = d.feed_id
"""
_LAST_ACCEPTED = """
SELECT * FROM delivery
WHERE feed_id = (SELECT id FROM feed WHERE name = $1) AND id <= $2 AND new + updated + duplicate > 0
ORDER BY id DESC LIMIT 1
"""
_LATEST_EVENT = """
SELECT last_event FROM delivery WHERE feed_id = $1 AND last_event IS NOT NULL
ORDER BY id DESC LIMIT 1
"""
_UNFINISHED = """
SELECT id FROM (SELECT * FROM delivery WHERE feed_id = $1 ORDER BY id DESC LIMIT 10000) latest
WHERE sha256 = $2 AND chunks IS DISTINCT FROM cardinality(chunks_done)
"""
_ONE = f"{_REPORT} WHERE d.id = $1"
_RECENT = f"""{_REPORT}
WHERE d.feed_id = (SELECT id FROM feed WHERE name = $1) ORDER BY d.id DESC LIMIT $2
"""


async def load(connection: Connection, ids: Iterable[bytes]) -> dict[bytes, Account]:
    return {row[0]: Account(*row) for row in await connection.fetch(_LOAD, list(ids))}


async def save(
    connection: Connection, accounts: Iterable[Account], replacing: Collection[bytes]
) -> None:
    if replacing:
        await connection.execute(_REMOVE, list(replacing))
    await connection.execute(_ADD, [astuple(account) for account in accounts])


async def report(connection: Connection, delivery: bytes) -> dict[str, Any] | None:
    row = await connection.fetchrow(_ONE, delivery)
    return dict(row) if row else None


async def recent(connection: Connection, feed: str, limit: int) -> list[dict[str, Any]]:
    return [dict(row) for row in await connection.fetch(_RECENT, feed, limit)]


async def last_accepted(connection: Connection, feed: str, up_to: bytes) -> Account | None:
    row = await connection.fetchrow(_LAST_ACCEPTED, feed, up_to)
    return Account(*row) if row else None


async def latest_event(connection: Connection, feed_id: int) -> datetime | None:
    """The newest event time in the last delivery that had any."""
    return await connection.fetchval(_LATEST_EVENT, feed_id)  # type: ignore[no-any-return]


async def unfinished(connection: Connection, feed_id: int, sha256: bytes) -> bytes | None:
    return await connection.fetchval(_UNFINISHED, feed_id, sha256)  # type: ignore[no-any-return]

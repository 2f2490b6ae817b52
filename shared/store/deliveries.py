"""The `delivery` table: one account for each delivery."""

from collections.abc import Collection, Iterable
from datetime import datetime
from typing import Any

from arrivals.schemas.api import DeliveryReport
from arrivals.schemas.work import Deferred
from arrivals.shared.model.accounting import Account
from arrivals.shared.store.database import Connection
from arrivals.shared.store.structs import as_rows

# A delivery as users see it.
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
# A feed's deliveries, latest first: those up to its last contact, or with $3 those dated after it.
_RECENT = f"""{_REPORT}
WHERE d.feed_id = $1 AND coalesce(receipt(d.id) > f.received_at, false) = $3
ORDER BY d.id DESC LIMIT $2
"""
# A feed's last delivery with an accepted record, up to a given one.
_LAST_ACCEPTED = """
SELECT * FROM delivery
WHERE feed_id = (SELECT id FROM feed WHERE name = $1) AND id <= $2 AND new + updated + duplicate > 0
ORDER BY id DESC LIMIT 1
"""
# A recent delivery of this very body that is still being committed.
_UNFINISHED = """
SELECT id FROM (SELECT * FROM delivery WHERE feed_id = $1 ORDER BY id DESC LIMIT 10000) latest
WHERE sha256 = $2 AND chunks IS DISTINCT FROM cardinality(chunks_done)
"""
# Note deliveries that come by way of BULK.
_DEFER = "INSERT INTO deferred VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING"
# Forget those that landed a while ago. Until then they show that the queue moves.
_FORGET_DEFERRED = """
DELETE FROM deferred w USING delivery d
WHERE d.id = w.delivery AND d.chunks = cardinality(d.chunks_done)
    AND d.committed_at < $1::timestamptz - interval '2 minutes'
"""


async def load(connection: Connection, ids: Iterable[bytes]) -> dict[bytes, Account]:
    """The accounts of those deliveries that have begun to commit."""
    rows = await connection.fetch("SELECT * FROM delivery WHERE id = ANY($1)", list(ids))
    return {row["id"]: Account(**row) for row in rows}


async def save(
    connection: Connection, accounts: Iterable[Account], replacing: Collection[bytes]
) -> None:
    """Write accounts, in place of the stored ones named in `replacing`."""
    if replacing:
        await connection.execute("DELETE FROM delivery WHERE id = ANY($1)", list(replacing))
    query = "INSERT INTO delivery SELECT * FROM unnest($1::delivery[])"
    await connection.execute(query, await as_rows(connection, "delivery", accounts))


async def report(connection: Connection, delivery: bytes) -> DeliveryReport | None:
    """What became of one delivery, once it has begun to commit."""
    row = await connection.fetchrow(f"{_REPORT} WHERE d.id = $1", delivery)
    return DeliveryReport(**row) if row else None


async def recent(connection: Connection, feed_id: int, limit: int) -> list[dict[str, Any]]:
    """What became of a feed's latest deliveries. Any from a clock that was ahead come last."""
    rows = await connection.fetch(_RECENT, feed_id, limit, False)
    if len(rows) < limit:
        rows += await connection.fetch(_RECENT, feed_id, limit - len(rows), True)
    return [dict(row) for row in rows]


async def last_accepted(connection: Connection, feed: str, up_to: bytes) -> Account | None:
    row = await connection.fetchrow(_LAST_ACCEPTED, feed, up_to)
    return Account(**row) if row else None


async def unfinished(connection: Connection, feed_id: int, sha256: bytes) -> bytes | None:
    return await connection.fetchval(_UNFINISHED, feed_id, sha256)  # type: ignore[no-any-return]


async def defer(connection: Connection, notices: list[Deferred], *, now: datetime) -> None:
    await connection.executemany(_DEFER, [(e.delivery, e.feed, e.backfill, now) for e in notices])


async def forget_deferred(connection: Connection, *, now: datetime) -> None:
    await connection.execute(_FORGET_DEFERRED, now)

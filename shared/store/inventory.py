"""Checking the `delivery` table off against LOG, in a temporary table."""

from datetime import datetime

from asyncpg import Record

from arrivals.shared.store.database import Connection

# List every delivery that has or had rows.
_BEGIN = """
DROP TABLE IF EXISTS pg_temp.unchecked;
CREATE TEMP TABLE unchecked AS
SELECT id, feed_id FROM delivery WHERE first_event IS NOT NULL
UNION
SELECT DISTINCT delivery, feed_id FROM observation o JOIN series s ON s.id = o.series_id;
CREATE INDEX ON unchecked (id);
ANALYZE unchecked;
"""
# Strike these off, correct their positions, and return those that are not fully committed.
_CHECK_OFF = """
WITH found AS (SELECT * FROM unnest($1::bytea[], $2::bigint[]) AS f(id, position)),
checked AS (DELETE FROM unchecked WHERE id = ANY($1)),
moved AS (
    UPDATE delivery d SET position = found.position FROM found
    WHERE d.id = found.id AND d.id = ANY($1) AND d.position <> found.position)
SELECT id FROM found
EXCEPT SELECT id FROM delivery WHERE id = ANY($1) AND chunks = cardinality(chunks_done)
"""
# Strike off those that were trimmed on purpose.
_TRIMMED = "DELETE FROM unchecked u USING delivery d WHERE d.id = u.id AND d.position <= $1"
# Of these deliveries, the lowest position that is not fully committed.
_FIRST_UNCOMMITTED = """
SELECT position FROM unnest($1::bytea[], $2::bigint[]) AS f(id, position)
WHERE NOT EXISTS (SELECT FROM delivery d WHERE d.id = f.id AND chunks = cardinality(chunks_done))
ORDER BY position LIMIT 1
"""
# By feed, how many are left, and so are not in the log.
_UNCHECKED = """
SELECT name, count(*) FROM unchecked JOIN feed ON feed.id = feed_id GROUP BY name ORDER BY name
"""
# Note that these are gone for good, and so are those without rows that lie past the log's end.
_GIVE_UP = """
UPDATE delivery SET position = 0
WHERE id IN (SELECT id FROM unchecked) OR (first_event IS NULL AND position > $1)
"""
# By feed, the deliveries up to a position of the log.
_UP_TO = """
SELECT name, count(*), min(encode(d.id, 'hex')) AS first, max(encode(d.id, 'hex')) AS last
FROM delivery d JOIN feed f ON f.id = d.feed_id WHERE position <= $1 GROUP BY name
"""
# How many deliveries of a feed lie in a range of ids.
_BETWEEN = """
SELECT count(*) FROM delivery
WHERE feed_id = (SELECT id FROM feed WHERE name = $1) AND id BETWEEN $2 AND $3
"""


async def begin(connection: Connection, trimmed_through: int) -> None:
    await connection.execute(_BEGIN)
    await connection.execute(_TRIMMED, trimmed_through)


async def first_uncommitted(connection: Connection, found: list[tuple[bytes, int]]) -> list[int]:
    rows = await connection.fetch(_FIRST_UNCOMMITTED, *zip(*found, strict=True)) if found else []
    return [row[0] for row in rows]


async def check_off(connection: Connection, found: list[tuple[bytes, int]]) -> set[bytes]:
    if not found:
        return set()
    return {row[0] for row in await connection.fetch(_CHECK_OFF, *zip(*found, strict=True))}


async def unchecked(connection: Connection) -> dict[str, int]:
    return {row[0]: row[1] for row in await connection.fetch(_UNCHECKED)}


async def give_up(connection: Connection, log_end: int) -> None:
    """Also forgets what was on its way through the lost queues."""
    await connection.execute(_GIVE_UP, log_end)
    await connection.execute("DELETE FROM deferred")


async def up_to(connection: Connection, position: int) -> list[Record]:
    return await connection.fetch(_UP_TO, position)


async def between(connection: Connection, feed: str, first: bytes, last: bytes) -> int:
    return int(await connection.fetchval(_BETWEEN, feed, first, last))


async def committed_since(connection: Connection, through: int, since: datetime) -> bool:
    """Whether any delivery up to a position was committed after a time."""
    query = "SELECT true FROM delivery WHERE position <= $1 AND committed_at > $2 LIMIT 1"
    return bool(await connection.fetchval(query, through, since))

"""Choosing deliveries to correct, and the `correction` table, which records what is applied."""

from collections.abc import AsyncIterator
from dataclasses import dataclass
from datetime import datetime

from arrivals.shared.base.names import delivery_id
from arrivals.shared.base.timestamps import micros
from arrivals.shared.model.accounting import Account
from arrivals.shared.store.database import Connection
from arrivals.shared.store.structs import fetch

IdRange = tuple[bytes, bytes]
ALL_IDS = (bytes(16), b"\xff" * 16)

# Runs of chosen deliveries, with nothing between them that was not chosen.
_RANGES = """
SELECT (array_agg(id ORDER BY id) FILTER (WHERE edge))[1],
    (array_agg(id ORDER BY id DESC) FILTER (WHERE edge))[1], count(*)
FROM (
    SELECT id, chosen, count(*) FILTER (WHERE NOT chosen) OVER by_id AS run,
        (lag(chosen) OVER by_id AND lead(chosen) OVER by_id) IS NOT TRUE AS edge
    FROM (
        SELECT id, coalesce(NOT undone
            AND ($5::text IS NULL OR batch = $5)
            AND ($6::text IS NULL OR parser_version = $6)
            AND (NOT $7 OR rejected > 0), false) AS chosen
        FROM delivery WHERE feed_id = $1 AND id BETWEEN $2 AND $3 AND position <= $4
    ) marked
    WINDOW by_id AS (ORDER BY id)
) numbered
WHERE chosen GROUP BY run ORDER BY run
"""
# A page of the deliveries in some ranges of ids.
_ACCOUNTS = """
SELECT d.* FROM unnest($2::bytea[], $3::bytea[]) AS r(first, last), LATERAL (
    SELECT * FROM delivery
    WHERE feed_id = $1 AND id BETWEEN r.first AND r.last AND id > $4 AND position <= $5
    ORDER BY id LIMIT $6
) d LIMIT $6
"""
# Every delivery that may hold a version of a row, undone ones too.
_OVERLAPPING = """
SELECT * FROM delivery
WHERE feed_id = $1 AND (undone OR ($3 AND has_ids) OR $2 BETWEEN first_event AND last_event)
ORDER BY id
"""
# Whether these deliveries are trimmed, or may hold a row that a trimmed one also gave.
_NEEDS_TRIMMED = """
SELECT true FROM unnest($2::bytea[], $3::bytea[]) AS r(first, last)
JOIN delivery d ON d.feed_id = $1 AND d.id BETWEEN r.first AND r.last
WHERE d.position <= $4 OR (d.contested AND EXISTS (
    SELECT FROM delivery old WHERE old.feed_id = $1 AND old.position <= $4 AND NOT old.undone
        AND ((old.has_ids AND d.has_ids)
            OR (old.first_event <= d.last_event AND d.first_event <= old.last_event))))
LIMIT 1
"""
# Keep a correction's progress. Once it is done, its report stands.
_NOTE = """
INSERT INTO correction AS c (id, feed_id, position, done, report) VALUES ($1, $2, $3, $4, $5)
ON CONFLICT (id) DO UPDATE SET done = excluded.done, report = excluded.report WHERE NOT c.done
"""
# Take a change number for a correction's rows, without holding the feed's lock.
_RESERVE = "UPDATE feed SET changes = changes + 1 WHERE id = $1 RETURNING changes"
_PAGE = 1000


@dataclass(frozen=True, slots=True)
class Selection:
    """Deliveries that pass every given test. `since` and `until` are times of receipt."""

    since: datetime | None = None
    until: datetime | None = None
    batch: str | None = None
    parser_version: str | None = None
    dead_letters: bool = False
    delivery: bytes | None = None


async def select(
    connection: Connection, feed_id: int, selection: Selection, through: int
) -> tuple[list[IdRange], int]:
    """Ranges of ids, and the number of deliveries in them."""
    first, last = (selection.delivery,) * 2 if selection.delivery else ALL_IDS
    if selection.since:
        first = max(first, delivery_id(max(micros(selection.since), 0), bytes(8)))
    if selection.until:
        last = min(last, delivery_id(max(micros(selection.until) - 1, 0), b"\xff" * 8))
    tests = selection.batch, selection.parser_version, selection.dead_letters
    rows = await connection.fetch(_RANGES, feed_id, first, last, through, *tests)
    return [(row[0], row[1]) for row in rows], sum(row[2] for row in rows)


async def accounts(
    connection: Connection, feed_id: int, ranges: list[IdRange], through: int
) -> AsyncIterator[list[Account]]:
    for start in range(0, len(ranges), _PAGE):
        firsts, lasts = zip(*ranges[start : start + _PAGE], strict=True)
        after = b""
        while page := await connection.fetch(
            _ACCOUNTS, feed_id, firsts, lasts, after, through, _PAGE
        ):
            after = page[-1]["id"]
            yield [Account(**row) for row in page]


async def needs_trimmed(
    connection: Connection, feed_id: int, ranges: list[IdRange], trimmed: int
) -> bool:
    firsts, lasts = zip(*ranges, strict=True)
    return bool(await connection.fetchval(_NEEDS_TRIMMED, feed_id, firsts, lasts, trimmed))


async def overlapping(
    connection: Connection, feed_id: int, event_time: datetime, by_id: bool
) -> list[Account]:
    return await fetch(connection, Account, _OVERLAPPING, feed_id, event_time, by_id)


async def take_turn(connection: Connection, feed_id: int) -> None:
    """One correction at a time for a feed. The turn ends with the connection."""
    await connection.execute("SELECT pg_advisory_lock(hashtext('arrivals.correct'), $1)", feed_id)


async def applied(connection: Connection, feed_id: int) -> set[str]:
    """The ids of the feed's corrections that are done."""
    rows = await connection.fetch("SELECT id FROM correction WHERE feed_id = $1 AND done", feed_id)
    return {row[0] for row in rows}


async def note(
    connection: Connection, name: str, feed_id: int, position: int, report: str, *, done: bool
) -> None:
    await connection.execute(_NOTE, name, feed_id, position, done, report)


async def progress(connection: Connection, name: str) -> tuple[bool, str] | None:
    """Whether a correction is done, and its report so far."""
    row = await connection.fetchrow("SELECT done, report FROM correction WHERE id = $1", name)
    return (row[0], row[1]) if row else None


async def reserve_change(connection: Connection, feed_id: int) -> int:
    return int(await connection.fetchval(_RESERVE, feed_id))

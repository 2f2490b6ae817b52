"""Reading the daily counters, and the few scans of recent rows that audits need."""

from collections.abc import Collection
from datetime import date, datetime, timedelta

from asyncpg import Record
from msgspec import Struct

from arrivals.shared.base.names import delivery_id
from arrivals.shared.base.timestamps import FUTURE_AFTER, LATE_AFTER, micros
from arrivals.shared.model.accounting import Day
from arrivals.shared.model.cadence import DAILY
from arrivals.shared.model.freshness import EMPTY
from arrivals.shared.store.database import Connection
from arrivals.shared.store.structs import fetch

# Some feeds' daily counts.
_DAYS = "SELECT * FROM feed_day WHERE feed_id = ANY($1) AND day >= $2 ORDER BY feed_id, day"
# Feeds that are due to learn a cadence: after a week, or sooner if they are late by the default.
# An overdue one keeps what it has learned, unless that is only a guess, whose beat is $3.
_TO_LEARN = """
SELECT name, refused_at IS NOT NULL AS refused
FROM feed, LATERAL (SELECT (learned::jsonb #>> '{cadence,every}')::float8 = $3 AS guessed) g
WHERE NOT watch::jsonb ? 'cadence' AND received_at IS NOT NULL AND CASE
    WHEN guessed IS NOT FALSE THEN
        (created_at < $1::timestamptz - interval '7 days' OR late_at < $1 OR guessed)
        AND coalesce(learned_at, '-infinity') < $1 - interval '1 hour'
    ELSE $1 <= late_at AND learned_at < $1 - interval '1 day' END
ORDER BY learned_at NULLS FIRST LIMIT $2
"""
# Keep what was learned.
_LEARNED = "UPDATE feed SET learned = $2, learned_at = $3 WHERE id = $1"
# Feeds that have just had records rejected, or have an incident about that.
_REJECTING = """
SELECT id, name, $1::timestamptz <@ pauses AS paused, (
    SELECT max(closed_at) FROM incident
    WHERE feed = name AND kind = 'rejections' AND closed_at <= $1
) AS ended_at
FROM feed f
WHERE name IN (SELECT subject FROM incident WHERE kind = 'rejections' AND closed_at IS NULL)
    OR (committed_at >= $2 AND EXISTS (
        SELECT FROM feed_day WHERE feed_id = f.id AND day >= $1::date - 2 AND rejected > 0))
"""
# A feed's latest deliveries, without imports, which report by themselves. Rejected records count
# while their letters are listed, unless the body was merely empty. Those dated after the feed's
# last one are from before a step back of the clock, and so come last.
_OUTCOMES = """
SELECT receipt(id) AS received_at, new + updated + duplicate AS accepted,
    CASE WHEN rejected = 0 THEN 0 ELSE (
        SELECT coalesce(sum(count), 0) FROM dead_letter
        WHERE feed_id = $1 AND delivery = d.id AND NOT dismissed AND expires_at > $3
            AND reason <> ALL($4)) END AS rejected
FROM (SELECT received_at AS last FROM feed WHERE id = $1) f, LATERAL (
    (SELECT * FROM delivery WHERE feed_id = $1 AND receipt(id) <= last ORDER BY id DESC LIMIT $2)
    UNION ALL
    SELECT * FROM (SELECT * FROM delivery WHERE feed_id = $1 ORDER BY id DESC LIMIT $2) newest
    WHERE receipt(id) > last
) d
WHERE NOT starts_with(parser_version, 'import/') ORDER BY receipt(id) > last, id DESC
"""
# Feeds whose own deliveries have waited too long in BULK.
_STUCK = """
SELECT w.*, $1::timestamptz <@ f.pauses AS paused FROM waiting w JOIN feed f ON f.name = w.feed
WHERE stuck_at < $1
"""
# Groups with one metric and time: unexplained, explained, and the first unexplained.
_SHARED_TIMES = """
SELECT count(*) FILTER (WHERE NOT explained), count(*) FILTER (WHERE explained),
    min(event_time) FILTER (WHERE NOT explained)
FROM (
    SELECT event_time, count(DISTINCT (coalesce(o.sequence, 0), o.origin, o.bucket)) = count(*)
        AS explained
    FROM (
        SELECT series_id, event_time FROM observation
        WHERE series_id = ANY($1) AND event_time BETWEEN $2 AND $3 AND deleted IS NULL
        GROUP BY series_id, event_time HAVING count(*) > 1
    ) shared JOIN observation o USING (series_id, event_time)
    WHERE o.deleted IS NULL GROUP BY series_id, event_time
) groups
"""
# The gaps between rows that are longer than so many seconds.
_GAPS = """
SELECT covered_to, event_time FROM (
    SELECT event_time, max(coalesce(end_time, event_time))
        OVER (ORDER BY event_time ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS covered_to
    FROM observation
    WHERE series_id = ANY($1) AND event_time BETWEEN $2 AND $3 AND deleted IS NULL
) steps
WHERE event_time - covered_to > $4 * interval '1 second' ORDER BY event_time LIMIT 1000
"""
# For recent deliveries, seconds from their receipt to their newest event time.
_TIME_ERRORS = """
SELECT extract(epoch FROM last_event - receipt(id))::float8 FROM delivery
WHERE feed_id = $1 AND id >= $2 AND new > 0 AND NOT backfill ORDER BY id DESC LIMIT 100
"""
# The new records of the deliveries that still reach ahead, and of those that are still old.
_STILL_ODD = """
SELECT coalesce(sum(new) FILTER (WHERE last_event > receipt(id) + $3::interval), 0),
    coalesce(sum(new) FILTER (WHERE first_event < receipt(id) - $4::interval AND NOT backfill), 0)
FROM delivery WHERE feed_id = $1 AND id >= $2
"""
# By feed, the rejected records whose letters expire soon.
_EXPIRING = """
SELECT f.name, sum(l.count), min(l.expires_at) FROM dead_letter l JOIN feed f ON f.id = l.feed_id
WHERE NOT l.dismissed AND l.expires_at BETWEEN $1 AND $2 GROUP BY f.name
"""
# The deliveries that declared new items and stored none.
# A retry of a request that did store something declares the same items, and is no shortfall.
_SHORTFALLS = """
SELECT f.name, d.declared, receipt(d.id) AS received_at, encode(d.id, 'hex') AS delivery,
    d.duplicate, d.rejected, $1::timestamptz <@ f.pauses AS paused
FROM feed f JOIN delivery d ON d.id = f.shortfall
WHERE NOT d.undone AND d.new + d.updated = 0 AND NOT EXISTS (
    SELECT FROM (
        (SELECT * FROM delivery WHERE feed_id = f.id AND id < d.id ORDER BY id DESC LIMIT 20)
        UNION ALL  -- a retry may have been committed first
        (SELECT * FROM delivery WHERE feed_id = f.id AND id > d.id ORDER BY id LIMIT 20)
    ) twin
    WHERE twin.sha256 = d.sha256 AND twin.new + twin.updated > 0
        AND receipt(twin.id) > receipt(d.id) - interval '1 hour')
"""
# When a feed last stopped being stale, or lately a correction changed its rows.
_LAST_TURN = """
SELECT greatest(
    (SELECT closed_at FROM incident WHERE feed = $1 AND kind = 'stale' ORDER BY id DESC LIMIT 1),
    (SELECT max(c.committed_at) FROM change c JOIN feed f ON f.id = c.feed_id
        WHERE f.name = $1 AND rewrote AND c.number > f.changes - 1000))
"""
# Note that a wrong token was tried.
_REFUSED = "UPDATE feed SET refused_at = greatest(refused_at, $2) WHERE name = $1"
# How many of the log's messages in a range have a delivery.
_POSITIONS = "SELECT count(DISTINCT position) FROM delivery WHERE position BETWEEN $1 AND $2"
# The latest deliveries, to look for in the log.
_LATEST = "SELECT position, id FROM delivery ORDER BY id DESC LIMIT $1"


class Outcomes(Struct):
    received_at: datetime
    accepted: int
    rejected: int


async def days(
    connection: Connection, feed_ids: Collection[int], since: date
) -> dict[int, list[Day]]:
    found: dict[int, list[Day]] = {feed_id: [] for feed_id in feed_ids}
    for row in await connection.fetch(_DAYS, list(feed_ids), since):
        found[row["feed_id"]].append(Day(**dict(row, slots=row["slots"].to_int())))
    return found


async def to_learn(connection: Connection, limit: int, *, now: datetime) -> list[Record]:
    return await connection.fetch(_TO_LEARN, now, limit, DAILY.every)


async def set_learned(
    connection: Connection, feed_id: int, learned: str | None, *, now: datetime
) -> None:
    await connection.execute(_LEARNED, feed_id, learned, now)


async def shared_times(
    connection: Connection, series: list[int], since: datetime, until: datetime
) -> tuple[int, int, datetime | None]:
    row = await connection.fetchrow(_SHARED_TIMES, series, since, until)
    assert row is not None
    return row[0], row[1], row[2]


async def gaps(
    connection: Connection, series: list[int], since: datetime, until: datetime, seconds: float
) -> list[tuple[datetime, datetime]]:
    return [(r[0], r[1]) for r in await connection.fetch(_GAPS, series, since, until, seconds)]


async def time_errors(connection: Connection, feed_id: int, since: datetime) -> list[float]:
    rows = await connection.fetch(_TIME_ERRORS, feed_id, delivery_id(micros(since), bytes(8)))
    return [row[0] for row in rows if row[0] is not None]


async def still_odd(connection: Connection, feed_id: int, since: datetime) -> tuple[int, int]:
    """At most so many records since then are future or late. Corrections leave a day's counts."""
    limits = (timedelta(microseconds=each) for each in (FUTURE_AFTER, LATE_AFTER))
    first = delivery_id(micros(since), bytes(8))
    [(future, late)] = await connection.fetch(_STILL_ODD, feed_id, first, *limits)
    return int(future), int(late)


async def expiring_letters(connection: Connection, now: datetime, by: datetime) -> list[Record]:
    return await connection.fetch(_EXPIRING, now, by)


async def shortfalls(connection: Connection, *, now: datetime) -> list[Record]:
    return await connection.fetch(_SHORTFALLS, now)


async def last_turn(connection: Connection, feed: str) -> datetime | None:
    return await connection.fetchval(_LAST_TURN, feed)  # type: ignore[no-any-return]


async def note_refusal(connection: Connection, feed: str, at: datetime) -> None:
    await connection.execute(_REFUSED, feed, at)


async def log_positions(connection: Connection, first: int, last: int) -> int:
    return int(await connection.fetchval(_POSITIONS, first, last))


async def latest_deliveries(connection: Connection, limit: int) -> list[tuple[int, bytes]]:
    return [(row[0], row[1]) for row in await connection.fetch(_LATEST, limit)]


async def rejecting(connection: Connection, since: datetime, *, now: datetime) -> list[Record]:
    return await connection.fetch(_REJECTING, now, since)


async def outcomes(
    connection: Connection, feed_id: int, limit: int, *, now: datetime
) -> list[Outcomes]:
    return await fetch(connection, Outcomes, _OUTCOMES, feed_id, limit, now, list(EMPTY))


async def stuck(connection: Connection, *, now: datetime) -> list[Record]:
    return await connection.fetch(_STUCK, now)

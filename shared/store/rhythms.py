"""Event times for judging metrics' rhythms, and the `silence` table of those that have stopped."""

from datetime import datetime, timedelta

from msgspec import Struct

from arrivals.shared.model.catalogue import CALENDAR
from arrivals.shared.store.database import Connection
from arrivals.shared.store.structs import as_rows, fetch

# Feeds with a metric that lags, and with news since they were last judged: three more hours of
# event time, or old records. One whose history is still coming in is left until that is done.
_DUE = f"""
SELECT f.id AS feed_id, f.name, f.last_committed_event_time AS newest, counted AS old_records
FROM feed f LEFT JOIN rhythms_judged j ON j.feed_id = f.id, LATERAL (
    SELECT coalesce(sum(late + backfilled), 0)::bigint AS counted FROM feed_day
    WHERE feed_id = f.id AND day >= $1::timestamptz::date - 2
) d
WHERE f.id IN (
        SELECT feed_id FROM silence UNION
        SELECT s.feed_id FROM series s JOIN feed g ON g.id = s.feed_id
        WHERE metric <> '{CALENDAR}' AND instant(s.newest)
            BETWEEN g.created_at - $3::interval AND g.last_committed_event_time - $2::interval)
    AND f.last_committed_event_time IS NOT NULL AND f.name NOT IN (SELECT feed FROM waiting)
    AND (j.old_records IS DISTINCT FROM counted
        OR abs(extract(epoch FROM f.last_committed_event_time - j.newest)) > 3 * 3600)
ORDER BY j.newest NULLS FIRST LIMIT $4
"""
# A series' event times, from its newest back, each a stride or more before the last. Every step is
# one look in the index, however many rows lie between.
_OCCASIONS = """
WITH RECURSIVE occasion(time) AS (
    SELECT instant($2) UNION ALL
    SELECT (SELECT event_time FROM observation
        WHERE series_id = $1 AND event_time <= time - $3::interval AND deleted IS NULL
        ORDER BY event_time DESC LIMIT 1)
    FROM occasion WHERE time IS NOT NULL)
SELECT date_part('epoch', time) FROM occasion WHERE time IS NOT NULL LIMIT $4
"""
# Note what a feed held when it was judged. This also makes a second judge wait.
_JUDGED = """
INSERT INTO rhythms_judged VALUES ($1, $2, $3)
ON CONFLICT (feed_id) DO UPDATE SET newest = $2, old_records = $3
"""
# Forget a feed's silences. After a step back of the clock it seems to have gone on for less long,
# so those that still hold are kept.
_FORGET = """
DELETE FROM silence WHERE feed_id = $1 AND series_id NOT IN (
    SELECT series_id FROM stopped_metric m JOIN feed f ON f.id = m.feed_id
    WHERE f.id = $1 AND f.ahead_until IS NOT NULL)
"""
# The stopped metrics of one feed, or of all, and whether each feed itself is going on.
_STOPPED = """
SELECT m.metric, m.newest, m.since, m.beat, m.settled OR m.since <= $1 AS settled,
    f.name AS feed, f.last_committed_event_time AS feed_newest,
    f.fresh_at IS NOT NULL AND $1 <= f.stale_at IS NOT FALSE
        AND NOT $1::timestamptz <@ f.pauses AS goes_on
FROM stopped_metric m JOIN feed f ON f.id = m.feed_id
WHERE $2::int IS NULL OR f.id = $2 ORDER BY f.name, since, metric
"""


class Due(Struct):
    feed_id: int
    name: str
    newest: datetime
    old_records: int


class Silence(Struct):
    """A row of the `silence` table."""

    series_id: int
    feed_id: int
    since: datetime
    back_after: int
    beat: float
    settled: bool


class Stopped(Struct):
    feed: str
    metric: str
    newest: datetime
    since: datetime
    beat: float
    feed_newest: datetime
    goes_on: bool
    settled: bool


async def due(
    connection: Connection, lag: float, history: float, limit: int, *, now: datetime
) -> list[Due]:
    spans = timedelta(seconds=lag), timedelta(seconds=history)
    return await fetch(connection, Due, _DUE, now, *spans, limit)


async def occasions(
    connection: Connection, series_id: int, newest: int, stride: float, limit: int
) -> list[float]:
    """As Unix times, in order."""
    rows = await connection.fetch(_OCCASIONS, series_id, newest, timedelta(seconds=stride), limit)
    return [row[0] for row in reversed(rows)]


async def judged(connection: Connection, feed: Due, silences: list[Silence]) -> None:
    """Replace a feed's silences."""
    await connection.execute(_JUDGED, feed.feed_id, feed.newest, feed.old_records)
    await connection.execute(_FORGET, feed.feed_id)
    query = "INSERT INTO silence SELECT * FROM unnest($1::silence[]) ON CONFLICT DO NOTHING"
    await connection.execute(query, await as_rows(connection, "silence", silences))


async def stopped(connection: Connection, feed_id: int | None, *, now: datetime) -> list[Stopped]:
    return await fetch(connection, Stopped, _STOPPED, now, feed_id)

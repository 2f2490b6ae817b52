"""The board's own queries: feeds worst first, and series in buckets."""

import math
from datetime import datetime
from typing import Any

from asyncpg import Record

from arrivals.shared.model.health import Health
from arrivals.shared.model.states import State
from arrivals.shared.store.database import Connection
from arrivals.shared.store.status import imposed

# A page of matching feeds, worst first, each with the counts of all of them by state.
_WORST_FIRST = """
WITH matching AS MATERIALIZED (
    SELECT feed, state, cause, new_today, metric, last_committed_event_time
    FROM feed_status_at($1, $8, $9)
    WHERE ($2::text IS NULL OR starts_with(feed, $2 || '.')) AND strpos(feed, $3) > 0
), page AS (
    SELECT *, array_position($7::text[], state) AS rank FROM matching
    WHERE $4::text IS NULL OR state = $4
    ORDER BY rank, feed COLLATE "C" OFFSET $5 LIMIT $6
)
SELECT counts.*, page.*, local_day($1, f.day_zone) AS today, f.id
FROM (
    SELECT array_agg(state) AS states, array_agg(n) AS counts, sum(new)::bigint AS all_new
    FROM (SELECT state, count(*) AS n, sum(new_today) AS new FROM matching GROUP BY state) grouped
) counts LEFT JOIN (page JOIN feed f ON f.name = page.feed) ON true
ORDER BY rank, feed COLLATE "C"
"""
# A series' figures for each local hour or day.
# Zones are slow to apply, and differ by whole quarter hours, so rows are grouped by those first.
# A fixed offset is given as an interval, since PostgreSQL reads '+09:00' with its sign reversed.
# Overflow is an error here, so a bucket with an absurd value has no sum.
_BUCKETS = """
SELECT CASE WHEN zone ~ '^[-+]'
        THEN date_trunc($4, event_time AT TIME ZONE zone::interval) AT TIME ZONE zone::interval
        ELSE date_trunc($4, event_time, zone) END AS start,
    origin, bucket AS bucket_seconds, sum(count)::bigint AS count, sum(total) AS sum,
    min(min), max(max), sum(valued)::bigint AS valued
FROM (
    SELECT date_bin('15 minutes', event_time, 'epoch') AS event_time, origin, bucket, count(*),
        count(value) AS valued, min(value), max(value),
        sum(CASE WHEN abs(value) > 1e290 THEN 'NaN' ELSE value END) AS total
    FROM observation
    WHERE series_id = $1 AND event_time >= $2 AND event_time < $3 AND deleted IS NULL
    GROUP BY 1, 2, 3
) quarters, (
    SELECT day_zone AS zone FROM feed JOIN series s ON s.feed_id = feed.id WHERE s.id = $1
) its_feed
GROUP BY 1, 2, 3 ORDER BY 1, 2, 3
"""
# Pending dead letters by feed, reason and field, the largest groups first.
_LETTER_GROUPS = """
SELECT f.name AS feed, reason, field, sum(count) AS records,
    receipt(decode(max(encode(delivery, 'hex')), 'hex')) AS last
FROM dead_letter l JOIN feed f ON f.id = l.feed_id
WHERE NOT dismissed AND expires_at > $2 AND ($1::text IS NULL OR starts_with(f.name, $1 || '.'))
GROUP BY f.name, reason, field ORDER BY records DESC, feed LIMIT 200
"""


async def worst_first(
    connection: Connection,
    person: str | None,
    text: str,
    state: State | None,
    skip: int,
    limit: int,
    health: Health,
    *,
    now: datetime,
) -> tuple[dict[str, int], int, list[Record]]:
    """The number of matching feeds in each state, their new records today, and one page of them."""
    page = state, skip, limit, list(State)
    rows = await connection.fetch(_WORST_FIRST, now, person, text, *page, *imposed(health, now))
    counts = dict(zip(rows[0]["states"] or (), rows[0]["counts"] or (), strict=True))
    return counts, rows[0]["all_new"] or 0, [row for row in rows if row["feed"]]


async def buckets(
    connection: Connection, series: int, since: datetime, until: datetime, width: str
) -> list[dict[str, Any]]:
    """Devices and bucket widths stay apart, since adding them would count the same steps twice."""
    found = list(map(dict, await connection.fetch(_BUCKETS, series, since, until, width)))
    for each in found:
        valued = each.pop("valued")
        if not valued or math.isnan(each["sum"]):
            each["sum"] = None
        each["average"] = None if each["sum"] is None else each["sum"] / valued
    return found


async def letter_groups(
    connection: Connection, person: str | None, *, now: datetime
) -> list[Record]:
    return await connection.fetch(_LETTER_GROUPS, person, now)

"""Working a feed's watermarks out again from its rows, after any of them were taken away."""

from collections.abc import Iterable
from datetime import datetime

from arrivals.shared.model import freshness
from arrivals.shared.model.freshness import FeedState, Series
from arrivals.shared.store import feeds, workouts
from arrivals.shared.store.database import Connection

# The time, receipt and end of a series' newest row that neither was nor is in the future. The one
# at $3 counts already, and may have been flagged only by an edit while the clock was behind.
_NEWEST = """
SELECT micros(event_time_utc) AS time, received_at, coalesce(end_time_utc, event_time_utc) AS end
FROM observation_detail WHERE series_id = $1 AND NOT deleted
    AND (NOT 'future' = ANY(flags) OR micros(event_time_utc) = $3)
    AND event_time_utc <= coalesce($2::timestamptz + '5 minutes', 'infinity')
ORDER BY event_time_utc DESC LIMIT 1
"""
# The newest event time in the feed's last delivery that had any.
_LATEST_EVENT = """
SELECT last_event FROM delivery WHERE feed_id = $1 AND last_event IS NOT NULL
ORDER BY id DESC LIMIT 1
"""
# The receipt of the latest deliveries after $2, with the last event time of those that changed any
# row. The others brought only duplicates.
_LATEST_DELIVERIES = """
SELECT receipt(id), CASE WHEN new + updated > 0 THEN last_event END FROM (
    SELECT * FROM delivery WHERE feed_id = $1 ORDER BY id DESC LIMIT 10000
) latest
WHERE receipt(id) > coalesce($2::timestamptz, '-infinity') AND last_event IS NOT NULL
    AND NOT undone AND (new + updated > 0 OR (duplicate > 0 AND rejected = 0))
"""


async def recompute(
    connection: Connection, feed: FeedState, series: Iterable[Series], *, now: datetime
) -> None:
    """The caller holds the feed's lock, and then settles and saves it."""
    by = None if feed.counts_from else now  # it may be today's clock that is wrong
    for each in series:
        row = await connection.fetchrow(_NEWEST, each.id, by, each.newest)
        time, at, to = (row["time"], row["received_at"], row["end"]) if row else (None,) * 3
        # The same row may now be a later delivery's, as when the one that brought it is undone.
        later = at and each.advanced_at and each.advanced_at < at <= now
        if later or time != each.newest:
            each.newest, each.advanced_at, each.advanced_to, each.fresh_at = time, at, to, None
        freshness.reconsider(feed, [each])


async def rewritten(
    connection: Connection, feed: FeedState, span: tuple[datetime, datetime] | None, now: datetime
) -> None:
    """Close a correction or a drop, which may have changed any row in a span of event time."""
    await recompute(connection, feed, feed.series.values(), now=now)
    freshness.settle(feed, [])
    latest = await connection.fetch(_LATEST_DELIVERIES, feed.id, feed.fresh_at)
    freshness.recount_contacts(feed, [(received, event) for received, event in latest])
    feed.source_event_time = await connection.fetchval(_LATEST_EVENT, feed.id)
    feed.changes += 1
    first, last = span or (None, None)
    if span:
        await workouts.touch_range(connection, feed.id, *span)
    change = feeds.Change(feed.id, feed.changes, now, now, first, last, rewrote=True)
    await feeds.add_changes(connection, [change])
    await feeds.save(connection, [feed])

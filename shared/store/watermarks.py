"""Working a feed's watermarks out again from its rows, after any of them were taken away."""

from collections.abc import Iterable
from datetime import datetime

from arrivals.shared.model import freshness
from arrivals.shared.model.freshness import FeedState, Series
from arrivals.shared.store import feeds, workouts
from arrivals.shared.store.database import Connection

# The time, receipt and end of a series' newest row that neither was nor is in the future.
_NEWEST = """
SELECT micros(event_time_utc) AS time, received_at, coalesce(end_time_utc, event_time_utc) AS end
FROM observation_detail WHERE series_id = $1 AND NOT deleted AND NOT 'future' = ANY(flags)
    AND event_time_utc <= $2::timestamptz + '5 minutes'
ORDER BY event_time_utc DESC LIMIT 1
"""
# The newest event time in the feed's last delivery that had any.
_LATEST_EVENT = """
SELECT last_event FROM delivery WHERE feed_id = $1 AND last_event IS NOT NULL
ORDER BY id DESC LIMIT 1
"""


async def recompute(
    connection: Connection,
    feed: FeedState,
    series: Iterable[Series],
    *,
    anew: bool = False,
    now: datetime,
) -> None:
    """The caller holds the feed's lock, and then settles and saves it.

    With `anew`, the marks are taken from the newest row even if that is still the same.
    """
    for each in series:
        row = await connection.fetchrow(_NEWEST, each.id, now)
        time, at, to = (row["time"], row["received_at"], row["end"]) if row else (None,) * 3
        if anew or time != each.newest:
            each.newest, each.advanced_at, each.advanced_to, each.fresh_at = time, at, to, None
        freshness.reconsider(feed, [each])


async def rewritten(
    connection: Connection, feed: FeedState, span: tuple[datetime, datetime] | None, now: datetime
) -> None:
    """Close a correction or a drop, which may have changed any row in a span of event time."""
    await recompute(connection, feed, feed.series.values(), now=now)
    freshness.settle(feed, [])
    feed.source_event_time = await connection.fetchval(_LATEST_EVENT, feed.id)
    feed.changes += 1
    first, last = span or (None, None)
    if span:
        await workouts.touch_range(connection, feed.id, *span)
    change = feeds.Change(feed.id, feed.changes, now, now, first, last, rewrote=True)
    await feeds.add_changes(connection, [change])
    await feeds.save(connection, [feed])

"""Setting back the schedules and deadlines that were noted while the clock was ahead."""

from datetime import datetime

from arrivals.shared.model import freshness, stepping
from arrivals.shared.model.cadence import NEVER
from arrivals.shared.model.freshness import FeedState
from arrivals.shared.store import feeds, watermarks
from arrivals.shared.store.database import Connection

_AT_ONCE = 200
# Bring every schedule that waits for a time after $2 back to now.
_SCHEDULES = """
WITH jobs AS (UPDATE job SET ran_at = $1 WHERE ran_at > $2),
pings AS (UPDATE route SET pinged_for = NULL WHERE pinged_for > $2),
retries AS (UPDATE alert SET not_before = NULL WHERE not_before > $2::timestamptz + '10 minutes'),
told AS (UPDATE incident SET alerted_at = $1 WHERE closed_at IS NULL AND alerted_at > $2),
outages AS (UPDATE incident SET closed_at = $1 WHERE feed IS NULL AND closed_at > $2),
archives AS (UPDATE archive SET audited_at = $1, advanced_at = least(advanced_at, $1)
    WHERE audited_at > $2),
budgets AS (UPDATE rate_budget SET next_at = $1 WHERE next_at > $2::timestamptz + '1 hour'),
waits AS (UPDATE deferred SET since = $1 WHERE since > $2),
refusals AS (UPDATE feed SET refused_at = CASE WHEN refused_at <= $2 THEN refused_at END,
    learned_at = CASE WHEN learned_at > $2 THEN $1 ELSE learned_at END
    WHERE greatest(refused_at, learned_at) > $2),
silences AS (UPDATE silence SET settled = true WHERE NOT settled AND since NOT BETWEEN $1 AND $2)
UPDATE connector SET poll_at = $1, probe_at = $1, noted_at = $1 WHERE noted_at > $2
"""
# Feeds whose deadlines count from a time after $2, and those whose old marks the clock has reached.
_FEEDS = """
SELECT name, EXISTS (
    SELECT FROM incident WHERE kind = 'stale' AND subject = name AND closed_at IS NULL
        AND since >= least(stale_at, fresh_at)
) AS stale
FROM feed WHERE least(coalesce(fresh_at, created_at), counts_from) > $2 OR ahead_until <= $2
LIMIT $1
"""
# Date a feed's incident from while the clock was behind by the deadline that has come back.
_REDATE = """
UPDATE incident SET since = least($2::timestamptz, $3), alerted_at = $3
WHERE kind = 'stale' AND subject = $1 AND closed_at IS NULL AND since < $2 AND alerted_at < $4
"""
# One that ended while the clock was behind ended after all that came before the step.
_ENDED_LATER = """
UPDATE incident SET closed_at = greatest(since, $2) WHERE feed = $1 AND closed_at < since
"""


async def set_schedules_back(connection: Connection, *, now: datetime) -> None:
    await connection.execute(_SCHEDULES, now, now + stepping.SLACK)


async def follow(connection: Connection, *, now: datetime) -> None:
    """Fit feeds' deadlines to the clock. Call it before judging, or dead ones seem to recover."""
    ahead = now + stepping.SLACK
    while found := await connection.fetch(_FEEDS, _AT_ONCE, ahead):
        async with connection.transaction():
            locked = await feeds.lock(connection, [row["name"] for row in found], now=now)
            for name, stale in found:
                feed = locked[name]
                if feed.ahead_until and feed.ahead_until <= ahead:
                    if feed.ahead_until <= now:  # it has jumped there, and not crept
                        await _restore(connection, feed, now)
                    feed.ahead_until = None
                if feed.counted_from(feed.fresh_at) > ahead:
                    stepping.set_back(feed, stale=stale, now=now)
            await feeds.save(connection, locked.values())
        if len(found) < _AT_ONCE:
            return


async def _restore(connection: Connection, feed: FeedState, now: datetime) -> None:
    """The marks were right after all. Those that gave way are found again in the rows."""
    feed.counts_from = None
    await watermarks.recompute(connection, feed, feed.series.values(), now=now)
    freshness.settle(feed, [])
    # Fresh data from after the jump may have moved the deadline on already.
    assert feed.ahead_until
    due = min(feed.stale_at or NEVER, feed.schedule.deadlines(feed.ahead_until)[1])
    await connection.execute(_REDATE, feed.name, due, now, feed.ahead_until)
    await connection.execute(_ENDED_LATER, feed.name, feed.ahead_until)

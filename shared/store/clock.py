"""Setting back the times that were noted while the clock was ahead."""

from datetime import datetime, timedelta

from arrivals.shared.base.timestamps import FUTURE_AFTER, micros
from arrivals.shared.model import freshness
from arrivals.shared.store import feeds, watermarks
from arrivals.shared.store.database import Connection

# Hosts' clocks may differ by this much.
_SLACK = timedelta(seconds=30)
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
silences AS (UPDATE silence SET since = $1 WHERE since > $2)
UPDATE connector SET poll_at = $1, probe_at = $1, noted_at = $1 WHERE noted_at > $2
"""
# Feeds with marks that lie ahead, and those set back before a clock that has now jumped forward.
_FEEDS = """
SELECT name, greatest(received_at, fresh_at, committed_at, refused_at, learned_at) AS latest
FROM feed WHERE greatest(received_at, fresh_at, committed_at, refused_at, learned_at) > $2
    OR $1 >= lower(set_back)
LIMIT $3
"""
# Whether the clock has jumped past a feed's old marks, rather than crept towards them.
_HAS_JUMPED = "SELECT $2 >= upper(set_back) FROM feed WHERE id = $1"
# Note up to when the marks were ahead, or with null that this no longer matters.
_SET_BACK = """
UPDATE feed SET refused_at = CASE WHEN refused_at > $2 THEN $2 ELSE refused_at END,
    learned_at = CASE WHEN learned_at > $2 THEN $2 ELSE learned_at END,
    set_back = CASE WHEN $3::timestamptz > $2 THEN tstzrange($2 + ($3 - $2) / 2, $3) END
WHERE id = $1
"""


async def set_back(connection: Connection, *, now: datetime) -> None:
    """If it is today's clock that is wrong, the marks are found again once it has returned."""
    await connection.execute(_SCHEDULES, now, now + _SLACK)
    for name, latest in await connection.fetch(_FEEDS, now, now + _SLACK, _AT_ONCE):
        async with connection.transaction():
            feed = (await feeds.lock(connection, [name], now=now))[name]
            jumped = await connection.fetchval(_HAS_JUMPED, feed.id, now)
            for series in feed.series.values():
                if jumped or (series.newest or 0) > micros(now) + FUTURE_AFTER:
                    await watermarks.recompute(connection, feed, [series], anew=True, now=now)
            freshness.set_back(feed, now=now)
            await feeds.save(connection, [feed])
            await connection.execute(_SET_BACK, feed.id, now, latest)

"""The tables that describe feeds: `feed`, `series`, `metric`, `change` and `feed_day`."""

from collections.abc import Collection, Iterable, Mapping
from datetime import datetime

import msgspec
from asyncpg import BitString, Range
from msgspec.structs import astuple

from arrivals.schemas.log import FeedConfigured, Metric
from arrivals.shared.base.errors import no_such_feed
from arrivals.shared.base.timestamps import EARLIEST, zone_or_utc
from arrivals.shared.model import freshness
from arrivals.shared.model.accounting import SLOTS, Days
from arrivals.shared.model.freshness import FeedState, Series
from arrivals.shared.store.database import Connection

_FEED = f"SELECT {', '.join(FeedState.__struct_fields__[:-1])} FROM feed"
# Always in the order of names, or two commits could each wait for the other.
_LOCK = f"{_FEED} WHERE name = ANY($1) ORDER BY name FOR NO KEY UPDATE"
_READ = f"{_FEED} WHERE name = ANY($1)"
_ADD = """
INSERT INTO feed (name, created_at)
SELECT name, $2 FROM unnest($1::text[]) AS name ORDER BY name ON CONFLICT DO NOTHING
"""
_CONFIGURE = """
UPDATE feed SET revision = $2, created_at = $3, format = $4, zone = $5, watch = $6, horizon = $8,
    day_zone = usable_zone(coalesce($5, 'UTC'), $9),
    pauses = (SELECT coalesce(range_agg(pause), '{}') FROM unnest($7::tstzrange[]) AS pause)
WHERE name = $1 AND revision < $2
"""
_SAVE = """
UPDATE feed SET changes = u.changes, received_at = u.received_at,
    source_event_time = u.source_event_time, validated_at = u.validated_at,
    committed_at = u.committed_at, last_committed_event_time = u.last_committed_event_time,
    fresh_at = u.fresh_at, late_at = u.late_at, stale_at = u.stale_at, due_metric = u.due_metric,
    contacts = u.contacts, cause = u.cause, cause_until = u.cause_until, shortfall = u.shortfall
FROM unnest($1::feed_progress[]) AS u WHERE feed.id = u.id
"""
_SERIES = "SELECT * FROM series WHERE feed_id = ANY($1)"
_ADD_SERIES = """
INSERT INTO series (feed_id, metric, ceiling)
SELECT feed_id, metric, $3 FROM unnest($1::int[], $2::text[]) AS s(feed_id, metric)
ON CONFLICT (feed_id, metric) DO UPDATE SET metric = excluded.metric
RETURNING *
"""
_SAVE_SERIES = """
UPDATE series SET ceiling = greatest(series.ceiling, u.ceiling), newest = u.newest,
    advanced_at = u.advanced_at, advanced_to = u.advanced_to, fresh_at = u.fresh_at
FROM unnest($1::series[]) AS u WHERE series.id = u.id
"""
_ADD_METRICS = """
INSERT INTO metric SELECT * FROM unnest($1::metric[]) ORDER BY name ON CONFLICT DO NOTHING
"""
_ADD_CHANGES = "INSERT INTO change SELECT * FROM unnest($1::change[])"
_ADD_DAYS = """
INSERT INTO feed_day AS d SELECT * FROM unnest($1::feed_day[])
ON CONFLICT (feed_id, day) DO UPDATE SET
    deliveries = d.deliveries + excluded.deliveries, new = d.new + excluded.new,
    updated = d.updated + excluded.updated, duplicate = d.duplicate + excluded.duplicate,
    rejected = d.rejected + excluded.rejected, ignored = d.ignored + excluded.ignored,
    backfilled = d.backfilled + excluded.backfilled, future = d.future + excluded.future,
    late = d.late + excluded.late, lag = greatest(d.lag, excluded.lag),
    slots = d.slots | excluded.slots
"""

Change = tuple[int, bool, int, datetime, datetime, datetime | None, datetime | None]


async def lock(
    connection: Connection, names: Collection[str], *, now: datetime
) -> dict[str, FeedState]:
    """Hold these feeds until the transaction ends. Data may overtake a feed's first settings."""
    feeds = await _load(connection, _LOCK, names)
    if len(feeds) < len(names):
        await connection.execute(_ADD, [name for name in names if name not in feeds], now)
        feeds = await _load(connection, _LOCK, names)
    return feeds


async def read(connection: Connection, name: str) -> FeedState:
    feeds = await _load(connection, _READ, [name])
    if not feeds:
        raise no_such_feed(name)
    return feeds[name]


async def read_many(connection: Connection, names: Collection[str]) -> dict[str, FeedState]:
    return await _load(connection, _READ, names)


async def _load(connection: Connection, query: str, names: Collection[str]) -> dict[str, FeedState]:
    by_id = {row[0]: FeedState(*row) for row in await connection.fetch(query, list(names))}
    for row in await connection.fetch(_SERIES, list(by_id)):
        by_id[row[1]].series[row[2]] = Series(*row)
    return {feed.name: feed for feed in by_id.values()}


async def add_series(
    connection: Connection, feeds: Mapping[str, FeedState], wanted: Iterable[tuple[str, str]]
) -> None:
    """Make sure that each (feed, metric) has a series."""
    missing = sorted(
        {(feeds[name].id, metric) for name, metric in wanted if metric not in feeds[name].series}
    )
    if missing:
        by_id = {feed.id: feed for feed in feeds.values()}
        for row in await connection.fetch(_ADD_SERIES, *zip(*missing, strict=True), EARLIEST - 1):
            by_id[row[1]].series[row[2]] = Series(*row)


async def save(
    connection: Connection, feeds: Collection[FeedState], series: Iterable[Series] | None = None
) -> None:
    """Write locked feeds back, with the given series or else all of theirs."""
    if series is None:
        series = [one for feed in feeds for one in feed.series.values()]
    rows = [(feed.id, *astuple(feed)[7:-1]) for feed in feeds]
    await connection.execute(_SAVE, rows)
    if changed := [astuple(one) for one in series]:
        await connection.execute(_SAVE_SERIES, changed)


async def configure(connection: Connection, settings: Iterable[FeedConfigured | Metric]) -> None:
    """Project settings from LOG. Old or repeated ones change nothing."""
    for event in settings:
        if isinstance(event, Metric):
            await add_metrics(connection, [event])
            continue
        async with connection.transaction():
            await connection.execute(_ADD, [event.feed], event.created_at)
            await connection.execute(
                _CONFIGURE,
                event.feed,
                event.revision,
                event.created_at,
                event.parsing.format,
                event.parsing.zone,
                msgspec.json.encode(event.watch).decode(),
                [Range(pause.start, pause.end) for pause in event.watch.pauses],
                event.horizon,
                event.created_at.astimezone(zone_or_utc(event.parsing.zone)).isoformat()[-6:],
            )
            await reschedule(connection, [event.feed])


async def reschedule(connection: Connection, names: Collection[str]) -> None:
    """Work out deadlines again after a change of cadence, inside that change's transaction."""
    feeds = (await _load(connection, _LOCK, names)).values()
    for feed in feeds:
        freshness.reconsider(feed)
        freshness.settle(feed, [])
    if feeds:
        await save(connection, feeds)


async def add_metrics(connection: Connection, metrics: list[Metric]) -> None:
    await connection.execute(_ADD_METRICS, [astuple(metric) for metric in metrics])


async def add_changes(connection: Connection, changes: list[Change]) -> None:
    if changes:
        await connection.execute(_ADD_CHANGES, changes)


async def add_days(connection: Connection, days: Days) -> None:
    rows = [(*astuple(day)[:-1], BitString.from_int(day.slots, SLOTS)) for day in days.values()]
    await connection.execute(_ADD_DAYS, rows)

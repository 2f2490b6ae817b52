"""The tables that describe feeds: `feed`, `series`, `metric`, `change` and `feed_day`."""

from collections.abc import Collection, Iterable, Mapping
from datetime import datetime

from asyncpg import BitString, Range
from msgspec import Struct
from msgspec.structs import asdict

from arrivals.schemas.log import FeedConfigured, Metric
from arrivals.shared.base.errors import no_such_feed
from arrivals.shared.base.timestamps import EARLIEST, zone_or_utc
from arrivals.shared.model import freshness
from arrivals.shared.model.accounting import SLOTS, Days
from arrivals.shared.model.freshness import FeedState, Series
from arrivals.shared.store.database import Connection
from arrivals.shared.store.structs import as_json, as_rows

# Made from the struct's own fields, so that the two cannot fall out of step.
_COLUMNS = ", ".join(name for name in FeedState.__struct_fields__ if name != "series")
# What a commit needs to know of some feeds.
_READ = f"SELECT {_COLUMNS} FROM feed WHERE name = ANY($1)"
# The same, locked in the order of names, or two commits could each wait for the other.
_LOCK = f"{_READ} ORDER BY name FOR NO KEY UPDATE"
# Make the rows of feeds that have none.
_ADD = """
INSERT INTO feed (name, created_at)
SELECT name, $2 FROM unnest($1::text[]) AS name ORDER BY name ON CONFLICT DO NOTHING
"""
# Take a feed's settings, unless later ones are there.
_CONFIGURE = """
UPDATE feed SET revision = $2, created_at = $3, format = $4, zone = $5, watch = $6, horizon = $8,
    day_zone = usable_zone(coalesce($5, 'UTC'), $9),
    pauses = (SELECT coalesce(range_agg(pause), '{}') FROM unnest($7::tstzrange[]) AS pause)
WHERE name = $1 AND revision < $2
"""
_PROGRESS = (
    "changes", "received_at", "source_event_time", "validated_at", "committed_at", "fresh_at",
    "last_committed_event_time", "late_at", "stale_at", "due_metric", "contacts", "cause",
    "cause_until", "shortfall", "ahead_until", "counts_from",
)  # fmt: skip
# Write back what a commit changes of its feeds.
_SAVE = f"""
UPDATE feed SET {", ".join(f"{name} = u.{name}" for name in _PROGRESS)}
FROM unnest($1::feed_progress[]) AS u WHERE feed.id = u.id
"""
# These feeds' series.
_SERIES = "SELECT * FROM series WHERE feed_id = ANY($1)"
# Make series, and return them even if another commit was first.
_ADD_SERIES = """
INSERT INTO series (feed_id, metric, ceiling)
SELECT feed_id, metric, $3 FROM unnest($1::int[], $2::text[]) AS s(feed_id, metric)
ON CONFLICT (feed_id, metric) DO UPDATE SET metric = excluded.metric
RETURNING *
"""
# Write back the series' watermarks.
_SAVE_SERIES = """
UPDATE series SET ceiling = greatest(series.ceiling, u.ceiling), newest = u.newest,
    advanced_at = u.advanced_at, advanced_to = u.advanced_to, fresh_at = u.fresh_at
FROM unnest($1::series[]) AS u WHERE series.id = u.id
"""
# Add to the feeds' daily counts.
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


class Change(Struct, gc=False):
    """A row of the `change` table."""

    feed_id: int
    number: int
    validated_at: datetime
    committed_at: datetime
    first_event: datetime | None = None
    last_event: datetime | None = None
    rewrote: bool = False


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
    if feeds := await read_many(connection, [name]):
        return feeds[name]
    raise no_such_feed(name)


async def read_many(connection: Connection, names: Collection[str]) -> dict[str, FeedState]:
    return await _load(connection, _READ, names)


async def _load(connection: Connection, query: str, names: Collection[str]) -> dict[str, FeedState]:
    by_id = {row["id"]: FeedState(*row) for row in await connection.fetch(query, list(names))}
    for row in await connection.fetch(_SERIES, list(by_id)):
        by_id[row["feed_id"]].series[row["metric"]] = Series(**row)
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
            by_id[row["feed_id"]].series[row["metric"]] = Series(**row)


async def save(
    connection: Connection, feeds: Collection[FeedState], series: Iterable[Series] | None = None
) -> None:
    """Write locked feeds back, with the given series or else all of theirs."""
    if series is None:
        series = [one for feed in feeds for one in feed.series.values()]
    await connection.execute(_SAVE, await as_rows(connection, "feed_progress", feeds))
    if changed := await as_rows(connection, "series", series):
        await connection.execute(_SAVE_SERIES, changed)


async def configure(connection: Connection, settings: Iterable[FeedConfigured | Metric]) -> None:
    """Project settings from LOG. Old or repeated ones change nothing."""
    for event in settings:
        if isinstance(event, Metric):
            await add_metrics(connection, [event])
            continue
        async with connection.transaction():
            await connection.execute(_ADD, [event.feed], event.created_at)
            parsing, pauses = event.parsing, [Range(p.start, p.end) for p in event.watch.pauses]
            offset = event.created_at.astimezone(zone_or_utc(parsing.zone)).isoformat()[-6:]
            await connection.execute(
                _CONFIGURE, event.feed, event.revision, event.created_at, parsing.format,
                parsing.zone, as_json(event.watch), pauses, event.horizon, offset,
            )  # fmt: skip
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
    """Give the views these metrics' units. One that is there already stays as it is."""
    query = "INSERT INTO metric SELECT * FROM unnest($1::metric[]) ORDER BY name"
    await connection.execute(f"{query} ON CONFLICT DO NOTHING", list(map(asdict, metrics)))


async def add_changes(connection: Connection, changes: list[Change]) -> None:
    """Say which event times a commit or correction touched, for streams to follow."""
    if changes:
        query = "INSERT INTO change SELECT * FROM unnest($1::change[])"
        await connection.execute(query, await as_rows(connection, "change", changes))


async def add_days(connection: Connection, days: Days) -> None:
    rows = [asdict(day) | {"slots": BitString.from_int(day.slots, SLOTS)} for day in days.values()]
    await connection.execute(_ADD_DAYS, rows)


async def revision(connection: Connection, feed_id: int) -> int:
    """That of the settings which the feed's row shows."""
    return int(await connection.fetchval("SELECT revision FROM feed WHERE id = $1", feed_id))

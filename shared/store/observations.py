"""Reading observations in their public form."""

from collections.abc import AsyncIterator
from datetime import datetime
from operator import itemgetter
from typing import Any

from asyncpg import Record
from msgspec import Raw, Struct

from arrivals.shared.base.timestamps import EARLIEST, LATEST, instant
from arrivals.shared.model.freshness import FeedState
from arrivals.shared.store.database import Connection


class Exported(Struct, gc=False):
    """A row of the `observations` view."""

    id: str
    feed: str
    metric: str
    event_time_utc: datetime
    end_time_utc: datetime | None
    value: float | None
    unit: str | None
    sent_unit: str | None
    lat: float | None
    lon: float | None
    timestamp_raw: str
    source_utc_offset: str | None
    timezone: str | None
    source_record_id: str | None
    source_sequence: int | None
    workout: str | None
    origin: str | None
    bucket_seconds: int | None
    attributes: Any
    flags: list[str]
    received_at: datetime
    validated_at: datetime
    committed_at: datetime


FIELDS = Exported.__struct_fields__
COLUMNS = ", ".join(FIELDS).replace("attributes", "attributes::text")
# The rows of some series, in order of event time.
_EXPORT = f"""
SELECT {COLUMNS} FROM observation_detail
WHERE series_id = ANY($1) AND event_time_utc >= $2 AND event_time_utc < $3 AND NOT deleted
ORDER BY event_time_utc, metric, source_sequence NULLS FIRST, variant
"""
# A page of them after a key, read through each series' own index.
_PAGE_AFTER = f"""
SELECT o.* FROM unnest($1::int[]) AS s(id), LATERAL (
    SELECT {COLUMNS}, micros(event_time_utc) AS time, series_id, variant FROM observation_detail
    WHERE series_id = s.id AND event_time_utc >= greatest($2, instant($4)) AND event_time_utc < $3
        AND (event_time_utc, series_id, variant) > (instant($4), $5, $6) AND NOT deleted
    ORDER BY event_time_utc, variant LIMIT $7
) o ORDER BY time, series_id, variant LIMIT $7
"""
# Rows and tombstones by public or source id, by time, or both. Ids are not indexed.
_FIND = """
SELECT id, metric, event_time_utc, variant, source_record_id, delivery, record
FROM observation_detail
WHERE series_id = ANY($1) AND ($2::text IS NULL OR $2 IN (id, source_record_id))
    AND event_time_utc BETWEEN coalesce($3, '-infinity'::timestamptz) AND coalesce($3, 'infinity')
LIMIT 20
"""
# Where the row of a source id is, which spares that search.
_TIME_OF_SOURCE_ID = "SELECT event_time FROM source_record WHERE feed_id = $1 AND source_id = $2"
# The update time of each row of a series that has a source id.
_VERSIONS = """
SELECT source_id, micros(updated_at) FROM observation
WHERE series_id = (SELECT id FROM series WHERE feed_id = $1 AND metric = $2)
    AND source_id IS NOT NULL AND updated_at IS NOT NULL AND deleted IS NULL
"""
_KEY = itemgetter("time", "series_id", "variant")
_PAGE = 5000
_NOTHING = Raw(b"{}")


def exported(record: Record) -> Exported:
    """From a query that begins with `COLUMNS`, which is made of the struct's own fields."""
    each = Exported(*record[: len(FIELDS)])
    each.attributes = Raw(each.attributes) if each.attributes else _NOTHING
    return each


async def export(
    connection: Connection,
    series: list[int],
    since: datetime | None = None,
    until: datetime | None = None,
) -> AsyncIterator[list[Exported]]:
    """Pages of one snapshot, in order of event time."""
    async with connection.transaction(readonly=True, isolation="repeatable_read"):
        cursor = await connection.cursor(
            _EXPORT, series, since or instant(EARLIEST), until or instant(LATEST)
        )
        while page := await cursor.fetch(_PAGE):
            yield [exported(record) for record in page]


async def page(
    connection: Connection,
    series: list[int],
    since: datetime,
    until: datetime,
    after: tuple[int, ...],
    limit: int,
) -> tuple[list[Exported], tuple[int, ...] | None]:
    """The rows after a key, and the key to go on from if there are more."""
    records = await connection.fetch(_PAGE_AFTER, series, since, until, *after, limit + 1)
    last = _KEY(records[limit - 1]) if len(records) > limit else None
    return [exported(record) for record in records[:limit]], last


async def find(
    connection: Connection, feed: FeedState, name: str | None, at: datetime | None
) -> list[dict[str, Any]]:
    at = at or await connection.fetchval(_TIME_OF_SOURCE_ID, feed.id, name)
    return [dict(row) for row in await connection.fetch(_FIND, feed.series_ids(), name, at)]


async def versions(connection: Connection, feed_id: int, metric: str) -> dict[str, int]:
    return dict(map(tuple, await connection.fetch(_VERSIONS, feed_id, metric)))

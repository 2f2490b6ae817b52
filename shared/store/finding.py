"""Reading the stored rows that incoming observations may meet."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import msgspec
from asyncpg import Record

from arrivals.schemas.work import Detail, Observation
from arrivals.shared.base.names import received_micros
from arrivals.shared.model.freshness import FeedState
from arrivals.shared.model.merge import Identity, Row, identity_of
from arrivals.shared.store.database import Connection

# The column of each field of an observation and its detail, where it has another name or type.
_COLUMN = {
    "time": "micros(o.event_time)", "offset": "o.utc_offset", "end": "micros(o.end_time)",
    "updated_at": "micros(o.updated_at)", "deleted": "o.deleted IS TRUE",
    "unconverted": "o.unconverted IS TRUE", "metric": "o.series_id",
}  # fmt: skip
_COLUMN["detail"] = f"""
CASE WHEN num_nonnulls(o.end_time, o.lat, o.lon, o.sequence, o.workout, o.origin, o.attributes,
    o.deleted, o.bucket, o.sent_unit, o.unconverted) > 0
THEN ({", ".join(_COLUMN.get(name, f"o.{name}") for name in Detail.__struct_fields__)}) END
"""
# A stored row. The struct's own fields make the list, so it can be built without a look-up each.
_SELECT = f"""
SELECT o.delivery, micros(o.first_received_at), o.change,
    {", ".join(_COLUMN.get(name, f"o.{name}") for name in Observation.__struct_fields__)}
"""
# Its arguments are what `key_arrays` gives.
KEYS = """unnest($1::text::int[], $2::text::bigint[], $3::text::bigint[])
    AS k(series_id, time, variant)"""
# The rows with these keys.
_BY_KEY = f"""{_SELECT}
FROM {KEYS}
JOIN observation o
    ON o.series_id = k.series_id AND o.event_time = instant(k.time) AND o.variant = k.variant
"""
# A series' rows in a range of time, up to a limit.
_BETWEEN = """
FROM observation o WHERE series_id = $1 AND event_time BETWEEN instant($2) AND instant($3) LIMIT $4
"""
# How many those are.
_COUNT = f"SELECT count(*) FROM (SELECT {_BETWEEN}) some_rows"
# Where the rows of these source ids are.
_PLACES = """
SELECT feed_id, source_id, series_id, micros(event_time)
FROM unnest($1::int[], $2::text[]) AS k(feed_id, source_id)
JOIN source_record USING (feed_id, source_id)
"""
# From this many keys on, asking what their whole range holds is worth a round trip.
_PROBE = 100
_CROWDED = 1.25


@dataclass(slots=True)
class Found:
    """`rows` go by feed, and `places` give the series and time of a feed's known source ids.

    `stretches` has, for some series, a range of time that was read whole, and its row count.
    """

    rows: dict[int, dict[Identity, Row]] = field(default_factory=lambda: defaultdict(dict))
    places: dict[tuple[int, str], tuple[int, int]] = field(default_factory=dict)
    stretches: dict[int, tuple[int, int, int]] = field(default_factory=dict)


def key_arrays(keys: Iterable[tuple[int, int, int]]) -> list[str]:
    """As text, since the driver takes longer over an array's element than PostgreSQL over a row."""
    columns = zip(*keys, strict=True)
    return ["{" + msgspec.json.encode(column)[1:-1].decode() + "}" for column in columns]


async def find(
    connection: Connection, incoming: Iterable[tuple[FeedState, list[Observation]]]
) -> Found:
    """New data is mostly past its series' ceiling, and then there is nothing to look up."""
    keys: dict[int, set[tuple[int, int]]] = defaultdict(set)
    variants: dict[tuple[int, str], int] = {}
    found, feeds = Found(), {}
    for feed, observations in incoming:
        series = feed.series
        for each in observations:
            if each.source_id:
                variants[feed.id, each.source_id] = each.variant
            elif each.time <= series[each.metric].ceiling:
                keys[series[each.metric].id].add((each.time, each.variant))
        feeds[feed.id] = feed
    if variants:
        places = await connection.fetch(_PLACES, *zip(*variants, strict=True))
        for feed_id, source_id, series_id, time in places:
            found.places[feed_id, source_id] = series_id, time
            keys[series_id].add((time, variants[feed_id, source_id]))
    if not keys:
        return found
    by_id = {one.id: one for feed in feeds.values() for one in feed.series.values()}

    def take(record: Record) -> None:
        delivery, first_received, change, *fields = record
        it: Any = Observation(*fields)
        one = by_id[it.metric]
        it.metric, it.detail = one.metric, it.detail and Detail(*it.detail)
        row = Row(it, delivery, first_received or received_micros(delivery), change, True)
        found.rows[one.feed_id][identity_of(it)] = row

    wanted = []
    for series_id, its_keys in keys.items():
        ordered = sorted(its_keys)
        records = await _whole_range(connection, series_id, ordered)
        if records is None:
            wanted += [(series_id, *key) for key in ordered]
            continue
        found.stretches[series_id] = ordered[0][0], ordered[-1][0], len(records)
        for record in records:
            take(record)
    if wanted:
        for record in await connection.fetch(_BY_KEY, *key_arrays(wanted)):
            take(record)
    return found


async def _whole_range(
    connection: Connection, series_id: int, keys: list[tuple[int, int]]
) -> list[Record] | None:
    """Every row from the first key to the last, unless there are many more rows than keys."""
    if len(keys) < _PROBE:
        return None
    first, crowded, most = keys[0][0], int(_PROBE * _CROWDED), int(len(keys) * _CROWDED)
    probed = await connection.fetchval(_COUNT, series_id, first, keys[_PROBE - 1][0], crowded)
    if probed == crowded:
        return None
    records = await connection.fetch(_SELECT + _BETWEEN, series_id, first, keys[-1][0], most)
    return records if len(records) < most else None

"""Merging observations into the `observation` table. The caller holds the transaction."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from asyncpg import Record
from msgspec.structs import replace

from arrivals.schemas.work import Chunk, Detail, Observation
from arrivals.shared.freshness import FeedState, Series
from arrivals.shared.merge import Identity, Row, Tally, merge
from arrivals.shared.names import received_micros
from arrivals.shared.store import copy_format
from arrivals.shared.store.database import Connection
from arrivals.shared.timestamps import micros

_COLUMNS = """
o.series_id, o.delivery, micros(o.first_received_at), o.change, micros(o.event_time), o.raw,
o.utc_offset, o.value, o.record, o.variant, o.zone, o.source_id, micros(o.updated_at),
micros(o.end_time), o.lat, o.lon, o.sequence, o.workout, o.origin, o.attributes,
o.deleted IS TRUE, o.bucket, o.sent_unit, o.unconverted IS TRUE
"""
_BY_KEY = f"""
SELECT {_COLUMNS}
FROM unnest($1::int[], $2::bigint[], $3::bigint[]) AS k(series_id, time, variant)
JOIN observation o
    ON o.series_id = k.series_id AND o.event_time = instant(k.time) AND o.variant = k.variant
"""
_BY_SOURCE_ID = f"""
SELECT {_COLUMNS}
FROM unnest($1::int[], $2::text[], $3::bigint[]) AS k(feed_id, source_id, variant)
JOIN source_record r ON r.feed_id = k.feed_id AND r.source_id = k.source_id
JOIN observation o
    ON o.series_id = r.series_id AND o.event_time = r.event_time AND o.variant = k.variant
"""
_ANY_BETWEEN = """
SELECT EXISTS (
    SELECT FROM observation
    WHERE series_id = $1 AND event_time BETWEEN instant($2) AND instant($3))
"""
REMOVE = """
DELETE FROM observation o
USING unnest($1::int[], $2::bigint[], $3::bigint[]) AS k(series_id, time, variant)
WHERE o.series_id = k.series_id AND o.event_time = instant(k.time) AND o.variant = k.variant
"""
_POINT_SOURCE_IDS = """
INSERT INTO source_record (feed_id, series_id, event_time, source_id)
SELECT feed_id, series_id, instant(time), source_id
FROM unnest($1::int[], $2::int[], $3::bigint[], $4::text[])
    AS k(feed_id, series_id, time, source_id)
ON CONFLICT (feed_id, source_id) DO UPDATE
SET series_id = excluded.series_id, event_time = excluded.event_time
WHERE (source_record.series_id, source_record.event_time)
    <> (excluded.series_id, excluded.event_time)
"""
_NOTE_WORKOUTS = """
INSERT INTO workout_part AS p (feed_id, workout, first_event, last_event, first_change)
SELECT feed_id, workout, instant(first), instant(last), change
FROM unnest($1::int[], $2::text[], $3::bigint[], $4::bigint[], $5::bigint[])
    AS k(feed_id, workout, first, last, change)
ON CONFLICT (feed_id, workout) DO UPDATE SET changes = p.changes + 1,
    first_event = least(p.first_event, excluded.first_event),
    last_event = greatest(p.last_event, excluded.last_event)
"""
_NEWEST = """
SELECT micros(event_time), received_at, coalesce(end_time_utc, event_time_utc)
FROM (SELECT *, event_time_utc AS event_time FROM observation_detail) o
WHERE series_id = $1 AND NOT deleted AND NOT 'future' = ANY(flags)
ORDER BY event_time DESC LIMIT 1
"""
_NO_DETAIL = (None,) * 7 + (False, None, None, False)
# From this many keys on, asking whether their whole range is empty is worth a round trip.
_WORTH_A_PROBE = 100


@dataclass(slots=True)
class Incoming:
    """A chunk on its way into the table. Its rows will carry the number `change`."""

    feed: FeedState
    chunk: Chunk
    observations: list[Observation]
    change: int
    tally: Tally = field(default_factory=Tally)
    expired: int = 0

    def __post_init__(self) -> None:
        if self.feed.horizon:
            horizon, count = micros(self.feed.horizon), len(self.observations)
            self.observations = [
                each if each.time >= horizon else _as_deletion(each)
                for each in self.observations
                if each.time >= horizon or each.source_id
            ]
            self.expired = count - len(self.observations)


def _as_deletion(it: Observation) -> Observation:
    """An edit may have moved it past the horizon, and its earlier version must not stand."""
    return replace(it, raw="", offset=None, value=None, zone=None, detail=Detail(deleted=True))


@dataclass(slots=True)
class Plan:
    """The writes that a merge calls for. `spans` is each feed's range of changed event times."""

    remove: list[tuple[int, int, int]] = field(default_factory=list)
    copy: list[bytes] = field(default_factory=list)
    source_ids: list[tuple[int, int, int, str]] = field(default_factory=list)
    workouts: list[tuple[int, str, int, int, int]] = field(default_factory=list)
    spans: dict[int, tuple[int, int]] = field(default_factory=dict)


async def plan(connection: Connection, incoming: Sequence[Incoming]) -> Plan:
    """Read the rows that these chunks may meet, fill in each tally, and say what to write."""
    feeds = {each.feed.id: each.feed for each in incoming}
    rows: dict[int, dict[Identity, Row]] = {feed_id: {} for feed_id in feeds}
    if found := await _find(connection, incoming):
        series = {one.id: one for feed in feeds.values() for one in feed.series.values()}
        for record in found:
            one = series[record[0]]
            row = _row(record, one.metric)
            held = row.observation
            rows[one.feed_id][held.source_id or (held.metric, held.time, held.variant)] = row
    result = Plan()
    changes = {}
    edited: dict[int, list[Observation]] = defaultdict(list)
    for each in incoming:
        changes[each.feed.id] = each.change
        each.tally = merge(rows[each.feed.id], each.chunk.delivery, each.observations, each.change)
        edited[each.feed.id] += [old for old, _ in each.tally.edits]
        for row in each.tally.superseded:
            old = row.observation
            result.remove.append((each.feed.series[old.metric].id, old.time, old.variant))
    for feed_id, feed in feeds.items():
        _plan_feed(feed, list(rows[feed_id].values()), changes[feed_id], edited[feed_id], result)
    return result


def _plan_feed(
    feed: FeedState, rows: list[Row], change: int, edited: list[Observation], result: Plan
) -> None:
    series_ids = {metric: series.id for metric, series in feed.series.items()}
    copy_format.encode(rows, series_ids, result.copy)
    changed = [row.observation for row in rows if row.change == change and not row.stored]
    if not changed:
        return
    times = [each.time for each in changed]
    result.spans[feed.id] = min(times), (last := max(times))
    for metric in {each.metric for each in changed}:
        series = feed.series[metric]
        if series.ceiling < last:
            own = (
                last if len(series_ids) == 1 else max(e.time for e in changed if e.metric == metric)
            )
            series.ceiling = max(series.ceiling, own)
    workouts = defaultdict(list)
    for each in [each for each in (*changed, *edited) if each.detail and each.detail.workout]:
        workouts[each.detail.workout].append(each.time)  # type: ignore[union-attr]
    result.workouts += [
        (feed.id, str(name), min(at), max(at), change) for name, at in workouts.items()
    ]
    result.source_ids += [
        (feed.id, series_ids[each.metric], each.time, each.source_id)
        for each in changed
        if each.source_id
    ]


async def _find(connection: Connection, incoming: Sequence[Incoming]) -> list[Record]:
    """New data is mostly past its series' ceiling, and then there is nothing to look up."""
    keys: dict[int, set[tuple[int, int]]] = {}
    source_ids = set()
    for each in incoming:
        series = each.feed.series
        for one in [
            one
            for one in each.observations
            if one.source_id or one.time <= series[one.metric].ceiling
        ]:
            if one.source_id:
                source_ids.add((each.feed.id, one.source_id, one.variant))
            else:
                keys.setdefault(series[one.metric].id, set()).add((one.time, one.variant))
    wanted = [
        (series_id, *key)
        for series_id, its_keys in keys.items()
        if len(its_keys) < _WORTH_A_PROBE
        or await connection.fetchval(_ANY_BETWEEN, series_id, min(its_keys)[0], max(its_keys)[0])
        for key in sorted(its_keys)
    ]
    found = await connection.fetch(_BY_KEY, *zip(*wanted, strict=True)) if wanted else []
    if source_ids:
        found += await connection.fetch(_BY_SOURCE_ID, *zip(*source_ids, strict=True))
    return found


def _row(record: Record, metric: str) -> Row:
    delivery, first_received, change = record[1:4]
    detail = None if record[13:] == _NO_DETAIL else Detail(*record[13:])
    observation = Observation(metric, *record[4:13], detail)  # type: ignore[call-arg]
    return Row(observation, delivery, first_received or received_micros(delivery), change, True)


async def write(connection: Connection, writes: Plan, remove: str = REMOVE) -> None:
    if writes.remove:
        await connection.execute(remove, *zip(*writes.remove, strict=True))
    if writes.copy:
        data: Any = memoryview(b"".join([copy_format.HEADER, *writes.copy, copy_format.TRAILER]))
        await connection.copy_to_table("observation", source=data, format="binary")
    if writes.workouts:
        await connection.execute(_NOTE_WORKOUTS, *zip(*writes.workouts, strict=True))
    if writes.source_ids:
        await connection.execute(_POINT_SOURCE_IDS, *zip(*writes.source_ids, strict=True))


async def newest(connection: Connection, series: Series) -> tuple[int, datetime, datetime] | None:
    """The time, receipt and end of a series' newest row that is not flagged as future."""
    record = await connection.fetchrow(_NEWEST, series.id)
    return (record[0], record[1], record[2]) if record else None

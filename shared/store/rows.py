"""Merging observations into the `observation` table. The caller holds the transaction."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from arrivals.schemas.work import Chunk, Observation
from arrivals.shared.model.accounting import Counts, as_parsed, count
from arrivals.shared.model.freshness import FeedState
from arrivals.shared.model.merge import Row, Tally, merge, retained
from arrivals.shared.parsing.chunks import decode_observations
from arrivals.shared.store import copy_format
from arrivals.shared.store.copy_format import SourcePlace
from arrivals.shared.store.database import Connection
from arrivals.shared.store.finding import KEYS, Found, find, key_arrays

# Delete the rows with these keys.
_REMOVE = f"""
DELETE FROM observation o USING {KEYS}
WHERE o.series_id = k.series_id AND o.event_time = instant(k.time) AND o.variant = k.variant
"""
# Delete a range that was read whole. A correction holds no lock yet, and the numbers keep it
# from taking a row that came after its read.
_REMOVE_STRETCH = """
DELETE FROM observation o
WHERE series_id = $1 AND event_time BETWEEN instant($2) AND instant($3) AND change = ANY($4)
"""
# Follow the rows that an edit has moved.
_MOVE_SOURCE_IDS = """
UPDATE source_record r SET series_id = k.series_id, event_time = instant(k.time)
FROM unnest($1::int[], $2::int[], $3::bigint[], $4::text[])
    AS k(feed_id, series_id, time, source_id)
WHERE r.feed_id = k.feed_id AND r.source_id = k.source_id
"""
# Mark workouts as due to be derived again.
_NOTE_WORKOUTS = """
INSERT INTO workout_part AS p (feed_id, workout, first_event, last_event, first_change)
SELECT feed_id, workout, instant(first), instant(last), change
FROM unnest($1::int[], $2::text[], $3::bigint[], $4::bigint[], $5::bigint[])
    AS k(feed_id, workout, first, last, change)
ON CONFLICT (feed_id, workout) DO UPDATE SET changes = p.changes + 1,
    first_event = least(p.first_event, excluded.first_event),
    last_event = greatest(p.last_event, excluded.last_event)
"""
# Remember the records that left a workout, for its stream to withdraw.
_NOTE_DEPARTURES = """
INSERT INTO departure SELECT * FROM unnest($1::departure[]) ON CONFLICT DO NOTHING
"""


@dataclass(slots=True)
class Incoming:
    """A chunk on its way into the table. Its rows will carry the number `change`."""

    feed: FeedState
    chunk: Chunk
    change: int
    observations: list[Observation] = field(init=False)
    tally: Tally = field(default_factory=Tally)
    expired: int = 0

    def __post_init__(self) -> None:
        parsed = decode_observations(self.chunk.observations)
        self.observations = retained(parsed, self.feed.horizon)
        self.expired = len(parsed) - len(self.observations)

    def counts(self) -> Counts:
        parsed = as_parsed(self.chunk, len(self.observations) + self.expired)
        new, updated = len(self.tally.new), len(self.tally.updated)
        return count(parsed, self.chunk.note, new, updated, self.expired)


@dataclass(slots=True)
class Plan:
    """The writes that a merge calls for. `spans` is each feed's range of changed event times."""

    remove: list[tuple[int, int, int]] = field(default_factory=list)
    remove_stretches: list[tuple[int, int, int, set[int]]] = field(default_factory=list)
    copy: list[bytes] = field(default_factory=list)
    new_ids: list[SourcePlace] = field(default_factory=list)
    moved_ids: list[SourcePlace] = field(default_factory=list)
    workouts: list[tuple[int, str, int, int, int]] = field(default_factory=list)
    departures: list[tuple[int, str, int]] = field(default_factory=list)
    spans: dict[int, tuple[int, int]] = field(default_factory=dict)


async def plan(connection: Connection, incoming: Sequence[Incoming]) -> Plan:
    """Read the rows that these chunks may meet, fill in each tally, and say what to write."""
    found = await find(connection, ((each.feed, each.observations) for each in incoming))
    result = Plan()
    superseded: dict[int, list[Row]] = defaultdict(list)
    edited: dict[int, list[Observation]] = defaultdict(list)
    for each in incoming:
        feed = each.feed
        each.tally = merge(found.rows[feed.id], each.chunk.delivery, each.observations, each.change)
        for old, new in each.tally.edits:
            edited[feed.id].append(old)
            if (left := old.detail and old.detail.workout) and left != (
                new.detail and new.detail.workout
            ):
                result.departures.append((feed.id, left, old.variant))
        for row in each.tally.superseded:
            superseded[feed.series[row.observation.metric].id].append(row)
    for series_id, old_rows in superseded.items():
        stretch = found.stretches.get(series_id)
        if stretch and stretch[2] == len(old_rows):
            changes = {row.change for row in old_rows}
            result.remove_stretches.append((series_id, *stretch[:2], changes))
        else:
            result.remove += [
                (series_id, row.observation.time, row.observation.variant) for row in old_rows
            ]
    for feed_id, each in {each.feed.id: each for each in incoming}.items():
        _plan_feed(each.feed, found, each.change, edited[feed_id], result)
    return result


def _plan_feed(
    feed: FeedState, found: Found, change: int, edited: list[Observation], result: Plan
) -> None:
    rows = found.rows[feed.id].values()
    copy_format.encode(rows, feed.series, result.copy)
    changed = [row.observation for row in rows if row.change == change and not row.stored]
    if not changed:
        return
    first = last = changed[0].time
    workouts = defaultdict(list)
    for each in changed:
        time, series = each.time, feed.series[each.metric]
        if time > series.ceiling:
            series.ceiling = time
        if time > last:
            last = time
        elif time < first:
            first = time
        if each.detail and each.detail.workout:
            workouts[each.detail.workout].append(time)
        if each.source_id:
            place = found.places.get((feed.id, each.source_id))
            if place != (series.id, time):
                ids = result.moved_ids if place else result.new_ids
                ids.append((feed.id, series.id, time, each.source_id))
    result.spans[feed.id] = first, last
    for each in edited:
        if each.detail and each.detail.workout:
            workouts[each.detail.workout].append(each.time)
    for name, times in workouts.items():
        result.workouts.append((feed.id, name, min(times), max(times), change))


async def write(connection: Connection, writes: Plan, around: Callable[[str], str] = str) -> None:
    """`around` may make more of each statement that deletes rows."""
    if writes.remove:
        await connection.execute(around(_REMOVE), *key_arrays(writes.remove))
    if writes.remove_stretches:
        await connection.executemany(around(_REMOVE_STRETCH), writes.remove_stretches)
    if writes.copy:
        await copy_format.copy(connection, "observation", writes.copy)
    if writes.workouts:
        await connection.execute(_NOTE_WORKOUTS, *zip(*writes.workouts, strict=True))
    if writes.departures:
        await connection.execute(_NOTE_DEPARTURES, writes.departures)
    if writes.new_ids:
        await copy_format.copy(connection, "source_record", copy_format.places(writes.new_ids))
    if writes.moved_ids:
        await connection.execute(_MOVE_SOURCE_IDS, *zip(*writes.moved_ids, strict=True))

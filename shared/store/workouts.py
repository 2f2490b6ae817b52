"""Workouts: which feeds hold each, their samples, and what is derived from them."""

from datetime import datetime

import msgspec
from asyncpg import Record
from msgspec import Struct

from arrivals.schemas.workouts import Figures, Trace
from arrivals.shared.store.database import Connection
from arrivals.shared.store.structs import as_json, fetch

# The workouts to derive. Recent ones take turns, and do not wait behind an import.
_DUE = """
SELECT split_part(f.name, '.', 1), workout FROM workout_part p JOIN feed f ON f.id = p.feed_id
WHERE p.changes > p.derived
ORDER BY p.last_event < $1::timestamptz - interval '6 hours', derived_at NULLS FIRST LIMIT 100
"""
# Whether any is due, or may be live.
_AT_WORK = """
SELECT EXISTS (SELECT FROM workout_part WHERE changes > derived)
    OR EXISTS (SELECT FROM workout WHERE heard_at > $1)
"""
# Each of a person's feeds' share of a workout.
_PARTS = """
SELECT f.name AS feed, p.feed_id, workout, first_event, last_event, first_change, p.changes
FROM feed f JOIN workout_part p ON p.feed_id = f.id AND p.workout = $2
WHERE f.name > $1 || '.' AND f.name < $1 || '/' ORDER BY f.name
"""
_NUMBER = """CASE WHEN jsonb_typeof(a -> '{0}') = 'number' AND abs((a -> '{0}')::numeric) < 1e9
    THEN round((a -> '{0}')::numeric, 6)::float8 END AS {0}"""
# One share's samples, in order.
_SAMPLES = f"""
SELECT s.metric, micros(event_time) AS time, micros(end_time) AS end, value, lat, lon,
    s.feed_id || ' ' || coalesce(origin, '') AS source, left(a ->> 'sport', 100) AS sport,
    micros(coalesce(first_received_at, receipt(delivery))) AS received,
    {_NUMBER.format("altitude")}, {_NUMBER.format("distance")}
FROM series s JOIN observation o ON o.series_id = s.id, LATERAL (SELECT attributes::jsonb AS a) j
WHERE s.feed_id = $1 AND event_time BETWEEN $3 AND $4 AND workout = $2 AND deleted IS NULL
ORDER BY event_time, s.metric, variant LIMIT 1000000
"""
# Keep what was derived.
_SAVE = """
INSERT INTO workout (person, id, feed, started_at, heard_at, figures, trace)
VALUES ($1, $2, $3, $4, $5, $6, $7)
ON CONFLICT (person, id) DO UPDATE
SET (feed, started_at, heard_at, figures, trace) = ($3, $4, $5, $6, $7)
"""
# Forget a workout that has no samples left.
_REMOVE = "DELETE FROM workout WHERE person = $1 AND id = $2"
# Note how far a share has been derived.
_DERIVED = """
UPDATE workout_part SET derived = $3, derived_at = now() WHERE feed_id = $1 AND workout = $2
RETURNING true
"""
# Live workouts last heard between two times, unless newer samples wait to be derived.
_HEARD = """
SELECT feed, started_at, heard_at FROM workout w WHERE heard_at BETWEEN $1 AND $2 AND NOT EXISTS (
    SELECT FROM workout_part p JOIN feed f ON f.id = p.feed_id
    WHERE p.changes > p.derived AND p.workout = w.id AND starts_with(f.name, w.person || '.')
        AND p.last_event > $2)
"""
# A person's workouts or everyone's, newest first.
_LIST = """
SELECT person, id, feed, heard_at, figures FROM workout
WHERE ($1::text IS NULL OR person = $1) AND started_at < coalesce($2::timestamptz, 'infinity')
ORDER BY started_at DESC LIMIT $3
"""
# Make due those in a range of time, in which a correction may have withdrawn any sample.
_TOUCH_RANGE = """
UPDATE workout_part SET changes = changes + 1
WHERE feed_id = $1 AND last_event >= $2 AND first_event <= $3
"""


class Part(Struct):
    feed: str
    feed_id: int
    workout: str
    first_event: datetime
    last_event: datetime
    first_change: int
    changes: int


class Sample(Struct, gc=False):
    """Times are microseconds. `source` names the feed and device."""

    metric: str
    time: int
    end: int | None = None
    value: float | None = None
    lat: float | None = None
    lon: float | None = None
    source: str = ""
    received: int = 0
    altitude: float | None = None
    distance: float | None = None
    sport: str | None = None


class Workout(Struct):
    person: str
    id: str
    feed: str
    heard_at: datetime | None
    figures: Figures


async def due(connection: Connection, *, now: datetime) -> list[tuple[str, str]]:
    return list(dict.fromkeys((row[0], row[1]) for row in await connection.fetch(_DUE, now)))


async def any_at_work(connection: Connection, heard_since: datetime) -> bool:
    return bool(await connection.fetchval(_AT_WORK, heard_since))


async def parts(connection: Connection, person: str, workout: str) -> list[Part]:
    return await fetch(connection, Part, _PARTS, person, workout)


async def samples(connection: Connection, of: list[Part]) -> list[Sample]:
    places = [(each.feed_id, each.workout, each.first_event, each.last_event) for each in of]
    found = [Sample(**row) for place in places for row in await connection.fetch(_SAMPLES, *place)]
    return sorted(found, key=lambda each: each.time)


async def save(
    connection: Connection,
    person: str,
    workout: str,
    of: list[Part],
    figures: Figures | None,
    trace: Trace | None,
    heard_at: datetime | None,
) -> None:
    # Their locks keep an erasure out until we commit, and if it came first, they are gone.
    held = [await connection.fetchval(_DERIVED, part.feed_id, workout, part.changes) for part in of]
    if figures is None or not all(held):
        await connection.execute(_REMOVE, person, workout)
    else:
        texts = as_json(figures), as_json(trace)
        await connection.execute(
            _SAVE, person, workout, of[0].feed, figures.started_at, heard_at, *texts
        )


async def heard_between(connection: Connection, start: datetime, end: datetime) -> list[Record]:
    return await connection.fetch(_HEARD, start, end)


async def listed(
    connection: Connection, person: str | None, before: datetime | None, limit: int
) -> list[Workout]:
    return await fetch(connection, Workout, _LIST, person, before, limit, json=["figures"])


async def read(connection: Connection, person: str, workout: str) -> tuple[Workout, Trace] | None:
    """One workout, with what is needed to draw it."""
    query = "SELECT * FROM workout WHERE person = $1 AND id = $2"
    for row in await fetch(connection, dict, query, person, workout, json=["figures", "trace"]):
        return msgspec.convert(row, Workout), msgspec.convert(row["trace"], Trace)
    return None


async def touch_range(
    connection: Connection, feed_id: int, first: datetime, last: datetime
) -> None:
    await connection.execute(_TOUCH_RANGE, feed_id, first, last)

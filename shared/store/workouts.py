"""Workouts: which feeds hold each, their samples, and what is derived from them."""

from datetime import datetime

import msgspec
from asyncpg import Record
from msgspec import Struct

from arrivals.schemas.workouts import Figures, Trace
from arrivals.shared.store.database import Connection

_DUE = """
SELECT split_part(f.name, '.', 1), workout FROM workout_part p JOIN feed f ON f.id = p.feed_id
WHERE p.changes > p.derived
ORDER BY p.last_event < $1::timestamptz - interval '6 hours', derived_at NULLS FIRST LIMIT 100
"""
_AT_WORK = """
SELECT EXISTS (SELECT FROM workout_part WHERE changes > derived)
    OR EXISTS (SELECT FROM workout WHERE heard_at > $1)
"""
_PARTS = """
SELECT f.name, p.feed_id, workout, first_event, last_event, first_change, p.changes
FROM feed f JOIN workout_part p ON p.feed_id = f.id AND p.workout = $2
WHERE f.name > $1 || '.' AND f.name < $1 || '/' ORDER BY f.name
"""
_NUMBER = """CASE WHEN jsonb_typeof(a -> '{0}') = 'number' AND abs((a -> '{0}')::numeric) < 1e9
    THEN round((a -> '{0}')::numeric, 6)::float8 END"""
_SAMPLES = f"""
SELECT s.metric, micros(event_time), micros(end_time), value, lat, lon,
    s.feed_id || ' ' || coalesce(origin, ''),
    micros(coalesce(first_received_at, receipt(delivery))),
    {_NUMBER.format("altitude")}, {_NUMBER.format("distance")}, left(a ->> 'sport', 100)
FROM series s JOIN observation o ON o.series_id = s.id, LATERAL (SELECT attributes::jsonb AS a) j
WHERE s.feed_id = $1 AND event_time BETWEEN $3 AND $4 AND workout = $2 AND deleted IS NULL
ORDER BY event_time, s.metric, variant LIMIT 1000000
"""
_SAVE = """
INSERT INTO workout VALUES ($1, $2, $3, $4, $5, $6, $7)
ON CONFLICT (person, id) DO UPDATE
SET (feed, started_at, heard_at, figures, trace) = ($3, $4, $5, $6, $7)
"""
_DERIVED = """
UPDATE workout_part SET derived = $3, derived_at = now() WHERE feed_id = $1 AND workout = $2
RETURNING true
"""
# Samples that are not derived yet may be newer than `heard_at`.
_HEARD = """
SELECT feed, started_at, heard_at FROM workout w WHERE heard_at BETWEEN $1 AND $2 AND NOT EXISTS (
    SELECT FROM workout_part p JOIN feed f ON f.id = p.feed_id
    WHERE p.changes > p.derived AND p.workout = w.id AND starts_with(f.name, w.person || '.')
        AND p.last_event > $2)
"""
_LIST = """
SELECT person, id, feed, heard_at, figures FROM workout
WHERE ($1::text IS NULL OR person = $1) AND started_at < coalesce($2::timestamptz, 'infinity')
ORDER BY started_at DESC LIMIT $3
"""
_ONE = (
    "SELECT person, id, feed, heard_at, figures, trace FROM workout WHERE person = $1 AND id = $2"
)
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


def _workout(row: Record) -> Workout:
    return Workout(row[0], row[1], row[2], row[3], msgspec.json.decode(row[4], type=Figures))


async def due(connection: Connection, *, now: datetime) -> list[tuple[str, str]]:
    """Recent ones take turns, and do not wait behind an import."""
    return list(dict.fromkeys((row[0], row[1]) for row in await connection.fetch(_DUE, now)))


async def any_at_work(connection: Connection, heard_since: datetime) -> bool:
    """Whether any is due, or may be live."""
    return bool(await connection.fetchval(_AT_WORK, heard_since))


async def parts(connection: Connection, person: str, workout: str) -> list[Part]:
    return [Part(*row) for row in await connection.fetch(_PARTS, person, workout)]


async def samples(connection: Connection, of: list[Part]) -> list[Sample]:
    found = [
        Sample(*row)
        for part in of
        for row in await connection.fetch(
            _SAMPLES, part.feed_id, part.workout, part.first_event, part.last_event
        )
    ]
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
        await connection.execute(
            "DELETE FROM workout WHERE person = $1 AND id = $2", person, workout
        )
    else:
        texts = [msgspec.json.encode(each).decode() for each in (figures, trace)]
        await connection.execute(
            _SAVE, person, workout, of[0].feed, figures.started_at, heard_at, *texts
        )


async def heard_between(connection: Connection, start: datetime, end: datetime) -> list[Record]:
    return await connection.fetch(_HEARD, start, end)


async def listed(
    connection: Connection, person: str | None, before: datetime | None, limit: int
) -> list[Workout]:
    return [_workout(row) for row in await connection.fetch(_LIST, person, before, limit)]


async def read(connection: Connection, person: str, workout: str) -> tuple[Workout, Trace] | None:
    row = await connection.fetchrow(_ONE, person, workout)
    return (_workout(row), msgspec.json.decode(row["trace"], type=Trace)) if row else None


async def touch_range(
    connection: Connection, feed_id: int, first: datetime, last: datetime
) -> None:
    """After a correction, which may have withdrawn any sample between these times."""
    await connection.execute(_TOUCH_RANGE, feed_id, first, last)

"""Reading feeds' state. The cost depends on the number of feeds, never on the number of rows."""

from datetime import datetime

import msgspec
from msgspec import Struct

from arrivals.schemas.log import Watch
from arrivals.shared.model.health import NOTICEABLE_WAIT, Health
from arrivals.shared.model.states import Cause, State
from arrivals.shared.store.database import Connection
from arrivals.shared.store.structs import fetch

# Feeds' state at a time, with what goes to explain it.
_WITH_EVIDENCE = """
SELECT s.*, f.contacts, f.refused_at,
    upper(f.pauses * multirange(tstzrange(NULL, $1))) AS resumed_at
FROM feed_status_at($1, $2, $3) s JOIN feed f ON f.name = s.feed
"""
# Of one feed, of one person's feeds, or with null of all.
_STATUS = f"""{_WITH_EVIDENCE}
WHERE $4::text IS NULL OR feed = $4
    OR (feed COLLATE "C" > $4 || '.' AND feed COLLATE "C" < $4 || '/')
ORDER BY feed
"""
# Of the feeds that are past their own deadline, paused or not.
_OVERDUE = f"{_WITH_EVIDENCE} WHERE s.stale_at < $1"
# Each feed's new records on its last local day.
_NEW_YESTERDAY = """
SELECT name, new FROM feed f
JOIN feed_day d ON d.feed_id = f.id AND d.day = local_day($1, day_zone) - 1
"""
# The settings of one feed, or of all.
_FEEDS = """
SELECT name AS feed, format, zone, watch, learned, created_at FROM feed
WHERE $1::text IS NULL OR name = $1 ORDER BY name
"""


class Status(Struct, gc=False):
    """A row of the `feed_status` view, with what goes to explain its cause."""

    feed: str
    state: State
    cause: Cause | None
    metric: str | None
    last_received_at: datetime | None
    last_committed_event_time: datetime | None
    new_today: int
    source_event_time: datetime | None
    received_at: datetime | None
    validated_at: datetime | None
    committed_at: datetime | None
    fresh_at: datetime | None
    late_at: datetime | None
    stale_at: datetime | None
    contacts: str
    refused_at: datetime | None
    resumed_at: datetime | None
    evidence: str | None = None
    next_command: str | None = None

    def public(self) -> dict[str, object]:
        shown = msgspec.structs.asdict(self)
        del shown["contacts"], shown["refused_at"], shown["resumed_at"]
        return shown


class Described(Struct):
    feed: str
    format: str
    zone: str | None
    watch: Watch
    learned: Watch | None
    created_at: datetime


def imposed(health: Health, now: datetime) -> tuple[Cause | None, datetime | None]:
    """What `feed_status_at` must know of the instance's health."""
    held = health.held if health.held and now - health.held.since > NOTICEABLE_WAIT else None
    return health.cause if health.failure else None, held.since if held else None


async def statuses(
    connection: Connection, name: str | None, health: Health, *, now: datetime
) -> list[Status]:
    return await fetch(connection, Status, _STATUS, now, *imposed(health, now), name)


async def described(connection: Connection, feed: str | None = None) -> list[Described]:
    return await fetch(connection, Described, _FEEDS, feed, json=["watch", "learned"])


async def feed_ids(connection: Connection) -> dict[str, int]:
    """Every feed, by name."""
    return dict(map(tuple, await connection.fetch("SELECT name, id FROM feed ORDER BY name")))


async def overdue(connection: Connection, *, now: datetime) -> list[Status]:
    return await fetch(connection, Status, _OVERDUE, now, None, None)


async def new_yesterday(connection: Connection, *, now: datetime) -> dict[str, int]:
    return dict(map(tuple, await connection.fetch(_NEW_YESTERDAY, now)))

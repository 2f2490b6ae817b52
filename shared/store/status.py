"""Reading feeds' state. The cost depends on the number of feeds, never on the number of rows."""

from datetime import datetime

import msgspec
from msgspec import Struct

from arrivals.schemas.log import Watch
from arrivals.shared.store.database import Connection

_WITH_EVIDENCE = """
SELECT s.*, f.contacts, f.refused_at, upper(f.pauses * multirange(tstzrange(NULL, $1)))
FROM feed_status_at($1) s JOIN feed f ON f.name = s.feed
"""
_STATUS = f"""{_WITH_EVIDENCE}
WHERE $2::text IS NULL OR feed = $2
    OR (feed COLLATE "C" > $2 || '.' AND feed COLLATE "C" < $2 || '/')
ORDER BY feed
"""
_OVERDUE = f"{_WITH_EVIDENCE} WHERE s.stale_at < $1"
_NEW_YESTERDAY = """
SELECT name, new FROM feed f
JOIN feed_day d ON d.feed_id = f.id AND d.day = local_day($1, day_zone) - 1
"""
_FEEDS = """
SELECT name, format, zone, watch, learned, created_at FROM feed
WHERE $1::text IS NULL OR name = $1 ORDER BY name
"""


class Status(Struct, gc=False):
    """A row of the `feed_status` view, with what goes to explain its cause."""

    feed: str
    state: str
    cause: str | None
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


async def statuses(connection: Connection, name: str | None, *, now: datetime) -> list[Status]:
    """Of one feed, of one person's feeds, or with None of all."""
    return [Status(*row) for row in await connection.fetch(_STATUS, now, name)]


async def described(connection: Connection, feed: str | None = None) -> list[Described]:
    decode = msgspec.json.Decoder(Watch).decode
    return [
        Described(name, its_format, zone, decode(watch), learned and decode(learned), created_at)
        for name, its_format, zone, watch, learned, created_at in await connection.fetch(
            _FEEDS, feed
        )
    ]


async def feed_ids(connection: Connection) -> dict[str, int]:
    return dict(map(tuple, await connection.fetch("SELECT name, id FROM feed ORDER BY name")))


async def overdue(connection: Connection, *, now: datetime) -> list[Status]:
    """The stale feeds, and those that would be if they were not paused."""
    return [Status(*row) for row in await connection.fetch(_OVERDUE, now)]


async def new_yesterday(connection: Connection, *, now: datetime) -> dict[str, int]:
    return dict(map(tuple, await connection.fetch(_NEW_YESTERDAY, now)))

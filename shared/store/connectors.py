"""The tables of connectors: their state, probes, runs and shared rate budgets."""

from collections.abc import Callable
from datetime import datetime, timedelta

from asyncpg import Record
from msgspec import Struct
from msgspec.structs import asdict

from arrivals.shared.base.errors import WrongUse
from arrivals.shared.model.states import Reach
from arrivals.shared.store.database import Connection
from arrivals.shared.store.leases import LeaseLost
from arrivals.shared.store.structs import fetch

# End the runs of a connector that is being replaced.
_SUPERSEDE = """
UPDATE run SET outcome = 'superseded', finished_at = $2 WHERE feed = $1 AND finished_at IS NULL
"""
# Add or replace a connector, due at once. With $5 it reads its history again.
_PUT = """
INSERT INTO connector AS c (feed, shown, sealed, state, created_at, poll_at, probe_at, noted_at)
VALUES ($1, $2, $3, 'unprobed', $4, $4, $4, $4)
ON CONFLICT (feed) DO UPDATE SET shown = $2, sealed = $3, state = 'unprobed', poll_at = $4,
    probe_at = $4, noted_at = $4, failures = 0, sync_token = NULL,
    read_until = CASE WHEN NOT $5 THEN c.read_until END
"""
# Connectors to poll or probe now, unless a copy is at it already.
_DUE = """
SELECT feed FROM connector c
WHERE state <> 'reauthorize' AND least(poll_at, probe_at) <= $1 AND NOT EXISTS (
    SELECT FROM lease WHERE name = 'connector ' || c.feed
        AND expires_at BETWEEN clock_timestamp() AND clock_timestamp() + '1 minute')
ORDER BY poll_at
"""
# A connector's state after an answer, and when it is next due.
_SET_STATE = """
UPDATE connector SET state = $2, failures = $3, poll_at = coalesce($4, poll_at),
    probe_at = coalesce($5, probe_at), noted_at = now()
WHERE feed = $1
"""
_KEPT = 200
# Keep a probe, and drop the oldest.
_ADD_PROBE = f"""
WITH old AS (DELETE FROM probe WHERE feed = $1 AND id <= (
    SELECT id FROM probe WHERE feed = $1 ORDER BY id DESC OFFSET {_KEPT} LIMIT 1))
INSERT INTO probe (feed, at, state, status, www_authenticate, error_code, refreshed)
VALUES ($1, $2, $3, $4, $5, $6, $7)
"""
# For the page of sources, those in trouble first.
_WITH_LAST_PROBE = """
SELECT c.feed, shown, c.state, p.at, p.status, p.error_code FROM (
    SELECT * FROM connector WHERE $1::text IS NULL OR starts_with(feed, $1 || '.')
    ORDER BY state = 'ok', feed LIMIT $2
) c LEFT JOIN LATERAL (SELECT * FROM probe WHERE feed = c.feed ORDER BY id DESC LIMIT 1) p ON true
"""
# Open a run, end any that lost its owner, and drop the oldest.
_START_RUN = f"""
WITH orphans AS (
    UPDATE run SET outcome = 'orphaned', finished_at = $2 WHERE feed = $1 AND finished_at IS NULL),
old AS (DELETE FROM run WHERE feed = $1 AND finished_at IS NOT NULL AND id <= (
    SELECT id FROM run WHERE feed = $1 ORDER BY id DESC OFFSET {_KEPT} LIMIT 1))
INSERT INTO run (feed, started_at) VALUES ($1, $2) RETURNING *
"""
# Write a run's progress, if it is still open.
_SAVE_RUN = """
UPDATE run SET (finished_at, outcome, pages, reported, reported_new, stored, duplicate, rejected) =
    (u.finished_at, u.outcome, u.pages, u.reported, u.reported_new, u.stored, u.duplicate,
        u.rejected)
FROM unnest($1::run[]) AS u WHERE run.id = u.id AND run.finished_at IS NULL RETURNING true
"""
# How many records the last whole run rejected.
_LAST_REJECTED = """
SELECT rejected FROM run WHERE feed = $1 AND outcome IN ('ok', 'nothing_stored')
ORDER BY id DESC LIMIT 1
"""
# Book the next request in a shared budget, and say how long to wait for it.
_TAKE_SLOT = """
INSERT INTO rate_budget AS b VALUES ($1, clock_timestamp() + $2)
ON CONFLICT (name) DO UPDATE SET next_at = greatest(b.next_at, clock_timestamp()) + $2
RETURNING extract(epoch FROM next_at - $2 - clock_timestamp())::float8
"""
_SEALED = {"route": "id", "archive": "name", "connector": "feed"}


class Connector(Struct):
    feed: str
    shown: str
    sealed: str
    state: Reach
    created_at: datetime
    poll_at: datetime
    probe_at: datetime
    failures: int
    read_until: datetime | None
    sync_token: str | None


class Probe(Struct):
    connector: str
    at: datetime
    state: Reach
    status: int | None
    www_authenticate: str | None
    error_code: str | None
    refreshed: bool


class Run(Struct):
    """`reported` is what the source's pages held, and `stored` the new or changed rows."""

    id: int
    feed: str
    started_at: datetime
    finished_at: datetime | None
    outcome: Reach
    pages: int
    reported: int
    reported_new: int
    stored: int
    duplicate: int
    rejected: int


async def put(
    connection: Connection,
    feed: str,
    shown: str,
    sealed: str,
    *,
    rewind: bool = False,
    now: datetime,
) -> None:
    await connection.execute(_SUPERSEDE, feed, now)
    await connection.execute(_PUT, feed, shown, sealed, now, rewind)


async def read(connection: Connection, feed: str) -> Connector:
    """A feed's connector."""
    for it in await fetch(connection, Connector, "SELECT * FROM connector WHERE feed = $1", feed):
        return it
    raise WrongUse(f"{feed} has no connector; see arrivals connector list")


async def listed(connection: Connection) -> list[Connector]:
    """Every connector."""
    return await fetch(connection, Connector, "SELECT * FROM connector ORDER BY feed")


async def remove(connection: Connection, feed: str) -> None:
    """Forget a connector with its probes and runs."""
    await connection.execute("DELETE FROM connector WHERE feed = $1", feed)


async def due(connection: Connection, *, now: datetime) -> list[str]:
    return [row[0] for row in await connection.fetch(_DUE, now)]


async def lock_tokens(connection: Connection, feed: str) -> None:
    """Held until the connection ends."""
    await connection.execute(
        "SELECT pg_advisory_lock(hashtext('arrivals.tokens'), hashtext($1))", feed
    )


async def seal(
    connection: Connection, feed: str, sealed: str, *, replacing: str | None = None
) -> None:
    """Store its secrets. With `replacing`, only if those are still the stored ones."""
    query = "UPDATE connector SET sealed = $2 WHERE feed = $1 AND sealed = coalesce($3, sealed)"
    await connection.execute(query, feed, sealed, replacing)


async def set_state(
    connection: Connection,
    feed: str,
    state: Reach,
    failures: int,
    poll_at: datetime | None,
    probe_at: datetime | None,
) -> None:
    await connection.execute(_SET_STATE, feed, state, failures, poll_at, probe_at)


async def move_cursor(connection: Connection, feed: str, until: datetime, sync: str | None) -> None:
    """Say how far the source has been read."""
    query = "UPDATE connector SET read_until = $2, sync_token = $3 WHERE feed = $1"
    await connection.execute(query, feed, until, sync)


async def add_probe(connection: Connection, probe: Probe) -> None:
    answer = probe.state, probe.status, probe.www_authenticate, probe.error_code
    await connection.execute(_ADD_PROBE, probe.connector, probe.at, *answer, probe.refreshed)


async def probes(connection: Connection, feed: str, limit: int) -> list[Probe]:
    """The latest, newest first."""
    query = "SELECT *, feed AS connector FROM probe WHERE feed = $1 ORDER BY id DESC LIMIT $2"
    return await fetch(connection, Probe, query, feed, limit)


async def with_last_probe(connection: Connection, person: str | None, limit: int) -> list[Record]:
    return await connection.fetch(_WITH_LAST_PROBE, person, limit)


async def start_run(connection: Connection, feed: str, *, now: datetime) -> Run:
    """The caller holds the lease, so any run that is still open has lost its owner."""
    return (await fetch(connection, Run, _START_RUN, feed, now))[0]


async def save_run(connection: Connection, run: Run) -> None:
    if not await connection.fetchval(_SAVE_RUN, [asdict(run)]):
        raise LeaseLost(f"the connector of {run.feed} was changed, removed or taken over")


async def last_rejected(connection: Connection, feed: str) -> int:
    return await connection.fetchval(_LAST_REJECTED, feed) or 0


async def runs(connection: Connection, feed: str, limit: int) -> list[Run]:
    """The latest, newest first."""
    query = "SELECT * FROM run WHERE feed = $1 ORDER BY id DESC LIMIT $2"
    return await fetch(connection, Run, query, feed, limit)


async def take_slot(connection: Connection, budget: str, gap: timedelta) -> float:
    """Seconds to wait before making one request."""
    return float(await connection.fetchval(_TAKE_SLOT, budget, gap))


async def reseal(connection: Connection, renew: Callable[[str], str]) -> int:
    """Seal every stored secret again. One that changed meanwhile has the newest key already."""
    count = 0
    for table, key in _SEALED.items():
        for name, sealed in await connection.fetch(f"SELECT {key}, sealed FROM {table}"):
            query = f"UPDATE {table} SET sealed = $2 WHERE {key} = $1 AND sealed = $3"
            await connection.execute(query, name, renew(sealed), sealed)
            count += 1
    return count

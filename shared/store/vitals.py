"""What the database knows about its own health and the pipeline's."""

from datetime import datetime, timedelta

from arrivals.shared.base.names import delivery_id
from arrivals.shared.base.timestamps import micros
from arrivals.shared.model.health import Health, OfDatabase
from arrivals.shared.store import incidents, leases
from arrivals.shared.store.database import Connection
from arrivals.shared.store.status import imposed
from arrivals.shared.store.structs import fetch

_TIMED = "current_setting('track_wal_io_timing')::boolean"
# How often and for how long the WAL has been synced.
_WAL = f"SELECT wal_sync, CASE WHEN {_TIMED} THEN wal_sync_time END FROM pg_stat_wal"
# The same, from where PostgreSQL 18 keeps it.
_WAL_SINCE_18 = f"""
SELECT sum(fsyncs), CASE WHEN {_TIMED} THEN sum(fsync_time) END FROM pg_stat_io WHERE object = 'wal'
"""
# Records a second and p95 from receipt to commit, of the live deliveries in a minute.
_LAST_MINUTE = """
SELECT coalesce(sum(new + updated + duplicate + rejected + ignored), 0) / 60.0,
    coalesce(percentile_disc(0.95) WITHIN GROUP (ORDER BY committed_at - receipt(id)), '0')
FROM delivery WHERE id BETWEEN $1 AND $2 AND NOT backfill AND chunks = 1
"""
# How many feeds are in each state.
_STATES = "SELECT state, count(*) FROM feed_status_at($1, $2, NULL) GROUP BY state"
# What the database can say of the instance's health. The clock may have stepped back.
_EVIDENCE = """
SELECT abs(extract(epoch FROM clock_timestamp() - proven_at))::float8 AS proof_age, mismatch,
    beat > 0 OR mismatch IS NOT NULL AS paired, catching_up, missing,
    current_setting('transaction_read_only')::boolean AS read_only
FROM instance
"""
# The routes whose last attempt failed.
_FAILING = """
SELECT id, abs(extract(epoch FROM now() - failing_since))::float8 AS seconds, failure FROM route
WHERE failure IS NOT NULL
"""


async def wal(connection: Connection) -> dict[str, float | None]:
    recent = connection.get_server_version().major >= 18
    [(count, milliseconds)] = await connection.fetch(_WAL_SINCE_18 if recent else _WAL)
    return {
        "wal_fsyncs": None if count is None else float(count),
        "wal_fsync_seconds": None if milliseconds is None else milliseconds / 1000,
    }


async def last_minute(connection: Connection, *, now: datetime) -> tuple[float, float]:
    """The minute ends a little earlier than now, so that slow ones are in."""
    ends = (delivery_id(micros(now - timedelta(seconds=ago))) for ago in (75, 15))
    [(rate, latency)] = await connection.fetch(_LAST_MINUTE, *ends)
    return float(rate), latency.total_seconds()


async def states(connection: Connection, health: Health, *, now: datetime) -> dict[str, int]:
    return {row[0]: row[1] for row in await connection.fetch(_STATES, now, imposed(health, now)[0])}


async def evidence(connection: Connection) -> OfDatabase:
    [found] = await fetch(connection, OfDatabase, _EVIDENCE)
    found.lease_held = await leases.is_held(connection, "watchdog")
    found.routes = await incidents.routes(connection)
    failing = await connection.fetch(_FAILING) if found.routes else []
    found.failing = {row["id"]: (row["seconds"], row["failure"]) for row in failing}
    return found


async def clock(connection: Connection) -> datetime:
    """The server's own time."""
    return await connection.fetchval("SELECT clock_timestamp()")  # type: ignore[no-any-return]

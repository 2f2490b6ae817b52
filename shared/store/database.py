"""Connections to PostgreSQL, and the check that it keeps what it acknowledges."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, TypeAlias

import asyncpg

from arrivals.shared.base.errors import Unavailable, WrongUse

if TYPE_CHECKING:
    Connection: TypeAlias = (
        asyncpg.Connection[asyncpg.Record] | asyncpg.pool.PoolConnectionProxy[asyncpg.Record]
    )
    Pool: TypeAlias = asyncpg.Pool[asyncpg.Record]
else:
    Connection, Pool = asyncpg.Connection, asyncpg.Pool


def may_stall(seconds: int) -> dict[str, str]:
    """Settings that end a session whose process is suspended, so that its locks come free.

    Between statements the server sees to that. Within one `end_stalled` does, going by the name.
    """
    return {
        "idle_in_transaction_session_timeout": f"{seconds}s",
        "application_name": f"arrivals {seconds}s",
    }


_ALWAYS = {"search_path": "arrivals", "timezone": "UTC", "jit": "off", **may_stall(15)}
# Commits only look rows up by key. A plan cached while a table was small would scan it for ever.
BY_KEY = {
    "plan_cache_mode": "force_generic_plan",
    "enable_seqscan": "off",
    "enable_hashjoin": "off",
    "enable_mergejoin": "off",
    "enable_bitmapscan": "off",
}
UNHURRIED = {"idle_in_transaction_session_timeout": "0", "application_name": "arrivals"}
_CONNECT_SECONDS = 5
# The settings that would let a commit be acknowledged before it is on disk.
_DURABILITY = """
SELECT name FROM pg_settings
WHERE name IN ('fsync', 'synchronous_commit') AND setting = 'off' ORDER BY name
"""
# End our sessions that wait for their process in the middle of a statement, as between preparing
# and running it. The server counts those as active, so its idle timeouts never end them.
_END_STALLED = """
SELECT pg_terminate_backend(pid) FROM pg_stat_activity
WHERE datname = current_database() AND usename = session_user
    AND state = 'active' AND wait_event IN ('ClientRead', 'ClientWrite')
    AND now() - state_change > substring(application_name FROM '^arrivals ([0-9]+s)$')::interval
"""


async def check_durable(connection: Connection) -> None:
    if off := [row["name"] for row in await connection.fetch(_DURABILITY)]:
        settings = " and ".join(f"{name} = on" for name in off)
        raise WrongUse(f"PostgreSQL acknowledges before data is on disk; set {settings}")
    if connection.get_server_version().major < 15:
        raise WrongUse("PostgreSQL 15 or newer is needed")


def pool(
    url: str, size: int, settings: dict[str, str] | None = None, *, seconds: float = 60
) -> Pool:
    """Connects when first used, so a service can start while the database is down."""

    async def no_reset(_: Connection) -> None:
        """We leave no session state behind, and the default costs a round trip."""

    return asyncpg.create_pool(
        url,
        min_size=0,
        max_size=size,
        timeout=_CONNECT_SECONDS,
        command_timeout=seconds,
        server_settings=_ALWAYS | (settings or {}),
        init=check_durable,
        reset=no_reset,
    )


@asynccontextmanager
async def connect(url: str, settings: dict[str, str] | None = None) -> AsyncIterator[Connection]:
    connection = await asyncpg.connect(
        url, timeout=_CONNECT_SECONDS, server_settings=_ALWAYS | (settings or {})
    )
    try:
        yield connection
    finally:
        connection.terminate()


async def ping(pool: Pool) -> None:
    """See that the server answers, has our schema and takes writes."""
    query = "SELECT current_setting('transaction_read_only')::boolean FROM instance"
    if await pool.fetchval(query, timeout=5):
        raise Unavailable("the database is read-only")


async def end_stalled(pool: Pool) -> int:
    """Gives their number. What they had not committed is rolled back, and is tried again."""
    return len(await pool.fetch(_END_STALLED, timeout=5))

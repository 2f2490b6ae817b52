"""A service's pool, with the database migrated and watched."""

import asyncio
from contextlib import suppress

from arrivals.shared.base import home
from arrivals.shared.base.journal import journal
from arrivals.shared.base.outages import OUTAGES
from arrivals.shared.hosting.runtime import Runtime
from arrivals.shared.store import database
from arrivals.shared.store.database import Pool
from arrivals.shared.store.leases import Lease
from arrivals.shared.store.migrate import migrate


async def open_pool(runtime: Runtime, size: int, settings: dict[str, str] | None = None) -> Pool:
    """Returns at once. Until the schema is there, queries fail as they do in any outage."""
    url = home.database_url(runtime.settings)
    pool = await database.pool(url, size, settings)
    runtime.stack.callback(pool.terminate)
    migrated = False

    async def check() -> None:
        nonlocal migrated
        if not migrated:
            async with database.connect(url) as connection:
                await migrate(connection)
            # It may be another database now, or ours may hold on to having been read-only.
            await pool.expire_connections()
        migrated = False
        await database.ping(pool)
        migrated = True
        if ended := await database.end_stalled(pool):
            journal.warning("stalled_sessions_ended", sessions=ended)

    runtime.problems["database"] = "starting"
    runtime.every("database", 3, check)
    return pool


def hold_lease(runtime: Runtime, pool: Pool, name: str) -> Lease:
    """A lease that is sought and renewed in the background, and given up on a clean stop."""
    lease = Lease(name)

    async def renew() -> None:
        async with pool.acquire() as connection:
            await lease.renew(connection)

    async def release() -> None:
        with suppress(*OUTAGES):
            async with asyncio.timeout(1), pool.acquire() as connection:
                await lease.release(connection)

    runtime.every(f"{name} lease", lease.seconds / 3, renew)
    runtime.stack.push_async_callback(release)
    return lease

"""A service's pool, with the database migrated and watched."""

from arrivals.shared import home
from arrivals.shared.runtime import Runtime
from arrivals.shared.store import database
from arrivals.shared.store.database import Pool
from arrivals.shared.store.migrate import migrate


async def open_pool(runtime: Runtime, size: int, settings: dict[str, str] | None = None) -> Pool:
    """Returns at once. Until the schema is there, queries fail as they do in any outage."""
    url = home.database_url(runtime.settings)
    pool = await database.pool(url, size, settings)
    runtime.stack.callback(pool.terminate)
    migrated = False

    async def check() -> None:
        nonlocal migrated
        if migrated:
            await pool.execute("SELECT 1", timeout=5)
        else:
            async with database.connect(url) as connection:
                await migrate(connection)
            migrated = True

    runtime.problems["database"] = "starting"
    runtime.every("database", 2, check)
    return pool

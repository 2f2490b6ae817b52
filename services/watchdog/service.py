"""The watchdog service: says in its log when a feed goes stale and when it recovers."""

from datetime import datetime

from arrivals.shared.logs import log
from arrivals.shared.runtime import Runtime
from arrivals.shared.store import letters, status
from arrivals.shared.store.database import Pool
from arrivals.shared.store.readiness import open_pool
from arrivals.shared.timestamps import utc_now


async def sweep(pool: Pool, stale: set[str], *, now: datetime) -> None:
    async with pool.acquire() as connection:
        for each in await status.statuses(connection, None, now=now):
            if each.state == "stale" and each.feed not in stale:
                stale.add(each.feed)
                log.warning("feed_stale", feed=each.feed, cause=each.cause)
            elif each.state != "stale" and each.feed in stale:
                stale.remove(each.feed)
                log.info("feed_recovered", feed=each.feed)
        await letters.expire(connection, now=now)


async def start(runtime: Runtime) -> None:
    pool = await open_pool(runtime, 2)
    stale: set[str] = set()
    runtime.every("sweep", 2, lambda: sweep(pool, stale, now=utc_now()))
